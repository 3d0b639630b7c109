"""Objects that bear lettering or a picture. Questions ask what they show, so tags keep off them."""

import math
from collections.abc import Sequence

import numpy as np

from scenebench.geometry.arrays import Bool
from scenebench.scene.nodes import Node
from scenebench.tours.overlays.layout import Point, Rect
from scenebench.tours.overlays.view import View

LEGIBLE_PIXELS = 100  # nothing can be read on less
VAST_PIXELS = 40_000  # a tag hides a hundredth of this, and there may be no room beside it
RIM_PX = 3.0  # Gaussians spill past an outline, so a tail ends this far inside it
_NOTHING = ("none", "None", "no", "nothing", "false", "False")  # a sign may well read "NO"


def bears_face(nodes: Sequence[Node]) -> Bool:
    """Which nodes, [N], have a `text` or a `depicts`."""
    stated = ([node.attributes.get(key) for key in ("text", "depicts")] for node in nodes)
    return np.array([any(v and str(v) not in _NOTHING for v in values) for values in stated], bool)


class Faces:
    """Those in one view."""

    def __init__(self, view: View, has_face: Bool, scale: float) -> None:
        self._view, self._scale = view, scale
        nodes, pixels = view.regions.nodes, view.regions.pixels / scale**2
        self.regions = np.flatnonzero(has_face[nodes] & (pixels >= LEGIBLE_PIXELS))
        self.nodes = frozenset(nodes[self.regions].tolist())
        self._guarded = [
            (int(nodes[region]), view.regions.bounds[region].tolist())
            for region in self.regions
            if pixels[region] < VAST_PIXELS
        ]

    def rim(self, node: int, inside: Point) -> list[Point]:
        """Where the object ends above, right of, left of and below one of its pixels."""
        (x, y), ids = inside, self._view.ids
        column, row = ids[:, int(x)], ids[int(y)]
        rays = column[int(y) :: -1], row[int(x) :], row[int(x) :: -1], column[int(y) :]
        inset = max(round(RIM_PX * self._scale), 1)
        up, right, left, down = (
            max(int(np.append(ray == node, False).argmin()) - 1 - inset, 0) for ray in rays
        )
        return [(x, y - up), (x + right, y), (x - left, y), (x, y + down)]

    def are_hidden_by(self, tag: Rect, tip: Point) -> bool:
        """Whether the tag, or its tail, lies on a face. A tail may cross the rim of its own."""
        ids = self._view.ids
        left, top, right, bottom = map(round, tag)
        x, y = tip
        root = min(max(x, left), right - 1), min(max(y, top), bottom - 1)
        for node, (x0, y0, x1, y1) in self._guarded:
            if max(right, x) < x0 or x1 < min(left, x) or max(bottom, y) < y0 or y1 < min(top, y):
                continue
            if (ids[top:bottom, left:right] == node).any():
                return True
            tail = np.linspace(tip, root, math.ceil(math.dist(tip, root) / 2) + 1).astype(np.intp)
            on_face = ids[tail[:, 1], tail[:, 0]] == node
            if on_face.sum() > on_face[0] * (RIM_PX * self._scale + 1):
                return True
        return False
