"""Cameras that a user brings, fitted to the settings of a video."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.formats.cameras import read_cameras
from scenebench.scene.cameras import Cameras
from scenebench.scene.gaussians import Gaussians
from scenebench.tours.settings import DEFAULT_SIZE, TourSettings

logger = logging.getLogger(__name__)


def cameras_for_video(path: Path, settings: TourSettings) -> Cameras:
    """The file's cameras, changed only by the settings that were given."""
    cameras = read_cameras(path, size=settings.size or DEFAULT_SIZE)
    if settings.frames and settings.frames < len(cameras):
        cameras = cameras[np.linspace(0, len(cameras) - 1, settings.frames).round().astype(int)]
    width, height = even_size(settings.size or (cameras.width, cameras.height))
    fps = settings.fps or cameras.fps
    if settings.fov:
        return Cameras.from_fov(cameras.world_to_camera, width, height, settings.fov, fps)
    K = cameras.K.copy()
    if settings.size:
        # Another shape of picture keeps the vertical field of view, as nerfstudio does.
        zoom = height / cameras.height
        K[:, :2] *= zoom
        K[:, 0, 2] += (width - zoom * cameras.width) / 2
    return replace(cameras, K=K, width=width, height=height, fps=fps)


def even_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (side + side % 2 for side in size)
    if (width, height) != tuple(size):
        logger.warning("H.264 needs even sides, so %dx%d becomes %dx%d.", *size, width, height)
    return width, height


def warn_if_cameras_miss(path: Path, cameras: Cameras, gaussians: Gaussians) -> None:
    views = cameras[:: len(cameras) // 32 + 1]
    points = gaussians.means[:: len(gaussians) // 5000 + 1]
    projections = views.K @ views.world_to_camera[:, :3]
    x, y, z = (projections[:, :, :3] @ points.T + projections[:, :, 3:]).transpose(1, 0, 2)
    in_view = (z > 0) & (x >= 0) & (x <= views.width * z) & (y >= 0) & (y <= views.height * z)
    if in_view.any(axis=1).mean() < 0.5:
        logger.warning(
            "%s: most of these cameras see nothing of the splat. Poses must be in the splat "
            "file's own coordinates.",
            path,
        )
