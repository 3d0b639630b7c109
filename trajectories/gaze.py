"""Where the camera looks: ahead along its path, into the room, and at given targets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from scenebench.core.geometry import Bool, Float64
from scenebench.spatial.free_space import FreeSpace
from scenebench.spatial.grid import CELL_M
from scenebench.trajectories.curve import Curve
from scenebench.trajectories.settings import (
    TURN_RATE_DEG_S,
    WALKING_PACE_M_S,
    Height,
    PlanSettings,
    height_under,
)

RANGE_M = 8.0
_STEP_M = 2 * CELL_M
_STEPS_M = np.arange(_STEP_M, RANGE_M, _STEP_M, dtype=np.float32)
_RAYS_PER_BATCH = 2048

_STATION_STEP_M = 0.2
_LOOK_AHEAD_M = np.linspace(0.3, 1.5, 5)
YAWS = np.radians(np.arange(0, 360, 5))
_TURNS = np.arange(-len(YAWS) // 2, len(YAWS) // 2 + 1)  # in steps of YAWS
STEEPEST_PITCH = math.radians(65)

# Costs are per second of video, on a scale where facing a bare wall close up costs 4.
_LOOKING_ASIDE_COST = 0.55  # at right angles to the path; looking back costs twice that
_TURNING_COST = 0.1
_ABRUPTNESS_COST = 0.6

Dullness = Callable[[Float64], Float64]
"""How poor the view is from each eye, [E, 3], towards each of YAWS."""


@dataclass(frozen=True, eq=False)
class LineOfSight:
    space: FreeSpace
    opaque: Bool  # [storey, X, Y]

    def depth_m(self, eyes: Float64, yaws: Float64) -> Float64:
        """Return how far eyes, [E, 3], see in their directions, [E, R]."""
        # The storeys lie side by side in one picture. No ray gets past the rim of its own.
        plans = self.opaque.view(np.uint8).reshape(-1, self.opaque.shape[2])
        starts = (eyes[:, :2] - self.space.grid.origin) / CELL_M
        starts[:, 0] += self.space.storey_at(eyes) * self.opaque.shape[1]
        starts = np.repeat(starts, yaws.shape[1], axis=0)
        directions = unit_vectors(yaws.ravel()) / CELL_M
        depths = np.empty(yaws.size)
        for first in range(0, yaws.size, _RAYS_PER_BATCH):
            rays = slice(first, first + _RAYS_PER_BATCH)
            start, direction = (
                part[rays].T[..., None].astype("f4") for part in (starts, directions)
            )
            i, j = start + direction * _STEPS_M
            met = cv2.remap(plans, j, i, cv2.INTER_NEAREST, borderValue=(1,))
            met[:, -1] = 1
            depths[rays] = _STEPS_M[met.argmax(axis=1)]
        return depths.reshape(yaws.shape)

    def seen(self, eyes: Float64, yaws: Float64, fov_deg: float) -> Bool:
        """Return the cells, [storey, X, Y], that come into any of these views."""
        fans = yaws[:, None] + np.radians(fov_deg) * np.linspace(-0.5, 0.5, 25)
        ends = eyes[:, None, :2] + unit_vectors(fans) * self.depth_m(eyes, fans)[..., None]
        outlines = np.concatenate([eyes[:, None, :2], ends], axis=1)
        seen = np.zeros(self.opaque.shape, np.uint8)
        polygons = np.stack(self.space.grid.cells(outlines)[::-1], axis=-1).astype(np.int32)
        for storey, polygon in zip(self.space.storey_at(eyes), polygons, strict=True):
            cv2.fillPoly(seen[storey], [polygon], (1,))
        return seen.astype(bool)


def sight_at(space: FreeSpace, height: Height) -> LineOfSight:
    eye_level_m = height_under("mid", space.ceiling_m).usual_m
    level_m = min(height.usual_m, eye_level_m)  # a flying camera looks down, under the lintels
    # A cell's margin closes the gaps that a ray could slip through in a slanting wall.
    clearance_m = np.array([each.clearance_m[each.layer(level_m)] for each in space.storeys])
    return LineOfSight(space, clearance_m < CELL_M)


def unit_vectors(yaws: Float64) -> Float64:
    return np.stack([np.cos(yaws), np.sin(yaws)], axis=-1)


def yaw_of(vectors: Float64) -> Float64:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def wrapped(angles: Float64) -> Float64:
    """Return the same angles, between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True, eq=False)
