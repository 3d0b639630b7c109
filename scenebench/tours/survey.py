"""Small, quick id images that tell a planner which objects a view shows."""

import math

import numpy as np
from scipy.spatial import KDTree

from scenebench.geometry.arrays import Float64, Int64
from scenebench.renderers.interface import Renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import Scene
from scenebench.tours.settings import DEFAULT_SIZE
from scenebench.trajectories.settings import PlanSettings
from scenebench.trajectories.sight import unit_vectors, yaw_of
from scenebench.trajectories.trajectory import upright_poses

# Pixels in this module are counted as in a picture of the default size.
_SURVEY_PIXELS = 160 * 120
# Views this close are taken to show the same, which spares most of each later survey.
_SAME_PLACE_M = 0.16
_SAME_ANGLE = math.radians(11)


class Survey:
    """Eyes and targets are in the world."""

    def __init__(self, scene: Scene, renderer: Renderer, settings: PlanSettings) -> None:
        self.scene, self._renderer, self._fov_deg = scene, renderer, settings.fov_deg
        width = max(1, round(math.sqrt(_SURVEY_PIXELS * settings.aspect)))
        self._size = width, max(1, round(width / settings.aspect))
        self._pixel_worth = math.prod(DEFAULT_SIZE) / math.prod(self._size)
        half_fov = math.radians(settings.fov_deg) / 2
        self.focal_px = math.sqrt(self._pixel_worth) * width / (2 * math.tan(half_fov))
        self._keys = np.empty((0, 6))
        self._seen: list[tuple[Int64, Float64]] = []

    def pixels_in_two_views(self, eyes: Float64, yaw: Float64, pitch: Float64) -> Float64:
        """Each node's size in its second best view: one lucky frame may never be filmed."""
        angles = np.column_stack([unit_vectors(yaw), pitch]) / _SAME_ANGLE
        keys = np.column_stack([eyes / _SAME_PLACE_M, angles])
        apart, views = KDTree(self._keys).query(keys)
        new = apart > 1
        views[new] = len(self._seen) + np.arange(new.sum())
        self._keys = np.vstack([self._keys, keys[new]])
        self._seen += self._render(eyes[new], yaw[new], pitch[new])

        best, second = np.zeros((2, len(self.scene.nodes)))
        for nodes, pixels in (self._seen[view] for view in views):
            second[nodes] = np.maximum(second[nodes], np.minimum(best[nodes], pixels))
            best[nodes] = np.maximum(best[nodes], pixels)
        return second

    def pixels_towards(self, eye: Float64, target: Float64) -> Float64:
        """Each node's size in one view."""
        towards = (target - eye)[None]
        pitch = np.arctan2(towards[:, 2], np.linalg.norm(towards[:, :2], axis=1))
        [(nodes, pixels)] = self._render(eye[None], yaw_of(towards), pitch)
        return np.bincount(nodes, pixels, len(self.scene.nodes)).astype(np.float64)

    def _render(self, eyes: Float64, yaw: Float64, pitch: Float64) -> list[tuple[Int64, Float64]]:
        poses = upright_poses(eyes, yaw, pitch)
        cameras = Cameras.from_fov(poses, *self._size, self._fov_deg)
        seen = []
        in_file = cameras.transformed(self.scene.file_to_world.inverse())
        for frame in self._renderer.render(in_file, ids=True):
            assert frame.ids is not None
            nodes, pixels = np.unique(frame.ids[frame.ids >= 0], return_counts=True)
            # Gaussians spill about a pixel past an outline, which flatters a small picture.
            sizes = (np.sqrt(pixels) - 1) ** 2 * self._pixel_worth
            seen.append((nodes.astype(np.int64), sizes))
        return seen
