"""Questions about where objects are from one another: distance and direction."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.qa_gen.balance import (
    LOOSE,
    NO_SCALE,
    STOREYS_APART,
    BlindGains,
    Candidates,
    Rejected,
    class_gains,
    number_gains,
    option_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about, is_confusing
from scenebench.qa_gen.descriptions import Reference
from scenebench.qa_gen.facts import SceneFacts

_DISTANCE_FORMS = (
    "How far is {} from {}, between their closest points, in metres?",
    "Measured between their closest points, how many metres separate {} and {}?",
)
_FAIR_MRA = 0.32
_LEAST_DISTANCE_M = 0.5  # below this, rounding to 0.1 m would cost a perfect answer marks

_CLOSEST_FORMS = (
    "Which of these is closest to {}, measuring between closest points?",
    "Measured between closest points, which of these is nearest to {}?",
)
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
_ENDINGS = {
    2: "to your left or to your right?",
    3: "to your left, to your right or behind you? "
    "Behind means that you would have to turn at least 135 degrees to face it.",
    4: "to your front-left, front-right, back-left or back-right?",
}
_MARGIN_DEG = 20
_APART_M = 1.0
_WIDEST_M = 1.4  # "by the sofa" and "facing the sofa" each leave metres of doubt
_OVERHEAD_M = 1.7


def absolute_distance(context: QuestionContext) -> Candidates:
    facts, rng = context.facts, context.rng
    if facts.scene.placement.scale_source == "assumed":
        yield NO_SCALE
        return
    names = context.references
    yield from context.unnamed()
    for first, second in context.same_room(2, names):
        if rng.random() < 0.4:
            # No frame shows how one storey lies over another, and a video may cut between them.
            second = rng.choice([n for n in names if facts.on_one_storey([n.node, first.node])])
        pair = [first, second]
        if is_confusing(pair):
            continue
        gap = facts.gaps(first.node)[second.node]
        if gap < _LEAST_DISTANCE_M:
            yield Rejected("too close together")
        elif not facts.boxes_are_tight(first.node, second.node):
            yield LOOSE
        else:
            categories = [facts.category(name.node) for name in pair]
            rooms = frozenset(
                name.description.room and name.description.room.label for name in pair
            )
            gains = number_gains([None, *categories, rooms], round(gap, 1), _FAIR_MRA)
            question = rng.choice(_DISTANCE_FORMS).format(first.text, second.text)
            yield candidate_about(pair, "number", question, round(gap, 1), gains, unit="m")


def relative_distance(context: QuestionContext) -> Candidates:
    facts = context.facts
    names = context.references
    yield from context.unnamed()
    # "Closest to the chair nearest the door" is a riddle.
    plain = [name for name in names if name.description.relation != "nearest"]
    for anchor, *options in context.same_room(5, plain):
        if is_confusing([anchor, *options]):
            continue
        gaps = [facts.gaps(anchor.node)[option.node] for option in options]
        nearest, second, *_ = sorted(gaps)
        if nearest < _LEAST_GAP_M:
            yield Rejected("too close together")
        elif second - nearest < max(_MARGIN_M, _MARGIN_SHARE * second):
            yield Rejected("a near tie")
        elif not all(facts.boxes_are_tight(anchor.node, option.node) for option in options):
            yield LOOSE
        else:
            answer = gaps.index(nearest)
            cues = [[("place", i), *_cues(facts, anchor, o)] for i, o in enumerate(options)]
            yield candidate_about(
                [anchor, *options],
                "choice",
                context.rng.choice(_CLOSEST_FORMS).format(anchor.text),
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
        ("metres", min(round(box.size.max()), 2)),
        ("heights", *(bool(facts.boxes[n].center[2] - facts.floor_m(n) > 1.3) for n in nodes)),
        ("told by", option.description.attribute_kind),
    ]


def bearings_deg(standing: Float64, faced: Float64, points: Float64) -> Float64:
    """Return the bearings of points, [..., 3]: 0 to 360, anticlockwise from straight ahead."""
    ahead, towards = faced - standing, points - standing
    turn = np.arctan2(towards[..., 1], towards[..., 0]) - math.atan2(ahead[1], ahead[0])
    return np.degrees(turn) % 360


def relative_direction(context: QuestionContext) -> Candidates:
    names = context.references
    yield from context.unnamed()
    in_rooms = list(_directions(context, names, context.same_room(3, names)))
    yield from in_rooms
    # A detector may find so few distinct things that no one room gives a question.
    if len(names) >= 3 and all(isinstance(found, Rejected) for found in in_rooms):
        anywhere = (context.rng.sample(names, 3) for _ in range(context.attempts))
        yield from _directions(context, names, anywhere)


def _directions(
    context: QuestionContext, names: Sequence[Reference], trios: Iterable[list[Reference]]
) -> Candidates:
    facts, rng = context.facts, context.rng
    centers = {name: facts.boxes[name.node].center for name in names}
    corners = {name: facts.boxes[name.node].corners() for name in names}
    compact = {name for name in names if np.ptp(corners[name][:, :2], axis=0).max() <= _WIDEST_M}
    for trio in trios:
        across = [math.dist(centers[trio[i - 1]][:2], centers[trio[i - 2]][:2]) for i in range(3)]
        # A thing is seldom behind, so stand between the other two more often than chance would.
        first = across.index(max(across)) if rng.random() < 0.5 else 0
        standing, faced, asked = trio = trio[first:] + trio[:first]
        if is_confusing(trio):
            continue
        if not facts.on_one_storey(name.node for name in trio):
            yield STOREYS_APART
            continue
        underside_m = corners[standing][:, 2].min() - facts.floor_m(standing.node)
        if not {standing, faced} <= compact or underside_m > _OVERHEAD_M:
            yield Rejected("too large or too high to stand by or face")
            continue
        if min(across) < _APART_M:
            yield Rejected("too close together")
            continue
        points = np.vstack([centers[asked], corners[asked]])
        middle, *edges = bearings_deg(centers[standing], centers[faced], points).tolist()
        for sectors in SECTORS.values():
            if (answer := _clear_sector(sectors, middle, edges)) is None:
                yield Rejected("a borderline angle")
                continue
            options = rng.sample(list(sectors), len(sectors))
            question = (
                f"You are standing by {standing.text} and facing {faced.text}. "
                f"Is {asked.text} {_ENDINGS[len(options)]}"
            )
            letter, gains = (
                "ABCD"[options.index(answer)],
                _direction_gains(facts, trio, options, answer),
            )
            yield candidate_about(trio, "choice", question, letter, gains, options=options)


def _clear_sector(
    sectors: dict[str, tuple[float, float]], middle: float, edges: Sequence[float]
) -> str | None:
    """Return the sector that holds the whole object, with its middle far from either edge."""
    for answer, (low, high) in sectors.items():
        if low + _MARGIN_DEG <= middle <= high - _MARGIN_DEG:
            return answer if all(low < edge < high for edge in edges) else None
    return None


def _direction_gains(
    facts: SceneFacts, trio: Sequence[Reference], options: Sequence[str], answer: str
) -> BlindGains:
    """Return the blind gains. Left and right are equally likely, but ahead can be inferred."""
    level, letters = len(options), "ABCD"[: len(options)]
    behind = [option for option in options if option.startswith(("behind", "back"))]
    gain = (answer in behind) - len(behind) / level
    standing, *others = (facts.category(name.node) for name in trio)
    areas = [facts.enclosing(name.node, "area") for name in trio]
    cues = [tuple(areas[i - 1] is areas[i - 2] for i in range(3)), ("standing", standing), *others]
    return {
        **class_gains([level], answer, options),
        **class_gains([level], letters[options.index(answer)], letters),
        **class_gains(["level"], str(level), "234"),  # keeps the three levels equally common
        **{(cue, sign): sign * gain for cue in cues for sign in (1, -1)},
    }
