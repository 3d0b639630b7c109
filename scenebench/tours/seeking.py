"""Replanning a tour until it shows the objects that it missed, as small id images tell."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Box, Float64, Int64
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Renderer
from scenebench.spatial.grid import CELL_M
from scenebench.tours.settings import DEFAULT_SIZE
from scenebench.tours.visibility import WELL_SEEN_PIXELS
from scenebench.trajectories.curve import Trajectory, upright_poses
from scenebench.trajectories.gaze import STEEPEST_PITCH, Glance, unit_vectors, wrapped, yaw_of
from scenebench.trajectories.planner import Planner
from scenebench.trajectories.settings import PlanSettings

# Pixels in this module are counted as in a picture of the default size.
_SURVEY_PIXELS = 160 * 120
# Views this close are taken to show the same, which spares most of each later survey.
_SAME_PLACE_M = 0.16
_SAME_ANGLE = math.radians(11)

_ROUNDS = 4
_VIEWS_PER_SECOND = 3
# Margins over "well seen": a tour is rendered at other instants and a larger size than it is
# surveyed at, and a glance is not aimed exactly.
_ENOUGH_PIXELS = 1.3 * WELL_SEEN_PIXELS
_PROMISING_PIXELS = 1.6 * WELL_SEEN_PIXELS
_TRIES = 4
_TRIES_APART_M = 0.6
_NEAREST_M = 0.45
_OVER_THE_MIDDLE = math.radians(22)  # how high in the picture a glance may leave its target
_LONGEST_DETOUR_M = 3.0
# Beyond this the tour would be all glances, so the largest objects come first.
_MOST_SOUGHT_PER_METRE = 1.5


class VisibilityProbe:
    """Renders small id images to tell which objects a view shows. Points are in the world."""

    def __init__(self, scene: Scene, renderer: Renderer, settings: PlanSettings) -> None:
        self.scene, self._renderer, self._fov_deg = scene, renderer, settings.fov_deg
        width = max(1, round(math.sqrt(_SURVEY_PIXELS * settings.aspect)))
        self._size = width, max(1, round(width / settings.aspect))
        self._pixel_worth = math.prod(DEFAULT_SIZE) / math.prod(self._size)
        half_fov = math.radians(settings.fov_deg) / 2
        self.focal_px = math.sqrt(self._pixel_worth) * width / (2 * math.tan(half_fov))
        self._keys = np.empty((0, 6))
        self._seen: list[tuple[Int64, Float64]] = []

    def pixels_in_two_views(self, eyes: Float64, yaw: Float64, pitch: Float64) -> Float64:
        """Return each node's size in its second best view: a lucky frame may go unrendered."""
        angles = np.column_stack([unit_vectors(yaw), pitch]) / _SAME_ANGLE
        keys = np.column_stack([eyes / _SAME_PLACE_M, angles])
        apart, views = KDTree(self._keys).query(keys)
        new = apart > 1
        views[new] = len(self._seen) + np.arange(new.sum())
        self._keys = np.vstack([self._keys, keys[new]])
        self._seen += self._render(eyes[new], yaw[new], pitch[new])

        best, second = np.zeros((2, len(self.scene.nodes)))
        for nodes, pixels in (self._seen[view] for view in views):
            second[nodes] = np.maximum(second[nodes], np.minimum(best[nodes], pixels))
            best[nodes] = np.maximum(best[nodes], pixels)
        return second

    def pixels_towards(self, eye: Float64, target: Float64) -> Float64:
        """Return each node's size in one view."""
        towards = (target - eye)[None]
        pitch = np.arctan2(towards[:, 2], np.linalg.norm(towards[:, :2], axis=1))
        [(nodes, pixels)] = self._render(eye[None], yaw_of(towards), pitch)
        return np.bincount(nodes, pixels, len(self.scene.nodes)).astype(np.float64)

    def _render(self, eyes: Float64, yaw: Float64, pitch: Float64) -> list[tuple[Int64, Float64]]:
        poses = upright_poses(eyes, yaw, pitch)
        cameras = Cameras.from_fov(poses, *self._size, self._fov_deg)
        seen = []
        in_file = cameras.transformed(self.scene.file_to_world.inverse())
        for frame in self._renderer.render(in_file, ids=True):
            assert frame.ids is not None
            nodes, pixels = np.unique(frame.ids[frame.ids >= 0], return_counts=True)
            # Gaussians spill about a pixel past an outline, which flatters a small picture.
            sizes = (np.sqrt(pixels) - 1) ** 2 * self._pixel_worth
            seen.append((nodes.astype(np.int64), sizes))
        return seen


