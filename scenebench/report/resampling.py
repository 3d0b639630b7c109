"""Confidence intervals. Questions about one scene stand or fall together, so scenes are drawn."""

from collections.abc import Iterable, Sequence

import numpy as np

from scenebench.geometry.arrays import Bool, Float64, Int64
from scenebench.records.question import Question
from scenebench.scoring.totals import Metric, Statistic

DRAWS = 2000
_MOST_GROUPS = 2000  # more are pooled, which keeps them independent and bounds the memory


class Resampler:
    """One set of draws serves every run, so that their differences are paired."""

    def __init__(self, questions: Iterable[Question]) -> None:
        questions = list(questions)
        self.scenes = len({_scene(question) for question in questions})
        self.by_scene = self.scenes > 1 and any(_scene(q) != q.id for q in questions)
        names = sorted(set(map(self._unit, questions)))
        generator = np.random.default_rng(0)
        groups = min(len(names), _MOST_GROUPS)
        self._groups = dict(zip(names, generator.permutation(len(names)) % groups, strict=True))
        self._weights = generator.multinomial(groups, [1 / groups] * groups, DRAWS).astype(float)

    def groups(self, questions: Sequence[Question]) -> Int64:
        return np.array([self._groups[self._unit(question)] for question in questions])

    def estimate(
        self, metric: Metric, statistic: Statistic, groups: Int64, among: Bool
    ) -> tuple[float, Float64, int]:
        """The metric over the questions in `among`, its value in each draw, and their number.

        A draw without any of them is NaN, and so is every draw if they are all of one scene.
        """
        chosen = among[statistic.rows]
        owners = groups[statistic.rows[chosen]]
        columns = (*statistic.values[chosen].T, np.ones(len(owners)))
        sums = np.column_stack([np.bincount(owners, c, self._weights.shape[1]) for c in columns])
        drawn = self._weights @ sums
        is_usable = (drawn[:, -1] > 0) & (np.count_nonzero(sums[:, -1]) > 1)
        with np.errstate(all="ignore"):
            draws = np.where(is_usable, metric.of_sums(drawn), np.nan)
            return float(metric.of_sums(sums.sum(axis=0))), draws, len(owners)

    def _unit(self, question: Question) -> str:
        return _scene(question) if self.by_scene else question.id


def interval(draws: Float64) -> tuple[float, float] | None:
    usable = draws[~np.isnan(draws)]
    if not len(usable):
        return None
    low, high = np.percentile(usable, (2.5, 97.5)).round(12).tolist()
    return low, high


def _scene(question: Question) -> str:
    return str(question.scene or question.tour or question.video or question.image or question.id)
