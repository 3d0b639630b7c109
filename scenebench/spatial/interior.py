"""Tell an interior from an object, which may be hollow and may stand on a patch of ground."""

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.spatial.levels import LAYER, Levels, furniture_height
from scenebench.spatial.scale import is_room_height
from scenebench.spatial.sightlines import UPS, Sightlines
from scenebench.spatial.surfaces import SurfacePoints

# A plane has a flatness of 1, and a curved or rough surface one of 0.2 to 0.3.
_FLAT_FLOOR = 0.42
_FLAT_WALL = 0.34
_FEWEST_GAUSSIANS = 200  # among fewer, one that is large and flat proves nothing


def is_interior(levels: Levels, everywhere: Sightlines, metres_per_unit: float | None) -> bool:
    """Return whether an enclosed space is a room. `everywhere` has the eyes outside it too."""
    if not _is_built(levels):
        return False
    room_sized = is_room_height(levels.height * (metres_per_unit or 1))
    furnished = furniture_height(levels) is not None
    if _stands_in_the_open(everywhere):  # a crate on a rug, or a house in its garden
        return room_sized and furnished
    cube = np.abs(np.log(levels.lines.room_spans() / levels.height)).max() < 0.2
    return room_sized or furnished or not cube


def find_ground(surfaces: SurfacePoints, axes: Float64) -> Float64 | None:
    """Return up, if the scene plainly stands on a wider patch of flat ground."""
    if len(np.unique(surfaces.detail, axis=0)) < _FEWEST_GAUSSIANS:
        return None
    points = surfaces.along(axes).points
    for axis, sign in UPS:
        heights, plan = sign * points[:, axis], np.delete(points, axis, axis=1)
        bottom, top = np.quantile(heights, [0.01, 0.99])
        ground = heights < bottom + LAYER * (top - bottom)
        if 0.25 < ground.mean() < 0.98:
            patch, thing = _widths(plan[ground]), _widths(plan[~ground])
            # A picture or a tile is flat too, but nothing stands up from it.
            if (thing < 0.8 * patch).all() and top - bottom > 0.1 * patch.max():
                return sign * axes[axis]
    return None


def _widths(plan: Float64) -> Float64:
    return np.ptp(np.quantile(plan, [0.02, 0.98], axis=0), axis=0)


def _is_built(levels: Levels) -> bool:
    """Whether the floor is flat, and so is the ceiling or a wall, unlike the inside of a statue."""
    *walls, below, above = levels.relative(levels.lines.ends).reshape(-1, 6).T
    return (
        _flatness(below[np.abs(below) < 2 * LAYER]) > _FLAT_FLOOR
        and max(map(_flatness, [above, *walls])) > _FLAT_WALL
    )


def _flatness(depths: Float64) -> float:
    """Return the share of the line ends in a thick layer that lie within a fifth of it."""
    ordered = np.sort(depths[np.isfinite(depths)])
    if len(ordered) < 100:
        return 0.0
    thin, thick = (
        np.searchsorted(ordered, ordered + half) - np.searchsorted(ordered, ordered - half)
        for half in (0.4 * LAYER, 2 * LAYER)
    )
    return float(thin.sum() / thick.sum())


def _stands_in_the_open(lines: Sightlines) -> bool:
    """Whether there is less air indoors than there is outside, over ground that runs past it."""
    enclosed = lines.enclosed()
    for axis, sign in UPS:
        upright = lines.with_up(axis, sign)
        below, above = upright[~enclosed].ends[:, 2].T
        lowest_indoors = np.quantile(upright.eyes[enclosed, 2], 0.1)
        outdoors = np.isfinite(below) & (below < lowest_indoors) & np.isinf(above)
        if outdoors.sum() > enclosed.sum():
            return True
    return False
