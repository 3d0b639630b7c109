"""The shape of open ground, and the part of it that was captured well enough to walk on."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Float64
from scenebench.core.scene import Scene
from scenebench.spatial.grid import Grid
from scenebench.spatial.voxels import above_floor, floor_of

_CELL_M = 0.5
_RELIEF_M = 4.0  # how far the ground may stray from its plane
_WIDEST_THING_M = 4.5  # that hides the ground under it, as a car or a hedge does
_BUMP_M = 0.3
_SURFACE_M = 0.15
# Of the usual density. With a quarter as many Gaussians, the ground is half as sharp.
_WELL_CAPTURED, _GLIMPSED = 0.25, 0.02
_MARGIN_M = 2.0


@dataclass(frozen=True, eq=False)
class Terrain:
    corner: Float64  # [2], world x, y
    heights_m: Float64  # [X, Y] of coarse cells, in the world
    density: Float64  # [X, Y], of Gaussians on the ground; 1 is usual for this capture

    def z_at(self, points: Float64) -> Float64:
        return self._sample(self.heights_m, points)

    def is_well_captured(self, points: Float64) -> Bool:
        return self._sample(self.density, points) >= _WELL_CAPTURED

    def grid(self) -> Grid:
        """Around the ground that is well captured."""
        plan = self.corner + _CELL_M * np.argwhere(self.density >= _WELL_CAPTURED)
        return Grid.covering(plan.min(axis=0) - _MARGIN_M, plan.max(axis=0) + _MARGIN_M)

    def _sample(self, values: Float64, points: Float64) -> Float64:
        cells = np.moveaxis((points[..., :2] - self.corner) / _CELL_M - 0.5, -1, 0)
        return ndimage.map_coordinates(values, cells, np.float64, order=1, mode="nearest")


def find_terrain(scene: Scene) -> Terrain | None:
    """A morphological ground filter, as used on lidar. None if nothing lies near the ground."""
    sample = scene.gaussians[:: 1 + len(scene.gaussians) // 1_000_000]
    points = scene.file_to_world.apply(sample.means[sample.opacities > 0.2])
    points = above_floor(points, scene.placement)
    if not len(points := points[np.abs(points[:, 2]) < _RELIEF_M]):
        return None
    low, high = np.quantile(points[:, :2], [0.002, 0.998], axis=0)
    low, high = low - _MARGIN_M, high + _MARGIN_M
    points = points[((points[:, :2] > low) & (points[:, :2] < high)).all(axis=1)]
    shape = tuple(((high - low) / _CELL_M).astype(int) + 1)
    cells = np.ravel_multi_index(tuple(((points[:, :2] - low) / _CELL_M).astype(int).T), shape)

    counts = np.bincount(cells, minlength=np.prod(shape))
    by_cell = points[np.lexsort((points[:, 2], cells)), 2]
    # Not the very lowest: wet or glossy ground has its reflections under it.
    lows = by_cell[np.minimum(counts.cumsum() - counts + counts // 5, len(points) - 1)]
    lows, seen = lows.reshape(shape), counts.reshape(shape) >= _GLIMPSED * np.median(counts[cells])
    filled = ndimage.median_filter(_filled(lows, seen), 3)
    seen &= filled - ndimage.grey_opening(filled, round(_WIDEST_THING_M / _CELL_M)) < _BUMP_M
    heights_m = ndimage.gaussian_filter(_filled(filled, seen), 1.0)

    on_ground = cells[np.abs(points[:, 2] - heights_m.ravel()[cells]) < _SURFACE_M]
    if not len(on_ground):
        return None
    density = np.bincount(on_ground, minlength=heights_m.size).reshape(shape).astype(np.float64)
    density = ndimage.gaussian_filter(density, 1.0)
    centres = low + _CELL_M * (np.moveaxis(np.indices(shape), 0, -1) + 0.5)
    heights_m += floor_of(scene.placement)(centres)
    return Terrain(low, heights_m, density / np.median(density.ravel()[on_ground]))


def _filled(values: Float64, valid: Bool) -> Float64:
    """Each other cell takes the nearest valid one's value."""
    return values[*ndimage.distance_transform_edt(~valid, return_indices=True)[1]]
