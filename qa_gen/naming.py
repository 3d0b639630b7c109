"""Referring expressions that fit exactly one object."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from random import Random

from scenebench.core.scene import Node
from scenebench.qa_gen.descriptions import Description, Match, Reference, Trait, definite
from scenebench.qa_gen.facts import SceneFacts, can_be_said, evidence_for, is_unchecked
from scenebench.qa_gen.marks import Marker
from scenebench.qa_gen.visibility import LOOK_FOR
from scenebench.qa_gen.words import FREE_KINDS

# "The chair nearest the window" is beside it, and every other chair is clearly further off.
_BESIDE_M, _FURTHER_M = 0.8, 0.6
_MOST_QUALIFIERS = 2  # "the red vase on the table", but not "on the brown table"


class Namer:
    def __init__(self, facts: SceneFacts, seed: str) -> None:
        self.facts, self._seed = facts, seed
        self.proposed: dict[Node, Reference] = {}  # by a model; set before any name is asked for
        self.name = cache(self._name)
        self.marker = Marker(facts)
        self._landmark = cache(self._landmark_name)

    def _name(self, node: Node) -> Reference | None:
        """Return the object's simplest reference, if it has any."""
        return self.proposed.get(node) or next(self.names(node, node.label), None)

    def references(self) -> list[Reference]:
        """Return a reference for each object that has one, and that nothing withheld is in."""
        found = filter(None, map(self.name, self.facts.objects))
        withheld = self.facts.withheld
        return [one for one in found if not any(m.node in withheld for m in one.mentions())]

    def names(self, node: Node, label: str) -> Iterator[Reference]:
        """Yield references to the object: by its looks, then by its room, then by a neighbour."""
        if self.facts.shows(node) and can_be_said(label) and not self.facts.blends_in(node):
            for descriptions in (self._by_looks_or_room, self._by_holder, self._by_nearness):
                yield from filter(None, (self.checked(node, d) for d in descriptions(node, label)))

    def fullest_name(self, node: Node) -> Reference | None:
        """Return a reference that says how the object looks and where it is."""
        looks = Description(node.label, tuple(self._traits(node)[:1]))
        placed = (d for d in self._by_holder(node, node.label) if d.traits == looks.traits)
        names = filter(None, (self.checked(node, description) for description in placed))
        return self.name(node) and next(names, self.name(node))

    def checked(self, node: Node, description: Description) -> Reference | None:
        """Return the description as a reference, if the video shows that it fits only this."""
        facts = self.facts
        if description.qualifiers > _MOST_QUALIFIERS or node in facts.withheld:
            return None
        if facts.may_be_incomplete(description.label):
            return None  # the words may fit something that was missed
        fitting = facts.fitting(description)
        if fitting.pop(node, None) is not Match.YES:
            return None
        if description.relation == "nearest" and description.landmark:
            gaps = facts.gaps(description.landmark.node)
            if any(gaps.get(rival, 0) < gaps[node] + _FURTHER_M for rival in fitting):
                return None
        elif fitting:
            return None
        if not all(facts.shows(*need) for need in evidence_for([node], description)):
            return None
        return Reference(node, description, definite(description, facts.words))

    def _traits(self, node: Node) -> list[Trait]:
        """Return the attributes that the video shows, in an order that varies between objects."""
        traits = [] if is_unchecked(node) else self.facts.matcher.traits(node)
        Random(f"{self._seed} {node.id}").shuffle(traits)
        # "The wooden table" and "the lit lamp" are said only to tell one from another.
        traits.sort(key=lambda trait: trait[0] in ("material", "lighting"))
        return [trait for trait in traits if self.facts.shows(node, LOOK_FOR[trait[0]])]

    def _by_looks_or_room(self, node: Node, label: str) -> Iterator[Description]:
        bare, traits = Description(label), self._traits(node)
        singles = [bare.having(trait) for trait in traits]
        # A model's attributes may be wrong, so a name rests on them only where it has to.
        if (
            traits
            and traits[0][0] not in ("material", "lighting")
            and "described_by" not in node.extra
        ):
            yield singles[0]
        yield bare
        yield from singles
        if (room := self.facts.enclosing(node, "room")) in self.facts.nameable_rooms:
            yield from (replace(description, room=room) for description in (bare, *singles))

    def _by_holder(self, node: Node, label: str) -> Iterator[Description]:
        holder = self.facts.holder(node)
        if holder and (landmark := self._landmark(holder)) and not landmark.description.room:
            placed = Description(label, relation="on", landmark=landmark)
            yield placed
            adjectives = (t for t in self._traits(node) if t[0] not in (*FREE_KINDS, "lighting"))
            yield from map(placed.having, adjectives)

    def _by_nearness(self, node: Node, label: str) -> Iterator[Description]:
        facts = self.facts
        if facts.matcher.is_among(label, facts.words.uncountable):
            return
        gaps = facts.gaps(node)
        beside = [other for other, gap in gaps.items() if gap <= _BESIDE_M]
        # Large things make the best landmarks.
        for other in sorted(beside, key=lambda other: -facts.boxes[other].size.max()):
            unrelated = not facts.matcher.is_a(other.label, label) and other not in facts.ancestors(
                node
            )
            in_room = facts.place(other) == facts.place(node)
            landmark = self._landmark(other) if unrelated and in_room else None
            if landmark and not landmark.description.room:
                yield Description(label, relation="nearest", landmark=landmark)

    def _landmark_name(self, node: Node) -> Reference | None:
        """Return the shortest reference that needs no landmark of its own."""
        if not can_be_said(node.label):
            return None
        names = (self.checked(node, d) for d in self._by_looks_or_room(node, node.label))
        return self.checked(node, Description(node.label)) or next(filter(None, names), None)
