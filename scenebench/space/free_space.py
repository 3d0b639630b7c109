"""Where a camera may be, and how far it is from everything."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool, Float32, Float64
from scenebench.space.distances import grown
from scenebench.space.grid import CELL_M, Grid, layer_at


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Volumes are [layer, X, Y]. A map has one layer, which stands for every height."""

    grid: Grid
    known: Bool  # [X, Y], observed and indoors
    clearance_m: Float32  # to the nearest surface or unknown space
    elbow_room_m: Float32  # sideways only, and also to floaters and haze: a wish, never a rule
    ceiling_m: float | None

    def layer(self, height_m: float) -> int:
        return min(layer_at(height_m), len(self.clearance_m) - 1)

    def solid_at(self, height_m: float) -> Bool:
        return self.clearance_m[self.layer(height_m)] <= 0

    def open_edge_at(self, height_m: float) -> Bool:
        """Where the known space ends with no wall, as at a balcony, [X, Y]."""
        return ~self.known & grown(~self.solid_at(height_m), CELL_M)

    def clearance_at(self, points: Float64) -> Float64:
        return self.interpolate(self.clearance_m, points)

    def interpolate(self, volume: Float32, points: Float64) -> Float64:
        """A volume's values at points, [..., 3], whose z is the height above the floor."""
        x, y, z = np.moveaxis((points - (*self.grid.origin, 0)) / CELL_M, -1, 0)
        return ndimage.map_coordinates(volume, [z, x, y], np.float64, order=1, mode="nearest")
