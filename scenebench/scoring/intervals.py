"""Confidence intervals for any metric of questions that come in scenes, by the jackknife.

Resampling two or three scenes gives intervals that are far too narrow, often of no width. So the
spread between scenes gets Student's t for that few, and the interval is never narrower than
the questions alone would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from scenebench.core.geometry import Float64, Int64
from scenebench.scoring.metrics import Metric

_UNSEEN_EVENTS = 3.7  # none in n tries still allows a rate of about this over n, at 97.5%


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure, and how much each question moves it."""

    value: float
    questions: Int64  # [N], distinct numbers
    influence: Float64  # [N]

    def interval(
        self, scenes: Int64, bounds: tuple[float, float] = (0, 1)
    ) -> tuple[float, float] | None:
        """Return the 95% interval, or None for one question. `scenes` gives each number's scene."""
        if (count := len(self.questions)) < 2:
            return None
        _, owners = np.unique(scenes[self.questions], return_inverse=True)
        reach = max(
            _reach(self.influence, np.arange(count)),
            _reach(self.influence, owners) if owners.any() else 0,
            _UNSEEN_EVENTS / count * (bounds[1] - max(bounds[0], 0)),
        )
        low, high = np.clip((self.value - reach, self.value + reach), *bounds).round(12).tolist()
        return low, high


def estimate(metric: Metric, values: Float64, questions: Int64) -> Estimate:
    """Return a metric of the questions' statistics, [N, K], with each question's influence."""
    rows = np.column_stack([values, np.ones(len(values))])
    with np.errstate(all="ignore"):
        without = np.nan_to_num(metric.of_sums(rows.sum(axis=0) - rows))
        value = float(metric.of_sums(rows.sum(axis=0)))
    return Estimate(value, questions, (without.mean() - without) * (1 - 1 / len(rows)))


def combined(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Return a weighted sum, such as an average or a difference. Shared questions are paired."""
    terms = list(zip(estimates, weights, strict=True))
    every = np.concatenate([one.questions for one in estimates])
    questions, places = np.unique(every, return_inverse=True)
    influence = np.bincount(places, np.concatenate([w * one.influence for one, w in terms]))
    return Estimate(sum(w * one.value for one, w in terms), questions, influence.astype(float))


def _reach(influence: Float64, groups: Int64) -> float:
    """Return half the interval's width, from leaving out each group of questions in turn."""
    shares = np.bincount(groups) / len(groups)
    shifts, count = np.bincount(groups, influence) / (1 - shares), len(shares)
    return float(stdtrit(count - 1, 0.975) * np.sqrt((shifts**2).sum() * (count - 1) / count))
