"""Whether words are true of an object: True, False, or None where that is open."""

import re
from collections.abc import Iterable

from scenebench.qa_gen.english import plural
from scenebench.qa_gen.words import NOTHING, Words
from scenebench.scene.nodes import Node
from scenebench.scene.vocabulary import plain_label

_SMALL_WORDS = {"a", "an", "the", "of", "and", "with", "in", "on"}


def all_of(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return False if False in found else None if None in found else True


def any_of(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return True if True in found else None if None in found else False


def is_called(label: str, noun: str, words: Words) -> bool | None:
    vocabulary = words.vocabulary
    if vocabulary.category(label) == vocabulary.category(noun):
        return True
    if any(
        vocabulary.is_a(label, other) for other in words.doubtful.get(vocabulary.category(noun), ())
    ):
        return None
    if vocabulary.is_a(label, noun):
        return True
    shorter, longer = sorted((_terms(label), _terms(noun)), key=len)
    ending = " ".join(longer[len(longer) - len(shorter) :])
    same_ending = shorter and ending in (" ".join(shorter), plural(" ".join(shorter)))
    return None if same_ending or vocabulary.is_a(noun, label) else False


def is_true(node: Node, kind: str, wanted: str, words: Words) -> bool | None:
    stated = node.attributes.get(kind)
    if stated is None:
        return None
    entries = [str(entry) for entry in (stated if isinstance(stated, list | tuple) else [stated])]
    # A sign may really read "NO".
    entries = [
        e
        for e in entries
        if plain_label(e) not in NOTHING or (kind == "text" and e.casefold() == wanted)
    ]
    if any(plain_label(entry) in ("", "unknown") for entry in entries):
        return None
    if kind in words.values:
        table, values = words.values[kind], set[str | None]()
        for entry in map(plain_label, entries):
            terms = {entry} if entry in table else set(re.findall(r"\w+", entry)) - words.shades
            values |= set(map(table.get, terms)) or {None}
    else:
        values = {" ".join(entry.casefold().replace("_", " ").split()) for entry in entries}
        if kind == "depicts":
            values = {re.sub(r"^(an?|the) ", "", str(value)).removesuffix(".") for value in values}
    if values == {wanted}:
        return True
    confusable = {None, wanted}.union(*(g for g in words.alike.get(kind, ()) if wanted in g))
    if values & confusable:
        return None
    return (
        None if kind not in words.values and _stems(wanted) & _stems(" ".join(entries)) else False
    )


def _terms(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _stems(text: str) -> set[str]:
    return {
        term.rstrip("s") for term in set(re.findall(r"[^\W_]+", text.casefold())) - _SMALL_WORDS
    }
