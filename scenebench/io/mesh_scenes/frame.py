"""Which way is up in a mesh scene, and its unit, from what its named things must be like."""

import math
from collections.abc import Sequence

import numpy as np

from scenebench.core.directions import AXES, Direction
from scenebench.core.geometry import Float64
from scenebench.core.vocabulary import Vocabulary

_UNITS_M = (1.0, 0.01, 0.001, 0.1, 0.0254, 0.3048)
_USUAL_HEIGHTS_M = {
    "door": 2.05,
    "wardrobe": 2.0,
    "refrigerator": 1.7,
    "floor lamp": 1.6,
    "bookshelf": 1.7,
    "chair": 0.88,
    "sofa": 0.85,
    "toilet": 0.78,
    "stove": 0.9,
    "washing machine": 0.85,
    "coffee table": 0.42,
    "side table": 0.55,
    "nightstand": 0.55,
    "bathtub": 0.58,
    "dining table": 0.75,
    "desk": 0.75,
    "table": 0.72,
    "bed": 0.75,
}
_OFF_BY = 1.45  # a unit is taken if it makes the furniture this near its usual height
_USUAL_OBJECT_M = 0.8  # its longest side

Thing = tuple[str, Float64]
"""A label, and the low and the high corner of its box, [2, 3]."""


def find_up(things: Sequence[Thing], floor_facing: Float64, usual: Direction) -> Direction:
    """Return the axis along which most things begin at one level, as they do on a floor.

    `floor_facing`, [3], is the area of what is named a floor, as seen along each axis.
    """
    bounds = np.array([corners for _, corners in things])
    near = 0.02 * np.median(np.ptp(bounds, axis=1).max(axis=1))

    def score(up: Direction) -> float:
        bottoms = np.sort((bounds @ up).min(axis=1))
        level = np.searchsorted(bottoms, bottoms + near, "right") - np.arange(len(bottoms))
        is_floor = floor_facing @ np.abs(up) > floor_facing.sum() / 2
        return float(level.max() * (1.5 if up == usual else 1) + len(things) * is_floor)

    return max(AXES.values(), key=score)


def find_unit(things: Sequence[Thing], up: Direction, vocabulary: Vocabulary) -> tuple[float, bool]:
    """Return the metres in a unit, and whether the furniture bears out a unit that people use."""
    ratios = [
        _USUAL_HEIGHTS_M[kind] / height
        for label, corners in things
        if (kind := next(filter(_USUAL_HEIGHTS_M.get, vocabulary.lineage(label)), None))
        and (height := float(np.ptp(corners @ up)))
    ]
    sides = [np.ptp(corners, axis=0).max() for _, corners in things]
    guess = float(np.median(ratios) if ratios else _USUAL_OBJECT_M / (np.median(sides) or 1))
    unit = min(_UNITS_M if ratios else _UNITS_M[:3], key=lambda unit: abs(math.log(unit / guess)))
    if not ratios:
        return unit, False
    return (unit, True) if abs(math.log(unit / guess)) < math.log(_OFF_BY) else (guess, False)
