"""A camera motion, which can be sampled at any frame rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float64, Int64
from scenebench.geometry.transforms import look_along

TICK_S = 1 / 48


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Poses at even instants about a tick apart. Each shot is a loop that ends as it began.

    In the world. Yaw is from +X towards +Y, and pitch is upwards.
    """

    eyes: Float64  # [T, 3]
    yaw: Float64  # [T], radians, unwrapped
    pitch: Float64  # [T], radians
    duration_s: float
    cuts: tuple[int, ...] = ()  # the first tick of each shot but the first

    @property
    def length_m(self) -> float:
        steps = (np.diff(shot, axis=0) for shot in np.split(self.eyes, self.cuts))
        return float(sum(np.linalg.norm(step, axis=1).sum() for step in steps))

    def sampled(self, frames: int) -> tuple[Float64, Float64, Float64]:
        """Eyes, yaws and pitches of frames that span the whole of it."""
        ticks, instants = np.arange(len(self.eyes)), self._instants(frames)
        columns = (*self.eyes.T, self.yaw, self.pitch)
        *position, yaw, pitch = (np.interp(instants, ticks, column) for column in columns)
        return np.column_stack(position), yaw, pitch

    def cut_frames(self, frames: int) -> Int64:
        """Which of so many frames come straight after a cut."""
        return np.setdiff1d(np.searchsorted(self._instants(frames), self.cuts), frames)

    def _instants(self, frames: int) -> Float64:
        # Two frames would otherwise be one picture twice.
        instants = np.linspace(0, len(self.eyes) - 1, frames, endpoint=frames > 2)
        # Halfway through a cut the camera would be inside a floor.
        return np.where(np.isin(np.ceil(instants), self.cuts), np.ceil(instants), instants)


def cut_together(shots: Sequence[Trajectory]) -> Trajectory:
    return Trajectory(
        np.concatenate([shot.eyes for shot in shots]),
        np.concatenate([shot.yaw for shot in shots]),
        np.concatenate([shot.pitch for shot in shots]),
        sum(shot.duration_s for shot in shots),
        tuple(np.cumsum([len(shot.eyes) for shot in shots[:-1]]).tolist()),
    )


def upright_poses(eyes: Float64, yaw: Float64, pitch: Float64) -> Float64:
    """World-to-camera matrices, [F, 4, 4]."""
    return look_along(eyes, np.column_stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)]))
