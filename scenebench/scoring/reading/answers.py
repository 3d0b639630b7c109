"""From a raw reply to an answer of the question's kind."""

from scenebench.records.question import Question, Task
from scenebench.scoring.reading.choices import read_choice
from scenebench.scoring.reading.numbers import read_number, with_plain_tags
from scenebench.scoring.reading.points import read_point
from scenebench.scoring.reading.statements import stated_answers, visible, without_latex
from scenebench.scoring.reading.yes_no import read_yes_no

Parsed = str | float | tuple[float, ...]
"""By kind: "yes" or "no"; a letter; a number in the question's unit; coordinates; a text."""


def read_answer(task: Task | Question, reply: str) -> Parsed | None:
    """None where the reply gives no answer, or does not settle on one."""
    text = visible(reply)
    if task.kind == "number" and (tagged := with_plain_tags(text)):
        text = tagged
    for statement in stated_answers(text):
        if (answer := _read(task, without_latex(statement).strip())) is not None:
            return answer
    return None


def _read(task: Task | Question, text: str) -> Parsed | None:
    match task.kind:
        case "yes_no":
            return read_yes_no(text)
        case "choice":
            return read_choice(text, task.options)
        case "number":
            return read_number(text, task.unit, task.question)
        case "point":
            return read_point(text)
        case "text":
            return text or None
