"""Cameras that a user brings, fitted to the settings of a video."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Bool, Float64, poses_at
from scenebench.core.limits import MAX_FRAMES
from scenebench.io.cameras import mostly_see, read_cameras
from scenebench.tours.settings import DEFAULT_SIZE, TourSettings

logger = logging.getLogger(__name__)

_CUT_STEPS = 10  # a step this many times the usual one, and its neighbours, is a cut


def cameras_for_video(path: Path, settings: TourSettings, scene: Path | None = None) -> Cameras:
    """Return the file's cameras, changed only by the settings that were given."""
    cameras = read_cameras(path, size=settings.size or DEFAULT_SIZE, scene=scene)
    if settings.fps and settings.fps != cameras.fps:
        cameras = _resampled(cameras, _frame_times(path, cameras, settings.fps, settings.frames))
    elif settings.frames and settings.frames < len(cameras):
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


def _frame_times(path: Path, cameras: Cameras, fps: float, most: int | None) -> Float64:
    """Return when each frame at the new rate falls, counted in the file's frames."""
    duration_s = len(cameras) / cameras.fps
    count = max(1, round(duration_s * fps))
    if most and most < count:
        return np.linspace(0, len(cameras) - 1, most)
    if count > MAX_FRAMES:
        raise SceneBenchError(
            f"{path}: {duration_s:,.0f} s at --fps {fps:g} is over the limit of {MAX_FRAMES:,} "
            "frames. Lower --fps, or split the path."
        )
    return np.minimum(np.arange(count) * cameras.fps / fps, len(cameras) - 1)


def _resampled(cameras: Cameras, times: Float64) -> Cameras:
    """Interpolate cameras on straight lines and shortest turns, never across a cut."""
    from scipy.spatial.transform import Rotation

    frames = times.astype(np.int64)
    shares = np.where(_cuts_after(cameras.eyes)[frames], 0, times - frames)[:, None]
    before, after = cameras[frames], cameras[np.minimum(frames + 1, len(cameras) - 1)]
    first, last = (Rotation.from_matrix(c.world_to_camera[:, :3, :3]) for c in (before, after))
    rotations = Rotation.from_rotvec(shares * (last * first.inv()).as_rotvec()) * first
    eyes = before.eyes + shares * (after.eyes - before.eyes)
    K = before.K + shares[..., None] * (after.K - before.K)
    return replace(cameras, world_to_camera=poses_at(rotations.as_matrix(), eyes), K=K)


def _cuts_after(eyes: Float64) -> Bool:
    """Return whether the camera jumps from each frame to the next, [F]."""
    steps = np.linalg.norm(np.diff(eyes, axis=0, append=eyes[-1:]), axis=1)
    moving = steps[steps > 1e-6 * steps.max()]
    usual = np.median(moving) if len(moving) else 0.0
    return steps > _CUT_STEPS * np.maximum(np.roll(steps, 1), np.roll(steps, -1)).clip(usual)


def even_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (side + side % 2 for side in size)
    if (width, height) != tuple(size):
        logger.warning("H.264 needs even sides, so %dx%d becomes %dx%d.", *size, width, height)
    return width, height


def warn_if_cameras_miss(path: Path, cameras: Cameras, gaussians: Gaussians) -> None:
    if not mostly_see(cameras, gaussians.means):
        logger.warning(
            "%s: most of these cameras see nothing of the splat. Poses must be in the splat "
            "file's own coordinates.",
            path,
        )
