"""Whether a model's box may hold only part of a thing, as a duvet is part of a bed."""

import numpy as np

from scenebench.core.geometry import Box, Float64

_CELL_M = 0.1
_BEYOND_M = (0.1, 0.4)  # from a side; nearer than this is the box's own error
_AT_TOP_M = (-0.2, 0.05)  # from its top
_OVERHEAD_M = (0.6, 1.2)  # what reaches this far above its top is a wall
_LEAST_COVERED = 0.6


def runs_on(box: Box, points: Float64) -> bool:
    """Return whether a surface as high as the box's top carries on past one of its sides.

    `points`, [N, 3], are the scene's solid Gaussians. A neighbour of the same height counts too,
    since nothing tells where one ends and the other begins.
    """
    level = np.argsort(abs(box.rotation[2]))[:2]
    half = box.size[level] / 2
    near = points[(abs(points[:, :2] - box.center[:2]) < half.sum() + 2 * _BEYOND_M[1]).all(axis=1)]
    plan, rise = (near - box.center) @ box.rotation[:, level], near[:, 2] - box.top
    for out, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        along = half[1 - out]
        beside = np.column_stack([sign * plan[:, out] - half[out], plan[:, 1 - out], rise])
        cells = max(1, round(2 * along / _CELL_M))
        bins = round((_BEYOND_M[1] - _BEYOND_M[0]) / _CELL_M), cells, 1
        at_top, overhead = (
            np.histogramdd(beside, bins, (_BEYOND_M, (-along, along), heights))[0] > 0
            for heights in (_AT_TOP_M, _OVERHEAD_M)
        )
        if (at_top & ~overhead).mean() >= _LEAST_COVERED:
            return True
    return False
