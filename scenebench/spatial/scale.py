"""How long a unit is, from the sizes that rooms and furniture have."""

import math

import numpy as np

from scenebench.spatial.levels import Levels, furniture_height

_USUAL_CEILING_M = 2.7
_USUAL_CUT_WALL_M = 2.4  # where the ceiling was not captured
_LOWEST_CEILING_M = 2.0
_LOWEST_CUT_WALL_M = 1.8
_HIGHEST_ROOM_M = 4.2
_HIGHEST_HALL_M = 20.0
# Of the higher tops in a room: tables, worktops, the backs of sofas, or a bed if that is all.
_USUAL_FURNITURE_M = 0.8
_FURNITURE_M = (0.55, 1.0)
_HIGHEST_FURNITURE_M = 1.3

_REMEDY = "If that is wrong, give --scale in metres per unit."


def is_room_height(height_m: float) -> bool:
    return _LOWEST_CUT_WALL_M <= height_m <= _HIGHEST_ROOM_M


def estimate_scale(levels: Levels) -> tuple[float, str | None]:
    """Return metres per unit, exactly 1 if the scene is plausible as it is, and any warning."""
    height, furniture = levels.height, furniture_height(levels)
    lowest = _LOWEST_CEILING_M if levels.has_ceiling else _LOWEST_CUT_WALL_M
    as_a_home = (_USUAL_CEILING_M if levels.has_ceiling else _USUAL_CUT_WALL_M) / height
    # A home's tables are over a quarter as high as its rooms, and a hall's far less.
    oversized = furniture is not None and furniture > max(_HIGHEST_FURNITURE_M, 0.15 * height)
    life_sized = furniture is not None and furniture < _FURNITURE_M[1]

    if lowest <= height <= _HIGHEST_ROOM_M:
        scale, sure = 1.0, height < 3.6 or life_sized
    elif _HIGHEST_ROOM_M < height <= _HIGHEST_HALL_M and not oversized:
        hall = _is_one_wide_space(levels)
        scale, sure = 1.0 if hall or life_sized else as_a_home, hall and life_sized
    else:
        return _rescaled(levels, as_a_home, furniture)
    if sure:
        return scale, None
    return scale, (
        f"The rooms are {height:.3g} units high: tall ones in metres, or ordinary ones at "
        f"{as_a_home:.3g} m per unit. A scale of {scale:.3g} is taken. {_REMEDY}"
    )


def doubt_given_scale(levels: Levels, metres_per_unit: float) -> str | None:
    height_m = levels.height * metres_per_unit
    if _LOWEST_CUT_WALL_M / (1 if levels.has_ceiling else 2) <= height_m <= _HIGHEST_HALL_M:
        return None
    return (
        f"At the scale that was given, the rooms are {height_m:.3g} m high. "
        f"For an ordinary home, give --scale {_USUAL_CEILING_M / levels.height:.3g}."
    )


def _rescaled(
    levels: Levels, as_a_home: float, furniture: float | None
) -> tuple[float, str | None]:
    """Return the scale of a scene that cannot be a whole room in metres."""
    by_furniture = _USUAL_FURNITURE_M / furniture if furniture else as_a_home
    if furniture is None:
        scale, basis = as_a_home, "the height alone, as no furniture was found"
    elif by_furniture > 2 * as_a_home:
        scale, basis = by_furniture, "the furniture, as the room is too high for a home"
    elif levels.has_ceiling:
        return as_a_home, None
    elif levels.height > 1 and _FURNITURE_M[0] < furniture < _FURNITURE_M[1]:
        scale, basis = 1.0, "the furniture, as the walls are cut low"
    else:  # how much of the walls was cut varies less than furniture does
        scale, basis = math.cbrt(as_a_home**2 * by_furniture), "the walls and the furniture"
    return scale, f"The scale, {scale:.3g} m per unit, is a rough guess from {basis}. {_REMEDY}"


def _is_one_wide_space(levels: Levels) -> bool:
    """Return whether it is a hall: no narrower than high, with no walls to divide it."""
    width, length = levels.lines.room_spans()
    whole = np.prod(np.ptp(levels.lines.eyes[:, :2], axis=0))
    return bool(width > levels.height and width * length > 0.6 * whole)
