"""Videos, frames and pictures, under names that are safe on any file system."""

import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import safe_name
from scenebench.core.questions import Question, sample_frames
from scenebench.core.results import Progress
from scenebench.models.interface import as_displayed, encode
from scenebench.tours.video import frame_count, read_frames, video_size, video_writer

CLIP_FPS = 2
"""The rate at which Qwen-VL's trainers sample a video, so that they take every frame of a clip."""

_SUFFIXES = {
    "video": (".mp4", ".mov", ".mkv", ".webm", ".avi", ".mpeg"),
    "image": (".png", ".jpg", ".jpeg", ".webp", ".bmp"),
}


@dataclass(frozen=True)
class Medium:
    """One source file, and what it becomes."""

    source: Path
    tour: Path | None
    stem: str  # unique in the export
    names: tuple[str, ...]  # inside the export: one file, or one for each of `frames`
    frames: tuple[int, ...] = ()
    is_clip: bool = False  # its frames become one video


def plan_media(
    questions: Iterable[Question], frames: int | None, frame_suffix: str | None
) -> dict[Path, Medium]:
    """Name each file. With no `frame_suffix`, a video's sampled frames become a clip."""
    media: dict[Path, Medium] = {}
    taken = Counter[str]()
    for question in questions:
        pictures = (("image", picture) for picture in question.pictures)
        for kind, source in (("video", question.video), *pictures):
            if source is None or source in media:
                continue
            if (suffix := source.suffix.lower()) not in _SUFFIXES[kind]:
                raise SceneBenchError(
                    f"{source}: the {kind} of question {question.id!r} is none of "
                    f"{', '.join(_SUFFIXES[kind])}. Convert it, or correct the question."
                )
            stem = _free_stem(question, source, taken)
            names: tuple[str, ...] = (f"{kind}s/{stem}{suffix}",)
            sampled: tuple[int, ...] = ()
            if kind == "video" and frames:
                sampled = sample_frames(frame_count(source), frames)
                names = tuple(f"frames/{stem}/{n:05}{frame_suffix}" for n in range(len(sampled)))
            if is_clip := bool(sampled and not frame_suffix):
                names = (f"videos/{stem}.mp4",)
            media[source] = Medium(source, question.tour, stem, names, sampled, is_clip)
    return media


def _free_stem(question: Question, source: Path, taken: Counter[str]) -> str:
    own = source.parent.name if source.stem == "video" else source.stem
    stem = safe_name(own if question.scene in (None, own) else f"{question.scene}-{own}")
    taken[stem.casefold()] += 1
    number = taken[stem.casefold()]
    return stem if number == 1 else f"{stem}_{number}"


def ship_media(folder: Path, media: Mapping[Path, Medium], progress: Progress) -> None:
    for source in media:
        if not source.is_file():
            raise SceneBenchError(
                f"{source}: a question refers to this file, but it is not there. Paths are "
                "relative to the question file: put it back, or export with --no-media."
            )
    advance = progress("media", len(media))
    for medium in media.values():
        targets = [folder / name for name in medium.names]
        targets[0].parent.mkdir(parents=True, exist_ok=True)
        if medium.is_clip:
            width, height = (side + side % 2 for side in video_size(medium.source))
            with video_writer(targets[0], width, height, CLIP_FPS) as writer:
                for rgb in read_frames(medium.source, medium.frames, (width, height)):
                    writer.write(rgb)
        elif medium.frames:
            for rgb, target in zip(read_frames(medium.source, medium.frames), targets, strict=True):
                target.write_bytes(encode(rgb).data)
        else:
            shutil.copyfile(medium.source, targets[0])
            _flatten(targets[0])
        advance()


def _flatten(path: Path) -> None:
    """Put a transparent picture on white, as `eval` shows it. Trainers would put it on black."""
    if path.suffix in _SUFFIXES["image"]:
        with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
            if image.has_transparency_data:
                as_displayed(image).save(path, image.format, lossless=True)
