"""Camera files: ours, nerfstudio's two kinds, the INRIA trainer's, and COLMAP's."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats import colmap, dataparser
from scenebench.formats.fields import Record, check_version, nearest_rotations, records_in
from scenebench.formats.files import read_document
from scenebench.formats.limits import CAMERAS
from scenebench.formats.spelling import bare_name
from scenebench.geometry.arrays import Float32, Float64
from scenebench.geometry.transforms import poses_at
from scenebench.scene.cameras import Cameras
from scenebench.scene.limits import MAX_FRAMES, MAX_IMAGE_SIDE
from scenebench.storage import write_json

logger = logging.getLogger(__name__)

FORMAT = "scenebench.cameras/1"
_OPENGL_TO_OPENCV = np.array([1.0, -1.0, -1.0, 1.0])  # multiplies a camera-to-world's columns
_DISTORTION = ("k1", "k2", "k3", "k4", "p1", "p2")
_DISTORTED = "%s: lens distortion is ignored; cameras are read as pinholes."
_PINHOLE_MODELS = ("perspective", "opencv", "pinhole", "simple_pinhole", "simple_radial", "radial")

Size = tuple[int, int]
View = tuple[Size, Float64]  # an image size and its K


def read_cameras(path: Path, *, size: Size | None = None, scene: Path | None = None) -> Cameras:
    """Read a camera file of any known kind, or a folder with a COLMAP model.

    Args:
        path: The file or folder.
        size: Serves only where the file gives none.
        scene: The splat that the cameras are for. A dataset's cameras are moved into the frame
            that nerfstudio trained it in, by a dataparser_transforms.json beside them or it.
    """
    if images := colmap.images_file(path):
        cameras = read_colmap(images)
        parser = _dataparser_beside(images, path, scene)
        return cameras.transformed(dataparser.original_to_splat(parser)) if parser else cameras
    document = read_document(path, CAMERAS)
    if isinstance(document, list):
        return read_inria(path, records_in(document, path, "camera"))
    file = Record(document, path)
    if "format" in file or "world_to_camera" in file:
        return _read_ours(file)
    if "camera_path" in file:
        return _read_camera_path(file, size)
    if "frames" in file:
        cameras = read_transforms(file, size)
        parser = _dataparser_beside(path, scene)
        return cameras.transformed(dataparser.saved_to_splat(parser, file)) if parser else cameras
    raise file.error(
        'not a camera file: it has no "world_to_camera", "camera_path" or "frames"',
        "Give a cameras.json, a COLMAP model, or nerfstudio's camera_path.json or transforms.json.",
    )


def _dataparser_beside(*paths: Path | None) -> Path | None:
    parser = next(filter(None, map(dataparser.dataparser_of, filter(None, paths))), None)
    if parser:
        logger.info("The cameras are moved into the splat's coordinates by %s.", parser)
    return parser


def mostly_see(cameras: Cameras, points: Float32) -> bool:
    """Whether half of the cameras or more have some of the points, [N, 3], in view."""
    views, points = cameras[:: len(cameras) // 32 + 1], points[:: len(points) // 5000 + 1]
    projections = views.K @ views.world_to_camera[:, :3]
    x, y, z = (projections[:, :, :3] @ points.T + projections[:, :, 3:]).transpose(1, 0, 2)
    in_view = (z > 0) & (x >= 0) & (x <= views.width * z) & (y >= 0) & (y <= views.height * z)
    return bool(in_view.any(axis=1).mean() >= 0.5)


def write_cameras(path: Path, cameras: Cameras) -> None:
    is_shared = bool((cameras.K[:1] == cameras.K).all())
    document = {
        "format": FORMAT,
        "width": int(cameras.width),
        "height": int(cameras.height),
        "fps": int(cameras.fps) if float(cameras.fps).is_integer() else float(cameras.fps),
        "K": (cameras.K[0] if is_shared else cameras.K).tolist(),
        "world_to_camera": cameras.world_to_camera.tolist(),
    }
    write_json(path, document, indent=None)


def _read_ours(file: Record) -> Cameras:
    check_version(file, FORMAT)
    _check_frame_count(file.path, len(file.items("world_to_camera")))
    poses = file.array("world_to_camera", (-1, 4, 4), (-1, 3, 4), (4, 4))
    poses = _rigid(file.path, poses[None] if poses.ndim == 2 else poses)
    K = file.array("K", (3, 3), (-1, 3, 3)).reshape(-1, 3, 3)
    if len(K) not in (1, len(poses)):
        raise file.error(f'{len(K)} "K" for {len(poses)} poses', "Give one, or one for each pose.")
    focals, zeros = K[:, (0, 1), (0, 1)], K[:, (0, 1, 2, 2), (1, 0, 0, 1)]
    if (focals <= 0).any() or abs(zeros).max() > 1e-6 or abs(K[:, 2, 2] - 1).max() > 1e-6:
        raise file.error('"K" is not [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx, fy above zero')
    K = np.broadcast_to(K, (len(poses), 3, 3)).copy()
    return Cameras(poses, K, *_size(file, "width", "height"), file.positive("fps", Cameras.fps))


def _read_camera_path(file: Record, fallback: Size | None) -> Cameras:
    _require_pinhole(file, "camera_type")
    size = _size(file, "render_width", "render_height", fallback)
    frames = file.records("camera_path")
    views = []
    for frame in frames:
        focal = _focal(frame, "fov", math.radians(frame.number("fov")), size[1])
        views.append((size, intrinsics(focal, focal, size[0] / 2, size[1] / 2)))
    poses = [_matrix(frame, "camera_to_world") * _OPENGL_TO_OPENCV for frame in frames]
    if "seconds" in file:
        return assemble(file.path, poses, views, len(frames) / file.positive("seconds"))
    return assemble(file.path, poses, views, file.positive("fps", Cameras.fps))


def read_transforms(file: Record, fallback: Size | None, any_lens: bool = False) -> Cameras:
    """With `any_lens`, for the poses' sake, no lens or image size is refused or warned of."""
    shared = file.others("frames")
    frames = [Record({**shared, **f.fields}, f.path, f.where) for f in file.records("frames")]
    views = []
    for frame in frames:
        if not any_lens:
            _require_pinhole(frame, "camera_model")
        width, height = size = _size(frame, "w", "h", fallback, any_lens)
        if "fl_x" in frame or "camera_angle_x" not in frame:
            fx = frame.positive("fl_x")
        else:
            fx = _focal(frame, "camera_angle_x", frame.number("camera_angle_x"), width)
        centre = frame.number("cx", width / 2), frame.number("cy", height / 2)
        views.append((size, intrinsics(fx, frame.positive("fl_y", fx), *centre)))
    if not any_lens and any(frame.number(term, 0.0) for frame in frames for term in _DISTORTION):
        logger.warning(_DISTORTED, file.path)
    poses = [_matrix(frame, "transform_matrix") * _OPENGL_TO_OPENCV for frame in frames]
    return assemble(file.path, poses, views, quiet=any_lens)


