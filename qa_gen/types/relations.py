"""Questions about where objects are from one another: distance and direction."""

import math
from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.qa_gen.balance import (
    IMPRECISE,
    LOOSE,
    NEAR_TIE,
    STOREYS_APART,
    TOO_CLOSE,
    BlindGains,
    Candidate,
    Candidates,
    Rejected,
    class_gains,
    number_gains,
    option_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about, is_confusing
from scenebench.qa_gen.descriptions import Reference
from scenebench.qa_gen.facts import SceneFacts
from scenebench.qa_gen.wordings import BEHIND, WAYS

_FAIR_MRA = 0.32
_LEAST_DISTANCE_M = 0.5  # below this, rounding to 0.1 m would cost a perfect answer marks

_LEAST_GAP_M = 0.3  # what stands on or against a thing can be told from the words
_MARGIN_M, _MARGIN_SHARE = 0.3, 0.15

# For each number of options: the answers, with their bearings in degrees anticlockwise from ahead.
SECTORS: dict[int, dict[str, tuple[float, float]]] = {
    2: {"left": (0, 180), "right": (180, 360)},
    3: {"left": (0, 135), "right": (225, 360), "behind": (135, 225)},
    4: {
        "front-left": (0, 90),
        "front-right": (270, 360),
        "back-left": (90, 180),
        "back-right": (180, 270),
    },
}
_SECTOR_WEIGHTS = (2, 3, 4)  # with more sectors, more are near a boundary
_MARGIN_DEG = 20
APART_M = 1.0
_WIDEST_M = 1.4  # "by the sofa" and "facing the sofa" each leave metres of doubt
_OVERHEAD_M = 1.7

UNWIELDY = Rejected("too large or too high to stand by or face")


def absolute_distance(context: QuestionContext) -> Candidates:
    facts = context.facts
    yield from context.unnamed()
    for first, second in context.groups(2):
        pair = [first, second]
        if is_confusing(pair) or not facts.on_one_storey([first.node, second.node]):
            continue
        gap = facts.gaps(first.node)[second.node]
        if gap < _LEAST_DISTANCE_M:
            yield TOO_CLOSE
        elif not facts.is_precise(gap, first.node, second.node):
            yield IMPRECISE
        elif not facts.boxes_are_tight(first.node, second.node):
            yield LOOSE
        else:
            categories = [facts.category(name.node) for name in pair]
            rooms = frozenset(
                name.description.room and name.description.room.label for name in pair
            )
            cues = [None, *categories, rooms, ("one room", context.known_room(*pair))]
            gains = number_gains(cues, round(gap, 1), _FAIR_MRA)
            question = context.worded("absolute_distance", *pair)
            yield candidate_about(pair, "number", question, round(gap, 1), gains, unit="m")


def relative_distance(context: QuestionContext) -> Candidates:
    facts = context.facts
    names = context.references
    yield from context.unnamed()
    # "Closest to the chair nearest the door" is a riddle.
    plain = [name for name in names if name.description.relation != "nearest"]
    for anchor, *options in context.groups(5, plain):
        nodes = [name.node for name in (anchor, *options)]
        if is_confusing([anchor, *options]) or not facts.on_one_storey(nodes):
            continue
        gaps = [facts.gaps(anchor.node)[option.node] for option in options]
        nearest, second, *_ = sorted(gaps)
        errors = [facts.box_error_m(anchor.node, option.node) for option in options]
        doubt = errors[gaps.index(nearest)] + max(errors)
        if nearest < _LEAST_GAP_M:
            yield TOO_CLOSE
        elif second - nearest - doubt < max(_MARGIN_M, _MARGIN_SHARE * second):
            yield NEAR_TIE
        elif not all(facts.boxes_are_tight(anchor.node, option.node) for option in options):
            yield LOOSE
        else:
            answer = gaps.index(nearest)
            cues = [[("place", i), *_cues(facts, anchor, o)] for i, o in enumerate(options)]
            yield candidate_about(
                [anchor, *options],
                "choice",
                context.worded("relative_distance", anchor),
                "ABCD"[answer],
                option_gains(cues, answer),
                options=[option.text for option in options],
            )


def _cues(facts: SceneFacts, anchor: Reference, option: Reference) -> list[Hashable]:
    """Return what a reader could know or infer about an option: large things tend to be near."""
    nodes, box = (anchor.node, option.node), facts.boxes[option.node]
    areas = {facts.enclosing(node, "area") for node in nodes}
    return [
        facts.category(option.node),
        frozenset(map(facts.category, nodes)),
        ("together", len(areas) == 1),
        ("one room", facts.place(anchor.node) == facts.place(option.node)),
        ("metres", min(round(box.size.max()), 2)),
        ("heights", *(bool(facts.boxes[n].center[2] - facts.floor_m(n) > 1.3) for n in nodes)),
        ("told by", option.description.attribute_kind),
    ]


def bearings_deg(standing: Float64, faced: Float64, points: Float64) -> Float64:
    """Return the bearings of points, [..., 3]: 0 to 360, anticlockwise from straight ahead."""
    ahead, towards = faced - standing, points - standing
    turn = np.arctan2(towards[..., 1], towards[..., 0]) - math.atan2(ahead[1], ahead[0])
    return np.degrees(turn) % 360


def can_stand_by(facts: SceneFacts, name: Reference) -> bool:
    return is_compact(name) and name.box.bottom - facts.floor_m(name.node) <= _OVERHEAD_M


def is_compact(name: Reference) -> bool:
    return bool((abs(name.box.rotation[:2]) @ name.box.size).max() <= _WIDEST_M)


def direction_to(name: Reference, standing: Float64, faced: Float64, classes: int) -> str | None:
    """Return which of 2, 3 or 4 ways an object lies, or None if that is not clear."""
    points = np.vstack([name.box.center, name.box.corners()])
    middle, *edges = bearings_deg(standing, faced, points).tolist()
    return _clear_sector(SECTORS[classes], middle, edges)


def relative_direction(context: QuestionContext) -> Candidates:
    facts = context.facts
    yield from context.unnamed()
    for trio in context.groups(3):
        standing, faced, _ = trio
        if is_confusing(trio):
            continue
        # At this distance, boxes that are off cannot turn a bearing by its whole margin.
        apart = (
            math.dist(a.box.center[:2], b.box.center[:2]) - facts.box_error_m(a.node, b.node)
            for a, b in combinations(trio, 2)
        )
        if not facts.on_one_storey(name.node for name in trio):
            yield STOREYS_APART
        elif not (can_stand_by(facts, standing) and is_compact(faced)):
            yield UNWIELDY
        elif min(apart) < APART_M:
            yield TOO_CLOSE
        else:
            yield _direction(context, trio)


def _direction(context: QuestionContext, trio: Sequence[Reference]) -> Candidate | Rejected:
    standing, faced, asked = trio
    rng = context.chance(*trio)
    [classes] = rng.choices(list(SECTORS), _SECTOR_WEIGHTS)
    options = rng.sample(list(SECTORS[classes]), classes)
    if not (answer := direction_to(asked, standing.box.center, faced.box.center, classes)):
        return NEAR_TIE
    question = context.worded("relative_direction", *trio, ways=WAYS[classes])
    return candidate_about(
        *(trio, "choice", question + BEHIND * (classes == 3), "ABCD"[options.index(answer)]),
        _direction_gains(context, trio, options, answer),
        options=options,
    )


def _clear_sector(
    sectors: dict[str, tuple[float, float]], middle: float, edges: Sequence[float]
) -> str | None:
    """Return the sector that holds the whole object, with its middle far from either edge."""
    for answer, (low, high) in sectors.items():
        if low + _MARGIN_DEG <= middle <= high - _MARGIN_DEG:
            return answer if all(low < edge < high for edge in edges) else None
    return None


def _direction_gains(
    context: QuestionContext, trio: Sequence[Reference], options: Sequence[str], answer: str
) -> BlindGains:
    """Return the blind gains. Left and right are equally likely, but ahead can be inferred."""
    facts = context.facts
    level, letters = len(options), "ABCD"[: len(options)]
    behind = [option for option in options if option.startswith(("behind", "back"))]
    gain = (answer in behind) - len(behind) / level
    standing, *others = (facts.category(name.node) for name in trio)
    areas = [facts.enclosing(name.node, "area") for name in trio]
    cues: list[Hashable] = [
        tuple(areas[i - 1] is areas[i - 2] for i in range(3)),
        ("standing", standing),
        *others,
    ]
    cues += [(i, context.known_room(trio[i - 1], trio[i - 2])) for i in range(3)]
    return {
        **class_gains([level], answer, options),
        **class_gains([level], letters[options.index(answer)], letters),
        **{(cue, sign): sign * gain for cue in cues for sign in (1, -1)},
    }
