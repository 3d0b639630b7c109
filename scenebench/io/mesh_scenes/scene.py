"""From named meshes to Gaussians with exact instances, boxes, rooms and a hierarchy."""

import logging
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from scenebench.core.digests import fingerprint
from scenebench.core.directions import AXES
from scenebench.core.geometry import (
    Box,
    Float32,
    Float64,
    Int32,
    Int64,
    Similarity,
    lengths,
    rotation_about_z,
    rotation_to_z,
)
from scenebench.core.scene import NO_INSTANCE, UNLIT_DIGEST, Node, StoredScene
from scenebench.io.files import scene_name
from scenebench.io.mesh_scenes.cells import surfels_on
from scenebench.io.mesh_scenes.frame import find_unit, find_up
from scenebench.io.mesh_scenes.light import lit
from scenebench.io.mesh_scenes.names import NameReader, Owner, read_labels
from scenebench.io.mesh_scenes.parts import MeshFile, Part
from scenebench.io.mesh_scenes.rooms import Floor, find_rooms
from scenebench.io.vocabulary import read_vocabulary
from scenebench.spatial.colors import main_color
from scenebench.spatial.hierarchy import derive_hierarchy
from scenebench.spatial.surfels import gaussians_on_cells

logger = logging.getLogger(__name__)

_LEAST_NAMED = 2  # one named thing is a scan of it, and no scene
_ONE_COLOR = 0.75  # of an object's surface
_OBJECT_ROLES = ("object", "unknown", "nameless")


def read_mesh_scene(
    path: Path, vocabulary_path: Path | None = None, *, is_lit: bool = True
) -> StoredScene | None:
    """Return the scene, or None if too few of its nodes have the names of objects."""
    file, vocabulary = MeshFile(path), read_vocabulary(vocabulary_path)
    names = (name for lineage in file.lineages.values() for _, name in lineage)
    owner_of = NameReader(vocabulary, read_labels(path, names)).owners(file.lineages.values())
    if len({one for one in owner_of.values() if one.meaning.role == "object"}) < _LEAST_NAMED:
        return None
    parts = file.parts()
    parts_of: dict[Owner, list[Part]] = {}
    for part in parts:
        parts_of.setdefault(owner_of[part.nodes], []).append(part)
    triangles = {o: np.concatenate([part.triangles for part in own]) for o, own in parts_of.items()}
    objects = [owner for owner in triangles if owner.meaning.role in _OBJECT_ROLES]
    floors = [owner for owner in triangles if owner.meaning.role == "floor"]

    things = [(o.meaning.label, np.quantile(triangles[o], (0, 1), axis=(0, 1))) for o in objects]
    facing = sum((abs(_areas(triangles[owner])).sum(axis=0) for owner in floors), np.zeros(3))
    up = find_up(things, facing, AXES["+y"])
    metres, is_sure = find_unit(things, up, vocabulary)
    to_world = Similarity(rotation_to_z(up), scale=metres)
    logger.info("%s: up is %s, and a unit is %.4g m.", path, _axis_name(up), metres)

    shown = [part for part in parts if not part.paint.is_glass]
    number = {owner: index for index, owner in enumerate(triangles)}
    owners = np.array([number[owner_of[part.nodes]] for part in shown], np.int32)
    surfels, part_of = surfels_on(shown, metres, owners)
    middles, along_u, along_v, colors = *surfels.arrays()[:3], surfels.colors[:, :3].copy()
    turn = to_world.rotation.T.astype(np.float32)
    points, areas = middles @ turn, np.cross(along_u, along_v) @ turn
    index_of = np.full(len(number), NO_INSTANCE, np.int32)
    index_of[[number[owner] for owner in objects]] = range(len(objects))
    instances = index_of[owners[part_of]]

    is_opening = [
        any(vocabulary.is_a(o.meaning.label, k) for k in ("door", "window")) for o in objects
    ]
    rooms = find_rooms(
        [Floor(to_world.apply(triangles[owner]), owner.meaning.label) for owner in floors],
        points[np.array([*is_opening, True])[instances]].astype(np.float64),
    )
    nodes = [
        _object_node(index, owner, to_world.apply(triangles[owner]), colors[own], areas[own])
        for index, (owner, own) in enumerate(
            zip(objects, _rows_of(instances, len(objects)), strict=True)
        )
    ]
    name, extra = scene_name(path), {UNLIT_DIGEST: fingerprint(colors)}
    hierarchy = derive_hierarchy(name, nodes, rooms, vocabulary)
    if is_lit and rooms:
        colors = lit(points, areas, colors, instances >= 0, rooms)
    gaussians = gaussians_on_cells(middles, along_u, along_v, colors)
    means, scales = (array / np.float32(metres) for array in (gaussians.means, gaussians.scales))
    return StoredScene(
        *(name, path, "mesh", replace(gaussians, means=means, scales=scales)),
        up=up,
        metres_per_unit=metres if is_sure else None,
        scale_source="dataset" if is_sure else "assumed",
        nodes=tuple(node.transformed(to_world.inverse()) for node in hierarchy),
        instances=instances,
        extra=extra,
    )


def _areas(triangles: Float64) -> Float64:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def _axis_name(up: object) -> str:
    return next(name for name, axis in AXES.items() if axis == up)


def _rows_of(instances: Int32, count: int) -> list[Int64]:
    order = np.argsort(instances, kind="stable")
    return np.split(order, np.searchsorted(instances[order], np.arange(count)))[1:]


def _object_node(
    index: int, owner: Owner, triangles: Float64, colors: Float32, areas: Float32
) -> Node:
    """Return an object with its smallest upright box. No question says a label with a number."""
    points = triangles.reshape(-1, 3)
    plan = (points[:, :2] - points[0, :2]).astype(np.float32)
    degrees = (cv2.minAreaRect(plan)[2] + 45) % 90 - 45
    rotation = rotation_about_z(np.radians(round(degrees, 2)))
    low, high = np.quantile(points @ rotation, (0, 1), axis=0)
    color = main_color(colors, lengths(areas), _ONE_COLOR) if len(colors) else None
    return Node(
        *(str(index + 1), "object", owner.meaning.label or f"thing {index + 1}"),
        attributes={"color": color} if color else {},
        box=Box(rotation @ (low + high) / 2, high - low, rotation),
        extra={"mesh_node": owner.name},
    )
