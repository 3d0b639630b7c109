"""A model writes reasoning questions, whose claims are checked against the scene."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from scenebench.core.questions import ReasoningStep, sample_frames
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.models.interface import encode, object_schema
from scenebench.qa_gen.balance import Candidate, Candidates, Rejected
from scenebench.qa_gen.context import Proposals
from scenebench.qa_gen.descriptions import Description, Match
from scenebench.qa_gen.english import plural
from scenebench.qa_gen.facts import Evidence, SceneFacts, evidence_for
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.reasoning_types import STEPS, ReasoningType
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.qa_gen.vlm_attributes import (
    ModelWriter,
    described,
    propose_existence,
    propose_names,
    propose_subsets,
)
from scenebench.tours.video import read_frames

_QUOTED = re.compile(r'["\u201c]([^"\u201d]+)["\u201d]')
_NARROWED = re.compile(
    r" (in|on|by|of|near\w*|next|beside|under|above|behind|with|that|which|\w+ing)\b"
)

_KEYS = [name.lower().replace(" ", "_") for name in STEPS]
_TEXT = {"type": "string"}
_STEP = object_schema(text=_TEXT, nodes={"type": "array", "items": _TEXT})
SCHEMA = object_schema(question=_TEXT, **dict.fromkeys(_KEYS, _STEP), answer=_TEXT)

_BACKSTAGE = re.compile(
    r"\b(ids?|overlays?|nodes?|hierarchy|(frame|image|object|item)s? #?\d+)\b|#\d|[\[\]{}<>]", re.I
)
_LONGEST = 600

PROMPTS = ("existence", "subset", "reference", "reasoning")

Proposal = TypeVar("Proposal")


def mentions(facts: SceneFacts, text: str, node: Node) -> bool:
    names = (node.label, *facts.words.vocabulary.lineage(node.label))
    heads = {word for name in names for word in plain_label(name).split()[-1:]}
    return not heads.union(map(plural, heads)).isdisjoint(re.findall(r"\w+", text.lower()))


def checked_claims(
    facts: SceneFacts, question: str, statements: Sequence[str], objects: Sequence[Node]
) -> list[Evidence] | str:
    """Return what the video must show for the texts to hold, or what is wrong with them.

    `objects` are those that the reasoning is tied to.
    """
    needs: list[Evidence] = [(node, "seen") for node in objects]
    for text in (question, *statements):
        for quoted in _QUOTED.findall(text):
            trait = ("text", quoted.strip(" .,"))
            bearers = [node for node in objects if facts.matcher.has(node, trait) is Match.YES]
            if not bearers:
                return "it quotes words that its objects do not bear"
            needs.append((bearers[0], "text"))
        for description, is_bare_definite in _noun_phrases(facts, _QUOTED.sub("", text)):
            fitting = facts.fitting(description)
            sure = [node for node in fitting if fitting[node] is Match.YES]
            if not (sure if description.traits else fitting):
                return "it describes something that the scene does not hold"
            if text is question and is_bare_definite and len(fitting) > 1:
                return "the question could mean several objects"
            if description.traits:
                needs += evidence_for([n for n in sure if n in objects] or sure[:1], description)
    pictured = [node for node in objects if "depicts" in dict(facts.matcher.traits(node))]
    words = " ".join([question, *statements]).lower()
    named = (n for n in pictured if dict(facts.matcher.traits(n))["depicts"] in words)
    return [*needs, *((node, "depicts") for node in named)]


def _noun_phrases(facts: SceneFacts, text: str) -> Iterator[tuple[Description, bool]]:
    """Yield each category that is named, and whether it is "the" one with nothing to narrow it."""
    vocabulary = facts.words.vocabulary
    known = {*vocabulary.synonyms.values(), *vocabulary.parents, *map(plain_label, facts.labels)}
    nouns = {form: name for name in sorted(known) for form in (plural(name), name)}
    adjectives = {
        word: (kind, value)
        for kind, table in facts.words.values.items()
        for word, value in table.items()
        if word not in ("on", "off") and value != "plain"
    }
    noun, adjective = (
        "|".join(map(re.escape, sorted(t, key=len, reverse=True))) for t in (nouns, adjectives)
    )
    plain = plain_label(text)
    pattern = rf"\b(the )?((?:(?:{adjective}),? )*?)({noun})\b(?! (?:area|room|group|set|wall))"
    for match in re.finditer(pattern, plain):
        traits = tuple(adjectives[word] for word in re.findall(rf"\b(?:{adjective})\b", match[2]))
        is_one = bool(match[1]) and nouns[match[3]] == match[3]
        yield (
            Description(nouns[match[3]], traits),
            is_one and not _NARROWED.match(plain, match.end()),
        )


def propose_reasoning(
    asker: ModelWriter, facts: SceneFacts, video: Path, types: Sequence[ReasoningType], frames: int
) -> Candidates:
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


def _outline(facts: SceneFacts, parent: str | None, depth: int) -> Iterator[str]:
    for node in facts.children[parent]:
        shown = node.level != "object" or facts.shows(node)
        if shown:
            yield f"{'  ' * depth}[{node.id}] {described(node)}{_storey_note(facts, node)}"
        yield from _outline(facts, node.id, depth + shown)


def _storey_note(facts: SceneFacts, node: Node) -> str:
    if node.level != "room" or node.box is None or len(facts.floors_m) == 1:
        return ""
    return f" (storey {facts.storey(node) + 1} of {len(facts.floors_m)}, counted from the lowest)"


def _checked(facts: SceneFacts, reply: dict[str, Any], key: str, source: str) -> Candidate | str:
    """Return the draft, or what is wrong with it."""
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
    return Candidate(
        *("text", question, answer, tied[2], needs, key),
        needs_review=any(facts.may_be_incomplete(node.label) for node in tied[2]),
        source=source,
        type=key,
        reasoning=lambda: tuple(steps),
    )


def _hierarchy_fault(facts: SceneFacts, tied: list[list[Node]], identification: str) -> str | None:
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


def propose(
    asker: ModelWriter,
    namer: Namer,
    video: Path,
    wanted: Collection[str],
    types: Sequence[ReasoningType],
    settings: QuestionSettings,
    reject: Callable[[str, Rejected], None],
) -> Proposals:
    """Return what passed the checks for the wanted types of question. Names go to `namer`."""
    facts, most = namer.facts, settings.model_requests
    seed = f"{settings.seed} {facts.scene.stored.name}"

    def kept(row: str, proposals: Iterable[Proposal | Rejected], needed: bool) -> list[Proposal]:
        good = []
        for proposal in proposals if needed else ():
            if isinstance(proposal, Rejected):
                reject(row, proposal)
            else:
                good.append(proposal)
        return good

    names = propose_names(asker, namer, video, Random(seed), most)
    needs_names = bool(set(wanted) - {"existence", "object_count"})
    namer.proposed = {name.node: name for name in kept("names", names, needs_names)}
    existence = propose_existence(asker, facts, Random(seed), most)
    subsets = propose_subsets(asker, facts, Random(seed), most)
    reasoning = propose_reasoning(asker, facts, video, types[:most], settings.model_frames)
    return Proposals(
        asker.model.name,
        kept("existence", existence, "existence" in wanted),
        kept("object_count", subsets, "object_count" in wanted),
        kept("reasoning", reasoning, "reasoning" in wanted),
    )
