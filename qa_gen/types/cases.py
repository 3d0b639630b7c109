"""Reasoning questions in fixed words, from the cases in reasoning_types.yaml."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from scenebench.core.questions import ReasoningStep
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.balance import (
    LOOSE,
    STOREYS_APART,
    UNNAMED,
    UNSEEN,
    UNSURE,
    WITHHELD,
    Candidate,
    Candidates,
    Rejected,
)
from scenebench.qa_gen.context import QuestionContext, is_confusing
from scenebench.qa_gen.descriptions import Description, Match, Reference, indefinite
from scenebench.qa_gen.english import capitalized, is_plural, spelled, with_article
from scenebench.qa_gen.facts import Evidence, SceneFacts, evidence_for
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.reasoning_types import SLOT, Case, ReasoningType
from scenebench.qa_gen.traces import (
    details,
    in_seven_steps,
    listed,
    neighbours,
    noun_of,
    whereabouts,
)
from scenebench.qa_gen.visibility import LOOK_FOR
from scenebench.qa_gen.words import FREE_KINDS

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


def _steps(
    namer: Namer,
    case: Case,
    target: Node,
    rivals: Sequence[Node],
    anchor: Reference | None,
    answer: str,
) -> tuple[ReasoningStep, ...]:
    """Write the seven reasoning steps, mentioning only what the video shows."""
    facts, name = namer.facts, namer.name(target)
    where, places = whereabouts(facts, target)
    kind_of_thing = indefinite(Description(noun_of(target), case.traits), facts.words)
    found = _FOUND[case.pick].format(
        rivals=listed(rivals),
        target=name.text if name and case.pick != "only" else kind_of_thing,
        anchor=anchor and anchor.text,
    )
    compared = [*rivals, *([anchor.node] if anchor else [])]
    return in_seven_steps(
        facts,
        (f"The place to look is {where}.", places),
        (found, [target]),
        neighbours(facts, target),
        (details(facts, target), [target]),
        (case.inference, compared),
        (f"Taken together: {answer[0].lower()}{answer[1:]}", [target]),
    )


def from_cases(context: QuestionContext, kind: ReasoningType) -> Candidates:
    """Yield the candidates of a type's cases. One is asked of a scene."""
    for case in kind.cases:
        for room, anchor in _settings(context, case):
            found = _candidate(context, case, room, anchor)
            if isinstance(found, Candidate):
                is_withheld = any(node in context.facts.withheld for node, _ in found.needs)
                yield WITHHELD if is_withheld else replace(found, type=kind.key, topic=kind.key)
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
        reasoning=partial(_steps, context.namer, case, target, rivals, anchor, answer),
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
