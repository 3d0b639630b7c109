"""What a question type yields: candidate questions, and the reasons for rejecting others."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from scenebench.core.questions import Kind, ReasoningStep
from scenebench.core.scene import Node
from scenebench.qa_gen.facts import Evidence

BlindGains = Mapping[Hashable, float]
"""Ways of answering blind, each with what it would score on a question above a fair guess."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A true question that may or may not be asked."""

    kind: Kind
    question: str
    answer: str | float
    objects: Sequence[Node]
    needs: Sequence[Evidence]
    topic: Hashable  # one question is asked on each
    gains: BlindGains = field(default_factory=dict)
    options: tuple[str, ...] = ()
    unit: str | None = None
    attribute_kind: str | None = None
    needs_review: bool = False
    source: str = "rule"
    type: str | None = None  # where it is not the writer's own name
    reasoning: tuple[ReasoningStep, ...] = ()


@dataclass(frozen=True)
class Rejected:
    reason: str


Candidates = Iterator[Candidate | Rejected]


UNSEEN = Rejected("the video does not show the evidence")
UNSURE = Rejected("an attribute or category is unknown or too alike")
UNNAMED = Rejected("no expression fits the object alone")
STOREYS_APART = Rejected("on different storeys")
LOOSE = Rejected("the Gaussians lie much further apart than the boxes")
NO_SCALE = Rejected("the scale is only assumed")
