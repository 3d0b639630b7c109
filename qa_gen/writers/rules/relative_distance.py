"""Which of these is closest to the red chair?"""

from collections.abc import Hashable

from scenebench.qa_gen.writers.balance import option_bets
from scenebench.qa_gen.writers.description import Name
from scenebench.qa_gen.writers.drafts import LOOSE, Brief, Drafts, Rejected, about, is_muddled
from scenebench.qa_gen.writers.facts import Facts

_FORMS = (
    "Which of these is closest to {}, measuring between closest points?",
    "Measured between closest points, which of these is nearest to {}?",
)
_LEAST_M = 0.3  # what stands on or against a thing can be told from the words
_MARGIN_M, _MARGIN_SHARE = 0.3, 0.15


def write(brief: Brief) -> Drafts:
    facts = brief.facts
    names, unnamed = brief.names()
    yield from unnamed
    # "Closest to the chair nearest the door" is a riddle.
    plain = [name for name in names if name.description.relation != "nearest"]
    for anchor, *options in brief.roommates(plain, 5):
        if is_muddled([anchor, *options]):
            continue
        gaps = [facts.gaps(anchor.node)[option.node] for option in options]
        nearest, second, *_ = sorted(gaps)
        if nearest < _LEAST_M:
            yield Rejected("too close together")
        elif second - nearest < max(_MARGIN_M, _MARGIN_SHARE * second):
            yield Rejected("a near tie")
        elif not all(facts.boxes_are_tight(anchor.node, option.node) for option in options):
            yield LOOSE
        else:
            answer = gaps.index(nearest)
            cues = [[("place", i), *_cues(facts, anchor, o)] for i, o in enumerate(options)]
            yield about(
                [anchor, *options],
                "choice",
                brief.rng.choice(_FORMS).format(anchor.text),
                "ABCD"[answer],
                option_bets(cues, answer),
                options=[option.text for option in options],
            )


def _cues(facts: Facts, anchor: Name, option: Name) -> list[Hashable]:
    """What a reader could know or infer about an option: large things tend to be near."""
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
