"""What a format's writer is given: questions with their sources, splits and media."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from scenebench.core.questions import Question, answer_text, home_key, prompt, scene_of
from scenebench.export.settings import ExportSettings
from scenebench.io.spelling import bare_name

_OURS = "Made by SceneBench's own code, with no third-party assets."
_GATED = "Gated: each user accepts its makers' terms of use, which also cover renders of it."
_NON_COMMERCIAL = f"{_GATED} Non-commercial research only."

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class DataSource:
    name: str
    terms: str | None = None
    is_gated: bool = False  # its pictures may not be passed on
    is_test_set: bool = False  # a published benchmark, which must not be trained on


SOURCES = {
    "synth": DataSource("Generated apartments", _OURS),
    "synthfurnished": DataSource(
        "Generated apartments, furnished from a library",
        "Made by SceneBench's own code, with others' models, whose terms are under Credits.",
    ),
    "noregeo": DataSource("Generated NoReGeo problems", _OURS),
    "interiorgs": DataSource(
        "InteriorGS", f"{_NON_COMMERCIAL} It may not be redistributed.", is_gated=True
    ),
    "scannetpp": DataSource("ScanNet++", _NON_COMMERCIAL, is_gated=True),
    "qspatialscannet": DataSource(
        "Q-Spatial-ScanNet",
        f"See the card of andrewliao11/Q-Spatial-Bench. Pictures from ScanNet. {_NON_COMMERCIAL}",
        is_gated=True,
        is_test_set=True,
    ),
    "qspatialplus": DataSource(
        "Q-Spatial++", "See the card of andrewliao11/Q-Spatial-Bench.", is_test_set=True
    ),
    "vsibench": DataSource(
        "VSI-Bench",
        "Its repository is under Apache-2.0. Its videos are from ScanNet, ScanNet++ and "
        "ARKitScenes, each under its own terms.",
        is_gated=True,
        is_test_set=True,
    ),
}
"""By the letters and digits of a question's `dataset`."""


def source_of(question: Question) -> DataSource:
    name = question.dataset or "Not stated"
    return SOURCES.get(bare_name(name.replace("++", "pp"))) or DataSource(name)


def split_of(question: Question, settings: ExportSettings) -> Split:
    """Return the scene's split by its hash. Test and validation lie at opposite ends of it."""
    digest = hashlib.sha256(home_key(scene_of(question)).encode()).digest()
    place = int.from_bytes(digest[:6]) / 2**48
    if place < settings.test_share or source_of(question).is_test_set:
        return "test"
    return "validation" if place >= 1 - settings.validation_share else "train"


@dataclass(frozen=True)
class Turn:
    """One side's part of a conversation."""

    role: Literal["user", "assistant"]
    parts: tuple[str | None, ...]  # None stands for the item's next picture
    call: Mapping[str, Any] | None = None  # the assistant's: a tool's name and arguments
    result: str | None = None  # of the call before, which comes ahead of the user's parts


@dataclass(frozen=True)
class ExportItem:
    """A question, with the names that its media have inside the export."""

    question: Question
    split: Split
    video: str | None
    images: tuple[str, ...]  # the video's sampled frames, then the question's own pictures
    geometry: tuple[str, ...] | None = None  # with --geometry: a file for each medium that has any
    turns: tuple[Turn, ...] = ()  # with --episodes
    tools: tuple[Mapping[str, Any], ...] = ()  # that the episode was offered

    @property
    def prompt(self) -> str:
        """The question as a model is asked it."""
        return prompt(self.question.task())

    @property
    def answer(self) -> str:
        """The key as a perfect reply."""
        return answer_text(self.question)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    items: Sequence[ExportItem]

    def splits(self) -> dict[Split, list[ExportItem]]:
        """Return the items by split, without empty splits, on which consumers fail."""
        splits = {split: [item for item in self.items if item.split == split] for split in SPLITS}
        return {split: items for split, items in splits.items() if items}


@dataclass(frozen=True)
class CardNotes:
    usage: str  # Markdown
    front_matter: Mapping[str, Any] = field(default_factory=dict)
