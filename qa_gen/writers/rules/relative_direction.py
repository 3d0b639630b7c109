"""Standing by the red chair and facing the door, is the lamp to your left or to your right?"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.qa_gen.writers.balance import class_bets
from scenebench.qa_gen.writers.description import Name
from scenebench.qa_gen.writers.drafts import (
    STOREYS_APART,
    Bets,
    Brief,
    Drafts,
    Rejected,
    about,
    is_muddled,
)
from scenebench.qa_gen.writers.facts import Facts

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


def bearings_deg(standing: Float64, faced: Float64, points: Float64) -> Float64:
    """Of points, [..., 3], anticlockwise from straight ahead when seen from above: 0 to 360."""
    ahead, towards = faced - standing, points - standing
    turn = np.arctan2(towards[..., 1], towards[..., 0]) - math.atan2(ahead[1], ahead[0])
    return np.degrees(turn) % 360


def write(brief: Brief) -> Drafts:
    names, unnamed = brief.names()
    yield from unnamed
    in_rooms = list(_directions(brief, names, brief.roommates(names, 3)))
    yield from in_rooms
    # A detector may find so few distinct things that no one room gives a question.
    if len(names) >= 3 and all(isinstance(found, Rejected) for found in in_rooms):
        anywhere = (brief.rng.sample(names, 3) for _ in range(brief.attempts))
        yield from _directions(brief, names, anywhere)


def _directions(brief: Brief, names: Sequence[Name], trios: Iterable[list[Name]]) -> Drafts:
    facts, rng = brief.facts, brief.rng
    centers = {name: facts.boxes[name.node].center for name in names}
    corners = {name: facts.boxes[name.node].corners() for name in names}
    compact = {name for name in names if np.ptp(corners[name][:, :2], axis=0).max() <= _WIDEST_M}
    for trio in trios:
        across = [math.dist(centers[trio[i - 1]][:2], centers[trio[i - 2]][:2]) for i in range(3)]
        # A thing is seldom behind, so stand between the other two more often than chance would.
        first = across.index(max(across)) if rng.random() < 0.5 else 0
        standing, faced, asked = trio = trio[first:] + trio[:first]
        if is_muddled(trio):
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
            letter, bets = "ABCD"[options.index(answer)], _bets(facts, trio, options, answer)
            yield about(trio, "choice", question, letter, bets, options=options)


def _clear_sector(
    sectors: dict[str, tuple[float, float]], middle: float, edges: Sequence[float]
) -> str | None:
    """The one that holds the whole object, with its middle well away from either boundary."""
    for answer, (low, high) in sectors.items():
        if low + _MARGIN_DEG <= middle <= high - _MARGIN_DEG:
            return answer if all(low < edge < high for edge in edges) else None
    return None


def _bets(facts: Facts, trio: Sequence[Name], options: Sequence[str], answer: str) -> Bets:
    """Left and right are as likely as each other, but ahead and behind can be inferred."""
    level, letters = len(options), "ABCD"[: len(options)]
    behind = [option for option in options if option.startswith(("behind", "back"))]
    gain = (answer in behind) - len(behind) / level
    standing, *others = (facts.category(name.node) for name in trio)
    areas = [facts.enclosing(name.node, "area") for name in trio]
    cues = [tuple(areas[i - 1] is areas[i - 2] for i in range(3)), ("standing", standing), *others]
    return {
        **class_bets([level], answer, options),
        **class_bets([level], letters[options.index(answer)], letters),
        **class_bets(["level"], str(level), "234"),  # keeps the three levels equally common
        **{(cue, sign): sign * gain for cue in cues for sign in (1, -1)},
    }
