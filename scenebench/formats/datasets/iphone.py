"""The posed iPhone video of a ScanNet++ scene. `frame_000120` is frame 120, counted from 0."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats.cameras import Size, View, assemble
from scenebench.formats.colmap import read_photos
from scenebench.formats.fields import Record, shown
from scenebench.formats.files import read_document, read_head
from scenebench.geometry.arrays import Float64
from scenebench.scene.scene import Capture

logger = logging.getLogger(__name__)

_RECORDED_SIZE = (1920, 1440)

Posed = dict[int, tuple[Float64, View]]  # by frame: camera-to-mesh with OpenCV axes, and the view


def read_capture(folder: Path) -> Capture | None:
    """None where the video was not downloaded. A faulty one costs only the native tour."""
    video = next(
        (path for name in ("rgb.mkv", "rgb.mp4") if (path := folder / name).exists()), None
    )
    if video is None:
        return None
    try:
        return _read_posed_video(video)
    except SceneBenchError as error:
        logger.warning("%s The scene is read without its iPhone video.", error)
        return None


def _read_posed_video(video: Path) -> Capture:
    size, fps = _probe(video)
    # COLMAP's poses cover fewer frames than the phone's own, but were refined against the scan.
    if (source := video.parent / "colmap" / "images.txt").exists():
        posed = _read_colmap(source)
    else:
        posed = _read_phone_poses(source := video.with_name("pose_intrinsic_imu.json"), size)
    frames = sorted(posed)
    cameras = assemble(source, [posed[i][0] for i in frames], [posed[i][1] for i in frames])
    step = float(np.median(np.diff(frames))) if len(frames) > 1 else 1.0
    return Capture(video, tuple(frames), replace(cameras.resized(*size), fps=fps / step))


def _probe(video: Path) -> tuple[Size, float]:
    read_head(video)
    reader = imageio_ffmpeg.read_frames(str(video.resolve()))
    try:
        meta = next(reader)
    except (OSError, RuntimeError) as error:
        raise SceneBenchError(f"{video}: truncated or not a video. Download it again.") from error
    finally:
        reader.close()
    return meta["size"], meta["fps"] or 60.0


def _frame_number(path: Path, name: str) -> int:
    if not (match := re.search(r"(\d{1,9})(\.[A-Za-z]+)?$", name)):
        raise SceneBenchError(
            f"{path}: {shown(name)} is not named like frame_000120. Download the file again."
        )
    return int(match[1])


def _read_phone_poses(path: Path, video_size: Size) -> Posed:
    """`aligned_pose` is in the mesh's frame. `pose` is in the phone's own, and of no use here."""
    file = Record(read_document(path), path)
    posed = {}
    for name in file.fields:
        frame = file.record(name)
        K = frame.array("intrinsic", (3, 3), (9,)).reshape(3, 3)
        # The intrinsics are still those of the recording if the video was shrunk since.
        size = min((video_size, _RECORDED_SIZE), key=lambda size: abs(size[0] / 2 - K[0, 2]))
        pose = frame.array("aligned_pose", (4, 4), (16,)).reshape(4, 4)
        posed[_frame_number(path, name)] = pose, (size, K)
    return posed


def _read_colmap(path: Path) -> Posed:
    photos = read_photos(path)
    if any(photo.lens.is_fisheye for photo in photos):
        raise SceneBenchError(f"{path}: the cameras are not pinholes. Download the model again.")
    return {
        _frame_number(path, photo.name): (photo.camera_to_world, (photo.lens.size, photo.lens.K))
        for photo in photos
    }
