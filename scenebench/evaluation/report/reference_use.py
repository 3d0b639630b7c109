"""The Q-Spatial paper's analysis: do replies that use a reference object succeed more often?"""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression

from scenebench.core.geometry import Bool, Float64
from scenebench.evaluation.report.scored_runs import RunRow, ScoredRuns
from scenebench.evaluation.report.tables import Column, Row, Section, Table, TableCell
from scenebench.scoring.judge import STATISTIC
from scenebench.scoring.parsing.quantities import unit_named

REFERENCE = "reference object"
DISTANCE = "true distance (cm)"

_ALL = "all questions"
_P = Column("p", "p", "precise")
_TEXT = (
    "A judge has read whether each reply measures against another object of known size. Success "
    "is δ≤2. The odds ratio's p is Fisher's. The regression is logistic, in log odds, with Wald "
    "intervals that take questions to be independent. Across runs, Spearman's correlation is "
    "between how often a run uses a reference and how often it succeeds. These are associations: "
    "a model chooses when to use a reference."
)


class NoEstimateError(Exception):
    """The data cannot settle a figure. The message says why."""


@dataclass(frozen=True)
class EffectEstimate:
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

    def odds_ratio(self) -> EffectEstimate:
        """Return the odds ratio, with its Wald interval and Fisher's two-sided p."""

        counts = [[self.right_with, self.wrong_with], [self.right_without, self.wrong_without]]
        for name in (name for name, count in vars(self).items() if not count):
            raise NoEstimateError(f"no reply is {name.replace('_', ' ')} a reference object")
        ratio = stats.contingency.odds_ratio(counts, kind="sample")
        low, high = ratio.confidence_interval()
        return EffectEstimate(ratio.statistic, stats.fisher_exact(counts).pvalue, (low, high))


def contingency(used: Bool, right: Bool) -> Contingency:
    return Contingency(*(int((u & r).sum()) for u in (used, ~used) for r in (right, ~right)))


def regression(
    used: Bool, right: Bool, splits: Sequence[str], truth_cm: Float64
) -> Mapping[str, EffectEstimate]:
    """Fit the log odds of success. The last split by name is the base; constants are left out."""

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
    fit = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    with warnings.catch_warnings(action="ignore"):
        chance = fit.fit(scaled, right).predict_proba(scaled)[:, 1]
    # Wald's standard errors, from the Fisher information.
    errors = np.sqrt(np.linalg.inv((design.T * chance * (1 - chance)) @ design).diagonal())
    return {
        name: EffectEstimate(
            b, 2 * stats.norm.sf(abs(b / error)), stats.norm.interval(0.95, b, error), error
        )
        for name, b, error in zip(
            terms, fit.coef_[0] / np.abs(design).max(axis=0), errors, strict=False
        )
    }


def _is_separable(design: Float64, right: Bool) -> bool:
    """Whether some direction raises the likelihood for ever, so that there is no best fit."""
    signed = design * np.where(right, 1, -1)[:, None]
    best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(right)), bounds=(-1, 1))
    return bool(best.success and best.fun < -1e-6)


def rank_correlation(frequencies: Sequence[float], successes: Sequence[float]) -> EffectEstimate:
    """Return Spearman's correlation over runs. They are few, so p comes from permuting them."""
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
    return EffectEstimate(test.statistic, test.pvalue)


@dataclass(frozen=True, eq=False)
class _Judged:
    """One run's replies that have both a judge's mark and a δ."""

    label: str
    used: Bool
    right: Bool
    splits: Sequence[str]
    truth_cm: Float64


def reference_objects(scored: ScoredRuns) -> Section:
    runs = [judged for entry in scored.runs if (judged := _judged(entry))]
    notes: list[str] = []
    tables = [*_contingencies(runs, notes), _regressions(runs, notes), _across(runs, notes)]
    ranked = [replace(table, is_ranked=False) for table in tables]
    return Section("Reference objects", " ".join([_TEXT, *notes]), ranked)


