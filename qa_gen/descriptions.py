"""Descriptions of objects: their English, and whether an object fits one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from typing import Literal

from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.english import is_plural, plural, with_article
from scenebench.qa_gen.words import ATTRIBUTE_KINDS, FREE_KINDS, NOTHING, Words

Trait = tuple[str, str]
"""An attribute's kind and value."""

_ADJECTIVE_ORDER = ("lighting", "color", "pattern", "material")

_UNREADABLE = "?"
_PALE_WOOD = ("beige", "cream", "yellow", "gold", "orange")
_FILLERS = frozenset({"a", "an", "the", "of", "and", "with", "in", "on"})
# Longer values read badly in a question, and these words would run into the question's own.
_PLAIN_SUBJECT = re.compile(
    r"(?!.*\b(?:the|an?|and|or|that|on|in|from|to)\b)[a-z-]+( [a-z-]+){0,2}"
)
_QUOTABLE = re.compile(r'[^"\n]{1,32}')


@dataclass(frozen=True)
class Description:
    label: str
    traits: tuple[Trait, ...] = ()
    room: Node | None = None
    relation: Literal["on", "nearest"] | None = None
    landmark: Reference | None = None
    is_marked: bool = False  # a picture shows which one is meant

    @property
    def attribute_kind(self) -> str | None:
        """What chiefly tells the thing from others of its category."""
        kinds = sorted((kind for kind, _ in self.traits), key=ATTRIBUTE_KINDS.index)
        place = "neighbour" if self.landmark else "room" if self.room else None
        return "mark" if self.is_marked else kinds[0] if kinds else place

    @property
    def qualifiers(self) -> int:
        """How many things are said of it and of its landmark, besides their nouns."""
        of_landmark = 1 + self.landmark.description.qualifiers if self.landmark else 0
        return len(self.traits) + bool(self.room) + of_landmark

    @property
    def tells_place(self) -> bool:
        return bool(self.room or self.landmark or self.is_marked)

    def having(self, *traits: Trait) -> Description:
        return replace(self, traits=traits)


@dataclass(frozen=True)
class Reference:
    """A referring expression: a description that fits one object and no other."""

    node: Node
    description: Description
    text: str
    source: str = "rule"

    def mentions(self) -> Iterator[Reference]:
        """Yield this reference, and that of its landmark."""
        yield self
        if self.description.landmark:
            yield self.description.landmark

    @property
    def box(self) -> Box:
        """The object's box in the world, in metres with +Z up."""
        assert self.node.box is not None
        return self.node.box

    def __str__(self) -> str:
        return self.text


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


def in_plural(description: Description, words: Words) -> str:
    head, clause = _parts(description, words, many=True)
    return f"{head}{_in_room(description)}{f' that {clause}' if clause else ''}"


def _in_room(description: Description) -> str:
    return f" in the {plain_label(description.room.label)}" if description.room else ""


def _parts(description: Description, words: Words, *, many: bool) -> tuple[str, str]:
    """Return the noun with its adjectives, and what has to be said of it with a verb."""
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


class Match(IntEnum):
    """Whether an object fits a description. Ordered, so that `min` is "and" and `max` is "or"."""

    NO = 0
    PERHAPS = 1
    YES = 2


