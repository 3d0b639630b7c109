"""A route as a smooth B-spline that keeps its clearance, and a camera motion along it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Float32, Float64, Int64, look_along
from scenebench.spatial.free_space import FreeSpace, values_at
from scenebench.spatial.grid import CELL_M
from scenebench.trajectories.settings import CLEARANCE_M

_RELAXED_STEP_M = 0.1
_CONTROLS_PER_STEP = 4
_SAMPLE_STEP_M = 0.02
_BEND_M = np.array([0.5, 0.5, 0.7])  # wiggles shorter than this are smoothed away, in x, y and z
_WISHED_ROOM_M = 0.55
_FIRM_CLEARANCE_M = CLEARANCE_M + 0.09
_FIRMNESS = 80.0
_CHECKED_CLEARANCE_M = CLEARANCE_M + 0.002
_PROBE_M = 0.04
# Steps in voxels, as [layer x y, ahead or behind, along x y z].
_PROBES = _PROBE_M / CELL_M * np.eye(3)[[2, 0, 1], None] * [[1], [-1]]

TICK_S = 1 / 48


@dataclass(frozen=True, eq=False)
class Curve:
    """A closed curve, sampled evenly along its length. The last point is not the first again."""

    points: Float64  # [S, 3]
    step_m: float

    @property
    def length_m(self) -> float:
        return len(self.points) * self.step_m

    def at(self, along_m: Float64) -> Float64:
        return loop_at(self.points, along_m / self.step_m)


def loop_at(values: Float64, indices: Float64) -> Float64:
    """Interpolate rows, [S, D], that repeat, at fractional indices."""
    below = np.floor(indices).astype(int)
    share = (indices - below)[..., None]
    return (1 - share) * values[below % len(values)] + share * values[(below + 1) % len(values)]


class SmoothedRoute:
    """A collision-free closed route, [N, 3], smoothed but held close at the pins, [P, 3]."""

    def __init__(self, route: Float64, pins: Float64, space: FreeSpace) -> None:
        count = max(8, round(_lengths_m(route).sum() / _RELAXED_STEP_M))
        self._space, self._safe = space, _resampled(route, count * _CONTROLS_PER_STEP)
        relaxed = _relaxed(self._safe[::_CONTROLS_PER_STEP], pins, space)
        self._smooth = _spline(relaxed, _CONTROLS_PER_STEP)

    def curve(self, musts: Sequence[Float64] = ()) -> Curve:
        """Return a spline that keeps its clearance, and passes these points of the route.

        Smoothing cuts corners, so the spline itself is checked. Wherever it fails, it is drawn
        back towards the route, in the end all the way.
        """
        safe, freedom = self._safe, np.ones(len(self._safe))
        for retreat in np.linspace(0.1, 1, 30):
            points = _spline(safe + freedom[:, None] * (self._smooth - safe), 4)
            clearance_m = self._space.clearance_at(points).reshape(-1, 4).min(axis=1)
            too_close = clearance_m < _CHECKED_CLEARANCE_M
            for must in musts:
                if np.linalg.norm(points - must, axis=1).min() > CELL_M:
                    too_close[np.linalg.norm(safe - must, axis=1).argmin()] = True
            if not too_close.any():
                break
            near = ndimage.maximum_filter1d(too_close.astype(float), 25, mode="wrap")
            freedom *= 1 - retreat * ndimage.uniform_filter1d(near, 17, mode="wrap")
        else:
            points = _spline(safe, 4)
        length_m = max(_lengths_m(points).sum(), 1e-3)
        count = max(16, round(length_m / _SAMPLE_STEP_M))
        return Curve(_resampled(points, count), length_m / count)


def _relaxed(route: Float64, pins: Float64, space: FreeSpace) -> Float64:
    """Let a stiff band settle: tied loosely to the route, and pushed off obstacles."""
    tie = np.ones(len(route))
    for pin in pins:
        tie[np.linalg.norm(route - pin, axis=1).argmin()] = _FIRMNESS / 2
    # The band is a loop, so its stiffness is solved exactly, frequency by frequency.
    wave_numbers = 2 * np.sin(np.pi * np.fft.rfftfreq(len(route))) / _RELAXED_STEP_M
    bend_m = np.minimum(_BEND_M, len(route) * _RELAXED_STEP_M / 12)
    damping = 1 + (wave_numbers[:, None] * bend_m) ** 4 / _FIRMNESS

    band = previous = route
    for _ in range(100):
        ahead = band + 0.8 * (band - previous)
        force = tie[:, None] * (route - ahead)
        voxels = space.in_voxels(ahead)
        force += _FIRMNESS * _push(space.clearance_m, _FIRM_CLEARANCE_M, voxels, axes=3)
        force += 6 * _push(space.side_clearance_m, _WISHED_ROOM_M, voxels, axes=2)
        moved = np.fft.rfft(ahead + force / _FIRMNESS, axis=0) / damping
        step = np.fft.irfft(moved, len(route), axis=0) - band
        # Small steps cannot jump through a wall.
        previous, band = band, band + step.clip(-0.04, 0.04)
    return band


def _push(distance_m: Float32, wished_m: float, voxels: Float64, axes: int) -> Float64:
    """Return a force up the distance's gradient, as strong as the distance falls short."""
    shortfall = wished_m - values_at(distance_m, voxels)
    short = np.flatnonzero(shortfall > 0)
    ahead, behind = values_at(distance_m, voxels[:, None, None, short] + _PROBES[:, :, :axes, None])
    force = np.zeros((len(shortfall), 3))
    force[short, :axes] = (shortfall[short] * (ahead - behind)).T / (2 * _PROBE_M)
    return force


def _spline(controls: Float64, per_control: int) -> Float64:
    """Return evenly timed points of the closed uniform cubic B-spline with these controls."""
    t = np.arange(per_control)[:, None] / per_control
    weights = np.hstack([(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, 3 * (t + t**2 - t**3) + 1, t**3])
    nearby = np.stack([np.roll(controls, shift, axis=0) for shift in (1, 0, -1, -2)], axis=1)
    return (weights / 6 @ nearby).reshape(-1, 3)


def _lengths_m(loop: Float64) -> Float64:
    return np.linalg.norm(np.roll(loop, -1, axis=0) - loop, axis=1)


def _resampled(loop: Float64, count: int) -> Float64:
    along_m = np.concatenate([[0], np.cumsum(_lengths_m(loop))])
    wanted_m = np.arange(count) * along_m[-1] / count
    return loop_at(loop, np.interp(wanted_m, along_m, np.arange(len(along_m))))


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
        """Return the centres, yaws and pitches of frames that span the whole trajectory."""
        ticks, instants = np.arange(len(self.eyes)), self._instants(frames)
        columns = (*self.eyes.T, self.yaw, self.pitch)
        *position, yaw, pitch = (np.interp(instants, ticks, column) for column in columns)
        return np.column_stack(position), yaw, pitch

    def cut_frames(self, frames: int) -> Int64:
        """Return which of so many frames come straight after a cut."""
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
    """Return world-to-camera matrices, [F, 4, 4], from centres, yaws and pitches."""
    return look_along(eyes, np.column_stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)]))
