"""What a format's writer is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenebench.export.splits import SPLITS, Split
from scenebench.records.question import Question


@dataclass(frozen=True)
class Item:
    """A question, with the names that its media have inside the export."""

    question: Question
    split: Split
    video: str | None
    images: tuple[str, ...]  # the video's sampled frames, then the question's own picture


@dataclass(frozen=True)
class Bundle:
    folder: Path
    items: Sequence[Item]

    def splits(self) -> dict[Split, list[Item]]:
        """Only those that hold a question: consumers fail on an empty one."""
        splits = {split: [item for item in self.items if item.split == split] for split in SPLITS}
        return {split: items for split, items in splits.items() if items}


@dataclass(frozen=True)
class CardNotes:
    usage: str  # Markdown
    front_matter: Mapping[str, Any] = field(default_factory=dict)
