"""The floor, the ceiling and the upper storeys, for one candidate up direction."""

from dataclasses import dataclass

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.core.scene import StoreyHeights
from scenebench.spatial.sightlines import Sightlines

LAYER = 0.05
"""How far a surface may be from a level and still belong to it, as a share of the room's height."""

_LEAST_RISE_M = 2.0
_LEAST_HEADROOM_M = 1.8  # which the top of a wardrobe lacks
_TOLERANCE_M = 0.12
_LEAST_SHARE = 0.08  # of the air over the lowest floor; a landing halfway up has less
_THINNEST_SLAB_M = 0.05
_WIDEST_ROOM_M = 8.0


@dataclass(frozen=True, eq=False)
class Levels:
    """A floor and a ceiling, in the units and axes of the sightlines, whose third axis is up."""

    lines: Sightlines
    floor: float
    height: float  # above the floor: of the ceiling, or else of the walls
    has_ceiling: bool

    def relative(self, heights: Float64) -> Float64:
        """Rescale heights to 0 on the floor and 1 at the top."""
        return (heights - self.floor) / self.height


def find_levels(lines: Sightlines) -> Levels | None:
    """Take the third axis as up. None if next to nothing lies below the eyes."""
    eyes, (below, above) = lines.eyes[:, 2], lines.ends[:, 2].T
    grounded = np.isfinite(below)
    if grounded.sum() < 100:
        return None
    # Eyes are spread evenly through the air, so on average they are half-way up.
    tolerance = LAYER * 2 * float(np.median((eyes - below)[grounded]))
    # The lowest large layer, not the largest: a worktop or a bed can hide most of the floor.
    floor = lowest_layer(below[grounded], tolerance, least_share_of_largest=0.25)
    on_floor = np.abs(below - floor) <= tolerance
    # Eyes under a table or inside a cupboard know nothing of the ceiling.
    standing = on_floor & (eyes >= np.median(eyes[on_floor]))
    overhead = above[standing & np.isfinite(above)]
    has_ceiling = bool(len(overhead) > 0.5 * standing.sum())
    if has_ceiling:
        top = lowest_layer(overhead, tolerance, least_share_of_largest=0.5)
    else:
        top = float(np.quantile(eyes[on_floor], 0.98))
    return Levels(lines, floor, top - floor, has_ceiling) if top > floor else None


def fit_floor(levels: Levels) -> Float64:
    """The plane z = a x + b y + c, as (a, b, c), with its lean shared by floor and ceiling."""
    ends = levels.lines.ends[:, 2]
    eye, side = np.nonzero(np.abs(levels.relative(ends) - [0, 1]) < LAYER)
    terms = np.column_stack([levels.lines.eyes[eye, :2] / levels.height, np.ones(len(eye)), side])
    heights = levels.relative(ends[eye, side])
    plane = np.array([0.0, 0.0, 0.0, 1.0])
    for _ in range(10):  # Cauchy's weights pass over rugs, lamps and steps
        misses = heights - terms @ plane
        weights = 1 / np.hypot(1, misses / (2 * np.median(np.abs(misses)) + 1e-4))
        plane += np.linalg.lstsq(terms * weights[:, None], misses * weights)[0]
    return np.array([plane[0], plane[1], levels.floor + plane[2] * levels.height])


def furniture_height(levels: Levels) -> float | None:
    """Return how far the higher tops stand above the floor; None in a bare room."""
    lines = levels.lines
    limit = 0.42 if levels.has_ceiling else 0.6
    down = levels.relative(lines.ends[levels.relative(lines.eyes[:, 2]) > limit, 2, 0])
    tops = down[(down > 0.03) & (down < limit)]
    if len(tops) < max(0.02 * len(down), 10):
        return None
    return float(np.quantile(tops, 0.8)) * levels.height


def lowest_layer(heights: Float64, tolerance: float, least_share_of_largest: float) -> float:
    ordered = np.sort(heights)
    starts = np.searchsorted(ordered, ordered - tolerance, side="left")
    stops = np.searchsorted(ordered, ordered + tolerance, side="right")
    sizes = stops - starts
    level = ordered[np.argmax(sizes >= least_share_of_largest * sizes.max())]
    for _ in range(10):  # from the layer's lower edge to its middle
        level = np.quantile(ordered[np.abs(ordered - level) <= tolerance], 0.5, method="nearest")
    return float(level)


def find_storeys(
    lines: Sightlines, floor: Float64, metres_per_unit: float, ceiling_m: float | None
) -> list[StoreyHeights]:
    """Return every storey, from the lowest up.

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
    is_walled = to_walls_m.max(axis=(1, 2)) < _WIDEST_ROOM_M
    can_stand &= np.isfinite(above_m) | is_walled
    least_eyes = max(50, _LEAST_SHARE * np.count_nonzero(np.abs(below_m) <= _TOLERANCE_M))

    levels = [StoreyHeights(0.0, ceiling_m)]
    while (higher := can_stand & (below_m >= levels[-1].floor_m + _LEAST_RISE_M)).any():
        floor_m = lowest_layer(below_m[higher], _TOLERANCE_M, least_share_of_largest=0.25)
        on_floor = higher & (np.abs(below_m - floor_m) <= _TOLERANCE_M)
        overhead_m = above_m[on_floor] - floor_m
        own_ceiling_m = _ceiling_m(overhead_m)
        # The haze that a trainer leaves over a roof is overhead too, but at no one height.
        is_roofed = np.abs(overhead_m - (own_ceiling_m or 0.0)) <= _TOLERANCE_M
        if max(is_roofed.sum(), is_walled[on_floor].sum()) < least_eyes:
            break
        # A hall two storeys high does not raise the ceiling of the rooms beside it.
        under = levels[-1]
        at_most_m = floor_m - under.floor_m - _THINNEST_SLAB_M
        levels[-1] = StoreyHeights(under.floor_m, min(under.ceiling_m or np.inf, at_most_m))
        levels.append(StoreyHeights(floor_m, own_ceiling_m))
    return levels


def _ceiling_m(overhead_m: Float64) -> float | None:
    met_m = overhead_m[np.isfinite(overhead_m)]
    if len(met_m) <= len(overhead_m) / 2:
        return None
    return lowest_layer(met_m, _TOLERANCE_M, least_share_of_largest=0.5)
