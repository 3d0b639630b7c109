"""The posed iPhone video of a ScanNet++ scene. `frame_000120` is frame 120, counted from 0."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from scipy.spatial.transform import Rotation

from scenebench.errors import SceneBenchError
from scenebench.formats.cameras import Size, View, assemble, intrinsics
from scenebench.formats.fields import Record, shown
from scenebench.formats.files import read_document, read_head
from scenebench.geometry.arrays import Float64
from scenebench.scene.scene import Capture
from scenebench.storage import read_text

logger = logging.getLogger(__name__)

_RECORDED_SIZE = (1920, 1440)
_FOCAL_LENGTHS = {"SIMPLE_PINHOLE": 1, "SIMPLE_RADIAL": 1, "RADIAL": 1, "PINHOLE": 2, "OPENCV": 2}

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
    views = _read_colmap_cameras(path.with_name("cameras.txt"))
    posed = {}
    lines = iter(_lines(path))
    for number, words in lines:
        if not words:
            continue
        next(lines, None)  # the image's 2D points, which may be an empty line
        try:
            w, x, y, z, *translation = np.asarray_chkfinite(words[1:8], float)
            back = Rotation.from_quat([x, y, z, w]).as_matrix().T
            posed[_frame_number(path, words[9:][-1])] = (
                np.c_[back, -back @ translation],
                views[words[8]],
            )
        except (ValueError, LookupError) as error:
            raise _bad_line(path, number, "ID QW QX QY QZ TX TY TZ CAMERA_ID NAME") from error
    return posed


def _read_colmap_cameras(path: Path) -> dict[str, View]:
    views = {}
    for number, words in filter(lambda line: line[1], _lines(path)):
        try:
            camera, model, width, height, *parameters = words
            focals = _FOCAL_LENGTHS[model]
            values = np.asarray_chkfinite(parameters, float)
            K = intrinsics(values[0], values[focals - 1], values[focals], values[focals + 1])
            if min(int(width), int(height), K[0, 0], K[1, 1]) <= 0:
                raise ValueError("sizes and focal lengths are positive")
            views[camera] = (int(width), int(height)), K
        except (ValueError, LookupError) as error:
            raise _bad_line(path, number, "ID MODEL WIDTH HEIGHT PARAMS of a pinhole") from error
    return views


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    numbered = enumerate(read_text(path).splitlines(), start=1)
    return [
        (number, line.split(maxsplit=20)) for number, line in numbered if not line.startswith("#")
    ]


def _bad_line(path: Path, number: int, layout: str) -> SceneBenchError:
    return SceneBenchError(f"{path}: line {number} is not {layout}. Download the file again.")
