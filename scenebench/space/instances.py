"""Which object each Gaussian belongs to, where only boxes are known."""

from collections.abc import Iterator, Sequence

import numpy as np

from scenebench.geometry.arrays import Float32, Float64, Int32, Int64
from scenebench.geometry.boxes import Box
from scenebench.scene.nodes import NO_INSTANCE, Node

MARGIN_M = 0.01
"""Boxes are tight, so about half of a surface's Gaussians lie just outside them."""

_BATCH_PAIRS = 1 << 18
_MAX_CELLS_A_SIDE = 256


def instances_from_boxes(
    means: Float32, nodes: Sequence[Node], metres_per_unit: float | None
) -> Int32 | None:
    """Each Gaussian's index into `nodes`, or None if no object has a box.

    The smallest box that holds a centre wins. A centre that no box holds goes to the smallest one
    within a small margin.
    """
    boxes = {i: node.box for i, node in enumerate(nodes) if node.level == "object" and node.box}
    if not boxes:
        return None
    typical_size = float(np.median([box.size.max() for box in boxes.values()]))
    margin = MARGIN_M / metres_per_unit if metres_per_unit else 0.02 * typical_size
    indices = sorted(boxes, key=lambda index: float(np.prod(boxes[index].size + margin)))
    count = len(indices)
    best = np.full(len(means), 2 * count)
    for points, ranks, outside in points_near_boxes(means, [boxes[i] for i in indices], margin):
        np.minimum.at(best, points, ranks + count * (outside > margin / 100))
    return np.array([*indices, *indices, NO_INSTANCE], np.int32)[best]


def points_near_boxes(
    points: Float32 | Float64, boxes: Sequence[Box], margin: float
) -> Iterator[tuple[Int64, Int64, Float64]]:
    """Batches of every pair of a point and a box grown by `margin` that holds it.

    A batch is point indices, box indices and how far each point is outside the box itself
    (negative inside). Points are sorted into a grid, so a box meets only those around it.
    """
    centers = np.array([box.center for box in boxes])
    halves = np.array([box.size for box in boxes]) / 2
    rotations = np.array([box.rotation for box in boxes])
    reach = np.einsum("bij,bj->bi", abs(rotations), halves + margin)
    for point_ids, box_ids in _candidates(points, centers - reach, centers + reach):
        local = np.einsum("pi,pij->pj", points[point_ids] - centers[box_ids], rotations[box_ids])
        beyond = abs(local) - halves[box_ids]
        outside = np.maximum(np.maximum(beyond[:, 0], beyond[:, 1]), beyond[:, 2])
        near = outside <= margin
        yield point_ids[near], box_ids[near], outside[near]


def _candidates(
    points: Float32 | Float64, lows: Float64, highs: Float64
) -> Iterator[tuple[Int64, Int64]]:
    """Pairs of a point and an axis-aligned box that share a grid cell."""
    # What lies beyond the grid joins its outermost cells, so a few strays cannot coarsen it.
    origin, far = np.quantile(lows, 0.02, axis=0), np.quantile(highs, 0.98, axis=0)
    sides = (highs - lows).max(axis=1)
    cell = max(np.sqrt(np.mean(np.minimum(sides, (far - origin).max()) ** 2)) / 6, 1e-30)
    cell = max(cell, (far - origin).max() / _MAX_CELLS_A_SIDE)
    shape = ((far - origin) / cell).astype(np.int64) + 1

    def cells(positions: Float32 | Float64, axis: int) -> Int64:
        steps = (positions[:, axis] - origin[axis]) / cell
        return np.clip(steps, 0, shape[axis] - 1).astype(np.int64)

    keys = (cells(points, 0) * shape[1] + cells(points, 1)) * shape[2] + cells(points, 2)
    order = np.argsort(keys)
    keys = keys[order]
    first, last = (np.stack([cells(ends, axis) for axis in range(3)]) for ends in (lows, highs))
    span = last - first + 1
    # The cells of one column of a box are one run of the sorted points.
    for box_ids, column in _expand(span[0] * span[1]):
        x, y = np.divmod(column, span[1, box_ids])
        base = ((first[0, box_ids] + x) * shape[1] + first[1, box_ids] + y) * shape[2]
        starts = np.searchsorted(keys, base + first[2, box_ids])
        stops = np.searchsorted(keys, base + last[2, box_ids], side="right")
        for run, offset in _expand(stops - starts):
            yield order[starts[run] + offset], box_ids[run]


def _expand(counts: Int64) -> Iterator[tuple[Int64, Int64]]:
    """Batches of every (i, j) with j below counts[i]."""
    ends = np.cumsum(counts)
    for start in range(0, int(ends[-1]), _BATCH_PAIRS):
        stop = min(start + _BATCH_PAIRS, int(ends[-1]))
        owners = np.repeat(
            np.arange(len(counts)), np.diff(np.clip(ends, start, stop), prepend=start)
        )
        yield owners, np.arange(start, stop) - (ends - counts)[owners]
