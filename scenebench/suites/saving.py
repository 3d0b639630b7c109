"""A suite's folder: its question file, and the pictures that were made for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scenebench.formats.questions import question_row
from scenebench.formats.rows import write_json_lines
from scenebench.records.question import Question
from scenebench.storage import staged_folder

QUESTIONS = "questions.jsonl"


@contextmanager
def suite_folder(out: Path, questions: Sequence[Question], overwrite: bool) -> Iterator[Path]:
    """Yield a folder for pictures, whose files end up in `out`.

    `questions` is read when the block ends, and names each picture by its place in `out`.
    """
    with staged_folder(out, overwrite=overwrite) as folder:
        yield folder
        write_json_lines(folder / QUESTIONS, (question_row(q, out) for q in questions))
