"""Distance transforms and morphology, in metres."""

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float32
from scenebench.space.grid import CELL_M, layer_at

FAR_M = 0.8
"""Distances stop counting here: more room than this makes no difference to a camera."""


def distance_in_plan_m(blocked: Bool) -> Float32:
    """Distance from each cell's centre to the nearest blocked cell's centre, [X, Y]."""
    open_cells = (~blocked).astype(np.uint8)
    cells = cv2.distanceTransform(open_cells, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's square roots vary in their last bit from call to call; the squares are whole.
    squared = np.rint(np.minimum(cells, sum(blocked.shape), dtype=np.float32) ** 2)
    return np.sqrt(squared) * np.float32(CELL_M)


def distance_to_voxels_m(blocked: Bool, layers: int, far_m: float = FAR_M) -> Float32:
    """Distance to blocked voxels, up to `far_m`, for the lowest `layers` layers."""
    reach = layer_at(far_m)
    squared = np.full((layers, *blocked.shape[1:]), (far_m + CELL_M / 2) ** 2, np.float32)
    for source, plan in enumerate(blocked[: layers + reach]):
        in_plan = distance_in_plan_m(plan) ** 2
        for layer in range(max(0, source - reach), min(layers, source + reach + 1)):
            np.minimum(
                squared[layer], in_plan + ((layer - source) * CELL_M) ** 2, out=squared[layer]
            )
    distance = np.sqrt(squared, out=squared)
    # A surface can lie anywhere in its voxel, so measure to the voxel's face.
    distance -= CELL_M / 2
    return distance


def elbow_room_m(blocked: Bool, layers: int) -> Float32:
    """Sideways distance to whatever is blocked at about each layer's height."""
    reach = layer_at(0.15)
    slabs = (blocked[max(0, k - reach) : k + reach + 1].any(axis=0) for k in range(layers))
    return np.stack([distance_in_plan_m(np.asarray(slab)) for slab in slabs])


def grown(mask: Bool, radius_m: float) -> Bool:
    return distance_in_plan_m(mask) <= radius_m + 1e-4


def closed(mask: Bool, radius_m: float) -> Bool:
    """The mask with its gaps and holes of up to twice this radius filled."""
    margin = round(radius_m / CELL_M) + 1
    padded = np.pad(mask, margin)
    return ~grown(~grown(padded, radius_m), radius_m)[margin:-margin, margin:-margin]
