"""Upright boxes around the surface that was seen of an object."""

import numpy as np

from scenebench.core.geometry import Box, Float32, Float64, rotation_about_z

_MOST_POINTS = 500
_TRIM = (0.01, 0.99)
_TIGHT, _LIKING_FOR_WALLS = 1.25, 1.4
_SAME = 0.55  # of each box, inside the other
_FRONT = 0.6  # of the usual depth
_THINNEST_M = 0.005
_BLUR_M = 0.1  # a thin thing's box can be this far out, and would then overlap nothing


def upright_box(points: Float32) -> Box:
    """Fit an upright box to points, [N, 3], to a degree of yaw and without a few strays.

    Of a cupboard only the front and a side may be seen, and a box set askew holds that L as tightly
    as the true one. So among the tight boxes, the one whose sides the points hug wins. A near
    tie, as for anything round, goes to the world's axes, which run along the walls.
    """
    yaws_deg = np.arange(-45, 45)
    turns = np.array([rotation_about_z(yaw) for yaw in np.radians(yaws_deg)])
    plans = points[:: 1 + len(points) // _MOST_POINTS] @ turns[..., :2]
    lows, highs = np.quantile(plans, _TRIM, axis=1, keepdims=True)
    footprints = (highs - lows).prod(axis=(1, 2))
    gaps = np.minimum(abs(plans - lows), abs(plans - highs)).min(axis=2).mean(axis=1)
    gaps[yaws_deg == 0] /= _LIKING_FOR_WALLS
    rotation = turns[np.where(footprints <= _TIGHT * footprints.min(), gaps, np.inf).argmin()]
    low, high = np.quantile(points @ rotation, _TRIM, axis=0)
    return Box(rotation @ (low + high) / 2, np.maximum(high - low, _THINNEST_M), rotation)


def down_to_floor(box: Box, base_m: float) -> Box:
    """Extend a box whose underside is `base_m` over the floor, since feet and legs are lost."""
    gap = np.array([0, 0, max(base_m, _THINNEST_M - box.size[2])])
    return Box(box.center - gap / 2, box.size + gap, box.rotation)


def deepened(box: Box, depth_m: float, seen_from: Float64) -> Box:
    """Extend a box that is only a front, away from where it was seen."""
    axis = int(box.size[:2].argmin())
    if box.size[axis] > _FRONT * depth_m:
        return box
    normal, gap = box.rotation[:, axis], np.eye(3)[axis] * (depth_m - box.size[axis])
    shift = normal * np.sign(normal @ (box.center - seen_from)) * gap[axis] / 2
    return Box(box.center + shift, box.size + gap, box.rotation)


def is_same_box(first: Box, second: Box) -> bool:
    return share_inside(first, second) > _SAME and share_inside(second, first) > _SAME


def share_inside(box: Box, other: Box) -> float:
    """Return about what share of a box lies in another, allowing for blur."""
    if np.linalg.norm(box.center - other.center) > np.linalg.norm(box.size + other.size) / 2 + 0.1:
        return 0.0
    return float(np.mean(other.distance_to(points_within(box)) < _BLUR_M / 2))


def points_within(box: Box) -> Float64:
    """Return an even lattice, [125, 3]."""
    lattice = (np.mgrid[:5, :5, :5].reshape(3, -1).T - 2) / 5
    return box.center + (lattice * box.size) @ box.rotation.T
