"""Whether an object fits a description: surely, surely not, or perhaps."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache

from scenebench.qa_gen.english import plural
from scenebench.qa_gen.words import ATTRIBUTE_KINDS, FREE_KINDS, NOTHING, Words
from scenebench.qa_gen.writers.description import Trait
from scenebench.scene.nodes import Node
from scenebench.scene.vocabulary import plain_label

_UNREADABLE = "?"
_FILLERS = frozenset({"a", "an", "the", "of", "and", "with", "in", "on"})
# Longer values read badly in a question, and these words would run into the question's own.
_PLAIN_SUBJECT = re.compile(
    r"(?!.*\b(?:the|an?|and|or|that|on|in|from|to)\b)[a-z-]+( [a-z-]+){0,2}"
)
_QUOTABLE = re.compile(r'[^"\n]{1,32}')


class Fit(IntEnum):
    """Ordered, so that `min` is "and" and `max` is "or"."""

    NO = 0
    PERHAPS = 1
    YES = 2


class Matcher:
    def __init__(self, words: Words) -> None:
        self.words = words
        self.is_a = cache(self._is_a)
        self._read = cache(self._reading)

    def _is_a(self, label: str, name: str) -> Fit:
        """Whether a viewer would call something with this label by this name."""
        vocabulary = self.words.vocabulary
        lineage, wanted = vocabulary.lineage(label), vocabulary.lineage(name)
        if lineage[0] == wanted[0]:
            return Fit.YES
        if self.words.doubtful.get(wanted[0], frozenset()).intersection(lineage):
            return Fit.PERHAPS
        if wanted[0] in lineage:
            return Fit.YES
        # Something labelled only "chair" may be an armchair, and an alarm clock may be "the clock".
        related = lineage[0] in wanted or _ends_with(label, name) or _ends_with(name, label)
        return Fit.PERHAPS if related else Fit.NO

    def is_among(self, label: str, categories: Iterable[str]) -> bool:
        return not set(self.words.vocabulary.lineage(label)).isdisjoint(categories)

    def has(self, node: Node, trait: Trait) -> Fit:
        kind, wanted = trait
        values = self._values(node, kind)
        if values is None or _UNREADABLE in values:
            return Fit.PERHAPS
        if [value.casefold() for value in values] == [wanted.casefold()]:
            return Fit.YES
        return Fit.PERHAPS if any(self._alike(kind, wanted, value) for value in values) else Fit.NO

    def traits(self, node: Node) -> list[Trait]:
        """Those that the object surely has, and that can be put in a question."""
        found = ((kind, self._values(node, kind)) for kind in ATTRIBUTE_KINDS)
        sole = (self.trait(kind, values[0]) for kind, values in found if values and not values[1:])
        return list(filter(None, sole))

    def trait(self, kind: str, written: str) -> Trait | None:
        """A value in the words that a question would use, if there are any."""
        values = self._read(kind, written) if kind in ATTRIBUTE_KINDS else ()
        if len(values) != 1 or values[0] in (_UNREADABLE, "plain"):
            return None
        form = {"text": _QUOTABLE, "depicts": _PLAIN_SUBJECT}.get(kind)
        return (kind, values[0]) if form is None or form.fullmatch(values[0]) else None

    def _values(self, node: Node, kind: str) -> tuple[str, ...] | None:
        """None where the attribute is unknown, and empty where it was looked for and is absent."""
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
