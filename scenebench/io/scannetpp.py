"""A ScanNet++ scene folder, with its posed iPhone video.

Its mesh sets the frame: metres, +Z up, and the floor at any height.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import imageio_ffmpeg
import numpy as np
from pydantic import Field

from scenebench.core.directions import parse_direction
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64, Int32, Similarity
from scenebench.core.limits import NODES
from scenebench.core.scene import NO_INSTANCE, Capture, Node, StoredScene
from scenebench.core.vocabulary import Vocabulary
from scenebench.io.cameras import ImageSize, Intrinsics, assemble
from scenebench.io.colmap import read_photos
from scenebench.io.files import read_head
from scenebench.io.labels import (
    DatasetObject,
    check_boxes_meet_splat,
    checked_boxes,
    object_entries,
    object_nodes,
    share_of_boxes_filled,
)
from scenebench.io.meshes import MeshSplat, read_mesh
from scenebench.io.records import Reals, Record, TidyText, Vector3, parse, read_record, shaped
from scenebench.io.spelling import shown
from scenebench.io.splats.decoding import Splat
from scenebench.io.splats.reading import read_splat
from scenebench.io.trainers import original_to_splat
from scenebench.io.vocabulary import read_vocabulary
from scenebench.spatial.hierarchy import derive_hierarchy
from scenebench.spatial.instances import instances_from_boxes, object_boxes

logger = logging.getLogger(__name__)

_MESH_TO_TRANSFORMS = Similarity(np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]]))
_BOX_SLACK_M = 0.1

_RECORDED_SIZE = (1920, 1440)

Posed = dict[
    int, tuple[Float64, Intrinsics]
]  # by frame: camera-to-mesh with OpenCV axes, and the view


_Matrix3 = Annotated[Float64, shaped((3, 3), (9,))]


class _Obb(Record):
    centroid: Vector3
    size: Vector3 = Field(alias="axesLengths")
    axes: _Matrix3 = Field(alias="normalizedAxes")  # as rows


class _Object(DatasetObject):
    id: TidyText = Field(alias="objectId")
    box: Any = Field(None, alias="obb")
    segments: Reals = Field(default_factory=lambda: np.empty(0))


class _Annotations(Record):
    objects: list[_Object] = Field(alias="segGroups")


class _Segments(Record):
    of_vertex: Reals = Field(alias="segIndices")


class _PhoneFrame(Record):
    intrinsic: _Matrix3
    aligned_pose: Annotated[Float64, shaped((4, 4), (16,))]


def read(folder: Path, splat_path: Path | None, vocabulary_path: Path | None) -> StoredScene:
    name, labels_path = folder.resolve().name, folder / "scans" / "segments_anno.json"
    vocabulary = read_vocabulary(vocabulary_path)
    entries, objects = _read_objects(labels_path, vocabulary)
    nodes = derive_hierarchy(name, objects, [], vocabulary) if objects else ()
    capture = read_capture(folder / "iphone")
    instances, mesh_to_file = None, Similarity()
    if splat_path is None:
        mesh = read_mesh(_mesh_path(folder))
        splat = mesh.splat
        check_boxes_meet_splat(labels_path, objects, splat)
        instances = _instances_from_segments(folder / "scans/segments.json", entries, objects, mesh)
    else:
        splat = read_splat(splat_path)
        mesh_to_file = _find_frame(splat, objects, labels_path)
        nodes = tuple(node.transformed(mesh_to_file) for node in nodes)
        capture = capture and replace(capture, cameras=capture.cameras.transformed(mesh_to_file))
    up, metres_per_unit = (
        parse_direction(mesh_to_file.rotation[:, 2].tolist()),
        1 / mesh_to_file.scale,
    )
    if instances is None:
        instances = instances_from_boxes(splat.gaussians.means, nodes, up, metres_per_unit)
    return StoredScene(
        name,
        folder,
        "scannetpp",
        splat.gaussians,
        splat.dropped,
        up=up,
        metres_per_unit=metres_per_unit,
        scale_source="dataset",
        nodes=nodes,
        instances=instances,
        capture=capture,
        extra={"dataset": "scannetpp"},
    )


def _mesh_path(folder: Path) -> Path:
    if not (path := folder / "scans" / "mesh_aligned_0.05.ply").exists():
        raise SceneBenchError(f"{path}: missing. Download the mesh, or give a splat with --splat.")
    return path


def _read_objects(path: Path, vocabulary: Vocabulary) -> tuple[list[_Object], list[Node]]:
    if not path.exists():
        logger.info("%s is missing, so the scene has no objects.", path)
        return [], []
    entries = object_entries(path, read_record(_Annotations, path, NODES).objects, vocabulary)
    places = [f"{path}: objectId {entry.id!r}" for entry in entries]
    obbs = [parse(_Obb, entry.box, at, "obb") for entry, at in zip(entries, places, strict=True)]
    axes = [obb.axes.reshape(3, 3).T for obb in obbs]
    boxes = checked_boxes(places, [o.centroid for o in obbs], [o.size for o in obbs], axes)
    return entries, object_nodes(path, entries, boxes)


def _instances_from_segments(
    path: Path, entries: Sequence[_Object], objects: Sequence[Node], mesh: MeshSplat
) -> Int32 | None:
    """Return each Gaussian's object from the vertex labels; None if absent or ill-fitting."""
    if not path.exists() or not any(len(entry.segments) for entry in entries):
        return None
    segment_of = read_record(_Segments, path).of_vertex
    if len(segment_of) == len(mesh.vertices):
        order = np.argsort(segment_of, kind="stable")
        in_order = segment_of[order]
        owners, fitting = np.full(len(order), NO_INSTANCE, np.int32), 0
        # A vertex may have several labels. The smallest object is written last, and wins.
        for index, box in sorted(object_boxes(objects).items(), key=lambda item: -item[1].volume):
            segments = entries[index].segments
            starts = np.searchsorted(in_order, segments)
            counts = np.searchsorted(in_order, segments, side="right") - starts
            vertices = order[
                np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
            ]
            owners[vertices] = index
            near = box.distance_to(mesh.vertices[vertices]) < _BOX_SLACK_M
            fitting += bool(near.sum() > max(2, 0.8 * len(vertices)))
        if fitting >= 0.8 * len(objects):
            return owners[mesh.nearest_vertex]
    logger.warning("%s does not fit the mesh and the boxes, so only the boxes are used.", path)
    return None


