"""The Q-Spatial paper's analysis of reference objects, over the runs that a judge has read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace

import numpy as np

from scenebench.geometry.arrays import Bool, Float64
from scenebench.report.study import Entry, Study
from scenebench.report.tables import Cell, Column, Row, Section, Table
from scenebench.scoring.reading.units import unit_named
from scenebench.scoring.reference_use import STATISTIC
from scenebench.suites.q_spatial.analysis import (
    NoEstimateError,
    contingency,
    rank_correlation,
    regression,
)

_ALL = "all questions"
_P = Column("p", "p", "precise")
_TEXT = (
    "A judge has read whether each reply measures against another object of known size. Success "
    "is δ≤2. The odds ratio's p is Fisher's. The regression is logistic, in log odds, with Wald "
    "intervals that take questions to be independent. Across runs, Spearman's correlation is "
    "between how often a run uses a reference and how often it succeeds. These are associations: "
    "a model chooses when to use a reference."
)


@dataclass(frozen=True, eq=False)
class _Judged:
    """One run's replies that have both a judge's mark and a δ."""

    label: str
    used: Bool
    right: Bool
    splits: Sequence[str]
    truth_cm: Float64


def reference_objects(study: Study) -> Section:
    runs = [judged for entry in study.runs if (judged := _judged(entry))]
    notes: list[str] = []
    tables = [*_contingencies(runs, notes), _regressions(runs, notes), _across(runs, notes)]
    ranked = [replace(table, is_ranked=False) for table in tables]
    return Section("Reference objects", " ".join([_TEXT, *notes]), ranked)


def _judged(entry: Entry) -> _Judged | None:
    use, success = (entry.statistics.get(name) for name in (STATISTIC, "delta_2"))
    if use is None or success is None:
        return None
    rows, in_use, in_success = np.intersect1d(use.rows, success.rows, return_indices=True)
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
        counts.append(Row(run.label, [*map(Cell, astuple(table))]))
        shares = (run.used, run.right[run.used], run.right[~run.used])
        cells = [Cell(share.mean(), None, len(share)) if len(share) else None for share in shares]
        test: list[Cell | None] = [None, None]
        with _noting(notes, f"{run.label}: no odds ratio"):
            odds = table.odds_ratio()
            test = [Cell(odds.value, odds.interval), Cell(odds.p)]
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
                cells = [Cell(fit.value, fit.interval, len(run.used)), Cell(fit.standard_error)]
                rows.append(Row(f"{run.label}: {term}", [*cells, Cell(fit.p)]))
    columns = [Column(title, style="precise") for title in ("Coefficient", "Standard error")]
    return Table("Logistic regression of success", [*columns, _P], rows)


def _across(runs: Sequence[_Judged], notes: list[str]) -> Table:
    rows = []
    for name, points in _points_by_split(runs).items():
        with _noting(notes, f"No correlation over {name}"):
            found = rank_correlation(*zip(*points, strict=True))
            rows.append(Row(name, [Cell(len(points)), Cell(found.value), Cell(found.p)]))
    columns = [Column("Runs", style="whole"), Column("Spearman", style="decimal"), _P]
    return Table("Across runs", columns, rows)


def _points_by_split(runs: Sequence[_Judged]) -> Mapping[str, list[tuple[float, float]]]:
    """Each run's frequency of use and its success rate."""
    splits = sorted({split for run in runs for split in run.splits})
    points: dict[str, list[tuple[float, float]]] = {}
    for name in (_ALL, *splits) if len(splits) > 1 else (_ALL,):
        for run in runs:
            if (among := np.array([name in (_ALL, split) for split in run.splits])).any():
                points.setdefault(name, []).append(
                    (run.used[among].mean(), run.right[among].mean())
                )
    return points
