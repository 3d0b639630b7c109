"""The three directions that a building's floors and walls face."""

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import normalized, rotation_about_z
from scenebench.space.surfaces import Surfaces

_SEEDS = 48
_NORMALS = 4000
_POINTS_PER_AXIS = 10_000
_SEARCHES_DEG = (12, 12, 3, 0.75)  # each in eight steps either way


def dominant_axes(surfaces: Surfaces, near_up: Float64 | None = None) -> Float64:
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
    """A rotation whose last row is `up` and whose first is as near as can be to `across`."""
    y = normalized(np.cross(up, across))
    return np.stack([np.cross(y, up), y, up])


def _agreement(cosines: Float64) -> Float64:
    """1 for a normal along an axis, either way, and a half at 12 degrees from it."""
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
