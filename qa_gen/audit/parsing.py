"""Reading a question back: its sentence form, and its noun phrases as conditions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.wordings import BEHIND, WITH_MARKS, WORDINGS
from scenebench.qa_gen.words import Words

_THE = r"(the .+?)"
_POINTS = r"(?:their |the )?closest points"
_UNIT = r"(?P<unit>(?:centi)?met(?:re|er)s)"
_EXTREME = r"(?P<extreme>closest to|nearest to|nearest|f[au]rthest from)"
_SIDE = r"(?P<extreme>longest|shortest) (?:dimension|side)(?: \(length, width,? or height\))?"
_WAYS = r"(?P<ways>(?:to|on) your .+?)"

_FORMS = {
    "existence": (
        r"is there (an? .+?)(?:(?: anywhere)? in the (?:video|scene))?\?",
        r"can you see (an? .+?)(?: in the (?:video|scene))?\?",
        r"does the video show (an? .+?)\?",
    ),
    "object_count": (
        r"how many (.+?) are there(?: in all| in the (?:video|scene))?\?",
        r"how many (.+?) are there( in the .+?)\?",
        r"how many ((?!\w*met(?:re|er)s ).+? (?:shows? |reads? |are switched ).+?)\?",
    ),
    "object_size": (rf"what is the {_SIDE} of {_THE},? in {_UNIT}\?",),
    "relative_distance": (
        rf"which of these is {_EXTREME} {_THE}(?:, measuring between {_POINTS})?\?",
    ),
}
_SLOTS = {
    **{f"{{{slot}}}": rf"(?P<{slot}>(?:the|an?|this) .+?)" for slot in "abcd"},
    "{ways}": _WAYS,
    "{limit}": r"(?P<limit>\d+(?:\.\d+)?)",
    "centimetres": _UNIT,
    "metres": _UNIT,
    "longest": "(?P<extreme>longest|shortest)",
    **dict.fromkeys(("closest to", "nearest to"), _EXTREME),
}
_BEHIND = f"(?:{re.escape(BEHIND.lower())})?"


def _pattern_of(name: str, wording: str) -> str:
    """Return a pattern for a wording, which also takes it with another unit or extreme."""
    slots = _SLOTS | ({"{a}": r"(?P<a>(?!\w*met(?:re|er)s ).+?)"} if name == "object_count" else {})
    parts = re.split(f"({'|'.join(map(re.escape, slots))})", wording.casefold())
    return "".join(slots.get(part, re.escape(part)) for part in parts) + _BEHIND


# The most particular come first, and last the other ways in which people put the questions.
_PATTERNS = [
    (name, re.compile(_pattern_of(name, wording)))
    for name, wording in sorted(
        (
            (name, wording)
            for name, wordings in (*WORDINGS.items(), *WITH_MARKS.items())
            for wording in wordings
        ),
        key=lambda entry: -len(entry[1]),
    )
] + [(name, re.compile(form)) for name, forms in _FORMS.items() for form in forms]
_LONGEST = 1000

_NEIGHBOUR = re.compile(r"(.+?) (on|nearest)(?: to)? (the .+)")
_CLAUSE = re.compile(
    r'(.+) (?:that |and )?(?:shows? (?P<depicts>[^"]+)|reads? "(?P<text>.+)"|'
    r"(?:is|are) switched (?P<lighting>on|off))"
)
_COLLECTIVE = re.compile(r"((?:pair|set|stack)s? of )(.+)")


@dataclass(frozen=True)
class Sentence:
    type: str
    phrases: tuple[str, ...]
    unit: str | None = None
    extreme: str = ""
    ways: str = ""
    limit: str = ""


def tidy(text: str) -> str:
    """Return lower case with straight quotes. Quoted words are joined by _ to stay whole."""
    straight = text.translate({0x201C: '"', 0x201D: '"', 0x2019: "'"})
    return re.sub(
        r'"[^"]*"', lambda q: q[0].replace(" ", "_"), " ".join(straight.casefold().split())
    )


@lru_cache(maxsize=1 << 16)
def read_sentence(question: str) -> Sentence | None:
    text = tidy(question)
    for name, pattern in _PATTERNS if len(text) <= _LONGEST else ():
        if match := pattern.fullmatch(text):
            named, slots = match.groupdict(), pattern.groupindex.values()
            phrases = [part for n, part in enumerate(match.groups(), 1) if n not in slots]
            phrases += [named[slot] for slot in "abcd" if slot in named]
            if name == "object_count":
                phrases = ["".join(phrases)]
            unit = named.get("unit") and ("cm" if named["unit"].startswith("c") else "m")
            more = (named.get(slot, "") for slot in ("extreme", "ways", "limit"))
            return Sentence(name, tuple(phrases), unit, *more)
    return None


@dataclass(frozen=True)
class Phrase:
    text: str
    noun: str
    conditions: tuple[tuple[str, str], ...] = ()  # attribute kind and value
    room: str | None = None
    relation: str | None = None
    neighbour: Phrase | None = None


def read_phrase(text: str, nouns: Mapping[str, str], words: Words) -> Phrase:
    """Parse a tidied noun phrase. `nouns` maps each name of a category to its singular."""
    rest, relation, neighbour = re.sub(r"^(the|an?) ", "", text), None, None
    if match := _NEIGHBOUR.fullmatch(rest):
        rest, relation, neighbour = match[1], match[2], read_phrase(match[3], nouns, words)
    conditions = []
    while match := _CLAUSE.fullmatch(rest):
        rest = match[1].removesuffix(" that").removesuffix(" and")
        kind = str(match.lastgroup)
        value = match[kind].replace("_", " ")
        conditions.append((kind, value if kind == "text" else re.sub(r"^an? ", "", value)))
    rest, _, room = rest.partition(" in the ")
    unit = ""
    if match := _COLLECTIVE.fullmatch(rest):
        unit, rest = match.groups()
    terms = plain_label(rest).split()
    while terms and (noun := nouns.get(unit + " ".join(terms))) is None:
        adjective = terms.pop(0)
        meanings = [
            (kind, table[adjective]) for kind, table in words.values.items() if adjective in table
        ]
        if not meanings:
            break
        conditions.append(meanings[0])
    if not terms or noun is None:
        raise Stop("unchecked", f"{text!r} is not a phrase that the audit can read")
    return Phrase(text, noun, tuple(conditions), room or None, relation, neighbour)
