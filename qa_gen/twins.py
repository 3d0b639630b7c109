"""Pairs of questions about a scene and its twin: the same words and options, and other keys."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from scenebench.qa_gen.balance import Candidate, Rejected
from scenebench.qa_gen.context import Twins
from scenebench.qa_gen.naming import Namer

MOVED_M = 0.5
_LEAST_RATIO = 1.6  # between two lengths, so that no guess is within a quarter of both


def twins_of(first: Namer, second: Namer) -> Twins:
    theirs = {reference.text: reference for reference in second.references()}
    shared = [reference for reference in first.references() if reference.text in theirs]
    moved = (r for r in shared if math.dist(r.box.center, theirs[r.text].box.center) > MOVED_M)
    places = {reference.text: first.facts.place(reference.node) for reference in shared}
    return Twins((first, second), places, {reference.text for reference in moved})


def paired(
    own: Iterable[Candidate | Rejected], theirs: Iterable[Candidate | Rejected]
) -> Iterator[Candidate]:
    """Yield each of a scene's candidates that the twin answers otherwise, with its `twin`."""
    by_words = {_words(one): one for one in theirs if isinstance(one, Candidate)}
    for one in own:
        if (
            isinstance(one, Candidate)
            and (twin := by_words.get(_words(one)))
            and _differ(one, twin)
        ):
            rules = dict.fromkeys([*one.gains, *twin.gains])
            gains = {rule: (one.gains.get(rule, 0) + twin.gains.get(rule, 0)) / 2 for rule in rules}
            yield replace(one, gains=gains, twin=twin)


def _words(candidate: Candidate) -> Hashable:
    return candidate.question, candidate.options, candidate.frames


def _differ(first: Candidate, second: Candidate) -> bool:
    """Return whether no one answer is right for both. Texts and points have no such measure."""
    if first.kind == "number" and first.unit:
        low, high = sorted(float(str(one.answer)) for one in (first, second))
        return first.unit in ("m", "cm") and high > _LEAST_RATIO * low
    return first.kind in ("yes_no", "choice", "number") and first.answer != second.answer
