"""What the writers and the audit both go by: limits on being visible, ids and digests."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scenebench.core.digests import fingerprint
from scenebench.core.errors import file_error
from scenebench.core.geometry import Float64, normalized
from scenebench.core.questions import Question, sample_frames
from scenebench.core.scene import LABELLED_WITH, SCALE_ESTIMATE, Node, Scene, StoredScene
from scenebench.io.corrections import STAMP_FIELD
from scenebench.io.records import Positive, Record, Vector2, Vector3, parse

GLIMPSE_PIXELS = 30
SEEN_PIXELS = 200
CLOSE_PIXELS = 800  # for a pattern or a material
LETTER_PIXELS = 9  # the height of a capital letter
PICTURE_PIXELS = 36  # the shorter side of a picture
FACING_COSINE = 0.5
UNCOVERED_SHARE = 0.85  # of a face that bears a text or a picture
LOOSE_BOXES_M = 0.3  # how much further apart than their boxes two objects' Gaussians may lie
SURE = 0.95  # the least confidence in a model's box or name on which a key may rest
MARK_COLOR = (230, 0, 60)

_STILLS = 40
_FLAT = 0.25  # thickness over the shorter of the other sides
_USUAL_LETTER_SHARE = 0.1

DIGEST_FIELD = "objects_digest"
SOURCE_LABEL = "source_label"  # of a node that questions call by another name


@dataclass(frozen=True, eq=False)
class PrintedFace:
    """The rectangle that bears a text or a picture, in the coordinates of its node."""

    center: Float64  # [3]
    normal: Float64  # [3]
    up: Float64  # [3]
    size: Float64  # [2], width and height
    letter_height: float
    two_sided: bool = False


class _FaceRecord(Record):
    center: Vector3
    normal: Vector3
    up: Vector3
    size: Vector2
    letter_height: Positive | None = None


class _EstimateRecord(Record):
    interval: Vector2


def shrinkage(width: int, height: int) -> float:
    """Return the factor that shrinks a larger video to the area of 640x480, or 1."""
    return min(1.0, math.sqrt(640 * 480 / (width * height)))


def still_frames(count: int) -> tuple[int, ...]:
    """Return the frames of a video that may be a question's own pictures."""
    return sample_frames(count, _STILLS)


def face_of(node: Node) -> PrintedFace | None:
    """Return a node's stated face, or else the broad side of a flat thing, or else None."""
    if "face" in node.extra:
        face = parse(_FaceRecord, node.extra["face"], place := f"scene.json: node {node.id!r}.face")
        if face.size.min() <= 0 or not np.cross(face.normal, face.up).any():
            raise file_error(place, "it has no area, or its normal and up are parallel")
        letters = face.letter_height or _USUAL_LETTER_SHARE * face.size.min()
        return PrintedFace(
            face.center, normalized(face.normal), normalized(face.up), face.size, letters
        )
    if node.box is None:
        return None
    order = np.argsort(node.box.size)
    (thickness, height, width), (normal, up, _) = node.box.size[order], node.box.rotation.T[order]
    if thickness >= _FLAT * height:
        return None
    size = np.array([width, height])
    return PrintedFace(
        node.box.center, normal, up, size, _USUAL_LETTER_SHARE * height, two_sided=True
    )


def question_id(question: Question) -> str:
    """Return an id made from the question's words, options, objects, video and frames."""
    video = question.video.parent.name if question.video else None
    frames = [question.extra["frames"]] if "frames" in question.extra else []
    content = json.dumps([video, question.question, question.options, question.objects, *frames])
    return f"{question.scene}/{fingerprint(content)[:10]}"


def stamp_of(scene: StoredScene) -> dict[str, Any]:
    """Return the field that names the scene's last correction, or no field if it has none."""
    return {key: value for key, value in scene.extra.items() if key == STAMP_FIELD}


def labelling_fields(scene: Scene) -> dict[str, Any]:
    """Return the fields that say which models labelled a scene, and that its scale is estimated."""
    extra, placement, fields = scene.stored.extra, scene.placement, dict[str, Any]()
    if finders := [str(by) for node in scene.objects if (by := node.extra.get("labelled_by"))]:
        named = extra.get(LABELLED_WITH)
        models = named if named and isinstance(named, list) else finders
        fields[LABELLED_WITH] = list(dict.fromkeys(map(str, models)))
    if placement.scale_source == "estimated":
        fields[SCALE_ESTIMATE] = {"metres_per_unit": placement.metres_per_unit}
        if SCALE_ESTIMATE in extra:
            place = f"scene.json: {SCALE_ESTIMATE}"
            low, high = parse(_EstimateRecord, extra[SCALE_ESTIMATE], place).interval.tolist()
            if low <= placement.metres_per_unit <= high:  # or else the scale has been edited
                fields[SCALE_ESTIMATE]["interval"] = [low, high]
    return fields


def objects_digest(nodes: Iterable[Node]) -> str:
    """Digest the labels, attributes and world boxes of these nodes."""
    states = [
        (
            node.id,
            node.extra.get(SOURCE_LABEL, node.label),
            node.attributes,
            node.box and (node.box.corners() + 1e-7).round(3).tolist(),
        )
        for node in sorted(nodes, key=lambda node: node.id)
    ]
    return fingerprint(json.dumps(states, sort_keys=True, default=str))[:10]