def tour_showing_objects(planner: Planner, probe: VisibilityProbe) -> Trajectory:
    """Add a glance, or failing that a short detour, for each object that can be seen at all."""
    nodes = probe.scene.nodes
    boxes = {i: node.box for i, node in enumerate(nodes) if node.level == "object" and node.box}
    storey_at = planner.layout.space.storey_at
    toured = np.unique(storey_at(planner.waypoints))
    boxes = {index: box for index, box in boxes.items() if storey_at(box.center) in toured}
    glances: dict[int, Glance] = {}
    hopeless: set[int] = set()
    trajectory = planner.plan()
    budget = round(_MOST_SOUGHT_PER_METRE * trajectory.length_m) + 20
    plans = []
    for round_number in range(_ROUNDS + 1):
        views = trajectory.sampled(round(trajectory.duration_s * _VIEWS_PER_SECOND))
        pixels = probe.pixels_in_two_views(*views)
        missed = [index for index in boxes if pixels[index] < _ENOUGH_PIXELS]
        plans.append((int((pixels[list(boxes)] < WELL_SEEN_PIXELS).sum()), len(missed), trajectory))
        sought = sorted(set(missed) - hopeless, key=lambda index: -boxes[index].size.sum())
        sought = sought[: max(0, budget - len(glances) - len(hopeless))]
        if round_number == _ROUNDS or not sought:
            break
        finder = _ViewFinder(planner, probe, *views[:2])
        found = finder.glances({index: boxes[index] for index in sought}, tried=glances)
        hopeless |= {index for index, glance in found.items() if glance is None}
        if not any(found.values()):
            break
        glances |= {index: glance for index, glance in found.items() if glance}
        trajectory = planner.plan(list(glances.values()))
    return min(plans, key=lambda plan: plan[:2])[2]


class _ViewFinder:
    """Finds where to look from. Geometry proposes a few places and the renderer decides."""

    def __init__(
        self, planner: Planner, probe: VisibilityProbe, eyes: Float64, yaws: Float64
    ) -> None:
        self._space, self._probe = planner.layout.space, probe
        self._path, self._yaws = eyes, yaws
        self._highest = math.radians(planner.height.steepest_up_deg) + _OVER_THE_MIDDLE
        points = planner.graph.points
        on_lattice = (np.rint(points[:, :2] / CELL_M) % 4 == 0).all(axis=1)
        places = points[on_lattice & (planner.graph.side_clearance_m > 0.25)]
        off_path_m, _ = KDTree(eyes).query(places)
        near = (off_path_m > 0.2) & (off_path_m < _LONGEST_DETOUR_M)
        self._places, self._off_path_m = places[near], off_path_m[near]

    def glances(self, boxes: dict[int, Box], tried: dict[int, Glance]) -> dict[int, Glance | None]:
        """Return a glance for each object, or None. One that another's glance shows is left out."""
        found: dict[int, Glance | None] = {}
        shown: set[int] = set()
        for index, box in boxes.items():
            if index not in shown:
                found[index], also_shown = self._glance(index, box, tried.get(index))
                shown |= set(also_shown.tolist()) - tried.keys()
        return found

    def _glance(self, index: int, box: Box, failed: Glance | None) -> tuple[Glance | None, Int64]:
        target = box.center
        turn = np.abs(wrapped(yaw_of(target - self._path) - self._yaws))
        options = [(self._path, 0.4 * turn, False), (self._places, self._off_path_m, True)]
        best: tuple[float, Glance | None] = (WELL_SEEN_PIXELS, None)
        for eyes, effort, detour in options:
            if failed is not None:
                effort = effort + 10 * (np.linalg.norm(eyes - failed.eye, axis=1) < 0.3)
            for eye in self._worth_trying(eyes, effort, box, target):
                pixels = self._probe.pixels_towards(eye, target)
                glance = Glance(eye, target, detour)
                if pixels[index] >= _PROMISING_PIXELS:
                    return glance, np.flatnonzero(pixels >= 2 * _PROMISING_PIXELS)
                best = max(best, (pixels[index], glance), key=lambda option: option[0])
        return best[1], np.array([], np.int64)

    def _worth_trying(
        self, eyes: Float64, effort: Float64, box: Box, target: Float64
    ) -> Sequence[Float64]:
        """A few different eyes, best first, from which the box is large and not behind a wall."""
        towards = target - eyes
        distance_m = np.maximum(np.linalg.norm(towards, axis=1), 1e-6)
        face_areas = np.roll(box.size, 1) * np.roll(box.size, 2)
        area_m2 = np.abs(towards @ box.rotation) @ face_areas / distance_m
        pixels = area_m2 * (self._probe.focal_px / distance_m) ** 2
        usable = (pixels > WELL_SEEN_PIXELS) & (distance_m > _NEAREST_M)
        elevation = np.arcsin(towards[:, 2] / distance_m)
        usable &= (elevation > -STEEPEST_PITCH) & (elevation < self._highest)
        cost = effort - np.log(pixels.clip(1, 8 * WELL_SEEN_PIXELS)) + 0.3 * distance_m
        ranked = np.flatnonzero(usable)[np.argsort(cost[usable], kind="stable")]

        chosen: list[Float64] = []
        for eye in eyes[ranked[:300]]:
            if len(chosen) == _TRIES:
                break
            if all(np.linalg.norm(eye - other) > _TRIES_APART_M for other in chosen):
                line = np.linspace(eye, target, round(np.linalg.norm(target - eye) / 0.04))
                # What the object stands in or on is for the renderer to judge.
                line = line[box.distance_to(line) > 0.3]
                if (self._space.clearance_at(line) > 0.005).all():
                    chosen.append(eye)
        return chosen
