"""Plans the tour at one height: waypoints, route, curve, gaze and pace."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool, Float64
from scenebench.space.distances import distance_in_plan_m
from scenebench.space.grid import CELL_M
from scenebench.trajectories.curve import smooth_curve
from scenebench.trajectories.gaze import Dullness, GazePlanner, Glance
from scenebench.trajectories.heights import Height
from scenebench.trajectories.layout import Layout
from scenebench.trajectories.navigation import NavigationGraph
from scenebench.trajectories.pacing import paced
from scenebench.trajectories.route import Route, in_tour_order
from scenebench.trajectories.settings import PlanSettings
from scenebench.trajectories.sight import RANGE_M, sight_at, wrapped, yaw_of
from scenebench.trajectories.trajectory import Trajectory
from scenebench.trajectories.waypoints import choose_waypoints, without_spurs

_VIEWS_PER_SECOND = 3
_LOOK_AROUND_ROUNDS = 5
# An unseen patch is worth turning for if it is this large, or this share of its room.
_WORTH_A_GLANCE_M2 = 1.0
_WORTH_A_GLANCE_SHARE = 0.08


class Planner:
    def __init__(
        self,
        layout: Layout,
        graph: NavigationGraph,
        height: Height,
        settings: PlanSettings,
        dullness: Dullness,
    ) -> None:
        self.layout, self.graph, self.height = layout, graph, height
        self._settings, self._dullness = settings, dullness
        self._sight = sight_at(layout.space, height)
        waypoints = in_tour_order(
            graph, choose_waypoints(layout, graph, height, settings, dullness)
        )
        if not settings.as_in_paper:
            waypoints = without_spurs(waypoints, layout, graph)
        self._route = Route(graph, waypoints)
        self._floor = (layout.rooms > 0) & ~self._sight.opaque

    @property
    def waypoints(self) -> Float64:
        return self.graph.points[self._route.waypoints]

    def plan(self, glances: Sequence[Glance] = ()) -> Trajectory:
        """A tour that takes these glances, and others into corners that it would not show."""
        stops = [self.graph.nearest(glance.eye) for glance in glances if glance.detour]
        route = self.graph.points[self._route.nodes(stops)]
        pins = self.graph.points[[*stops, *self._room_centres()]]
        curve = smooth_curve(route, pins, self.layout.space)
        entered = np.isin(self.layout.room_at(self.waypoints), self.layout.room_at(curve.points))
        if not entered.all():
            curve = smooth_curve(route, pins, self.layout.space, list(self.waypoints[~entered]))
        gaze = GazePlanner(curve, self.layout.space, self._dullness, self.height, self._settings)
        trajectory = paced(curve, gaze.plan(glances))
        for _ in range(0 if self._settings.as_in_paper else _LOOK_AROUND_ROUNDS):
            if not (more := self._glances_at_unseen_floor(trajectory)):
                break
            glances = [*glances, *more]
            trajectory = paced(curve, gaze.plan(glances))
        return trajectory

    def coverage(self, trajectory: Trajectory) -> float:
        """The share of the rooms' open floor that comes into view."""
        return float(self._seen(trajectory)[self._floor].mean()) if self._floor.any() else 0.0

    def rooms_missed(self, trajectory: Trajectory) -> list[int]:
        entered = self.layout.room_at(trajectory.eyes)
        return np.setdiff1d(self.layout.rooms, [0, *np.unique(entered)]).tolist()

    def _room_centres(self) -> list[int]:
        """Waypoints that are alone in their rooms, which smoothing must not pull outside."""
        rooms = self.layout.room_at(self.waypoints)
        return self._route.waypoints[np.bincount(rooms)[rooms] == 1].tolist()

    def _views(self, trajectory: Trajectory) -> tuple[Float64, Float64]:
        return trajectory.sampled(round(trajectory.duration_s * _VIEWS_PER_SECOND))[:2]

    def _seen(self, trajectory: Trajectory) -> Bool:
        return self._sight.seen(*self._views(trajectory), self._settings.fov_deg)

    def _glances_at_unseen_floor(self, trajectory: Trajectory) -> list[Glance]:
        eyes, yaws = self._views(trajectory)
        space, glances = self.layout.space, []
        for storey, target in self._middles_of(self._floor & ~self._seen(trajectory)):
            apart_m = np.linalg.norm(target - eyes[:, :2], axis=1)
            near = np.flatnonzero((apart_m < RANGE_M) & (space.storey_at(eyes) == storey))
            bearings = yaw_of(target - eyes[near, :2])
            in_sight = self._sight.depth_m(eyes[near], bearings[:, None])[:, 0] > apart_m[near]
            if in_sight.any():
                effort = np.abs(wrapped(bearings - yaws[near])) + np.abs(apart_m[near] - 2.5) / 2
                eye = eyes[near[in_sight][effort[in_sight].argmin()]]
                glances.append(Glance(eye, np.append(target, eye[2])))
        return glances

    def _middles_of(self, unseen: Bool) -> Iterator[tuple[int, Float64]]:
        """The storey and the x, y of the middle of each patch that is worth turning for."""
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
