"""From a bare splat to a scene.json with objects and rooms."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.annotate.assembling import labelled_scene
from scenebench.annotate.finding import ObjectFinder
from scenebench.annotate.saving import labelled_files, write_labelled_scene, write_scale
from scenebench.annotate.settings import NAMER, LabelSettings
from scenebench.core.digests import file_digest, fingerprint
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import read_json, write_json
from scenebench.core.outputs import earlier_record, free_name, locks_out
from scenebench.core.results import Progress, Result, silent
from scenebench.core.scene import StoredScene, scene_fingerprint
from scenebench.io.scenes import placed, read_with
from scenebench.io.settings import SceneOptions
from scenebench.io.vocabulary import read_vocabulary
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelLike, ModelSettings, as_model_settings

logger = logging.getLogger(__name__)

FORMAT = "scenebench.label/1"


@dataclass(frozen=True, repr=False)
class LabelResult(Result):
    folder: Path  # the labelled scene
    views: int
    detections: int
    objects: int
    rooms: int
    labels: dict[str, int]  # the number of objects with each

    def __fspath__(self) -> str:
        return str(self.folder)

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "folder"}


@locks_out()
def label(
    scene: Path | str,
    out: Path | str,
    settings: LabelSettings | None = None,
    *,
    model: ModelLike | None = None,
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    _models: ModelPool | None = None,
) -> LabelResult:
    """Find the objects and rooms in a bare splat, and write `out/scene.json`.

    A vision-language `model` verifies and names each object again. What any model has said is kept
    in `out` and not asked again, even with `overwrite`. A finished scene is left as it is, edits
    included, except that it takes the scale in `options`.
    """
    out, settings, options = Path(out), settings or LabelSettings(), options or SceneOptions()
    model = as_model_settings(model)
    if model.model and not settings.used_namer:
        raise SceneBenchError(f"--model verifies what a namer has named. Add --namer {NAMER}.")
    stored = read_with(scene, options)
    bare = replace(stored, nodes=(), instances=None)
    job = _job(bare, settings, model, options)
    if results := _finished(out, job, labelled_files(out, stored, options), overwrite, options):
        logger.info("%s is already labelled.", out)
        if options.scale:
            was_edited = _is_edited(out)
            write_scale(out, options.scale)
            if not was_edited:
                write_json(out / "label.json", _finished_record(out, job, results))
            logger.info(
                "Its scale is now %g metres per unit, and nothing else changed.", options.scale
            )
        return LabelResult(out, **results)
    if stored.nodes:
        logger.info("%s: its own labels are not used.", stored.path)

    vocabulary, world = read_vocabulary(options.vocabulary), placed(bare, options)
    verifier = (_models or ModelPool()).open(model, out / "replies") if model.model else None
    finder = ObjectFinder(world, settings, vocabulary, out, progress)
    write_json(out / "label.json", job | {"written": _written_digest(out)})
    if not (found := finder.objects(verifier, model.concurrency)):
        raise SceneBenchError(
            f"{stored.path}: no object was found, from {finder.detections} detections in "
            f"{len(finder.cameras)} views. Check --up, or try other --classes or a lower "
            "--threshold, with --overwrite."
        )
    used = (settings.detector, settings.used_segmenter, settings.used_namer, model.model)
    labelled = labelled_scene(
        world, found, finder.layout, finder.is_structure, [*filter(None, used)], vocabulary
    )
    _keep_edits(out)
    write_labelled_scene(out, labelled, options)
    results = {
        "views": len(finder.cameras),
        "detections": finder.detections,
        "objects": len(found),
        "rooms": sum(node.level == "room" for node in labelled.nodes),
        "labels": dict(Counter(sorted(one.label for one in found)).most_common()),
    }
    write_json(out / "label.json", _finished_record(out, job, results))
    _report(out, results, labelled)
    return LabelResult(out, **results)


def _job(
    scene: StoredScene, settings: LabelSettings, model: ModelSettings, options: SceneOptions
) -> dict[str, Any]:
    """Return the settings that decide the labels. The scale is not one, so it can come later."""
    names = ("detector", "segmenter", "namer", "threshold", "min_confidence", "views", "seed")
    return {
        "format": FORMAT,
        "scene_digest": scene_fingerprint(scene),
        **{name: getattr(settings, name) for name in names},
        "classes_digest": fingerprint(*settings.wanted),
        "model": model.model or None,
        "up": options.stated_up(),
    }


def _finished(
    out: Path, job: dict[str, Any], files: list[Path], overwrite: bool, options: SceneOptions
) -> dict[str, Any] | None:
    """Return this job's results if it has finished. Raises if `out` holds another's.

    With `overwrite` it is labelled again, unless it has been edited and is only to get its scale.
    """
    outputs = [*filter(Path.exists, (*files, out / "detections"))]
    try:
        record = earlier_record(out / "label.json", job, outputs, overwrite=not outputs)
    except OutputExistsError:
        if overwrite:
            return None
        raise
    is_kept = (out / "scene.json").exists() and (
        not overwrite or (options.scale and _is_edited(out))
    )
    return record.get("results") if record and is_kept else None


def _written_digest(out: Path) -> str | None:
    """Return the digest of scene.json as it was last written, if that is recorded."""
    record = out / "label.json"
    return read_json(record).get("written") if record.is_file() else None


def _finished_record(out: Path, job: dict[str, Any], results: dict[str, Any]) -> dict[str, Any]:
    return job | {"results": results, "written": file_digest(out / "scene.json")}


def _is_edited(out: Path) -> bool:
    return file_digest(out / "scene.json") not in (None, _written_digest(out))


def _keep_edits(out: Path) -> None:
    """Set aside a scene.json that has been edited, and is about to be replaced."""
    if _is_edited(out):
        kept = free_name(out / "scene.json")
        (out / "scene.json").rename(kept)
        logger.warning("%s had been edited, so it is kept as %s.", out / "scene.json", kept.name)


def _report(out: Path, results: dict[str, Any], scene: StoredScene) -> None:
    counts = ", ".join(f"{name} {count}" for name, count in results["labels"].items())
    logger.info("Objects: %d (%s). Rooms: %d.", results["objects"], counts, results["rooms"])
    logger.info(
        "Wrote %s. It is model-labelled, so only questions about its surest objects export before "
        "they are checked in scenebench review.",
        out / "scene.json",
    )
    if estimate := scene.extra.get("scale_estimate"):
        logger.info(
            "The scale is estimated at %.3g metres per unit (%.3g to %.3g), from: %s. If you know "
            "it, repeat this command with --scale.",
            *(scene.metres_per_unit, *estimate["interval"], ", ".join(estimate["cues"])),
        )
    elif scene.scale_source == "assumed":
        logger.warning(
            "The scale is only assumed, so nothing will be asked in metres. Repeat this command "
            "with --scale, which detects nothing again, or set the scale in scenebench review."
        )
