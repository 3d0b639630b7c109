"""Questions that tie objects to the video: when they appear, and where they are from one frame."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from scenebench.core.geometry import Float64
from scenebench.core.scene import Node
from scenebench.qa_gen.balance import (
    IMPRECISE,
    LOOSE,
    NEAR_TIE,
    STOREYS_APART,
    TOO_CLOSE,
    Candidate,
    Candidates,
    Rejected,
    class_gains,
    number_gains,
    option_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about, is_confusing
from scenebench.qa_gen.descriptions import Reference
from scenebench.qa_gen.difficulty import causes_that
from scenebench.qa_gen.evidence import LOOSE_BOXES_M, shrinkage, still_frames
from scenebench.qa_gen.types.relations import APART_M, SECTORS, can_stand_by, direction_to
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import NEAR

_LEAST_OBJECTS = 3  # in a still, by which to tell where it was taken
_MOMENTS = 200  # in a video. What appears within one appears together, to a viewer
_FAIR_MRA = 0.32
_LARGEST_TARGET = 0.1  # of the picture, or a point at random would hit it
_LEAST_FILL, _LEAST_DEPTH_PX = 0.35, 4  # of its bounds, and around the key
_CELLS = "01234"  # rows and columns, over which blind pointing is balanced


@dataclass(frozen=True, eq=False)
class _Still:
    frame: int
    eye: Float64  # [3]
    ahead: Float64  # [3], a point before the camera
    shown: Sequence[Node]  # the largest in the picture first

    def fields(self, *names: Reference) -> dict[str, Any]:
        """Return what a candidate needs to carry this still. Its largest object places it."""
        nodes = [name.node for name in names]
        return {
            "frames": (self.frame,),
            "more_needs": [(self.shown[0], "seen")],
            "compared": [self.shown[0], *nodes],
            "topic": (self.frame, nodes[0]),
        }


def _stills(context: QuestionContext) -> Iterator[_Still]:
    facts, rooms = context.facts, context.rooms
    visibility, forwards = facts.visibility, rooms.cameras.forwards
    for frame in still_frames(visibility.frame_count):
        pixels = {
            node: visibility.in_frame(node.id, frame)[0]
            for node in facts.boxes
            if frame in visibility.frames(node.id, "close") and facts.shows(node, "close")
        }
        own = [n for n in pixels if rooms.of_frames[frame] in (None, facts.enclosing(n, "room"))]
        own = [n for n in own if facts.storey(n) == rooms.storeys[frame]]  # stairs show others
        # A model has missed some of what the still shows.
        if len(own) + facts.is_model_labelled >= _LEAST_OBJECTS:
            eye, shown = rooms.eyes[frame], sorted(own, key=lambda node: -pixels[node])
            yield _Still(frame, eye, eye + forwards[frame], shown)


def _with_stills(context: QuestionContext) -> Iterator[tuple[_Still, Reference]]:
    """Yield some stills, each with an object on its storey."""
    facts, stills, names = context.facts, list(_stills(context)), context.references
    share, twins = context.attempts / max(1, len(stills) * len(names)), context.twins
    for still in stills:
        for name in names:
            is_tried = name.text in twins.changed if twins else context.rng.random() < share
            if is_tried and facts.on_one_storey([still.shown[0], name.node]):
                yield still, name


def camera_object_distance(context: QuestionContext) -> Candidates:
    facts = context.facts
    for still, name in _with_stills(context):
        metres = float(name.box.distance_to(still.eye))
        if metres < APART_M:
            yield TOO_CLOSE
        elif not facts.is_precise(metres, name.node):
            yield IMPRECISE
        elif facts.distance_to_gaussians(name.node, still.eye) > metres + LOOSE_BOXES_M:
            yield LOOSE
        else:
            gains = number_gains([None, facts.category(name.node)], round(metres, 1), _FAIR_MRA)
            question = context.worded("camera_object_distance", name, still.frame)
            yield candidate_about(
                [name], "number", question, round(metres, 1), gains, unit="m", **still.fields(name)
            )


def camera_object_direction(context: QuestionContext) -> Candidates:
    for still, name in _with_stills(context):
        if still.frame in context.facts.visibility.frames(name.node.id, "seen"):
            yield Rejected("the picture shows it")
        else:
            question = context.worded("camera_object_direction", name, still.frame)
            yield _quadrant(context, question, still, [name], still.eye, still.ahead)


def viewpoint(context: QuestionContext) -> Candidates:
    """Where an object is for someone in the picture who faces the camera."""
    facts = context.facts
    places = [name for name in context.references if can_stand_by(facts, name)]
    for still, name in _with_stills(context):
        shown = [one for one in places if one.node in still.shown and not is_confusing([one, name])]
        if not shown:
            continue
        place = context.chance(name, still.frame).choice(shown)
        if math.dist(place.box.center[:2], still.eye[:2]) < 1.5 * APART_M:
            yield TOO_CLOSE
        elif not facts.on_one_storey([place.node, name.node]):
            yield STOREYS_APART
        else:
            question = context.worded("viewpoint", place, name, still.frame)
            found = _quadrant(context, question, still, [place, name], place.box.center, still.eye)
            hops = causes_that(several_hops=True)
            yield replace(found, causes=hops) if isinstance(found, Candidate) else found


def _quadrant(
    context: QuestionContext,
    question: str,
    still: _Still,
    names: Sequence[Reference],
    standing: Float64,
    faced: Float64,
) -> Candidate | Rejected:
    """Return the question of which way the last of the objects lies."""
    if math.dist(names[-1].box.center[:2], standing[:2]) < APART_M:
        return TOO_CLOSE
    if not (answer := direction_to(names[-1], standing, faced, 4)):
        return NEAR_TIE
    options = context.chance(*names, still.frame).sample(list(SECTORS[4]), 4)
    kinds: list[Hashable] = [*enumerate(context.facts.category(name.node) for name in names)]
    kinds += [context.known_room(*names)] * (len(names) > 1)
    cues = [
        [place, option, *((option.partition("-")[0], kind) for kind in kinds)]
        for place, option in enumerate(options)
    ]
    right = options.index(answer)
    return candidate_about(
        *(names, "choice", question, "ABCD"[right], option_gains(cues, right)),
        options=options,
        **still.fields(*names),
    )


def pointing(context: QuestionContext) -> Candidates:
    """Any point within the bounds of the object's pixels is right. The key is well inside it."""
    facts, scene = context.facts, context.facts.scene
    visibility, cameras = facts.visibility, facts.visibility.cameras
    if context.twins or scene.stored.instances is None or not (stills := list(_stills(context))):
        return
    near = NEAR / scene.placement.metres_per_unit
    renderer = open_renderer(
        scene.gaussians, backend="cpu", quality="fast", instances=scene.stored.instances, near=near
    )
    shrink = shrinkage(cameras.width, cameras.height)
    size = round(shrink * cameras.width), round(shrink * cameras.height)
    small = cameras[np.array([still.frame for still in stills])].resized(*size)
    for still, rendered in zip(stills, renderer.render(small, ids=True), strict=True):
        for name in context.references:
            node = name.node
            if node not in still.shown or still.frame not in visibility.frames(node.id, "whole"):
                continue
            pixels, bounds = visibility.in_frame(node.id, still.frame)
            low, high = 1000 * bounds.reshape(2, 2) / (cameras.width, cameras.height)
            is_sparse = pixels < _LEAST_FILL * np.prod(bounds[2:] - bounds[:2])
            mask = (np.asarray(rendered.ids) == scene.nodes.index(node)).astype(np.uint8)
            depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
            is_large = np.prod(high - low) > _LARGEST_TARGET * 1e6
            if is_large or is_sparse or depth.max() < _LEAST_DEPTH_PX:
                yield Rejected("too large or too thin to point at")
                continue
            key = 1000 * (np.add(np.unravel_index(depth.argmax(), depth.shape)[::-1], 0.5)) / size
            column, row = (key * len(_CELLS) // 1000).astype(int).tolist()
            # Pictures hang high and rugs lie low.
            gains = {
                **class_gains([None], str(column), _CELLS),
                **class_gains(["row", facts.category(node)], str(row), _CELLS),
            }
            gains = {rule: gain / 2 for rule, gain in gains.items()}  # a row alone is no hit
            yield candidate_about(
                *([name], "point", context.worded("pointing", name, still.frame)),
                tuple(key.round().tolist()),
                gains,
                frames=(still.frame,),
                extra={"region": [*np.floor(low).tolist(), *np.ceil(high).tolist()]},
            )


def appearance_order(context: QuestionContext) -> Candidates:
    """Each object is seen clearly before anything of the next is, so any threshold agrees."""
    facts, visibility = context.facts, context.facts.visibility
    short = [name for name in context.references if not name.description.landmark]
    recognisable = {name: facts.frames_that_tell(name.node, name.description) for name in short}
    for group in context.groups(4, short, spread=0.8):
        order = sorted(group, key=lambda name: visibility.first_glimpse(name.node.id))
        ends = [*(visibility.first_glimpse(name.node.id) for name in order[1:]), math.inf]
        gap = visibility.frame_count // _MOMENTS
        before_next = {
            name.node: frozenset(frame for frame in recognisable[name] if frame < end - gap)
            for name, end in zip(order, ends, strict=True)
        }
        if is_confusing(group):
            continue
        if any(frames.isdisjoint(facts.sampled) for frames in before_next.values()):
            yield Rejected("two of them appear at about the same time")
            continue
        # The options swap the first two, the last two or both, so that none is the odd one out.
        halves = [sorted(half, key=str) for half in (order[:2], order[2:])]
        offered = [[*halves[0][::a], *halves[1][::b]] for a in (1, -1) for b in (1, -1)]
        context.chance(*group).shuffle(offered)
        cues = [[place, *_order_cues(context, option)] for place, option in enumerate(offered)]
        yield candidate_about(
            *(group, "choice", context.worded("appearance_order", *group)),
            *("ABCD"[offered.index(order)], option_gains(cues, offered.index(order))),
            options=["; ".join(map(str, option)) for option in offered],
            only_frames=before_next,
            causes=causes_that(several_hops=True),
        )


def _order_cues(context: QuestionContext, order: Sequence[Reference]) -> list[Hashable]:
    """Return what makes an order likely: large things are seen first, and rooms one at a time."""
    together = (context.known_room(*pair) for pair in pairwise(order))
    cues: list[Hashable] = [("one room", sum(map(bool, together)))]
    for half, (first, second) in enumerate((order[:2], order[2:])):
        cues += [(half, "larger first", bool(first.box.size.max() > second.box.size.max()))]
        cues += [(half, "first", context.facts.category(first.node))]
    return cues
