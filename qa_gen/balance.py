"""Choosing questions so that no blind strategy beats a fair guess.

Each candidate lists the blind strategies that apply to it, such as "say yes about chairs" or "guess
2 m for sofas", with what each would gain. The balancer sums those gains over all the scenes of a
set. The next question is the one that helps the leading strategies least, and none is asked that
would put a strategy further ahead than luck could.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random
from typing import TypeVar

import numpy as np

from scenebench.core.questions import Kind, ReasoningStep
from scenebench.core.scene import Node
from scenebench.qa_gen.facts import Evidence
from scenebench.scoring.metrics import guess_scores

BlindGains = Mapping[Hashable, float]
"""Ways of answering blind, each with what it would score on a question above a fair guess."""

_LUCK = 0.8  # a rule may lead by this times the root of the number of its guesses
_NOISE = 0.5  # a set kept too even would itself be a clue, to be read backwards
_REPEAT_COST = 0.25  # for each earlier question of the type about the same object
_SAME_KIND_COST = 0.08  # and for each with the same kind of attribute, or colour would take over
_MODEL_BONUS = 2.0

_GUESSES = (
    *np.geomspace(0.1, 1, 16, endpoint=False).tolist(),
    *np.arange(1, 3, 0.25).tolist(),
    *(3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 12, 14, 16),
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A true question that may or may not be asked."""

    kind: Kind
    question: str
    answer: str | float
    objects: Sequence[Node]
    needs: Sequence[Evidence]
    topic: Hashable  # one question is asked on each
    gains: BlindGains = field(default_factory=dict)
    options: tuple[str, ...] = ()
    unit: str | None = None
    attribute_kind: str | None = None
    needs_review: bool = False
    source: str = "rule"
    type: str | None = None  # where it is not the writer's own name
    reasoning: tuple[ReasoningStep, ...] = ()


@dataclass(frozen=True)
class Rejected:
    reason: str


C = TypeVar("C", bound=Candidate)
Candidates = Iterator[Candidate | Rejected]


UNSEEN = Rejected("the video does not show the evidence")


UNSURE = Rejected("an attribute or category is unknown or too alike")


UNNAMED = Rejected("no expression fits the object alone")


STOREYS_APART = Rejected("on different storeys")


LOOSE = Rejected("the Gaussians lie much further apart than the boxes")


NO_UP = Rejected("which way is up is in doubt")

NO_SCALE = Rejected("the scale is only assumed")


def class_gains(cues: Iterable[Hashable], answer: str, classes: Sequence[str]) -> BlindGains:
    """Return the gains of always giving one answer wherever a cue is present."""
    return {(cue, c): (c == answer) - 1 / len(classes) for cue in cues for c in classes}


def option_gains(cues: Sequence[Iterable[Hashable]], answer: int) -> BlindGains:
    """Return the gains of picking or avoiding options with a cue. `cues` lists each option's."""
    gains: dict[Hashable, float] = {}
    for option, own in enumerate(cues):
        for key in ((cue, sign) for cue in own for sign in (1, -1)):
            gains[key] = gains.get(key, 0) + key[1] * ((option == answer) - 1 / len(cues))
    return gains


def number_gains(
    cues: Iterable[Hashable], answer: float, fair: float, guesses: tuple[float, ...] = _GUESSES
) -> BlindGains:
    """Return the gains of always guessing one number wherever a cue is present."""
    scores = _scores(answer, guesses)
    return {(cue, guess): score - fair for cue in cues for guess, score in enumerate(scores)}


@lru_cache(maxsize=1024)
def _scores(answer: float, guesses: tuple[float, ...]) -> list[float]:
    return guess_scores(answer, guesses)[0].tolist()


class Balancer:
    """Chooses the questions of one type, and keeps each blind strategy's lead across scenes."""

    def __init__(self) -> None:
        self._standing: dict[Hashable, tuple[float, int]] = {}  # lead, and number of guesses

    def choose(self, candidates: Sequence[C], most: int, rng: Random) -> tuple[list[C], int]:
        """Return the candidates to ask, and how many of the others were too easy to guess."""
        columns: dict[Hashable, int] = {}
        rules = np.array(
            [columns.setdefault(k, len(columns)) for d in candidates for k in d.gains], int
        )
        gains = np.array(
            [gain for candidate in candidates for gain in candidate.gains.values()], float
        )
        owners = np.repeat(
            np.arange(len(candidates)), [len(candidate.gains) for candidate in candidates]
        )
        standing = [self._standing.get(rule, (0, 0)) for rule in columns]
        leads, counts = np.array(standing, float).reshape(-1, 2).T
        bias = np.array(
            [_NOISE * rng.gauss() - _MODEL_BONUS * (d.source != "rule") for d in candidates]
        )
        sharing: dict[Hashable, list[int]] = {}
        for index, candidate in enumerate(candidates):
            for key in (("topic", candidate.topic), candidate.attribute_kind, *candidate.objects):
                sharing.setdefault(key, []).append(index)

        chosen: list[C] = []
        while True:
            before = leads[rules]
            after = before + gains
            ahead = (gains > 0) & (after > _LUCK * np.sqrt(counts[rules] + 1))
            guessable = (np.bincount(owners, ahead, len(candidates)) > 0) & (bias < np.inf)
            harm = np.bincount(owners, after.clip(0) ** 2 - before.clip(0) ** 2, len(candidates))
            costs = np.where(guessable, np.inf, (harm + bias).round(9))
            if len(chosen) == most or costs.min(initial=np.inf) == np.inf:
                break
            best = int(costs.argmin())
            own = owners == best
            leads[rules[own]] += gains[own]
            counts[rules[own]] += 1
            chosen.append(candidates[best])
            bias[sharing["topic", candidates[best].topic]] = np.inf
            bias[sharing[candidates[best].attribute_kind]] += _SAME_KIND_COST
            for node in candidates[best].objects:
                bias[sharing[node]] += _REPEAT_COST / len(candidates[best].objects)
        for rule in {rule for candidate in chosen for rule in candidate.gains}:
            self._standing[rule] = leads[columns[rule]], counts[columns[rule]]
        return chosen, int(guessable.sum())
