"""Mirrors. A capture has no glass there, but a hole in the wall and a reflected room behind it.

A hole is taken for a mirror if what shows through it, furniture and all, is also in front of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Box, Float64
from scenebench.spatial.grid import CELL_M, Grid, layer_at
from scenebench.spatial.hierarchy import distance_to_outline
from scenebench.spatial.symmetry import Patches, Plane

_WIDTHS_M = (0.3, 4.0)
_LOWEST_TOP_M = 1.0  # lower holes are the gaps under furniture
_LEAST_FRAMED = 0.2  # of a hole's rim is wall, unlike the cross-section of a symmetric room
_RAY_SHARES = np.random.default_rng(0).random((4, 1000))  # where each starts, and its direction
# Nearly every hole is no mirror, and the first rays show it. The leeway is four standard errors.
_FIRST_RAYS, _LEEWAY = 100, 2.0
_DEPTHS_M = np.arange(0.15, 8.0, 0.04)
_STRETCHES = np.split(_DEPTHS_M, [10, 25, 50, 100])  # a ray that has hit goes no further
_LEAST_VIEW_M, _LEAST_WITH_ROOM = 0.8, 0.42
_SAME_DEPTH_M, _LEAST_AS_DEEP = 0.3, 0.8
_JAMB_M = 0.3  # a doorway's own sides are symmetric
_LEAST_TWINNED = 0.7
_LEAST_DISTINCTIVE_TWINS = 20
_CLEARLY_MORE = 10  # patches with no twin, on one side than on the other
_WIDEST_VIEW = np.tan(np.radians(75))


@dataclass(frozen=True, eq=False)
class Mirror:
    """Upright glass. Its heights are over the floor of its storey."""

    plane: Plane  # the reflection lies past it
    span_m: tuple[float, float]  # along the wall
    heights_m: tuple[float, float]

    def points(self, along: Float64, up: Float64) -> Float64:
        """Return points on the glass, [..., 3], at these shares of its width and height."""
        along_m, up_m = np.interp(along, (0, 1), self.span_m), np.interp(up, (0, 1), self.heights_m)
        return _on(self.plane, along_m, up_m)

    def flipped(self) -> "Mirror":
        plane = Plane(-self.plane.normal, -self.plane.offset_m)
        return Mirror(plane, (-self.span_m[1], -self.span_m[0]), self.heights_m)

    def may_show(self, points: Float64) -> Bool:
        """Return whether points, [..., 3], are behind the wall, and could be seen in the glass."""
        along_m, depth_m = points @ _along(self.plane), self.plane.depth_m(points)
        aside_m = np.abs(along_m - along_m.clip(*self.span_m))
        return (depth_m > 2 * CELL_M) & (aside_m < _WIDEST_VIEW * depth_m)


def find_mirrors(
    patches: Patches, solid: Bool, grid: Grid, known: Iterable[Mirror] = ()
) -> list[Mirror]:
    """Return the known mirrors and all others of a storey whose voxels are `solid`, [Z, X, Y]."""
    mirrors = list(known)
    for plane in patches.planes_of_symmetry():
        for hole in _framed_holes(plane, solid, grid):
            middle = hole.points(np.array(0.5), np.array(0.5))
            if any(_is_on(mirror, middle) for mirror in mirrors):
                continue
            if mirror := _as_mirror(hole, patches, solid, grid):
                mirrors.append(mirror)
    return mirrors


def labelled_mirrors(boxes: Iterable[Box], outlines: Sequence[Float64]) -> Iterator[Mirror]:
    """Yield the mirrors with these boxes that have a room before them and none behind.

    Boxes and outlines are those of one storey, with heights over its floor.
    """
    for box in boxes:
        normal = box.rotation[:, box.size.argmin()] * (1, 1, 0)
        sides = box.center + _JAMB_M * np.array([-normal, normal])
        before, behind = (
            any(distance_to_outline(side[None], outline)[0] <= 0 for outline in outlines)
            for side in sides
        )
        if before != behind and np.linalg.norm(normal) > 0.99:
            plane = Plane(normal, float(box.center @ normal))
            along_m = box.corners() @ _along(plane)
            mirror = Mirror(plane, (along_m.min(), along_m.max()), (box.bottom, box.top))
            yield mirror.flipped() if behind else mirror


def glass_columns(mirror: Mirror, grid: Grid) -> Bool:
    """Return the cells, [X, Y], that the glass stands in."""
    along = np.linspace(0, 1, 4 * layer_at(np.ptp(mirror.span_m)))
    columns = np.zeros(grid.shape, bool)
    columns[grid.cells(mirror.points(along, np.zeros_like(along)))] = True
    return ndimage.binary_dilation(columns)


def _framed_holes(plane: Plane, solid: Bool, grid: Grid) -> Iterator[Mirror]:
    ends_m = grid.centres([(0, 0), (0, grid.shape[1]), (grid.shape[0], 0), grid.shape])
    ends_m = ends_m @ _along(plane)[:2]
    along_m = np.arange(ends_m.min(), ends_m.max(), CELL_M)
    line = _on(plane, along_m, np.zeros_like(along_m))

    def section(*depths_m: float) -> Bool:
        cells = grid.cells(line + np.outer(depths_m, plane.normal)[:, None])
        return np.ascontiguousarray(solid[:, *cells].any(axis=1))

    wall = section(-CELL_M, 0, CELL_M)
    is_frame = wall & ~(section(-0.3, -0.35) & section(0.3, 0.35))
    square = np.ones((layer_at(_WIDTHS_M[0]),) * 2, np.uint8)
    corners = cv2.erode((~wall).view(np.uint8), square, anchor=(0, 0), borderValue=(0,))
    holes, _ = ndimage.label(cv2.dilate(corners, square, anchor=(len(square) - 1,) * 2))
    for number, (rows, columns) in enumerate(ndimage.find_objects(holes), start=1):
        span_m = along_m[columns.start] - CELL_M, along_m[columns.stop - 1] + CELL_M
        heights_m = rows.start * CELL_M, (rows.stop - 1) * CELL_M
        if np.ptp(span_m) <= _WIDTHS_M[1] and heights_m[1] >= _LOWEST_TOP_M:
            near = np.s_[:, max(0, columns.start - 5) : columns.stop + 5]
            steps = cv2.distanceTransform((holes[near] != number).view(np.uint8), cv2.DIST_L1, 3)
            rim = (steps > 2) & (steps <= 5)
            if rim.any() and is_frame[near][rim].mean() >= _LEAST_FRAMED:
                yield Mirror(plane, span_m, heights_m)


def _as_mirror(hole: Mirror, patches: Patches, solid: Bool, grid: Grid) -> Mirror | None:
    """Return the hole as a mirror, if rays out of it meet the same things on both sides."""
    along, up, aside, rise = _RAY_SHARES
    rays = hole.plane.normal + np.outer(2.4 * aside - 1.2, _along(hole.plane))
    rays[:, 2] = rise - 0.6
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    starts = hole.points(along, up)
    both_ways = np.array([rays, hole.plane.reflected(starts + rays) - starts])
    first_m = _cast(starts[:_FIRST_RAYS], both_ways[:, :_FIRST_RAYS], solid, grid)
    if not _are_alike_rooms(first_m, _LEEWAY):
        return None
    if not _are_alike_rooms(depths_m := _cast(starts, both_ways, solid, grid), leeway=0):
        return None

    seen = []
    for way, depth_m, is_met in zip(both_ways, depths_m, np.isfinite(depths_m), strict=True):
        hits = starts[is_met] + depth_m[is_met, None] * way[is_met]
        seen.append(patches.at(hits[np.abs(hole.plane.depth_m(hits)) > _JAMB_M]))
    twinned = [patches.has_twin(rows, hole.plane) for rows in seen]
    # A reflection holds only a part of what is in front of the glass.
    without_twin = [np.count_nonzero(~each) for each in twinned]
    if np.ptp(without_twin) >= _CLEARLY_MORE:
        behind = int(np.argmin(without_twin))
    else:
        depths_m = hole.plane.depth_m(patches.points)
        behind = int(np.count_nonzero(depths_m < 0) < np.count_nonzero(depths_m > 0))
    telling = twinned[behind][patches.is_distinctive[seen[behind]]]
    if telling.sum() < _LEAST_DISTINCTIVE_TWINS:
        return None
    if min(twinned[behind].mean(), telling.mean()) < _LEAST_TWINNED:
        return None
    return hole.flipped() if behind else hole


def _are_alike_rooms(depths_m: Float64, leeway: float) -> bool:
    """Return whether rays to both sides, [2, R], go far, and about as far.

    A share of n rays may fall short by `leeway` / √n.
    """
    met = np.isfinite(depths_m)
    # A person stood in front of the glass to film it, so it is no cut through a cupboard.
    has_room = met & (depths_m > _LEAST_VIEW_M)
    if has_room.mean(axis=1).max() < _LEAST_WITH_ROOM - leeway / depths_m.shape[1] ** 0.5:
        return False
    apart_m = np.abs(np.subtract(*depths_m[:, met.all(axis=0) & has_room.any(axis=0)]))
    least = _LEAST_AS_DEEP * len(apart_m) - leeway * len(apart_m) ** 0.5
    return bool(np.count_nonzero(apart_m < _SAME_DEPTH_M) >= least)


def _cast(starts: Float64, rays: Float64, solid: Bool, grid: Grid) -> Float64:
    """Return how far unit rays, [ways, R, 3], go; infinitely far if they meet nothing."""
    # In cells and in single precision, as [axis, ray].
    origins = np.tile((starts - (*grid.origin, 0)).T / CELL_M, len(rays)).astype(np.float32)
    ways = (rays.reshape(-1, 3).T / CELL_M).astype(np.float32)
    last = np.array([*grid.shape, len(solid)], np.float32)[:, None, None] - 1
    depths_m, going = np.full(ways.shape[1], np.inf), np.arange(ways.shape[1])
    for stretch_m in _STRETCHES:
        samples = ways[:, going, None] * stretch_m.astype(np.float32)
        samples += origins[:, going, None]
        i, j, k = np.rint(samples, out=samples).clip(0, last, out=samples).astype(np.int32)
        met = solid.take((k * np.int64(grid.shape[0]) + i) * grid.shape[1] + j)
        has_hit = met.any(axis=1)
        depths_m[going[has_hit]] = stretch_m[met[has_hit].argmax(axis=1)]
        going = going[~has_hit]
    return depths_m.reshape(len(rays), -1)


def _is_on(mirror: Mirror, point: Float64) -> bool:
    start_m, end_m = mirror.span_m
    is_beside = not start_m <= point @ _along(mirror.plane) <= end_m
    return bool(abs(mirror.plane.depth_m(point)) < 0.3 and not is_beside)


def _along(plane: Plane) -> Float64:
    return np.array([-plane.normal[1], plane.normal[0], 0])


def _on(plane: Plane, along_m: Float64, up_m: Float64) -> Float64:
    points = plane.offset_m * plane.normal + along_m[..., None] * _along(plane)
    points[..., 2] = up_m
    return points
