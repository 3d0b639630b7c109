"""A splat's surfaces as oriented points, and the three axes that its floors and walls face."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import (
    Bool,
    Float64,
    Int64,
    lengths,
    normalized,
    rotation_about_z,
    rotations_from_quats,
    sorted_columns,
)

_GAUSSIANS_PER_POINT = 2.5  # the most that are looked at
_DETAIL_POINTS = 5000
_NEIGHBOURS = 12

_SEEDS = 48
_NORMALS = 4000
_POINTS_PER_AXIS = 10_000
_SEARCHES_DEG = (12, 12, 3, 0.75)  # each in eight steps either way


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Points that each stand for the same area, in the file's units."""

    points: Float64  # [N, 3], from `centre`
    normals: Float64  # [N, 3], unit length, of either sign
    brightness: Float64  # [N], 0 to 1
    crispness: Float64  # [N], 0 to 1: low for the coarse Gaussians of things seen from afar
    detail: Float64  # [D, 3], from `centre`: Gaussians drawn by count, so dense where filmed
    centre: Float64  # [3], the robust middle in the file's coordinates
    radius: float  # half of the surface lies this near to the middle
    spacing: float  # the side of the square that one point stands for

    @property
    def are_specks(self) -> bool:
        """Whether the Gaussians are too few and too small to form any surface."""
        return self.spacing <= 1e-5 * self.radius

    def along(self, axes: Float64) -> SurfacePoints:
        """Return the same surfaces with the rows of `axes`, [3, 3], as x, y and z."""
        return replace(
            self,
            points=self.points @ axes.T,
            normals=self.normals @ axes.T,
            detail=self.detail @ axes.T,
        )

    def crisp_rows(self, count: int) -> Int64:
        """Draw rows, [count], mostly from the surfaces that were seen from near by."""
        return _draw(self.crispness, count, np.random.default_rng(0))

    def facing(self, direction: Float64, within_deg: float) -> Bool:
        """Return which points, [N], lie on a surface that is about square to a unit vector."""
        return np.abs(self.normals @ direction) > np.cos(np.radians(within_deg))


def sample_surfaces(gaussians: Gaussians, count: int, margin: float) -> SurfacePoints:
    """Draw points by opacity and area. Far strays and the sky are left out.

    The scene is taken to end `margin` times as far from its middle as most of its Gaussians.
    Every random number belongs to a row or to a Gaussian's own axes, so a splat that is turned,
    scaled or moved gives the same points turned, scaled or moved.
    """
    rng = np.random.default_rng(0)
    rows = _spread_rows(len(gaussians), int(_GAUSSIANS_PER_POINT * count), rng)
    means = gaussians.means.take(rows, axis=0).astype(np.float64)
    scales = gaussians.scales.take(rows, axis=0)
    opacities = gaussians.opacities[rows].astype(np.float64)
    centre = _geometric_median(means)
    means -= centre
    distances = np.linalg.norm(means, axis=1)
    reach = _reach(distances, margin)

    smallest, middling, largest = np.array(sorted_columns(scales), np.float64)
    opacities *= (distances <= reach) & (largest <= reach / 2)
    # A wall may be one huge Gaussian, but blurs and the outskirts must not outweigh the walls.
    widest = np.where((smallest < reach / 200) & (distances < 0.6 * reach), reach / 5, reach / 50)
    areas = np.minimum(largest * middling, widest**2)
    drawn, copies = np.unique(_draw(opacities * areas, count, rng), return_inverse=True)

    rotations = rotations_from_quats(gaussians.quats[rows[drawn]])
    normals = rotations[np.arange(len(drawn)), :, scales[drawn].argmin(axis=1)].astype(np.float64)
    blunt = smallest[drawn] > 0.6 * middling[drawn]
    normals[blunt] = _normals_from_neighbours(means[drawn], blunt)
    normals = normals[copies]

    # Plain walls are a few large Gaussians, so points are scattered across each one's face.
    sigmas = np.minimum(scales[drawn].astype(np.float64), reach / 2)
    steps = rng.uniform(-1.2, 1.2, (count, 3)) * sigmas[copies]
    steps = np.einsum("nij,nj->ni", rotations[copies], steps)
    steps -= normals * np.einsum("ni,ni->n", steps, normals)[:, None]
    points = means[drawn][copies] + steps

    colours = np.clip(0.5 + SH_C0 * gaussians.sh[rows[drawn], 0].astype(np.float64), 0, 1)
    crowd = distances <= 1.5 * np.quantile(distances[distances <= reach], 0.9)
    grain = np.maximum(areas[drawn][copies], np.finfo(np.float64).tiny)
    return SurfacePoints(
        points,
        normals,
        brightness=colours.mean(axis=1)[copies],
        crispness=np.quantile(grain, 0.3) / np.maximum(grain, np.quantile(grain, 0.3)),
        detail=means[_draw(opacities * crowd, _DETAIL_POINTS, rng)],
        centre=centre,
        radius=float(np.median(np.linalg.norm(points, axis=1))),
        spacing=_spacing(points, rng),
    )


