"""Coloured meshes and point clouds, read as Gaussians that cover their surfaces."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenebench.core.directions import AXES
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float64, Int64
from scenebench.core.limits import check_count
from scenebench.io.files import open_binary, read_head
from scenebench.io.splats.decoding import Splat, Stream, block_slices, collect
from scenebench.io.splats.ply_file import is_ply, open_ply_file
from scenebench.io.splats.reading import NotASplatError

_BUDGET = 1_000_000  # Gaussians for a coarse mesh; a fine one gets at least one a face
_SPREAD = 0.7  # standard deviation over spacing: about 1% of light passes between four discs
_FLATNESS = 0.05
# Rasterizers leave out the Gaussian that would make a pixel wholly opaque, so 1 leaves specks.
_OPACITY = 0.99

logger = logging.getLogger(__name__)

_PARTS = "vertices or faces"

ColorLookup = Callable[[Int64, Float64], Float64]
"""From faces, [N], and barycentric weights, [N, 3], to colours from 0 to 1, [N, 3]."""

Covering = tuple[list[Gaussians], Float64, Int64]
"""Blocks of Gaussians, the vertices, and each Gaussian's nearest vertex."""


@dataclass(frozen=True, eq=False)
class Discs:
    triangles: Int64  # [N], which triangle each lies on
    weights: Float64  # [N, 3], barycentric
    means: Float64  # [N, 3]
    quats: Float64  # [N, 4]
    scales: Float64  # [N, 3]

    def painted(self, colours: Float64) -> Gaussians:
        return _opaque(self.means, self.quats, self.scales, colours)


def spacing_for(batches: Iterable[Float64]) -> float:
    """The distance between discs that keeps all these triangles, [T, 3, 3], near the budget."""
    area = length = 0.0
    for triangles in batches:
        edges, doubled_areas = _measure(triangles)
        usable = np.isfinite(doubled_areas)
        area += doubled_areas[usable].sum() / 2
        length += edges[usable].max(axis=1).sum()
    # Slivers have no area to speak of, but still take discs all along their length.
    return max(np.sqrt(area / _BUDGET), length / _BUDGET, 1e-30)


def cover(triangles: Float64, spacing: float) -> Discs:
    """Cut each triangle into strips across its longest edge, and each strip into cells."""
    edges, doubled_areas = _measure(triangles)
    kept = np.flatnonzero(
        np.isfinite(doubled_areas) & (doubled_areas > 1e-9 * edges.max(axis=1) ** 2)
    )
    # Corners in the order: start and end of the longest edge, then the apex.
    order = (edges[kept].argmax(axis=1)[:, None] + np.arange(3)) % 3
    start, end, apex = triangles[kept[:, None], order].transpose(1, 0, 2)
    base = edges[kept].max(axis=1)
    height = doubled_areas[kept] / base
    along = (end - start) / base[:, None]
    foot = np.clip(np.einsum("ti,ti->t", apex - start, along) / base, 1e-9, 1 - 1e-9)
    normal = np.cross(along, apex - start) / height[:, None]
    frames = np.stack([along, np.cross(normal, along), normal], axis=2)

    strip_triangle, u, strip_share = _cut(base, spacing)
    rise = np.minimum(u / foot[strip_triangle], (1 - u) / (1 - foot[strip_triangle]))
    strip, v, cell_share = _cut(rise * height[strip_triangle], spacing)
    triangle = strip_triangle[strip]
    apex_weight = v * rise[strip]
    end_weight = u[strip] - apex_weight * foot[triangle]
    weights = np.empty((len(strip), 3))
    in_order = np.stack([1 - end_weight - apex_weight, end_weight, apex_weight], axis=1)
    np.put_along_axis(weights, order[triangle], in_order, axis=1)

    cells = np.stack(
        [base[triangle] * strip_share[strip], height[triangle] * rise[strip] * cell_share], axis=1
    )
    # A triangle that is a single cell fills only half of it.
    cells[(strip_share[strip] == 1) & (cell_share == 1)] *= np.sqrt(0.5)
    quats = (
        np.roll(Rotation.from_matrix(frames).as_quat(), 1, axis=1)
        if len(kept)
        else np.empty((0, 4))
    )
    return Discs(
        triangles=kept[triangle],
        weights=weights,
        means=np.einsum("nc,ncd->nd", weights, triangles[kept[triangle]]),
        quats=quats[triangle],
        scales=_SPREAD * np.c_[cells, _FLATNESS * cells.min(axis=1)],
    )


