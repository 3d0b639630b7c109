"""What is known about a tour's video: where its camera is, and where each object appears.

The map's frame is the tour's world as it was filmed, which no correction moves.
"""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image

from scenebench.errors import SceneBenchError
from scenebench.formats.cameras import read_cameras
from scenebench.geometry.arrays import Float64, Int64
from scenebench.geometry.transforms import Similarity
from scenebench.records.question import Question
from scenebench.review.catalogue import file_version
from scenebench.review.media import Media
from scenebench.scene.cameras import Cameras
from scenebench.tours.film import VIDEO, VISIBILITY
from scenebench.tours.folder import Tour, open_tour
from scenebench.tours.visibility import read_visibility

_COLUMNS = ("frame", "left", "top", "right", "bottom", "pixels")


@dataclass(frozen=True, eq=False)
class Footage:
    fps: float | None
    cameras: Cameras | None
    tracks: dict[str, Int64]  # by object id: [N, 6], as in _COLUMNS

    def best_frame(self, id: str, among: Sequence[int] = ()) -> int | None:
        """Where the object is largest, and if possible not cut by the picture's edge."""
        rows = self.tracks.get(id, np.zeros((0, len(_COLUMNS)), np.int64))
        rows = rows[np.isin(rows[:, 0], among)] if among else rows
        if self.cameras is None or not len(rows):
            return among[len(among) // 2] if among else None
        margins = np.hstack(
            [rows[:, 1:3], (self.cameras.width, self.cameras.height) - rows[:, 3:5]]
        )
        return int(rows[np.lexsort([rows[:, 5], margins.min(axis=1) > 0])[-1], 0])


def video_of(question: Question) -> Path | None:
    """Its own, or else its tour's best, as an agent would be given."""
    if question.tour and not (question.video or question.image):
        with suppress(SceneBenchError, IndexError):
            return question.tour / open_tour(question.tour).videos()[0] / VIDEO
    return question.video


def footage_of(video: Path | None) -> Footage:
    """Empty where the video is missing, and little more for one that is not a tour's."""
    with suppress(SceneBenchError):
        if video:
            return _read_footage(video, file_version(video))
    return Footage(None, None, {})


@lru_cache(maxsize=16)
def _read_footage(video: Path, version: object) -> Footage:
    if not video.with_name("cameras.json").is_file():
        with suppress(OSError), closing(imageio_ffmpeg.read_frames(f"file:{video}")) as reader:
            return Footage(next(reader)["fps"] or None, None, {})
    cameras, tracks = read_cameras(video.with_name("cameras.json")), {}
    if video.with_name(VISIBILITY).is_file():
        table = read_visibility(video.with_name(VISIBILITY))
        rows = np.column_stack([table[name].to_numpy() for name in _COLUMNS]).astype(np.int64)
        ids = table["id"].combine_chunks().dictionary_encode()
        codes = ids.indices.to_numpy()
        tracks = {id: rows[codes == code] for code, id in enumerate(ids.dictionary.to_pylist())}
    return Footage(cameras.fps, cameras, tracks)


def evidence_marks(question: Question) -> list[dict[str, Any]]:
    """The objects that it names and then the rest of its evidence, with when each is seen."""
    footage, marks = footage_of(video_of(question)), []
    for id in dict.fromkeys([*question.objects, *question.evidence]):
        frames = question.evidence.get(id, ())
        runs = np.split(seen := np.unique(frames), np.flatnonzero(np.diff(seen) > 1) + 1)
        spans = [(int(run[0]), int(run[-1])) for run in runs if len(run)]
        best, is_named = footage.best_frame(id, frames), id in question.objects
        marks.append({"id": id, "isNamed": is_named, "spans": spans, "best": best})
    return marks


def footage_view(question: Question, media: Media) -> dict[str, Any]:
    """What the page draws over the video, and the map without its objects."""
    footage = footage_of(video_of(question))
    tracks = {id: rows[:, :5].ravel().tolist() for id, rows in footage.tracks.items()}
    view: dict[str, Any] = {"tracks": tracks}
    if cameras := footage.cameras:
        view["size"] = cameras.width, cameras.height
    if question.tour:
        tour = open_tour(question.tour)
        view["plan"] = floor_plan(tour, question, media)
        if cameras:
            placed = cameras.transformed(file_to_map(tour))
            view["poses"] = map_poses(tour, cameras.world_to_camera)
            projections = placed.K @ placed.world_to_camera[:, :3]
            view["projections"] = projections.reshape(-1, 12).round(4).tolist()
    return view


def file_to_map(tour: Tour) -> Similarity:
    world, scale = tour.manifest.record("world"), tour.manifest.positive("metres_per_unit")
    return Similarity(world.array("rotation", (3, 3)), world.array("translation", (3,)), scale)


def map_poses(tour: Tour, world_to_camera: Float64) -> list[list[float]]:
    """x, y and the heading in radians, of poses in the splat file's coordinates."""
    K = np.broadcast_to(np.eye(3), (len(world_to_camera), 3, 3))
    cameras = Cameras(world_to_camera, K, 1, 1).transformed(file_to_map(tour))
    # By the camera's right, which still has a direction when it looks straight down.
    right = cameras.world_to_camera[:, 0]
    headings = np.arctan2(right[:, 0], -right[:, 1])
    return np.column_stack([cameras.eyes[:, :2], headings]).round(3).tolist()


def floor_plan(tour: Tour, question: Question, media: Media) -> dict[str, Any] | None:
    """The storey that holds the evidence, with its left, bottom, right and top on the map."""
    with suppress(SceneBenchError, OSError):
        cameras = footage_of(video_of(question)).cameras
        eyes = cameras.eyes if cameras else np.empty((0, 3))
        frames = [n for seen in question.evidence.values() for n in seen if 0 <= n < len(eyes)]
        plan = tour.floor_plan(tour.storey_of(eyes[frames]))
        with Image.open(plan.image) as image:
            width, height = image.size
        origin, diagonal = plan.pixels(file_to_map(tour).inverse().apply([[0, 0, 0], [1, 1, 0]]))
        corners = (np.array([[0, height], [width, 0]]) - origin) / (diagonal - origin)
        return {"image": media.name(plan.image), "bounds": corners.ravel().tolist()}
    return None
