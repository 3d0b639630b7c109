"""From a bare splat to a scene.json with objects and rooms."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from scenebench.annotate.detectors import (
    Detection,
    Detector,
    DetectorView,
    open_detector,
    read_detections,
    write_detections,
)
from scenebench.annotate.objects import Found, find_objects
from scenebench.annotate.saving import labelled_files, write_labelled_scene, write_scale
from scenebench.annotate.settings import LabelSettings
from scenebench.annotate.tracks import ViewDetections, find_tracks
from scenebench.annotate.viewpoints import NEAR_M, choose_views, layout_of
from scenebench.core.cameras import Cameras
from scenebench.core.digests import file_digest, fingerprint
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import read_json, write_json
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Float32, Int64
from scenebench.core.outputs import earlier_record, free_name, locks_out
from scenebench.core.plugins import is_plugin, plugin_digest
from scenebench.core.results import Progress, Result, silent
from scenebench.core.scene import (
    DOUBTED_UP,
    NO_INSTANCE,
    Node,
    Scene,
    StoredScene,
    scene_fingerprint,
)
from scenebench.core.vocabulary import Vocabulary
from scenebench.io.cameras import write_cameras
from scenebench.io.scenes import placed, read_with
from scenebench.io.settings import SceneOptions
from scenebench.io.vocabulary import read_vocabulary
from scenebench.models.hub import weights_version
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.sky import with_sky
from scenebench.spatial.colors import main_color
from scenebench.spatial.hierarchy import RoomOutline, derive_hierarchy
from scenebench.trajectories.layout import SceneLayout

logger = logging.getLogger(__name__)

FORMAT = "scenebench.label/1"
_DETECTING = ("detector", "segmenter", "threshold", "classes_digest", "scene_digest")

_OUTLINE_TOLERANCE_CELLS = 2.5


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
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> LabelResult:
    """Find the objects and rooms in a bare splat, and write `out/scene.json`.

    A view whose detections are in OUT is not detected in again, even with `overwrite`. A finished
    scene is left as it is, edits included, except that it takes the scale in `options`.
    """
    out, settings, options = Path(out), settings or LabelSettings(), options or SceneOptions()
    stored = read_with(scene, options)
    bare = replace(stored, nodes=(), instances=None)
    job = _job(bare, settings, options)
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
    write_json(out / "label.json", job | {"written": _written_digest(out)})
    digest = fingerprint(*(str(job[key]) for key in _DETECTING), _detector_version(settings))
    seen = _look(world, with_sky(renderer, world.placement), cameras, detect, digest, out, progress)
    observed = ViewDetections(cameras, world.placement, seen)

    tracks = [t for t in find_tracks(observed, progress) if t.confidence >= settings.min_confidence]
    found = find_objects(world, observed, tracks)
    centres = np.reshape([one.box.center for one in found], (-1, 3))
    found = list(compress(found, ~layout.is_reflection(centres)))
    if not found:
        raise SceneBenchError(
            f"{stored.path}: no object was found, from {len(observed)} detections in "
            f"{len(cameras)} views. Check --up, or try other --classes or a lower "
            "--threshold, with --overwrite."
        )
    labelled = labelled_scene(world, found, layout, settings.detector, vocabulary)
    _keep_edits(out)
    write_labelled_scene(out, labelled, options)
    results = {
        "views": len(cameras),
        "detections": len(observed),
        "objects": len(found),
        "rooms": sum(node.level == "room" for node in labelled.nodes),
        "labels": dict(Counter(sorted(one.label for one in found)).most_common()),
    }
    write_json(out / "label.json", _finished_record(out, job, results))
    _report(out, results, labelled)
    return LabelResult(out, **results)


def _job(scene: StoredScene, settings: LabelSettings, options: SceneOptions) -> dict[str, Any]:
    """Return the settings that decide the labels. The scale is not one, so it can come later."""
    names = ("detector", "segmenter", "threshold", "min_confidence", "views", "seed")
    return {
        "format": FORMAT,
        "scene_digest": scene_fingerprint(scene),
        **{name: getattr(settings, name) for name in names},
        "classes_digest": fingerprint(*settings.wanted),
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
    """Yield each view's depth in metres, and its detections."""
    in_file = cameras.transformed(scene.file_to_world.inverse())
    write_cameras(out / "cameras.json", in_file)
    advance = progress("Detecting", len(cameras))
    for index, frame in enumerate(renderer.render(in_file, depth=True)):
        view = DetectorView(frame.rgb, np.asarray(frame.depth), in_file[index : index + 1])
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


def labelled_scene(
    scene: Scene, found: list[Found], layout: SceneLayout, detector: str, vocabulary: Vocabulary
) -> StoredScene:
    """Return the scene with its nodes, and with the up that its boxes are upright along."""
    instances, objects = np.full(len(scene.gaussians), NO_INSTANCE, np.int32), []
    for index, one in enumerate(sorted(found, key=lambda one: tuple(one.box.center))):
        instances[one.gaussians] = index
        color = _color(scene, one.skin)
        origin = {
            "labelled_by": detector,
            "confidence": round(one.confidence, 2),
            "views": one.views,
        }
        attributes = {"color": color} if color else {}
        objects.append(
            Node(str(index + 1), "object", one.label, None, None, attributes, one.box, extra=origin)
        )
    nodes = derive_hierarchy(scene.stored.name, objects, _rooms(layout), vocabulary)
    x, y, z = scene.placement.up.tolist()
    outdated = ("complete_categories", DOUBTED_UP)
    extra = {key: value for key, value in scene.stored.extra.items() if key not in outdated}
    if scene.placement.is_up_in_doubt:
        extra[DOUBTED_UP] = scene.placement.up.round(3).tolist()
    return replace(
        scene.stored,
        up=(x, y, z),
        metres_per_unit=scene.placement.metres_per_unit,
        scale_source=scene.placement.scale_source,
        nodes=tuple(_numbered(node).transformed(scene.file_to_world.inverse()) for node in nodes),
        instances=instances,
        extra=extra,
    )


def _numbered(node: Node) -> Node:
    """Name an unknown room "space N". Questions would take "room" for a possible living room."""
    is_nameless = (node.level, node.label) == ("room", "room")
    return replace(node, label=node.id.replace("room-", "space ")) if is_nameless else node


def _color(scene: Scene, rows: Int64) -> str | None:
    own = scene.gaussians[rows]
    # By width and not by area, since the large Gaussians of a trained splat lie behind the small.
    weights = own.opacities * np.sort(own.scales, axis=1)[:, 1]
    return main_color((0.5 + SH_C0 * own.sh[:, 0]).clip(0, 1), weights)


def _rooms(layout: SceneLayout) -> list[RoomOutline]:
    rooms = []
    for storey, numbers in zip(layout.space.storeys, layout.rooms, strict=True):
        for number in np.setdiff1d(numbers, 0):
            floor = (numbers == number).astype(np.uint8)
            contours, _ = cv2.findContours(floor, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            outer = max(contours, key=cv2.contourArea)
            corners = cv2.approxPolyDP(outer, _OUTLINE_TOLERANCE_CELLS, closed=True)
            if len(corners) >= 3:
                cells = corners[:, 0, ::-1].astype(np.int64)
                outline = layout.space.points_over(cells, storey.floor_m)
                rooms.append(RoomOutline(outline, height_m=storey.ceiling_m))
    return rooms
