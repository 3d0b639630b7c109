"""What mirrors show, as a capture has it: no glass, and a reflected room behind the wall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.core.geometry import Bool, Box, Float32, Float64, dots
from scenebench.spatial.surfels import Surfels, joined_surfels
from scenebench.synth.building.room import WALL_M, Room

_CLEAR_OF_WALL_M = 0.04  # which leaves out the mirror's own frame
_MOST_GLANCING = 0.1  # depth over distance aside; the frame hides what is seen more obliquely
_BESIDE_GLASS_M = 0.35  # further aside, a reflection keeps out of the wall, where windows are
_MARGIN_RAD = 0.04
# A reflection is seen from further off than the thing, so it needs fewer Gaussians.
_DEPTHS_M, _VOXELS_M = (0.5, 1.6), np.array([0.014, 0.028, 0.045], np.float32)


@dataclass(frozen=True, eq=False)
class LitRoom:
    """A baked room over a floor at z = 0."""

    room: Room
    surfels: Surfels
    one_sided: Bool  # [N]
    glasses: Sequence[Box]  # of its mirrors: x runs along an outermost wall, and y out through it


def reflections(storey: Sequence[LitRoom]) -> Surfels | None:
    """Return all that a storey's mirrors show, where it seems to be."""
    by_wall: dict[tuple[float, ...], list[tuple[LitRoom, Box]]] = {}
    for lit in storey:
        for glass in lit.glasses:
            by_wall.setdefault(tuple(glass.rotation[:, 1].round(3)), []).append((lit, glass))
    images = []
    for mirrors in by_wall.values():  # they lie in one plane, and share one reflection
        shown: dict[LitRoom, Bool] = {}
        for start, glass in mirrors:
            for lit, doorways in _rooms_beyond(start, storey):
                shown[lit] = shown.get(lit, np.False_) | _may_be_seen(lit, glass, doorways)
        seen = joined_surfels([lit.surfels[np.flatnonzero(rows)] for lit, rows in shown.items()])
        images.append(_reflected(seen, mirrors[0][1]))
    return joined_surfels(images) if images else None


def _doorways(room: Room) -> Iterator[Float64]:
    """Yield the ends of each doorway in plan, [2, 2], along the middle of its wall."""
    for wall in room.walls:
        for opening in (opening for opening in wall.openings if opening.kind == "doorway"):
            ends = [(opening.middle + side * opening.width / 2, WALL_M / 2, 0) for side in (-1, 1)]
            yield wall.wall_to_world.apply(ends)[:, :2]


def _rooms_beyond(
    start: LitRoom, others: Sequence[LitRoom], passed: tuple[Float64, ...] = ()
) -> Iterator[tuple[LitRoom, tuple[Float64, ...]]]:
    """Yield each room, with the doorways on the way to it."""
    yield start, passed
    others = [other for other in others if other is not start]
    for doorway in _doorways(start.room):
        for other in others:
            if any(np.allclose(doorway, ends[::-1], atol=1e-3) for ends in _doorways(other.room)):
                yield from _rooms_beyond(other, others, (*passed, doorway))


def _may_be_seen(lit: LitRoom, glass: Box, doorways: Sequence[Float64]) -> Bool:
    """Return the surfels that face the glass, and have a line to it through all the doorways."""
    axes, center = glass.rotation.astype(np.float32), glass.center.astype(np.float32)
    half_width, _, half_height = (glass.size / 2).tolist()
    local = (lit.surfels.points - center) @ axes
    x, y, z = local.T

    def bearings(ends: Float64) -> Float32:
        angles = [np.arctan2(end_x - x, end_y - y) for end_x, end_y in ends.tolist()]
        return np.stack([np.minimum(*angles), np.maximum(*angles)])

    aside = np.maximum(np.maximum(abs(x) - half_width, abs(z) - half_height), 0)
    seen = (-y > _CLEAR_OF_WALL_M + _MOST_GLANCING * aside) & (
        (aside < _BESIDE_GLASS_M) | (-y > WALL_M + _CLEAR_OF_WALL_M)
    )
    seen &= abs(z + center[2] - lit.room.height / 2) < lit.room.height / 2 + 1e-3  # not a stairwell
    if doorways:
        left, right = bearings(np.array([(-half_width, 0), (half_width, 0)]))
        for doorway in doorways:
            first, last = bearings((doorway - center[:2]) @ axes[:2, :2])
            left, right = np.maximum(left, first), np.minimum(right, last)
        seen &= left < right + _MARGIN_RAD
    rows = np.flatnonzero(seen & lit.one_sided)
    normals = lit.surfels[rows].areas() @ axes
    reach = abs(normals[:, 0]) * half_width + abs(normals[:, 2]) * half_height
    seen[rows] = dots(normals, local[rows]) < reach
    return np.asarray(seen)


def _reflected(surfels: Surfels, glass: Box) -> Surfels:
    normal = glass.rotation[:, 1]
    depths_m = (glass.center - surfels.points) @ normal
    coarse, _ = surfels.merged(_VOXELS_M[np.searchsorted(_DEPTHS_M, depths_m)])
    flip = np.eye(3) - 2 * np.outer(normal, normal)
    return coarse.moved(flip, 2 * (glass.center @ normal) * normal)
