"""Reasoning questions from the cases in reasoning_types.yaml, with their steps."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from scenebench.core.questions import ReasoningStep
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.balance import (
    LOOSE,
    STOREYS_APART,
    UNNAMED,
    UNSEEN,
    UNSURE,
    Candidate,
    Candidates,
    Rejected,
)
from scenebench.qa_gen.context import QuestionContext, is_confusing
from scenebench.qa_gen.descriptions import Description, Match, Reference, indefinite, noun_for
from scenebench.qa_gen.english import capitalized, is_plural, joined, several, spelled, with_article
from scenebench.qa_gen.facts import Evidence, SceneFacts, can_be_said, evidence_for
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.reasoning_types import SLOT, STEPS, Case
from scenebench.qa_gen.visibility import LOOK_FOR
from scenebench.qa_gen.words import FREE_KINDS

_NEIGHBOUR_M = 1.0
_FOUND = {
    "only": "The one thing that fits the question is {target}.",
    "nearest": "The candidates are {rivals}. The nearest to {anchor} is {target}.",
    "largest": "The candidates are {rivals}. The largest is {target}.",
    "highest": "The candidates are {rivals}. The one that stands highest is {target}.",
    "count": "There are {rivals}, starting with {target}.",
}

_ANCHORS = 12
_ANCHOR_HEIGHT_M, _ANCHOR_SIZE_M = 1.2, 1.5
_NEARER_M, _HIGHER_M, _LARGER_SHARE = 0.5, 0.3, 0.35
_APART_M = 0.3


def seven_steps(
    namer: Namer,
    case: Case,
    target: Node,
    rivals: Sequence[Node],
    anchor: Reference | None,
    answer: str,
) -> tuple[ReasoningStep, ...]:
    """Write the seven reasoning steps, mentioning only what the video shows."""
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


def _neighbours(facts: SceneFacts, target: Node) -> tuple[str, list[Node]]:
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


def _details(facts: SceneFacts, target: Node) -> str:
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


def reasoning(context: QuestionContext) -> Candidates:
    yield from context.proposals.reasoning
    for kind in context.reasoning_types:
        for case in kind.cases:
            for room, anchor in _settings(context, case):
                found = _candidate(context, case, room, anchor)
                if isinstance(found, Candidate):
                    yield replace(found, type=kind.key, topic=kind.key)
                elif found:
                    yield found


def _settings(
    context: QuestionContext, case: Case
) -> Iterator[tuple[Node | None, Reference | None]]:
    facts = context.facts
    is_one_room = len(facts.rooms) <= 1 and facts.on_one_storey(facts.boxes)
    whole = "{room}" not in case.question or is_one_room
    anchors: list[Reference | None] = [None]
    if case.pick == "nearest":
        standing = [
            name
            for name in context.references
            if not name.description.landmark and _can_stand_by(facts, name.node)
        ]
        anchors = [*context.rng.sample(standing, min(_ANCHORS, len(standing)))]
    for room in [None] if whole else facts.nameable_rooms:
        yield from ((room, anchor) for anchor in anchors)


def _can_stand_by(facts: SceneFacts, node: Node) -> bool:
    box = facts.boxes[node]
    return (
        box.center[2] - facts.floor_m(node) < _ANCHOR_HEIGHT_M and box.size.max() < _ANCHOR_SIZE_M
    )


def _candidate(
    context: QuestionContext, case: Case, room: Node | None, anchor: Reference | None
) -> Candidate | Rejected | None:
    """Return the case's candidate, or None if the scene has nothing for it."""
    facts = context.facts
    fits: dict[Node, Match] = {}
    for thing in case.things:
        for node, fit in facts.fitting(Description(thing, case.traits, room)).items():
            fits[node] = max(fit, fits.get(node, fit))
    if not fits or (len(fits) == 1) != (case.pick == "only"):
        return None
    if Match.PERHAPS in fits.values() or not fits.keys() <= facts.boxes.keys():
        return UNSURE
    rivals = list(fits)
    target = _pick(facts, case.pick, rivals, anchor)
    if isinstance(target, Rejected):
        return target
    needs = list(evidence_for(rivals, Description("", case.traits)))
    if anchor:
        needs += evidence_for([anchor.node], anchor.description)
    filled = _answer_slots(context, case, target, anchor)
    if isinstance(filled, Rejected):
        return filled
    slots, needs = filled[0] | {"count": spelled(len(rivals))}, needs + filled[1]
    if not all(facts.shows(*need) for need in needs):
        return UNSEEN
    slots["room"] = f"the {plain_label(room.label)}" if room else "this room"
    slots["anchor"] = anchor.text if anchor else ""
    question, answer = (
        SLOT.sub(lambda slot: slots[slot[1]], text) for text in (case.question, case.answer)
    )
    answer = capitalized(answer)
    told = [kind for kind in FREE_KINDS if kind in slots] + [kind for kind, _ in case.traits]
    return Candidate(
        "text",
        question,
        answer,
        [*([anchor.node] if anchor else []), *(rivals if case.pick == "count" else [target])],
        needs,
        topic=None,
        attribute_kind=next(iter(told), None),
        needs_review=any(map(facts.may_be_incomplete, case.things)),
        reasoning=seven_steps(context.namer, case, target, rivals, anchor, answer),
    )


