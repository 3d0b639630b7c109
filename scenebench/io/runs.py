"""A run's folder: `run.json` says what was asked and how, and `replies.jsonl` what came back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question, Reply, Task
from scenebench.core.settings import coerce_fields
from scenebench.io.files import named_file
from scenebench.io.records import Text, VersionedRecord, read_record

FORMAT = "scenebench.run/1"
RUN_FILE = "run.json"
REPLIES_FILE = "replies.jsonl"


@dataclass(frozen=True)
class Run:
    """Replies to a question file. Only the two files are known of replies from other tools."""

    questions: Path
    replies: Path
    question_ids_asked: frozenset[str] | None = None  # None for all of them
    agent: str | None = None
    model: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # sentences that a report must show
    extra: Mapping[str, Any] = field(default_factory=dict)  # other fields, kept as written

    def __post_init__(self) -> None:
        coerce_fields(self)

    @property
    def folder(self) -> Path:
        """What the pictures of a reply's steps are relative to."""
        return self.replies.parent


class RunRecord(VersionedRecord):
    FORMAT = FORMAT
    questions: Text
    question_ids_asked: frozenset[Text] | None = None
    agent: Text | None = None
    model: Text | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    notes: tuple[Text, ...] = ()


def open_run(folder: Path | str) -> Run:
    """Open the --out folder of `scenebench eval`."""
    folder = Path(folder)
    if folder.name in (RUN_FILE, REPLIES_FILE):
        folder = folder.parent
    path = folder / RUN_FILE
    if not path.is_file():
        raise SceneBenchError(
            f"{folder}: not a run, since it has no {RUN_FILE}. Give the --out folder of "
            "`scenebench eval`, or give other replies with --questions and --replies."
        )
    file = read_record(RunRecord, path)
    known = file.model_dump(include={"question_ids_asked", "agent", "model", "settings", "notes"})
    return Run(
        named_file(path, "questions", file.questions),
        folder / REPLIES_FILE,
        **known,
        extra=file.extra,
    )


def wording_digest(task: Task | Question) -> str:
    """Return what a reply records, under `inputs`, of the question as it was put."""
    return json_digest([task.kind, task.question, task.options, task.unit])


def is_to_other_wording(reply: Reply, task: Task | Question) -> bool:
    """Return whether a reply was to other words. Other tools' replies don't say, so False."""
    inputs = reply.extra.get("inputs")
    asked = inputs.get("question") if isinstance(inputs, Mapping) else None
    return asked is not None and asked != wording_digest(task)
