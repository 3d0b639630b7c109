"""The four writers that use a model, run for one scene."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from random import Random
from typing import TypeVar

from scenebench.qa_gen.reasoning_types import ReasoningType
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.qa_gen.writers.drafts import Proposals, Rejected
from scenebench.qa_gen.writers.naming import Namer
from scenebench.qa_gen.writers.vlm.asking import Asker
from scenebench.qa_gen.writers.vlm.attributes import (
    propose_existence,
    propose_names,
    propose_subsets,
)
from scenebench.qa_gen.writers.vlm.reasoning import propose_reasoning

PROMPTS = ("existence", "subset", "reference", "reasoning")

Proposal = TypeVar("Proposal")


def propose(
    asker: Asker,
    namer: Namer,
    video: Path,
    wanted: Collection[str],
    types: Sequence[ReasoningType],
    settings: QuestionSettings,
    reject: Callable[[str, Rejected], None],
) -> Proposals:
    """What passed the checks for the wanted types of question. Names go to `namer`."""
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
