"""Scored runs beside their baselines, with confidence intervals: what a report is made from."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.core.geometry import Bool, Float64, Int64
from scenebench.core.questions import Question, Reply, answer_text
from scenebench.evaluation.report.tables import Column, Row, Table, TableCell
from scenebench.io.questions import iter_replies
from scenebench.io.runs import Run
from scenebench.io.verdicts import reviewed_questions
from scenebench.models.geothinker.card import RENDERED
from scenebench.scoring.metrics import (
    AnswerScores,
    Metric,
    ScoredReply,
    ScoreTable,
    Statistic,
    metric_named,
    yes_no_scores,
)
from scenebench.scoring.protocols import PROTOCOLS, ScoringProtocol, _ScoreCollector, score_pairs
from scenebench.scoring.score import Scores, score
from scenebench.scoring.settings import ScoreSettings

DRAWS = 2000
_MOST_GROUPS = 2000  # more are pooled, which keeps them independent and bounds the memory

Filter = Callable[[Question, Reply | None], bool]
_ASSISTED = re.compile(r"(?<!not )\bassisted\b", re.I)


def chance(questions: Sequence[Question]) -> ScoreTable:
    """The expected marks of a uniform guess, for the kinds that have a list to guess from."""
    tally = _ScoreCollector()
    for question in questions:
        marks: AnswerScores = {}
        if question.kind == "yes_no":
            marks = yes_no_scores(str(question.answer), said_yes=0.5, right=0.5)
        elif question.kind == "choice" and question.options:
            marks = {"accuracy": (1 / len(question.options),)}
        tally.add(ScoredReply(question.id, question.kind, question.type, None, "read"), marks)
    return tally.score_table()


def commonest_answer(
    questions: Sequence[Question], protocol: ScoringProtocol, settings: ScoreSettings
) -> ScoreTable:
    """Score always giving the commonest key of the question's type. Texts are left out."""
    keys: defaultdict[object, Counter[str]] = defaultdict(Counter)
    for question in questions:
        keys[question.type, question.kind, question.unit][answer_text(question)] += 1
    replies = {group: Reply("", counts.most_common(1)[0][0]) for group, counts in keys.items()}
    pairs = ((q, replace(replies[q.type, q.kind, q.unit], id=q.id)) for q in questions)
    return score_pairs(pairs, protocol, settings)[0]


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
        """Return the metric over the questions in `among`, its value in each draw, and their count.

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


def everything(question: Question, reply: Reply | None) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class RunRow:
    """One row of the tables: a run, or a baseline without `run` and `scores`."""

    label: str
    questions: Sequence[Question]
    score_table: ScoreTable
    replies: Mapping[str, Reply]  # by id, without their steps
    run: Run | None = None
    scores: Scores | None = None

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        """The row's statistics, with `score`: accuracy or MRA, for all questions but texts."""
        is_closed = np.array([question.kind != "text" for question in self.questions])
        rows = np.flatnonzero(is_closed & ~np.isnan(self.score_table.scores))
        return {
            **self.score_table.statistics,
            "score": Statistic(rows, self.score_table.scores[rows, None]),
        }

    def where(self, keep: Filter) -> Bool:
        return np.array([keep(q, self.replies.get(q.id)) for q in self.questions], bool)


