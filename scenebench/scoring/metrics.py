"""Scoring answers against their keys, and the metrics of any subset of them.

Every metric is a function of statistics summed over questions. So the whole set, a breakdown and
a resampled set all take the same path, and none is an average of averages.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.geometry import Bool, Float64, Int64
from scenebench.core.questions import Kind, Question
from scenebench.scoring.meteor import meteor
from scenebench.scoring.parsing.answers import Parsed
from scenebench.scoring.parsing.quantities import unit_named
from scenebench.scoring.settings import ScoreSettings
from scenebench.scoring.text_metrics import bleu

AnswerScores = Mapping[str, tuple[float, ...]]
"""Statistics by name, which add up over questions. The first number of the first is the score."""

# VSI-Bench's own floating-point values, under which errors of exactly 20% and 45% miss.
_MRA_TOLERANCES = tuple((1 - np.linspace(0.5, 0.95, 10)).tolist())
_ROUNDING = 1 + 1e-9

ReplyStatus = Literal["read", "unreadable", "refused", "truncated", "failed", "missing"]

_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)


def score_answer(
    question: Question, answer: Parsed | None, settings: ScoreSettings
) -> AnswerScores:
    """Score one answer. None scores as a wrong one. Texts are scored later, as a set."""
    key: Any = question.answer
    match question.kind:
        case "yes_no":
            return yes_no_scores(key, float(answer == "yes"), float(answer == key))
        case "choice":
            return {"accuracy": (float(answer == key),)}
        case "number":
            number = answer if isinstance(answer, float) else math.nan
            return _number_scores(number, key, question.unit, settings.number_tolerance)
        case "point":
            fits = isinstance(answer, tuple) and len(answer) == len(key)
            if region := region_of(question):
                x, y = answer[:2] if isinstance(answer, tuple) and fits else (math.nan, math.nan)
                left, top, right, bottom = region
                return {"point_accuracy": (float(left <= x <= right and top <= y <= bottom),)}
            distance = math.dist(answer, key) if fits else math.inf  # type: ignore[arg-type]
            return {"point_accuracy": (float(distance <= settings.point_tolerance * _ROUNDING),)}
        case "text":
            return {}


def region_of(question: Question) -> list[float] | None:
    """Return the left, top, right and bottom within which any point is right, if it has them."""
    match question.extra.get("region"):
        case [int() | float(), int() | float(), int() | float(), int() | float()] as region:
            return list(region)
    return None


def is_right(marks: AnswerScores) -> bool:
    """Return whether an answer counts as right in a pair. A length may be out by a quarter."""
    name = next((name for name in ("number_accuracy", "delta_1.25") if name in marks), None)
    return (marks[name] if name else next(iter(marks.values())))[0] == 1


def yes_no_scores(key: str, said_yes: float, right: float) -> AnswerScores:
    """Return the accuracy, and the `yes` statistic: true positive, predicted, and actual."""
    is_true = float(key == "yes")
    return {"accuracy": (right,), "yes": (said_yes * is_true, said_yes, is_true)}


def mean_relative_accuracy(number: float, key: float) -> float:
    if key == 0:
        return float(number == 0)
    error = abs(number - key) / abs(key)
    return len([limit for limit in _MRA_TOLERANCES if error <= limit]) / len(_MRA_TOLERANCES)


def _number_scores(
    number: float, key: float, unit_name: str | None, tolerance: float
) -> AnswerScores:
    marks = {"mra": (mean_relative_accuracy(number, key),)}
    if unit_name is None:
        marks["number_accuracy"] = (float(abs(number - key) <= tolerance * abs(key) * _ROUNDING),)
    elif (unit := unit_named(unit_name)) and unit.dimension == "length":
        ratio = max(number / key, key / number) if number > 0 and key > 0 else math.inf
        for name, limit in (("delta_2", 2), ("delta_1.25", 1.25)):
            marks[name] = (float(number == key or ratio <= limit * _ROUNDING),)
    return marks


class ScoredReply(NamedTuple):
    id: str
    kind: Kind
    type: str | None
    parsed: Parsed | None
    status: ReplyStatus
    left_out: str | None = None  # why it does not count towards the metrics


@dataclass(frozen=True, eq=False)
class Statistic:
    rows: Int64  # [M], the questions to which it applies
    values: Float64  # [M, K]


def _mean(sums: Float64) -> Float64:
    return sums[..., 0] / sums[..., -1]


@dataclass(frozen=True)
class Metric:
    statistic: str
    of_sums: Callable[[Float64], Float64] = (
        _mean  # [..., K + 1], the last being the count, to [...]
    )


def _share(part: Float64, whole: Float64) -> Float64:
    return part / np.where(whole > 0, whole, 1)


_DERIVED = {
    "precision": Metric("yes", lambda yes: _share(yes[..., 0], yes[..., 1])),
    "recall": Metric("yes", lambda yes: _share(yes[..., 0], yes[..., 2])),
    "f1": Metric("yes", lambda yes: _share(2 * yes[..., 0], yes[..., 1] + yes[..., 2])),
    "bleu_1": Metric("bleu", partial(bleu, order=1)),
    "bleu_4": Metric("bleu", partial(bleu, order=4)),
    "meteor": Metric("meteor", meteor),
}


def metric_named(name: str) -> Metric:
    """Return a metric. One with no formula is the mean of the statistic of its name."""
    return _DERIVED.get(name) or Metric(name)


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The scores of one set of replies, in the questions' order."""

    questions: Sequence[ScoredReply]
    scores: Float64  # [N], from 0 to 1
    statistics: Mapping[str, Statistic]

    def type_means(self) -> dict[str, float]:
        """Return the mean score of each type of question."""
        scores = defaultdict(list)
        for question, score in zip(self.questions, self.scores.tolist(), strict=True):
            if question.type:
                scores[question.type].append(score)
        return {name: fmean(scores[name]) for name in sorted(scores)}

    def metrics(self, among: Bool | None = None) -> dict[str, float]:
        """Return the metrics of all the questions, or of those selected by `among`, [N]."""
        found = {}
        for statistic_name, statistic in self.statistics.items():
            values = statistic.values if among is None else statistic.values[among[statistic.rows]]
            names = [name for name, m in _DERIVED.items() if m.statistic == statistic_name]
            for name in (names or [statistic_name]) if len(values) else []:
                sums = np.append(values.sum(axis=0), len(values))
                found[name] = float(metric_named(name).of_sums(sums))
        return found

    def subset(self, among: Bool) -> "ScoreTable":
        """Return the table of the questions selected by `among`, [N]."""
        if among.all():
            return self
        row_of, statistics = np.cumsum(among) - 1, {}
        for name, statistic in self.statistics.items():
            if (kept := among[statistic.rows]).any():
                statistics[name] = Statistic(row_of[statistic.rows[kept]], statistic.values[kept])
        return ScoreTable(list(compress(self.questions, among)), self.scores[among], statistics)

    def counted(self) -> Bool:
        """Return which questions count towards the metrics, [N]."""
        return np.array([question.left_out is None for question in self.questions], bool)

    def size_of(self, metric: str) -> int:
        """Return how many questions a metric, or a protocol's total of that name, is over."""
        if statistic := self.statistics.get(metric_named(metric).statistic):
            return len(statistic.rows)
        of_type = sum(str(question.type).startswith(metric) for question in self.questions)
        return of_type or len(self.questions)


def guess_scores(truths: ArrayLike, guesses: ArrayLike) -> Float64:
    """Return the mean relative accuracy of each guess at each truth, [truths, guesses]."""
    column = np.asarray(truths, np.float64).reshape(-1, 1)
    errors = abs(np.asarray(guesses) - column) / column
    return 1 - np.searchsorted(_TOLERANCES[::-1], errors) / len(_TOLERANCES)
