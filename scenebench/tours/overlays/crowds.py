"""Labels in a crowd: which of them have room, and which way their tags stand clear of it."""

import numpy as np

from scenebench.core.geometry import Bool, Float32, Float64, Int64

NEAR_PX = 40.0
STAYING_NEAR = 0.8  # two labels that are already shown may come this much closer
MAX_NEIGHBOURS = 3
SPECK_PIXELS = 200
STAYING_BONUS = 2.0
CROWD_PX = 80.0  # a label presses on others as far off as this, and the less the further
ROOMY = 1.0  # the pressure under which a tag stays on its anchor
WAY_OUT_PX = 36.0


def uncrowded(
    anchors: Float64, pixels: Int64, depths: Float32, is_staying: Bool, scale: float
) -> Bool:
    """Return which labels, [L], have room. Large and near objects come first, and specks last.

    Args:
        anchors: [L, 2].
        pixels: [L], the size of each object in the picture.
        depths: [L], at the anchors.
        is_staying: [L], whether the label was in the last frame.
        scale: The size of a tag, over its size at 640x480.
    """
    x, y = anchors.T
    reach = NEAR_PX * scale * np.where(is_staying[:, None] & is_staying, STAYING_NEAR, 1)
    is_near = np.hypot(x[:, None] - x, y[:, None] - y) < reach
    worth = pixels / np.maximum(depths, 1e-6) * np.where(is_staying, STAYING_BONUS, 1)
    allowed = np.where(pixels < SPECK_PIXELS * scale**2, 1 + is_staying, MAX_NEIGHBOURS)

    kept, neighbours = np.zeros(len(anchors), bool), np.zeros(len(anchors), np.int64)
    for label in np.argsort(-worth, kind="stable").tolist():
        if neighbours[label] > allowed[label]:
            continue
        # It must not make a pile of its neighbours either.
        if is_staying[label] or (neighbours[is_near[label] & kept] <= MAX_NEIGHBOURS).all():
            kept[label] = True
            neighbours += is_near[label]
    return kept


def ways_out(anchors: Float64, scale: float) -> Float64:
    """Return an offset for each tag, [L, 2], away from those round it; none where there are few."""
    spots = anchors @ (1, 1j) / scale
    apart = spots[:, None] - spots
    distances = abs(apart)
    pressures = np.maximum(1 - distances / CROWD_PX, 0)
    pushes = (pressures * apart / (distances + 1e-9)).sum(axis=1)
    crowding = np.clip(pressures.sum(axis=1) - 1 - ROOMY, 0, 1)
    # Amid a crowd the pushes cancel, and a tag stays.
    offsets = WAY_OUT_PX * scale * crowding * pushes / np.maximum(abs(pushes), 0.7)
    return np.stack([offsets.real, offsets.imag], axis=1)
