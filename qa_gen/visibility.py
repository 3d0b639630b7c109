"""Which frames of a video show each object, and how well."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from scenebench.core.cameras import Cameras, project
from scenebench.core.geometry import Bool, Box, Float64, Int64
from scenebench.core.scene import Node, Scene
from scenebench.qa_gen import evidence

VisibilityLevel = Literal["seen", "whole", "close", "text", "depicts"]
"""Recognisable; all in the picture; near enough for a pattern or material; legible."""

LOOK_FOR: dict[str, VisibilityLevel] = {
    "color": "seen",
    "lighting": "seen",
    "pattern": "close",
    "material": "close",
    "text": "text",
    "depicts": "depicts",
}

# A sliver of a sofa is not a sight of it. Shares are of the rectangle that its box projects to.
_SEEN_SHARE, _WHOLE_SHARE = 0.4, 0.6
_LARGE_SHARE_OF_FRAME = 0.04
_FACE_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


class Visibility:
    def __init__(self, scene: Scene, cameras: Cameras, table: pa.Table) -> None:
        """Cameras are in the splat file's coordinates, and `table` is their visibility table."""
        self.cameras, self.frame_count = cameras, len(cameras)
        self._rows: dict[str, Int64] = {}
        self._cores: dict[str, Float64] = {}
        self._first_glimpse: dict[str, int] = {}
        self._frames: dict[tuple[str, VisibilityLevel], frozenset[int]] = {}
        self.best_view: dict[str, tuple[int, Int64]] = {}  # frame; left, top, right, bottom
        ids = table["id"].combine_chunks().dictionary_encode()
        code_of = {id: code for code, id in enumerate(ids.dictionary.to_pylist())}
        names = ("frame", "pixels", "left", "top", "right", "bottom")
        codes = ids.indices.to_numpy()
        rows = np.column_stack([table[name].to_numpy() for name in names]).astype(np.int64)
        cores = np.column_stack([table[name].to_numpy() for name in "uv"]).astype(np.float64)
        # Large videos are shrunk before a model sees them.
        shrink = evidence.shrinkage(cameras.width, cameras.height)
        usable = (rows[:, 1] >= evidence.SEEN_PIXELS / shrink**2) & (rows[:, 0] < len(cameras))
        for node in scene.stored.nodes:
            is_own = codes == code_of.get(node.id, -1)
            if node.box and len(own := rows[usable & is_own]):
                self._rows[node.id], self._cores[node.id] = own, cores[usable & is_own]
                glimpses = rows[is_own & (rows[:, 1] >= evidence.GLIMPSE_PIXELS / shrink**2), 0]
                self._first_glimpse[node.id] = int(glimpses.min())
                self._add(node, node.box, own, cameras[own[:, 0]], shrink)

    def frames(self, id: str, look: VisibilityLevel) -> frozenset[int]:
        return self._frames.get((id, look), frozenset())

    def larger_half(self, id: str, frames: frozenset[int]) -> frozenset[int]:
        """Return those of some frames that show an object at least as large as it usually is."""
        rows = self._rows[id]
        return frames.intersection(rows[rows[:, 1] >= np.median(rows[:, 1]), 0].tolist())

    def first_glimpse(self, id: str) -> int:
        """Return the first frame that shows anything of an object that is seen."""
        return self._first_glimpse[id]

    def in_frame(self, id: str, frame: int) -> tuple[int, Int64]:
        """Return an object's pixels, and their left, top, right and bottom, where it is seen."""
        [row] = self._rows[id][self._rows[id][:, 0] == frame]
        return int(row[1]), row[2:]

    def core(self, id: str, frame: int) -> Float64:
        """Return a pixel, [2], that is far inside what a frame shows of an object."""
        return np.asarray(self._cores[id][self._rows[id][:, 0] == frame][0])

    def ids_in(self, frame: int) -> list[str]:
        """Return the objects of which a frame shows more than a glimpse."""
        return self._ids_by_frame[frame]

    @cached_property
    def _ids_by_frame(self) -> list[list[str]]:
        ids: list[list[str]] = [[] for _ in range(self.frame_count)]
        for id, rows in self._rows.items():
            for frame in rows[:, 0].tolist():
                ids[frame].append(id)
        return ids

    def _add(self, node: Node, box: Box, rows: Int64, cameras: Cameras, shrink: float) -> None:
        frames, pixels, bounds = rows[:, 0], rows[:, 1], rows[:, 2:]
        corners, in_front = _project(box.corners(), cameras)
        extent = np.ptp(corners, axis=1).prod(axis=1).clip(1)
        share = in_front * (bounds[:, 2:] - bounds[:, :2]).prod(axis=1) / extent
        large = pixels >= _LARGE_SHARE_OF_FRAME * cameras.width * cameras.height
        seen = (share >= _SEEN_SHARE) | large
        looks: dict[VisibilityLevel, Bool] = {
            "seen": seen,
            "whole": (share >= _WHOLE_SHARE) & _inside(corners, cameras),
            "close": seen & (pixels >= evidence.CLOSE_PIXELS / shrink**2),
        }
        looks |= _legible(node, pixels, cameras, shrink)
        for look, shown in looks.items():
            self._frames[node.id, look] = frozenset(frames[shown].tolist())
        best = np.argmax(pixels * np.minimum(share + 0.01, _WHOLE_SHARE))
        self.best_view[node.id] = int(frames[best]), bounds[best]


def _legible(
    node: Node, pixels: Int64, cameras: Cameras, shrink: float
) -> Mapping[VisibilityLevel, Bool]:
    face = evidence.face_of(node)
    if face is None:
        return {}
    axes = np.array([np.cross(face.up, face.normal), face.up]) * face.size[:, None]
    corners, in_front = _project(face.center + _FACE_CORNERS @ axes, cameras)
    towards = cameras.eyes - face.center
    cosine = towards @ face.normal / np.linalg.norm(towards, axis=1)
    sides = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    area = abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    clear = in_front & _inside(corners, cameras) & (pixels >= evidence.UNCOVERED_SHARE * area)
    clear &= (abs(cosine) if face.two_sided else cosine) >= evidence.FACING_COSINE
    pixels_per_unit = shrink * (sides / np.tile(face.size, 2)).min(axis=1)
    return {
        "text": clear & (pixels_per_unit * face.letter_height >= evidence.LETTER_PIXELS),
        "depicts": clear & (pixels_per_unit * face.size.min() >= evidence.PICTURE_PIXELS),
    }


def _project(points: Float64, cameras: Cameras) -> tuple[Float64, Bool]:
    """Return the pixels, [F, P, 2], and whether all the points are before each camera, [F]."""
    pixels, depth = project(cameras.projections, points)
    return pixels, depth.min(axis=1) > 1e-6


def _inside(corners: Float64, cameras: Cameras) -> Bool:
    return np.minimum(corners, (cameras.width, cameras.height) - corners).min(axis=(1, 2)) >= 0
