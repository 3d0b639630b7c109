"""The sentences of a reasoning question's seven steps. They mention only what the video shows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from scenebench.core.questions import ReasoningStep
from scenebench.core.scene import Node
from scenebench.qa_gen.descriptions import Description, indefinite, noun_for
from scenebench.qa_gen.english import joined, several
from scenebench.qa_gen.facts import SceneFacts, can_be_said
from scenebench.qa_gen.reasoning_types import STEPS
from scenebench.qa_gen.visibility import LOOK_FOR

Step = tuple[str, Sequence[Node]]
"""A text, and the nodes that it is tied to."""

_NEIGHBOUR_M = 1.0


def in_seven_steps(facts: SceneFacts, *steps: Step) -> tuple[ReasoningStep, ...]:
    """Return an overview of the scene, followed by the other six."""
    target = steps[-1][1][0]
    rooms = [
        r for r in facts.rooms if any(facts.shows(n) and facts.is_in(n, r) for n in facts.objects)
    ]
    root = facts.ancestors(target)[-1:] or (target,)
    overview = f"The video goes round {listed(rooms) or 'one space'}.", root
    return tuple(
        ReasoningStep(name, text, tuple(dict.fromkeys(node.id for node in nodes)))
        for name, (text, nodes) in zip(STEPS, (overview, *steps), strict=True)
    )


def whereabouts(facts: SceneFacts, node: Node) -> Step:
    """Return a phrase such as "the work area of the study", with those nodes."""
    above = facts.ancestors(node)
    places = [place for place in above if place.level in ("area", "room")]
    where = " of ".join(f"the {noun_of(place)}" for place in places) or "the scene"
    return where, places or above[-1:] or [node]


def neighbours(facts: SceneFacts, target: Node) -> Step:
    gaps, holder = facts.gaps(target), facts.holder(target)
    near = [
        node
        for node in sorted(gaps, key=lambda node: (node.parent != target.parent, gaps[node]))
        if node not in (target, holder)
        and gaps[node] <= _NEIGHBOUR_M
        and facts.shows(node)
        and facts.place(node) == facts.place(target)
    ][:3]
    on = [holder] if holder and facts.shows(holder) else []
    parts = [f"{word} {listed(nodes)}" for word, nodes in (("on", on), ("near", near)) if nodes]
    return f"It is {', '.join(parts) or 'set apart from other things'}.", [*on, *near] or [target]


def details(facts: SceneFacts, target: Node) -> str:
    shown = [
        trait for trait in facts.matcher.traits(target) if facts.shows(target, LOOK_FOR[trait[0]])
    ]
    if not shown:
        return f"Its shape marks it as {several(1, noun_of(target))}."
    looks = Description(noun_of(target), tuple(shown))
    return f"Seen closely, it is {indefinite(looks, facts.words)}."


def noun_of(node: Node) -> str:
    return noun_for(node.label) if can_be_said(node.label) else node.level


def listed(nodes: Iterable[Node]) -> str:
    return joined([several(count, noun) for noun, count in Counter(map(noun_of, nodes)).items()])
