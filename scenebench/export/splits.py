"""Splits by scene, which stay as they are when scenes are added."""

import hashlib
import unicodedata
from typing import Literal, get_args

from scenebench.export.settings import ExportSettings
from scenebench.export.sources import source_of
from scenebench.records.question import Question

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


def scene_key(name: str) -> str:
    """One spelling, whatever the letter case and the way in which accents were typed."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def scene_of(question: Question) -> str:
    """Where no scene is named, questions about one tour, video or picture stay together."""
    if question.scene:
        return question.scene
    if question.tour:
        return question.tour.name
    media = question.video or question.image
    return "/".join(media.parts[-3:]) if media else question.id


def split_of(question: Question, settings: ExportSettings) -> Split:
    """The held-out splits lie at opposite ends, so changing one share leaves the other alone."""
    digest = hashlib.sha256(scene_key(scene_of(question)).encode()).digest()
    place = int.from_bytes(digest[:6]) / 2**48
    if place < settings.test_share or source_of(question).is_test_set:
        return "test"
    return "validation" if place >= 1 - settings.validation_share else "train"
