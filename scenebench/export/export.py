"""From a question file to a folder that another tool loads."""

import contextlib
import functools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json, read_text, staged_folder, write_json
from scenebench.core.plugins import explain, is_plugin, load_plugin, name_of
from scenebench.core.questions import FRAME_BUDGETS, Question, sample_frames, scene_key, scene_of
from scenebench.core.results import Progress, Result, silent
from scenebench.core.settings import check_choice
from scenebench.export import rerender
from scenebench.export.bundle import Bundle, CardNotes, ExportItem, source_of, split_of
from scenebench.export.card import card
from scenebench.export.media import Medium, plan_media, ship_media
from scenebench.export.settings import DEFAULT_FRAMES, FORMATS, ExportSettings
from scenebench.io.documents import read_rows
from scenebench.io.spelling import bare_name
from scenebench.io.verdicts import reviewed_questions
from scenebench.tours.video import frame_count

FORMAT = "scenebench.export/1"
_MANIFEST = "export.json"
_log = logging.getLogger(__name__)

_LIST_FILE = re.compile(r".*\.(txt|csv|tsv|json|jsonl)", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class ExportResult(Result):
    folder: Path
    manifest: dict[str, Any]  # export.json

    @property
    def splits(self) -> dict[str, int]:
        """The number of questions in each split."""
        return {name: split["questions"] for name, split in self.manifest["splits"].items()}

    def summary(self) -> dict[str, Any]:
        return self.manifest

    def _shown(self) -> Mapping[str, object]:
        return {"folder": self.folder, **self.splits, "left out": self.manifest["left_out"]}


def export(
    questions: Path | str,
    format: str | Callable[[Bundle], object],
    out: Path | str,
    settings: ExportSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ExportResult:
    """Write the questions, their media and a dataset card. `format` may be a function of yours."""
    path, out, settings = Path(questions), Path(out), settings or ExportSettings()
    if not is_plugin(format := name_of(format)):
        check_choice("format", format, [*FORMATS, "FILE.py:FUNCTION"])
    write = load_plugin(f"{__package__}.{FORMATS[format]}" if format in FORMATS else format)
    settings = replace(settings, frames=settings.frames or DEFAULT_FRAMES.get(format))
    by_review: dict[str, str] = {}
    reviewed = reviewed_questions(path, verified_only=settings.verified_only, left_out=by_review)
    kept, left_out = select(reviewed, settings)
    left_out.update(by_review.values())
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    if not kept:
        raise SceneBenchError(f"{path}: no question is left to export: {reasons or 'it is empty'}.")
    if reasons:
        _log.info("Left out: %s.", reasons)

    media = plan_media(
        kept, settings.frames, rerender.FRAME_SUFFIX if settings.no_media else ".jpg"
    )
    items = [_item(question, media, settings) for question in kept]
    earlier_files = _files_listed(out / _MANIFEST)
    with staged_folder(out, overwrite=overwrite) as folder:
        bundle = Bundle(folder, items)
        notes = write(bundle) if format in FORMATS else _own_format(format, write, bundle)
        if not settings.no_media:
            ship_media(folder, media, progress)
        elif media:
            rerender.write_render_script(folder, list(media.values()))
        (folder / "README.md").write_text(card(bundle, notes, settings), "utf-8")
        files = sorted(f.relative_to(folder).as_posix() for f in folder.rglob("*") if f.is_file())
        manifest = _manifest(bundle, format, settings) | {"left_out": left_out, "files": files}
        write_json(folder / _MANIFEST, manifest)
    _remove(out, earlier_files - set(files))
    _warn(bundle, settings)
    return ExportResult(out, manifest)


def _own_format(name: str, write: Callable[[Bundle], object], bundle: Bundle) -> CardNotes:
    try:
        usage = write(bundle)
    except SceneBenchError:
        raise
    except Exception as error:
        remedy = "A format is a function of `bundle` that writes into `bundle.folder`."
        raise SceneBenchError(f"{name}: {explain(error)}. {remedy}") from error
    return (
        usage
        if isinstance(usage, CardNotes)
        else CardNotes(usage if isinstance(usage, str) else "")
    )


def _item(question: Question, media: Mapping[Path, Medium], settings: ExportSettings) -> ExportItem:
    video = media[question.video].names if question.video else ()
    image = media[question.image].names if question.image else ()
    split = split_of(question, settings)
    if settings.frames or not video:
        return ExportItem(question, split, None, video + image)
    return ExportItem(question, split, video[0], image)


def _manifest(bundle: Bundle, format: str, settings: ExportSettings) -> dict[str, Any]:
    excluded = [Path(entry).name for entry in settings.exclude_scenes]  # no paths of this machine
    return {
        "format": FORMAT,
        "target": format.rpartition(":")[2],
        "settings": asdict(settings) | {"exclude_scenes": excluded},
        "splits": {
            split: {
                "questions": len(items),
                "scenes": sorted({scene_of(i.question) for i in items}),
            }
            for split, items in bundle.splits().items()
        },
    }


def _files_listed(manifest: Path) -> set[str]:
    earlier = read_json(manifest) if manifest.is_file() else None
    is_ours = isinstance(earlier, dict) and earlier.get("format") == FORMAT
    return set(map(str, earlier.get("files") or ())) if earlier and is_ours else set()


def _remove(out: Path, names: set[str]) -> None:
    """Remove an earlier export's files, which may be of scenes that are now excluded."""
    for file in (out / name for name in names):
        if file.resolve().is_relative_to(out.resolve()) and file.is_file():
            file.unlink()
            with contextlib.suppress(OSError):
                file.parent.rmdir()


def _warn(bundle: Bundle, settings: ExportSettings) -> None:
    sources = {source_of(item.question) for item in bundle.items}
    if not settings.no_media and (gated := sorted(s.name for s in sources if s.is_gated)):
        _log.warning(
            "This export holds pictures from %s, which is gated. To share it, use --no-media.",
            " and ".join(gated),
        )
    if not settings.licence and not all(source.terms for source in sources):
        _log.warning("The card cannot name the licence of some scenes. State it with --licence.")
    splits = bundle.splits()
    if not any(source.is_test_set for source in sources) and 0 < settings.test_share < 1:
        for split, share in (("train", 0), ("test", 1)):
            if split not in splits:
                _log.warning(
                    "No scene fell in the %s split. With --test-share %d, all do.", split, share
                )


def select(
    questions: Iterable[Question], settings: ExportSettings
) -> tuple[list[Question], Counter[str]]:
    """Return the questions to export, and how many are left out for each reason."""
    excluded = {scene_key(name) for entry in settings.exclude_scenes for name in _names(entry)}

    @functools.cache
    def sampled(video: Path) -> frozenset[int]:
        return frozenset(sample_frames(frame_count(video), settings.frames))

    def is_answerable(question: Question) -> bool:
        if not (settings.frames and question.video) or settings.frames in question.frame_budgets:
            return True
        if question.frame_budgets and settings.frames in FRAME_BUDGETS:
            return False
        video = question.video
        return not any(sampled(video).isdisjoint(seen) for seen in question.evidence.values())

    kept, left_out, any_excluded = [], Counter[str](), False
    for question in questions:
        if scene_key(scene_of(question)) in excluded:
            left_out["in an excluded scene"] += 1
            any_excluded = True
        elif question.needs_review and not settings.include_unreviewed:
            left_out["in need of review (see --include-unreviewed)"] += 1
        elif not is_answerable(question):
            left_out[f"not answerable from {settings.frames} frames"] += 1
        else:
            kept.append(question)
    if settings.exclude_scenes and not any_excluded:
        _log.warning(
            "None of the %d scenes to exclude is in this set. Check that both sets spell scene "
            "names alike.",
            len(excluded),
        )
    return kept, left_out


def _names(entry: str) -> Sequence[str]:
    path = Path(entry)
    if not (_LIST_FILE.fullmatch(entry) or path.is_file()):
        # A scene's own folder stands for it, as a shell completes it.
        return [path.name] if path.is_dir() else entry.split(",")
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
