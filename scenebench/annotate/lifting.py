"""Lifting masks to 3D: the surfaces that the views show, as small cells, and each mask's cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scenebench.annotate.detectors import Detection
from scenebench.core.cameras import Cameras, project, unproject
from scenebench.core.geometry import Bool, Float32, Float64, Int64

CELL_M = 0.03
SHRINK = 2  # depth and masks are kept at this fraction of a view's width
_FARTHEST_M = 7.0  # beyond this a pixel is wider than a cell
_SLACK_M, _SLACK_PER_M = 0.035, 0.012  # between a cell and a depth map that shows it
_EDGE = 0.05  # depth blurs across a step of this share, into points that are in mid-air
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class SegmentedView:
    depth_m: Float32  # [H, W]; 0 where nothing is
    things: Bool  # [H, W], where it shows neither floor, wall nor ceiling
    detections: Sequence[Detection]  # each with a mask


@dataclass(frozen=True, eq=False)
class LiftedMasks:
    """Masks are numbered in the order of their views."""

    cameras: Cameras  # in the world
    depths_m: Sequence[NDArray[np.float16]]  # of each view, shrunk
    points: Float32  # [C, 3], the middle of what each cell holds
    is_thing: Bool  # [C]
    shown: sparse.csr_array  # [C, V], whether each view shows each cell
    masks: sparse.csr_array  # [M, C], whether each mask covers each cell
    views: Int64  # [M]
    labels: Sequence[str]  # [M]
    scores: Float64  # [M]
    is_cut: Bool  # [M], by the edge of its picture

    @cached_property
    def covered(self) -> sparse.csr_array:
        """[C, M], the transpose of `masks`."""
        return self.masks.T.tocsr()

    def cells_of(self, mask: int) -> Int64:
        return self.masks.indices[self.masks.indptr[mask] : self.masks.indptr[mask + 1]]

    def is_seen_through(self, points: Float32) -> Bool:
        """Return which points, [N, 3], two views or more see past, so that they are in the air."""
        views, projections = np.zeros(len(points), np.int64), _shrunk(self.cameras).projections
        for projection, depth_m in zip(projections, self.depths_m, strict=True):
            inside, rows, columns, z = _in_view(points, projection, depth_m.shape)
            views[inside] += depth_m[rows, columns] - z > _SLACK_M + _SLACK_PER_M * z
        return views >= 2


def lift_masks(cameras: Cameras, views: Iterable[SegmentedView]) -> LiftedMasks:
    """Lift the masks of each camera's view. Only surface that two views show is kept."""
    small = _shrunk(cameras)
    depths, things, bits, clouds = [], [], [], []
    rows: list[tuple[int, str, float, bool]] = []
    for index, view in enumerate(views):
        depth_m = _trusted(view.depth_m[::SHRINK, ::SHRINK])
        thing = view.things[::SHRINK, ::SHRINK]
        masks = np.array(
            [np.asarray(one.mask)[::SHRINK, ::SHRINK] for one in view.detections], bool
        )
        masks = masks.reshape(-1, *thing.shape)
        wanted = (thing | masks.any(axis=0)) & (depth_m > 0)
        pixels = np.argwhere(wanted)[:, ::-1] + 0.5 / SHRINK
        clouds.append(merged(unproject(small.projections[index], pixels, depth_m[wanted]), CELL_M))
        depths.append(depth_m.astype(np.float16))
        things.append(thing)
        bits.append((len(masks), np.packbits(masks, axis=0)))
        for one, mask in zip(view.detections, masks, strict=True):
            is_cut = mask[[1, -2]].any() or mask[:, [1, -2]].any()
            rows.append((index, one.label, one.score, bool(is_cut)))
    points = merged(np.concatenate(clouds), CELL_M)

    thing_votes, in_views, in_masks = np.zeros(len(points)), [], []
    for projection, kept_m, thing, (count, packed) in zip(
        small.projections, depths, things, bits, strict=True
    ):
        cells, down, across = shown_in(points, projection, kept_m.astype(np.float32))
        thing_votes[cells] += thing[down, across] - 0.5
        in_views.append(cells)
        in_masks += [cells[row > 0] for row in np.unpackbits(packed[:, down, across], 0, count)]
    shown = _table(in_views, len(points)).T.tocsr()
    kept = np.diff(shown.indptr) >= 2
    mask_views, labels, scores, cuts = zip(*rows, strict=True) if rows else [()] * 4
    return LiftedMasks(
        *(cameras, depths, points[kept], thing_votes[kept] > 0, shown[kept]),
        _table(in_masks, len(points))[:, kept],
        *(np.array(mask_views, np.int64), labels, np.array(scores), np.array(cuts, bool)),
    )


def shown_in(points: Float32, projection: Float64, depth_m: Float32) -> tuple[Int64, Int64, Int64]:
    """Return which points lie on a depth map, and their rows and columns in it."""
    inside, rows, columns, z = _in_view(points, projection, depth_m.shape)
    is_on = abs(depth_m[rows, columns] - z) < _SLACK_M + _SLACK_PER_M * z
    return inside[is_on].astype(np.int32), rows[is_on], columns[is_on]


def _in_view(
    points: Float32, projection: Float64, shape: tuple[int, ...]
) -> tuple[Int64, Int64, Int64, Float32]:
    """Return which points are in a picture and near enough, and their rows, columns and depths."""
    pixels, z = project(projection.astype(np.float32), points)
    (u, v), (height, width) = pixels.T, shape
    inside = np.flatnonzero((u >= 0) & (u < width) & (v >= 0) & (v < height) & (z < _FARTHEST_M))
    return inside, v[inside].astype(np.int64), u[inside].astype(np.int64), z[inside]


def _shrunk(cameras: Cameras) -> Cameras:
    return cameras.resized(cameras.width // SHRINK, cameras.height // SHRINK)


def cell_keys(points: Float32 | Float64, side_m: float) -> Int64:
    """Return a number for the cube of this side that holds each point."""
    cubes = np.floor(points / side_m + 0.5).clip(-(2**19), 2**19 - 1).astype(np.int64)
    return cubes @ np.array([2**40, 2**20, 1])


def merged(points: Float32 | Float64, side_m: float) -> Float32:
    """Return the mean of the points in each cube of this side."""
    _, owners, counts = np.unique(
        cell_keys(points, side_m), return_inverse=True, return_counts=True
    )
    sums = np.stack([np.bincount(owners, values) for values in points.T], axis=1)
    return (sums / counts[:, None]).astype(np.float32)


def _trusted(depth_m: Float32) -> Float32:
    """Return a depth map with 0 where it is too far, or blurred across an edge."""
    nearer = depth_m - cv2.erode(depth_m, _AROUND)
    farther = cv2.dilate(depth_m, _AROUND) - depth_m
    is_blurred = np.minimum(nearer, farther) > _EDGE / 2 * depth_m
    return np.where(is_blurred | (depth_m > _FARTHEST_M), 0, depth_m)


def _table(rows: Sequence[Int64], width: int) -> sparse.csr_array:
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.concatenate([np.empty(0, np.int32), *rows])
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts), (len(rows), width))
