"""The occupancy grid, with distance transforms and morphology in metres."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Bool, Float32, Float64, Int64
from scenebench.core.limits import MAX_AREA_M2

CELL_M = 0.05
_WIDEST_BRUSH = 10  # cells; growing a mask by more is quicker by way of distances

FAR_M = 0.8
"""Distances stop counting here: more room than this makes no difference to a camera."""


def layer_at(height_m: float) -> int:
    """Return a height's layer in a volume, [layer, x, y]. Layer k is k cells over the floor."""
    return round(height_m / CELL_M)


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells on the floor, along the world's X and Y."""

    origin: Float64  # [2], the centre of cell [0, 0]
    shape: tuple[int, int]

    @classmethod
    def covering(cls, low: Float64, high: Float64) -> Grid:
        first = np.floor(low / CELL_M)
        count_x, count_y = np.ceil(high / CELL_M) - first + 1
        if count_x * count_y * CELL_M**2 > MAX_AREA_M2:
            width, depth = high - low
            raise SceneBenchError(
                f"the space to plan in is {width:.0f} m by {depth:.0f} m, and the limit is "
                f"{MAX_AREA_M2:,} m². Check --scale, or crop the scene."
            )
        return cls(first * CELL_M, (int(count_x), int(count_y)))

    def centres(self, cells: ArrayLike) -> Float64:
        """Return the world x, y of cells, [..., 2]."""
        return np.asarray(cells) * CELL_M + self.origin

    def every_centre(self) -> Float64:
        """Return the world x, y of every cell, [X, Y, 2]."""
        return self.centres(np.moveaxis(np.indices(self.shape), 0, -1))

    def cells(self, points: Float64) -> tuple[Int64, Int64]:
        """Return the indices of the cells under points, [..., 2 or 3], clamped to the grid."""
        i, j = (
            np.rint((points[..., axis] - self.origin[axis]) / CELL_M).clip(0, count - 1)
            for axis, count in enumerate(self.shape)
        )
        return i.astype(np.int64), j.astype(np.int64)

    def cropped_to(self, mask: Bool, margin: int) -> tuple[Grid, tuple[slice, slice]]:
        """Return the part of the grid around a non-empty mask, and its slices."""
        cells = np.argwhere(mask)
        low = np.maximum(cells.min(axis=0) - margin, 0)
        high = np.minimum(cells.max(axis=0) + margin + 1, self.shape)
        count_x, count_y = (high - low).tolist()
        window = slice(low[0], high[0]), slice(low[1], high[1])
        return Grid(self.centres(low), (count_x, count_y)), window


def distance_in_plan_m(blocked: Bool) -> Float32:
    """Return the distance from each cell's centre to the nearest blocked one's, [X, Y]."""
    open_cells = (~blocked).astype(np.uint8)
    cells = cv2.distanceTransform(open_cells, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's square roots vary in their last bit from call to call; the squares are whole.
    np.square(np.minimum(cells, sum(blocked.shape), out=cells), out=cells)
    np.sqrt(np.rint(cells, out=cells), out=cells)
    return np.multiply(cells, CELL_M, out=cells, dtype=np.float32)


def distance_to_voxels_m(blocked: Bool, layers: int, far_m: float = FAR_M) -> Float32:
    """Return the distance to blocked voxels, up to `far_m`, for the lowest `layers` layers."""
    # Squared distances in cells are small whole numbers, and add up axis by axis.
    limit = far_m / CELL_M + 0.5  # a surface can lie anywhere in its voxel, so measure to its face
    reach = int(limit)
    blocked = blocked[: layers + reach]
    upright = ~blocked * np.uint8(reach + 1)
    for sweep in (upright, upright[::-1]):
        for before, layer in itertools.pairwise(sweep):
            np.minimum(layer, before + 1, out=layer)
    distance = np.empty((layers, *blocked.shape[1:]), np.float32)
    for layer, cells in zip(distance, upright[:layers], strict=True):
        squared = _nearest_across_rows(cells.astype(np.uint16) ** 2, reach)
        squared = cv2.transpose(_nearest_across_rows(cv2.transpose(squared), reach))
        np.minimum(np.sqrt(squared, out=layer), limit, out=layer)
        layer -= 0.5
        layer *= CELL_M
    return distance


def _nearest_across_rows(squared: NDArray[Any], reach: int) -> NDArray[Any]:
    """Lower each squared distance to the least by way of another row, up to `reach` rows off."""
    least = squared.copy()
    for rows in range(1, min(reach + 1, len(squared))):
        further = squared + rows**2
        np.minimum(least[rows:], further[:-rows], out=least[rows:])
        np.minimum(least[:-rows], further[rows:], out=least[:-rows])
    return least


def side_clearance_m(blocked: Bool, layers: int) -> Float32:
    """Return the sideways distance to whatever is blocked at about each layer's height."""
    reach = layer_at(0.15)
    distance = np.empty((layers, *blocked.shape[1:]), np.float32)
    for k in range(layers):
        slab = blocked[max(0, k - reach) : k + reach + 1].any(axis=0)
        distance[k] = distance_in_plan_m(np.asarray(slab))
    return distance


def grown(mask: Bool, radius_m: float) -> Bool:
    reach = int((radius_m + 1e-4) / CELL_M)
    if reach > _WIDEST_BRUSH:
        return distance_in_plan_m(mask) <= radius_m + 1e-4
    offsets_m = np.arange(-reach, reach + 1) * CELL_M
    disc = np.hypot(offsets_m, offsets_m[:, None]) <= radius_m + 1e-4
    return cv2.dilate(mask.astype(np.uint8), disc.view(np.uint8)).view(bool)


def closed(mask: Bool, radius_m: float) -> Bool:
    """Return the mask with its gaps and holes of up to twice this radius filled."""
    margin = round(radius_m / CELL_M) + 1
    padded = np.pad(mask, margin)
    return ~grown(~grown(padded, radius_m), radius_m)[margin:-margin, margin:-margin]
