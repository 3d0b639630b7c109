"""Lengths between surface points that one picture shows.

A length is kept only if the objects' whole boxes give nearly the same. Otherwise its true ends
may be hidden, and the picture would not settle it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from scipy.spatial import KDTree

from scenebench.geometry.arrays import Float64
from scenebench.geometry.boxes import Box
from scenebench.geometry.separation import box_gaps
from scenebench.renderers.interface import Frame
from scenebench.scene.cameras import Cameras
from scenebench.scene.nodes import Node
from scenebench.scene.scene import Scene

AGREEMENT = 0.06  # of a length, with the one that the boxes give
_SHORTEST_M = 0.1
_OFF_BOX_M = 0.015
_DEPTH_STEP = 0.04  # of the depth, across three pixels: more is an outline, where depths blend
_SAME_LEVEL_M = 0.04
_ABOVE_M = 0.3  # how far to one side a thing may be and still be above another
_FACING_COSINE = 0.87
_MOST_POINTS = 4000


@dataclass(frozen=True, eq=False)
class Surface:
    """What a picture shows of an object, in the world."""

    node: Node
    box: Box
    points: Float64  # [N, 3]
    is_cut: bool  # by the edge of the picture


@dataclass(frozen=True, eq=False)
class Length:
    category: str
    nodes: tuple[Node, ...]
    ends: Float64  # [2, 3], in the world
    metres: float


def surfaces(scene: Scene, camera: Cameras, frame: Frame) -> Mapping[Node, Surface]:
    """Every object that has a pixel. `camera` is one camera, in the file's coordinates."""
    assert frame.depth is not None and frame.alpha is not None and frame.ids is not None
    step = cv2.morphologyEx(frame.depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    v, u = np.nonzero((frame.alpha > 0.9) & (step < _DEPTH_STEP * frame.depth) & (frame.ids >= 0))
    rays = np.column_stack([u + 0.5, v + 0.5, np.ones(len(u))]) @ np.linalg.inv(camera.K[0]).T
    in_file = rays * frame.depth[v, u, None] @ camera.world_to_camera[0, :3, :3] + camera.eyes[0]
    points, owners = scene.file_to_world.apply(in_file), frame.ids[v, u]
    found, border = {}, np.concatenate([*frame.ids[[0, -1]], *frame.ids.T[[0, -1]]])
    for index in np.unique(frame.ids[frame.ids >= 0]):
        node, own = scene.nodes[index], points[owners == index]
        if node.level == "object" and node.box:
            own = own[node.box.distance_to(own) <= _OFF_BOX_M]
            found[node] = Surface(node, node.box, own, index in border)
    return found


def lengths(shown: Sequence[Surface], right: Float64) -> Iterator[Length]:
    """`right`, [3], is the picture's x axis in the world."""
    shown = [surface for surface in shown if len(surface.points)]
    measured = [pair for surface in shown if not surface.is_cut for pair in _sizes(surface, right)]
    measured += [_distance(*pair) for pair in combinations(shown, 2)]
    for length, whole_m in measured:
        if whole_m >= _SHORTEST_M and abs(length.metres - whole_m) <= AGREEMENT * whole_m:
            yield length


def _sizes(surface: Surface, right: Float64) -> Iterator[tuple[Length, float]]:
    facing = np.abs(right @ surface.box.rotation)
    axes = {"object_height": np.array([0.0, 0, 1])}
    if facing.max() >= _FACING_COSINE:  # seen from a corner, either side could be its width
        axes["object_width"] = surface.box.rotation[:, facing.argmax()]
    for category, axis in axes.items():
        along = surface.points @ axis
        ends = surface.points[[along.argmin(), along.argmax()]]
        whole_m = float(np.ptp(surface.box.corners() @ axis))
        yield Length(category, (surface.node,), ends, float(np.ptp(along))), whole_m


def _distance(*pair: Surface) -> tuple[Length, float]:
    lower, upper = sorted(pair, key=lambda surface: surface.box.corners()[:, 2].min())
    below, above = lower.box.corners()[:, 2], upper.box.corners()[:, 2]
    gap_m, rise_m = float(box_gaps(lower.box, [upper.box])[0]), float(above.min() - below.max())
    nodes = (upper.node, lower.node)
    if rise_m >= _SHORTEST_M and gap_m <= np.hypot(rise_m, _ABOVE_M):
        ends = np.array(
            [upper.points[upper.points[:, 2].argmin()], lower.points[lower.points[:, 2].argmax()]]
        )
        return Length("vertical_distance", nodes, ends, float(ends[0, 2] - ends[1, 2])), rise_m
    is_level = above.min() - below.min() <= _SAME_LEVEL_M
    one, other = (s.points[:: 1 + len(s.points) // _MOST_POINTS] for s in (upper, lower))
    axes = slice(2 if is_level else 3)
    distances, nearest = KDTree(other[:, axes]).query(
        one[:, axes], distance_upper_bound=(1 + AGREEMENT) * gap_m
    )
    first = distances.argmin()
    ends = np.array([one[first], other[nearest[first] % len(other)]])
    category = "horizontal_distance" if is_level else "direct_distance"
    return Length(category, nodes, ends, float(distances[first])), gap_m