def _find_frame(splat: Splat, objects: Sequence[Node], labels_path: Path) -> Similarity:
    """The map from the mesh's frame to the splat's: whichever known one fills the boxes best."""
    frames = {"the mesh": Similarity(), "the dataset's transforms.json": _MESH_TO_TRANSFORMS}
    if not objects:
        logger.warning(
            "%s: with no boxes to check by, it is taken to be in the mesh's frame.", splat.path
        )
        return Similarity()
    if (path := splat.path.with_name("dataparser_transforms.json")).exists():
        normalise = original_to_splat(path)
        frames |= {f"{name}, then {path.name}": normalise @ frame for name, frame in frames.items()}
    shares = {
        name: share_of_boxes_filled(
            [node.transformed(frame) for node in objects], splat.gaussians, 1 / frame.scale
        )
        for name, frame in frames.items()
    }
    best = max(shares, key=shares.__getitem__)
    if shares[best] < 0.5:
        raise SceneBenchError(
            f"{splat.path}: not aligned with the boxes of {labels_path}: it fills only "
            f"{shares[best]:.0%} of the large ones in any known frame. Give a splat of this "
            "scene trained on the dataset's poses; if nerfstudio trained it, put the run's "
            "dataparser_transforms.json beside it."
        )
    logger.log(
        logging.INFO if shares[best] > 0.8 else logging.WARNING,
        "%s fills %.0f%% of the large boxes in the frame of %s.",
        *(splat.path, 100 * shares[best], best),
    )
    return frames[best]


def read_capture(folder: Path) -> Capture | None:
    """Read the posed iPhone video; None if it was not downloaded or is faulty."""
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


def _probe(video: Path) -> tuple[ImageSize, float]:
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


def _read_phone_poses(path: Path, video_size: ImageSize) -> Posed:
    """Read each frame's `aligned_pose`, which is in the mesh's frame, unlike `pose`."""
    posed = {}
    for name, frame in read_record(dict[str, _PhoneFrame], path).items():
        K = frame.intrinsic.reshape(3, 3)
        # The intrinsics are still those of the recording if the video was shrunk since.
        size = min((video_size, _RECORDED_SIZE), key=lambda size: abs(size[0] / 2 - K[0, 2]))
        pose = frame.aligned_pose.reshape(4, 4)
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
