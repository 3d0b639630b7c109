"""Worked rationales, computed from a scene's boxes and a video's cameras.

Each works its question's answer out afresh, and is used only if that comes to the key.
"""

import cmath
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Box, Float64, box_gaps
from scenebench.core.questions import Question, ReasoningStep
from scenebench.core.scene import Scene

Working = tuple[str, str | float]
"""The sentences, and the answer that they come to: an option's text, yes or no, or a number."""

_SAME_SHARE = 0.05  # keys are rounded


@dataclass(frozen=True)
class _Spot:
    name: str
    at: complex  # on the floor, in the world


@dataclass(frozen=True)
class _Thing(_Spot):
    box: Box


class _Survey:
    """A question's objects and cameras."""

    def __init__(self, question: Question, scene: Scene, cameras: Cameras) -> None:
        self.question, self.cameras = question, cameras
        by_id = {node.id: node for node in scene.nodes}
        self.nodes = [by_id[id] for id in question.objects]
        totals, seen = Counter(node.label for node in self.nodes), Counter[str]()
        self.things = []
        for node in self.nodes:
            seen[node.label] += 1
            name = (
                f"{node.label} {seen[node.label]}"
                if totals[node.label] > 1
                else f"the {node.label}"
            )
            if node.box and node.level == "object":
                self.things.append(_Thing(name, _on_floor(node.box.center), node.box))
        self.frames: list[int] = list(question.extra.get("frames") or ())

    def camera(self, index: int, name: str) -> tuple[_Spot, complex]:
        """Return the camera of one of the question's views, and the way it faces."""
        camera = self.cameras[np.array([self.frames[index]])]
        return _Spot(name, _on_floor(camera.eyes[0])), _on_floor(camera.forwards[0])

    def direction(self, standing: _Spot, ahead: complex, facing: str, other: _Spot) -> Working:
        offset = (other.at - standing.at) / (ahead / abs(ahead))
        degrees, side = (
            abs(math.degrees(cmath.phase(offset))),
            "left" if offset.imag > 0 else "right",
        )
        half = "front" if degrees < 90 else "back"
        axis = "ahead" if degrees < 45 else "behind" if degrees > 135 else f"to the {side}"
        way = next((w for w in (f"{half}-{side}", axis, side) if w in self.question.options), "")
        return (
            f"From {standing.name}, facing {facing}, {other.name} is {_offset(offset)}: "
            f"{degrees:.0f} degrees to the {side}, so {way}.",
            way,
        )


def rationale(
    question: Question, scene: Scene, cameras: Cameras, first_frame: int | None
) -> tuple[ReasoningStep, ...]:
    """Return the steps to a generated question's key, or none if it has no such working.

    `cameras` are its video's, in the world. Places are told from the question's own picture or
    else from `first_frame`, and without that in the world's x and y, as on an agent's map.
    """
    work = _WORKINGS.get(question.type or "")
    if work is None or (scene.placement.scale_source == "assumed" and work is not _camera_turn):
        return ()
    try:
        survey = _Survey(question, scene, cameras)
        text, found = work(survey)
    except (LookupError, ValueError, TypeError, ZeroDivisionError):
        return ()  # a question from elsewhere, or an edited one, need not have this type's parts
    if not _is_key(question, found):
        return ()
    steps = [ReasoningStep("Working", text[0].upper() + text[1:], question.objects)]
    if survey.things and work not in (_object_size, _appearance_order, _room_size):
        steps.insert(0, ReasoningStep("Places", _places(survey, first_frame), question.objects))
    return tuple(steps)


def _is_key(question: Question, found: str | float) -> bool:
    if isinstance(key := question.answer, int | float):
        return not isinstance(found, str) and math.isclose(found, key, rel_tol=_SAME_SHARE)
    return found == dict(zip(ascii_uppercase, question.options, strict=False)).get(str(key), key)


def _places(survey: _Survey, first_frame: int | None) -> str:
    if first_frame is None:
        places = (f"{t.name} is at x {t.at.real:.1f}, y {t.at.imag:.1f}" for t in survey.things)
        return f"On the map, {'; '.join(places)}."
    camera = survey.cameras[np.array(survey.frames[:1] or [first_frame])]
    eye, ahead = _on_floor(camera.eyes[0]), _on_floor(camera.forwards[0])
    places = (f"{t.name} is {_offset((t.at - eye) * abs(ahead) / ahead)}" for t in survey.things)
    first = "first " * (len(survey.frames) > 1)
    origin = f"the {first}picture's camera" if survey.frames else "where the video starts"
    return f"From {origin}, {'; '.join(places)}."


def _on_floor(point: Float64) -> complex:
    return complex(point[0], point[1])


def _offset(offset: complex) -> str:
    along, side = "ahead" if offset.real >= 0 else "behind", "left" if offset.imag >= 0 else "right"
    return f"{abs(offset.real):.1f} m {along} and {abs(offset.imag):.1f} m to the {side}"


def _gaps(first: _Thing, others: Sequence[_Thing]) -> list[float]:
    return [float(gap) for gap in box_gaps(first.box, [other.box for other in others])]


def _object_size(survey: _Survey) -> Working:
    [thing] = survey.things
    sides = np.rint(100 * thing.box.size).astype(int).tolist()
    measures = " by ".join(map(str, sides))
    return f"{thing.name} measures {measures} cm, so its longest side is {max(sides)} cm.", max(
        sides
    )


def _object_count(survey: _Survey) -> Working:
    return f"That makes {len(survey.things)}.", len(survey.things)


