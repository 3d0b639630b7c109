"""Which candidates are asked: each type balanced over the set, and the types in their mix."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from string import ascii_uppercase
from typing import Any

import numpy as np

from scenebench.core.questions import Question
from scenebench.core.scene import Placement
from scenebench.qa_gen.balance import NO_SCALE, NO_UP, Balancer, C, Rejected, class_gains
from scenebench.qa_gen.settings import QuestionSettings, QuestionType

_ATTEMPTS_A_QUESTION, _MOST_ATTEMPTS = 25, 5000
GUESSABLE = "asking it would let some blind strategy get ahead"
OVER_ITS_SHARE = "its type has had its share of the mix"

# No type may be over its share by more than the inverse of this.
_LEAST_FILL, _LEAST_FILL_OF_OWN_MIX = 0.6, 0.95


@dataclass
class TypeCounts:
    """How many questions of one type were asked, and why candidates were rejected."""

    asked: int = 0
    by_model: int = 0
    rejected: Counter[str] = field(default_factory=Counter)  # by reason


@dataclass(frozen=True)
class _Offer:
    ranked: list[Any]
    rng: Random
    write: Callable[[Any], Iterable[Question]]


class Selection:
    """Takes each type's candidates for a scene, and then gives that scene's questions."""

    def __init__(self, settings: QuestionSettings, types: Mapping[str, QuestionType]) -> None:
        self._settings, self._quotas = settings, settings.quotas(types)
        # What needs review is balanced apart, since an export has the rest without it.
        self._balancers = {
            (name, needs_review): Balancer(is_strict=settings.is_benchmark)
            for name in types
            for needs_review in (False, True)
        }
        self._offers: dict[str, _Offer] = {}
        self.counts: dict[str, TypeCounts] = defaultdict(TypeCounts)

    def attempts(self, name: str) -> int:
        """Return how many candidates of a type to try, where there are too many to try all."""
        return min(_ATTEMPTS_A_QUESTION * self._most(name), _MOST_ATTEMPTS)

    def _most(self, name: str) -> int:
        return max(1, round(self._settings.amount * self._quotas[name]))

    def reject(self, name: str, rejected: Rejected) -> None:
        self.counts[name].rejected[rejected.reason] += 1

    def offer(
        self,
        name: str,
        found: Iterable[C | Rejected],
        rng: Random,
        write: Callable[[C], Iterable[Question]],
    ) -> list[C]:
        """Return the candidates that may be asked. `write` is called later for those that are."""
        candidates = []
        for one in found:
            if isinstance(one, Rejected):
                self.reject(name, one)
            else:
                candidates.append(_balanced_within_its_level(one))
        ranked: list[C] = []
        for needs_review in (False, True):  # which gets only the places that are left
            own = [one for one in candidates if one.needs_review == needs_review]
            left = self._most(name) - len(ranked)
            chosen, guessable = self._balancers[name, needs_review].rank(own, left, rng)
            self.counts[name].rejected += Counter({GUESSABLE: guessable})
            ranked += chosen
        self._offers[name] = _Offer(ranked, rng, write)
        return ranked

    def close_scene(self) -> list[Question]:
        offers, self._offers, questions = self._offers, {}, list[Question]()
        available = {name: len(offer.ranked) for name, offer in offers.items() if offer.ranked}
        amount = self._amount_that_holds(available)
        for name in available:
            offer, counts = offers[name], self.counts[name]
            asked = offer.ranked[: max(1, round(amount * self._quotas[name]))]
            for one in asked:
                self._balancers[name, one.needs_review].record([one])
            # They were chosen so that each offsets the last, which their order must not betray.
            written = [q for one in offer.rng.sample(asked, len(asked)) for q in offer.write(one)]
            counts.asked += len(written)
            counts.by_model += sum(question.source != "rule" for question in written)
            counts.rejected += Counter({OVER_ITS_SHARE: available[name] - len(asked)})
            questions += written
        return questions

    def _amount_that_holds(self, available: Mapping[str, int]) -> float:
        """Return the largest amount at which the scarce types do not leave the mix to the rest."""
        settings, quotas = self._settings, [self._quotas[name] for name in available]
        least = 0.01 if settings.mix else min(1, settings.amount)
        fill = _LEAST_FILL_OF_OWN_MIX if settings.mix else _LEAST_FILL
        for amount in np.geomspace(settings.amount, min(least, settings.amount), 200).tolist():
            if _filled(list(available.values()), quotas, amount) >= fill * amount * sum(quotas):
                break
        return float(amount)


def unfit_for(spec: QuestionType, placement: Placement) -> Rejected | None:
    """Return why no question of a type can be asked of a scene, if that is so."""
    if spec.needs_up and placement.is_up_in_doubt:
        return NO_UP
    return NO_SCALE if spec.needs_scale and placement.scale_source == "assumed" else None


def _filled(available: Sequence[int], quotas: Sequence[float], amount: float) -> float:
    return sum(min(count, amount * quota) for count, quota in zip(available, quotas, strict=True))


def _balanced_within_its_level(candidate: C) -> C:
    """Add the gains of a constant answer among the questions that are as difficult."""
    if candidate.twin or candidate.kind not in ("yes_no", "choice"):
        return candidate
    classes = tuple(ascii_uppercase[: len(candidate.options)]) or ("yes", "no")
    cue = candidate.type, candidate.difficulty, len(classes)
    gains = {**candidate.gains, **class_gains([cue], str(candidate.answer), classes)}
    return replace(candidate, gains=gains)
