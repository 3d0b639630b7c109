"""The point that a label names: it rides on its object and keeps away from the edges."""

import numpy as np

from scenebench.geometry.arrays import Bool, Float64, Int32, Int64
from scenebench.tours.overlays.view import View

BORDER_PX = 16.0
AMPLE_INSET_PX = 48.0
DRIFT_GAIN = 0.6
DRIFT_DEAD_ZONE_PX = 0.5  # an edge that moves by one pixel must not shake the label
POOREST_SHARE = 0.2  # of the inset to be had; an anchor with less starts again from the core

_TURN = np.exp(2j * np.pi * np.arange(12) / 12)
_SPOKES = np.concatenate([[0], 0.4 * _TURN[::2], 0.8 * _TURN[1::2], 1.2 * _TURN])
_PROBES = np.column_stack([_SPOKES.real, _SPOKES.imag])  # [S, 2]


def is_substantial(view: View, scale: float) -> Bool:
    """Which regions, [M], are more than fringe.

    Gaussians spill past their object's outline, so a hairline, or a strip along the border of
    the image, may belong to something that is just out of sight.
    """
    bounds = view.regions.bounds
    size = np.array(view.ids.shape[::-1])
    reach = np.minimum(bounds[:, 2:], size - bounds[:, :2]).min(axis=1)
    return (reach >= BORDER_PX * scale) & (view.regions.core_insets > 0)


def settle_anchors(
    view: View, regions: Int64, carried: Float64, scale: float, pace: float
) -> Float64:
    """Anchors, [L, 2], each on a pixel of its own region.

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


def _clearance(view: View, nodes: Int32, uv: Float64) -> Float64:
    """Steps from positions, [L, S, 2], to the nearest pixel not of their node, [L]."""
    height, width = view.ids.shape
    columns, rows = np.floor(uv).astype(np.intp).transpose(2, 0, 1)
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    flat = (rows * width + columns) * inside
    own = inside & (view.ids.take(flat) == nodes[:, None])
    return own * (view.regions.insets.take(flat) + 1.0)