def densest_part(gaussians: Gaussians) -> Gaussians:
    """Return a sample of the fifth of the Gaussians that the smallest ball holds."""
    rows = _spread_rows(len(gaussians), 1_500_000, np.random.default_rng(0))
    means = gaussians.means.take(rows, axis=0)
    few = means[:: 1 + len(means) // 1000]
    radii = np.quantile(np.linalg.norm(few - few[:, None], axis=2), 0.2, axis=1)
    means -= few[radii.argmin()].copy()
    return gaussians[rows[lengths(means) <= radii.min()]]


def _spread_rows(total: int, most: int, rng: np.random.Generator) -> Int64:
    """One row from each of many equal runs: a fixed stride could fall in step with a grid."""
    if total <= most:
        return np.arange(total)
    places = np.arange(most) + rng.random(most)
    return np.minimum(places * (total / most), total - 1).astype(np.int64)


def _draw(weights: Float64, count: int, rng: np.random.Generator) -> Int64:
    """Draw rows, [count], in proportion to their weights; evenly if all are zero."""
    totals = np.cumsum(weights if weights.any() else np.ones_like(weights))
    return np.searchsorted(totals / totals[-1], (np.arange(count) + rng.random(count)) / count)


def _geometric_median(points: Float64) -> Float64:
    """Return the geometric median, which turns with the points, by Weiszfeld's iteration."""
    points = points[:: 1 + len(points) // 10_000]
    centre = np.median(points, axis=0)
    for _ in range(20):
        distances = np.linalg.norm(points - centre, axis=1)
        if not (typical := np.median(distances)):
            break
        centre = np.average(points, axis=0, weights=1 / np.maximum(distances, typical / 10))
    return centre


def _reach(distances: Float64, margin: float) -> float:
    """How far from the middle the scene goes: grown from its inner half until it thins out."""
    ordered = np.sort(distances)
    inside = len(ordered) // 2 + 1
    while True:
        reach = margin * float(ordered[int(0.95 * inside)])
        grown = int(np.searchsorted(ordered, reach, side="right"))
        if grown <= inside:
            return reach
        inside = grown


def _spacing(points: Float64, rng: np.random.Generator) -> float:
    """Estimate the points' spacing, from the disc that holds a given number of them."""
    tenth = points[rng.permutation(len(points))[: len(points) // 10]]
    radii = KDTree(tenth).query(tenth[:2000], k=[_NEIGHBOURS + 1])[0]
    return float(np.median(radii) * np.sqrt(np.pi / (10 * _NEIGHBOURS)))


def _normals_from_neighbours(means: Float64, wanted: Bool) -> Float64:
    """The thin direction of the centres around each wanted one, for Gaussians that have none."""
    count = min(_NEIGHBOURS, len(means))
    _, nearest = KDTree(means).query(means[wanted], k=list(range(1, count + 1)))
    around = means[nearest]
    around -= around.mean(axis=1, keepdims=True)
    return np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][:, :, 0]


def dominant_axes(surfaces: SurfacePoints, near_up: Float64 | None = None) -> Float64:
    """A rotation, [3, 3], whose rows are the axes. With `near_up`, the last is the one near it.

    Normals find the axes to within several degrees; the positions of the points settle the rest.
    """
    normals = surfaces.normals[surfaces.crisp_rows(_NORMALS)]
    seeds = normals[:: _NORMALS // _SEEDS] if near_up is None else [near_up]
    frames = [_frame_around(normals, seed) for seed in seeds]
    axes = max(frames, key=lambda frame: float(_agreement(normals @ frame.T).sum()))

    rows = surfaces.crisp_rows(3 * _POINTS_PER_AXIS)
    points = surfaces.points[rows] / surfaces.radius
    near = np.linalg.norm(points, axis=1) < 10
    layers = [points[near & surfaces.facing(axis, 35)[rows]] for axis in axes]
    for reach_rad in np.radians(_SEARCHES_DEG):
        for _ in range(3):
            axes = np.roll(_turned_sharpest(axes, layers, reach_rad), 1, axis=0)
            layers.insert(0, layers.pop())
    return axes


def upright_axes(up: Float64, across: Float64) -> Float64:
    """Return a rotation whose last row is `up` and whose first is as near as can be to `across`."""
    y = normalized(np.cross(up, across))
    return np.stack([np.cross(y, up), y, up])


def _agreement(cosines: Float64) -> Float64:
    """Return 1 for a normal along an axis, either way, and a half at 12 degrees from it."""
    return np.exp(16 * (cosines**2 - 1))


def _frame_around(normals: Float64, axis: Float64) -> Float64:
    """Move an axis to the nearest cluster of normals, and turn two more to fit the others."""
    for _ in range(6):
        cosines = normals @ axis
        axis = normalized((_agreement(cosines) * cosines) @ normals + 1e-3 * axis)
    x, y, _ = upright_axes(axis, np.eye(3)[np.abs(axis).argmin()])
    # Directions a quarter turn apart agree once their angles are multiplied by four.
    angle = np.angle(np.sum((normals @ x + 1j * (normals @ y)) ** 4)) / 4
    return upright_axes(axis, np.cos(angle) * x + np.sin(angle) * y)


def _turned_sharpest(axes: Float64, layers: list[Float64], reach_rad: float) -> Float64:
    """Turn about the last axis until the points that face the others form the thinnest sheets."""
    step_rad = reach_rad / 8
    thickness = max(step_rad / 2, 0.004)
    steps = sorted(range(-8, 9), key=abs)  # a tie leaves the axes alone
    return max(
        (rotation_about_z(step * step_rad) @ axes for step in steps),
        key=lambda trial: sum(_sharpness(layers[i] @ trial[i] / thickness) for i in (0, 1)),
    )


def _sharpness(depths: Float64) -> float:
    """The energy of a histogram, smoothed so that it hardly matters where the bins' edges fall."""
    if not len(depths):
        return 0.0
    fine = 4 * depths
    counts = np.bincount((fine - np.floor(fine.min())).astype(np.int64))
    return float(np.sum(np.convolve(counts, [1, 2, 3, 4, 5, 4, 3, 2, 1]) ** 2))
