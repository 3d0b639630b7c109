"""Which Gaussians are the building itself: its floors, ceilings and walls."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Bool, Float64, Similarity
from scenebench.core.scene import Placement, Scene
from scenebench.spatial.grid import CELL_M, layer_at
from scenebench.spatial.open_ground import find_terrain
from scenebench.spatial.voxels import SOLID, above_floor, grid_around, voxelize

_FLOOR_M = 0.08  # how far a floor's Gaussians stray above it
_GROUND_M = 0.1
_CEILING_M = 0.12
_OVERHEAD_M = 2.1  # lintels begin here, and most furniture has ended
_WALL_BAND_M = 0.3
_SHORTEST_WALL_M = 0.6
_NARROWEST_CEILING_M = 0.45
_AROUND = np.ones((3, 3), bool)


def find_structure(scene: Scene) -> Bool:
    """Return which Gaussians, [N], are floor, wall or ceiling, or lie flat against those."""
    gaussians, placement = scene.gaussians, scene.placement
    found = np.zeros(len(gaussians), bool)
    if not placement.has_floor:
        return found
    points = placement.file_to_world.apply(gaussians.means)
    if placement.outdoors:
        terrain = find_terrain(scene)
        return points[:, 2] - terrain.z_at(points) < _GROUND_M if terrain else found
    points = above_floor(points, placement)
    storeys = np.searchsorted(placement.storeys[1:], points[:, 2] + _CEILING_M)
    for index, (floor_m, ceiling_m) in enumerate(placement.levels):
        lowered = Similarity(translation=np.array([0, 0, -floor_m])) @ placement.file_to_world
        storey = replace(placement, file_to_world=lowered, ceiling_m=ceiling_m, upstairs=())
        if (own := storeys == index).any():
            found[own] = _of_storey(gaussians, storey, points[own] - (0, 0, floor_m))
    return found


def _of_storey(gaussians: Gaussians, storey: Placement, points: Float64) -> Bool:
    heights = points[:, 2]
    found = heights < _FLOOR_M
    if storey.ceiling_m is not None:
        found |= heights > storey.ceiling_m - _CEILING_M
    if (grid := grid_around(gaussians, storey)) is None:
        return found
    solid, cells = voxelize(gaussians, storey, grid).opacity > SOLID, grid.cells(points)
    top_m = storey.ceiling_m or float(np.quantile(heights, 0.99))  # walls may have been cut low
    found |= _walls(solid, top_m)[cells]
    return found | (heights > _lowered_ceilings(solid)[cells])


def _walls(solid: Bool, top_m: float) -> Bool:
    """Return the long lines of columns that are solid above the furniture, [X, Y]."""
    high_m = max(min(_OVERHEAD_M + _WALL_BAND_M, top_m - _CEILING_M), _WALL_BAND_M)
    band = solid[layer_at(high_m - _WALL_BAND_M) : layer_at(high_m) + 1]
    # A captured wall wanders from one column to the next.
    columns = ndimage.binary_dilation(band, _AROUND[None]).mean(axis=0) > 0.8
    parts, _ = ndimage.label(columns, _AROUND)
    lengths = [max(side.stop - side.start for side in box) for box in ndimage.find_objects(parts)]
    return np.asarray((np.array([0, *lengths]) * CELL_M >= _SHORTEST_WALL_M)[parts], bool)


def _lowered_ceilings(solid: Bool) -> Float64:
    """Return the height above which each column is ceiling, or infinity, [X, Y]."""
    overhead = ndimage.binary_dilation(solid[layer_at(_OVERHEAD_M) + 2 :], np.ones((3, 1, 1), bool))
    side = round(_NARROWEST_CEILING_M / CELL_M)
    sheets = ndimage.grey_opening(overhead, size=(1, side, side))
    return np.where(sheets.any(axis=0), _OVERHEAD_M + (sheets.argmax(axis=0) + 1) * CELL_M, np.inf)
