"""Which object each Gaussian belongs to, where only boxes are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.core.directions import Direction
from scenebench.core.geometry import Box, Float32, Float64, Int32, Int64
from scenebench.core.scene import NO_INSTANCE, Node, distinct_floors, storeys_at

_MARGIN_M = 0.01  # boxes are tight, so about half of a surface's Gaussians lie just outside
_FLOOR_DOUBT_M = 0.15  # how far a floor's stated height may be from where its furniture stands
_BATCH_PAIRS = 1 << 17
_MAX_CELLS_A_SIDE = 1024


@dataclass(frozen=True, eq=False)
class BoxArrays:
    """Many boxes, for work on all of them at once."""

    centers: Float64  # [B, 3]
    sizes: Float64  # [B, 3]
    rotations: Float64  # [B, 3, 3], axes as columns

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> BoxArrays:
        columns = zip(*((box.center, box.size, box.rotation) for box in boxes), strict=True)
        return cls(*(np.array(column, np.float64) for column in columns))

    def __getitem__(self, index: int) -> Box:
        return Box(self.centers[index], self.sizes[index], self.rotations[index])

    def bounds(self, margin: float = 0.0) -> tuple[Float64, Float64]:
        """Return the lowest and highest coordinates, [B, 3] each."""
        reach = np.einsum("bij,bj->bi", abs(self.rotations), self.sizes / 2 + margin)
        return self.centers - reach, self.centers + reach

    def heights(self, up: Direction) -> tuple[Float64, Float64]:
        """Return the underside and the top of each box along a direction."""
        reach = (abs(np.asarray(up) @ self.rotations) * self.sizes / 2).sum(axis=1)
        return self.centers @ up - reach, self.centers @ up + reach

    def floor_level(self, up: Direction) -> float:
        """Return where the large boxes stand, allowing for a few that reach below the floor."""
        undersides = self.heights(up)[0][np.argsort(-self.sizes.prod(axis=1), kind="stable")[:50]]
        return float(np.quantile(undersides, 0.15, method="lower"))

    def floor_levels(
        self, up: Direction, floors_m: Float64, metres_per_unit: float = 1.0
    ) -> tuple[Float64, Int64]:
        """Return the `floor_level` of each storey, [S], and each box's storey, [B]."""
        storeys = storeys_at(self.centers @ up * metres_per_unit, floors_m)
        if len(floors_m) == 1:
            return np.array([self.floor_level(up)]), storeys
        levels = floors_m / metres_per_unit
        for storey in np.unique(storeys):
            own = storeys == storey
            boxes = BoxArrays(self.centers[own], self.sizes[own], self.rotations[own])
            level = boxes.floor_level(up)
            # A landing may hold nothing but a lamp and a picture.
            if abs(level - levels[storey]) * metres_per_unit < _FLOOR_DOUBT_M:
                levels[storey] = level
        return levels, storeys

    def near(
        self, points: Float32 | Float64, margin: float
    ) -> Iterator[tuple[Int64, Int64, Float64]]:
        """Yield batches of every pair of a point and a box that holds it within `margin`.

        A batch is point indices, box indices and the points in their boxes' frames. Points are
        sorted into a grid, so each box meets only those around it.
        """
        halves = self.sizes / 2 + margin
        for point_ids, box_ids in _candidates(points, *self.bounds(margin)):
            offsets = points.take(point_ids, axis=0) - self.centers.take(box_ids, axis=0)
            local = np.einsum("pi,pij->pj", offsets, self.rotations.take(box_ids, axis=0))
            within = abs(local) <= halves.take(box_ids, axis=0)
            pairs = np.flatnonzero(within[:, 0] & within[:, 1] & within[:, 2])
            yield point_ids[pairs], box_ids[pairs], local.take(pairs, axis=0)


def object_boxes(nodes: Sequence[Node]) -> dict[int, Box]:
    """Return the objects' boxes, by index into `nodes`."""
    return {i: node.box for i, node in enumerate(nodes) if node.level == "object" and node.box}


def margin_for(boxes: BoxArrays, metres_per_unit: float | None) -> float:
    """Return about a centimetre, in the boxes' units."""
    if metres_per_unit:
        return _MARGIN_M / metres_per_unit
    return 0.02 * float(np.median(boxes.sizes.max(axis=1)))


def instances_from_boxes(
    means: Float32,
    nodes: Sequence[Node],
    up: Direction | None,
    metres_per_unit: float | None,
    floors: Sequence[float] = (),
) -> Int32 | None:
    """Return each Gaussian's index into `nodes`, or None if no object has a box.

    The smallest box that holds a centre, within a small margin, wins. The floor under a table is
    not the table: where up is known, only flat things such as rugs claim what is at floor level.
    Storeys are known from the rooms' outlines and from `floors`, heights along up in file units.
    """
    if not (by_index := object_boxes(nodes)):
        return None
    boxes = BoxArrays.of(list(by_index.values()))
    margin = margin_for(boxes, metres_per_unit)
    by_volume = np.argsort((boxes.sizes + margin).prod(axis=1), kind="stable")
    ranks, best = np.argsort(by_volume), np.full(len(means), len(by_index))
    is_floor, is_flat = np.zeros(len(means), bool), np.ones(len(by_index), bool)
    if up is not None:
        scale = metres_per_unit or _MARGIN_M / max(margin, 1e-30)
        outlined = [float(np.mean(n.outline @ up)) for n in nodes if n.outline is not None]
        floors_m = distinct_floors(scale * height for height in (*floors, *outlined))
        levels, storeys = boxes.floor_levels(up, floors_m, scale)
        heights = means @ np.array(up, np.float32)
        for level in levels.tolist():
            is_floor |= abs(heights - level) < margin
        is_flat = boxes.heights(up)[1] < levels[storeys] + 5 * margin
    for point_ids, box_ids, _ in boxes.near(means, margin):
        claims = is_flat[box_ids] | ~is_floor[point_ids]
        np.minimum.at(best, point_ids[claims], ranks[box_ids[claims]])
    return np.append(np.array(list(by_index))[by_volume], NO_INSTANCE).astype(np.int32)[best]


def _candidates(
    points: Float32 | Float64, lows: Float64, highs: Float64
) -> Iterator[tuple[Int64, Int64]]:
    """Yield batches of the pairs of a point and an axis-aligned box that share a grid cell."""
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
    """Yield batches of every (i, j) with j below counts[i]."""
    ends = np.cumsum(counts)
    for start in range(0, int(ends[-1]), _BATCH_PAIRS):
        stop = min(start + _BATCH_PAIRS, int(ends[-1]))
        in_batch = np.clip(ends, start, stop) - np.clip(ends - counts, start, stop)
        owners = np.repeat(np.arange(len(counts)), in_batch)
        yield owners, np.arange(start, stop) - (ends - counts)[owners]
