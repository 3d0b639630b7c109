"""Open ground, such as a garden: its up and scale, its shape, and where one can walk on it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Bool, Float64
from scenebench.core.scene import Scene
from scenebench.spatial.grid import Grid
from scenebench.spatial.levels import Levels
from scenebench.spatial.surfaces import SurfacePoints
from scenebench.spatial.voxels import above_floor, floor_of

# Shares of the Gaussians, and heights as shares of the ground's width.
_THICKNESS = 0.03
_LEAST_ON_GROUND, _MOST_UNDERGROUND = 0.15, 0.05
_MOSTLY_UNDER = 0.35
_STANDING = 0.1
_BEYOND = 0.7  # from the middle to the corner of a square patch
_SECTORS = 8

_EYE_LEVEL_M, _EYE_LEVELS_M = 1.5, (1.0, 2.3)
_GRAIN_M, _GRAINS_M = 0.012, (0.003, 0.05)
LEAST_WIDTH_M = 3.0
_REMEDY = "If that is wrong, give --scale in metres per unit."

_CELL_M = 0.5
_RELIEF_M = 4.0  # how far the ground may stray from its plane
_WIDEST_THING_M = 4.5  # that hides the ground under it, as a car or a hedge does
_BUMP_M = 0.3
_SURFACE_M = 0.15
# Of the usual density. With a quarter as many Gaussians, the ground is half as sharp.
_WELL_CAPTURED, _GLIMPSED = 0.25, 0.02
_MARGIN_M = 2.0


@dataclass(frozen=True, eq=False)
class Ground:
    """The plane that fits the captured ground best, in the file's axes and units."""

    origin: Float64  # [3]
    normal: Float64  # [3], towards the sky
    width: float  # across the narrower way

    def heights(self, points: Float64) -> Float64:
        return (points - self.origin) @ self.normal


def towers_over_capture(levels: Levels, detail: Float64) -> bool:
    """Whether what passed for walls is far higher than anything filmed closely, `detail`, [D]."""
    most, nearly_all = np.quantile(levels.relative(detail), [0.75, 0.9])
    return bool(not levels.has_ceiling and most < 0.2 and nearly_all < 0.45)


def find_open_ground(surfaces: SurfacePoints, ups: Iterable[Float64]) -> Ground | None:
    """Find a wide layer of detail, square to one of `ups`, with things standing all round."""
    found = []
    for up in ups:
        ground = _lowest_plane(surfaces.detail, up)
        if ground.width <= surfaces.spacing:
            continue
        heights = ground.heights(surfaces.detail) / ground.width
        share = np.mean(np.abs(heights) < _THICKNESS)
        if (
            share >= _LEAST_ON_GROUND
            and np.mean(heights < -2 * _THICKNESS) <= _MOST_UNDERGROUND
            and np.quantile(heights, 0.75) < _MOSTLY_UNDER
            and _is_surrounded(ground, surfaces.points)
        ):
            found.append(
                (share, Ground(ground.origin + surfaces.centre, ground.normal, ground.width))
            )
    return max(found, key=lambda each: each[0])[1] if found else None


def estimate_outdoor_scale(
    ground: Ground, gaussians: Gaussians, eyes: Float64 | None
) -> tuple[float, str]:
    """Return metres per unit, exactly 1 if that is plausible, and a warning."""
    if eyes is not None and (eye_level := float(np.median(ground.heights(eyes)))) > 0:
        size, usual_m, (least_m, most_m) = eye_level, _EYE_LEVEL_M, _EYE_LEVELS_M
        basis = "the training cameras, taken to be at eye level"
    else:
        sample = gaussians[:: 1 + len(gaussians) // 50_000]
        on_ground = np.abs(ground.heights(sample.means.astype(float))) < _THICKNESS * ground.width
        size = float(np.median(np.median(sample.scales[on_ground], axis=1)))
        usual_m, (least_m, most_m) = _GRAIN_M, _GRAINS_M
        basis = "the size of the Gaussians on the ground"
    scale = 1.0 if least_m <= size <= most_m else usual_m / size
    return scale, f"The scale, {scale:.3g} m per unit, is a rough guess from {basis}. {_REMEDY}"


def _lowest_plane(points: Float64, up: Float64) -> Ground:
    """Start from the densest layer of the lower half, and refit to the points near it."""
    heights = points @ up
    ground = _plane_through(points[heights <= np.median(heights)], up)
    for thickness in (4, 2, 1, 1):
        heights = ground.heights(points)
        ordered, reach = np.sort(heights), thickness * _THICKNESS * ground.width
        sizes = np.searchsorted(ordered, ordered + 2 * reach, side="right") - np.arange(len(points))
        start = ordered[sizes.argmax()]
        ground = _plane_through(points[(heights >= start) & (heights <= start + 2 * reach)], up)
    return ground


def _plane_through(points: Float64, up: Float64) -> Ground:
    origin = points.mean(axis=0)
    heights = (points - origin) @ up
    plan = points - origin - np.outer(heights, up)
    normal = up - np.linalg.lstsq(plan, heights, rcond=1e-6)[0]
    narrower = np.linalg.eigh(plan.T @ plan)[1][:, 1]
    width = np.ptp(np.quantile(plan @ narrower, [0.02, 0.98]))
    return Ground(origin, normal / np.linalg.norm(normal), float(width))


def _is_surrounded(ground: Ground, points: Float64) -> bool:
    """Return whether the ground has a background, as a place has and a cropped object not."""
    heights = ground.heights(points)
    plan = points - ground.origin - np.outer(heights, ground.normal)
    is_far = np.linalg.norm(plan, axis=1) > _BEYOND * ground.width
    around = plan[is_far & (heights > _STANDING * ground.width)]
    x, y = (around @ np.linalg.eigh(around.T @ around)[1][:, 1:]).T
    counts, _ = np.histogram(np.arctan2(y, x), _SECTORS, (-np.pi, np.pi))
    return bool(np.count_nonzero(counts > 0.005 * len(points)) >= _SECTORS / 2)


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
        """Return the grid around the ground that is well captured."""
        plan = self.corner + _CELL_M * np.argwhere(self.density >= _WELL_CAPTURED)
        return Grid.covering(plan.min(axis=0) - _MARGIN_M, plan.max(axis=0) + _MARGIN_M)

    def _sample(self, values: Float64, points: Float64) -> Float64:
        cells = np.moveaxis((points[..., :2] - self.corner) / _CELL_M - 0.5, -1, 0)
        return ndimage.map_coordinates(values, cells, np.float64, order=1, mode="nearest")


def find_terrain(scene: Scene) -> Terrain | None:
    """Find the ground with a morphological filter, as for lidar; None if there is none."""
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
    """Give each invalid cell the nearest valid one's value."""
    return values[*ndimage.distance_transform_edt(~valid, return_indices=True)[1]]
