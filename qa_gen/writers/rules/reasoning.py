"""Questions with seven steps of reasoning, from the cases in reasoning_types.yaml."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from scenebench.qa_gen.english import capitalized, is_plural, spelled, with_article
from scenebench.qa_gen.reasoning_types import SLOT, Case
from scenebench.qa_gen.words import FREE_KINDS
from scenebench.qa_gen.writers.description import Description, Name
from scenebench.qa_gen.writers.drafts import (
    LOOSE,
    STOREYS_APART,
    UNNAMED,
    UNSEEN,
    UNSURE,
    Brief,
    Draft,
    Drafts,
    Rejected,
    is_muddled,
)
from scenebench.qa_gen.writers.facts import Facts, Need, needs_of
from scenebench.qa_gen.writers.matching import Fit
from scenebench.qa_gen.writers.sightings import LOOK_FOR
from scenebench.qa_gen.writers.steps import seven_steps
from scenebench.scene.nodes import Node
from scenebench.scene.vocabulary import plain_label

_ANCHORS = 12
_ANCHOR_HEIGHT_M, _ANCHOR_SIZE_M = 1.2, 1.5
_NEARER_M, _HIGHER_M, _LARGER_SHARE = 0.5, 0.3, 0.35
_APART_M = 0.3


def write(brief: Brief) -> Drafts:
    yield from brief.proposals.reasoning
    for kind in brief.reasoning_types:
        for case in kind.cases:
            for room, anchor in _settings(brief, case):
                found = _draft(brief, case, room, anchor)
                if isinstance(found, Draft):
                    yield replace(found, type=kind.key, topic=kind.key)
                elif found:
                    yield found


def _settings(brief: Brief, case: Case) -> Iterator[tuple[Node | None, Name | None]]:
    facts = brief.facts
    is_one_room = len(facts.rooms) <= 1 and facts.on_one_storey(facts.boxes)
    whole = "{room}" not in case.question or is_one_room
    anchors: list[Name | None] = [None]
    if case.pick == "nearest":
        standing = [
            name
            for name in brief.names()[0]
            if not name.description.landmark and _can_stand_by(facts, name.node)
        ]
        anchors = [*brief.rng.sample(standing, min(_ANCHORS, len(standing)))]
    for room in [None] if whole else facts.nameable_rooms:
        yield from ((room, anchor) for anchor in anchors)


def _can_stand_by(facts: Facts, node: Node) -> bool:
    box = facts.boxes[node]
    return (
        box.center[2] - facts.floor_m(node) < _ANCHOR_HEIGHT_M and box.size.max() < _ANCHOR_SIZE_M
    )


def _draft(
    brief: Brief, case: Case, room: Node | None, anchor: Name | None
) -> Draft | Rejected | None:
    """None where the scene has nothing for the case."""
    facts = brief.facts
    fits: dict[Node, Fit] = {}
    for thing in case.things:
        for node, fit in facts.fitting(Description(thing, case.traits, room)).items():
            fits[node] = max(fit, fits.get(node, fit))
    if not fits or (len(fits) == 1) != (case.pick == "only"):
        return None
    if Fit.PERHAPS in fits.values() or not fits.keys() <= facts.boxes.keys():
        return UNSURE
    rivals = list(fits)
    target = _pick(facts, case.pick, rivals, anchor)
    if isinstance(target, Rejected):
        return target
    needs = list(needs_of(rivals, Description("", case.traits)))
    if anchor:
        needs += needs_of([anchor.node], anchor.description)
    filled = _answer_slots(brief, case, target, anchor)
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
    return Draft(
        "text",
        question,
        answer,
        [*([anchor.node] if anchor else []), *(rivals if case.pick == "count" else [target])],
        needs,
        topic=None,
        attribute_kind=next(iter(told), None),
        needs_review=any(map(facts.may_be_incomplete, case.things)),
        reasoning=seven_steps(brief.namer, case, target, rivals, anchor, answer),
    )


def _pick(facts: Facts, pick: str, rivals: list[Node], anchor: Name | None) -> Node | Rejected:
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
    brief: Brief, case: Case, target: Node, anchor: Name | None
) -> tuple[dict[str, str], list[Need]] | Rejected:
    facts, wanted = brief.facts, SLOT.findall(case.answer)
    slots: dict[str, str] = {}
    needs: list[Need] = []
    if "target" in wanted:
        name = brief.namer.fullest_name(target)
        if name is None or (anchor and is_muddled([name, anchor])):
            return UNNAMED
        if not name.description.landmark and set(name.description.traits) <= set(case.traits):
            return Rejected("the answer could be given blind")
        slots["target"] = name.text
        needs += needs_of([target], name.description)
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
