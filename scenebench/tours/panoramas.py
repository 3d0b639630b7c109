"""Small renderings all round a place, which tell a planner where there is something to see."""

import math

import cv2
import numpy as np
from scipy.spatial import KDTree

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Float64
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Frame, Renderer
from scenebench.spatial.free_space import FreeSpace
from scenebench.trajectories.curve import upright_poses
from scenebench.trajectories.gaze import YAWS, wrapped
from scenebench.trajectories.settings import Height, PlanSettings

_FACES = np.radians([0, 90, 180, 270])
_FOCAL_PX = 56
# A view changes over a distance like that to the nearest thing, so one panorama serves that far.
_REACH_OF_ROOM, _REACHES_M = 0.8, (0.3, 1.5)
_BLENDED_REACHES = 1.3  # a panorama further off may be behind a wall
_CLOSE_M, _FAR_M = 0.7, 2.2
_EDGE_LEVELS = 9  # the change in grey from one pixel to the next
_SOME_DETAIL = 0.2  # of a picture's pixels


class Panoramas:
    """Scores the views from eyes in the world, at one height's usual pitch."""

    def __init__(
        self,
        scene: Scene,
        space: FreeSpace,
        renderer: Renderer,
        height: Height,
        settings: PlanSettings,
    ) -> None:
        self._scene, self._space, self._renderer = scene, space, renderer
        self._pitch = math.radians(height.pitch_deg)
        half_height = math.tan(math.radians(settings.fov_deg) / 2) / settings.aspect
        self._size = 2 * _FOCAL_PX, round(2 * _FOCAL_PX * float(np.clip(half_height, 0.1, 1)))
        x, y = ((np.arange(side) + 0.5 - side / 2) / _FOCAL_PX for side in self._size)
        self._depth_to_m = np.hypot(1, np.hypot(x, y[:, None])).astype(np.float32)
        self._depth_to_m *= scene.placement.metres_per_unit

        # How much each column of the four faces counts in the view towards each yaw.
        aside = np.abs(wrapped((_FACES[:, None] - np.arctan(x)).reshape(-1, 1) - YAWS))
        weights = np.maximum(0, 1 - (np.degrees(aside) / (0.6 * settings.fov_deg)) ** 4)
        weights *= np.tile(1 / (1 + x**2), len(_FACES))[:, None]
        self._weights = weights / weights.sum(axis=0)
        self._eyes, self._dullness = np.empty((0, 3)), np.empty((0, len(YAWS)))

    def dullness(self, eyes: Float64) -> Float64:
        """Rate views, [E, yaws]: 0 for a deep one full of detail, 4 for a bare wall close up."""
        new = np.empty((0, 3))
        room_m = self._space.interpolate(self._space.side_clearance_m, eyes)
        reaches_m = (_REACH_OF_ROOM * room_m).clip(*_REACHES_M)
        unserved = KDTree(self._eyes).query(eyes)[0] > reaches_m
        for eye, reach_m in zip(eyes[unserved], reaches_m[unserved], strict=True):
            if (np.linalg.norm(new - eye, axis=1) > reach_m).all():
                new = np.vstack([new, eye])
        if len(new):
            self._eyes = np.vstack([self._eyes, new])
            self._dullness = np.vstack([self._dullness, self._score(new)])
        # A view lies between those of the two nearest panoramas.
        apart_m, rows = KDTree(self._eyes).query(eyes, k=2)
        weights = 1 / (apart_m + 1e-6) ** 2
        weights[:, 1] *= apart_m[:, 1] < _BLENDED_REACHES * reaches_m
        nearest = self._dullness.take(rows, axis=0, mode="clip")
        return np.einsum("en,eny->ey", weights / weights.sum(axis=1, keepdims=True), nearest)

    def _score(self, eyes: Float64) -> Float64:
        yaws = np.tile(_FACES, len(eyes))
        poses = upright_poses(
            eyes.repeat(len(_FACES), axis=0), yaws, np.full_like(yaws, self._pitch)
        )
        cameras = Cameras.from_fov(poses, *self._size, 90)
        in_file = cameras.transformed(self._scene.file_to_world.inverse())
        columns = np.array([self._columns(f) for f in self._renderer.render(in_file, depth=True)])
        closeness, detail = columns.swapaxes(0, 1).reshape(2, len(eyes), -1) @ self._weights
        # Squared, since one frame of bare wall is worse than two that are half wall.
        return np.asarray(closeness + np.exp(-detail / _SOME_DETAIL)) ** 2

    def _columns(self, frame: Frame) -> Float64:
        """Return how close up each column is, and how much of it has detail, [2, W]."""
        assert frame.depth is not None and frame.alpha is not None
        is_drawn = frame.alpha > 0.5
        nearness = (_FAR_M - frame.depth * self._depth_to_m) / (_FAR_M - _CLOSE_M)
        closeness = is_drawn * nearness.clip(0, 1)
        grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        down, across = np.gradient(grey)
        is_edge = is_drawn & (down**2 + across**2 > _EDGE_LEVELS**2)
        # The leaves of a plant that the camera brushes are not worth seeing.
        return np.array([closeness.mean(axis=0), (is_edge * (1 - closeness**2)).mean(axis=0)])
