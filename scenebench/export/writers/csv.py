"""One table for spreadsheets, which SceneBench reads back as a question file."""

from dataclasses import replace
from pathlib import Path

from scenebench.export.bundle import Bundle, CardNotes, Item
from scenebench.formats.questions import write_questions_csv
from scenebench.records.question import Question


def write(bundle: Bundle) -> CardNotes:
    questions = (_moved(item, bundle.folder) for item in bundle.items)
    write_questions_csv(bundle.folder / "questions.csv", questions)
    return CardNotes(
        "Open `questions.csv` in a spreadsheet, or give it to `scenebench eval` or `score`. A "
        "text that would run as a formula has an apostrophe before it, which SceneBench removes."
    )


def _moved(item: Item, folder: Path) -> Question:
    frames = list(item.images)
    image = folder / frames.pop() if item.question.image else None
    extra = {**item.question.extra, "split": item.split} | ({"frames": frames} if frames else {})
    video = folder / item.video if item.video else None
    return replace(item.question, tour=None, video=video, image=image, extra=extra)
