"""Choosing questions so that no blind strategy beats a fair guess.

Each candidate lists the blind strategies that apply to it, such as "say yes about chairs" or "guess
2 m for sofas", with what each would gain. The balancer sums those gains over all the scenes of a
set. The next question is the one that helps the leading strategies least, and none is asked that
would put a strategy further ahead than luck could.

Each of a hundred narrow strategies may lead by a little, and a clever reader plays them all. So
three more stand for such readers. Two go by what has done best on all the candidates of the scenes
before, as one who knows homes would, and one by what has done best on the questions asked.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from random import Random
from typing import Any, TypeVar

import numpy as np

from scenebench.core.geometry import Float64, Int64
from scenebench.core.questions import Answer, Kind, ReasoningStep
from scenebench.core.scene import Node
from scenebench.qa_gen.difficulty import difficulty_of
from scenebench.qa_gen.facts import Evidence
from scenebench.scoring.metrics import guess_scores

BlindGains = Mapping[Hashable, float]
"""Ways of answering blind, each with what it would score on a question above a fair guess."""

_LUCK = 0.8  # a rule may lead by this times the root of the number of its guesses
_INFORMED_LUCK = 0.3  # and likewise the one that plays them all
_MOST_GAIN = 0.75  # as of a right guess among four
_NOISE = 0.5  # a set kept too even would itself be a clue, to be read backwards
_REPEAT_COST = 0.25  # for each earlier question of the type about the same object
_SAME_KIND_COST = 0.08  # and for each with the same kind of attribute, or colour would take over
_SAME_FORM_COST = 1.0  # or one type of reasoning, and choices between two, would take over
_MODEL_BONUS, _PAIR_BONUS, _HARD_BONUS = 2.0, 2.0, 0.2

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
    answer: Answer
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
    reasoning: Callable[[], tuple[ReasoningStep, ...]] = tuple  # written only if it is asked
    compared: Sequence[Node] = ()  # all that must be looked at, where that is not `objects`
    causes: frozenset[str] = frozenset()  # of its difficulty
    only_frames: Mapping[Node, frozenset[int]] = field(default_factory=dict)  # of its evidence
    frames: tuple[int, ...] = ()  # of the video, that are its own pictures
    marked: Sequence[Node] = ()  # the objects that it refers to by marks
    object_marks: Sequence[Mapping[str, Any]] = ()  # as in a question's "marks"
    extra: Mapping[str, Any] = field(default_factory=dict)
    twin: "Candidate | None" = None  # the same question about the scene's twin

    @property
    def difficulty(self) -> str:
        return difficulty_of(self.causes)


@dataclass(frozen=True)
class Rejected:
    reason: str


C = TypeVar("C", bound=Candidate)
Candidates = Iterator[Candidate | Rejected]


UNSEEN = Rejected("the video does not show the evidence")
UNSURE = Rejected("an attribute or category is unknown or too alike")
UNNAMED = Rejected("no expression fits the object alone")
DOUBTED = Rejected("the model that labelled it is not sure enough")
IMPRECISE = Rejected("too short for the precision of a model's boxes")
WITHHELD = Rejected("naming it would answer another question")
STOREYS_APART = Rejected("on different storeys")
LOOSE = Rejected("the Gaussians lie much further apart than the boxes")
TOO_CLOSE = Rejected("too close together")
NEAR_TIE = Rejected("too near a boundary between answers")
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

    def __init__(self, *, is_strict: bool = True) -> None:
        """If not strict, as for training, it evens out the answers but refuses no candidate."""
        self._is_strict = is_strict
        self._standing: dict[Hashable, tuple[float, int]] = {}  # lead, and number of guesses
        self._usual: dict[Hashable, tuple[float, int]] = {}  # summed mean gain, and scenes

    def rank(self, candidates: Sequence[C], most: int, rng: Random) -> tuple[list[C], int]:
        """Return the candidates to ask, and how many of the others were too easy to guess.

        Any first part of them is balanced too. Pass the part that is asked to `record`.
        """
        columns: dict[Hashable, int] = {}
        rules = np.array(
            [columns.setdefault(k, len(columns)) for d in candidates for k in d.gains], int
        )
        gains = np.array([gain for d in candidates for gain in d.gains.values()], float)
        sizes = [len(candidate.gains) for candidate in candidates]
        owners = np.repeat(np.arange(len(candidates)), sizes)
        informed = self._informed(columns, rules, gains, sizes)
        for way, own_gains in enumerate(informed):
            own_rules = [
                columns.setdefault(_informed_rule(d, way), len(columns)) for d in candidates
            ]
            rules, gains = np.append(rules, np.array(own_rules, int)), np.append(gains, own_gains)
            owners = np.append(owners, np.arange(len(candidates)))
        standing = [self._standing.get(rule, (0, 0)) for rule in columns]
        leads, counts = np.array(standing, float).reshape(-1, 2).T
        bias = np.array([_NOISE * rng.gauss() - _bonus(candidate) for candidate in candidates])
        sharing: dict[Hashable, list[int]] = {}
        for index, d in enumerate(candidates):
            form = "form", d.type, len(d.options)
            for key in (("topic", d.topic), form, d.attribute_kind, *d.objects):
                sharing.setdefault(key, []).append(index)

        luck = np.repeat([_LUCK, _INFORMED_LUCK], [sum(sizes), informed.size])
        luck = luck if self._is_strict else luck + np.inf

        chosen: list[C] = []
        while True:
            before = leads[rules]
            after = before + gains
            ahead = (gains > 0) & (after > np.maximum(_LUCK, luck * np.sqrt(counts[rules] + 1)))
            guessable = (np.bincount(owners, ahead, len(candidates)) > 0) & (bias < np.inf)
            harm = np.bincount(owners, after.clip(0) ** 2 - before.clip(0) ** 2, len(candidates))
            costs = np.where(guessable, np.inf, (harm + bias).round(9))
            if len(chosen) == most or costs.min(initial=np.inf) == np.inf:
                return chosen, int(guessable.sum())
            best = candidates[index := int(costs.argmin())]
            own = owners == index
            leads[rules[own]] += gains[own]
            counts[rules[own]] += 1
            more = {_informed_rule(best, way): gain for way, gain in enumerate(informed[:, index])}
            chosen.append(replace(best, gains={**best.gains, **more}))
            bias[sharing["topic", best.topic]] = np.inf
            bias[sharing["form", best.type, len(best.options)]] += _SAME_FORM_COST
            bias[sharing[best.attribute_kind]] += _SAME_KIND_COST
            for node in best.objects:
                bias[sharing[node]] += _REPEAT_COST / len(best.objects)

    def record(self, asked: Iterable[Candidate]) -> None:
        for rule, gain in (item for candidate in asked for item in candidate.gains.items()):
            lead, count = self._standing.get(rule, (0, 0))
            self._standing[rule] = lead + gain, count + 1

    def _informed(
        self, columns: Mapping[Hashable, int], rules: Int64, gains: Float64, sizes: Sequence[int]
    ) -> Float64:
        """Return three gains for each candidate, [3, N], and learn from them all.

        They are by its rule that has usually done best, by all of its rules in proportion to
        that, and by its rule that has done best on the questions asked.
        """
        totals, scenes = np.array([self._usual.get(r, (0, 0)) for r in columns]).reshape(-1, 2).T
        leads, counts = np.array([self._standing.get(r, (0, 0)) for r in columns]).reshape(-1, 2).T
        usual, so_far = (totals / (scenes + 1))[rules].clip(0), (leads / (counts + 2))[rules]
        informed = np.zeros((3, len(sizes)))
        for index, (start, end) in enumerate(pairwise([0, *accumulate(sizes)])):
            if (weights := usual[start:end]).any():
                informed[0, index] = gains[start + weights.argmax()]
                informed[1, index] = gains[start:end] @ weights / np.linalg.norm(weights)
            if so_far[start:end].max(initial=0) > 0:
                informed[2, index] = gains[start + so_far[start:end].argmax()]
        means = np.bincount(rules, gains) / np.bincount(rules)
        learnt = zip((totals + means).tolist(), (scenes + 1).tolist(), strict=True)
        self._usual.update(zip(columns, learnt, strict=True))
        return informed.clip(-_MOST_GAIN, _MOST_GAIN)


def _informed_rule(candidate: Candidate, way: int) -> Hashable:
    return "whatever is usual", way, candidate.type


def _bonus(candidate: Candidate) -> float:
    return (
        _MODEL_BONUS * (candidate.source != "rule")
        + _PAIR_BONUS * (candidate.twin is not None)
        + _HARD_BONUS * (candidate.difficulty == "hard")
    )