class Glance:
    """An instruction to look at `target` when passing `eye`."""

    eye: Float64  # [3]
    target: Float64  # [3]
    detour: bool = False  # the route has to be led to `eye` first


@dataclass(frozen=True, eq=False)
class Gaze:
    """Angles in radians at stations evenly spaced round a curve, the last being the first again."""

    start_m: float  # where along the curve the first station is
    yaw: Float64  # [S + 1], unwrapped
    pitch: Float64  # [S + 1]
    lingers: Bool  # [S + 1]
    dullness: Float64  # [S + 1], of the view that is taken


class GazePlanner:
    """Scores every direction at every station once, so that glances are cheap to try."""

    def __init__(
        self,
        curve: Curve,
        space: FreeSpace,
        dullness: Dullness,
        height: Height,
        settings: PlanSettings,
    ) -> None:
        count = max(24, round(curve.length_m / _STATION_STEP_M))
        self._step_m = curve.length_m / count
        along_m = np.linspace(0, curve.length_m, count, endpoint=False, dtype=np.float64)
        self._eyes = curve.at(along_m)
        self._usual_pitch = math.radians(height.pitch_deg)
        self._highest_pitch = math.radians(height.steepest_up_deg)
        # A glance brings its target into the middle half of the picture.
        half_width = math.tan(math.radians(settings.fov_deg) / 2) / 2
        self._yaw_slack = math.atan(half_width)
        self._pitch_slack = math.atan(half_width / settings.aspect)

        ahead = curve.at(along_m[:, None] + _LOOK_AHEAD_M).mean(axis=1) - self._eyes
        self._heading = yaw_of(ahead)
        # Before a dead end the points ahead double back, and say little about where to look.
        sureness = np.linalg.norm(ahead[:, :2], axis=1) / _LOOK_AHEAD_M.mean()
        aside = 1 - np.cos(YAWS - self._heading[:, None])
        if settings.as_in_paper:
            self._dullness, costs = np.zeros_like(aside), 100 * aside
        else:
            self._dullness = dullness(self._eyes)
            costs = self._dullness + _LOOKING_ASIDE_COST * sureness[:, None] * aside
        self._slope = _slope(curve, along_m, space)
        self._costs = costs * self._step_m / WALKING_PACE_M_S

    def plan(self, glances: Sequence[Glance]) -> Gaze:
        costs = self._costs.copy()
        pitch_at: dict[int, float] = {}
        for glance in glances:
            station = self._station_for(glance, taken=list(pitch_at))
            towards = glance.target - self._eyes[station]
            miss = np.abs(wrapped(YAWS - yaw_of(towards))) - self._yaw_slack
            costs[station] += 1000 * np.maximum(miss, 0)
            pitch = math.atan2(towards[2], math.hypot(*towards[:2]))
            pitch = np.clip(self._usual_pitch, pitch - self._pitch_slack, pitch + self._pitch_slack)
            pitch_at[station] = float(np.clip(pitch, -STEEPEST_PITCH, self._highest_pitch))
        lingers = np.isin(np.arange(len(costs)), list(pitch_at))

        # The video opens on the best view.
        first = int(costs.min(axis=1).argmin())
        stations = (first + np.arange(len(costs) + 1)) % len(costs)
        yaw = _cheapest_yaws(costs[stations], self._dullness[stations])
        # On stairs, the camera looks up or down the flight.
        usual = self._usual_pitch + self._slope[stations] * np.cos(yaw - self._heading[stations])
        pitches = _pitches(usual[np.argsort(stations[:-1])], pitch_at, lingers, self._step_m)[
            stations
        ]
        taken = np.rint(yaw / YAWS[1]).astype(int) % len(YAWS)
        dullness = self._dullness[stations, taken]
        return Gaze(first * self._step_m, yaw, pitches, lingers[stations], dullness)

    def _station_for(self, glance: Glance, taken: list[int]) -> int:
        """Return the nearest station; of two passes by one place, the one that faces the target."""
        aside = np.abs(wrapped(yaw_of(glance.target - self._eyes) - self._heading))
        cost = np.linalg.norm(self._eyes - glance.eye, axis=1) + 0.05 * aside
        cost[taken] += 1
        return int(cost.argmin())


