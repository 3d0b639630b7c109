"""Which storey a thing is on, from the heights of the floors. Metres."""

from collections.abc import Iterable

import numpy as np

from scenebench.geometry.arrays import Float64, Int64

_LEAST_STOREY_M = 1.8  # floors closer than this are a step or a slope within one storey
_SUNK_M = 0.1  # a rug's centre may be this far under its floor; a lamp below is further


def distinct_floors(heights_m: Iterable[float]) -> Float64:
    """One height for each storey, [S], from the lowest up. Without any heights, there is one."""
    floors: list[float] = []
    for height in sorted(heights_m):
        if not floors or height - floors[-1] >= _LEAST_STOREY_M:
            floors.append(height)
    return np.array(floors or [0.0])


def storeys_at(heights_m: Float64, floors_m: Float64) -> Int64:
    """The index into `floors_m` of the storey that holds each height, [N].

    Give the centres of boxes, since a loose box reaches through the floor that it stands on.
    """
    return np.searchsorted(floors_m[1:], heights_m + _SUNK_M, side="right")
