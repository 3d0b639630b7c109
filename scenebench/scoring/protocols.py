"""Scoring protocols, ours and other benchmarks', and scoring a stream of replies under one."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import NEEDS_REVIEW, Question, Reply
from scenebench.core.replies import visible
from scenebench.scoring.meteor import meteor_statistics
from scenebench.scoring.metrics import (
    AnswerScores,
    ReplyStatus,
    ScoredReply,
    ScoreTable,
    Statistic,
    is_right,
    score_answer,
)
from scenebench.scoring.parsing.answers import Parsed, read_answer
from scenebench.scoring.parsing.quantities import first_number
from scenebench.scoring.settings import Meteor, ScoreSettings
from scenebench.scoring.text_metrics import ngram_statistics, rouge_l, tokenise

_SPLITS = {"q-spatial-scannet": "q_spatial_scannet", "q-spatial-plus": "q_spatial_plus"}

_DIRECTION = "object_rel_direction"


def _read(question: Question, reply: Reply, settings: ScoreSettings) -> Parsed | None:
    if reply.outcome != "ok":
        return None
    if question.kind == "text" and settings.whole_reply:
        return visible(reply.reply) or None
    return read_answer(question, reply.reply)


@dataclass(frozen=True)
class ScoringProtocol:
    """A benchmark's way to read a reply, score its answer and total a set. Defaults are ours."""

    read: Callable[[Question, Reply, ScoreSettings], Parsed | None] = _read
    score_answer: Callable[[Question, Parsed | None, ScoreSettings], AnswerScores] = score_answer
    total: Callable[[ScoreTable], dict[str, float]] = ScoreTable.metrics
    judges_reference_use: bool = False  # a judge also reads how each length was worked out


def _noregeo_score(
    question: Question, answer: Parsed | None, settings: ScoreSettings
) -> AnswerScores:
    """Score an answer. A question's family names its format, which gets a total of its own."""
    marks = score_answer(question, answer, settings)
    if not marks:
        return marks
    right = marks.get("number_accuracy") or next(iter(marks.values()))
    is_format = str(question.family).startswith("noregeo_")
    return {"noregeo": right, **({str(question.family): right} if is_format else {}), **marks}


NOREGEO = ScoringProtocol(score_answer=_noregeo_score)


def _q_spatial_score(
    question: Question, answer: Parsed | None, settings: ScoreSettings
) -> AnswerScores:
    marks = score_answer(question, answer, settings)
    if "delta_2" not in marks:
        return marks
    split = _SPLITS.get(question.dataset or "")
    return {"delta_2": marks["delta_2"], **marks, **({split: marks["delta_2"]} if split else {})}


def _q_spatial_total(score_table: ScoreTable) -> dict[str, float]:
    """Add the paper's overall figure, the plain mean of its two splits."""
    metrics = score_table.metrics()
    if all(split in metrics for split in _SPLITS.values()):
        metrics["q_spatial_overall"] = fmean(metrics[split] for split in _SPLITS.values())
    return metrics


Q_SPATIAL = ScoringProtocol(
    score_answer=_q_spatial_score, total=_q_spatial_total, judges_reference_use=True
)


def _vsi_bench_read(question: Question, reply: Reply, settings: ScoreSettings) -> Parsed | None:
    """Read as lmms-eval does: a choice's first word, or the first number.

    Replies stop at 16 tokens there, so a truncated one counts.
    """
    if reply.outcome not in ("ok", "truncated"):
        return None
    text = reply.reply
    if question.kind == "choice":
        word = text.split(" ")[0].rstrip(".").strip()
        return word.upper() if word.upper() in tuple(ascii_uppercase) else None
    if question.kind == "number":
        return first_number(text)
    return ScoringProtocol().read(question, reply, settings)  # VSI-Bench has no other kind


def _vsi_bench_total(score_table: ScoreTable) -> dict[str, float]:
    means = score_table.type_means()
    if levels := [means.pop(name) for name in list(means) if name.startswith(_DIRECTION)]:
        means[_DIRECTION] = fmean(levels)
    overall = {"vsi_bench": fmean(means.values())} if means else {}
    return score_table.metrics() | overall | means


VSI_BENCH = ScoringProtocol(read=_vsi_bench_read, total=_vsi_bench_total)


PROTOCOLS = {
    "scenebench": ScoringProtocol(),
    "noregeo": NOREGEO,
    "q-spatial": Q_SPATIAL,
    "vsi-bench": VSI_BENCH,
}


def protocol_name(first: Question, settings: ScoreSettings) -> str:
    """Return the settings' protocol, or else the one that the set's first question names."""
    name = settings.protocol or str(first.extra.get("protocol") or "scenebench")
    if name not in PROTOCOLS:
        raise SceneBenchError(f"{name!r} is not a protocol. Use one of {', '.join(PROTOCOLS)}.")
    return name


class TextAnswer(NamedTuple):
    row: int
    id: str
    question: str
    references: tuple[str, ...]
    answer: str  # empty where there is none
    source: str | None


