"""TOUR/rechecks.jsonl: what the audit found of each question after the scene was corrected.

The audit lies above this layer, so it writes its findings down and every stage reads them here.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from scenebench.core.questions import Question
from scenebench.io.corrections import Correction
from scenebench.io.journal import Journal, JournalEntry
from scenebench.io.records import Text

FORMAT = "scenebench.recheck/1"


class Doubt(NamedTuple):
    """A question whose scene has been corrected since it was written or last judged."""

    name: str  # a digest of its content, and of the corrections in force then and now
    question: Question  # with any edits
    corrections: list[Correction]  # made or undone since
    then: str  # the last entry of its tour's corrections, or "" for none
    now: str


class Recheck(JournalEntry):
    FORMAT = FORMAT
    sound: tuple[Text, ...] = ()  # names of doubts
    stale: dict[str, Text] = Field(default_factory=dict)  # each with its cause


class Rechecks:
    def __init__(self, tour: Path) -> None:
        self._journal = Journal(tour / "rechecks.jsonl", Recheck)
        self.causes: dict[str, str] = {}  # by doubt; empty for a question that is sound
        self.refresh()

    def refresh(self) -> bool:
        """Return whether anyone has added to the log."""
        for entry in (fresh := self._journal.read()):
            self.causes |= dict.fromkeys(entry.sound, "") | entry.stale
        return bool(fresh)

    def record(self, causes: Mapping[str, str]) -> None:
        if causes:
            sound = [name for name, cause in causes.items() if not cause]
            stale = {name: cause for name, cause in causes.items() if cause}
            self._journal.append("audit", {"sound": sound, "stale": stale})
            self.refresh()
