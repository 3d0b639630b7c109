"""The Q-Spatial paper's analysis: do replies that use a reference object succeed more often?"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from scenebench.geometry.arrays import Bool, Float64

REFERENCE = "reference object"
DISTANCE = "true distance (cm)"


class NoEstimateError(Exception):
    """The data cannot settle a figure. The message says why."""


@dataclass(frozen=True)
class Estimate:
    value: float
    p: float
    interval: tuple[float, float] | None = None  # 95%, Wald
    standard_error: float = math.nan  # of a coefficient


@dataclass(frozen=True)
class Contingency:
    right_with: int
    wrong_with: int
    right_without: int
    wrong_without: int

    def odds_ratio(self) -> Estimate:
        """With Fisher's two-sided p."""
        from statsmodels.stats.contingency_tables import Table2x2

        counts = [[self.right_with, self.wrong_with], [self.right_without, self.wrong_without]]
        for name in (name for name, count in vars(self).items() if not count):
            raise NoEstimateError(f"no reply is {name.replace('_', ' ')} a reference object")
        table = Table2x2(counts)
        low, high = table.oddsratio_confint()
        return Estimate(table.oddsratio, stats.fisher_exact(counts).pvalue, (low, high))


def contingency(used: Bool, right: Bool) -> Contingency:
    return Contingency(*(int((u & r).sum()) for u in (used, ~used) for r in (right, ~right)))


def regression(
    used: Bool, right: Bool, splits: Sequence[str], truth_cm: Float64
) -> Mapping[str, Estimate]:
    """Log odds of success. The last split by name is the base; what never varies is left out."""
    from statsmodels.discrete.discrete_model import Logit

    contingency(used, right).odds_ratio()  # names an empty cell, the commonest cause
    others = {f"from {name}": np.array(splits) == name for name in sorted(set(splits))[:-1]}
    terms = {REFERENCE: used, **others} | ({DISTANCE: truth_cm} if np.ptp(truth_cm) else {})
    design = np.column_stack([*terms.values(), np.ones(len(right))])
    scaled = design / np.abs(design).max(axis=0)
    if np.linalg.matrix_rank(scaled) < design.shape[1]:
        raise NoEstimateError("reference use, split and distance cannot be told apart")
    if _is_separable(scaled, right):
        raise NoEstimateError(
            "reference use, split and distance separate right from wrong replies perfectly, in "
            "all of the data or a part of it"
        )
    with warnings.catch_warnings(action="ignore"):
        fit = Logit(right.astype(float), design).fit(disp=False, maxiter=200)
    if not fit.mle_retvals["converged"]:
        raise NoEstimateError("the fit does not converge")
    found = zip(terms, fit.params, fit.pvalues, fit.conf_int(), fit.bse, strict=False)
    return {name: Estimate(b, p, (low, high), error) for name, b, p, (low, high), error in found}


def _is_separable(design: Float64, right: Bool) -> bool:
    """Whether some direction raises the likelihood for ever, so that there is no best fit."""
    signed = design * np.where(right, 1, -1)[:, None]
    best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(right)), bounds=(-1, 1))
    return bool(best.success and best.fun < -1e-6)


def rank_correlation(frequencies: Sequence[float], successes: Sequence[float]) -> Estimate:
    """Spearman's, over runs. Runs are few, so p comes from permuting them."""
    if len(frequencies) < 3:
        raise NoEstimateError("it needs three judged runs")
    if not (np.ptp(frequencies) and np.ptp(successes)):
        raise NoEstimateError("every run has the same frequency or the same success rate")
    first, second = (stats.zscore(stats.rankdata(values)) for values in (frequencies, successes))
    test = stats.permutation_test(
        (first,),
        lambda ranks, axis: (ranks * second).mean(axis=axis),
        permutation_type="pairings",
        random_state=0,
    )
    return Estimate(test.statistic, test.pvalue)
