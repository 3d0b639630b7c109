"""Plans the tour at one height: waypoints, route, curve, gaze and pace. An object gets an orbit."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Float64
from scenebench.spatial.grid import CELL_M, distance_in_plan_m
from scenebench.trajectories.curve import TICK_S, Curve, SmoothedRoute, Trajectory
from scenebench.trajectories.gaze import (
    RANGE_M,
    Dullness,
    Gaze,
    GazePlanner,
    Glance,
    sight_at,
    unit_vectors,
    wrapped,
    yaw_of,
)
from scenebench.trajectories.layout import SceneLayout
from scenebench.trajectories.navigation import NavigationGraph
from scenebench.trajectories.settings import (
    CLEARANCE_M,
    TURN_RATE_DEG_S,
    WALKING_PACE_M_S,
    Height,
    HeightName,
    PlanSettings,
)
from scenebench.trajectories.waypoints import Route, choose_waypoints, without_spurs

_VIEWS_PER_SECOND = 3
_LOOK_AROUND_ROUNDS = 5
# An unseen patch is worth turning for if it is this large, or this share of its room.
_WORTH_A_GLANCE_M2 = 1.0
_WORTH_A_GLANCE_SHARE = 0.08

_ACCELERATION_M_S2 = 0.6
_POOREST_SHARE = 0.2  # of the path, which is hurried through
_KEENNESS = 3.0  # how quickly the pace follows the view
_BRISKNESS = (0.6, 1.75)  # from a stroll to an ordinary walk, 1.4 m/s
_LINGER_S = 0.9
_TURN_SMOOTHING_S = 0.9
_PACE_SMOOTHING_S = 0.25
_SHORTEST_TOUR_S = 10.0

_ELEVATION_DEG: dict[HeightName, float] = {"floor": 0.0, "mid": 20.0, "flying": 45.0}
_DURATION_S = 12.0


class Planner:
    def __init__(
        self,
        layout: SceneLayout,
        graph: NavigationGraph,
        height: Height,
        settings: PlanSettings,
        dullness: Dullness,
    ) -> None:
        self.layout, self.graph, self.height = layout, graph, height
        self._settings, self._dullness = settings, dullness
        self._line_of_sight = sight_at(layout.space, height)
        self._route = Route(graph, choose_waypoints(layout, graph, height, settings, dullness))
        if not settings.as_in_paper:
            self._route.waypoints = without_spurs(self._route.waypoints, layout, graph)
        self._floor = (layout.rooms > 0) & ~self._line_of_sight.opaque

    @property
    def waypoints(self) -> Float64:
        return self.graph.points[self._route.waypoints]

    def plan(self, glances: Sequence[Glance] = ()) -> Trajectory:
        """A tour that takes these glances, and others into corners that it would not show."""
        stops = [self.graph.nearest(glance.eye) for glance in glances if glance.detour]
        route = self.graph.points[self._route.nodes(stops)]
        pins = self.graph.points[[*stops, *self._room_centres()]]
        smoothed = SmoothedRoute(route, pins, self.layout.space)
        curve = smoothed.curve()
        entered = np.isin(self.layout.room_at(self.waypoints), self.layout.room_at(curve.points))
        if not entered.all():
            curve = smoothed.curve(musts=list(self.waypoints[~entered]))
        gaze = GazePlanner(curve, self.layout.space, self._dullness, self.height, self._settings)
        trajectory = paced(curve, gaze.plan(glances))
        for _ in range(0 if self._settings.as_in_paper else _LOOK_AROUND_ROUNDS):
            if not (more := self._glances_at_unseen_floor(trajectory)):
                break
            glances = [*glances, *more]
            trajectory = paced(curve, gaze.plan(glances))
        return trajectory

    def coverage(self, trajectory: Trajectory) -> float:
        """Return the share of the rooms' open floor that comes into view."""
        return float(self._seen(trajectory)[self._floor].mean()) if self._floor.any() else 0.0

    def rooms_missed(self, trajectory: Trajectory) -> list[int]:
        entered = self.layout.room_at(trajectory.eyes)
        return np.setdiff1d(self.layout.rooms, [0, *np.unique(entered)]).tolist()

    def _room_centres(self) -> list[int]:
        """Return the waypoints alone in their rooms, which smoothing must not pull outside."""
        rooms = self.layout.room_at(self.waypoints)
        return self._route.waypoints[np.bincount(rooms)[rooms] == 1].tolist()

    def _views(self, trajectory: Trajectory) -> tuple[Float64, Float64]:
        return trajectory.sampled(round(trajectory.duration_s * _VIEWS_PER_SECOND))[:2]

    def _seen(self, trajectory: Trajectory) -> Bool:
        return self._line_of_sight.seen(*self._views(trajectory), self._settings.fov_deg)

    def _glances_at_unseen_floor(self, trajectory: Trajectory) -> list[Glance]:
        eyes, yaws = self._views(trajectory)
        space, glances = self.layout.space, []
        for storey, target in self._middles_of(self._floor & ~self._seen(trajectory)):
            apart_m = np.linalg.norm(target - eyes[:, :2], axis=1)
            near = np.flatnonzero((apart_m < RANGE_M) & (space.storey_at(eyes) == storey))
            bearings = yaw_of(target - eyes[near, :2])
            in_sight = (
                self._line_of_sight.depth_m(eyes[near], bearings[:, None])[:, 0] > apart_m[near]
            )
            if in_sight.any():
                effort = np.abs(wrapped(bearings - yaws[near])) + np.abs(apart_m[near] - 2.5) / 2
                eye = eyes[near[in_sight][effort[in_sight].argmin()]]
                glances.append(Glance(eye, np.append(target, eye[2])))
        return glances

    def _middles_of(self, unseen: Bool) -> Iterator[tuple[int, Float64]]:
        """Yield the storey and the x, y of the middle of each patch that is worth turning for."""
        room_m2 = np.bincount(self.layout.rooms.ravel()) * CELL_M**2
        for storey, rooms in enumerate(self.layout.rooms):
            patches, _ = ndimage.label(unseen[storey])
            for number, window in enumerate(ndimage.find_objects(patches), start=1):
                patch = patches[window] == number
                enough_m2 = _WORTH_A_GLANCE_SHARE * room_m2[rooms[window][patch][0]]
                if patch.sum() * CELL_M**2 >= min(_WORTH_A_GLANCE_M2, enough_m2):
                    depth_m = distance_in_plan_m(~np.pad(patch, 1))[1:-1, 1:-1]
                    middle = np.unravel_index(depth_m.argmax(), patch.shape)
                    corner = [span.start for span in window]
                    yield storey, self.layout.space.grid.centres(np.add(middle, corner))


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
    """Return the speed on each step, [S], at which a bend pulls sideways no harder than allowed."""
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
