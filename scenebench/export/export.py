"""From a question file to a folder that another tool loads."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scenebench.core.digests import file_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json, write_json
from scenebench.core.outputs import (
    STAGING_PREFIX,
    holds_text,
    locks_out,
    remove_partial_files,
    staged_folder,
)
from scenebench.core.plugins import explain, is_plugin, load_plugin, name_of
from scenebench.core.questions import Question, scene_of
from scenebench.core.results import Progress, Result, silent
from scenebench.core.settings import check_choice
from scenebench.export import rerender
from scenebench.export.bundle import Bundle, CardNotes, ExportItem, source_of, split_of
from scenebench.export.card import card
from scenebench.export.episodes import NO_EPISODE, episode_items
from scenebench.export.geometry import GEOMETRY_NOTE, geometry_name, with_rationales, write_geometry
from scenebench.export.media import Medium, plan_media, ship_media
from scenebench.export.selection import select
from scenebench.export.settings import (
    CLIP_FORMATS,
    DEFAULT_FRAMES,
    EPISODE_FORMATS,
    FORMATS,
    GEOMETRY_FORMATS,
    ExportSettings,
)
from scenebench.io.verdicts import reviewed_questions

FORMAT = "scenebench.export/1"
_MANIFEST = "export.json"
_UNCHECKED = "with a text for an answer, which no rule can check"
_log = logging.getLogger(__name__)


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


@locks_out()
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
    settings = _for_format(settings, format)
    items, media, left_out = _contents(path, format, settings)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    if not items:
        raise SceneBenchError(f"{path}: no question is left to export: {reasons or 'it is empty'}.")
    if reasons:
        _log.info("Left out: %s.", reasons)

    # A killed export may have moved some of the files that its staged manifest lists.
    earlier = _files_listed(out, [out / _MANIFEST, *out.glob(f"{STAGING_PREFIX}*/{_MANIFEST}")])
    with staged_folder(
        out, overwrite=overwrite, is_ours=earlier.__contains__, earlier_files=earlier
    ) as folder:
        bundle = Bundle(folder, items)
        notes = write(bundle) if format in FORMATS else _own_format(format, write, bundle)
        if not settings.no_media:
            ship_media(folder, media, progress)
        elif media:
            rerender.write_render_script(folder, list(media.values()))
        if settings.geometry:
            write_geometry(folder, media.values(), progress)
            notes = replace(notes, usage=f"{notes.usage}\n\n{GEOMETRY_NOTE}")
        (folder / "README.md").write_text(card(bundle, notes, settings), "utf-8")
        files = sorted(f.relative_to(folder).as_posix() for f in folder.rglob("*") if f.is_file())
        manifest = _manifest(bundle, format, settings) | {"left_out": left_out, "files": files}
        manifest["card_digest"] = file_digest(folder / "README.md")
        write_json(folder / _MANIFEST, manifest)
    remove_partial_files(out, below=False)
    _warn(bundle, settings)
    return ExportResult(out, manifest)


def _for_format(settings: ExportSettings, format: str) -> ExportSettings:
    for flag, formats in (("episodes", EPISODE_FORMATS), ("geometry", GEOMETRY_FORMATS)):
        if getattr(settings, flag) and format in FORMATS and format not in formats:
            raise SceneBenchError(f"--format {format} has no --{flag}. Use {', '.join(formats)}.")
    if settings.episodes:
        return settings
    return replace(settings, frames=settings.frames or DEFAULT_FRAMES.get(format))


def _contents(
    path: Path, format: str, settings: ExportSettings
) -> tuple[list[ExportItem], dict[Path, Medium], Counter[str]]:
    """Return the items, their media, and how many questions are left out for each reason."""
    by_review: dict[str, str] = {}
    reviewed = list(
        reviewed_questions(path, verified_only=settings.verified_only, left_out=by_review)
    )
    kept, left_out = select(reviewed, settings)
    left_out.update(by_review.values())
    if format == "grpo":  # words in common with a key are easy to earn without being right
        left_out.update(_UNCHECKED for question in kept if question.kind == "text")
        kept = [question for question in kept if question.kind != "text"]
    if settings.episodes:
        items, media = episode_items(kept, settings)
        return items, media, left_out + Counter({NO_EPISODE: len(kept) - len(items)})
    suffix = rerender.FRAME_SUFFIX if settings.no_media else ".jpg"
    is_clip = format in CLIP_FORMATS and not settings.as_pictures
    media = plan_media(kept, settings.frames, None if is_clip else suffix)
    if settings.rationales:
        videos = {question.id: question.video for question in reviewed}  # also those not shown
        worked = with_rationales([replace(q, video=videos[q.id]) for q in kept], media)
        kept = [replace(q, reasoning=w.reasoning) for q, w in zip(kept, worked, strict=True)]
    return [_item(question, media, settings) for question in kept], media, left_out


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
    image = tuple(media[picture].names[0] for picture in question.pictures)
    split = split_of(question, settings)
    sources = filter(None, (question.video, *question.pictures))
    files = (
        tuple(filter(None, (geometry_name(media[s]) for s in sources)))
        if settings.geometry
        else None
    )
    if question.video and (media[question.video].is_clip or not settings.frames):
        return ExportItem(question, split, video[0], image, files)
    return ExportItem(question, split, None, video + image, files)


def _manifest(bundle: Bundle, format: str, settings: ExportSettings) -> dict[str, Any]:
    excluded = [Path(entry).name for entry in settings.exclude_scenes]  # no paths of this machine
    return {
        "format": FORMAT,
        "target": format.rpartition(":")[2],
        "settings": asdict(settings)
        | {"exclude_scenes": excluded, "episodes": settings.episodes and settings.episodes.name},
        "splits": {
            split: {
                "questions": len(items),
                "scenes": sorted({scene_of(i.question) for i in items}),
            }
            for split, items in bundle.splits().items()
        },
    }


def _files_listed(out: Path, manifests: Iterable[Path]) -> set[Path]:
    """Return the files that earlier exports wrote in `out`, but not a card that was edited."""
    files = set()
    for path in filter(partial(holds_text, text=FORMAT), manifests):
        manifest = read_json(path)
        listed = {out / str(name) for name in (*(manifest.get("files") or ()), _MANIFEST)}
        if manifest.get("card_digest") not in (None, file_digest(out / "README.md")):
            listed.discard(out / "README.md")
        files |= listed
    return {f for f in files if f.resolve().is_relative_to(out.resolve()) and f.is_file()}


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
