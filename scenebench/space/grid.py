"""The regular grid on which occupancy is kept."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from scenebench.errors import SceneBenchError
from scenebench.geometry.arrays import Bool, Float64, Int64

CELL_M = 0.05
MAX_AREA_M2 = 15_000


def layer_at(height_m: float) -> int:
    """Volumes are indexed [layer, x, y], and layer k is centred k cells above the floor."""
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
        """World x, y of cells, [..., 2]."""
        return np.asarray(cells) * CELL_M + self.origin

    def every_centre(self) -> Float64:
        """[X, Y, 2]"""
        return self.centres(np.moveaxis(np.indices(self.shape), 0, -1))

    def cells(self, points: Float64) -> tuple[Int64, Int64]:
        """Indices of the cells under points, [..., 2 or 3], clamped to the grid."""
        i, j = (
            np.rint((points[..., axis] - self.origin[axis]) / CELL_M).clip(0, count - 1)
            for axis, count in enumerate(self.shape)
        )
        return i.astype(np.int64), j.astype(np.int64)

    def cropped_to(self, mask: Bool, margin: int) -> tuple[Grid, tuple[slice, slice]]:
        """The part of the grid around a non-empty mask, and its slices."""
        cells = np.argwhere(mask)
        low = np.maximum(cells.min(axis=0) - margin, 0)
        high = np.minimum(cells.max(axis=0) + margin + 1, self.shape)
        count_x, count_y = (high - low).tolist()
        window = slice(low[0], high[0]), slice(low[1], high[1])
        return Grid(self.centres(low), (count_x, count_y)), window
