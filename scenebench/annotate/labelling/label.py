"""From a bare splat to a scene.json with objects and rooms."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.annotate.labelling.detections import (
    open_detector,
    read_detections,
    write_detections,
)
from scenebench.annotate.labelling.nodes import labelled_scene
from scenebench.annotate.labelling.objects import find_objects
from scenebench.annotate.labelling.settings import LabelSettings
from scenebench.annotate.labelling.survey import Survey
from scenebench.annotate.labelling.tracks import find_tracks
from scenebench.annotate.labelling.views import NEAR_M, choose_views
from scenebench.annotate.saving import labelled_files, write_labelled_scene, write_scale
from scenebench.annotate.viewpoints import layout_of
from scenebench.errors import SceneBenchError
from scenebench.formats.cameras import write_cameras
from scenebench.formats.loading import placed
from scenebench.formats.scene_options import SceneOptions
from scenebench.formats.scenes import read_with
from scenebench.formats.vocabulary import read_vocabulary
from scenebench.geometry.arrays import Float32
from scenebench.models.detectors.interface import Detection, Detector, View
from scenebench.models.hub import weights_version
from scenebench.plugins import is_plugin, plugin_digest
from scenebench.progress import Progress, silent
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.sky import with_sky
from scenebench.resume import earlier_record
from scenebench.scene.cameras import Cameras
from scenebench.scene.fingerprint import fingerprint, scene_fingerprint
from scenebench.scene.scene import Scene, StoredScene
from scenebench.storage import write_json

logger = logging.getLogger(__name__)

FORMAT = "scenebench.label/1"
_DETECTING = ("detector", "segmenter", "threshold", "classes_digest", "scene_digest")


def label(
    scene: Path | str,
    out: Path | str,
    settings: LabelSettings | None = None,
    *,
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write OUT/scene.json, and return the counts that OUT/label.json records.

    A view whose detections are in OUT is not detected in again, even with `overwrite`. A finished
    scene is left as it is, edits included, except that it takes the scale in `options`.
    """
    out, settings, options = Path(out), settings or LabelSettings(), options or SceneOptions()
    stored = read_with(scene, options)
    bare = replace(stored, nodes=(), instances=None)
    job = _job(bare, settings, options)
    if results := _finished(out, job, labelled_files(out, stored, options), overwrite):
        logger.info("%s is already labelled.", out)
        if options.scale:
            write_scale(out, options.scale)
            logger.info(
                "Its scale is now %g metres per unit, and nothing else changed.", options.scale
            )
        return results
    if stored.nodes:
        logger.info("%s: its own labels are not used.", stored.path)

    vocabulary = read_vocabulary(options.vocabulary)
    detect = open_detector(settings, vocabulary)
    world = placed(bare, options)
    if (layout := layout_of(world)) is None:
        raise SceneBenchError(
            f"{stored.path}: has no room to look round. If it is indoors, check --up and --scale."
        )
    near = NEAR_M / world.placement.metres_per_unit
    renderer = open_renderer(world.gaussians, backend=settings.backend, near=near)
    cameras = choose_views(world, layout, renderer, settings, progress)
    write_json(out / "label.json", job)
    digest = fingerprint(*(str(job[key]) for key in _DETECTING), _detector_version(settings))
    seen = _look(world, with_sky(renderer, world.placement), cameras, detect, digest, out, progress)
    survey = Survey(cameras, world.placement, seen)

    tracks = [t for t in find_tracks(survey, progress) if t.confidence >= settings.min_confidence]
    found = find_objects(world, survey, tracks)
    centres = np.reshape([one.box.center for one in found], (-1, 3))
    found = list(compress(found, ~layout.is_reflection(centres)))
    if not found:
        raise SceneBenchError(
            f"{stored.path}: no object was found, from {len(survey)} detections in {len(cameras)} "
            "views. Check --up, or try other --classes or a lower --threshold, with --overwrite."
        )
    labelled = labelled_scene(world, found, layout, settings.detector, vocabulary)
    write_labelled_scene(out, labelled, options)
    results = {
        "views": len(cameras),
        "detections": len(survey),
        "objects": len(found),
        "rooms": sum(node.level == "room" for node in labelled.nodes),
        "labels": dict(Counter(sorted(one.label for one in found)).most_common()),
    }
    write_json(out / "label.json", job | {"results": results})
    _report(out, results, labelled)
    return results


def _job(scene: StoredScene, settings: LabelSettings, options: SceneOptions) -> dict[str, Any]:
    """The scale is no part of it: one that is given afterwards leaves the labels as they are."""
    names = ("detector", "segmenter", "threshold", "min_confidence", "views", "seed")
    return {
        "format": FORMAT,
        "scene_digest": scene_fingerprint(scene),
        **{name: getattr(settings, name) for name in names},
        "classes_digest": fingerprint(*settings.wanted),
        "up": options.stated_up(),
    }


def _finished(
    out: Path, job: dict[str, Any], files: list[Path], overwrite: bool
) -> dict[str, Any] | None:
    """The results of this very job. Another's are refused, unless it never got to detect."""
    outputs = [*filter(Path.exists, (*files, out / "detections"))]
    record = earlier_record(out / "label.json", job, outputs, overwrite=overwrite or not outputs)
    return record.get("results") if record and (out / "scene.json").exists() else None


def _detector_version(settings: LabelSettings) -> str:
    name = settings.detector
    return plugin_digest(name) if is_plugin(name) else weights_version(name.removeprefix("hf/"))


def _look(
    scene: Scene,
    renderer: Renderer,
    cameras: Cameras,
    detect: Detector,
    job_digest: str,
    out: Path,
    progress: Progress,
) -> Iterator[tuple[Float32, list[Detection]]]:
    """Each view's depth in metres, and its detections."""
    in_file = cameras.transformed(scene.file_to_world.inverse())
    write_cameras(out / "cameras.json", in_file)
    advance = progress("Detecting", len(cameras))
    for index, frame in enumerate(renderer.render(in_file, depth=True)):
        view = View(frame.rgb, np.asarray(frame.depth), in_file[index : index + 1])
        path = out / "detections" / f"{index:05}.json"
        digest = fingerprint(job_digest, view.camera.world_to_camera.round(5))
        if (detections := read_detections(path, digest)) is None:
            write_detections(path, digest, detections := list(detect(view)))
        yield view.depth * np.float32(scene.placement.metres_per_unit), detections
        advance()


def _report(out: Path, results: dict[str, Any], scene: StoredScene) -> None:
    counts = ", ".join(f"{name} {count}" for name, count in results["labels"].items())
    logger.info("Objects: %d (%s). Rooms: %d.", results["objects"], counts, results["rooms"])
    logger.info(
        "Wrote %s. It is model-labelled, so counts and existence questions will need checking in "
        "scenebench review before they are exported.",
        out / "scene.json",
    )
    if scene.scale_source == "assumed":
        logger.warning(
            "The scale is only assumed, so nothing will be asked in metres. Repeat this command "
            "with --scale, which detects nothing again, or set the scale in scenebench review."
        )
