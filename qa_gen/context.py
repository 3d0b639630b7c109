"""What a question type is given: the scene, its referring expressions, and a way to ask."""

import math
import zlib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from string import ascii_uppercase
from typing import Any

import numpy as np

from scenebench.core.questions import Answer, Kind
from scenebench.core.scene import Node
from scenebench.qa_gen.balance import (
    DOUBTED,
    NO_SCALE,
    UNNAMED,
    UNSEEN,
    WITHHELD,
    BlindGains,
    Candidate,
    Rejected,
    class_gains,
    number_gains,
    option_gains,
)
from scenebench.qa_gen.descriptions import Description, Reference
from scenebench.qa_gen.facts import Evidence, SceneFacts, evidence_for
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.reasoning_types import ReasoningType
from scenebench.qa_gen.rooms import Rooms
from scenebench.qa_gen.wordings import WITH_MARKS, WORDINGS
from scenebench.scoring.parsing.quantities import unit_named

_FAIR_MRA = 0.35
_GUESSES = tuple(np.geomspace(0.01, 10_000, 121).tolist())


@dataclass(frozen=True)
class Proposals:
    """What a model proposed, once checked against the scene."""

    source: str = "rule"
    existence: Sequence[Description] = ()
    subsets: Sequence[Description] = ()
    reasoning: Sequence[Candidate] = ()


@dataclass(frozen=True, eq=False)
class Twins:
    """A scene and its twin, with the expressions that single out an object in both."""

    both: tuple[Namer, Namer]
    places: Mapping[str, tuple[Node | None, int]]  # by expression: room and storey in the first
    changed: Collection[str]  # the expressions whose object is elsewhere in the twin


