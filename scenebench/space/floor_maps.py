"""Free space from a top-down map."""

import itertools

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool
from scenebench.geometry.transforms import Similarity, rotation_to_z
from scenebench.scene.floor_map import FloorMap
from scenebench.scene.placement import Placement
from scenebench.space.distances import distance_to_voxels_m, elbow_room_m, grown
from scenebench.space.free_space import FreeSpace, Storey, Ways
from scenebench.space.grid import CELL_M, Grid
from scenebench.space.voxels import floor_of

# Where a map calls the outdoors free, a gap in its walls up to twice this wide is still a wall.
_OUTDOOR_RADIUS_M = 1.0


def free_space_on(floor_map: FloorMap, placement: Placement) -> FreeSpace | None:
    """The same free space at every height; None if no cell is free."""
    if not floor_map.free.any():
        return None
    bounds = itertools.product(*floor_map.free_span(), [0])
    corners = _cell_to_world(floor_map, placement).apply(list(bounds))
    grid = Grid.covering(corners.min(axis=0)[:2] - 0.3, corners.max(axis=0)[:2] + 0.3)
    free = free_cells(floor_map, placement, grid)
    occupied = _touching(floor_map.occupied, floor_map, placement, grid, beyond=False)
    free &= ~_outdoors(floor_map, placement, grid, free)
    clearance = distance_to_voxels_m(~free[None], layers=1)
    elbow_room = elbow_room_m(~free[None], layers=1)
    ways = Ways(free, np.full(grid.shape, np.nan, np.float32), np.zeros_like(free))
    storey = Storey(0.0, placement.ceiling_m, free | occupied, ways, clearance, elbow_room)
    return FreeSpace(grid, floor_of(placement)(grid.every_centre()), (storey,))


def free_cells(floor_map: FloorMap, placement: Placement, grid: Grid) -> Bool:
    """The grid's cells that lie wholly on free cells of the map."""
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
    """Free cells in the open around the building, as maps with no unknown shade have."""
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
