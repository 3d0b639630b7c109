"""Where a camera may be, and how far it is from everything."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool, Float32, Float64, Int64
from scenebench.space.distances import grown
from scenebench.space.grid import CELL_M, Grid, layer_at
from scenebench.space.mirrors import Mirror

HIGHEST_CAMERA_M = 2.4
_LOWEST_CAMERA_M = 0.1
_HIGHEST_RISE_M = 0.3


@dataclass(frozen=True, eq=False)
class Ways:
    """Where a person gets to on one storey, and a short reach beyond. All are [X, Y]."""

    floor: Bool
    stairs_m: Float32  # the height of stairs and raised floors over the storey's own; else NaN
    cut_off: Bool  # floor to stand on, but with no way to it


@dataclass(frozen=True, eq=False)
class Storey:
    """Its volumes are those of the whole space, from this floor up. Heights are over this floor."""

    floor_m: float  # over the datum
    ceiling_m: float | None
    known: Bool  # [X, Y], observed, and part of the building or its grounds
    ways: Ways
    clearance_m: Float32
    elbow_room_m: Float32
    mirrors: Sequence[Mirror] = ()

    def layer(self, height_m: float) -> int:
        return min(layer_at(height_m), len(self.clearance_m) - 1)

    def solid_at(self, height_m: float) -> Bool:
        return self.clearance_m[self.layer(height_m)] <= 0

    def open_edge_at(self, height_m: float) -> Bool:
        """Where the known space ends with no wall, as at a balcony, [X, Y]."""
        return ~self.known & grown(~self.solid_at(height_m), CELL_M)

    @cached_property
    def grounds_m(self) -> list[Float32]:
        """The heights, [X, Y], of the floor and of any stairs over the datum; NaN off them."""
        grounds = np.where(self.ways.floor, 0, np.nan).astype(np.float32), self.ways.stairs_m
        floor_m = np.float32(layer_at(self.floor_m) * CELL_M)
        return [floor_m + ground for ground in grounds if not np.isnan(ground).all()]


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Points are in the world. Volumes are [layer, X, Y], and their layers follow the datum.

    A map has one layer, which stands for every height.
    """

    grid: Grid
    datum_m: Float64  # [X, Y], the z of the lowest floor, which may lean, or of the terrain
    storeys: tuple[Storey, ...]  # from the lowest up

    @property
    def clearance_m(self) -> Float32:
        """To the nearest surface or unknown space."""
        return self.storeys[0].clearance_m

    @property
    def elbow_room_m(self) -> Float32:
        """Sideways only, and also to floaters and haze: a wish, never a rule."""
        return self.storeys[0].elbow_room_m

    @property
    def ceiling_m(self) -> float | None:
        """The lowest of the storeys' ceilings, each over its own floor."""
        return min(filter(None, (storey.ceiling_m for storey in self.storeys)), default=None)

    def clearance_at(self, points: Float64) -> Float64:
        return self.interpolate(self.clearance_m, points)

    def interpolate(self, volume: Float32, points: Float64) -> Float64:
        """A volume's values at points, [..., 3]."""
        x, y = np.moveaxis((points[..., :2] - self.grid.origin) / CELL_M, -1, 0)
        z = self.over_datum_m(points) / CELL_M
        return ndimage.map_coordinates(volume, [z, x, y], np.float64, order=1, mode="nearest")

    def over_datum_m(self, points: Float64) -> Float64:
        return points[..., 2] - self.datum_m[self.grid.cells(points)]

    def points_over(self, cells: Int64, over_datum_m: Float64 | float) -> Float64:
        """World points, [N, 3], at a height over these cells, [N, 2]."""
        return np.column_stack([self.grid.centres(cells), self.datum_m[*cells.T] + over_datum_m])

    def storey_at(self, points: Float64) -> Int64:
        """The index of the storey that each point, [..., 3], is in."""
        upstairs_m = [storey.floor_m for storey in self.storeys[1:]]
        return np.searchsorted(upstairs_m, self.over_datum_m(points))

    def height_at(self, points: Float64) -> Float64:
        """Of a camera over the floor or stair beneath it; infinite where no one gets on foot."""
        cells, over_datum_m = self.grid.cells(points), self.over_datum_m(points)
        lowest = np.full(over_datum_m.shape, np.inf)
        for storey in self.storeys:
            for ground_m in storey.grounds_m:
                height_m = over_datum_m - ground_m[cells]
                held = (height_m >= _LOWEST_CAMERA_M) & (height_m <= HIGHEST_CAMERA_M + 1e-3)
                lowest = np.where(held, np.minimum(lowest, height_m), lowest)
        return lowest

    def along_the_ground(self, line: Float64) -> Float64:
        """A level line of close points, [N, 3], raised and lowered with slopes and stairs."""
        datum_m = self.datum_m[self.grid.cells(line)]
        walked = line + np.outer(datum_m - datum_m[0], (0, 0, 1))
        held_m = self.height_at(line[:1])[0]
        for index in range(1, len(line)):
            rise_m = held_m - self.height_at(walked[index : index + 1])[0]
            if not np.isfinite(rise_m):
                break
            if abs(rise_m) <= _HIGHEST_RISE_M:
                walked[index:, 2] += rise_m
        return walked
