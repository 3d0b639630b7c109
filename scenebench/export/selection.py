"""Which questions go into an export, and the scenes that --exclude-scenes stands for."""

import functools
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json, read_text
from scenebench.core.questions import (
    FRAME_BUDGETS,
    NEEDS_REVIEW,
    Question,
    home_key,
    sample_frames,
    scene_of,
)
from scenebench.core.scene import LABELLED_WITH
from scenebench.export.settings import ExportSettings
from scenebench.io.documents import read_rows
from scenebench.io.files import scene_name
from scenebench.io.provenance import scene_json_at, scene_of_tour, tour_manifest
from scenebench.io.spelling import bare_name
from scenebench.io.splats.reading import is_splat_file
from scenebench.io.verdicts import is_verified
from scenebench.tours.video import frame_count

_log = logging.getLogger(__name__)

_LIST_FILE = re.compile(r".*\.(txt|csv|tsv|json|jsonl)", re.IGNORECASE)
_DEPTH = 2  # ScanNet++ keeps its scenes in ROOT/data


def select(
    questions: Iterable[Question], settings: ExportSettings
) -> tuple[list[Question], Counter[str]]:
    """Return the questions to export, and how many are left out for each reason."""
    excluded = {home_key(name) for entry in settings.exclude_scenes for name in _names(entry)}
    unwanted = set(settings.exclude_questions)
    aliases = functools.cache(lambda tour: set(map(home_key, _names_at(tour, 0))))

    @functools.cache
    def sampled(video: Path) -> frozenset[int]:
        return frozenset(sample_frames(frame_count(video), settings.frames))

    def is_answerable(question: Question) -> bool:
        if (
            not (settings.frames and question.shown_video)
            or settings.frames in question.frame_budgets
        ):
            return True
        if question.frame_budgets and settings.frames in FRAME_BUDGETS:
            return False
        video = question.shown_video
        return not any(sampled(video).isdisjoint(seen) for seen in question.evidence.values())

    kept, left_out, any_excluded = [], Counter[str](), False
    for question in _with_old_guesses_held(list(questions)):
        names = aliases(question.tour) if excluded and question.tour else set()
        if not excluded.isdisjoint({home_key(scene_of(question)), *names}):
            left_out["in an excluded scene"] += 1
            any_excluded = True
        elif question.id in unwanted:
            left_out["excluded by id"] += 1
        elif question.needs_review and not settings.include_unreviewed:
            left_out[NEEDS_REVIEW] += 1
        elif settings.no_media and question.pictures and "frames" in question.extra:
            left_out["with pictures of their own, which --no-media cannot render again"] += 1
        elif not is_answerable(question):
            left_out[f"not answerable from {settings.frames} frames"] += 1
        else:
            kept.append(replace(question, video=question.shown_video))
    if settings.exclude_scenes and not any_excluded:
        _log.warning(
            "None of the scenes to exclude is in this set. Check that both spell their names alike."
        )
    return kept, left_out


def _with_old_guesses_held(questions: Sequence[Question]) -> Iterator[Question]:
    """Mark as needing review what an earlier release asked about a detector's objects.

    It took them all for right, and none for missed. Today's questions name the models.
    """
    flagged = {q.tour for q in questions if q.needs_review and q.source == "rule"}

    @functools.cache
    def is_detected(tour: Path) -> bool:
        if not (manifest := tour_manifest(tour)):
            return False
        if not (scene := scene_of_tour(tour, manifest)):
            return tour in flagged  # its counts tell, where the scene is not on this machine
        return any(node.get("labelled_by") for node in scene_json_at(scene).get("nodes", ()))

    for question in questions:
        is_generated = question.source and question.objects
        is_old = is_generated and LABELLED_WITH not in question.extra and not is_verified(question)
        is_held = is_old and question.tour and is_detected(question.tour)
        yield replace(question, needs_review=True) if is_held else question


def _names(entry: str) -> Iterator[str]:
    """Yield the names in a list, a file of questions, or a scene, a tour or a folder of those."""
    path = Path(entry)
    is_scene = path.name in ("scene.json", "tour.json") or is_splat_file(path)
    if path.is_dir() or (is_scene and path.exists()):
        yield path.name
        yield from _names_at(path.parent if path.suffix == ".json" else path, _DEPTH)
    elif _LIST_FILE.fullmatch(entry) or path.is_file():
        for name in _listed(path):
            yield name
            for named in filter(os.path.isdir, {path.parent / name, Path(name)} if name else ()):
                yield from _names_at(named, 0)
    else:
        yield from entry.split(",")


def _names_at(path: Path, depth: int) -> Iterator[str]:
    """Yield all that identifies the scenes at a path: their names, and where their splats lie."""
    if tour := tour_manifest(path):
        yield str(tour.get("name"))
        if scene := scene_of_tour(path, tour):
            yield from _names_at(scene, 0)
    elif fields := scene_json_at(path):
        folder = path if path.is_dir() else path.parent
        yield fields.get("name") or scene_name(folder.resolve())
        yield str((folder / fields.get("splat", "")).resolve())
    else:
        yield from (scene_name(path), str(path.resolve()))
        for child in sorted(path.glob("[!.]*")) if depth else ():
            if child.is_dir() or is_splat_file(child):
                yield from _names_at(child, depth - 1)
            elif child.name == "export.json":
                splits = read_json(child).get("splits", {}).values()
                yield from (name for split in splits for name in split["scenes"])


def _listed(path: Path) -> list[str]:
    text = read_text(path).strip()
    if re.match(r'\[\s*"', text):
        return [str(name) for name in read_json(path)]
    if not text.startswith(("{", "[")) and not re.search(r"[,;\t]", text):
        return [line.strip('" ') for line in text.splitlines()]
    names = []
    for place, row in read_rows(path, ["question"]):
        found = [v for k, v in row.items() if bare_name(k) in ("scene", "scenename") and v]
        if not found:
            raise SceneBenchError(
                f'{path}: {place} has no "scene" or "scene_name". Give a file of questions that '
                "name their scenes, or one with a name on each line."
            )
        names.append(str(found[0]))
    return names
