"""The storeys over the lowest: large level surfaces with room to stand on them."""

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.scene.placement import Level
from scenebench.space.levels import lowest_layer
from scenebench.space.sightlines import Sightlines

_LEAST_RISE_M = 2.0
_LEAST_HEADROOM_M = 1.8  # which the top of a wardrobe lacks
_TOLERANCE_M = 0.12
_LEAST_SHARE = 0.08  # of the air over the lowest floor; a landing halfway up has less
_THINNEST_SLAB_M = 0.05
_WIDEST_ROOM_M = 8.0


def find_storeys(
    lines: Sightlines, floor: Float64, metres_per_unit: float, ceiling_m: float | None
) -> list[Level]:
    """Every storey, from the lowest up.

    Args:
        lines: From eyes indoors, with up as their third axis.
        floor: The lowest floor's plane, z = a x + b y + c, as (a, b, c).
        metres_per_unit: Of the lines.
        ceiling_m: The usual one over the lowest floor.
    """
    under_eyes = lines.eyes[:, :2] @ floor[:2] + floor[2]
    below_m, above_m = (lines.ends[:, 2].T - under_eyes) * metres_per_unit
    can_stand = np.isfinite(below_m) & (above_m - below_m >= _LEAST_HEADROOM_M)
    # The top of a ceiling is level too, so a storey needs a ceiling of its own, or walls all round.
    to_walls_m = np.abs(lines.ends[:, :2] - lines.eyes[:, :2, None]) * metres_per_unit
    can_stand &= np.isfinite(above_m) | (to_walls_m < _WIDEST_ROOM_M).all(axis=(1, 2))
    least_eyes = max(50, _LEAST_SHARE * np.count_nonzero(np.abs(below_m) <= _TOLERANCE_M))

    levels = [Level(0.0, ceiling_m)]
    while (higher := can_stand & (below_m >= levels[-1].floor_m + _LEAST_RISE_M)).any():
        floor_m = lowest_layer(below_m[higher], _TOLERANCE_M, least_share_of_largest=0.25)
        overhead_m = above_m[higher & (np.abs(below_m - floor_m) <= _TOLERANCE_M)] - floor_m
        if len(overhead_m) < least_eyes:
            break
        # A hall two storeys high does not raise the ceiling of the rooms beside it.
        under = levels[-1]
        at_most_m = floor_m - under.floor_m - _THINNEST_SLAB_M
        levels[-1] = Level(under.floor_m, min(under.ceiling_m or np.inf, at_most_m))
        levels.append(Level(floor_m, _ceiling_m(overhead_m)))
    return levels


def _ceiling_m(overhead_m: Float64) -> float | None:
    met_m = overhead_m[np.isfinite(overhead_m)]
    if len(met_m) <= len(overhead_m) / 2:
        return None
    return lowest_layer(met_m, _TOLERANCE_M, least_share_of_largest=0.5)