class _ScoreCollector:
    """Collects each question's scores in turn."""

    def __init__(self) -> None:
        self.questions: list[ScoredReply] = []
        self._scores = array("d")
        self._rows: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self._values: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, question: ScoredReply, marks: AnswerScores) -> None:
        for name, values in marks.items():
            self._rows[name].append(len(self.questions))
            self._values[name].extend(values)
        self._scores.append(next(iter(marks.values()))[0] if marks else np.nan)
        self.questions.append(question)

    def score_table(self) -> ScoreTable:
        statistics = {
            name: Statistic(np.array(rows), np.array(self._values[name]).reshape(len(rows), -1))
            for name, rows in self._rows.items()
        }
        return ScoreTable(self.questions, np.array(self._scores), statistics)


def why_left_out(question: Question, reply: Reply | None, settings: ScoreSettings) -> str | None:
    """Say why a question's score says nothing of the model, if that is so."""
    if question.needs_review and not settings.include_unreviewed:
        return NEEDS_REVIEW
    if not (reply and reply.frames and question.evidence) or settings.include_unseen:
        return None
    has_own_views = reply.pictures > len(reply.frames) + len(question.pictures)
    if has_own_views or was_shown(question, reply):
        return None
    return "with evidence in no frame that was sent (see --include-unseen)"


def was_shown(question: Question, reply: Reply | None) -> bool:
    """Return whether the frames that were sent show every object that the key rests on."""
    sent = set(reply.frames if reply else ())
    return bool(question.evidence) and not any(map(sent.isdisjoint, question.evidence.values()))


def score_pairs(
    pairs: Iterable[tuple[Question, Reply | None]],
    protocol: ScoringProtocol,
    settings: ScoreSettings,
) -> tuple[ScoreTable, list[TextAnswer]]:
    """Return the scores, and the texts that are still to be compared."""
    tally, texts = _ScoreCollector(), []
    first_of_pair: dict[str, bool] = {}
    for row, (question, reply) in enumerate(pairs):
        parsed = protocol.read(question, reply, settings) if reply else None
        status: ReplyStatus = "read"
        if parsed is None:
            outcome = reply.outcome if reply else "missing"
            status = "unreadable" if outcome == "ok" else outcome
        left_out = why_left_out(question, reply, settings)
        kind, type_name = question.kind, question.type and sys.intern(question.type)
        marks = protocol.score_answer(question, parsed, settings)
        if "pair" in question.extra and (pair := question.pair) and marks and not left_out:
            # A pair is counted at its second question, so one that was asked alone is not.
            if pair in first_of_pair:
                both = first_of_pair.pop(pair) and is_right(marks)
                marks = {**marks, "pair_accuracy": (float(both),)}
            else:
                first_of_pair[pair] = is_right(marks)
        tally.add(ScoredReply(question.id, kind, type_name, parsed, status, left_out), marks)
        if kind == "text" and not marks:
            keys = question.answer if isinstance(question.answer, tuple) else (question.answer,)
            references, answer = tuple(map(str, keys)), str(parsed or "")
            asked = (question.id, question.question, references)
            texts.append(TextAnswer(row, *asked, answer, question.source))
    return tally.score_table(), texts


def has_cider(texts: Sequence[TextAnswer]) -> bool:
    """Return whether CIDEr is defined. It weighs a word by how few of the set's keys hold it."""
    return any(text.references != texts[0].references for text in texts)


def with_text_metrics(
    score_table: ScoreTable, texts: Sequence[TextAnswer], variant: Meteor
) -> tuple[ScoreTable, str]:
    """Add the text metrics, with ROUGE-L as each text's score. Also returns METEOR's variant."""
    candidates = [tokenise(text.answer) for text in texts]
    references = [[tokenise(reference) for reference in text.references] for text in texts]
    rows, rouge = (
        np.array([t.row for t in texts]),
        np.array([*map(rouge_l, candidates, references)]),
    )
    bleu, cider = ngram_statistics(candidates, references)
    meteor, variant_used = meteor_statistics(candidates, references, variant)
    values = {"bleu": bleu, "meteor": meteor, "rouge_l": rouge[:, None], "cider": cider[:, None]}
    if not has_cider(texts):
        del values["cider"]
    statistics = {name: Statistic(rows, value) for name, value in values.items()}
    return _with(score_table, statistics, Statistic(rows, rouge[:, None])), variant_used


def with_judge(score_table: ScoreTable, marks: dict[int, int]) -> ScoreTable:
    """Add the judge's marks from 1 to 5, by row. They replace those texts' scores."""
    rows, values = np.array(list(marks)), np.array(list(marks.values()), np.float64)[:, None]
    return _with(score_table, {"judge": Statistic(rows, values)}, Statistic(rows, (values - 1) / 4))


def _with(
    score_table: ScoreTable, statistics: dict[str, Statistic], new_scores: Statistic
) -> ScoreTable:
    scores = score_table.scores.copy()
    scores[new_scores.rows] = new_scores.values[:, 0]
    return replace(score_table, scores=scores, statistics={**score_table.statistics, **statistics})
