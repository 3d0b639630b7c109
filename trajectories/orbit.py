"""A circle around a splat that has no inside."""

import math

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.trajectories.settings import CLEARANCE_M, HeightName, PlanSettings
from scenebench.trajectories.sight import unit_vectors
from scenebench.trajectories.trajectory import TICK_S, Trajectory

_ELEVATION_DEG: dict[HeightName, float] = {"floor": 0.0, "mid": 20.0, "flying": 45.0}
_DURATION_S = 12.0


def orbit(points: Float64, height: HeightName, settings: PlanSettings) -> Trajectory:
    """Circle the body of these world points, [N, 3], from where it just fills the picture."""
    centre = np.percentile(points, [1, 99], axis=0).mean(axis=0)
    radius_m = float(np.percentile(np.linalg.norm(points - centre, axis=1), 98))
    narrower = math.tan(math.radians(settings.fov_deg) / 2) / max(1, settings.aspect)
    distance_m = max(1.05 * radius_m / math.sin(math.atan(narrower)), radius_m + CLEARANCE_M)
    elevation = math.radians(_ELEVATION_DEG[height])
    yaw = np.linspace(0, 2 * np.pi, round(_DURATION_S / TICK_S) + 1) + np.pi / 2
    offsets = np.column_stack(
        [-math.cos(elevation) * unit_vectors(yaw), np.full(len(yaw), math.sin(elevation))]
    )
    return Trajectory(
        centre + distance_m * offsets, yaw, np.full(len(yaw), -elevation), _DURATION_S
    )
