"""Replanning a tour until it shows the objects that it missed."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from scenebench.geometry.arrays import Float64, Int64
from scenebench.geometry.boxes import Box
from scenebench.space.grid import CELL_M
from scenebench.tours.survey import Survey
from scenebench.tours.visibility import WELL_SEEN_PIXELS
from scenebench.trajectories.gaze import STEEPEST_PITCH, Glance
from scenebench.trajectories.planner import Planner
from scenebench.trajectories.sight import wrapped, yaw_of
from scenebench.trajectories.trajectory import Trajectory

_ROUNDS = 4
_VIEWS_PER_SECOND = 3
# Margins over "well seen": a tour is filmed at other instants and a larger size than it is
# surveyed at, and a glance is not aimed exactly.
_ENOUGH_PIXELS = 1.3 * WELL_SEEN_PIXELS
_PROMISING_PIXELS = 1.6 * WELL_SEEN_PIXELS
_TRIES = 4
_TRIES_APART_M = 0.6
_NEAREST_M = 0.45
_LONGEST_DETOUR_M = 3.0
# Beyond this the tour would be all glances, so the largest objects come first.
_MOST_SOUGHT_PER_METRE = 1.5


def tour_showing_objects(planner: Planner, survey: Survey) -> Trajectory:
    """Add a glance, or failing that a short detour, for each object that can be seen at all."""
    nodes = survey.scene.nodes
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
        pixels = survey.pixels_in_two_views(*views)
        missed = [index for index in boxes if pixels[index] < _ENOUGH_PIXELS]
        plans.append((int((pixels[list(boxes)] < WELL_SEEN_PIXELS).sum()), len(missed), trajectory))
        sought = sorted(set(missed) - hopeless, key=lambda index: -boxes[index].size.sum())
        sought = sought[: max(0, budget - len(glances) - len(hopeless))]
        if round_number == _ROUNDS or not sought:
            break
        finder = _ViewFinder(planner, survey, *views[:2])
        found = finder.glances({index: boxes[index] for index in sought}, tried=glances)
        hopeless |= {index for index, glance in found.items() if glance is None}
        if not any(found.values()):
            break
        glances |= {index: glance for index, glance in found.items() if glance}
        trajectory = planner.plan(list(glances.values()))
    return min(plans, key=lambda plan: plan[:2])[2]


class _ViewFinder:
    """Finds where to look from. Geometry proposes a few places and the renderer decides."""

    def __init__(self, planner: Planner, survey: Survey, eyes: Float64, yaws: Float64) -> None:
        self._space, self._survey = planner.layout.space, survey
        self._path, self._yaws = eyes, yaws
        points = planner.graph.points
        on_lattice = (np.rint(points[:, :2] / CELL_M) % 4 == 0).all(axis=1)
        places = points[on_lattice & (planner.graph.elbow_room_m > 0.25)]
        off_path_m, _ = KDTree(eyes).query(places)
        near = (off_path_m > 0.2) & (off_path_m < _LONGEST_DETOUR_M)
        self._places, self._off_path_m = places[near], off_path_m[near]

    def glances(self, boxes: dict[int, Box], tried: dict[int, Glance]) -> dict[int, Glance | None]:
        """A glance for each object, or None. One that another's glance shows is left out."""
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
                pixels = self._survey.pixels_towards(eye, target)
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
        pixels = area_m2 * (self._survey.focal_px / distance_m) ** 2
        usable = (pixels > WELL_SEEN_PIXELS) & (distance_m > _NEAREST_M)
        usable &= np.abs(towards[:, 2]) < np.sin(STEEPEST_PITCH) * distance_m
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
