"""What a detector is given and returns, opening one, and keeping each view's detections."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scenebench.annotate.kinds import object_kinds
from scenebench.annotate.settings import LabelSettings
from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.files import read_json, write_json
from scenebench.core.geometry import Bool, Float32, Float64, UInt8
from scenebench.core.plugins import explain, is_plugin, load_plugin
from scenebench.core.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scenebench.annotate.hf_namer import SiglipNamer

FORMAT = "scenebench.detections/1"
UNNAMED = "object"
"""The label of a mask that no detector asked for, and of an object whose name is in doubt."""
_SAME_BOX = 0.7
_LEAST_SIDE_PIXELS = 3


@dataclass(frozen=True, eq=False)
class DetectorView:
    rgb: UInt8  # [H, W, 3]
    depth: Float32  # [H, W], camera z in the splat file's units; 0 where nothing is
    camera: Cameras  # one, in the splat file's coordinates
    things: Bool | None = None  # [H, W], where it shows neither floor, wall nor ceiling


@dataclass(frozen=True, eq=False)
class Detection:
    label: str
    score: float  # 0 to 1
    box: tuple[float, float, float, float]  # left, top, right and bottom, in pixels
    mask: Bool | None = None  # [H, W]


Detector = Callable[[DetectorView], Sequence[Detection]]


def open_plugin_detector(name: str, classes: Sequence[str], threshold: float | None) -> Detector:
    function = load_plugin(name)

    def detect(view: DetectorView) -> list[Detection]:
        try:
            found = [_checked(one, view) for one in function(view, classes)]
        except SceneBenchError:
            raise
        except Exception as error:
            raise SceneBenchError(
                f"{name}: {explain(error)}. A detector is a function of (view, classes) that "
                "returns a list of dicts with label, box, and perhaps score and mask."
            ) from error
        return [one for one in found if one.score >= (threshold or 0)]

    return detect


def _checked(fields: Mapping[str, Any], view: DetectorView) -> Detection:
    label, score, mask = fields["label"], float(fields.get("score", 1)), fields.get("mask")
    left, top, right, bottom = box = tuple(map(float, fields["box"]))
    if not (isinstance(label, str) and label.strip()):
        raise ValueError(f"the label {label!r} is not a word")
    if not 0 <= score <= 1:
        raise ValueError(f"the score {score} is not from 0 to 1")
    if not (all(map(math.isfinite, box)) and left <= right and top <= bottom):
        raise ValueError(f"the box {box} is not left, top, right and bottom")
    if mask is not None and (mask := np.asarray(mask, bool)).shape != view.depth.shape:
        raise ValueError(f"a mask is {mask.shape}, and the view {view.depth.shape}")
    return Detection(" ".join(label.split()), score, (left, top, right, bottom), mask)


def areas(boxes: Float64) -> Float64:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)


def overlaps(first: Float64, second: Float64) -> Float64:
    """Return the intersection over union of boxes, [..., 4], that broadcast."""
    corners = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    shared = areas(np.concatenate(corners, axis=-1))
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def open_detector(settings: LabelSettings, vocabulary: Vocabulary) -> Detector:
    """Return the detector that the settings name, followed by their segmenter."""
    name, is_proposing = settings.detector, bool(settings.used_namer)
    labels = {label: label for label in settings.wanted}
    if is_proposing and not settings.classes:
        kinds = object_kinds([], vocabulary)
        labels = {phrase: kind.name for kind in kinds for phrase in kind.phrases}
    if is_plugin(name):
        detect = open_plugin_detector(name, list(labels), settings.threshold)
    else:
        with _needing_local():
            from scenebench.annotate.hf_detectors import open_hub_detector
        detect = open_hub_detector(
            *(name.removeprefix("hf/"), list(labels), settings.threshold),
            *(settings.device, vocabulary, is_proposing),
        )

    def boxes(view: DetectorView) -> list[Detection]:
        found = [replace(one, label=labels.get(one.label, one.label)) for one in detect(view)]
        return _distinct(found, view)

    if settings.used_segmenter is None:
        return boxes
    with _needing_local():
        from scenebench.annotate.hf_segmenter import Segmenter
    segmenter = Segmenter(settings.used_segmenter.removeprefix("hf/"), settings.device)
    segment = segmenter.everything if is_proposing else segmenter.boxes
    return lambda view: segment(view, boxes(view))


def open_namer(settings: LabelSettings) -> "SiglipNamer | None":
    if settings.used_namer is None:
        return None
    with _needing_local():
        from scenebench.annotate.hf_namer import SiglipNamer
    return SiglipNamer(settings.used_namer.removeprefix("hf/"), settings.device)


@contextlib.contextmanager
def _needing_local() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SceneBenchError(
            f"An hf/ model needs {error.name or 'a package'}, which cannot be imported. "
            f"Run: {install_command('local')}"
        ) from error


def _distinct(detections: Sequence[Detection], view: DetectorView) -> list[Detection]:
    """Cut to the picture, and only the best of those with one label and much the same box."""
    kept: list[Detection] = []
    for one in sorted(detections, key=lambda one: -one.score):
        box = np.clip(one.box, 0, [view.camera.width, view.camera.height] * 2).round(1)
        rivals = np.reshape([other.box for other in kept if other.label == one.label], (-1, 4))
        if min(box[2:] - box[:2]) >= _LEAST_SIDE_PIXELS and all(overlaps(box, rivals) < _SAME_BOX):
            kept.append(replace(one, score=round(one.score, 4), box=tuple(box.tolist())))
    return kept


def write_detections(path: Path, digest: str, detections: Sequence[Detection]) -> None:
    entries = [
        {"label": one.label, "score": one.score, "box": one.box}
        | ({} if one.mask is None else {"mask": _run_lengths(one.mask)})
        for one in detections
    ]
    write_json(path, {"format": FORMAT, "digest": digest, "detections": entries}, indent=None)


def read_detections(path: Path, digest: str) -> list[Detection] | None:
    """Read a view's detections; None if they are missing, damaged or of another job."""
    with contextlib.suppress(SceneBenchError, LookupError, TypeError, ValueError):
        file = read_json(path)
        if (file["format"], file["digest"]) == (FORMAT, digest):
            return [
                Detection(one["label"], one["score"], tuple(one["box"]), _mask(one.get("mask")))
                for one in file["detections"]
            ]
    return None


def _run_lengths(mask: Bool) -> dict[str, Any]:
    """Encode a mask as COCO's uncompressed runs: down the columns, starting with zeros."""
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return {"size": mask.shape, "counts": np.diff(changes, prepend=0, append=mask.size).tolist()}


def _mask(runs: dict[str, Any] | None) -> Bool | None:
    if runs is None:
        return None
    values = np.arange(len(runs["counts"])) % 2 == 1
    return values.repeat(runs["counts"]).reshape(runs["size"], order="F")
