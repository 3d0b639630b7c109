"""How long a unit is, from the sizes that rooms and furniture have."""

import math

import numpy as np

from scenebench.space.levels import Levels

_USUAL_CEILING_M = 2.7
_USUAL_CUT_WALL_M = 2.4  # where the ceiling was not captured
_USUAL_FURNITURE_M = 0.8  # the higher tops: tables, worktops, the backs of sofas
_LOWEST_CEILING_M = 2.0
_LOWEST_CUT_WALL_M = 1.8
_HIGHEST_ROOM_M = 4.2
_HIGHEST_HALL_M = 20.0
_HIGHEST_FURNITURE_M = 1.15

_REMEDY = "If that is wrong, give --scale in metres per unit."


def estimate_scale(levels: Levels) -> tuple[float, str | None]:
    """Metres per unit, exactly 1 if the scene is plausible as it is, and any doubt about it."""
    height, furniture = levels.height, _furniture_height(levels)
    lowest = _LOWEST_CEILING_M if levels.has_ceiling else _LOWEST_CUT_WALL_M
    as_a_home = (_USUAL_CEILING_M if levels.has_ceiling else _USUAL_CUT_WALL_M) / height
    either = (
        f"The scene is {height:.3g} units high, which could be metres or a home at "
        f"{as_a_home:.3g} m per unit. It is taken as {{}}. {_REMEDY}"
    )

    if lowest <= height <= _HIGHEST_ROOM_M:
        oversized = height > 3.5 and furniture is not None and furniture > _HIGHEST_FURNITURE_M
        return 1.0, either.format("metres") if oversized else None
    if _HIGHEST_ROOM_M < height <= _HIGHEST_HALL_M:
        if furniture is not None and furniture > 1.2 * _HIGHEST_FURNITURE_M:
            if furniture < 0.15 * height:  # too low for a home's tables: a stage, perhaps
                return 1.0, either.format("metres")
        elif not _is_one_wide_space(levels):
            if furniture is not None and furniture < _USUAL_FURNITURE_M * 1.2:
                return 1.0, either.format("metres")
            return as_a_home, either.format("a home")
        else:
            sure = furniture is not None and furniture < _USUAL_FURNITURE_M * 1.2
            return 1.0, None if sure else either.format("metres")
    return _rescaled(levels, as_a_home, furniture)


def _rescaled(
    levels: Levels, as_a_home: float, furniture: float | None
) -> tuple[float, str | None]:
    by_furniture = _USUAL_FURNITURE_M / furniture if furniture else as_a_home
    if by_furniture > 2 * as_a_home:
        scale, basis = by_furniture, "the furniture, as the room is too high for a home"
    elif levels.has_ceiling:
        return as_a_home, None
    elif levels.height > 1 and furniture and 0.55 < furniture < _HIGHEST_FURNITURE_M:
        scale, basis = 1.0, "the furniture, as the walls are cut low"
    else:
        scale, basis = math.sqrt(as_a_home * by_furniture), "walls and furniture, with no ceiling"
    return scale, f"The scale, {scale:.3g} m per unit, is a rough guess from {basis}. {_REMEDY}"


def _furniture_height(levels: Levels) -> float | None:
    """How high the higher tops stand above the floor; None in a bare room."""
    lines = levels.lines
    limit = 0.42 if levels.has_ceiling else 0.6
    down = levels.relative(lines.ends[levels.relative(lines.eyes[:, 2]) > limit, 2, 0])
    tops = down[(down > 0.03) & (down < limit)]
    if len(tops) < max(0.02 * len(down), 10):
        return None
    return float(np.quantile(tops, 0.8)) * levels.height


def _is_one_wide_space(levels: Levels) -> bool:
    """A hall is no narrower than it is high, and no walls divide it up to the ceiling."""
    width, length = levels.lines.room_spans()
    whole = np.prod(np.ptp(levels.lines.eyes[:, :2], axis=0))
    return bool(width > levels.height and width * length > 0.6 * whole)
