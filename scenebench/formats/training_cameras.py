"""The cameras that a splat was trained from, found near its file and put in its frame.

Trainers and editors move a scene, and cameras in another frame are worse than none. So cameras
are taken only where the trainer's files state the frame, or where their points lie on the splat.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats import colmap, dataparser
from scenebench.formats.cameras import mostly_see, read_colmap, read_inria, read_transforms
from scenebench.formats.fields import Record, records_in
from scenebench.formats.files import read_document, read_head
from scenebench.formats.limits import CAMERAS, check_count
from scenebench.formats.point_match import matching_frame
from scenebench.formats.run_settings import GSPLAT, dataset_of
from scenebench.formats.splats import Splat
from scenebench.formats.splats.ply_file import columns, open_ply_file
from scenebench.geometry.arrays import Float64
from scenebench.geometry.directions import AXES
from scenebench.geometry.transforms import Similarity, normalized, rotation_to_z
from scenebench.scene.cameras import Cameras
from scenebench.scene.limits import MAX_IMAGE_SIDE
from scenebench.storage import unreadable

logger = logging.getLogger(__name__)

Points = tuple[Float64, Float64]  # places and colours, [P, 3] each

_SAVE_FOLDERS = ("point_cloud", "ply", "ckpts", "nerfstudio_models")
_HALF_TURNS = [np.diag(s) for s in ([1.0, 1, 1], [1.0, -1, -1], [-1.0, 1, -1], [-1.0, -1, 1])]


def find_training_cameras(splat: Splat) -> Cameras | None:
    """None where there are none, or their frame is in doubt. A faulty file costs only itself."""
    try:
        return _first_certain(splat)
    except OSError as error:  # such as a dataset's folder that is someone else's
        logger.warning(
            "%s The scene is read without training cameras.",
            unreadable(Path(error.filename or splat.path), error),
        )
        return None


def _first_certain(splat: Splat) -> Cameras | None:
    doubtful = []
    for path, read in _sources(splat):
        try:
            cameras = read()
        except SceneBenchError as error:
            logger.warning("%s The scene is read without these training cameras.", error)
            continue
        if cameras is not None and mostly_see(cameras, splat.gaussians.means):
            logger.info("Using the %s training cameras in %s.", f"{len(cameras):,}", path)
            return _within_limits(cameras)
        doubtful.append(path)
    if doubtful:
        logger.info(
            "%s: not used as training cameras, since nothing shows that they are in the splat's "
            "coordinates.",
            doubtful[0],
        )
    return None


def _sources(splat: Splat) -> Iterator[tuple[Path, Callable[[], Cameras | None]]]:
    run = _run_folder(splat.path)
    if _is_list(run / "cameras.json"):  # ours is an object
        yield run / "cameras.json", partial(_from_inria, splat, run)
    parser = dataparser.dataparser_of(run)
    for data in dict.fromkeys(filter(None, (run, dataset_of(run)))):
        transforms = data if data.suffix == ".json" else data / "transforms.json"
        if transforms.is_file():
            yield transforms, partial(_from_transforms, splat, transforms, parser)
        if images := colmap.images_file(data):
            yield images, partial(_from_colmap, splat, images, parser, (run / GSPLAT).is_file())


def _run_folder(file: Path) -> Path:
    folder = file.resolve().parent
    if folder.name.startswith("iteration_"):
        folder = folder.parent
    return folder.parent if folder.name in _SAVE_FOLDERS else folder


def _is_list(path: Path) -> bool:
    try:
        return read_head(path).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    except SceneBenchError:
        return False


def _from_inria(splat: Splat, run: Path) -> Cameras | None:
    path = run / "cameras.json"
    cameras = read_inria(path, records_in(read_document(path, CAMERAS), path), any_lens=True)
    if splat.path.resolve().match("point_cloud/iteration_*/point_cloud.ply"):
        return cameras  # that trainer never moves a scene
    if not (run / "input.ply").is_file():
        return None
    return _matched(splat, cameras, _ply_points(run / "input.ply"), [Similarity()])


def _from_transforms(splat: Splat, path: Path, parser: Path | None) -> Cameras | None:
    file = Record(read_document(path, CAMERAS), path)
    moved = [dataparser.saved_to_splat(parser, file)] if parser else []
    # nerfstudio's exporter notes the vertical axis in its PLY, and editors drop the note.
    is_as_trained = splat.format in ("ply", "checkpoint") and splat.usual_up == AXES["+z"]
    points = path.parent / file.text("ply_file_path") if "ply_file_path" in file else None
    if points and points.is_file() and not (moved and splat.format == "checkpoint"):
        cameras = read_transforms(file, None, any_lens=True)
        return _matched(splat, cameras, _ply_points(points), [*moved, Similarity()])
    if moved and is_as_trained:
        return read_transforms(file, None, any_lens=True).transformed(moved[0])
    return None


def _from_colmap(
    splat: Splat, images: Path, parser: Path | None, is_gsplat: bool
) -> Cameras | None:
    if not images.with_stem("points3D").is_file():
        return None
    cameras = read_colmap(images, any_lens=True)
    points = colmap.read_points(images)
    frames = [Similarity(), *([dataparser.original_to_splat(parser)] if parser else [])]
    if is_gsplat or splat.format == "checkpoint":
        frames += _gsplat_frames(cameras, points[0])
    return _matched(splat, cameras, points, frames)


def _matched(
    splat: Splat, cameras: Cameras, points: Points, candidates: list[Similarity]
) -> Cameras | None:
    frame = matching_frame(splat.gaussians, *points, candidates)
    return None if frame is None else cameras.transformed(frame)


def _gsplat_frames(cameras: Cameras, points: Float64) -> list[Similarity]:
    """gsplat's trainer normalises a scene and does not save how, so it is worked out again.

    It levels the cameras, scales by their distance from what they look at, and turns the points
    to their principal axes. The axes' signs depend on its version and on LAPACK: hence four.
    """
    mean_up = -cameras.world_to_camera[:, 1, :3].mean(axis=0)
    if len(points) < 4 or not abs(points).max() < 1e30 or np.linalg.norm(mean_up) < 1e-9:
        return []
    minus_y_to_z = rotation_to_z([0, -1, 0])
    level = minus_y_to_z.T @ rotation_to_z(minus_y_to_z @ normalized(mean_up)) @ minus_y_to_z
    eyes, forwards = cameras.eyes @ level.T, cameras.forwards @ level.T
    focus = np.median(eyes - (eyes * forwards).sum(axis=1, keepdims=True) * forwards, axis=0)
    if (distance := float(np.median(np.linalg.norm(eyes - focus, axis=1)))) < 1e-9:
        return []
    levelled = points @ level.T
    axes = np.linalg.eigh(np.cov(levelled.T))[1].T[::-1]
    axes = axes * np.sign(np.linalg.det(axes))
    centring = Similarity(level, -np.median(levelled, axis=0))
    return [Similarity(turn @ axes, scale=1 / distance) @ centring for turn in _HALF_TURNS]


def _ply_points(path: Path) -> Points:
    ply, names = open_ply_file(path), ("x", "y", "z", "red", "green", "blue")
    vertex = ply.elements.get("vertex")
    if vertex is None or not vertex.types.keys() >= set(names):
        raise SceneBenchError(f"{path}: not a PLY of coloured points. Export it again.")
    check_count(path, vertex.count, "points")
    step = 1 + vertex.count // 100_000
    with np.errstate(all="ignore"):
        table = np.concatenate([columns(rows[::step], names) for rows in ply.blocks("vertex")])
        return table[:, :3].astype(np.float64), table[:, 3:].astype(np.float64)


def _within_limits(cameras: Cameras) -> Cameras:
    """Photographs can be larger than any picture that we draw, or that a camera file may name."""
    zoom = min(1.0, MAX_IMAGE_SIDE / max(cameras.width, cameras.height))
    return cameras.resized(*(max(1, int(zoom * side)) for side in (cameras.width, cameras.height)))
