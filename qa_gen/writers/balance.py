"""Choosing questions so that no way of answering blind gets ahead.

A writer lists the blind rules that apply to each draft, such as "say yes about chairs" or "guess
2 m for sofas". A ledger holds each rule's winnings over a fair guess, through all the scenes of a
set. The next question is the one that helps the leading rules least, and a question is not asked
if it would put any rule further ahead than luck could.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from random import Random

import numpy as np

from scenebench.qa_gen.guesses import guess_scores
from scenebench.qa_gen.writers.drafts import Bets, Draft

_LUCK = 0.8  # a rule may lead by this times the root of the number of its bets
_NOISE = 0.5  # a ledger kept too even would itself be a clue, to be read backwards
_REPEAT_COST = 0.25  # for each earlier question of the type about the same object
_SAME_KIND_COST = 0.08  # and for each with the same kind of attribute, or colour would take over
_MODEL_BONUS = 2.0

_GUESSES = np.concatenate([np.geomspace(0.1, 1, 16, endpoint=False), np.arange(1, 3, 0.25)])
_GUESSES = np.concatenate([_GUESSES, [3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 12, 14, 16]])


def class_bets(cues: Iterable[Hashable], answer: str, classes: Sequence[str]) -> Bets:
    """Always giving one answer wherever a cue is present."""
    return {(cue, c): (c == answer) - 1 / len(classes) for cue in cues for c in classes}


def option_bets(cues: Sequence[Iterable[Hashable]], answer: int) -> Bets:
    """Picking, or avoiding, the options that have a cue. `cues` has those of each option."""
    bets: dict[Hashable, float] = {}
    for option, own in enumerate(cues):
        for key in ((cue, sign) for cue in own for sign in (1, -1)):
            bets[key] = bets.get(key, 0) + key[1] * ((option == answer) - 1 / len(cues))
    return bets


def number_bets(cues: Iterable[Hashable], answer: float, fair: float) -> Bets:
    """Always guessing one count, or one length in metres, wherever a cue is present."""
    scores = _scores(answer)
    return {(cue, guess): score - fair for cue in cues for guess, score in enumerate(scores)}


@lru_cache(maxsize=1024)
def _scores(answer: float) -> list[float]:
    return guess_scores(answer, _GUESSES)[0].tolist()


class Ledger:
    """For one type of question."""

    def __init__(self) -> None:
        self._standing: dict[Hashable, tuple[float, int]] = {}  # winnings, and number of bets

    def choose(self, drafts: Sequence[Draft], most: int, rng: Random) -> tuple[list[Draft], int]:
        """The drafts to ask, and how many of the others were too easy to guess."""
        columns: dict[Hashable, int] = {}
        rules = np.array([columns.setdefault(k, len(columns)) for d in drafts for k in d.bets], int)
        gains = np.array([gain for draft in drafts for gain in draft.bets.values()], float)
        owners = np.repeat(np.arange(len(drafts)), [len(draft.bets) for draft in drafts])
        standing = [self._standing.get(rule, (0, 0)) for rule in columns]
        winnings, counts = np.array(standing, float).reshape(-1, 2).T
        bias = np.array(
            [_NOISE * rng.gauss() - _MODEL_BONUS * (d.source != "rule") for d in drafts]
        )
        sharing: dict[Hashable, list[int]] = {}
        for index, draft in enumerate(drafts):
            for key in (("topic", draft.topic), draft.attribute_kind, *draft.objects):
                sharing.setdefault(key, []).append(index)

        chosen: list[Draft] = []
        while True:
            before = winnings[rules]
            after = before + gains
            ahead = (gains > 0) & (after > _LUCK * np.sqrt(counts[rules] + 1))
            guessable = (np.bincount(owners, ahead, len(drafts)) > 0) & (bias < np.inf)
            harm = np.bincount(owners, after.clip(0) ** 2 - before.clip(0) ** 2, len(drafts))
            costs = np.where(guessable, np.inf, (harm + bias).round(9))
            if len(chosen) == most or costs.min(initial=np.inf) == np.inf:
                break
            best = int(costs.argmin())
            own = owners == best
            winnings[rules[own]] += gains[own]
            counts[rules[own]] += 1
            chosen.append(drafts[best])
            bias[sharing["topic", drafts[best].topic]] = np.inf
            bias[sharing[drafts[best].attribute_kind]] += _SAME_KIND_COST
            for node in drafts[best].objects:
                bias[sharing[node]] += _REPEAT_COST / len(drafts[best].objects)
        for rule in {rule for draft in chosen for rule in draft.bets}:
            self._standing[rule] = winnings[columns[rule]], counts[columns[rule]]
        return chosen, int(guessable.sum())
