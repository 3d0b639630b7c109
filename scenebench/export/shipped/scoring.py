"""SceneBench's scoring, for harnesses that hold each question as a line of text."""

import json
from collections.abc import Sequence

from scenebench.core.questions import Outcome, Question, Reply
from scenebench.scoring.metrics import ScoreTable
from scenebench.scoring.protocols import (
    PROTOCOLS,
    ScoringProtocol,
    protocol_name,
    score_pairs,
    with_text_metrics,
)
from scenebench.scoring.settings import Meteor, ScoreSettings

Answered = tuple[str, str, Outcome]
"""A question's record, the raw reply, and how the request ended."""

_FIELDS = ("id", "kind", "question", "answer", "options", "unit", "dataset", "family", "type")


def record_of(question: Question) -> str:
    """Return all that scoring needs. As text, because a table's column can have only one type."""
    fields = {name: getattr(question, name) for name in _FIELDS}
    return json.dumps(fields | {"extra": dict(question.extra)}, ensure_ascii=False)


def score_of(answered: Answered) -> float:
    """Return a score from 0 to 1: right or wrong, MRA for a number, or ROUGE-L for a text."""
    return float(_marked([answered], "stems")[0].scores[0])


def metrics_of(answers: Sequence[Answered], meteor: Meteor = "auto") -> dict[str, float]:
    """Return the metrics of `scenebench score`, and the mean score of each type of question."""
    score_table, protocol = _marked(answers, meteor)
    means = {f"type_{name}": mean for name, mean in score_table.type_means().items()}
    return protocol.total(score_table) | means


def _marked(answers: Sequence[Answered], meteor: Meteor) -> tuple[ScoreTable, ScoringProtocol]:
    pairs = []
    for record, reply, outcome in answers:
        fields = json.loads(record)
        fields |= {name: tuple(value) for name, value in fields.items() if type(value) is list}
        question = Question(**fields)
        pairs.append((question, Reply(question.id, reply, outcome)))
    settings = ScoreSettings()
    protocol = PROTOCOLS[protocol_name(pairs[0][0], settings)]
    score_table, texts = score_pairs(pairs, protocol, settings)
    return with_text_metrics(score_table, texts, meteor)[0] if texts else score_table, protocol
