"""A model writes question, reasoning and answer from frames and the hierarchy."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scenebench.models.pictures import encode
from scenebench.models.structured import object_schema
from scenebench.qa_gen.reasoning_types import STEPS, ReasoningType
from scenebench.qa_gen.writers.drafts import Draft, Drafts, Rejected
from scenebench.qa_gen.writers.facts import Facts
from scenebench.qa_gen.writers.vlm.asking import Asker, described
from scenebench.qa_gen.writers.vlm.claims import checked_claims, mentions
from scenebench.records.frames import sample_frames
from scenebench.records.question import ReasoningStep
from scenebench.scene.nodes import Node
from scenebench.tours.decoding import read_frames

_KEYS = [name.lower().replace(" ", "_") for name in STEPS]
_TEXT = {"type": "string"}
_STEP = object_schema(text=_TEXT, nodes={"type": "array", "items": _TEXT})
SCHEMA = object_schema(question=_TEXT, **dict.fromkeys(_KEYS, _STEP), answer=_TEXT)

_BACKSTAGE = re.compile(
    r"\b(ids?|overlays?|nodes?|hierarchy|(frame|image|object|item)s? #?\d+)\b|#\d|[\[\]{}<>]", re.I
)
_LONGEST = 600


def propose_reasoning(
    asker: Asker, facts: Facts, video: Path, types: Sequence[ReasoningType], frames: int
) -> Drafts:
    shown = sorted(facts.sampled)
    chosen = [shown[index] for index in sample_frames(len(shown), frames)]
    pictures = [encode(rgb) for rgb in read_frames(video, chosen)]
    hierarchy = "\n".join(_outline(facts, None, 0))
    fill = asker.prompts["reasoning"].fill
    requests = [(pictures, fill(type=t.name, about=t.about, hierarchy=hierarchy)) for t in types]
    for kind, reply in zip(types, asker.ask_all(requests, SCHEMA), strict=True):
        if isinstance(reply, Rejected):
            yield reply
        else:
            found = _checked(facts, reply, kind.key, asker.model.name)
            yield Rejected(f"model: {found}") if isinstance(found, str) else found


def _outline(facts: Facts, parent: str | None, depth: int) -> Iterator[str]:
    for node in facts.children[parent]:
        shown = node.level != "object" or facts.shows(node)
        if shown:
            yield f"{'  ' * depth}[{node.id}] {described(node)}{_storey_note(facts, node)}"
        yield from _outline(facts, node.id, depth + shown)


def _storey_note(facts: Facts, node: Node) -> str:
    if node.level != "room" or node.box is None or len(facts.floors_m) == 1:
        return ""
    return f" (storey {facts.storey(node) + 1} of {len(facts.floors_m)}, counted from the lowest)"


def _checked(facts: Facts, reply: dict[str, Any], key: str, source: str) -> Draft | str:
    """The draft, or what is wrong with it."""
    question, answer = _sentence(reply.get("question")), _sentence(reply.get("answer"))
    if not question:
        return "no question was offered"
    steps = [_step(name, reply.get(field)) for name, field in zip(STEPS, _KEYS, strict=True)]
    texts = [question, *(step.text for step in steps)]
    if not answer or not question.endswith("?") or any(len(text.split()) < 4 for text in texts):
        return "the question, the answer or a step is missing"
    if len(set(texts)) < len(texts) or answer.lower().rstrip(".") in question.lower():
        return "it repeats itself"
    if any(_BACKSTAGE.search(text) for text in (*texts, answer)):
        return "it mentions ids or frames"
    if not all(step.nodes and facts.by_id.keys() >= set(step.nodes) for step in steps):
        return "a step is not tied to nodes of the scene"
    tied = [[facts.by_id[id] for id in step.nodes] for step in steps]
    if fault := _hierarchy_fault(facts, tied, steps[2].text):
        return fault
    objects = [node for nodes in tied for node in nodes if node.level == "object"]
    needs = checked_claims(facts, question, [*texts[1:], answer], objects)
    if isinstance(needs, str):
        return needs
    if not all(facts.shows(*need) for need in needs):
        return "the video does not show the evidence"
    return Draft(
        *("text", question, answer, tied[2], needs, key),
        needs_review=any(facts.may_be_incomplete(node.label) for node in tied[2]),
        source=source,
        type=key,
        reasoning=tuple(steps),
    )


def _hierarchy_fault(facts: Facts, tied: list[list[Node]], identification: str) -> str | None:
    overview, area, targets, adjacent, detail, *_ = tied
    if not all(
        node.level == "object" and mentions(facts, identification, node) for node in targets
    ):
        return "the target is not the object that the step names"
    above = {node for target in targets for node in facts.ancestors(target)}
    rooms = {facts.enclosing(target, "room") for target in targets}
    follows = (
        above.intersection(overview)
        and above.intersection(area)
        and all(node in rooms or facts.enclosing(node, "room") in rooms for node in adjacent)
        and set(detail).intersection([*targets, *adjacent])
    )
    return None if follows else "the steps do not follow the hierarchy"


def _step(name: str, written: Any) -> ReasoningStep:
    fields = written if isinstance(written, dict) else {}
    nodes = fields["nodes"] if isinstance(fields.get("nodes"), list) else []
    ids = dict.fromkeys(str(id).strip("[] ") for id in nodes)
    return ReasoningStep(name, _sentence(fields.get("text")), tuple(ids))


def _sentence(written: Any) -> str:
    text = " ".join(written.split()) if isinstance(written, str) else ""
    return text if text.isprintable() and len(text) <= _LONGEST else ""
