"""Whether each reply measured against a reference object, as a judge reads it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from scenebench.models.structured import object_schema, read_object, without_thinking
from scenebench.records.question import Question
from scenebench.records.reply import Reply
from scenebench.scoring.judge import Judgement, Rubric
from scenebench.scoring.marking import TextAnswer
from scenebench.scoring.reading.yes_no import read_yes_no
from scenebench.scoring.totals import Marking, Statistic

STATISTIC = "reference_use"


def _read(reply: str) -> int | None:
    said = (read_object(reply) or {}).get("uses_reference", without_thinking(reply))
    text = str(said).strip(" .").lower()
    answer = {"true": "yes", "false": "no"}.get(text) or read_yes_no(text)
    return None if answer is None else int(answer == "yes")


RUBRIC = Rubric("judge_reference", object_schema(uses_reference={"type": "boolean"}), _read, "01")


def replies_to_judge(pairs: Iterable[tuple[Question, Reply | None]]) -> Iterator[TextAnswer]:
    """Whole replies to questions about a length. The judge is not told the key."""
    for row, (question, reply) in enumerate(pairs):
        if question.kind == "number" and question.unit and reply and reply.reply.strip():
            yield TextAnswer(row, question.id, question.question, (), reply.reply, question.source)


def with_reference_use(
    marking: Marking, replies: Iterable[TextAnswer], judgements: Mapping[str, Judgement]
) -> Marking:
    marks = {r.row: j.mark for r in replies if (j := judgements.get(r.id)) and j.mark is not None}
    if not marks:
        return marking
    statistic = Statistic(np.array(list(marks)), np.array(list(marks.values()), float)[:, None])
    return replace(marking, statistics={**marking.statistics, STATISTIC: statistic})
