"""What a planned tour must respect, and the three heights at which a scene is toured."""

from dataclasses import dataclass
from typing import Literal

from scenebench.core.limits import HIGHEST_CAMERA_M

HeightName = Literal["floor", "mid", "flying"]

CLEARANCE_M = 0.2
WALKING_PACE_M_S = 0.8
TURN_RATE_DEG_S = 55.0
"""The pace slows so that the camera never turns faster than this."""

_USUAL_CEILING_M = 2.6
_LOW_CEILING_M = 2.2


@dataclass(frozen=True)
class PlanSettings:
    fov_deg: float
    """Horizontal field of view."""
    aspect: float
    """Image width over height."""
    seed: int
    as_in_paper: bool
    """Keep every waypoint and only ever look along the path."""


@dataclass(frozen=True)
class Height:
    name: HeightName
    usual_m: float
    lowest_m: float  # how far it may duck,
    highest_m: float  # and rise, to get past something
    pitch_deg: float  # up is positive
    steepest_up_deg: float = 20.0  # of a glance: any steeper would show the ceiling alone


def height_under(name: HeightName, ceiling_m: float | None) -> Height:
    ceiling_m = ceiling_m or _USUAL_CEILING_M
    shrink = min(1.0, ceiling_m / _LOW_CEILING_M)
    if name == "floor":
        return Height(name, 0.4, 0.3, 0.8, 6.0, 40.0)
    if name == "mid":
        return Height(name, 1.4 * shrink, 1.1 * shrink, 1.6 * shrink, -10.0)
    flying_m = min(max(ceiling_m - 0.6, 1.75 * shrink), HIGHEST_CAMERA_M)
    return Height(name, flying_m, 1.3 * shrink, flying_m, -26.0, 10.0)