def read_colmap(images: Path, any_lens: bool = False) -> Cameras:
    photos = colmap.read_photos(images)
    lenses = [] if any_lens else list(dict.fromkeys(photo.lens for photo in photos))
    source = Record({}, images.with_stem("cameras"))
    for lens in lenses:
        if lens.is_fisheye:
            raise source.error(
                f"{lens.model} cameras are not supported",
                "Use the model that `colmap image_undistorter` writes.",
            )
        _check_size(source, *lens.size)
    if any(lens.is_distorted for lens in lenses):
        logger.warning(_DISTORTED, source.path)
    views = [(photo.lens.size, photo.lens.K) for photo in photos]
    return assemble(images, [photo.camera_to_world for photo in photos], views, quiet=any_lens)


def read_inria(path: Path, frames: list[Record], any_lens: bool = False) -> Cameras:
    poses, views = [], []
    for frame in frames:
        poses.append(np.c_[frame.array("rotation", (3, 3)), frame.array("position", (3,))])
        width, height = size = _size(frame, "width", "height", any_size=any_lens)
        K = intrinsics(frame.positive("fx"), frame.positive("fy"), width / 2, height / 2)
        views.append((size, K))
    return assemble(path, poses, views, quiet=any_lens)


def assemble(
    path: Path,
    camera_to_world: Sequence[Float64],
    views: Sequence[View],
    fps: float = Cameras.fps,
    quiet: bool = False,
) -> Cameras:
    """Cameras of the first view's size, from poses with OpenCV axes, [3 or 4, 4] each."""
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
    """[F, 4, 4] from [F, 3 or 4, 4], with the error of rounded digits taken out."""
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


def _matrix(frame: Record, key: str) -> Float64:
    rows = frame.array(key, (16,), (4, 4), (12,), (3, 4)).reshape(-1, 4)
    return np.vstack([rows, [0, 0, 0, 1]])[:4]


def _size(
    record: Record,
    width_key: str,
    height_key: str,
    fallback: Size | None = None,
    any_size: bool = False,
) -> Size:
    if fallback and width_key not in record and height_key not in record:
        return fallback
    width, height = record.whole(width_key), record.whole(height_key)
    _check_size(record, width, height, 2**31 if any_size else MAX_IMAGE_SIDE)
    return width, height


def _check_size(record: Record, width: int, height: int, most: int = MAX_IMAGE_SIDE) -> None:
    if not (0 < width <= most and 0 < height <= most):
        raise record.error(
            f"the image size is {width}x{height}", f"Keep each side within 1 to {most}."
        )


def _focal(record: Record, key: str, angle_rad: float, pixels: int) -> float:
    if not 1e-6 < angle_rad < math.pi:
        raise record.error(f'"{key}" of {record[key]} is not between zero and a half turn')
    return pixels / (2 * math.tan(angle_rad / 2))


def intrinsics(fx: float, fy: float, cx: float, cy: float) -> Float64:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def _require_pinhole(record: Record, key: str) -> None:
    if key in record and bare_name(record[key]) not in map(bare_name, _PINHOLE_MODELS):
        raise record.error(
            f"{record[key]} cameras are not supported",
            "Export perspective cameras, or use the undistorted ones.",
        )
