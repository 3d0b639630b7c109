"""Free space: where a camera may be and its clearance there, also from a top-down map."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Float32, Float64, Int64, Similarity, rotation_to_z
from scenebench.core.limits import HIGHEST_CAMERA_M
from scenebench.core.scene import FloorMap, Placement
from scenebench.spatial.grid import (
    CELL_M,
    Grid,
    distance_to_voxels_m,
    grown,
    layer_at,
    side_clearance_m,
)
from scenebench.spatial.mirrors import Mirror
from scenebench.spatial.voxels import floor_of

_LOWEST_CAMERA_M = 0.1
_HIGHEST_RISE_M = 0.3

# Where a map calls the outdoors free, a gap in its walls up to twice this wide is still a wall.
_OUTDOOR_RADIUS_M = 1.0


@dataclass(frozen=True, eq=False)
class Ways:
    """Where a person gets to on one storey, and a short reach beyond. All are [X, Y]."""

    floor: Bool
    stairs_m: Float32  # the height of stairs and raised floors over the storey's own; else NaN
    cut_off: Bool  # floor to stand on, but with no way to it


@dataclass(frozen=True, eq=False)
class Storey:
    """One storey's free space. Its volumes start at its floor, and heights are over that."""

    floor_m: float  # over the datum
    ceiling_m: float | None
    known: Bool  # [X, Y], observed, and part of the building or its grounds
    ways: Ways
    clearance_m: Float32
    side_clearance_m: Float32
    mirrors: Sequence[Mirror] = ()

    def layer(self, height_m: float) -> int:
        return min(layer_at(height_m), len(self.clearance_m) - 1)

    def solid_at(self, height_m: float) -> Bool:
        return self.clearance_m[self.layer(height_m)] <= 0

    def open_edge_at(self, height_m: float) -> Bool:
        """Return where the known space ends with no wall, as at a balcony, [X, Y]."""
        return ~self.known & grown(~self.solid_at(height_m), CELL_M)

    @cached_property
    def grounds_m(self) -> list[Float32]:
        """The heights, [X, Y], of the floor and of any stairs over the datum; NaN off them."""
        grounds = np.where(self.ways.floor, 0, np.nan).astype(np.float32), self.ways.stairs_m
        floor_m = np.float32(layer_at(self.floor_m) * CELL_M)
        return [floor_m + ground for ground in grounds if not np.isnan(ground).all()]


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Where a camera may be in the world. Volumes are [layer, X, Y], and follow the datum.

    A map has one layer, which stands for every height.
    """

    grid: Grid
    datum_m: Float64  # [X, Y], the z of the lowest floor, which may lean, or of the terrain
    storeys: tuple[Storey, ...]  # from the lowest up

    @property
    def clearance_m(self) -> Float32:
        """The distance to the nearest surface or unknown space."""
        return self.storeys[0].clearance_m

    @property
    def side_clearance_m(self) -> Float32:
        """The sideways distance to anything, floaters too. Planning prefers it, but needs none."""
        return self.storeys[0].side_clearance_m

    @property
    def ceiling_m(self) -> float | None:
        """The lowest of the storeys' ceilings, each over its own floor."""
        return min(filter(None, (storey.ceiling_m for storey in self.storeys)), default=None)

    def clearance_at(self, points: Float64) -> Float64:
        return self.interpolate(self.clearance_m, points)

    def interpolate(self, volume: Float32, points: Float64) -> Float64:
        """Return a volume's values at points, [..., 3]."""
        return values_at(volume, self.in_voxels(points))

    def in_voxels(self, points: Float64) -> Float64:
        """Return where points, [..., 3], lie in a volume: [3, ...], as fractional layer, x, y."""
        x, y = (points[..., axis] - self.grid.origin[axis] for axis in (0, 1))
        return np.array([self.over_datum_m(points), x, y]) / CELL_M

    def over_datum_m(self, points: Float64) -> Float64:
        return points[..., 2] - self.datum_m[self.grid.cells(points)]

    def points_over(self, cells: Int64, over_datum_m: Float64 | float) -> Float64:
        """Return world points, [N, 3], at a height over these cells, [N, 2]."""
        return np.column_stack([self.grid.centres(cells), self.datum_m[*cells.T] + over_datum_m])

    def storey_at(self, points: Float64) -> Int64:
        """Return the index of the storey that each point, [..., 3], is in."""
        upstairs_m = [storey.floor_m for storey in self.storeys[1:]]
        return np.searchsorted(upstairs_m, self.over_datum_m(points))

    def height_at(self, points: Float64) -> Float64:
        """Return heights over the floor or stair beneath; infinite where no one can walk."""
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