class Matcher:
    def __init__(self, words: Words) -> None:
        self.words = words
        self.is_a = cache(self._is_a)
        self._read = cache(self._reading)

    def _is_a(self, label: str, name: str) -> Match:
        """Return whether a viewer would call something with this label by this name."""
        vocabulary = self.words.vocabulary
        lineage, wanted = vocabulary.lineage(label), vocabulary.lineage(name)
        if lineage[0] == wanted[0]:
            return Match.YES
        if vocabulary.may_be(label, name):
            return Match.PERHAPS
        if self.words.doubtful.get(wanted[0], frozenset()).intersection(lineage):
            return Match.PERHAPS
        if wanted[0] in lineage:
            return Match.YES
        # Something labelled only "chair" may be an armchair, and an alarm clock may be "the clock".
        related = lineage[0] in wanted or _ends_with(label, name) or _ends_with(name, label)
        return Match.PERHAPS if related else Match.NO

    def is_among(self, label: str, categories: Iterable[str]) -> bool:
        return not set(self.words.vocabulary.lineage(label)).isdisjoint(categories)

    def has(self, node: Node, trait: Trait) -> Match:
        kind, wanted = trait
        values = self._values(node, kind)
        if values is None or _UNREADABLE in values:
            return Match.PERHAPS
        if [value.casefold() for value in values] == [wanted.casefold()]:
            return Match.PERHAPS if self._misleads(node, trait) else Match.YES
        is_alike = any(self._alike(kind, wanted, value) for value in values)
        if kind == "material" and wanted in self.words.natural:  # a brown bowl may pass for wood
            is_alike |= not {"brown", *_PALE_WOOD}.isdisjoint(self._values(node, "color") or ())
        return Match.PERHAPS if is_alike else Match.NO

    def traits(self, node: Node) -> list[Trait]:
        """Return the attributes that the object surely has, and that a question can use."""
        found = ((kind, self._values(node, kind)) for kind in ATTRIBUTE_KINDS)
        sole = (self.trait(kind, values[0]) for kind, values in found if values and not values[1:])
        return [trait for trait in sole if trait and not self._misleads(node, trait)]

    def _misleads(self, node: Node, trait: Trait) -> bool:
        """Return whether nobody would say this of it, as of one colour of a striped thing."""
        kind, value = trait
        if kind in ("color", "pattern") and self.is_among(node.label, self.words.many_coloured):
            return True
        if kind != "color":
            return False
        is_patterned = set(self._values(node, "pattern") or ()) - {"plain", _UNREADABLE}
        is_natural = self.words.natural.intersection(self._values(node, "material") or ())
        return bool(is_patterned or (is_natural and value in _PALE_WOOD))

    def trait(self, kind: str, written: str) -> Trait | None:
        """Return an attribute in the words that a question would use, if there are any."""
        values = self._read(kind, written) if kind in ATTRIBUTE_KINDS else ()
        if len(values) != 1 or values[0] in (_UNREADABLE, "plain"):
            return None
        if (kind, values[0]) in self.words.unsaid:
            return None
        form = {"text": _QUOTABLE, "depicts": _PLAIN_SUBJECT}.get(kind)
        return (kind, values[0]) if form is None or form.fullmatch(values[0]) else None

    def _values(self, node: Node, kind: str) -> tuple[str, ...] | None:
        """Return an attribute's values: None if it is unknown, and none if it is absent."""
        written = node.attributes.get(kind)
        if written is None:
            return None
        parts = written if isinstance(written, list | tuple) else [written]
        return tuple(dict.fromkeys(v for part in parts for v in self._read(kind, str(part))))

    def _reading(self, kind: str, written: str) -> tuple[str, ...]:
        plain = plain_label(written)
        if plain in NOTHING and (kind != "text" or written.islower() or written == "False"):
            return ()
        if plain in ("", "unknown"):
            return (_UNREADABLE,)
        if kind in FREE_KINDS:
            tidy = " ".join(written.split())
            return (tidy if kind == "text" else re.sub(r"^(an?|the) |\.$", "", tidy.lower()),)
        table = self.words.values[kind]
        terms = [plain] if plain in table else re.findall(r"\w+", plain)
        values = [table.get(term, _UNREADABLE) for term in terms if term not in self.words.shades]
        return tuple(dict.fromkeys(values)) or (_UNREADABLE,)

    def _alike(self, kind: str, first: str, second: str) -> bool:
        pair = {plain_label(first), plain_label(second)}
        if len(pair) == 1 or any(pair <= group for group in self.words.alike.get(kind, ())):
            return True
        one, other = (
            {w.rstrip("s") for w in re.findall(r"\w+", v) if w not in _FILLERS} for v in pair
        )
        return kind in FREE_KINDS and bool(one & other)


def _ends_with(label: str, name: str) -> bool:
    label, name = (" " + " ".join(re.findall(r"[^\W\d_]+", text.lower())) for text in (label, name))
    return name != " " and (label.endswith((name, plural(name))) or plural(label).endswith(name))
