"""Which labels are left out where many objects share a small part of the picture."""

import numpy as np

from scenebench.geometry.arrays import Bool, Float64, Int64

NEAR_PX = 50.0
STAYING_NEAR = 0.8  # two labels that are already shown may come this much closer
MAX_NEIGHBOURS = 3
FAR_DEPTH = 1.5  # times the view's usual depth: as a rule, seen through a doorway
SPECK_PIXELS = 200
STAYING_BONUS = 2.0


def uncrowded(
    anchors: Float64, pixels: Int64, depths: Float64, is_staying: Bool, scale: float
) -> Bool:
    """Which labels, [L], have room. Large and near objects come first.

    Args:
        anchors: [L, 2].
        pixels: [L], the size of each object in the picture.
        depths: [L], as multiples of the view's usual depth.
        is_staying: [L], whether the label was in the last frame.
        scale: The size of a tag, over its size at 640x480.
    """
    x, y = anchors.T
    reach = NEAR_PX * scale * np.where(is_staying[:, None] & is_staying, STAYING_NEAR, 1)
    is_near = np.hypot(x[:, None] - x, y[:, None] - y) < reach
    worth = pixels / np.maximum(depths, 1e-6) * np.where(is_staying, STAYING_BONUS, 1)
    is_minor = (depths > FAR_DEPTH) | (pixels < SPECK_PIXELS * scale**2)
    allowed = np.where(is_minor, 1 + is_staying, MAX_NEIGHBOURS)

    kept, neighbours = np.zeros(len(anchors), bool), np.zeros(len(anchors), np.int64)
    for label in np.argsort(-worth, kind="stable").tolist():
        if neighbours[label] > allowed[label]:
            continue
        # It must not make a pile of its neighbours either.
        if is_staying[label] or (neighbours[is_near[label] & kept] <= MAX_NEIGHBOURS).all():
            kept[label] = True
            neighbours += is_near[label]
    return kept
