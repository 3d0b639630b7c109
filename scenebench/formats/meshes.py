"""Coloured meshes and point clouds, read as Gaussians."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from scenebench.errors import SceneBenchError
from scenebench.formats.files import read_head
from scenebench.formats.limits import check_count
from scenebench.formats.splats import NotASplatError
from scenebench.formats.splats.decoding import Splat, Stream, block_slices, collect
from scenebench.formats.splats.ply_file import is_ply, open_ply_file
from scenebench.formats.surface_gaussians import balls_at, cover, spacing_for
from scenebench.geometry.arrays import Float64, Int64
from scenebench.geometry.directions import AXES
from scenebench.scene.gaussians import Gaussians

logger = logging.getLogger(__name__)

Paint = Callable[[Int64, Float64], Float64]
"""From faces, [N], and barycentric weights, [N, 3], to colours from 0 to 1, [N, 3]."""


@dataclass(frozen=True, eq=False)
class MeshSplat:
    splat: Splat
    vertices: Float64  # [V, 3], in the file's order
    nearest_vertex: Int64  # [N], for each Gaussian a corner of the face that it covers


def read_mesh(path: Path) -> MeshSplat:
    parts = _load(path)
    meshes = [part for part in parts if len(getattr(part, "faces", ()))]
    usual_up = AXES["+z" if path.suffix.lower() == ".ply" else "+y"]
    with np.errstate(all="ignore"):
        kind, (blocks, vertices, nearest) = (
            ("mesh", _from_meshes(path, meshes))
            if meshes
            else ("point-cloud", _from_points(path, parts))
        )
    splat = collect(path, kind, Stream(len(nearest), 1, iter(blocks), usual_up=usual_up))
    logger.info(
        "%s is a %s, not a splat: it is shown as %s Gaussians.",
        *(path, kind.replace("-", " "), f"{len(splat.gaussians):,}"),
    )
    return MeshSplat(splat, vertices, nearest[splat.kept])


def _load(path: Path) -> list[Any]:
    """The file's meshes and point clouds, moved by their nodes' transforms."""
    file_type = "ply" if is_ply(read_head(path)) else path.suffix.lower().removeprefix(".")
    if file_type == "ply":
        _check_ply(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Merging or splitting vertices would part them from their labels.
            scene = trimesh.load_scene(path, file_type=file_type, process=False)
            return [part for part in scene.dump() if len(getattr(part, "vertices", ()))]
    except Exception as error:  # trimesh passes on whatever its parsers meet
        raise SceneBenchError(
            f"{path}: truncated or damaged mesh ({str(error).partition(chr(10))[0]}). "
            "Export it again as triangles in PLY or GLB."
        ) from error


def _check_ply(path: Path) -> None:
    ply = open_ply_file(path)
    if not any("red" in name for e in ply.elements.values() for name in e.types) and not any(
        "texturefile" in comment.lower() for comment in ply.comments
    ):
        raise NotASplatError(path)
    for element in ply.elements.values():
        check_count(path, max(element.count, 1))
    ply.check_complete()


def _from_meshes(path: Path, meshes: list[Any]) -> tuple[list[Gaussians], Float64, Int64]:
    paints = [_paint(mesh) for mesh in meshes]
    if not any(paints):
        raise NotASplatError(path)
    for mesh in meshes:
        if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
            raise SceneBenchError(
                f"{path}: a face names a vertex that does not exist. Export the mesh again."
            )
    arrays = [(np.asarray(mesh.vertices), np.asarray(mesh.faces)) for mesh in meshes]
    spacing = spacing_for(v[f[rows]] for v, f in arrays for rows in block_slices(0, len(f)))
    blocks, nearest, first_vertex = [], [], 0
    for (vertices, faces), paint in zip(arrays, paints, strict=True):
        for rows in block_slices(0, len(faces)):
            discs = cover(vertices[faces[rows]], spacing)
            face_ids = discs.triangles + rows.start
            colours = paint(face_ids, discs.weights) if paint else np.full_like(discs.weights, 0.7)
            blocks.append(discs.painted(colours))
            nearest.append(first_vertex + faces[face_ids, discs.weights.argmax(axis=1)])
        first_vertex += len(vertices)
    filled = [block for block in blocks if len(block)]
    return filled, np.concatenate([vertices for vertices, _ in arrays]), np.concatenate(nearest)


def _paint(mesh: Any) -> Paint | None:
    visual, faces = mesh.visual, np.asarray(mesh.faces)

    def blended(values: Float64, face_ids: Int64, weights: Float64) -> Float64:
        return np.einsum("nc,ncd->nd", weights, values[faces[face_ids]])

    if visual.kind == "face":
        face_colours = np.asarray(visual.face_colors)[:, :3] / 255
        return lambda face_ids, _: face_colours[face_ids]
    if visual.kind == "vertex":
        colours = np.asarray(visual.vertex_colors)[:, :3] / 255
        return lambda *where: blended(colours, *where)
    if visual.kind != "texture":
        return None
    if "color" in visual.vertex_attributes:  # glTF, with both vertex colours and a material
        colours = trimesh.visual.color.to_rgba(visual.vertex_attributes["color"])[:, :3] / 255
        return lambda *where: blended(colours, *where)
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is None or visual.uv is None:
        return lambda face_ids, _: np.tile(material.main_color[:3] / 255, (len(face_ids), 1))
    texels, uv = np.asarray(image.convert("RGB"))[::-1], np.nan_to_num(visual.uv)

    def sampled(face_ids: Int64, weights: Float64) -> Float64:
        columns, rows = (
            (np.floor(blended(uv, face_ids, weights) * image.size) % image.size).astype(int).T
        )
        return texels[rows, columns] / 255

    return sampled


def _from_points(path: Path, parts: list[Any]) -> tuple[list[Gaussians], Float64, Int64]:
    clouds = [part for part in parts if len(getattr(part, "colors", ())) == len(part.vertices)]
    if not clouds:
        raise NotASplatError(path)
    points = np.concatenate([np.asarray(cloud.vertices) for cloud in clouds])
    colours = np.concatenate([np.asarray(cloud.colors)[:, :3] for cloud in clouds]) / 255
    return [balls_at(points, colours)], points, np.arange(len(points))
