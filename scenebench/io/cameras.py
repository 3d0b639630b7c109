"""Camera files: ours, nerfstudio's two kinds, the INRIA trainer's, and COLMAP's."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator
from pydantic_core import to_json

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import atomic_path
from scenebench.core.geometry import Float32, Float64, nearest_rotations, poses_at
from scenebench.core.limits import CAMERAS, MAX_FRAMES, MAX_IMAGE_SIDE
from scenebench.io import colmap, trainers
from scenebench.io.documents import read_document
from scenebench.io.records import (
    Count,
    Matrix3,
    Positive,
    Real,
    Record,
    Text,
    Vector3,
    VersionedRecord,
    parse,
    shaped,
)
from scenebench.io.spelling import bare_name
from scenebench.io.trainers import TransformsRecord

logger = logging.getLogger(__name__)

FORMAT = "scenebench.cameras/1"
_OPENGL_TO_OPENCV = np.array([1.0, -1.0, -1.0, 1.0])  # multiplies a camera-to-world's columns
_DISTORTED = "%s: lens distortion is ignored; cameras are read as pinholes."
_PINHOLE_MODELS = ("perspective", "opencv", "pinhole", "simple_pinhole", "simple_radial", "radial")

ImageSize = tuple[int, int]
Intrinsics = tuple[ImageSize, Float64]  # an image size and its K


Pose = Annotated[
    Float64,
    shaped((16,), (4, 4), (12,), (3, 4)),
    AfterValidator(lambda pose: np.vstack([pose.reshape(-1, 4), [0, 0, 0, 1]])[:4]),
]


class CamerasRecord(VersionedRecord):
    FORMAT = FORMAT
    world_to_camera: Annotated[Float64, shaped((-1, 4, 4), (-1, 3, 4), (4, 4), (0,))]
    K: Annotated[Float64, shaped((3, 3), (-1, 3, 3))]
    width: Count
    height: Count
    fps: Positive = Cameras.fps


class PathCamera(Record):
    camera_to_world: Pose
    fov: Real  # vertical, in degrees


class CameraPathRecord(Record):
    """nerfstudio's camera_path.json."""

    camera_path: list[PathCamera]
    camera_type: Text | None = None
    render_width: Count | None = None
    render_height: Count | None = None
    seconds: Positive | None = None
    fps: Positive = Cameras.fps


class TransformsFrame(Record):
    """A frame of a transforms.json, with the fields that all frames share filled in."""

    transform_matrix: Pose
    camera_model: Text | None = None
    w: Count | None = None
    h: Count | None = None
    fl_x: Positive | None = None
    fl_y: Positive | None = None
    cx: Real | None = None
    cy: Real | None = None
    camera_angle_x: Real | None = None

    @property
    def is_distorted(self) -> bool:
        return any(self.extra.get(term) for term in ("k1", "k2", "k3", "k4", "p1", "p2"))


class InriaCamera(Record):
    rotation: Matrix3
    position: Vector3
    width: Count
    height: Count
    fx: Positive
    fy: Positive


def read_cameras(
    path: Path | str, *, size: ImageSize | None = None, scene: Path | str | None = None
) -> Cameras:
    """Read a camera file of any known kind, or a folder with a COLMAP model.

    Args:
        path: The file or folder.
        size: Serves only where the file gives none.
        scene: The splat that the cameras are for. A dataset's cameras are moved into the frame
            that nerfstudio trained it in, by a dataparser_transforms.json beside them or it.
    """
    path, scene = Path(path), Path(scene) if scene else None
    if images := colmap.images_file(path):
        cameras = read_colmap(images)
        parser = _dataparser_beside(images, path, scene)
        return cameras.transformed(trainers.original_to_splat(parser)) if parser else cameras
    document = read_document(path, CAMERAS)
    if isinstance(document, list):
        return read_inria(path, document)
    keys = set(map(bare_name, parse(dict[str, Any], document, path)))
    if keys & {"format", "worldtocamera"}:
        return _read_ours(path, parse(CamerasRecord, document, path))
    if "camerapath" in keys:
        return _read_camera_path(path, parse(CameraPathRecord, document, path), size)
    if "frames" in keys:
        file = parse(TransformsRecord, document, path)
        cameras = read_transforms(path, file, size)
        parser = _dataparser_beside(path, scene)
        return (
            cameras.transformed(trainers.saved_to_splat(parser, path, file)) if parser else cameras
        )
    raise file_error(
        path,
        'not a camera file: it has no "world_to_camera", "camera_path" or "frames"',
        "Give a cameras.json, a COLMAP model, or nerfstudio's camera_path.json or transforms.json.",
    )