def _slope(curve: Curve, along_m: Float64, space: FreeSpace) -> Float64:
    """Return the slope of the ground ahead, in radians. Ducking under a lintel is no slope."""
    points = curve.at(along_m[:, None] + np.append(0, _LOOK_AHEAD_M))
    heights_m = space.height_at(points)
    grounds_m = points[..., 2] - np.where(np.isfinite(heights_m), heights_m, np.nan)
    rises_m = np.nan_to_num(grounds_m[:, 1:] - grounds_m[:, :1])
    return np.asarray(np.arctan2(rises_m.mean(axis=1), _LOOK_AHEAD_M.mean()))


def _pitches(usual: Float64, pitch_at: dict[int, float], lingers: Bool, step_m: float) -> Float64:
    """Return the usual pitch at each station, easing to that of each glance over about a metre."""
    pitch, stations = usual.copy(), np.arange(len(usual))
    pitch[list(pitch_at)] = list(pitch_at.values())
    reach = max(1, round(1.0 / step_m))
    fixed = lingers | ~ndimage.maximum_filter1d(lingers, 2 * reach - 1, mode="wrap")
    return np.interp(stations, stations[fixed], pitch[fixed], period=len(pitch))


def _cheapest_yaws(costs: Float64, dullness: Float64) -> Float64:
    """Choose the yaws by Viterbi over directions, ending as they began.

    A turn pays for the views that it sweeps, so in a dead end the camera turns the way that
    shows the room.
    """
    count = len(YAWS)
    step_rad = 2 * np.pi / count
    seconds_per_step = math.degrees(step_rad) / TURN_RATE_DEG_S
    ends = np.arange(count)
    # The steps that each turn sweeps are a difference of running sums, plus any full circle.
    circles = ((ends[:, None] - _TURNS) // count).astype(np.float64)
    swept = np.cumsum(dullness + _TURNING_COST, axis=1) * seconds_per_step
    swept_before = _at_starts(np.tile(swept, 3))
    abruptness = _ABRUPTNESS_COST * (_TURNS * step_rad) ** 2

    start = int(costs[0].argmin())
    totals = np.tile(np.where(ends == start, 0, np.inf), (3, 1))
    totals_before = _at_starts(totals.reshape(-1))
    turns = np.empty((len(costs) - 1, count), np.int64)
    for station in range(1, len(costs)):
        sums = swept[station]
        sweeping = np.abs(sums[:, None] - swept_before[station] - sums[-1] * circles)
        options = totals_before + sweeping + abruptness
        best = options.argmin(axis=1)
        turns[station - 1] = _TURNS[best]
        totals[:] = options[ends, best] + costs[station]

    backwards = [start]
    for turn_to in turns[::-1]:
        backwards.append(backwards[-1] - turn_to[backwards[-1] % count])
    return np.array(backwards[::-1]) * step_rad


def _at_starts(thrice: Float64) -> Float64:
    """View values for YAWS thrice over, [..., 3Y], as those where turns start, [..., end, turn]."""
    first = len(YAWS) - _TURNS[-1]
    windows = sliding_window_view(thrice, len(_TURNS), axis=-1)
    return windows[..., first : first + len(YAWS), ::-1]
