"""Whether a frame shows an object, judged from the visibility table and the camera."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from scenebench.qa_gen import evidence
from scenebench.scene.nodes import Node
from scenebench.tours.film import VISIBILITY
from scenebench.tours.folder import Tour
from scenebench.tours.visibility import read_visibility

# Sizes here are estimated at the middle of a face, so they differ a little from the writers'.
_ALLOWANCE = 0.75


class Footage:
    def __init__(self, tour: Tour, video: str, stored_nodes: Iterable[Node]) -> None:
        self._cameras = tour.cameras(video)
        self._eyes = self._cameras.eyes
        self.frame_count = len(self._cameras)
        self._shrink = evidence.shrinkage(self._cameras.width, self._cameras.height)
        self._nodes = {node.id: node for node in stored_nodes}
        self._pixels: dict[str, dict[int, int]] = defaultdict(dict)
        table = read_visibility(tour.folder / video / VISIBILITY)
        for id, frame, pixels in zip(
            *(table[name].to_pylist() for name in ("id", "frame", "pixels")), strict=True
        ):
            if frame < self.frame_count:
                self._pixels[id][frame] = pixels
        self._known: dict[tuple[str, str | None], set[int]] = {}

    def frames(self, id: str, attribute: str | None = None) -> set[int]:
        """Those that show the object, and well enough to judge this kind of attribute."""
        if (id, attribute) not in self._known:
            needs_detail = attribute in ("pattern", "material")
            least = evidence.CLOSE_PIXELS if needs_detail else evidence.SEEN_PIXELS
            found = {
                f for f, pixels in self._pixels[id].items() if pixels >= least / self._shrink**2
            }
            if attribute in ("text", "depicts"):
                face = evidence.face_of(self._nodes[id])
                found = {f for f in found if face and self._is_legible(id, face, f, attribute)}
            self._known[id, attribute] = found
        return self._known[id, attribute]

    def _is_legible(self, id: str, face: evidence.Face, frame: int, attribute: str) -> bool:
        cameras, sight = self._cameras, self._eyes[frame] - face.center
        facing = float(sight @ face.normal) / math.hypot(*sight)
        x, y, depth = cameras.K[frame] @ (cameras.world_to_camera[frame, :3, :3] @ -sight)
        in_view = 0 < x < cameras.width * depth and 0 < y < cameras.height * depth
        facing = abs(facing) if face.two_sided else facing
        if not in_view or facing < evidence.FACING_COSINE - 1e-6:
            return False
        pixels_per_unit = cameras.K[frame, 1, 1] / depth
        expected = np.prod(face.size) * pixels_per_unit**2 * facing
        size, least = (
            (face.letter_height, evidence.LETTER_PIXELS)
            if attribute == "text"
            else (face.size.min(), evidence.PICTURE_PIXELS)
        )
        uncovered = self._pixels[id][frame] >= _ALLOWANCE * evidence.UNCOVERED_SHARE * expected
        return bool(uncovered and size * pixels_per_unit * self._shrink >= _ALLOWANCE * least)
