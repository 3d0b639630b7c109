"""Array types, transforms and oriented boxes. A transform's name says both of its frames."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bool = NDArray[np.bool_]
UInt8 = NDArray[np.uint8]
Int32 = NDArray[np.int32]
Int64 = NDArray[np.int64]
Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]

_UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))

_SIGNS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_STARTS, _ENDS = np.array([(i, i | bit) for bit in (1, 2, 4) for i in range(8) if not i & bit]).T


@dataclass(frozen=True, eq=False)
class Similarity:
    """The map `p -> scale * rotation @ p + translation`."""

    rotation: Float64 = field(default_factory=lambda: np.eye(3))  # [3, 3]
    translation: Float64 = field(default_factory=lambda: np.zeros(3))  # [3]
    scale: float = 1.0

    def apply(self, points: ArrayLike) -> Float64:
        """Map points, [..., 3]."""
        return np.asarray(points, np.float64) @ (self.scale * self.rotation.T) + self.translation

    def inverse(self) -> Similarity:
        back = self.rotation.T
        return Similarity(back, -back @ self.translation / self.scale, 1 / self.scale)

    def __matmul__(self, first: Similarity) -> Similarity:
        return Similarity(
            self.rotation @ first.rotation, self.apply(first.translation), self.scale * first.scale
        )


def normalized(vectors: ArrayLike) -> Float64:
    """Scale vectors, [..., D], to unit length."""
    array = np.asarray(vectors, np.float64)
    return np.asarray(array / np.linalg.norm(array, axis=-1, keepdims=True))


def rotation_about_z(angle_rad: float) -> Float64:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def rotation_to_z(up: ArrayLike) -> Float64:
    """Return the shortest rotation that takes `up` to +Z; for -Z, a half turn about X."""
    x, y, z = normalized(up)
    if z < -1 + 1e-12:
        return np.diag([1.0, -1.0, -1.0])
    cross = np.array([[0.0, 0.0, -x], [0.0, 0.0, -y], [x, y, 0.0]])
    return np.asarray(np.eye(3) + cross + cross @ cross / (1 + z))


def rotations_from_quats(quats: Float32) -> Float32:
    """Turn unit quaternions, [N, 4] as w, x, y, z, into local-to-parent matrices, [N, 3, 3]."""
    w, x, y, z = quats.T
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(entries, axis=-1).reshape(-1, 3, 3)


def look_along(eyes: ArrayLike, forwards: ArrayLike) -> Float64:
    """Return world-to-camera matrices, [F, 4, 4], of upright cameras in a +Z-up world."""
    forward = normalized(forwards).reshape(-1, 3)
    right = normalized(np.cross(forward, [0.0, 0.0, 1.0]))
    rotations = np.stack([right, np.cross(forward, right), forward], axis=1)
    return poses_at(rotations, np.asarray(eyes, np.float64).reshape(-1, 3))


def poses_at(rotations: Float64, eyes: Float64) -> Float64:
    """Return world-to-camera matrices from their rotations, [F, 3, 3], and centres, [F, 3]."""
    world_to_camera = np.tile(np.eye(4), (len(rotations), 1, 1))
    world_to_camera[:, :3, :3] = rotations
    world_to_camera[:, :3, 3] = -(rotations @ eyes[..., None])[..., 0]
    return world_to_camera


@dataclass(frozen=True, eq=False)
class Box:
    center: Float64  # [3]
    size: Float64  # [3], full lengths along the box's axes
    rotation: Float64 = field(default_factory=lambda: np.eye(3))  # [3, 3], axes as columns

    @property
    def volume(self) -> float:
        return float(np.prod(self.size))

    def corners(self) -> Float64:
        """Return [8, 3]. Bits 2, 1 and 0 of a corner's index pick its side on axes 0, 1 and 2."""
        return np.asarray((_UNIT_CORNERS * self.size) @ self.rotation.T + self.center)

    def distance_to(self, points: ArrayLike) -> Float64:
        """Return the distance from each point, [..., 3], to the box: 0 inside it."""
        local = (np.asarray(points, np.float64) - self.center) @ self.rotation
        outside = np.maximum(np.abs(local) - self.size / 2, 0)
        return np.asarray(np.linalg.norm(outside, axis=-1))

    def transformed(self, old_to_new: Similarity) -> Box:
        return Box(
            old_to_new.apply(self.center),
            self.size * old_to_new.scale,
            old_to_new.rotation @ self.rotation,
        )

    @property
    def bottom(self) -> float:
        """The least z of its corners."""
        return float(self.corners()[:, 2].min())

    @property
    def top(self) -> float:
        """The greatest z of its corners."""
        return float(self.corners()[:, 2].max())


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
    """Return the gaps from the edges that join `corners`, [N, 8, 3], to centred boxes.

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


def nearest_rotations(matrices: Float64) -> tuple[Float64, Bool]:
    """Orthonormalise matrices, [N, 3, 3], and say which were orthonormal but for rounding."""
    bounded = np.clip(matrices, -2, 2)
    error = abs(bounded.transpose(0, 2, 1) @ bounded - np.eye(3)).max(axis=(1, 2))
    rounded = error > 1e-9  # exact ones stay bit for bit as written
    left, _, right = np.linalg.svd(bounded[rounded])
    bounded[rounded] = left @ right
    return bounded, error < 0.03


def sorted_columns(triples: Float32) -> tuple[Float32, Float32, Float32]:
    """Return each row's least, middle and greatest of [N, 3], far faster than np.sort does."""
    a, b, c = triples.T
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)


def dots(first: Float32, second: Float32) -> Float32:
    """Return the dot product of each row, of [N, 3], in under half of einsum's time."""
    x, y, z = (first * second).T
    return np.asarray(x + y + z)


def lengths(vectors: Float32) -> Float32:
    return np.sqrt(dots(vectors, vectors))


def units(vectors: Float32) -> Float32:
    return np.asarray(vectors / np.maximum(lengths(vectors), 1e-12)[:, None], np.float32)