def _room_size(survey: _Survey) -> Working:
    [(label, outline)] = [(n.label, n.outline) for n in survey.nodes if n.outline is not None]
    x, y = outline[:, :2].T
    area = round(float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2, 1)
    walls = ", ".join(f"{length:.1f}" for length in np.hypot(x - np.roll(x, 1), y - np.roll(y, 1)))
    return f"The {label} has walls of {walls} m, which enclose {area} square metres.", area


def _absolute_distance(survey: _Survey) -> Working:
    first, second = survey.things
    gap, middles = (
        round(_gaps(first, [second])[0], 1),
        math.dist(first.box.center, second.box.center),
    )
    heights = abs(first.box.center[2] - second.box.center[2])
    return (
        f"Their middles differ by {heights:.1f} m in height, and are {middles:.1f} m apart. "
        f"Their own sizes take up {round(middles, 1) - gap:.1f} m of that, which leaves {gap} m.",
        gap,
    )


def _relative_distance(survey: _Survey) -> Working:
    anchor, *others = survey.things
    gaps = dict(zip(survey.question.options, _gaps(anchor, others), strict=True))
    listed = ", ".join(f"{gap:.1f} m to {option}" for option, gap in gaps.items())
    nearest = min(gaps, key=gaps.__getitem__)
    return f"The gaps from {anchor.name} are {listed}. The least is to {nearest}.", nearest


def _fit(survey: _Survey) -> Working:
    thing, first, second = survey.things
    length, [gap] = thing.box.size[:2].max(), _gaps(first, [second])
    return (
        f"{thing.name} is {length:.1f} m long, and {first.name} is {gap:.1f} m from {second.name}.",
        "yes" if length < gap else "no",
    )


def _relative_direction(survey: _Survey) -> Working:
    standing, faced, other = survey.things
    return survey.direction(standing, faced.at - standing.at, faced.name, other)


def _route_by_landmark(survey: _Survey) -> Working:
    start, faced, by, end = survey.things
    legs = [faced.at - start.at, by.at - start.at, end.at - by.at]
    angles = [math.degrees(cmath.phase(after / before)) for before, after in pairwise(legs)]
    sides = ["left" if angle > 0 else "right" for angle in angles]
    turns = [f"{abs(angle):.0f} degrees {side}" for angle, side in zip(angles, sides, strict=True)]
    return (
        f"At {start.name}, turn {turns[0]} towards {by.name}. There, turn {turns[1]}.",
        ", then ".join(sides),
    )


def _appearance_order(survey: _Survey) -> Working:
    question = survey.question
    shares = (min(question.evidence[id]) / len(survey.cameras) for id in question.objects)
    as_asked = sorted(question.options[0].split("; "), key=question.question.index)
    named = dict(zip(as_asked, shares, strict=True))
    order = sorted(named, key=named.__getitem__)
    listed = "; ".join(f"{name} at {named[name]:.0%}" for name in order)
    return f"Through the video, these come into clear view: {listed}.", "; ".join(order)


def _camera_object_distance(survey: _Survey) -> Working:
    [thing], [eye] = survey.things, survey.cameras[np.array(survey.frames)].eyes
    middle, nearest = math.dist(eye, thing.box.center), round(float(thing.box.distance_to(eye)), 1)
    return (
        f"With its height, its middle is {middle:.1f} m away, and its nearest point {nearest} m.",
        nearest,
    )


def _camera_object_direction(survey: _Survey) -> Working:
    [thing] = survey.things
    return survey.direction(*survey.camera(0, "the camera"), "as it does", thing)


def _viewpoint(survey: _Survey) -> Working:
    (standing, other), (camera, _) = survey.things, survey.camera(0, "the camera")
    return survey.direction(standing, camera.at - standing.at, camera.name, other)


def _camera_turn(survey: _Survey) -> Working:
    (_, first), (_, second) = survey.camera(0, ""), survey.camera(1, "")
    degrees = math.degrees(cmath.phase(second / first))
    side = "left" if degrees > 0 else "right"
    words = side if abs(degrees) > 20 else "either way"
    [option] = [option for option in survey.question.options if words in option]
    return f"View 2 faces {abs(degrees):.0f} degrees to the {side} of view 1.", option


def _camera_move(survey: _Survey) -> Working:
    other, _ = survey.camera(1, "the camera of view 2")
    return survey.direction(*survey.camera(0, "the camera of view 1"), "as it does", other)


def _camera_distance(survey: _Survey) -> Working:
    (first, ahead), (second, _) = survey.camera(0, ""), survey.camera(1, "")
    metres = round(math.dist(*survey.cameras[np.array(survey.frames)].eyes), 1)
    offset = _offset((second.at - first.at) * abs(ahead) / ahead)
    return f"From view 1, the camera of view 2 is {offset}, so {metres} m away.", metres


def _place_direction(survey: _Survey) -> Working:
    start, _ = survey.camera(0, "the camera of view 1")
    last = survey.camera(-1, f"the camera of view {len(survey.frames)}")
    return survey.direction(*last, "as it does", start)


_WORKINGS: dict[str, Callable[[_Survey], Working]] = {
    "route_planning": _route_by_landmark,
    **{
        work.__name__.removeprefix("_"): work
        for work in (
            *(_object_size, _object_count, _room_size, _absolute_distance, _relative_distance),
            *(_fit, _relative_direction, _appearance_order, _viewpoint, _camera_object_distance),
            *(_camera_object_direction, _camera_turn, _camera_move, _camera_distance),
            _place_direction,
        )
    },
}