@dataclass(frozen=True, eq=False)
class QuestionContext:
    """One scene, as a question type sees it. Lengths are metres, and +Z is up."""

    facts: SceneFacts
    namer: Namer
    rng: Random
    attempts: int  # how many pairs or triples to try, where there are too many to try all
    reasoning_types: Sequence[ReasoningType]
    met: Mapping[tuple[str, str], set[str]]  # category and kind: values in the scenes so far
    proposals: Proposals
    rooms: Rooms
    seed: str  # which a scene shares with its twin
    pools: Mapping[str, Collection[str]]  # the labels that existence and counts may ask about
    is_benchmark: bool = True
    twins: Twins | None = None  # while the same questions are sought in a scene and its twin
    earlier: Mapping[tuple[str, str], Counter[str]] = field(default_factory=dict)  # `met`, counted
    takes_marks: bool = True  # if not, objects are referred to by words alone

    def same_room(
        self, size: int, among: Iterable[Reference] | None = None
    ) -> Iterator[list[Reference]]:
        """Yield random groups of references, each from one room and in a random order."""
        return iter(self.groups(size, among, spread=0))

    def groups(
        self, size: int, among: Iterable[Reference] | None = None, spread: float = 0.6
    ) -> list[list[Reference]]:
        """Return random groups of references: a share of `spread` from a storey, the rest a room.

        Twins get the same groups, so long as `among` goes by the references' words alone.
        """
        rooms: dict[Hashable, list[Reference]] = {}
        storeys: dict[Hashable, list[Reference]] = {}
        for one in self.references if among is None else among:
            place = self.twins.places[one.text] if self.twins else self.facts.place(one.node)
            rooms.setdefault(place, []).append(one)
            storeys.setdefault(place[1], []).append(one)
        if spread and all(len(room) < size for room in rooms.values()):
            spread = 1  # a detector may find too few things in any one room
        groups = []
        for pools, share in ((rooms, 1 - spread), (storeys, spread)):
            if full := [pool for pool in pools.values() if len(pool) >= size]:
                drawn = self.rng.choices(full, list(map(len, full)), k=round(share * self.attempts))
                groups += [self.rng.sample(pool, size) for pool in drawn]
        if twins := self.twins:
            groups = [group for group in groups if any(one.text in twins.changed for one in group)]
        return groups

    def chance(self, *about: object) -> Random:
        """Return a generator that depends on these words alone, and so is the same in a twin."""
        return Random(zlib.crc32(" ".join(map(str, (self.seed, *about))).encode()))

    def worded(self, name: str, *phrases: object, **slots: object) -> str:
        """Return a question of a shipped type, in one of its wordings."""
        is_marked = any(isinstance(p, Reference) and p.description.is_marked for p in phrases)
        forms = (WORDINGS | WITH_MARKS if is_marked else WORDINGS)[name]
        form = forms[zlib.crc32(" ".join(map(str, (self.seed, *phrases))).encode()) % len(forms)]
        return form.format(**dict(zip("abcd", phrases, strict=False)), **slots)

    def distance(self, first: Reference, second: Reference) -> float:
        """Return the metres between the closest points of two objects' boxes."""
        return self.facts.gaps(first.node)[second.node]

    def ask(
        self,
        about: Sequence[Reference],
        question: str,
        answer: bool | float | str | Reference,
        *,
        options: Sequence[str | Reference] = (),
        unit: str | None = None,
        whole: bool = False,
        cues: Iterable[Hashable] = (),
    ) -> Candidate | Rejected:
        """Propose a question, with its evidence and its balancing worked out.

        Args:
            about: The objects that the question and its options name, in that order.
            answer: One of `options`; without them a bool, a number or a text.
            unit: Of a number, such as "m" or "cm". Lengths and areas wait for a known scale.
            whole: The video must show each object whole, as a question about its size needs.
            cues: More things that a reader sees in the words, and must not be able to guess from.
        """
        about = [about] if isinstance(about, Reference) else about
        if not about or not all(isinstance(one, Reference) for one in about):
            raise ValueError("`about` must be a list of the question's references")
        listed = {one.node for one in about}
        for stray in (
            one for one in options if isinstance(one, Reference) and one.node not in listed
        ):
            raise ValueError(f"`about` lacks the option {stray}")
        rest = question
        for text in sorted(map(str, about), key=len, reverse=True):
            rest = rest.replace(text, "")
        # A bare "the door" may be the type's own words, but "the red door" is a reference.
        for stray in (
            one for one in self.references if one.description.attribute_kind and one.text in rest
        ):
            raise ValueError(f"`about` lacks {stray}, which the question names")
        if unit_named(unit) and self.facts.scene.placement.scale_source == "assumed":
            return NO_SCALE
        if is_confusing(about):
            return Rejected("the expressions overlap or are too long")
        more: list[Evidence] = [(one.node, "whole") for one in about if whole]
        if not all(self.facts.shows(*evidence) for evidence in more):
            return UNSEEN
        seen: list[Hashable] = [None, *(("own", cue) for cue in cues)]
        seen += [(place, cue) for place, one in enumerate(about) for cue in self._cues(one)]
        kind, key, gains = self._keyed(answer, list(options), seen)
        texts = list(map(str, options))
        return candidate_about(
            about, kind, question, key, gains, options=texts, unit=unit, more_needs=more
        )

    def _cues(self, named: str | Reference) -> list[Hashable]:
        if isinstance(named, str):
            return [named]
        return [self.facts.category(named.node), ("told by", named.description.attribute_kind)]

    def _keyed(
        self, answer: Any, options: list[str | Reference], cues: Sequence[Hashable]
    ) -> tuple[Kind, str | float, BlindGains]:
        """Return the kind of question, its key, and what guessing from the cues would gain."""
        if options:
            if options.count(answer) != 1 or not 2 <= len(options) <= len(ascii_uppercase):
                raise ValueError(f"the answer {answer} must be exactly one of 2 to 26 options")
            right, letters = options.index(answer), ascii_uppercase[: len(options)]
            own = [[("place", n), *self._cues(option)] for n, option in enumerate(options)]
            gains = {**option_gains(own, right)}
            if not isinstance(answer, Reference):
                gains |= class_gains(cues, answer, list(map(str, options)))
            # With many options, even the first right guess would seem more than luck.
            scale = min(1, 0.75 / (1 - 1 / len(options)))
            return "choice", letters[right], {rule: scale * gain for rule, gain in gains.items()}
        answer = answer.item() if isinstance(answer, np.generic) else answer
        if isinstance(answer, bool) or answer in ("yes", "no"):
            word = "yes" if answer in (True, "yes") else "no"
            return "yes_no", word, class_gains(cues, word, ("yes", "no"))
        if isinstance(answer, str | Reference):
            return "text", str(answer), {}
        if not math.isfinite(answer):
            raise ValueError(f"the answer {answer} is not a finite number")
        answer = answer if isinstance(answer, int) else float(f"{answer:.4g}")
        size = max(abs(answer), _GUESSES[0])
        return "number", answer, number_gains(cues, size, _FAIR_MRA, _GUESSES)

    @cached_property
    def references(self) -> list[Reference]:
        """An expression for each object that the video shows and words or a mark single out."""
        found = self.namer.references()
        if not self.twins:
            by_node = {reference.node: reference for reference in found}
            either = (by_node.get(node) or self.marked(node) for node in self.facts.objects)
            return list(filter(None, either))
        by_text = {reference.text: reference for reference in found}
        return [by_text[text] for text in self.twins.places]

    def marked(self, node: Node) -> Reference | None:
        """Return a reference to the object by a mark, if it can have one."""
        return self.namer.marker.reference(node) if self.takes_marks and not self.twins else None

    def unnamed(self) -> list[Rejected]:
        """Return why each of the other objects has no reference."""
        facts = self.facts

        def reason(node: Node) -> Rejected:
            if node in facts.withheld:
                return WITHHELD
            if not facts.has_sure_box(node):
                return DOUBTED
            return UNNAMED if facts.shows(node) else UNSEEN

        return [reason(n) for n in facts.objects if not (self.namer.name(n) or self.marked(n))]

    def hides_its_room(self, reference: Reference) -> bool:
        """Return whether a reader could not tell from the words which room the object is in."""
        return self.facts.is_anywhere(reference.node) and not reference.description.tells_place

    def known_room(self, *references: Reference) -> bool | None:
        """Return whether they are in one room, or None if their words do not tell."""
        if any(map(self.hides_its_room, references)):
            return None
        return len({self.facts.place(reference.node) for reference in references}) == 1