class ScoredRuns:
    def __init__(self, runs: Sequence[Run], settings: ScoreSettings) -> None:
        files = {run.questions.resolve() for run in runs}
        sets = {path: list(reviewed_questions(path)) for path in files}
        self.runs = [
            _entry(run, label, sets[run.questions.resolve()], settings)
            for run, label in zip(runs, _labels(runs), strict=True)
        ]
        asked = {(q.id, q.question): q for entry in self.runs for q in entry.questions}
        self.questions = list(asked.values())
        assert self.runs[0].scores is not None
        protocol = PROTOCOLS[self.runs[0].scores.method["protocol"]]
        guesses = {
            "Chance": chance(self.questions),
            "Commonest answer": commonest_answer(self.questions, protocol, settings),
        }
        baselines = [RunRow(label, self.questions, marks, {}) for label, marks in guesses.items()]
        self._commonest = baselines[1]
        blind_first = sorted(self.runs, key=lambda e: not (e.run and e.run.agent == "blind"))
        self.entries = [*baselines, *blind_first]
        self.resampler = Resampler(self.questions)
        self._groups = {entry: self.resampler.groups(entry.questions) for entry in self.entries}

    def estimate(self, entry: RunRow, name: str, among: Bool) -> tuple[float, Float64, int] | None:
        """Return a metric's value, its resampled values and its question count, if it applies."""
        metric = metric_named(name)
        statistic = entry.statistics.get(metric.statistic)
        if statistic is None or not among[statistic.rows].any():
            return None
        return self.resampler.estimate(metric, statistic, self._groups[entry], among)

    def table(
        self, title: str, columns: Sequence[tuple[Column, Filter]], scope: Filter = everything
    ) -> Table:
        """Every entry's metrics over the questions in `scope`, without empty rows and columns."""
        rows = []
        for entry in self.entries:
            inside = entry.where(scope)
            masks = {keep: inside & entry.where(keep) for keep in {keep for _, keep in columns}}
            cells = [self._cell(entry, column.metric, masks[keep]) for column, keep in columns]
            rows.append(Row(entry.label, cells, is_baseline=entry.run is None))
        used = [n for n in range(len(columns)) if any(row.cells[n] for row in rows)]
        rows = [replace(row, cells=[row.cells[n] for n in used]) for row in rows if any(row.cells)]
        return Table(title, [columns[n][0] for n in used], rows)

    def _cell(self, entry: RunRow, name: str, among: Bool) -> TableCell | None:
        if (found := self.estimate(entry, name, among)) is None:
            return None
        value, draws, count = found
        marked = self._commonest.statistics.get(metric_named(name).statistic)
        if entry.run is None and marked and count < among[marked.rows].sum():
            return None  # chance over only some of the questions would mislead
        return TableCell(value, interval(draws) if entry.run else None, count)


def _entry(run: Run, label: str, questions: list[Question], settings: ScoreSettings) -> RunRow:
    scores = score(run, settings)
    asked = {marked.id for marked in scores.score_table.questions}
    replies = {r.id: replace(r, steps=()) for r in iter_replies(run.replies) if r.id in asked}
    label += "" if scores.complete else " (incomplete)"
    return RunRow(
        label, [q for q in questions if q.id in asked], scores.score_table, replies, run, scores
    )


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flat_settings(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = value if isinstance(value, str) else json.dumps(value)
    return flat


def run_name(run: Run) -> str:
    model = run.model and Path(run.model).name
    name = " · ".join(filter(None, (run.agent, model))) or run.folder.resolve().name
    advantages = {
        "assisted": any(map(_ASSISTED.search, run.notes)),
        "rendered geometry": run.agent == "geothinker" and run.settings.get("geometry") == RENDERED,
        "trained on these scenes": run.extra.get("scenes_trained_on"),
    }
    held = "; ".join(advantage for advantage, holds in advantages.items() if holds)
    return f"{name} ({held})" if held else name


def _labels(runs: Sequence[Run]) -> list[str]:
    """Label each run by its agent and model, and by whatever tells namesakes apart."""
    labels = []
    for run in runs:
        own = flat_settings(run.settings)
        namesakes = [flat_settings(r.settings) for r in runs if run_name(r) == run_name(run)]
        apart = dict.fromkeys(
            f"{name.rpartition('.')[2]} {value[:24]}"
            for name, value in own.items()
            if any(other.get(name) != value for other in namesakes)
        )
        labels.append(", ".join([run_name(run), *list(apart)[:3]]))
    return [
        label if labels.count(label) == 1 else f"{label} ({number}: {run.folder.resolve().name})"
        for number, (run, label) in enumerate(zip(runs, labels, strict=True), 1)
    ]
