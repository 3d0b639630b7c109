"""The level, clear rectangles of a mesh on which other things can stand."""

import math

import cv2
import numpy as np

from scenebench.core.geometry import Bool, Float64
from scenebench.spatial.surfels import Surfels
from scenebench.synth.modelling.model import Shelf

_CELL_M = 0.02
_LEVEL_M = 0.004
_LEAST_SIDE_M, _LEAST_HEADROOM_M = 0.15, 0.18
_HEIGHTS_M = (0.05, 1.75)
_MOST_LEVELS = 16


def find_shelves(triangles: Float64, surfels: Surfels, *, is_open: bool) -> list[Shelf]:
    """Return its top or, if it `is_open` as a bookshelf is, each shelf with nothing before it.

    `triangles`, [T, 3, 3], stand on z = 0 and face -y.
    """
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    shape = tuple(((high - low)[:2] / _CELL_M).astype(int) + 1)
    level = triangles[np.ptp(triangles[..., 2], axis=1) < _LEVEL_M]
    areas = abs(np.cross(level[:, 1] - level[:, 0], level[:, 2] - level[:, 0])[:, 2]) / 2
    # The odd offset keeps a round height from falling on both sides of a step.
    steps = np.floor(level[..., 2].max(axis=1) / _LEVEL_M + 0.61).astype(int)
    totals = np.bincount(steps, areas)
    cells = np.floor((surfels.points - low)[:, :2] / _CELL_M).astype(int).clip(0, np.add(shape, -1))
    heights, shelves = surfels.points[:, 2], []
    for step in np.argsort(-totals, kind="stable")[:_MOST_LEVELS]:
        if totals[step] < _LEAST_SIDE_M**2:
            break
        z = float(level[steps == step, :, 2].max())
        clear = np.zeros(shape, np.uint8)
        for corners in np.floor((level[steps == step] - low)[..., 1::-1] / _CELL_M):
            cv2.fillConvexPoly(clear, corners.astype(np.int32), (1,))
        over = heights > z + _LEVEL_M / 2
        in_the_way = np.zeros(shape, np.uint8)
        in_the_way[*cells[over & (heights < z + (_LEAST_HEADROOM_M if is_open else 0.6))].T] = 1
        in_the_way = cv2.morphologyEx(in_the_way, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        is_behind = np.maximum.accumulate(in_the_way, axis=1) > 0
        first, last = _largest_rectangle((clear > 0) & ~is_behind)
        size = (last - first - 2) * _CELL_M
        if size.min() >= _LEAST_SIDE_M and _HEIGHTS_M[0] < z < _HEIGHTS_M[1]:
            above = heights[over & ((cells >= first) & (cells < last)).all(axis=1)]
            x, y = low[:2] + (first + last) / 2 * _CELL_M
            headroom = float(above.min()) - z - 0.01 if len(above) else math.inf
            if is_open or not len(above):
                shelves.append(Shelf((x, y, z), (size[0], size[1]), headroom))
    return shelves if is_open else shelves[:1]


def _largest_rectangle(mask: Bool) -> tuple[Float64, Float64]:
    """Return its first cell, and the one past its last, [2] each."""
    best, runs = (0, (0, 0), (0, 0)), np.zeros(mask.shape[1], int)
    widths = np.arange(1, len(runs) + 1) - np.arange(len(runs))[:, None]
    for row, line in enumerate(mask, start=1):
        runs = (runs + 1) * line
        # The shortest run between each first column and each last one.
        tall = np.minimum.accumulate(np.where(widths > 0, runs, len(mask)), axis=1)
        start, end = np.unravel_index((tall * widths).argmax(), widths.shape)
        if (area := tall[start, end] * widths[start, end]) > best[0]:
            best = int(area), (row - int(tall[start, end]), int(start)), (row, int(end) + 1)
    return np.array(best[1], float), np.array(best[2], float)
