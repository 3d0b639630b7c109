"""What counts as being shown. The writers and the audit each apply these limits themselves."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenebench.formats.fields import Record
from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import normalized
from scenebench.scene.nodes import Node

SEEN_PIXELS = 200
CLOSE_PIXELS = 800  # for a pattern or a material
LETTER_PIXELS = 9  # the height of a capital letter
PICTURE_PIXELS = 36  # the shorter side of a picture
FACING_COSINE = 0.5
UNCOVERED_SHARE = 0.85  # of a face that bears a text or a picture
LOOSE_BOXES_M = 0.3  # how much further apart than their boxes two objects' Gaussians may lie

_FLAT = 0.25  # thickness over the shorter of the other sides
_USUAL_LETTER_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Face:
    """The rectangle that bears a text or a picture, in the coordinates of its node."""

    center: Float64  # [3]
    normal: Float64  # [3]
    up: Float64  # [3]
    size: Float64  # [2], width and height
    letter_height: float
    two_sided: bool = False


def shrinkage(width: int, height: int) -> float:
    """Pixels are counted in the video as it is, or as shrunk to the area of 640x480 if larger."""
    return min(1.0, math.sqrt(640 * 480 / (width * height)))


def face_of(node: Node) -> Face | None:
    """The stated face, or else the broad side of a flat thing. Others cannot be known legible."""
    if "face" in node.extra:
        face = Record(node.extra["face"], Path("scene.json"), f"node {node.id!r}.face")
        center, normal, up = (face.array(key, (3,)) for key in ("center", "normal", "up"))
        size = face.array("size", (2,))
        if size.min() <= 0 or not np.cross(normal, up).any():
            raise face.error("it has no area, or its normal and up are parallel")
        letters = face.positive("letter_height", _USUAL_LETTER_SHARE * size.min())
        return Face(center, normalized(normal), normalized(up), size, letters)
    if node.box is None:
        return None
    order = np.argsort(node.box.size)
    (thickness, height, width), (normal, up, _) = node.box.size[order], node.box.rotation.T[order]
    if thickness >= _FLAT * height:
        return None
    size = np.array([width, height])
    return Face(node.box.center, normal, up, size, _USUAL_LETTER_SHARE * height, two_sided=True)