def _judged(entry: RunRow) -> _Judged | None:
    use, success = (entry.statistics.get(name) for name in (STATISTIC, "delta_2"))
    if use is None or success is None:
        return None
    rows, in_use, in_success = np.intersect1d(use.rows, success.rows, return_indices=True)
    counted = entry.score_table.counted()[rows]
    rows, in_use, in_success = rows[counted], in_use[counted], in_success[counted]
    questions = [entry.questions[row] for row in rows]
    metres = [unit.size for question in questions if (unit := unit_named(question.unit))]
    judged = _Judged(
        entry.label,
        use.values[in_use, 0] > 0,
        success.values[in_success, 0] > 0,
        [question.dataset or "other" for question in questions],
        100 * np.array([question.answer for question in questions]) * metres,
    )
    return judged if questions else None


@contextmanager
def _noting(notes: list[str], what: str) -> Iterator[None]:
    try:
        yield
    except NoEstimateError as error:
        notes.append(f"{what}, because {error}.")


def _contingencies(runs: Sequence[_Judged], notes: list[str]) -> tuple[Table, Table]:
    counts, rates = [], []
    for run in runs:
        table = contingency(run.used, run.right)
        counts.append(Row(run.label, [*map(TableCell, astuple(table))]))
        shares = (run.used, run.right[run.used], run.right[~run.used])
        cells = [
            TableCell(share.mean(), None, len(share)) if len(share) else None for share in shares
        ]
        test: list[TableCell | None] = [None, None]
        with _noting(notes, f"{run.label}: no odds ratio"):
            odds = table.odds_ratio()
            test = [TableCell(odds.value, odds.interval), TableCell(odds.p)]
        rates.append(Row(run.label, cells + test))
    parts = [f"{mark} {use}" for use in ("with", "without") for mark in ("Right", "Wrong")]
    columns = [*map(Column, ("Uses a reference", "Success with", "Success without"))]
    columns += [Column("Odds ratio", style="decimal"), _P]
    return (
        Table("Replies by reference use", [Column(part, style="whole") for part in parts], counts),
        Table("Success by reference use", columns, rates),
    )


def _regressions(runs: Sequence[_Judged], notes: list[str]) -> Table:
    rows = []
    for run in runs:
        with _noting(notes, f"{run.label}: no regression"):
            for term, fit in regression(run.used, run.right, run.splits, run.truth_cm).items():
                cells = [
                    TableCell(fit.value, fit.interval, len(run.used)),
                    TableCell(fit.standard_error),
                ]
                rows.append(Row(f"{run.label}: {term}", [*cells, TableCell(fit.p)]))
    columns = [Column(title, style="precise") for title in ("Coefficient", "Standard error")]
    return Table("Logistic regression of success", [*columns, _P], rows)


def _across(runs: Sequence[_Judged], notes: list[str]) -> Table:
    rows = []
    for name, points in _points_by_split(runs).items():
        with _noting(notes, f"No correlation over {name}"):
            found = rank_correlation(*zip(*points, strict=True))
            rows.append(
                Row(name, [TableCell(len(points)), TableCell(found.value), TableCell(found.p)])
            )
    columns = [Column("Runs", style="whole"), Column("Spearman", style="decimal"), _P]
    return Table("Across runs", columns, rows)


def _points_by_split(runs: Sequence[_Judged]) -> Mapping[str, list[tuple[float, float]]]:
    """Return each run's frequency of use and its success rate."""
    splits = sorted({split for run in runs for split in run.splits})
    points: dict[str, list[tuple[float, float]]] = {}
    for name in (_ALL, *splits) if len(splits) > 1 else (_ALL,):
        for run in runs:
            if (among := np.array([name in (_ALL, split) for split in run.splits])).any():
                points.setdefault(name, []).append(
                    (run.used[among].mean(), run.right[among].mean())
                )
    return points
