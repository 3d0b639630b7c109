"""What a planned tour must respect."""

from dataclasses import dataclass
from typing import Literal

HeightName = Literal["floor", "mid", "flying"]

CLEARANCE_M = 0.2
WALKING_PACE_M_S = 0.8
TURN_RATE_DEG_S = 55.0
"""The pace slows so that the camera never turns faster than this."""


@dataclass(frozen=True)
class PlanSettings:
    fov_deg: float
    """Horizontal field of view."""
    aspect: float
    """Image width over height."""
    seed: int
    as_in_paper: bool
    """Keep every waypoint and only ever look along the path."""
