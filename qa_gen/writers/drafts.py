"""What a writer is given, and what it hands back."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from scenebench.qa_gen.reasoning_types import ReasoningType
from scenebench.qa_gen.writers.description import Description, Name
from scenebench.qa_gen.writers.facts import Facts, Need, needs_of
from scenebench.qa_gen.writers.naming import Namer
from scenebench.records.question import Kind, ReasoningStep
from scenebench.scene.nodes import Node

Bets = Mapping[Hashable, float]
"""Ways of answering blind, each with what it would score on a question above a fair guess."""


@dataclass(frozen=True, eq=False)
class Draft:
    """A true question that may or may not be asked."""

    kind: Kind
    question: str
    answer: str | float
    objects: Sequence[Node]
    needs: Sequence[Need]
    topic: Hashable  # one question is asked on each
    bets: Bets = field(default_factory=dict)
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


Drafts = Iterator[Draft | Rejected]

UNSEEN = Rejected("the video does not show the evidence")
UNSURE = Rejected("an attribute or category is unknown or too alike")
UNNAMED = Rejected("no expression fits the object alone")
STOREYS_APART = Rejected("on different storeys")
LOOSE = Rejected("the Gaussians lie much further apart than the boxes")
NO_SCALE = Rejected("the scale is only assumed")


@dataclass(frozen=True)
class Proposals:
    """What a model proposed, once checked against the scene."""

    source: str = "rule"
    existence: Sequence[Description] = ()
    subsets: Sequence[Description] = ()
    reasoning: Sequence[Draft] = ()


@dataclass(frozen=True, eq=False)
class Brief:
    facts: Facts
    namer: Namer
    rng: Random
    attempts: int  # how many pairs or triples to try, where there are too many to try all
    reasoning_types: Sequence[ReasoningType]
    met: Mapping[tuple[str, str], set[str]]  # category and kind: values in the scenes so far
    proposals: Proposals

    def names(self) -> tuple[list[Name], list[Rejected]]:
        """The objects that can be named, and why each of the others cannot."""
        names = {node: self.namer.name(node) for node in self.facts.objects}
        lost = [node for node, name in names.items() if name is None]
        reasons = [UNNAMED if self.facts.shows(node) else UNSEEN for node in lost]
        return list(filter(None, names.values())), reasons

    def roommates(self, names: Iterable[Name], size: int) -> Iterator[list[Name]]:
        """Random groups from one room each, where the words cannot tell what lies near what."""
        rooms: dict[tuple[Node | None, int], list[Name]] = {}
        for name in names:
            rooms.setdefault(self.facts.place(name.node), []).append(name)
        if full := [room for room in rooms.values() if len(room) >= size]:
            for room in self.rng.choices(full, list(map(len, full)), k=self.attempts):
                yield self.rng.sample(room, size)


def about(
    names: Sequence[Name],
    kind: Kind,
    question: str,
    answer: str | float,
    bets: Bets,
    *,
    options: Sequence[str] = (),
    unit: str | None = None,
    more_needs: Sequence[Need] = (),
) -> Draft:
    """A question about named objects, given in the order in which it names them."""
    nodes = [name.node for name in names]
    needs = [need for name in names for need in needs_of([name.node], name.description)]
    kinds = (name.description.attribute_kind for name in names)
    return Draft(
        *(kind, question, answer, nodes, [*needs, *more_needs], frozenset(nodes), bets),
        options=tuple(options),
        unit=unit,
        attribute_kind=next(filter(None, kinds), None),
        source=next((name.source for name in names if name.source != "rule"), "rule"),
    )


def is_muddled(names: Sequence[Name]) -> bool:
    """Whether they mention an object twice, which gives places away, or are tiring to read."""
    nodes = [mention.node for name in names for mention in name.mentions()]
    comparisons = sum(name.description.relation == "nearest" for name in names)
    rooms = sum(bool(mention.description.room) for name in names for mention in name.mentions())
    return len(set(nodes)) < len(nodes) or comparisons > 1 or rooms > 2
