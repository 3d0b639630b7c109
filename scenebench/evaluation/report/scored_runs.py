"""Scored runs beside their baselines, with confidence intervals: what a report is made from."""

import functools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.core.digests import fingerprint
from scenebench.core.geometry import Bool
from scenebench.core.questions import TWIN_SUFFIX, Question, Reply, answer_text
from scenebench.evaluation.report.tables import Column, Row, Table, TableCell
from scenebench.io.questions import iter_replies
from scenebench.io.runs import Run
from scenebench.io.verdicts import reviewed_questions
from scenebench.models.geothinker.card import RENDERED
from scenebench.scoring.intervals import Estimate, combined, estimate
from scenebench.scoring.metrics import (
    AnswerScores,
    ScoredReply,
    ScoreTable,
    Statistic,
    metric_named,
    yes_no_scores,
)
from scenebench.scoring.protocols import PROTOCOLS, ScoringProtocol, _ScoreCollector, score_pairs
from scenebench.scoring.score import Scores, score
from scenebench.scoring.settings import ScoreSettings

Filter = Callable[[Question, Reply | None], bool]
_BOUNDS = {"cider": (0.0, 10.0), "judge": (1.0, 5.0)}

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


def _scene(question: Question) -> str:
    """Return what is resampled as one. Twins are too alike to count as two scenes."""
    shown = question.scene or question.tour or question.video or question.pictures
    return str(shown or question.id).removesuffix(TWIN_SUFFIX)


def everything(question: Question, reply: Reply | None) -> bool:
    return True


def both(first: Filter, second: Filter) -> Filter:
    return lambda question, reply: first(question, reply) and second(question, reply)


def _identity(question: Question) -> tuple[object, ...]:
    return question.id, question.question, question.options, question.answer


@dataclass(frozen=True, eq=False)
class RunRow:
    """One row of the tables: a run, or a baseline without `run` and `scores`."""

    label: str
    questions: Sequence[Question]
    score_table: ScoreTable
    replies: Mapping[str, Reply]  # by id, without their steps
    run: Run | None = None
    scores: Scores | None = None

    @functools.cached_property
    def statistics(self) -> dict[str, Statistic]:
        """The row's statistics, with `score`: accuracy or MRA, for all questions but texts."""
        is_closed = np.array([question.kind != "text" for question in self.questions])
        rows = np.flatnonzero(is_closed & ~np.isnan(self.score_table.scores))
        return {
            **self.score_table.statistics,
            "score": Statistic(rows, self.score_table.scores[rows, None]),
        }

    def where(self, keep: Filter) -> Bool:
        """Return which of its questions count and pass the filter, [N]."""
        kept = [keep(question, self.replies.get(question.id)) for question in self.questions]
        return np.array(kept, bool) & self.score_table.counted()


class ScoredRuns:
    def __init__(self, runs: Sequence[Run], settings: ScoreSettings) -> None:
        files = {run.questions.resolve() for run in runs}
        sets = {path: list(reviewed_questions(path)) for path in files}
        self.runs = [
            _entry(run, label, sets[run.questions.resolve()], settings)
            for run, label in zip(runs, _labels(runs), strict=True)
        ]
        asked = {_identity(q): q for entry in self.runs for q in entry.questions}
        self.questions = list(asked.values())
        assert self.runs[0].scores is not None
        protocol = PROTOCOLS[self.runs[0].scores.method["protocol"]]
        guesses = {
            "Chance": chance(self.questions),
            "Commonest answer": commonest_answer(
                self.questions, protocol, replace(settings, include_unreviewed=True)
            ),
        }
        baselines = [RunRow(label, self.questions, marks, {}) for label, marks in guesses.items()]
        blind_first = sorted(self.runs, key=lambda e: not (e.run and e.run.agent == "blind"))
        self.entries = [*baselines, *blind_first]
        number_of = {identity: number for number, identity in enumerate(asked)}
        self._numbers = {
            entry: np.array([number_of[_identity(question)] for question in entry.questions])
            for entry in self.entries
        }
        counted = {frozenset(self._numbers[e][e.where(everything)].tolist()) for e in self.runs}
        self.differ = len(counted) > 1  # in the questions that count
        self.scenes = np.unique(list(map(_scene, self.questions)), return_inverse=True)[1]

    def table(
        self,
        title: str,
        columns: Sequence[tuple[Column, Filter]],
        scope: Filter = everything,
        *,
        average: bool = False,
    ) -> Table:
        """Return each entry's metrics over the questions in `scope`, with no empty row or column.

        With `average`, a last column has the plain mean of the others.
        """
        found = {
            column: estimates
            for column, keep in columns
            if (estimates := self.estimates(self.entries, column.metric, both(scope, keep)))
        }
        if average and len(found) > 1:
            found[Column("Average", "score")] = {
                entry: combined(
                    [one[entry] for one in found.values()], [1 / len(found)] * len(found)
                )
                for entry in self.entries
                if all(entry in one for one in found.values())
            }
        rows = []
        for entry in self.entries:
            cells = [self.cell(one.get(entry), column.metric) for column, one in found.items()]
            if entry.run is None:
                cells = [cell and replace(cell, interval=None) for cell in cells]
            rows += [Row(entry.label, cells, is_baseline=entry.run is None)] * any(cells)
        return Table(title, list(found), rows)

    def estimates(
        self, entries: Sequence[RunRow], name: str, keep: Filter = everything
    ) -> dict[RunRow, Estimate]:
        """Return a metric for each entry that has it, over the questions that all those runs share.

        Runs that share none, as those of different suites do, each keep their own.
        """
        metric, own = metric_named(name), {}
        for entry in entries:
            if statistic := entry.statistics.get(metric.statistic):
                passing = entry.where(keep)[statistic.rows]
                own[entry] = (
                    self._numbers[entry][statistic.rows][passing],
                    statistic.values[passing],
                )
        of_runs = [numbers for entry, (numbers, _) in own.items() if entry.run and len(numbers)]
        if not of_runs:
            return {}
        shared = functools.reduce(np.intersect1d, of_runs)
        wanted, found = shared if len(shared) else np.unique(np.concatenate(of_runs)), {}
        for entry, (numbers, values) in own.items():
            kept = np.isin(numbers, wanted)
            # Chance over only some of the questions would mislead.
            if kept.any() and (entry.run or kept.sum() == len(wanted)):
                found[entry] = estimate(metric, values[kept], numbers[kept])
        return found

    def shared(self, entries: Sequence[RunRow]) -> dict[RunRow, Bool]:
        """Return which of each run's questions count in all of them; or its own, if none does."""
        counted = {entry: entry.where(everything) for entry in entries}
        numbers = functools.reduce(np.intersect1d, (self._numbers[e][counted[e]] for e in entries))
        return {e: np.isin(self._numbers[e], numbers) for e in entries} if len(numbers) else counted

    def cell(
        self, found: Estimate | None, name: str, *, is_difference: bool = False
    ) -> TableCell | None:
        """Return an estimate of the metric `name` as a table's cell."""
        if found is None:
            return None
        low, high = _BOUNDS.get(name, (0.0, 1.0))
        interval = found.interval(
            self.scenes, (low - high, high - low) if is_difference else (low, high)
        )
        if self.scenes.any() and not np.ptp(self.scenes[found.questions]):
            interval = None  # one scene of several says nothing of the others
        basis = fingerprint(np.sort(found.questions))
        return TableCell(found.value, interval, len(found.questions), basis=basis)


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
