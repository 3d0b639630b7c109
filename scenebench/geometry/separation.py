"""Distances between the closest points of solid oriented boxes."""

from collections.abc import Sequence

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.boxes import Box

_SIGNS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_STARTS, _ENDS = np.array([(i, i | bit) for bit in (1, 2, 4) for i in range(8) if not i & bit]).T


def box_gaps(box: Box, others: Sequence[Box]) -> Float64:
    """The exact distance from `box` to each of the others, [N]: 0 where they touch or overlap.

    Some closest pair of points always has one point on an edge, so 24 edges decide it.
    """
    half = box.size / 2
    halves = np.array([other.size for other in others], np.float64).reshape(-1, 1, 3) / 2
    centers = np.array([other.center for other in others]).reshape(-1, 1, 3)
    rotations = np.array([other.rotation for other in others]).reshape(-1, 3, 3)
    theirs = (_SIGNS * halves) @ rotations.transpose(0, 2, 1) + centers
    return np.minimum(
        _edge_gaps((theirs - box.center) @ box.rotation, half.reshape(1, 1, 3)),
        _edge_gaps((box.corners() - centers) @ rotations, halves),
    )


def _edge_gaps(corners: Float64, halves: Float64) -> Float64:
    """From the edges that join `corners`, [N, 8, 3], to upright boxes about the origin, [N, 1, 3].

    Along an edge the squared distance is convex, and its slope is linear between the places where
    the edge crosses the plane of a face. So the slope's zero can be interpolated exactly.
    """
    starts = corners[:, _STARTS]
    steps = corners[:, _ENDS] - starts

    def overshoot(along: Float64) -> Float64:  # [N, 12, T] to [N, 12, T, 3]
        points = starts[:, :, None] + along[..., None] * steps[:, :, None]
        return points - np.clip(points, -halves[:, :, None], halves[:, :, None])

    moving = np.where(abs(steps) < 1e-100, 1.0, steps)
    ends = np.broadcast_to([0.0, 1.0], (*starts.shape[:2], 2))
    crossings = [(side * halves - starts) / moving for side in (-1, 1)]
    knots = np.sort(np.concatenate([ends, *crossings], axis=2).clip(0, 1), axis=2)
    slopes = np.einsum("netc,nec->net", overshoot(knots), steps)
    after = (slopes < 0).sum(axis=2, keepdims=True).clip(1, knots.shape[2] - 1)
    low, high = (np.take_along_axis(knots, after + shift, 2) for shift in (-1, 0))
    fall, rise = (np.take_along_axis(slopes, after + shift, 2) for shift in (-1, 0))
    share = np.divide(-fall, rise - fall, out=np.zeros_like(fall), where=rise > fall).clip(0, 1)
    nearest = overshoot(low + share * (high - low))
    return np.linalg.norm(nearest[:, :, 0], axis=2).min(axis=1)
