"""The sections that score each run over some part of the questions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from scenebench.core.digests import json_digest
from scenebench.core.questions import DIFFICULTIES, Question
from scenebench.evaluation.report.scored_runs import Filter, ScoredRuns, both, everything
from scenebench.evaluation.report.tables import Column, Row, Section, Table, TableCell
from scenebench.scoring.protocols import PROTOCOLS, was_shown

METRICS = {
    column.metric: column
    for column in (
        Column("Accuracy", "accuracy"),
        Column("Pairs right", "pair_accuracy"),
        Column("Precision", "precision"),
        Column("Recall", "recall"),
        Column("F1", "f1"),
        Column("MRA", "mra"),
        Column("δ≤2", "delta_2"),
        Column("δ≤1.25", "delta_1.25"),
        Column("Numbers right", "number_accuracy"),
        Column("Points right", "point_accuracy"),
        Column("BLEU-1", "bleu_1"),
        Column("BLEU-4", "bleu_4"),
        Column("METEOR", "meteor"),
        Column("ROUGE-L", "rouge_l"),
        Column("CIDEr", "cider", "decimal"),
        Column("Judge (1\u20135)", "judge", "decimal"),
    )
}
HEADLINE = (
    *("accuracy", "pair_accuracy", "f1", "mra", "delta_2", "delta_1.25"),
    *("point_accuracy", "rouge_l", "judge"),
)
_YES_NO = ("precision", "recall", "f1", "accuracy")
_TEXT = ("bleu_1", "bleu_4", "meteor", "rouge_l", "cider", "judge")
_PAPER_TYPES = (
    *("object_count", "object_size"),
    *("absolute_distance", "relative_distance", "relative_direction"),
)
_FAMILIES = ("existence", "spatial", "reasoning", "camera", "change")


def overview(scored: ScoredRuns) -> Section:
    columns = _metric_columns(HEADLINE)
    table = replace(scored.table("All questions", columns), plot="dots")
    return Section(
        "Overview",
        "Accuracy is over yes/no and choice questions, F1 over yes/no, MRA over numbers and δ over "
        "lengths. A pair is right if both twins' answers are. Chance guesses uniformly. "
        "Commonest answer always gives the most frequent key of the question's type: it shows "
        "what the keys' skew is worth, and flatters a small set. "
        "A type is scored by accuracy or MRA, and the average is the plain mean of the types.",
        [table, _main_table(scored), _protocol_totals(scored), _unshared(scored)],
    )


def _main_table(scored: ScoredRuns) -> Table:
    """Return the paper's main table: existence beside its five spatial types, and their average."""
    spatial = [question for question in scored.questions if question.family == "spatial"]
    spatial = [question for question in spatial if question.type in _PAPER_TYPES] or spatial
    columns = [(Column("Existence", "score"), _having("family", "existence"))]
    columns += _type_columns(scored, [question for question in spatial if question.kind != "text"])
    return scored.table("Existence and spatial", columns, average=True)


def _protocol_totals(scored: ScoredRuns) -> Table:
    totals = {}
    for entry, among in scored.shared(scored.runs).items():
        assert entry.scores is not None
        table = entry.score_table.subset(among)
        found = PROTOCOLS[entry.scores.method["protocol"]].total(table)
        basis = json_digest(sorted(question.id for question in table.questions))
        totals[entry.label] = {
            name: TableCell(value, None, table.size_of(name), basis=basis)
            for name, value in found.items()
            if name not in METRICS
        }
    names = list(dict.fromkeys(name for cells in totals.values() for name in cells))
    rows = [Row(label, list(map(cells.get, names))) for label, cells in totals.items()]
    return Table("The benchmark's own totals", [Column(_words(n), n) for n in names], rows)


def _unshared(scored: ScoredRuns) -> Table:
    """Return each run's figures on all of its questions, where the others have only some."""
    rows = [
        Row(
            entry.label, [scored.cell(scored.estimates([entry], n).get(entry), n) for n in HEADLINE]
        )
        for entry in (scored.runs if scored.differ else ())
    ]
    used = [n for n in range(len(HEADLINE)) if any(row.cells[n] for row in rows)]
    rows = [replace(row, cells=[row.cells[n] for n in used]) for row in rows]
    columns = [METRICS[HEADLINE[n]] for n in used]
    return Table("Each run on its own questions: not comparable", columns, rows, is_ranked=False)


def families(scored: ScoredRuns) -> Section:
    tables = []
    names = _distinct(scored.questions, lambda question: question.family)
    datasets = _distinct(scored.questions, lambda question: question.dataset)
    for family in sorted(names, key=lambda name: (*_FAMILIES, name).index(name)):
        members = [question for question in scored.questions if question.family == family]
        for part, columns in _family_columns(scored, members):
            title = f"{_words(family or 'questions')}{part}"
            inside = _having("family", family)
            plot = "dots" if part == " by type" else None
            tables.append(replace(scored.table(title, columns, inside), plot=plot))  # type: ignore[arg-type]
            for dataset in datasets if len(datasets) > 1 else ():
                scope = both(inside, _having("dataset", dataset))
                tables.append(scored.table(f"{title}: {dataset or 'other'}", columns, scope))
    return Section(
        "By family, type and dataset",
        "A type is scored by accuracy or MRA, unless its suite has a score of its own. "
        "Texts are scored by the judge where one has marked "
        "them, and otherwise by ROUGE-L.",
        tables,
    )