def _pick(
    facts: SceneFacts, pick: str, rivals: list[Node], anchor: Reference | None
) -> Node | Rejected:
    def clear_best(score: Callable[[Node], float], margin: float) -> Node | Rejected:
        *_, second, best = sorted(rivals, key=score)
        return best if score(best) - score(second) >= margin else Rejected("a near tie")

    if anchor:
        gaps = facts.gaps(anchor.node)
        nearest = min(rivals, key=gaps.__getitem__)
        if gaps[nearest] < _APART_M or facts.place(nearest) != facts.place(anchor.node):
            return Rejected("too close together, or in different rooms")
        if not facts.boxes_are_tight(anchor.node, nearest):
            return LOOSE
        return clear_best(lambda node: -gaps[node], _NEARER_M)
    if pick == "highest":
        if not facts.on_one_storey(rivals):  # highest in the house, or over its own floor?
            return STOREYS_APART
        return clear_best(lambda node: facts.boxes[node].corners()[:, 2].min(), _HIGHER_M)
    if pick == "largest":
        areas = {node: math.prod(sorted(facts.boxes[node].size)[1:]) for node in rivals}
        return clear_best(areas.__getitem__, _LARGER_SHARE * max(areas.values()))
    return rivals[0]


def _answer_slots(
    context: QuestionContext, case: Case, target: Node, anchor: Reference | None
) -> tuple[dict[str, str], list[Evidence]] | Rejected:
    facts, wanted = context.facts, SLOT.findall(case.answer)
    slots: dict[str, str] = {}
    needs: list[Evidence] = []
    if "target" in wanted:
        name = context.namer.fullest_name(target)
        if name is None or (anchor and is_confusing([name, anchor])):
            return UNNAMED
        if not name.description.landmark and set(name.description.traits) <= set(case.traits):
            return Rejected("the answer could be given blind")
        slots["target"] = name.text
        needs += evidence_for([target], name.description)
    if "location" in wanted:
        room = facts.enclosing(target, "room")
        if room is None or room not in facts.nameable_rooms:
            return UNNAMED
        slots["location"] = f"the {plain_label(room.label)}"
    traits = dict(facts.matcher.traits(target))
    for kind in (kind for kind in FREE_KINDS if kind in wanted):
        if kind not in traits:
            return UNSURE
        bare = kind == "text" or is_plural(traits[kind])
        slots[kind] = traits[kind] if bare else with_article(traits[kind])
        needs.append((target, LOOK_FOR[kind]))
    return slots, needs
