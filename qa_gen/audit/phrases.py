"""Noun phrases, read back into conditions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.words import Words
from scenebench.scene.vocabulary import plain_label

_NEIGHBOUR = re.compile(r"(.+?) (on|nearest)(?: to)? (the .+)")
_CLAUSE = re.compile(
    r'(.+) (?:that |and )?(?:shows? (?P<depicts>[^"]+)|reads? "(?P<text>.+)"|'
    r"(?:is|are) switched (?P<lighting>on|off))"
)
_UNIT = re.compile(r"((?:pair|set|stack)s? of )(.+)")


@dataclass(frozen=True)
class Phrase:
    text: str
    noun: str
    conditions: tuple[tuple[str, str], ...] = ()  # attribute kind and value
    room: str | None = None
    relation: str | None = None
    neighbour: Phrase | None = None


def read_phrase(text: str, nouns: Mapping[str, str], words: Words) -> Phrase:
    """`text` is tidied, and `nouns` gives the singular for each way of naming a category."""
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
    if match := _UNIT.fullmatch(rest):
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
