"""The keys of reasoning questions that follow a case in reasoning_types.yaml, recomputed."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from scenebench.core.questions import answer_text
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.keys import TIE_M, Derivation
from scenebench.qa_gen.audit.parsing import Phrase, tidy
from scenebench.qa_gen.audit.scene import any_of, is_true, underside_m
from scenebench.qa_gen.english import spelled
from scenebench.qa_gen.reasoning_types import SLOT, STEPS, Case, ReasoningType


def check_reasoning(derivation: Derivation, types: Sequence[ReasoningType]) -> bool:
    """Return whether the question is one of the cases."""
    text = tidy(derivation.question.question)
    for case in (case for kind in types for case in kind.cases):
        if asked := _pattern(case.question).fullmatch(text):
            _check_case(derivation, case, asked.groupdict())
            return True
    return False


def check_steps(derivation: Derivation) -> None:
    steps = derivation.question.reasoning
    if steps and tuple(step.step for step in steps) != STEPS:
        derivation.flag("unsupported_key", "its reasoning is not in the seven steps")
    for step in steps:
        if not step.nodes or not derivation.world.nodes.keys() >= set(step.nodes):
            derivation.flag("wrong_objects", f"{step.step} is not tied to nodes of the scene")


@cache
def _pattern(template: str) -> re.Pattern[str]:
    parts = SLOT.split(tidy(template))
    return re.compile(
        "".join(f"(?P<{p}>.+?)" if i % 2 else re.escape(p) for i, p in enumerate(parts))
    )


def _check_case(derivation: Derivation, case: Case, asked: dict[str, str]) -> None:
    room = asked.get("room", "this room")
    if asked.get("room") == "this room" and (
        sum(n.level == "room" for n in derivation.world.scene.nodes) > 1
        or derivation.world.spans_storeys()
    ):
        raise Stop("ambiguous_reference", "there are several rooms that could be 'this room'")
    within = None if room == "this room" else room.removeprefix("the ")
    each = [
        derivation.candidates(Phrase(thing, thing, case.traits, within)) for thing in case.things
    ]
    found = {node: any_of(one.get(node, False) for one in each) for one in each for node in one}
    if None in found.values():
        raise Stop("unsupported_key", "it is open which objects are in question")
    if not found or (case.pick == "only" and len(found) > 1):
        raise Stop("ambiguous_reference", f"{len(found)} objects fit the question")
    derivation.must_see(found, (kind for kind, _ in case.traits))
    anchors = [derivation.the_one(asked["anchor"])] if "anchor" in asked else []
    target = _target(derivation, case.pick, list(found), anchors)
    counted = case.pick == "count"
    derivation.expect_objects([*anchors, *(found if counted else [target])], ordered=not counted)
    answer = tidy(answer_text(derivation.question))
    told = _pattern(case.answer).fullmatch(answer)
    for slot in SLOT.findall(case.answer):
        fact = _fact(derivation, slot, target, len(found))
        if slot in ("text", "depicts"):
            derivation.must_see([target], [slot])
        try:
            agrees = told and _agrees(derivation, slot, told[slot], target, len(found))
        except Stop as stop:
            if stop.flag != "unchecked":
                raise
            agrees = None
        mentioned = re.search(rf"\b{re.escape(fact)}\b", plain_label(answer))
        if agrees is None and (mentioned or (counted and re.search(rf"\b{len(found)}\b", answer))):
            derivation.flag(
                "unchecked", f"the answer mentions {fact!r}, in words that the audit cannot read"
            )
        elif not agrees:
            derivation.flag("wrong_key", f"the scene gives {fact!r} (object {target.id})")


def _target(derivation: Derivation, pick: str, nodes: list[Node], anchors: list[Node]) -> Node:
    boxes = list(map(derivation.world.box, nodes))
    if pick == "nearest":
        scores = [-derivation.world.gap(anchors[0], node) for node in nodes]
    elif pick == "highest":
        scores = list(map(underside_m, boxes))
    elif pick == "largest":
        scores = [np.log(max(box.size * np.roll(box.size, 1)) + 1e-9) for box in boxes]
    else:
        return nodes[0]
    if sum(score > max(scores) - TIE_M for score in scores) > 1:
        derivation.flag("borderline", f"two objects are about equally {pick}")
    best = nodes[scores.index(max(scores))]
    compared = {"nearest": [*anchors, best], "highest": nodes}.get(pick)
    if compared and derivation.world.spans_storeys(compared):
        raise Stop("unsupported_key", f"which is {pick} is judged across storeys")
    return best


def _fact(derivation: Derivation, slot: str, target: Node, count: int) -> str:
    """Return the words that any right answer has in this slot."""
    room = derivation.world.room_of(target)
    facts = {
        "count": spelled(count),
        "target": derivation.world.words.vocabulary.spoken(target.label),
        "location": room and room.label,
    }
    if not (fact := facts.get(slot) or target.attributes.get(slot)):
        raise Stop("unsupported_key", f"the {slot} of object {target.id} is unknown")
    return plain_label(str(fact))


def _agrees(derivation: Derivation, slot: str, told: str, target: Node, count: int) -> bool | None:
    """Return whether the answer fills the slot rightly; None if it may say more than that."""
    world = derivation.world
    if slot == "target":
        return derivation.the_one(told) is target
    if slot == "location":
        return world.room_called(told.removeprefix("the ")) is world.room_of(target)
    if slot == "count":
        return told in (spelled(count), str(count)) or None
    value = told.replace("_", " ") if slot == "text" else re.sub(r"^an? ", "", told)
    return is_true(target, slot, value, world.words)
