"""SceneBench's scoring, for harnesses that hold each question as a line of text."""

import json
from collections.abc import Sequence

from scenebench.records.question import Question
from scenebench.records.reply import Outcome, Reply
from scenebench.scoring.marking import mark_replies, with_text_metrics
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.protocols.table import PROTOCOLS, protocol_name
from scenebench.scoring.settings import Meteor, ScoreSettings
from scenebench.scoring.totals import Marking

Answered = tuple[str, str, Outcome]
"""A question's record, the raw reply, and how the request ended."""

_FIELDS = ("id", "kind", "question", "answer", "options", "unit", "dataset", "family", "type")


def record_of(question: Question) -> str:
    """All that scoring needs. As text, because a table's column can have only one type."""
    fields = {name: getattr(question, name) for name in _FIELDS}
    return json.dumps(fields | {"extra": dict(question.extra)}, ensure_ascii=False)


def score_of(answered: Answered) -> float:
    """From 0 to 1: right or wrong, MRA for a number, and ROUGE-L for a text."""
    return float(_marked([answered], "stems")[0].scores[0])


def metrics_of(answers: Sequence[Answered], meteor: Meteor = "auto") -> dict[str, float]:
    """The metrics of `scenebench score`, and the mean score of each type of question."""
    marking, protocol = _marked(answers, meteor)
    means = {f"type_{name}": mean for name, mean in marking.type_means().items()}
    return protocol.total(marking) | means


def _marked(answers: Sequence[Answered], meteor: Meteor) -> tuple[Marking, Protocol]:
    pairs = []
    for record, reply, outcome in answers:
        fields = json.loads(record)
        fields |= {name: tuple(value) for name, value in fields.items() if type(value) is list}
        question = Question(**fields)
        pairs.append((question, Reply(question.id, reply, outcome)))
    settings = ScoreSettings()
    protocol = PROTOCOLS[protocol_name(pairs[0][0], settings)]
    marking, texts = mark_replies(pairs, protocol, settings)
    return with_text_metrics(marking, texts, meteor)[0] if texts else marking, protocol