def balls_at(points: Float64, colours: Float64) -> Gaussians:
    """Return round Gaussians as wide as the gaps to their neighbours. Lone points stay small."""
    finite = np.isfinite(points).all(axis=1)
    gaps = np.full(len(points), np.inf)
    if finite.any():
        gaps[finite] = KDTree(points[finite]).query(points[finite], k=[7])[0][:, 0]
    measured = gaps[np.isfinite(gaps) & (gaps > 0)]
    typical = np.median(measured) if len(measured) else 0.01
    # On an evenly sampled surface, the sixth neighbour is about 1.4 spacings away.
    radii = _SPREAD / 1.4 * np.clip(gaps, typical / 10, 4 * typical)
    unturned = np.tile([1.0, 0, 0, 0], (len(points), 1))
    return _opaque(points, unturned, radii[:, None].repeat(3, axis=1), colours)


def _measure(triangles: Float64) -> tuple[Float64, Float64]:
    """Return the length of the edge that leaves each corner, [T, 3], and twice the area, [T]."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    return np.linalg.norm(edges, axis=2), np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)


def _cut(lengths: Float64, spacing: float) -> tuple[Int64, Float64, Float64]:
    """Cut lengths into equal pieces. Returns their owners, and middles and sizes as shares."""
    counts = np.maximum(np.rint(lengths / spacing), 1).astype(np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    return owners, (places + 0.5) / counts[owners], 1 / counts[owners]


def _opaque(means: Float64, quats: Float64, scales: Float64, colours: Float64) -> Gaussians:
    arrays = (means, quats, scales, np.full(len(means), _OPACITY), (colours[:, None] - 0.5) / SH_C0)
    means32, quats32, scales32, opacities, sh = (array.astype(np.float32) for array in arrays)
    return Gaussians(means32, quats32, scales32, opacities, sh)


@dataclass(frozen=True, eq=False)
class MeshSplat:
    splat: Splat
    vertices: Float64  # [V, 3], in the file's order
    nearest_vertex: Int64  # [N], for each Gaussian a corner of the face that it covers


def read_mesh(path: Path) -> MeshSplat:
    file_type = "ply" if is_ply(read_head(path)) else path.suffix.lower().removeprefix(".")
    if file_type == "ply":
        ply = open_ply_file(path)
        ply.check_complete()
        check_count(path, max([1, *(element.count for element in ply.elements.values())]), _PARTS)
    with open_binary(path) as file, parsing(path):
        # Merging vertices would part them from their labels.
        scene = trimesh.load_scene(file, file_type=file_type, process=False)
        placed = [scene.geometry[scene.graph[node][1]] for node in scene.graph.nodes_geometry]
        count = sum(max(len(part.vertices), len(getattr(part, "faces", ()))) for part in placed)
    check_count(path, max(1, count), _PARTS)  # a small file may place one mesh very many times
    with parsing(path):
        parts = scene.dump()  # applies the nodes' transforms
        meshes = [(part, _paint(part)) for part in parts if len(getattr(part, "faces", ()))]
    with np.errstate(all="ignore"):
        blocks, vertices, nearest = _from_meshes(path, meshes) if meshes else _from_points(parts)
    # Exporters give a mesh without colours the same grey all over.
    if not any((block.sh != blocks[0].sh[0]).any() for block in blocks):
        raise NotASplatError(path)
    kind, usual_up = "mesh" if meshes else "point-cloud", AXES["+z" if file_type == "ply" else "+y"]
    splat = collect(path, kind, Stream(len(nearest), 1, iter(blocks), usual_up=usual_up))
    logger.info(
        "%s is a %s, not a splat: it is shown as %s Gaussians.",
        *(path, kind.replace("-", " "), f"{len(splat.gaussians):,}"),
    )
    return MeshSplat(splat, vertices, nearest[splat.kept])


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # trimesh passes on whatever its parsers meet
        cause = " ".join(str(error).split())[:100]
        raise SceneBenchError(
            f"{path}: truncated or damaged mesh ({cause}). "
            "Export it again as triangles in PLY or GLB."
        ) from error


def _from_meshes(path: Path, meshes: list[tuple[Any, ColorLookup]]) -> Covering:
    arrays = [(np.asarray(mesh.vertices), np.asarray(mesh.faces)) for mesh, _ in meshes]
    if any(faces.min() < 0 or faces.max() >= len(vertices) for vertices, faces in arrays):
        raise SceneBenchError(f"{path}: a face names a missing vertex. Export the mesh again.")
    spacing = spacing_for(v[f[rows]] for v, f in arrays for rows in block_slices(0, len(f)))
    blocks, nearest, first_vertex = [], [], 0
    for (vertices, faces), (_, paint) in zip(arrays, meshes, strict=True):
        for rows in block_slices(0, len(faces)):
            discs = cover(vertices[faces[rows]], spacing)
            face_ids = discs.triangles + rows.start
            blocks.append(discs.painted(paint(face_ids, discs.weights)))
            nearest.append(first_vertex + faces[face_ids, discs.weights.argmax(axis=1)])
        first_vertex += len(vertices)
    filled = [block for block in blocks if len(block)]
    return filled, np.concatenate([vertices for vertices, _ in arrays]), np.concatenate(nearest)


def _paint(mesh: Any) -> ColorLookup:
    visual, faces = mesh.visual, np.asarray(mesh.faces)

    def blended(values: Float64, face_ids: Int64, weights: Float64) -> Float64:
        return np.einsum("nc,ncd->nd", weights, values[faces[face_ids]])

    def by_vertex(colours: Any) -> ColorLookup:
        return partial(blended, trimesh.visual.color.to_rgba(colours)[:, :3] / 255)

    def by_face(colours: Any) -> ColorLookup:
        table = np.broadcast_to(np.asarray(colours)[..., :3] / 255, faces.shape)
        return lambda face_ids, _: table[face_ids]

    if visual.kind == "vertex":
        return by_vertex(visual.vertex_colors)
    if visual.kind != "texture":
        return by_face(visual.face_colors)
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # Where a mesh has no texture, trimesh may put in one of two pixels by two.
    if image is None or visual.uv is None or image.size == (2, 2):
        colours = visual.vertex_attributes.get("color")
        return by_face(material.main_color) if colours is None else by_vertex(colours)
    texels, uv = np.asarray(image.convert("RGB"))[::-1], np.nan_to_num(visual.uv)

    def sampled(face_ids: Int64, weights: Float64) -> Float64:
        places = np.floor(blended(uv, face_ids, weights) * image.size).astype(np.int64) % image.size
        return texels[places[:, 1], places[:, 0]] / 255

    return sampled


def _from_points(parts: list[Any]) -> Covering:
    clouds = [part for part in parts if isinstance(part, trimesh.PointCloud) and len(part.colors)]
    if not clouds:
        return [], np.empty((0, 3)), np.empty(0, np.int64)
    points = np.concatenate([np.asarray(cloud.vertices) for cloud in clouds])
    colours = np.concatenate([np.asarray(cloud.colors)[:, :3] for cloud in clouds]) / 255
    return [balls_at(points, colours)], points, np.arange(len(points))
