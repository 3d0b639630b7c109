"""Open ground, such as a garden or a street: which way is up, and how long a unit is."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Float64
from scenebench.spatial.levels import Levels
from scenebench.spatial.surfaces import SurfacePoints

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
    """A wide layer of detail, square to one of `ups`, with things standing all round on it."""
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
    """Metres per unit, exactly 1 if that is plausible, and the doubt that is always due."""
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
    """A capture of a place has a background. One of an object has been cropped to the middle."""
    heights = ground.heights(points)
    plan = points - ground.origin - np.outer(heights, ground.normal)
    is_far = np.linalg.norm(plan, axis=1) > _BEYOND * ground.width
    around = plan[is_far & (heights > _STANDING * ground.width)]
    x, y = (around @ np.linalg.eigh(around.T @ around)[1][:, 1:]).T
    counts, _ = np.histogram(np.arctan2(y, x), _SECTORS, (-np.pi, np.pi))
    return bool(np.count_nonzero(counts > 0.005 * len(points)) >= _SECTORS / 2)
