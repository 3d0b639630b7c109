"""Pinhole cameras, and the one projection between the world and pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scenebench.core.geometry import Bool, Float64, Int64, Similarity, poses_at


@dataclass(frozen=True, eq=False)
class Cameras:
    """Pinhole cameras with OpenCV axes. The first pixel's centre is (0.5, 0.5)."""

    world_to_camera: Float64  # [F, 4, 4], rigid
    K: Float64  # [F, 3, 3]
    width: int
    height: int
    fps: float = 24.0

    def __post_init__(self) -> None:
        count = len(self.world_to_camera)
        if (self.world_to_camera.shape, self.K.shape) != ((count, 4, 4), (count, 3, 3)):
            raise ValueError(f"poses are {self.world_to_camera.shape} and K is {self.K.shape}")

    @classmethod
    def from_fov(
        cls, world_to_camera: Float64, width: int, height: int, fov_deg: float, fps: float = 24.0
    ) -> Cameras:
        """Make cameras with square pixels, a centred principal point and this horizontal FOV."""
        focal = width / (2 * math.tan(math.radians(fov_deg) / 2))
        K = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        return cls(world_to_camera, np.tile(K, (len(world_to_camera), 1, 1)), width, height, fps)

    def __len__(self) -> int:
        return len(self.world_to_camera)

    def __getitem__(self, frames: slice | Int64) -> Cameras:
        return replace(self, world_to_camera=self.world_to_camera[frames], K=self.K[frames])

    @property
    def eyes(self) -> Float64:
        """Camera centres, [F, 3]."""
        rotations, translations = self.world_to_camera[:, :3, :3], self.world_to_camera[:, :3, 3]
        return np.asarray(-np.einsum("fji,fj->fi", rotations, translations))

    @property
    def forwards(self) -> Float64:
        """Viewing directions, [F, 3]."""
        return self.world_to_camera[:, 2, :3]

    def transformed(self, old_to_new: Similarity) -> Cameras:
        """Return the same views of a world that has been moved. Poses stay rigid."""
        rotations = self.world_to_camera[:, :3, :3] @ old_to_new.rotation.T
        return replace(self, world_to_camera=poses_at(rotations, old_to_new.apply(self.eyes)))

    def resized(self, width: int, height: int) -> Cameras:
        """Return the same fields of view on another pixel grid."""
        stretch = np.diag([width / self.width, height / self.height, 1.0])
        return replace(self, K=stretch @ self.K, width=width, height=height)

    def __repr__(self) -> str:
        return f"Cameras({len(self):,} of {self.width}x{self.height} at {self.fps:g} fps)"

    @property
    def projections(self) -> Float64:
        """World-to-pixel matrices, [F, 3, 4], for `project` and `unproject`."""
        return self.K @ self.world_to_camera[:, :3]

    def sees(self, points: ArrayLike) -> Bool:
        """Return whether each of the points, [N, 3], is in each camera's field of view, [F, N]."""
        pixels, depth = project(self.projections, points)
        return (depth > 0) & ((pixels >= 0) & (pixels < (self.width, self.height))).all(axis=-1)


def project(projections: NDArray[Any], points: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Project world points, [N, 3], with matrices, [..., 3, 4].

    Returns pixels, [..., N, 2], and camera z, [..., N]. Where z is not above zero the point is
    behind the camera, and its pixel is far outside the image.
    """
    matrices = np.swapaxes(projections, -1, -2)
    homogeneous = np.asarray(points) @ matrices[..., :3, :] + matrices[..., 3:, :]
    pixels, depth = homogeneous[..., :2], homogeneous[..., 2:]
    behind = np.full_like(pixels, -1e9)
    return np.divide(pixels, depth, out=behind, where=depth > 0), depth[..., 0]


def unproject(projection: Float64, pixels: ArrayLike, depth: ArrayLike) -> Float64:
    """Return the world points, [N, 3], seen at pixels, [N, 2], at camera z, [N]."""
    homogeneous = np.insert(np.asarray(pixels, np.float64), 2, 1, axis=1) * np.reshape(
        depth, (-1, 1)
    )
    return (homogeneous - projection[:, 3]) @ np.linalg.inv(projection[:, :3]).T
