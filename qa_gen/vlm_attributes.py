"""A model proposes attributes for existence questions, counted subsets and names.

It chooses only the attribute. The sentence and the key come from the code that the rules use.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from scenebench.core.scene import Node
from scenebench.core.threads import map_in_threads
from scenebench.models.interface import (
    ChatModel,
    Message,
    Picture,
    Schema,
    encode,
    object_schema,
    read_object,
)
from scenebench.models.prompts import Prompt
from scenebench.qa_gen.balance import Candidate, Rejected
from scenebench.qa_gen.descriptions import Description, Reference
from scenebench.qa_gen.facts import SceneFacts, can_be_said
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.types.objects import count_candidate, existence_candidate
from scenebench.qa_gen.words import ATTRIBUTE_KINDS
from scenebench.tours.video import read_frames

FAILED = Rejected("model: the request failed")

_TRAIT = object_schema(
    kind={"type": "string", "enum": list(ATTRIBUTE_KINDS)},
    value={"type": "string", "maxLength": 32},
)
_CROP_MARGIN = 0.15


@dataclass(frozen=True)
class ModelWriter:
    model: ChatModel
    concurrency: int
    prompts: dict[str, Prompt]

    def ask_all(
        self, requests: Sequence[tuple[Sequence[Picture], str]], schema: Schema
    ) -> list[dict[str, Any] | Rejected]:
        """Return the JSON object in reply to each set of pictures with its text."""

        def ask(request: tuple[Sequence[Picture], str]) -> dict[str, Any] | Rejected:
            pictures, text = request
            completion = self.model.ask([Message("user", (*pictures, text))], schema=schema)
            if completion.outcome == "failed":
                return FAILED
            if completion.outcome != "ok":
                return Rejected(f"model: the reply was {completion.outcome}")
            return read_object(completion.text) or Rejected("model: the reply is not JSON")

        numbers = range(len(requests))
        replies = dict(map_in_threads(lambda n: ask(requests[n]), [numbers], self.concurrency))
        return [replies[n] for n in numbers]


def described(node: Node) -> str:
    attributes = ", ".join(f"{kind}: {value}" for kind, value in node.attributes.items())
    parts = [f"{node.label}.", node.description, attributes and f"({attributes})"]
    return " ".join(filter(None, parts))


def bulleted(nodes: Iterable[Node]) -> str:
    return "\n".join(f"- {described(node)}" for node in nodes) or "(none)"


def propose_existence(
    asker: ModelWriter, facts: SceneFacts, rng: Random, most: int
) -> Iterator[Description | Rejected]:
    labels = _categories(facts, rng, most, least_members=1)
    replies = asker.ask_all(
        _requests(asker, "existence", facts, labels), object_schema(yes=_TRAIT, no=_TRAIT)
    )
    for label, reply in zip(labels, replies, strict=True):
        if isinstance(reply, Rejected):
            yield reply
            continue
        for answer in ("yes", "no"):
            proposed = _description(facts, label, reply.get(answer))
            checked = (
                proposed if isinstance(proposed, Rejected) else existence_candidate(facts, proposed)
            )
            if isinstance(checked, Candidate) and checked.answer != answer:
                checked = Rejected("the scene gives the other answer")
            yield proposed if isinstance(checked, Candidate) else _models(checked)


def propose_subsets(
    asker: ModelWriter, facts: SceneFacts, rng: Random, most: int
) -> Iterator[Description | Rejected]:
    labels = _categories(facts, rng, most, least_members=2)
    replies = asker.ask_all(_requests(asker, "subset", facts, labels), _TRAIT)
    for label, reply in zip(labels, replies, strict=True):
        if isinstance(reply, Rejected):
            yield reply
            continue
        proposed = _description(facts, label, reply)
        checked = proposed if isinstance(proposed, Rejected) else count_candidate(facts, proposed)
        yield proposed if isinstance(checked, Candidate) else _models(checked)


def propose_names(
    asker: ModelWriter, namer: Namer, video: Path, rng: Random, most: int
) -> Iterator[Reference | Rejected]:
    """Have the model name objects that share their category, from a picture of each."""
    facts = namer.facts
    kin = {node: facts.fitting(Description(node.label)) for node in facts.objects}
    nodes = [
        node
        for node in facts.objects
        if len(kin[node]) > 1
        and facts.shows(node)
        and can_be_said(node.label)
        and facts.matcher.traits(node)
    ]
    nodes = rng.sample(nodes, min(most, len(nodes)))
    prompt, crops = asker.prompts["reference"], _crops(facts, video, nodes)
    requests = [
        (
            [crops[node]],
            prompt.fill(
                target=described(node), others=bulleted(n for n in kin[node] if n is not node)
            ),
        )
        for node in nodes
    ]
    for node, reply in zip(nodes, asker.ask_all(requests, _TRAIT), strict=True):
        if isinstance(reply, Rejected):
            yield reply
        elif isinstance(proposed := _description(facts, node.label, reply), Rejected):
            yield _models(proposed)
        elif name := namer.checked(node, proposed):
            yield replace(name, source=asker.model.name)
        else:
            yield Rejected("model: the expression does not fit the object alone")


def _categories(facts: SceneFacts, rng: Random, most: int, least_members: int) -> list[str]:
    members = {label: facts.fitting(Description(label)) for label in facts.labels}
    labels = [
        label
        for label, nodes in members.items()
        if len(nodes) >= least_members and any(map(facts.matcher.traits, nodes))
    ]
    return rng.sample(labels, min(most, len(labels)))


def _requests(
    asker: ModelWriter, prompt: str, facts: SceneFacts, labels: Sequence[str]
) -> list[tuple[Sequence[Picture], str]]:
    traits = {trait for node in facts.objects for trait in facts.matcher.traits(node)}
    elsewhere = ", ".join(value for _, value in sorted(traits))
    fill = asker.prompts[prompt].fill
    return [
        (
            (),
            fill(
                category=label,
                objects=bulleted(facts.fitting(Description(label))),
                elsewhere=elsewhere,
            ),
        )
        for label in labels
    ]


def _description(facts: SceneFacts, label: str, reply: Any) -> Description | Rejected:
    if isinstance(reply, dict) and isinstance(reply.get("value"), str):
        kind = str(reply.get("kind")).strip().lower().replace("colour", "color")
        if trait := facts.matcher.trait(kind, reply["value"]):
            return Description(label, (trait,))
    return Rejected("not an attribute that can be asked about")


def _models(rejected: Rejected) -> Rejected:
    return Rejected(f"model: {rejected.reason}")


def _crops(facts: SceneFacts, video: Path, nodes: Sequence[Node]) -> dict[Node, Picture]:
    views = {node: facts.visibility.best_view[node.id] for node in nodes}
    frames, crops = sorted({frame for frame, _ in views.values()}), {}
    for frame, rgb in zip(frames, read_frames(video, frames), strict=False):
        for node, (best, (left, top, right, bottom)) in views.items():
            if best == frame:
                pad = 8 + int(_CROP_MARGIN * max(right - left, bottom - top))
                crops[node] = encode(
                    rgb[max(top - pad, 0) : bottom + pad, max(left - pad, 0) : right + pad]
                )
    return crops
