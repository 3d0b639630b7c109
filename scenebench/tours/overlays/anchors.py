"""What an overlay knows of a frame: each object's anchor point, and the lettering to keep clear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.core.cameras import project, unproject
from scenebench.core.geometry import Bool, Float32, Float64, Int32, Int64, UInt8
from scenebench.core.scene import Node
from scenebench.tours.overlays.layout import Pixel, Rect
from scenebench.tours.visibility import Regions

BORDER_PX = 16.0
AMPLE_INSET_PX = 48.0
DRIFT_GAIN = 0.6
DRIFT_DEAD_ZONE_PX = 0.5  # an edge that moves by one pixel must not shake the label
POOREST_SHARE = 0.2  # of the inset to be had; an anchor with less starts again from the core

_TURN = np.exp(2j * np.pi * np.arange(12) / 12)
_SPOKES = np.concatenate([[0], 0.4 * _TURN[::2], 0.8 * _TURN[1::2], 1.2 * _TURN])
_PROBES = np.column_stack([_SPOKES.real, _SPOKES.imag])  # [S, 2]

LEGIBLE_PIXELS = 100  # nothing can be read on less
VAST_PIXELS = 40_000  # a tag hides a hundredth of this, and there may be no room beside it
RIM_PX = 3.0  # Gaussians spill past an outline, so a tail ends this far inside it
_NOTHING = ("none", "None", "no", "nothing", "false", "False")  # a sign may well read "NO"


def drawing_scale(width: int, height: int) -> float:
    """Return the factor from pixels at 640x480, this package's unit, to those of this size."""
    return math.sqrt(width * height / (640 * 480))


@dataclass(frozen=True, eq=False)
class OverlayFrame:
    rgb: UInt8  # [H, W, 3]
    ids: Int32  # [H, W]
    depth: Float32  # [H, W]
    regions: Regions
    world_to_image: Float64  # [3, 4], to homogeneous pixels whose last entry is the depth

    def project(self, points: Float64) -> Float64:
        """Return the pixels, [P, 2], of points, [P, 3]; far outside the image if behind it."""
        return project(self.world_to_image, points)[0]

    def unproject(self, uv: Float64) -> Float64:
        """Return the surface points, [P, 3], that are seen at pixels, [P, 2]."""
        columns, rows = uv.astype(np.intp).T
        return unproject(self.world_to_image, uv, self.depth[rows, columns])


def is_substantial(view: OverlayFrame, scale: float) -> Bool:
    """Return which regions, [M], are more than fringe.

    Gaussians spill past their object's outline, so a hairline, or a strip along the border of
    the image, may belong to something that is just out of sight.
    """
    bounds = view.regions.bounds
    size = np.array(view.ids.shape[::-1])
    reach = np.minimum(bounds[:, 2:], size - bounds[:, :2]).min(axis=1)
    return (reach >= BORDER_PX * scale) & (view.regions.core_insets > 0)


def settle_anchors(
    view: OverlayFrame, regions: Int64, carried: Float64, scale: float, pace: float
) -> Float64:
    """Return anchors, [L, 2], each on a pixel of its own region.

    Args:
        regions: [L], indices into `view.regions`.
        carried: [L, 2], where the last frame's anchors are seen now.
        pace: How many ordinary frames' worth the view has changed. A jump that would be
            jarring in a steady view goes unnoticed in a fast one.
    """
    nodes, cores = view.regions.nodes[regions], view.regions.cores[regions]
    ample = np.minimum(
        view.regions.core_insets[regions, None] + 1.0, AMPLE_INSET_PX * scale
    )  # [L, 1]
    size = np.array(view.ids.shape[::-1])
    margin = np.maximum(ample, BORDER_PX * scale) / 2
    carried = np.minimum(np.maximum(carried, margin), size - margin)

    # One step of mean shift: it is zero deep inside a region, and follows the ridge of a thin one.
    offsets = _PROBES * np.maximum(ample, 3)[:, None]  # [L, S, 2]
    probes = carried[:, None] + offsets
    shares = np.minimum(_clearance(view, nodes, probes) / ample, 1)
    weights = shares * shares
    drift = (weights[:, None] @ offsets)[:, 0] / (weights.sum(axis=1, keepdims=True) + 1e-9)
    length = np.hypot(drift[:, :1], drift[:, 1:]) + 1e-9
    drifted = carried + DRIFT_GAIN * drift * np.maximum(1 - DRIFT_DEAD_ZONE_PX / length, 0)

    labels = np.arange(len(regions))
    choices = np.stack([drifted, probes[labels, shares.argmax(axis=1)], cores], axis=1)
    clearances = _clearance(view, nodes, choices)
    enough = np.maximum(min(POOREST_SHARE * pace, 0.8) * ample, np.minimum(ample, 3))
    is_enough = clearances >= enough
    is_enough[:, -1] = True
    return choices[labels, is_enough.argmax(axis=1)]


def _clearance(view: OverlayFrame, nodes: Int32, uv: Float64) -> Float64:
    """Return the steps from positions, [L, S, 2], to the nearest pixel not of their node, [L]."""
    height, width = view.ids.shape
    columns, rows = np.floor(uv).astype(np.intp).transpose(2, 0, 1)
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    flat = (rows * width + columns) * inside
    own = inside & (view.ids.take(flat) == nodes[:, None])
    return own * (view.regions.insets.take(flat) + 1.0)


def bears_face(nodes: Sequence[Node]) -> Bool:
    """Return which nodes, [N], have a `text` or a `depicts`."""
    stated = ([node.attributes.get(key) for key in ("text", "depicts")] for node in nodes)
    return np.array([any(v and str(v) not in _NOTHING for v in values) for values in stated], bool)


class Faces:
    """The lettering and pictures in one frame, which tags keep off."""

    def __init__(self, view: OverlayFrame, has_face: Bool, scale: float) -> None:
        self._view, self._scale = view, scale
        nodes, pixels = view.regions.nodes, view.regions.pixels / scale**2
        self.regions = np.flatnonzero(has_face[nodes] & (pixels >= LEGIBLE_PIXELS))
        self.nodes = frozenset(nodes[self.regions].tolist())
        self._guarded = [
            (int(nodes[region]), view.regions.bounds[region].tolist())
            for region in self.regions
            if pixels[region] < VAST_PIXELS
        ]

    def rim(self, node: int, inside: Pixel) -> list[Pixel]:
        """Return where the object ends above, right of, left of and below one of its pixels."""
        (x, y), ids = inside, self._view.ids
        column, row = ids[:, int(x)], ids[int(y)]
        rays = column[int(y) :: -1], row[int(x) :], row[int(x) :: -1], column[int(y) :]
        inset = max(round(RIM_PX * self._scale), 1)
        up, right, left, down = (
            max(int(np.append(ray == node, False).argmin()) - 1 - inset, 0) for ray in rays
        )
        return [(x, y - up), (x + right, y), (x - left, y), (x, y + down)]

    def are_hidden_by(self, tag: Rect, tip: Pixel) -> bool:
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
