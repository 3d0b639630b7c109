"""The sections that compare whole runs: differences, seeds, costs and numbers of frames."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations
from statistics import fmean, stdev
from typing import get_args

import numpy as np

from scenebench.core.questions import Reply
from scenebench.evaluation.report.breakdowns import HEADLINE, METRICS
from scenebench.evaluation.report.scored_runs import RunRow, ScoredRuns, flat_settings, run_name
from scenebench.evaluation.report.tables import Column, Row, Section, Table, TableCell
from scenebench.scoring.intervals import combined
from scenebench.scoring.metrics import ReplyStatus

_MOST_RUNS_FOR_ALL_PAIRS = 5
_COSTS: dict[Column, Callable[[Reply], int]] = {
    Column("Video frames", "frames", "decimal"): lambda reply: len(reply.frames),
    Column("All pictures", "pictures", "decimal"): lambda reply: reply.pictures,
    Column("Input tokens", "input_tokens", "whole"): lambda reply: reply.input_tokens,
    Column("Of those, cached", "cached_tokens", "whole"): lambda reply: reply.cached_tokens,
    Column("Output tokens", "output_tokens", "whole"): lambda reply: reply.output_tokens,
    Column("Words in the reply", "words", "decimal"): lambda reply: len(reply.reply.split()),
}

_MEASURES = {
    "Frames shown": Column("", "score"),
    "Frames shown, for texts": METRICS["rouge_l"],
    "Frames shown, for judged texts": METRICS["judge"],
}


def differences(scored: ScoredRuns) -> Section:
    runs = [entry for entry in scored.entries if entry.run]
    pairs = list(combinations(runs, 2))
    if len(runs) > _MOST_RUNS_FOR_ALL_PAIRS:
        pairs = [(scored.runs[0], entry) for entry in scored.runs[1:]]
    names = [name for name in HEADLINE if any(e.scores and name in e.scores.metrics for e in runs)]
    rows = [
        Row(f"{b.label} \u2212 {a.label}", [_difference(scored, a, b, name) for name in names])
        for a, b in pairs
    ]
    columns = [METRICS[name] for name in names]
    columns = [replace(c, style="points") if c.style == "percent" else c for c in columns]
    return Section(
        "Paired differences",
        "Over the questions that count in both runs, question by question. An "
        "interval that holds 0 shows no difference. None is corrected for multiple comparisons.",
        [Table("Differences", columns, [row for row in rows if any(row.cells)], is_ranked=False)],
    )


def _difference(scored: ScoredRuns, first: RunRow, second: RunRow, name: str) -> TableCell | None:
    found = list(scored.estimates([first, second], name).values())
    if len(found) < 2 or not np.isin(found[0].questions, found[1].questions).all():
        return None
    return scored.cell(combined(found, (-1, 1)), name, is_difference=True)


def seeds(scored: ScoredRuns) -> Section:
    repeats: defaultdict[object, dict[object, RunRow]] = defaultdict(dict)
    for entry in scored.runs:
        assert entry.run is not None
        settings = set(flat_settings(entry.run.settings).items())
        seed = frozenset(item for item in settings if item[0].endswith("seed"))
        asked = frozenset((question.id, question.question) for question in entry.questions)
        repeats[run_name(entry.run), entry.run.model, frozenset(settings - seed), asked][seed] = (
            entry
        )
    groups = [list(group.values()) for group in repeats.values() if len(group) > 1]
    totals = [[entry.scores.metrics for entry in group if entry.scores] for group in groups]
    names = [name for name in METRICS if any(name in metrics[0] for metrics in totals)]
    rows = []
    for group, metrics in zip(groups, totals, strict=True):
        sizes = group[0].scores.n if group[0].scores else {}
        values = [[found[name] for found in metrics if name in found] for name in names]
        cells = [
            TableCell(fmean(v), None, sizes.get(name), stdev(v)) if len(v) == len(group) else None
            for name, v in zip(names, values, strict=True)
        ]
        parts = [part for part in group[0].label.split(", ") if "seed " not in part]
        rows.append(Row(", ".join([*parts, f"{len(group)} seeds"]), cells))
    return Section(
        "Over seeds",
        "The mean and the sample standard deviation of runs that differ only in their seed.",
        [Table("Mean over seeds", [METRICS[name] for name in names], rows)],
    )


def costs(scored: ScoredRuns) -> Section:
    spent, outcomes = [], []
    for entry in scored.runs:
        assert entry.run is not None and entry.scores is not None
        replies = [reply for reply in entry.replies.values() if reply.outcome != "failed"]
        if replies and entry.run.agent != "human":  # whose frames and tokens are not counted
            means = [
                TableCell(fmean(map(cost, replies)), None, len(replies)) for cost in _COSTS.values()
            ]
            spent.append(Row(entry.label, means))
        outcomes.append(
            Row(entry.label, [TableCell(count) for count in entry.scores.counts.values()])
        )
    statuses = [Column(status.capitalize(), status, "whole") for status in get_args(ReplyStatus)]
    return Section(
        "Costs and replies",
        "Every reply that is not read scores zero. Truncated ones ran out of tokens; failed and "
        "missing ones leave a run incomplete.",
        [
            Table("Mean per question", list(_COSTS), spent, is_ranked=False),
            Table("Replies", statuses, outcomes, is_ranked=False),
        ],
    )


def frame_budgets(scored: ScoredRuns) -> Section:
    alike: defaultdict[object, dict[str, RunRow]] = defaultdict(dict)
    for entry in scored.runs:
        assert entry.run is not None
        settings = flat_settings(entry.run.settings)
        if frames := settings.pop("frames", None):
            alike[run_name(entry.run), entry.run.model, frozenset(settings.items())][frames] = entry
    series = [runs for runs in alike.values() if len(runs) > 1]
    budgets = sorted({frames for runs in series for frames in runs}, key=_in_order)
    tables = []
    for title, measure in _MEASURES.items():
        rows = [_row(scored, runs, budgets, measure.metric) for runs in series]
        columns = [replace(measure, title=frames) for frames in budgets]
        rows = [row for row in rows if any(row.cells)]
        tables.append(Table(title, columns, rows, plot="lines"))
    return Section(
        "Score against frames",
        "Runs that differ only in --frames, over the questions that all of them could answer. The "
        "score is the mean of accuracy and MRA. Texts have ROUGE-L, and the judge's mark if any.",
        tables,
    )


def _row(scored: ScoredRuns, runs: Mapping[str, RunRow], budgets: list[str], metric: str) -> Row:
    found = scored.estimates(list(runs.values()), metric)
    cells = {frames: scored.cell(found.get(entry), metric) for frames, entry in runs.items()}
    frames, entry = next(iter(runs.items()))
    label = entry.label.replace(f", frames {frames}", "")
    return Row(label, [cells.get(frames) for frames in budgets])


def _in_order(frames: str) -> tuple[float, str]:
    return int(frames) if frames.isdecimal() else math.inf, frames
