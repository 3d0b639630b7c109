"""How far is the red chair from the striped sofa?"""

from scenebench.qa_gen.writers.balance import number_bets
from scenebench.qa_gen.writers.drafts import (
    LOOSE,
    NO_SCALE,
    Brief,
    Drafts,
    Rejected,
    about,
    is_muddled,
)

_FORMS = (
    "How far is {} from {}, between their closest points, in metres?",
    "Measured between their closest points, how many metres separate {} and {}?",
)
_FAIR_MRA = 0.32
_LEAST_M = 0.5  # below this, rounding to 0.1 m would cost a perfect answer marks


def write(brief: Brief) -> Drafts:
    facts, rng = brief.facts, brief.rng
    if facts.scene.placement.scale_source == "assumed":
        yield NO_SCALE
        return
    names, unnamed = brief.names()
    yield from unnamed
    for first, second in brief.roommates(names, 2):
        if rng.random() < 0.4:
            # No frame shows how one storey lies over another, and a video may cut between them.
            second = rng.choice([n for n in names if facts.on_one_storey([n.node, first.node])])
        pair = [first, second]
        if is_muddled(pair):
            continue
        gap = facts.gaps(first.node)[second.node]
        if gap < _LEAST_M:
            yield Rejected("too close together")
        elif not facts.boxes_are_tight(first.node, second.node):
            yield LOOSE
        else:
            categories = [facts.category(name.node) for name in pair]
            rooms = frozenset(
                name.description.room and name.description.room.label for name in pair
            )
            bets = number_bets([None, *categories, rooms], round(gap, 1), _FAIR_MRA)
            question = rng.choice(_FORMS).format(first.text, second.text)
            yield about(pair, "number", question, round(gap, 1), bets, unit="m")