def difficulty(scored: ScoredRuns) -> Section:
    def having(cause: str) -> Filter:
        return lambda question, _: cause in causes(question)

    def causes(question: Question) -> list[str]:
        listed = question.extra.get("difficulty_causes")
        return list(map(str, listed)) if isinstance(listed, list | tuple) else []

    levels = [(Column(_words(d), "score"), _having("difficulty", d)) for d in DIFFICULTIES]
    found = sorted({cause for question in scored.questions for cause in causes(question)})
    return Section(
        "By difficulty",
        "The mean of accuracy and MRA over the questions, without texts. Difficulty follows "
        "from a question's measured causes, of which it may have several. The levels hold "
        "different mixes of types.",
        [
            replace(scored.table("Difficulty", levels), plot="dots"),
            scored.table("Cause", [(Column(_words(c), "score"), having(c)) for c in found]),
        ],
    )


def attributes(scored: ScoredRuns) -> Section:
    def table(title: str, field: str) -> Table:
        values = [
            v for v in _distinct(scored.questions, lambda q: getattr(q, field)) if v is not None
        ]
        columns = [(Column(_words(str(v)), "score"), _having(field, v)) for v in sorted(values)]
        return scored.table(title, columns)

    return Section(
        "By attribute and hierarchy depth",
        "The mean of accuracy and MRA over the questions, without texts. Depth is that of the "
        "deepest object named, counted from the scene's root.",
        [
            replace(table("Attribute kind", "attribute_kind"), plot="dots"),
            replace(table("Depth in the hierarchy", "depth"), plot="lines"),
        ],
    )


def evidence(scored: ScoredRuns) -> Section:
    share = []
    for entry in scored.runs:
        pairs = [(question, entry.replies.get(question.id)) for question in entry.questions]
        if known := sum(bool(q.evidence and reply and reply.frames) for q, reply in pairs):
            seen = sum(was_shown(*pair) for pair in pairs)
            share.append(
                Row(entry.label, [TableCell(seen), TableCell(seen / known, questions=int(known))])
            )
    columns = [Column("Questions", style="whole"), Column("Share of those with evidence")]
    return Section(
        "Where the evidence was in the frames sent",
        "Only the questions for which every object that the key rests on is in a video frame that "
        "the model was sent. Views that an agent rendered for itself are not counted.",
        [
            Table("Evidence sent", columns, share, is_ranked=False),
            scored.table("Evidence sent: all metrics", _metric_columns(METRICS), was_shown),
            scored.table(
                "Evidence sent: by type", _type_columns(scored, scored.questions), was_shown
            ),
        ],
    )


def sources(scored: ScoredRuns) -> Section:
    scopes: dict[str, Filter] = {
        "Written by rule": lambda question, _: question.source == "rule",
        "Written by a model": lambda question, _: question.source not in ("rule", None),
    }
    written = {question.source for question in scored.questions} - {None, "rule"}
    return Section(
        "By who wrote the question",
        "A rule's key is computed from the scene's labels; a model's is only as good as that "
        f"model. Other sources here: {', '.join(sorted(map(str, written))) or 'none'}.",
        [scored.table(title, _metric_columns(HEADLINE), keep) for title, keep in scopes.items()],
    )


def _family_columns(
    scored: ScoredRuns, members: Sequence[Question]
) -> Iterable[tuple[str, list[tuple[Column, Filter]]]]:
    kinds = {question.kind for question in members}
    by_type = _type_columns(scored, members)
    if kinds == {"yes_no"}:
        yield "", _metric_columns(_YES_NO)
    elif kinds == {"text"}:
        yield "", _metric_columns(_TEXT)
    elif len(by_type) < 2 or kinds & {"yes_no", "text"}:
        yield "", _metric_columns(METRICS)
    if len(by_type) > 1:
        yield " by type", by_type


def _type_columns(scored: ScoredRuns, questions: Sequence[Question]) -> list[tuple[Column, Filter]]:
    is_judged = any("judge" in entry.statistics for entry in scored.runs)
    columns = {}
    for name, kind in dict.fromkeys((q.type, q.kind) for q in questions if q.type):
        column = Column("", "score")
        if kind == "text":
            column = METRICS["judge" if is_judged else "rouge_l"]
        columns[name, column.metric] = replace(column, title=_words(name)), _having("type", name)
    return [columns[key] for key in sorted(columns)]


def _metric_columns(names: Iterable[str]) -> list[tuple[Column, Filter]]:
    return [(METRICS[name], everything) for name in names]


def _having(field: str, value: object) -> Filter:
    return lambda question, _: getattr(question, field) == value


def _distinct(questions: Iterable[Question], value: Callable[[Question], Any]) -> list[Any]:
    return list(dict.fromkeys(map(value, questions)))


def _words(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")