def values_at(volume: Float32, voxels: Float64) -> Float64:
    """Interpolate a volume at places that `FreeSpace.in_voxels` gave."""
    return ndimage.map_coordinates(volume, voxels, np.float64, order=1, mode="nearest")


def free_space_on(floor_map: FloorMap, placement: Placement) -> FreeSpace | None:
    """Extrude a map into free space at every height; None if no cell is free."""
    if not floor_map.free.any():
        return None
    bounds = itertools.product(*floor_map.free_span(), [0])
    corners = _cell_to_world(floor_map, placement).apply(list(bounds))
    grid = Grid.covering(corners.min(axis=0)[:2] - 0.3, corners.max(axis=0)[:2] + 0.3)
    free = free_cells(floor_map, placement, grid)
    occupied = _touching(floor_map.occupied, floor_map, placement, grid, beyond=False)
    free &= ~_outdoors(floor_map, placement, grid, free)
    clearance = distance_to_voxels_m(~free[None], layers=1)
    side_clearance = side_clearance_m(~free[None], layers=1)
    ways = Ways(free, np.full(grid.shape, np.nan, np.float32), np.zeros_like(free))
    storey = Storey(0.0, placement.ceiling_m, free | occupied, ways, clearance, side_clearance)
    return FreeSpace(grid, floor_of(placement)(grid.every_centre()), (storey,))


def free_cells(floor_map: FloorMap, placement: Placement, grid: Grid) -> Bool:
    """Return the grid's cells that lie wholly on free cells of the map."""
    return ~_touching(~floor_map.free, floor_map, placement, grid, beyond=True)


def _cell_to_world(floor_map: FloorMap, placement: Placement) -> Similarity:
    file_to_map = Similarity(rotation_to_z(placement.up), scale=placement.metres_per_unit)
    return placement.file_to_world @ file_to_map.inverse() @ floor_map.cell_to_map


def _touching(
    mask: Bool, floor_map: FloorMap, placement: Placement, grid: Grid, *, beyond: bool
) -> Bool:
    """The grid's cells that overlap a mask on the map's cells, which is `beyond` off the map."""
    world_to_cell = _cell_to_world(floor_map, placement).inverse()
    matrix = world_to_cell.scale * CELL_M * world_to_cell.rotation[:2, :2]
    # Probing more finely than the map's own cells keeps a wall one cell thick.
    probes = np.linspace(-0.45, 0.45, int(np.ceil(1.5 * CELL_M * world_to_cell.scale)) + 1)
    touching = np.zeros(grid.shape, bool)
    for probe in itertools.product(probes, repeat=2):
        offset = world_to_cell.apply([*grid.centres(probe), 0])[:2]
        touching |= ndimage.affine_transform(
            mask, matrix, offset, grid.shape, order=0, mode="grid-constant", cval=beyond
        )
    return touching


def _outdoors(floor_map: FloorMap, placement: Placement, grid: Grid, free: Bool) -> Bool:
    """Return the free cells outside the building, which maps with no unknown shade have."""
    rim = np.concatenate([floor_map.free[[0, -1]].ravel(), floor_map.free[:, [0, -1]].ravel()])
    if rim.mean() < 0.5:
        return np.zeros_like(free)
    off_map = _touching(np.zeros_like(floor_map.free), floor_map, placement, grid, beyond=True)
    roomy = ~grown(~free & ~off_map, _OUTDOOR_RADIUS_M)
    margin = round(_OUTDOOR_RADIUS_M / CELL_M)
    parts, _ = ndimage.label(np.pad(roomy, margin, constant_values=True))
    outdoors = grown(parts == parts[0, 0], _OUTDOOR_RADIUS_M)[margin:-margin, margin:-margin]
    # With no room left over, this is the middle of a hall that is larger than the map.
    is_building = (~grown(outdoors | ~free, 0.5)).any()
    return outdoors if is_building else np.zeros_like(free)
