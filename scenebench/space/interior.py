"""Tell an interior from an object, which may be hollow and may stand on a patch of ground."""

import numpy as np

from scenebench.geometry.arrays import Bool, Float64
from scenebench.space.levels import LAYER, Levels
from scenebench.space.sightlines import UPS, Sightlines

# A plane has a flatness of 1, and a curved or rough surface one of 0.2 to 0.3.
_FLAT_FLOOR = 0.42
_FLAT_WALL = 0.34


def is_mostly_indoors(lines: Sightlines, enclosed: Bool) -> bool:
    """Whether there is more air indoors than there is outside, over ground that runs past it."""
    if enclosed.mean() < 0.05:
        return False
    for axis, sign in UPS:
        upright = lines.with_up(axis, sign)
        below, above = upright[~enclosed].ends[:, 2].T
        lowest_indoors = np.quantile(upright.eyes[enclosed, 2], 0.1)
        outdoors = np.isfinite(below) & (below < lowest_indoors) & np.isinf(above)
        if outdoors.sum() > enclosed.sum():
            return False
    return True


def is_built(levels: Levels) -> bool:
    """Whether the floor is flat, and so is the ceiling or a wall, unlike the inside of a statue."""
    ends = levels.relative(levels.lines.ends)
    floor = ends[np.abs(ends[:, 2, 0]) < 2 * LAYER, 2, 0]
    others = ends.reshape(-1, 6).T[[0, 1, 2, 3, 5]]
    return _flatness(floor) > _FLAT_FLOOR and max(map(_flatness, others)) > _FLAT_WALL


def find_ground(lines: Sightlines) -> tuple[int, int] | None:
    """The axis and sign of up, if the scene is plainly something that stands on flat ground."""
    grounds = []
    for axis, sign in UPS:
        upright = lines.with_up(axis, sign)
        below = upright.ends[:, 2, 0]
        *across, height = np.ptp(upright.eyes, axis=0)
        # A picture or a tile is flat too, but nothing stands up from it.
        if height > 0.15 * max(across):
            on_ground = np.abs(below - upright.eyes[:, 2].min()) < LAYER * height
            if on_ground.mean() > 0.4:
                grounds.append((axis, sign))
    return grounds[0] if len(grounds) == 1 else None


def _flatness(depths: Float64) -> float:
    """Of the line ends within a thick layer of each other, the share within a fifth of that."""
    ordered = np.sort(depths[np.isfinite(depths)])
    if len(ordered) < 100:
        return 0.0
    thin, thick = (
        np.searchsorted(ordered, ordered + half) - np.searchsorted(ordered, ordered - half)
        for half in (0.4 * LAYER, 2 * LAYER)
    )
    return float(thin.sum() / thick.sum())
