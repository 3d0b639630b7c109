"""The cameras that a splat was trained from, found near its file and put in its frame.

Trainers and editors move a scene, and cameras in another frame are worse than none. So cameras
are taken only where the trainer's files state the frame, or where their points lie on the splat.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.directions import AXES
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import unreadable
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Float64, Similarity, normalized, rotation_to_z
from scenebench.core.limits import CAMERAS, MAX_IMAGE_SIDE, check_count
from scenebench.io import colmap, trainers
from scenebench.io.cameras import mostly_see, read_colmap, read_inria, read_transforms
from scenebench.io.documents import read_document
from scenebench.io.files import read_head
from scenebench.io.records import read_record
from scenebench.io.splats.decoding import Splat
from scenebench.io.splats.ply_file import columns, open_ply_file
from scenebench.io.trainers import GSPLAT, TransformsRecord, dataset_of

logger = logging.getLogger(__name__)

Points = tuple[Float64, Float64]  # places and colours, [P, 3] each

_SAVE_FOLDERS = ("point_cloud", "ply", "ckpts", "nerfstudio_models")
_HALF_TURNS = [np.diag(s) for s in ([1.0, 1, 1], [1.0, -1, -1], [-1.0, 1, -1], [-1.0, -1, 1])]

_MIN_POINTS, _MAX_POINTS, _MAX_GAUSSIANS = 50, 2000, 1_000_000
_NUDGE = 0.1  # of the points' median distance from their middle
_MIN_GAIN = 1.5  # how much further from the splat the nudged points must be
_MIN_CORRELATION = 0.3
_MIN_LEAD = 0.2  # in correlation, over another frame that fits the shape as well


def find_training_cameras(splat: Splat) -> Cameras | None:
    """Return the splat's training cameras; None if absent, faulty or of uncertain frame."""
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
    parser = trainers.dataparser_of(run)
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
    cameras = read_inria(path, read_document(path, CAMERAS), any_lens=True)
    if splat.path.resolve().match("point_cloud/iteration_*/point_cloud.ply"):
        return cameras  # that trainer never moves a scene
    if not (run / "input.ply").is_file():
        return None
    return _matched(splat, cameras, _ply_points(run / "input.ply"), [Similarity()])


def _from_transforms(splat: Splat, path: Path, parser: Path | None) -> Cameras | None:
    file = read_record(TransformsRecord, path, CAMERAS)
    moved = [trainers.saved_to_splat(parser, path, file)] if parser else []
    # nerfstudio's exporter notes the vertical axis in its PLY, and editors drop the note.
    is_as_trained = splat.format in ("ply", "checkpoint") and splat.usual_up == AXES["+z"]
    points = path.parent / file.ply_file_path if file.ply_file_path else None
    if points and points.is_file() and not (moved and splat.format == "checkpoint"):
        cameras = read_transforms(path, file, any_lens=True)
        return _matched(splat, cameras, _ply_points(points), [*moved, Similarity()])
    if moved and is_as_trained:
        return read_transforms(path, file, any_lens=True).transformed(moved[0])
    return None


def _from_colmap(
    splat: Splat, images: Path, parser: Path | None, is_gsplat: bool
) -> Cameras | None:
    if not images.with_stem("points3D").is_file():
        return None
    cameras = read_colmap(images, any_lens=True)
    points = colmap.read_points(images)
    frames = [Similarity(), *([trainers.original_to_splat(parser)] if parser else [])]
    if is_gsplat or splat.format == "checkpoint":
        frames += _gsplat_frames(cameras, points[0])
    return _matched(splat, cameras, points, frames)


def _matched(
    splat: Splat, cameras: Cameras, points: Points, candidates: list[Similarity]
) -> Cameras | None:
    frame = matching_frame(splat.gaussians, *points, candidates)
    return None if frame is None else cameras.transformed(frame)


def _gsplat_frames(cameras: Cameras, points: Float64) -> list[Similarity]:
    """Return the normalisations that gsplat's trainer may have applied. It saves none.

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
    """Shrink cameras whose photographs are larger than any picture that we may render."""
    zoom = min(1.0, MAX_IMAGE_SIDE / max(cameras.width, cameras.height))
    return cameras.resized(*(max(1, int(zoom * side)) for side in (cameras.width, cameras.height)))


def matching_frame(
    gaussians: Gaussians, points: Float64, colours: Float64, candidates: Sequence[Similarity]
) -> Similarity | None:
    """Return the one points-to-splat map that fits, or None if none does or the evidence is split.

    Points, [P, 3], fit if a small nudge takes them off the Gaussians, and if their colours,
    [P, 3], go with those of the nearest ones. Colour tells a room from itself turned about.
    """
    from scipy.spatial import KDTree

    random = np.random.default_rng(0)
    rows = np.flatnonzero((abs(np.c_[points, colours]) < 1e30).all(axis=1))
    if len(rows) < _MIN_POINTS:
        return None
    rows = random.choice(rows, min(len(rows), _MAX_POINTS), replace=False)
    points, greys = points[rows], colours[rows].mean(axis=1)
    radius = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    nudged = points + _NUDGE * radius * normalized(random.normal(size=points.shape))
    sample = gaussians[:: 1 + len(gaussians) // _MAX_GAUSSIANS]
    tree = KDTree(sample.means, balanced_tree=False, compact_nodes=False)
    fits = []
    for candidate in candidates:
        reach = 2 * _NUDGE * radius * candidate.scale  # a search from far outside is slow
        gaps, nearest = tree.query(candidate.apply(points), distance_upper_bound=reach)
        chance, _ = tree.query(candidate.apply(nudged), distance_upper_bound=reach)
        # The upper quartile, since half of the points may be a floor that fits wherever it slides.
        gap, chance_gap = (np.quantile(np.minimum(d, reach), 0.75) for d in (gaps, chance))
        if _MIN_GAIN * gap < chance_gap:
            found = gaps < np.inf
            theirs = sample.sh[nearest[found], 0].mean(axis=1)
            fits.append((_correlation(greys[found], theirs.astype(np.float64)), candidate))
    fits.sort(key=lambda fit: -fit[0])
    if not fits or fits[0][0] < _MIN_CORRELATION:
        return None
    return None if len(fits) > 1 and fits[0][0] - fits[1][0] < _MIN_LEAD else fits[0][1]


def _correlation(ours: Float64, theirs: Float64) -> float:
    """Return where either has one colour throughout, the shape alone decides."""
    if min(ours.std(), theirs.std()) < 1e-6:
        return 1.0
    return float(np.corrcoef(ours, theirs)[0, 1])
