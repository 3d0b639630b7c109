"""Marked questions, and the metrics of any part of them.

Every metric is a function of statistics summed over questions. So the whole set, a breakdown
and a resampled set all take the same path, and none is an average of averages.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from scenebench.geometry.arrays import Bool, Float64, Int64
from scenebench.records.question import Kind
from scenebench.scoring.reading.answers import Parsed
from scenebench.scoring.text.meteor import meteor
from scenebench.scoring.text.ngrams import bleu

Status = Literal["read", "unreadable", "refused", "truncated", "failed", "missing"]


class Marked(NamedTuple):
    id: str
    kind: Kind
    type: str | None
    parsed: Parsed | None
    status: Status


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
    """A metric with no formula of its own is the mean of the statistic of that name."""
    return _DERIVED.get(name) or Metric(name)


@dataclass(frozen=True, eq=False)
class Marking:
    """The marks of one set of replies, in the questions' order."""

    questions: Sequence[Marked]
    scores: Float64  # [N], from 0 to 1
    statistics: Mapping[str, Statistic]

    def type_means(self) -> dict[str, float]:
        """The mean score of each type of question."""
        scores = defaultdict(list)
        for question, score in zip(self.questions, self.scores.tolist(), strict=True):
            if question.type:
                scores[question.type].append(score)
        return {name: fmean(scores[name]) for name in sorted(scores)}

    def metrics(self, among: Bool | None = None) -> dict[str, float]:
        """Those that apply to all questions, or to the ones marked in `among`, [N]."""
        found = {}
        for statistic_name, statistic in self.statistics.items():
            values = statistic.values if among is None else statistic.values[among[statistic.rows]]
            names = [name for name, m in _DERIVED.items() if m.statistic == statistic_name]
            for name in (names or [statistic_name]) if len(values) else []:
                sums = np.append(values.sum(axis=0), len(values))
                found[name] = float(metric_named(name).of_sums(sums))
        return found
