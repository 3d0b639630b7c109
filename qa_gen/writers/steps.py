"""The seven steps of a rule's reasoning, from the whole scene down to one object and back."""

from collections import Counter
from collections.abc import Iterable, Sequence

from scenebench.qa_gen.english import joined, several
from scenebench.qa_gen.reasoning_types import STEPS, Case
from scenebench.qa_gen.writers.description import Description, Name, indefinite, noun_for
from scenebench.qa_gen.writers.facts import Facts, can_be_said
from scenebench.qa_gen.writers.naming import Namer
from scenebench.qa_gen.writers.sightings import LOOK_FOR
from scenebench.records.question import ReasoningStep
from scenebench.scene.nodes import Node

_NEIGHBOUR_M = 1.0
_FOUND = {
    "only": "The one thing that fits the question is {target}.",
    "nearest": "The candidates are {rivals}. The nearest to {anchor} is {target}.",
    "largest": "The candidates are {rivals}. The largest is {target}.",
    "highest": "The candidates are {rivals}. The one that stands highest is {target}.",
    "count": "There are {rivals}, starting with {target}.",
}


def seven_steps(
    namer: Namer, case: Case, target: Node, rivals: Sequence[Node], anchor: Name | None, answer: str
) -> tuple[ReasoningStep, ...]:
    """Only what the video shows is mentioned."""
    facts, name = namer.facts, namer.name(target)
    above = facts.ancestors(target)
    root = above[-1:] or (target,)
    rooms = [
        r for r in facts.rooms if any(facts.shows(n) and facts.is_in(n, r) for n in facts.objects)
    ]
    places = [node for node in above if node.level in ("area", "room")]
    where = " of ".join(f"the {_noun(node)}" for node in places) or "the scene"
    kind_of_thing = indefinite(Description(_noun(target), case.traits), facts.words)
    found = _FOUND[case.pick].format(
        rivals=_listed(rivals),
        target=name.text if name and case.pick != "only" else kind_of_thing,
        anchor=anchor and anchor.text,
    )
    compared = [*rivals, *([anchor.node] if anchor else [])]
    steps: list[tuple[str, Sequence[Node]]] = [
        (f"The video goes round {_listed(rooms) or 'one space'}.", root),
        (f"The place to look is {where}.", places or root),
        (found, [target]),
        _neighbours(facts, target),
        (_details(facts, target), [target]),
        (case.inference, compared),
        (f"Taken together: {answer[0].lower()}{answer[1:]}", [target, *root]),
    ]
    return tuple(
        ReasoningStep(name, text, tuple(dict.fromkeys(node.id for node in nodes)))
        for name, (text, nodes) in zip(STEPS, steps, strict=True)
    )


def _neighbours(facts: Facts, target: Node) -> tuple[str, list[Node]]:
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
    parts = [f"{word} {_listed(nodes)}" for word, nodes in (("on", on), ("near", near)) if nodes]
    return f"It is {', '.join(parts) or 'set apart from other things'}.", [*on, *near] or [target]


def _details(facts: Facts, target: Node) -> str:
    shown = [
        trait for trait in facts.matcher.traits(target) if facts.shows(target, LOOK_FOR[trait[0]])
    ]
    if not shown:
        return f"Its shape marks it as {several(1, _noun(target))}."
    return (
        f"Seen closely, it is {indefinite(Description(_noun(target), tuple(shown)), facts.words)}."
    )


def _noun(node: Node) -> str:
    return noun_for(node.label) if can_be_said(node.label) else node.level


def _listed(nodes: Iterable[Node]) -> str:
    return joined([several(count, noun) for noun, count in Counter(map(_noun, nodes)).items()])
