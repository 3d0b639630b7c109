"""The chain of fingerprints from a scene's labels to its tour's videos and their questions.

A video carries the fingerprint of the scene and cameras that it shows, and a question those of its
video, its picture, its scene's labels and its tour's placement. Checking them reads no splat. What
is absent, as a scene is on a machine that was sent only videos, cannot be checked and passes.
"""

import functools
import hashlib
import mmap
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from scenebench.core.cameras import Cameras
from scenebench.core.digests import file_digest, fingerprint, json_digest
from scenebench.core.errors import OutdatedError
from scenebench.core.limits import NODES
from scenebench.core.questions import Question
from scenebench.io.records import read_record

MADE_FROM = "made_from"
"""A question's field that holds its fingerprints."""

VIDEO_TAG = "scenebench.frames/1 "
_TAGGED = re.compile(re.escape(VIDEO_TAG).encode() + rb"([0-9a-f]{16})")
_DATASET_LABELS = ("labels.json", "structure.json", "scans/segments_anno.json")
# Fields of scene.json that no key depends on. Nor does any on a node's description.
_BESIDE_KEYS = ("format", "name", "splat", "instances", "floor_map", "capture", "training_cameras")
_CHANGES = {
    "video": "its video shows another scene or route",
    "image": "its picture has been replaced",
    "images": "one of its pictures has been replaced",
    "placement": "its tour has another up or scale",
    "labels": "its scene has other labels, up or scale",
}


def frames_fingerprint(scene_digest: str | None, cameras: Cameras) -> str:
    """Digest what a video shows. Unlike its bytes, that is the same on every machine."""
    return fingerprint(scene_digest, cameras.world_to_camera.round(4) + 0.0, cameras.K.round(2))


def video_tag(video: Path) -> str | None:
    """Return the `frames_fingerprint` in a video's metadata, if it has one."""
    with (
        suppress(OSError, ValueError),
        video.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return next((tag.decode() for tag in _TAGGED.findall(data, 0, 1 << 23)), None)
    return None


def scene_of_tour(tour: Path, manifest: Mapping[str, Any]) -> Path | None:
    """Return the scene that a tour.json names, if it is there."""
    names = filter(None, (manifest.get("scene_from_here"), manifest.get("scene")))
    return next(((tour / name).resolve() for name in names if (tour / name).exists()), None)


def tour_manifest(tour: Path) -> dict[str, Any]:
    """Return a tour's tour.json, or {} if there is none."""
    path = tour / "tour.json"
    return read_record(dict[str, Any], path) if path.is_file() else {}


def scene_json_at(scene: Path | None) -> dict[str, Any]:
    """Return the fields of a scene's scene.json under their usual names, or {} if it has none."""
    from scenebench.io.scene_json import SceneRecord  # which brings every splat reader

    file = scene / "scene.json" if scene and scene.is_dir() else scene
    if not (file and file.suffix.lower() == ".json" and file.is_file()):
        return {}
    fields = read_record(SceneRecord, file, NODES).model_dump(exclude_none=True, warnings=False)
    return dict(to_jsonable_python(fields, fallback=lambda array: array.tolist()))


def edited_scale(tour: Path) -> float | None:
    """Return the scale in the tour's scene.json, if it has been changed since the tour was made."""
    manifest = tour_manifest(tour)
    fields, settings = scene_json_at(scene_of_tour(tour, manifest)), manifest.get("settings", {})
    if settings.get("scale") and fields.get("scale_source") == "estimated":
        return None
    scale = fields.get("metres_per_unit")
    return None if scale == settings.get("scene_scale", scale) else scale


class Fingerprints:
    """The fingerprints of files as they are now. Each file is read once."""

    def __init__(self) -> None:
        self._of_tour = functools.cache(_tour_fingerprints)
        self._of_medium = functools.cache(lambda path: video_tag(path) or file_digest(path))

    def of(self, question: Question) -> dict[str, str]:
        """Return the fingerprints of all that the question refers to."""
        images = list(map(self._of_medium, question.images))
        found = {
            "video": question.video and self._of_medium(question.video),
            "image": question.image and self._of_medium(question.image),
            "images": json_digest(images) if images and all(images) else None,
            **(self._of_tour(question.tour) if question.tour else {}),
        }
        return {name: digest for name, digest in found.items() if digest}

    def recorded_in(self, question: Question, **known: str | None) -> Question:
        """Return the question with its fingerprints. `known` has those of files not yet there."""
        return replace(question, extra={**question.extra, MADE_FROM: self.of(question) | known})

    def change(self, question: Question) -> str | None:
        """Say what has changed since the question was written, if anything has."""
        if not isinstance(recorded := question.extra.get(MADE_FROM), Mapping):
            return None
        now = self.of(question)
        return next((_CHANGES[k] for k in now if recorded.get(k, now[k]) != now[k]), None)

    def check(self, question: Question, path: Path) -> None:
        """Raise if the question, which is in the file `path`, may no longer have the right key."""
        if change := self.change(question):
            command = f"questions TOURS --out {shlex.quote(str(path))}"
            if question.extra.get("protocol") == "q-spatial":
                command = f"suite q-spatial SCENES --out {shlex.quote(str(path.parent))}"
            raise OutdatedError(
                f"{path}: question {question.id} is out of date: {change} now, in {question.tour}. "
                f"Put that back, or write the set again: scenebench {command} --overwrite"
            )


def _tour_fingerprints(tour: Path) -> dict[str, str | None]:
    if not (manifest := tour_manifest(tour)):
        return {}
    scale = f"{manifest.get('metres_per_unit') or 0:.4g} {manifest.get('scale_source')}"
    placement = json_digest([[round(part, 3) + 0.0 for part in manifest.get("up", ())], scale])
    scene = scene_of_tour(tour, manifest)
    return {"placement": placement, "labels": _labels_digest(scene, manifest) if scene else None}


def _labels_digest(scene: Path, manifest: Mapping[str, Any]) -> str:
    if fields := scene_json_at(scene):
        fields["nodes"] = [node | {"description": None} for node in fields["nodes"]]
        return json_digest({key: fields[key] for key in fields if key not in _BESIDE_KEYS})
    files = [scene / name for name in _DATASET_LABELS]
    if manifest.get("mesh_names"):
        files += [scene, scene.with_suffix(".csv")]
    files += map(Path, filter(None, [manifest.get("vocabulary")]))
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]
    return json_digest(digests)
