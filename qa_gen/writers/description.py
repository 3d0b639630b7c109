"""What a noun phrase says, and its English."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from scenebench.qa_gen.english import is_plural, plural, with_article
from scenebench.qa_gen.words import ATTRIBUTE_KINDS, Words
from scenebench.scene.nodes import Node
from scenebench.scene.vocabulary import plain_label

Trait = tuple[str, str]
"""An attribute's kind and value."""

_ADJECTIVE_ORDER = ("lighting", "color", "pattern", "material")


@dataclass(frozen=True)
class Description:
    label: str
    traits: tuple[Trait, ...] = ()
    room: Node | None = None
    relation: Literal["on", "nearest"] | None = None
    landmark: Name | None = None

    @property
    def attribute_kind(self) -> str | None:
        """What chiefly tells the thing from others of its category."""
        kinds = sorted((kind for kind, _ in self.traits), key=ATTRIBUTE_KINDS.index)
        place = "neighbour" if self.landmark else "room" if self.room else None
        return kinds[0] if kinds else place

    def having(self, *traits: Trait) -> Description:
        return replace(self, traits=traits)


@dataclass(frozen=True)
class Name:
    """A description that fits one object and no other."""

    node: Node
    description: Description
    text: str
    source: str = "rule"

    def mentions(self) -> Iterator[Name]:
        """Itself, and the landmark by which it is told."""
        yield self
        if self.description.landmark:
            yield self.description.landmark


def noun_for(label: str) -> str:
    """A singular noun in running text: `TV_Stand` gives "TV stand", `blinds` "set of blinds"."""
    noun = " ".join("TV" if word == "tv" else word for word in plain_label(label).split())
    return f"set of {noun}" if is_plural(noun) else noun


def definite(description: Description, words: Words) -> str:
    head, clause = _parts(description, words, many=False)
    landmark = description.landmark
    tail = f" {description.relation} {landmark.text}" if landmark else ""
    return f"the {head}{_in_room(description)}{f' that {clause}' if clause else ''}{tail}"


def indefinite(description: Description, words: Words) -> str:
    return with_article(definite(description, words).removeprefix("the "))


def how_many(description: Description, words: Words) -> str:
    head, clause = _parts(description, words, many=True)
    if clause:
        return f"How many {head}{_in_room(description)} {clause}?"
    return f"How many {head} are there{_in_room(description) or ' in all'}?"


def _in_room(description: Description) -> str:
    return f" in the {plain_label(description.room.label)}" if description.room else ""


def _parts(description: Description, words: Words, *, many: bool) -> tuple[str, str]:
    """The noun with its adjectives, and what has to be said of it with a verb."""
    traits, noun = dict(description.traits), noun_for(description.label)
    ending, verb = ("", "are") if many else ("s", "is")
    clauses = []
    if "lighting" in traits:
        if words.luminous.intersection([*words.vocabulary.lineage(noun), noun.split()[-1]]):
            traits["lighting"] = "lit" if traits["lighting"] == "on" else "unlit"
        else:
            clauses.append(f"{verb} switched {traits.pop('lighting')}")
    if "depicts" in traits:
        subject = traits["depicts"]
        clauses.append(f"show{ending} {subject if is_plural(subject) else with_article(subject)}")
    if "text" in traits:
        clauses.append(f'read{ending} "{traits["text"]}"')
    adjectives = [traits[kind] for kind in _ADJECTIVE_ORDER if kind in traits]
    # One says "pair of red shoes", not "red pair of shoes".
    unit, of, thing = (plural(noun) if many else noun).rpartition(" of ")
    if unit.split()[-1:] in (["pair"], ["pairs"], ["set"], ["sets"], ["stack"], ["stacks"]):
        return " ".join([unit + of.rstrip(), *adjectives, thing]), " and ".join(clauses)
    return " ".join([*adjectives, unit + of + thing]), " and ".join(clauses)
