"""The audit of camera questions, from their frames and marks, with geometry of its own.

It works in the splat file's coordinates, and renders each mark's depth through that pixel alone.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise, starmap
from string import ascii_uppercase

import numpy as np
from pydantic import Field

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64
from scenebench.core.questions import Question
from scenebench.core.scene import Scene
from scenebench.io.records import Count, Real, Record, Text, parse
from scenebench.qa_gen.audit.flags import AuditFinding, Stop
from scenebench.qa_gen.audit.keys import keyed_option
from scenebench.qa_gen.audit.scene import direction
from scenebench.qa_gen.camera.wordings import WORDINGS
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import NEAR

Points = Mapping[str, Float64]

_SAME_POINT_M = 0.15
_STEP_M = 0.8
_ROUNDING_M = 0.051
_DEPTH_NOISE = 0.03  # of a length between two marks


class _Mark(Record):
    label: Text
    frame: Count
    u: Real
    v: Real


class _Fields(Record):
    frames: list[Count]
    marks: list[_Mark] = Field(default_factory=list)
    maps: list[list[tuple[Real, Real]]] = Field(default_factory=list)


class CameraCheck:
    """Works out again the keys of the camera questions on one video."""

    def __init__(self, scene: Scene, cameras: Cameras) -> None:
        """`cameras` are the video's, in the splat file's coordinates."""
        self._placement, self._cameras = scene.placement, cameras
        self._poses: Float64 = np.linalg.inv(cameras.world_to_camera).astype(np.float64)
        self._metres = scene.placement.metres_per_unit
        self._renderer = open_renderer(
            scene.gaussians, backend="cpu", quality="exact", near=NEAR / self._metres
        )

    def check(self, question: Question) -> AuditFinding:
        try:
            if question.question not in WORDINGS.get(question.type or "", ()):
                raise Stop("unchecked", "its wording is not a form that the audit can read")
            fields = parse(_Fields, dict(question.extra), question.id)
            if question.unit and self._placement.scale_source == "assumed":
                raise Stop("unsupported_key", "the scale is only assumed")
            self._check_key(question, fields)
        except Stop as stop:
            return AuditFinding(question.id, {stop.flag: stop.cause})
        except (SceneBenchError, LookupError, ValueError):
            return AuditFinding(
                question.id, {"unchecked": "its frames or marks do not fit its type"}
            )
        return AuditFinding(question.id)

    def _check_key(self, question: Question, fields: _Fields) -> None:
        points = {mark.label: self._point(mark) for mark in fields.marks}
        if question.type == "route_map":
            truth = self._route_map(fields.frames, fields.maps)
        else:
            truth = getattr(self, f"_{question.type}")(fields.frames, points)
        if isinstance(truth, float):
            slack = _ROUNDING_M + _DEPTH_NOISE * truth * bool(points)
            if abs(truth - float(str(question.answer))) > slack:
                raise Stop("wrong_key", f"the scene gives {truth:.2f} m")
        elif truth not in keyed_option(question):
            raise Stop("wrong_key", f"the scene gives {truth!r}")

    def _point(self, mark: _Mark) -> Float64:
        """Return the surface point at a mark, in metres along the file's axes."""
        camera = self._cameras[mark.frame : mark.frame + 1]
        K = camera.K.copy()
        K[0, :2, 2] += (1.5 - mark.u, 1.5 - mark.v)  # the mark is the middle pixel of three
        [frame] = self._renderer.render(replace(camera, K=K, width=3, height=3), depth=True)
        assert frame.depth is not None and frame.alpha is not None
        if frame.alpha[1, 1] < 0.9:
            raise Stop("unseen_evidence", f"nothing solid is at mark {mark.label}")
        ray = np.linalg.solve(camera.K[0], (mark.u, mark.v, 1)) * frame.depth[1, 1]
        return np.asarray(self._poses[mark.frame, :3] @ (*ray, 1) * self._metres)

    def _eye(self, frame: int) -> Float64:
        return np.asarray(self._poses[frame, :3, 3] * self._metres)

    def _ahead_and_left(self, frame: int, offset: Float64) -> tuple[float, float]:
        """Return a direction's level parts, for someone who faces as a frame's camera does."""
        left = np.cross(self._placement.up, self._poses[frame, :3, 2])
        return float(offset @ np.cross(left, self._placement.up)), float(offset @ left)

    def _camera_turn(self, frames: list[int], points: Points) -> str:
        ahead, left = self._ahead_and_left(frames[0], self._poses[frames[1], :3, 2])
        if abs(math.atan2(left, ahead)) < math.radians(20):
            return "either way"
        return "left" if left > 0 else "right"

    def _camera_move(self, frames: list[int], points: Points) -> str:
        ahead, left = self._ahead_and_left(frames[0], self._eye(frames[1]) - self._eye(frames[0]))
        parts = {"ahead": ahead, "behind": -ahead, "left": left, "right": -left}
        return max(parts, key=parts.__getitem__)

    def _camera_distance(self, frames: list[int], points: Points) -> float:
        return math.dist(self._eye(frames[0]), self._eye(frames[1]))

    def _frame_order(self, frames: list[int], points: Points) -> str:
        return ", ".join(str(frames.index(frame) + 1) for frame in sorted(frames))

    def _place_direction(self, frames: list[int], points: Points) -> str:
        back = self._eye(frames[0]) - self._eye(frames[-1])
        return direction(*self._ahead_and_left(frames[-1], back), 4)

    def _distance_walked(self, frames: list[int], points: Points) -> float:
        eyes = map(self._eye, range(frames[0], frames[-1] + 1))
        return float(sum(starmap(math.dist, pairwise(eyes))))

    def _been_here(self, frames: list[int], points: Points) -> str:
        nearest = min(math.dist(self._eye(frame), self._eye(frames[-1])) for frame in frames[:-1])
        return "yes" if nearest < _STEP_M else "no"

    def _route_map(self, frames: list[int], maps: list[list[tuple[float, float]]]) -> str:
        def bends(stops: Float64, up: Float64) -> list[bool]:
            legs = np.diff(stops, axis=0)
            return list(np.cross(legs[:-1], legs[1:]) @ up > 0)

        true = bends(np.array(list(map(self._eye, frames))), self._placement.up)
        drawn = [bends(np.pad(route, ((0, 0), (0, 1))), np.eye(3)[2]) for route in maps]
        if drawn.count(true) != 1:
            raise Stop("wrong_key", f"{drawn.count(true)} maps bend as the route does")
        return f"map {ascii_uppercase[drawn.index(true)]}"

    def _point_direction(self, frames: list[int], points: Points) -> str:
        return direction(*self._ahead_and_left(frames[1], points["X"] - self._eye(frames[1])), 4)

    def _same_point(self, frames: list[int], points: Points) -> str:
        gaps = {name: math.dist(points["X"], point) for name, point in points.items()}
        same = [name for name, gap in gaps.items() if gap < _SAME_POINT_M and name != "X"]
        if len(same) != 1:
            raise Stop("ambiguous_reference", f"{len(same)} marks are on the same point as X")
        return f"point {same[0]}"

    def _nearer_point(self, frames: list[int], points: Points) -> str:
        eye = self._eye(frames[0])
        return f"point {min(points, key=lambda name: math.dist(points[name], eye))}"

    def _higher_point(self, frames: list[int], points: Points) -> str:
        return f"point {max(points, key=lambda name: float(points[name] @ self._placement.up))}"

    def _point_distance(self, frames: list[int], points: Points) -> float:
        return math.dist(points["A"], points["B"])
