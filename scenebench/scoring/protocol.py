"""A way of scoring, in three parts that a benchmark may replace one by one."""

from collections.abc import Callable
from dataclasses import dataclass

from scenebench.records.question import Question
from scenebench.records.reply import Reply
from scenebench.scoring.marks import Marks, mark
from scenebench.scoring.reading.answers import Parsed, read_answer
from scenebench.scoring.reading.statements import visible
from scenebench.scoring.settings import ScoreSettings
from scenebench.scoring.totals import Marking


def _read(question: Question, reply: Reply, settings: ScoreSettings) -> Parsed | None:
    if reply.outcome != "ok":
        return None
    if question.kind == "text" and settings.whole_reply:
        return visible(reply.reply) or None
    return read_answer(question, reply.reply)


@dataclass(frozen=True)
class Protocol:
    """The defaults are ours."""

    read: Callable[[Question, Reply, ScoreSettings], Parsed | None] = _read
    mark: Callable[[Question, Parsed | None, ScoreSettings], Marks] = mark
    total: Callable[[Marking], dict[str, float]] = Marking.metrics
    judges_reference_use: bool = False  # a judge also reads how each length was worked out
