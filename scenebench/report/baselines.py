"""What can be scored without a model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from scenebench.records.question import Question
from scenebench.records.reply import Reply
from scenebench.records.wording import answer_text
from scenebench.scoring.marking import Tally, mark_replies
from scenebench.scoring.marks import Marks, yes_no_marks
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.settings import ScoreSettings
from scenebench.scoring.totals import Marked, Marking


def chance(questions: Sequence[Question]) -> Marking:
    """The expected marks of a uniform guess, for the kinds that have a list to guess from."""
    tally = Tally()
    for question in questions:
        marks: Marks = {}
        if question.kind == "yes_no":
            marks = yes_no_marks(str(question.answer), said_yes=0.5, right=0.5)
        elif question.kind == "choice" and question.options:
            marks = {"accuracy": (1 / len(question.options),)}
        tally.add(Marked(question.id, question.kind, question.type, None, "read"), marks)
    return tally.marking()


def commonest_answer(
    questions: Sequence[Question], protocol: Protocol, settings: ScoreSettings
) -> Marking:
    """Always the commonest key of the question's type. Texts are left unmarked."""
    keys: defaultdict[object, Counter[str]] = defaultdict(Counter)
    for question in questions:
        keys[question.type, question.kind, question.unit][answer_text(question)] += 1
    replies = {group: Reply("", counts.most_common(1)[0][0]) for group, counts in keys.items()}
    pairs = ((q, replace(replies[q.type, q.kind, q.unit], id=q.id)) for q in questions)
    return mark_replies(pairs, protocol, settings)[0]
