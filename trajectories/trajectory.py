"""A closed camera motion, which can be sampled at any frame rate."""

from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import look_along

TICK_S = 1 / 48


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Poses at even instants about a tick apart, the last being the first again.

    In metres; z is the height above the floor. Yaw is from +X towards +Y, and pitch is upwards.
    """

    eyes: Float64  # [T, 3]
    yaw: Float64  # [T], radians, unwrapped
    pitch: Float64  # [T], radians
    duration_s: float

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.eyes, axis=0), axis=1).sum())

    def sampled(self, frames: int) -> tuple[Float64, Float64, Float64]:
        """Eyes, yaws and pitches of frames that span the loop and end where they began."""
        ticks = np.arange(len(self.eyes))
        # Two frames would otherwise be one picture twice.
        instants = np.linspace(0, ticks[-1], frames, endpoint=frames > 2)
        columns = (*self.eyes.T, self.yaw, self.pitch)
        *position, yaw, pitch = (np.interp(instants, ticks, column) for column in columns)
        return np.column_stack(position), yaw, pitch


def upright_poses(
    eyes: Float64, yaw: Float64, pitch: Float64, floor_slope: tuple[float, float]
) -> Float64:
    """World-to-camera matrices, [F, 4, 4], for eyes whose z is a height above the floor."""
    in_world = np.column_stack([eyes[:, :2], eyes[:, 2] + eyes[:, :2] @ floor_slope])
    return look_along(in_world, np.column_stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)]))
