"""NoReGeo: every answer is right or wrong, a number too."""

from scenebench.records.question import Question
from scenebench.scoring.marks import Marks, mark
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.reading.answers import Parsed
from scenebench.scoring.settings import ScoreSettings


def _mark(question: Question, answer: Parsed | None, settings: ScoreSettings) -> Marks:
    """A question's family names its format, which gets a total of its own."""
    marks = mark(question, answer, settings)
    if not marks:
        return marks
    right = marks.get("number_accuracy") or next(iter(marks.values()))
    is_format = str(question.family).startswith("noregeo_")
    return {"noregeo": right, **({str(question.family): right} if is_format else {}), **marks}


NOREGEO = Protocol(mark=_mark)
