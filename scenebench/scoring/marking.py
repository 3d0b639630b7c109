"""Marking a stream of replies. Only the marks and the texts to compare stay in memory."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scenebench.records.question import Question
from scenebench.records.reply import Reply
from scenebench.scoring.marks import Marks
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.settings import Meteor, ScoreSettings
from scenebench.scoring.text.meteor import meteor_statistics
from scenebench.scoring.text.ngrams import ngram_statistics
from scenebench.scoring.text.rouge import rouge_l
from scenebench.scoring.text.tokens import tokenise
from scenebench.scoring.totals import Marked, Marking, Statistic, Status


class TextAnswer(NamedTuple):
    row: int
    id: str
    question: str
    references: tuple[str, ...]
    answer: str  # empty where there is none
    source: str | None


class Tally:
    """Collects each question's marks in turn."""

    def __init__(self) -> None:
        self.questions: list[Marked] = []
        self._scores = array("d")
        self._rows: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self._values: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, question: Marked, marks: Marks) -> None:
        for name, values in marks.items():
            self._rows[name].append(len(self.questions))
            self._values[name].extend(values)
        self._scores.append(next(iter(marks.values()))[0] if marks else np.nan)
        self.questions.append(question)

    def marking(self) -> Marking:
        statistics = {
            name: Statistic(np.array(rows), np.array(self._values[name]).reshape(len(rows), -1))
            for name, rows in self._rows.items()
        }
        return Marking(self.questions, np.array(self._scores), statistics)


def mark_replies(
    pairs: Iterable[tuple[Question, Reply | None]], protocol: Protocol, settings: ScoreSettings
) -> tuple[Marking, list[TextAnswer]]:
    """The marks, and the texts that are still to be compared."""
    tally, texts = Tally(), []
    for row, (question, reply) in enumerate(pairs):
        parsed = protocol.read(question, reply, settings) if reply else None
        status: Status = "read"
        if parsed is None:
            outcome = reply.outcome if reply else "missing"
            status = "unreadable" if outcome == "ok" else outcome
        kind, type_name = question.kind, question.type and sys.intern(question.type)
        marks = protocol.mark(question, parsed, settings)
        tally.add(Marked(question.id, kind, type_name, parsed, status), marks)
        if kind == "text" and not marks:
            keys = question.answer if isinstance(question.answer, tuple) else (question.answer,)
            references, answer = tuple(map(str, keys)), str(parsed or "")
            asked = (question.id, question.question, references)
            texts.append(TextAnswer(row, *asked, answer, question.source))
    return tally.marking(), texts


def with_text_metrics(
    marking: Marking, texts: Sequence[TextAnswer], variant: Meteor
) -> tuple[Marking, str]:
    """Adds the text metrics, with ROUGE-L as each text's score. Also gives METEOR's variant."""
    candidates = [tokenise(text.answer) for text in texts]
    references = [[tokenise(reference) for reference in text.references] for text in texts]
    rows, rouge = (
        np.array([t.row for t in texts]),
        np.array([*map(rouge_l, candidates, references)]),
    )
    bleu, cider = ngram_statistics(candidates, references)
    meteor, variant_used = meteor_statistics(candidates, references, variant)
    values = {"bleu": bleu, "meteor": meteor, "rouge_l": rouge[:, None], "cider": cider[:, None]}
    statistics = {name: Statistic(rows, value) for name, value in values.items()}
    return _with(marking, statistics, Statistic(rows, rouge[:, None])), variant_used


def with_judge(marking: Marking, marks: dict[int, int]) -> Marking:
    """Adds marks from 1 to 5, by row. They replace those texts' scores."""
    rows, values = np.array(list(marks)), np.array(list(marks.values()), np.float64)[:, None]
    return _with(marking, {"judge": Statistic(rows, values)}, Statistic(rows, (values - 1) / 4))


def _with(marking: Marking, statistics: dict[str, Statistic], new_scores: Statistic) -> Marking:
    scores = marking.scores.copy()
    scores[new_scores.rows] = new_scores.values[:, 0]
    return replace(marking, scores=scores, statistics={**marking.statistics, **statistics})