def _dataparser_beside(*paths: Path | None) -> Path | None:
    parser = next(filter(None, map(trainers.dataparser_of, filter(None, paths))), None)
    if parser:
        logger.info("The cameras are moved into the splat's coordinates by %s.", parser)
    return parser


def mostly_see(cameras: Cameras, points: Float32) -> bool:
    """Return whether half of the cameras or more have some of the points, [N, 3], in view."""
    views, points = cameras[:: len(cameras) // 32 + 1], points[:: len(points) // 5000 + 1]
    return bool(views.sees(points).any(axis=1).mean() >= 0.5)


def write_cameras(path: Path | str, cameras: Cameras) -> None:
    """Write a cameras.json."""
    is_shared = bool((cameras.K[:1] == cameras.K).all())
    document = {
        "format": FORMAT,
        "width": int(cameras.width),
        "height": int(cameras.height),
        "fps": int(cameras.fps) if float(cameras.fps).is_integer() else float(cameras.fps),
        "K": (cameras.K[0] if is_shared else cameras.K).tolist(),
        "world_to_camera": cameras.world_to_camera.tolist(),
    }
    if not (np.isfinite(cameras.world_to_camera).all() and np.isfinite(cameras.K).all()):
        raise ValueError("the cameras hold NaN or infinity, which JSON cannot")
    with atomic_path(Path(path)) as partial:
        partial.write_bytes(to_json(document) + b"\n")  # ten times as fast as the json module


def _read_ours(path: Path, file: CamerasRecord) -> Cameras:
    poses = file.world_to_camera[None] if file.world_to_camera.ndim == 2 else file.world_to_camera
    _check_frame_count(path, len(poses))
    poses, K = _rigid(path, poses), file.K.reshape(-1, 3, 3)
    if len(K) not in (1, len(poses)):
        cause = f'{len(K)} "K" for {len(poses)} poses'
        raise file_error(path, cause, "Give one, or one for each pose.")
    focals, zeros = K[:, (0, 1), (0, 1)], K[:, (0, 1, 2, 2), (1, 0, 0, 1)]
    if (focals <= 0).any() or abs(zeros).max() > 1e-6 or abs(K[:, 2, 2] - 1).max() > 1e-6:
        cause = '"K" is not [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx, fy above zero'
        raise file_error(path, cause)
    K = np.broadcast_to(K, (len(poses), 3, 3)).copy()
    return Cameras(poses, K, *_size(path, file.width, file.height), file.fps)


def _read_camera_path(path: Path, file: CameraPathRecord, fallback: ImageSize | None) -> Cameras:
    _require_pinhole(path, file.camera_type)
    size, views = (
        _size(
            path,
            file.render_width,
            file.render_height,
            fallback,
            keys=("render_width", "render_height"),
        ),
        [],
    )
    for frame in file.camera_path:
        focal = _focal(path, "fov", math.radians(frame.fov), size[1])
        views.append((size, intrinsics(focal, focal, size[0] / 2, size[1] / 2)))
    poses = [frame.camera_to_world * _OPENGL_TO_OPENCV for frame in file.camera_path]
    return assemble(path, poses, views, len(poses) / file.seconds if file.seconds else file.fps)


def read_transforms(
    path: Path, file: TransformsRecord, fallback: ImageSize | None = None, any_lens: bool = False
) -> Cameras:
    """Return a transforms.json's cameras. With `any_lens`, no lens or image size is refused."""
    frames = parse(list[TransformsFrame], [file.extra | own for own in file.frames], path, "frames")
    views = []
    for frame in frames:
        if not any_lens:
            _require_pinhole(path, frame.camera_model)
        width, height = size = _size(path, frame.w, frame.h, fallback, any_lens)
        if frame.fl_x is None and frame.camera_angle_x is None:
            raise file_error(path, '"fl_x" is missing', "Add it.")
        fx = frame.fl_x or _focal(path, "camera_angle_x", frame.camera_angle_x or 0, width)
        cx = width / 2 if frame.cx is None else frame.cx
        cy = height / 2 if frame.cy is None else frame.cy
        views.append((size, intrinsics(fx, frame.fl_y or fx, cx, cy)))
    if not any_lens and any(frame.is_distorted for frame in frames):
        logger.warning(_DISTORTED, path)
    poses = [frame.transform_matrix * _OPENGL_TO_OPENCV for frame in frames]
    return assemble(path, poses, views, quiet=any_lens)


def read_colmap(images: Path, any_lens: bool = False) -> Cameras:
    photos = colmap.read_photos(images)
    lenses = [] if any_lens else list(dict.fromkeys(photo.lens for photo in photos))
    source = images.with_stem("cameras")
    for lens in lenses:
        if lens.is_fisheye:
            raise file_error(
                source,
                f"{lens.model} cameras are not supported",
                "Use the model that `colmap image_undistorter` writes.",
            )
        _size(source, *lens.size)
    if any(lens.is_distorted for lens in lenses):
        logger.warning(_DISTORTED, source)
    views = [(photo.lens.size, photo.lens.K) for photo in photos]
    return assemble(images, [photo.camera_to_world for photo in photos], views, quiet=any_lens)


def read_inria(path: Path, document: object, any_lens: bool = False) -> Cameras:
    """Return the cameras in the parsed cameras.json of the INRIA trainer."""
    poses, views = [], []
    for frame in parse(list[InriaCamera], document, path, "camera"):
        poses.append(np.c_[frame.rotation, frame.position])
        width, height = size = _size(path, frame.width, frame.height, any_size=any_lens)
        views.append((size, intrinsics(frame.fx, frame.fy, width / 2, height / 2)))
    return assemble(path, poses, views, quiet=any_lens)


def assemble(
    path: Path,
    camera_to_world: Sequence[Float64],
    views: Sequence[Intrinsics],
    fps: float = Cameras.fps,
    quiet: bool = False,
) -> Cameras:
    """Build cameras of the first view's size, from OpenCV camera-to-world poses, [3 or 4, 4]."""
    _check_frame_count(path, len(views))
    poses = _rigid(path, np.array(camera_to_world))
    sizes, K = np.array([size for size, _ in views]), np.array([K for _, K in views])
    width, height = views[0][0]
    if (sizes != sizes[0]).any():
        if not quiet:
            logger.warning(
                "%s: image sizes differ; all are fitted into %dx%d.", path, width, height
            )
        zoom = (sizes[0] / sizes).min(axis=1, keepdims=True)
        K[:, :2] *= zoom[..., None]
        K[:, :2, 2] += (sizes[0] - zoom * sizes) / 2
    world_to_camera = poses_at(poses[:, :3, :3].transpose(0, 2, 1), poses[:, :3, 3])
    return Cameras(world_to_camera, K, width, height, fps)


def _check_frame_count(path: Path, count: int) -> None:
    if not 0 < count <= MAX_FRAMES:
        raise SceneBenchError(f"{path}: holds {count:,} cameras. Give 1 to {MAX_FRAMES:,}.")


def _rigid(path: Path, matrices: Float64) -> Float64:
    """Return [F, 4, 4] from [F, 3 or 4, 4], without rounding errors. Raises if not rigid."""
    poses = np.tile(np.eye(4), (len(matrices), 1, 1))
    poses[:, :3] = matrices[:, :3]
    poses[:, :3, :3], is_rotation = nearest_rotations(matrices[:, :3, :3])
    faults = {
        "its last row is not 0, 0, 0, 1. Write matrices row by row": (
            (abs(matrices[:, 3:] - [0, 0, 0, 1]) > 1e-4).any(axis=(1, 2))
        ),
        "it scales or shears. Give a rotation and a translation only": ~is_rotation,
        "it mirrors. Give right-handed camera axes": np.linalg.det(poses) < 0,
    }
    for cause, frames in faults.items():
        if frames.any():
            raise SceneBenchError(
                f"{path}: the pose of frame {frames.argmax()} is not rigid: {cause}."
            )
    return poses


def _focal(path: Path, key: str, angle_rad: float, pixels: int) -> float:
    if not 1e-6 < angle_rad < math.pi:
        raise file_error(path, f'a "{key}" is not between zero and a half turn')
    return pixels / (2 * math.tan(angle_rad / 2))


def _size(
    path: Path,
    width: int | None,
    height: int | None,
    fallback: ImageSize | None = None,
    any_size: bool = False,
    keys: tuple[str, str] = ("w", "h"),
) -> ImageSize:
    if fallback and width is None and height is None:
        return fallback
    if width is None or height is None:
        raise file_error(path, f'"{keys[width is not None]}" is missing', "Add it.")
    most = 2**31 if any_size else MAX_IMAGE_SIDE
    if not (0 < width <= most and 0 < height <= most):
        cause = f"the image size is {width}x{height}"
        raise file_error(path, cause, f"Keep each side within 1 to {most}.")
    return width, height


def _require_pinhole(path: Path, model: str | None) -> None:
    if model and bare_name(model) not in map(bare_name, _PINHOLE_MODELS):
        remedy = "Export perspective cameras, or use the undistorted ones."
        raise file_error(path, f"{model} cameras are not supported", remedy)


def intrinsics(fx: float, fy: float, cx: float, cy: float) -> Float64:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
