"""Rotations and similarities. A transform's name says both of its frames."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from scenebench.geometry.arrays import Float32, Float64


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
    """The shortest rotation that takes `up` to +Z; for -Z, a half turn about X."""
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
    """World-to-camera matrices, [F, 4, 4], of upright OpenCV cameras in a +Z-up world."""
    forward = normalized(forwards).reshape(-1, 3)
    right = normalized(np.cross(forward, [0.0, 0.0, 1.0]))
    rotations = np.stack([right, np.cross(forward, right), forward], axis=1)
    return poses_at(rotations, np.asarray(eyes, np.float64).reshape(-1, 3))


def poses_at(rotations: Float64, eyes: Float64) -> Float64:
    """World-to-camera matrices from world-to-camera rotations, [F, 3, 3], and centres, [F, 3]."""
    world_to_camera = np.tile(np.eye(4), (len(rotations), 1, 1))
    world_to_camera[:, :3, :3] = rotations
    world_to_camera[:, :3, 3] = -(rotations @ eyes[..., None])[..., 0]
    return world_to_camera
