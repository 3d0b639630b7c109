"""When the camera is where: a walking pace that slows for bends, turns and good views."""

import math

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Float64
from scenebench.trajectories.curve import Curve
from scenebench.trajectories.gaze import Gaze
from scenebench.trajectories.settings import TURN_RATE_DEG_S, WALKING_PACE_M_S
from scenebench.trajectories.trajectory import TICK_S, Trajectory

_ACCELERATION_M_S2 = 0.6
_POOREST_SHARE = 0.2  # of the path, which is hurried through
_KEENNESS = 3.0  # how quickly the pace follows the view
_BRISKNESS = (0.6, 1.75)  # from a stroll to an ordinary walk, 1.4 m/s
_LINGER_S = 0.9
_TURN_SMOOTHING_S = 0.9
_PACE_SMOOTHING_S = 0.25
_SHORTEST_TOUR_S = 10.0


def paced(curve: Curve, gaze: Gaze) -> Trajectory:
    spans = len(gaze.yaw) - 1
    per_span = max(2, math.ceil(len(curve.points) / spans))
    step_m = curve.length_m / (spans * per_span)
    along_m = gaze.start_m + np.arange(spans * per_span + 1) * step_m

    turn = np.hypot(np.diff(gaze.yaw), np.diff(gaze.pitch))
    span_s = np.degrees(turn) / TURN_RATE_DEG_S + 1e-9
    span_s = np.maximum(span_s, (gaze.lingers[:-1] | gaze.lingers[1:]) * _LINGER_S / 2)
    by_turn = np.repeat(step_m * per_span / span_s, per_span)
    by_bend = _speed_round_bends(curve.at(along_m), step_m)
    # Time is spent where there is most to see. Turns may slow down, but they never hurry.
    briskness = np.exp(_KEENNESS * (gaze.dullness - np.quantile(gaze.dullness, 1 - _POOREST_SHARE)))
    briskness[gaze.lingers | np.roll(gaze.lingers, -1)] = 0  # a glance has its own reason
    briskness = briskness[:-1].clip(*_BRISKNESS).repeat(per_span)
    speed = np.minimum(by_turn * briskness.clip(max=1), by_bend * briskness.clip(max=1.5))
    speed = np.minimum(speed, WALKING_PACE_M_S * briskness)
    time_s = np.concatenate([[0], np.cumsum(step_m / _eased(speed, step_m))])
    time_s *= max(1, _SHORTEST_TOUR_S / time_s[-1])

    instants = np.linspace(0, time_s[-1], round(time_s[-1] / TICK_S) + 1)
    yaw, pitch = (
        _moving_average(np.interp(instants, time_s[::per_span], angle), _TURN_SMOOTHING_S)
        for angle in (gaze.yaw, gaze.pitch)
    )
    # Smoothing the progress along the curve, not the positions, keeps the camera on it.
    progress_m = _moving_average(np.interp(instants, time_s, along_m), _PACE_SMOOTHING_S)
    return Trajectory(curve.at(progress_m), yaw, pitch, float(time_s[-1]))


def _speed_round_bends(points: Float64, step_m: float) -> Float64:
    """The speed on each step, [S], at which a bend pulls sideways no harder than allowed."""
    steps = np.diff(points, axis=0)
    bend_m = np.linalg.norm(np.roll(steps, -1, axis=0) - steps, axis=1)
    curvature = np.maximum(bend_m, np.roll(bend_m, 1)) / step_m**2
    return np.sqrt(_ACCELERATION_M_S2 / np.maximum(curvature, 1e-6))


def _eased(speed: Float64, step_m: float) -> Float64:
    """Brake in time for each slow stretch of the loop, and pick up gently after it."""
    squared = np.tile(speed**2, 3)
    ramp = 2 * _ACCELERATION_M_S2 * step_m * np.arange(len(squared))
    after = np.minimum.accumulate(squared - ramp) + ramp
    before = np.minimum.accumulate((squared + ramp)[::-1])[::-1] - ramp
    return np.sqrt(np.minimum(before, after).clip(speed.min() ** 2)[len(speed) : 2 * len(speed)])


def _moving_average(values: Float64, window_s: float) -> Float64:
    """Average twice over ticks that repeat but for a steady drift, such as whole turns."""
    drift = np.linspace(0, values[-1] - values[0], len(values))
    smooth = (values - drift)[:-1]
    for _ in range(2):
        smooth = ndimage.uniform_filter1d(smooth, round(window_s / TICK_S) | 1, mode="wrap")
    return np.append(smooth, smooth[0]) + drift