def candidate_about(
    names: Sequence[Reference],
    kind: Kind,
    question: str,
    answer: Answer,
    gains: BlindGains,
    *,
    options: Sequence[str] = (),
    more_needs: Sequence[Evidence] = (),
    topic: Hashable = None,
    **fields: Any,
) -> Candidate:
    """Return a question about named objects, given in the order in which it names them."""
    nodes = [name.node for name in names]
    needs = [need for name in names for need in evidence_for([name.node], name.description)]
    kinds = (name.description.attribute_kind for name in names)
    return Candidate(
        *(kind, question, answer, nodes, [*needs, *more_needs], topic or frozenset(nodes), gains),
        options=tuple(options),
        attribute_kind=next(filter(None, kinds), None),
        marked=[name.node for name in names if name.description.is_marked],
        source=next((name.source for name in names if name.source != "rule"), "rule"),
        **fields,
    )


def is_confusing(names: Sequence[Reference]) -> bool:
    """Whether they mention an object twice, which gives places away, or are tiring to read."""
    nodes = [mention.node for name in names for mention in name.mentions()]
    comparisons = sum(name.description.relation == "nearest" for name in names)
    rooms = sum(bool(mention.description.room) for name in names for mention in name.mentions())
    return len(set(nodes)) < len(nodes) or comparisons > 1 or rooms > 2
