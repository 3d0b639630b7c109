"""The floor and the ceiling, for one guess at which way is up."""

from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.space.sightlines import Sightlines

LAYER = 0.05
"""How far a surface may be from a level and still belong to it, as a share of the room's height."""


@dataclass(frozen=True)
class Levels:
    """In the units of the sightlines."""

    floor: float  # a coordinate along up
    height: float  # above the floor: of the ceiling, or else of the walls
    has_ceiling: bool
    floor_share: float  # of the lines that look down, those that end on the floor


def find_levels(lines: Sightlines) -> Levels | None:
    """Take the third axis as up. None if next to nothing lies below the eyes."""
    eyes, (below, above) = lines.eyes[:, 2], lines.ends[:, 2].T
    grounded = np.isfinite(below)
    if grounded.sum() < 50:
        return None
    # Eyes are spread evenly through the air, so on average they are half-way up.
    tolerance = LAYER * 2 * float(np.median((eyes - below)[grounded]))
    # The lowest large layer, not the largest: a worktop or a bed can hide most of the floor.
    floor = _lowest_layer(below[grounded], tolerance, least_share_of_largest=0.3)
    on_floor = np.abs(below - floor) <= tolerance
    overhead = above[on_floor & np.isfinite(above)]
    has_ceiling = len(overhead) > 0.5 * on_floor.sum()
    if has_ceiling:
        top = _lowest_layer(overhead, tolerance, least_share_of_largest=0.7)
    else:
        top = float(np.quantile(eyes[on_floor], 0.98))
    if top <= floor:
        return None
    return Levels(floor, top - floor, bool(has_ceiling), float(on_floor.mean()))


def _lowest_layer(heights: Float64, tolerance: float, least_share_of_largest: float) -> float:
    ordered = np.sort(heights)
    starts = np.searchsorted(ordered, ordered - tolerance, side="left")
    stops = np.searchsorted(ordered, ordered + tolerance, side="right")
    sizes = stops - starts
    level = ordered[np.argmax(sizes >= least_share_of_largest * sizes.max())]
    for _ in range(10):  # from the layer's lower edge to its middle
        level = np.quantile(ordered[np.abs(ordered - level) <= tolerance], 0.5, method="nearest")
    return float(level)
