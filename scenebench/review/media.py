"""The videos and pictures that are served, and where the camera and the objects are in them.

The map's frame is the tour's world as it was planned, which no correction moves.
"""

import hmac
import re
import secrets
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image
from pydantic import Field

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64, Int64
from scenebench.core.questions import Question
from scenebench.io.cameras import read_cameras
from scenebench.io.records import Count, Real, Record, Text, parse
from scenebench.review.catalogue import file_version
from scenebench.review.plausible import is_pointing
from scenebench.scoring.metrics import region_of
from scenebench.tours.folder import Tour, open_tour
from scenebench.tours.render_video import OVERLAY_VIDEO, VIDEO, VISIBILITY
from scenebench.tours.visibility import read_visibility

# By their first bytes, so that naming some other file in a question does not publish it.
_TYPES = {
    "video/mp4": rb".{4}ftyp",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"RIFF.{4}WEBP",
    "image/gif": rb"GIF8[79]a",
    "image/bmp": rb"BM.{4}\0{4}",
}

_COLUMNS = ("frame", "left", "top", "right", "bottom", "pixels")


class ServedMedia:
    def __init__(self) -> None:
        self._secret = secrets.token_bytes(16)
        self.files: dict[str, tuple[Path, str]] = {}  # by name, each with its type

    def name(self, path: Path | None) -> str | None:
        """Serve a file, and return its opaque name; None if it is missing or is no medium."""
        try:
            if path is None or not path.is_file():
                return None
            stat = path.stat()
            with path.open("rb") as file:
                head = file.read(16)
        except (OSError, ValueError):
            return None
        for media_type, start in _TYPES.items():
            if re.match(start, head, re.DOTALL):
                version = ascii((str(path), stat.st_size, stat.st_mtime_ns)).encode()
                name = hmac.new(self._secret, version, "sha256").hexdigest()[:24]
                self.files[name] = path, media_type
                return name
        return None

    def of(self, question: Question) -> dict[str, Any]:
        """Return what goes with a question when it is asked."""
        return self.shown(video_of(question), question.pictures, captions_of(question))

    def shown(
        self, video: Path | None, images: Sequence[Path], captions: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Return what the player needs. A video is shown without ids."""
        if video and video.name == OVERLAY_VIDEO:
            video = video.with_name(VIDEO)
        name, names = self.name(video), list(map(self.name, images))
        missing = ["video"] * bool(video and not name) + ["image"] * (not all(names))
        shown = {"video": name, "images": list(filter(None, names)), "missing": missing}
        return shown | ({"captions": captions} if captions and all(names) else {})


@dataclass(frozen=True, eq=False)
class VideoInfo:
    fps: float | None
    cameras: Cameras | None
    tracks: dict[str, Int64]  # by object id: [N, 6], as in _COLUMNS

    def best_frame(self, id: str, among: Sequence[int] = ()) -> int | None:
        """Return the frame where the object is largest, and if possible not cut by the edge."""
        rows = self.tracks.get(id, np.zeros((0, len(_COLUMNS)), np.int64))
        rows = rows[np.isin(rows[:, 0], among)] if among else rows
        if self.cameras is None or not len(rows):
            return among[len(among) // 2] if among else None
        margins = np.hstack(
            [rows[:, 1:3], (self.cameras.width, self.cameras.height) - rows[:, 3:5]]
        )
        return int(rows[np.lexsort([rows[:, 5], margins.min(axis=1) > 0])[-1], 0])

    def object_in(self, frame: int, bounds: Sequence[float], among: Sequence[str]) -> str | None:
        """Return the object whose bounds in a frame are nearest to these."""
        misfits = {
            id: float(abs(row[1:5] - bounds).sum())
            for id in among
            if id in self.tracks
            for row in self.tracks[id][self.tracks[id][:, 0] == frame]
        }
        return min(misfits, key=misfits.__getitem__, default=None)


def video_of(question: Question) -> Path | None:
    """Return a question's own video, or else its tour's best, as an agent would get."""
    if question.tour and not (question.video or question.pictures):
        with suppress(SceneBenchError, IndexError):
            return question.tour / open_tour(question.tour).videos()[0] / VIDEO
    return question.shown_video


def captions_of(question: Question) -> tuple[str, ...]:
    """Return which twin's video each picture is of, or which mark it has."""
    count = len(question.pictures)
    if question.family == "change":
        return ("First video",) * (count // 2) + ("Second video",) * (count // 2)
    letters = tuple(mark.label for mark in _own_frames(question).marks if mark.bounds)
    return ("",) * (count - len(letters)) + letters if letters else ()


def _tour_video(question: Question) -> Path | None:
    """Return the video that its frames are of, even if it is asked without one."""
    return video_of(question) or question.video


def video_info(video: Path | None) -> VideoInfo:
    """Read a video's cameras and visibility. A video that is not a tour's has neither."""
    with suppress(SceneBenchError):
        if video:
            return _read_footage(video, file_version(video))
    return VideoInfo(None, None, {})


@lru_cache(maxsize=16)
def _read_footage(video: Path, version: object) -> VideoInfo:
    if not video.with_name("cameras.json").is_file():
        with suppress(OSError), closing(imageio_ffmpeg.read_frames(f"file:{video}")) as reader:
            return VideoInfo(next(reader)["fps"] or None, None, {})
    cameras, tracks = read_cameras(video.with_name("cameras.json")), {}
    if video.with_name(VISIBILITY).is_file():
        table = read_visibility(video.with_name(VISIBILITY))
        rows = np.column_stack([table[name].to_numpy() for name in _COLUMNS]).astype(np.int64)
        ids = table["id"].combine_chunks().dictionary_encode()
        codes = ids.indices.to_numpy()
        tracks = {id: rows[codes == code] for code, id in enumerate(ids.dictionary.to_pylist())}
    return VideoInfo(cameras.fps, cameras, tracks)


class _Spot(Record):
    label: Text
    frame: Count
    u: Real
    v: Real
    bounds: tuple[Real, Real, Real, Real] | None = None  # if it is round an object


class _Shown(Record):
    frames: list[Count] = Field(default_factory=list)
    marks: list[_Spot] = Field(default_factory=list)

    @property
    def stills(self) -> list[int]:
        """The frames of its pictures, without the last ones, which only show a marked object."""
        return self.frames[: len(self.frames) - sum(bool(mark.bounds) for mark in self.marks)]


def _own_frames(question: Question) -> _Shown:
    with suppress(SceneBenchError):  # a user's fields of these names may mean something else
        return parse(_Shown, dict(question.extra), question.id)
    return _Shown()


def evidence_view(question: Question, media: ServedMedia) -> dict[str, Any]:
    """Return all that a reviewer is shown of what a key rests on."""
    video, own, shown = _tour_video(question), _own_frames(question), media.of(question)
    if video and not video_of(question):
        shown |= {"video": media.shown(video, ())["video"], "isVideoExtra": True}
    target = {"point": question.answer, "region": region_of(question)}
    return {
        "media": shown,
        "fps": video_info(video).fps,
        "marks": evidence_marks(question),
        "frames": [] if question.family == "change" else own.stills,  # which are of two videos
        "spots": [mark.model_dump(include={*_Spot.model_fields}) for mark in own.marks],
        "target": target if is_pointing(question) else None,
        "gaps": _gaps(question),
    }


def _gaps(question: Question) -> list[tuple[str | None, str]]:
    """Return the pairs of objects whose distance is asked. None stands for the camera."""
    first, *others = question.objects or [""]
    if question.type == "camera_object_distance":
        return [(None, first)]
    if question.type == "fit" and len(others) == 2:
        return [(others[0], others[1])]
    is_length = question.unit in ("m", "cm") and len(others) == 1
    return [(first, other) for other in others if is_length or question.type == "relative_distance"]


def evidence_marks(question: Question) -> list[dict[str, Any]]:
    """Return a question's objects and then its other evidence, with when each is seen."""
    info, own, marks = video_info(_tour_video(question)), _own_frames(question), []
    ids = list(dict.fromkeys([*question.objects, *question.evidence]))
    spots = {info.object_in(s.frame, s.bounds, ids): s for s in own.marks if s.bounds}
    for id in ids:
        frames = question.evidence.get(id, ())
        runs = np.split(seen := np.unique(frames), np.flatnonzero(np.diff(seen) > 1) + 1)
        spans = [(int(run[0]), int(run[-1])) for run in runs if len(run)]
        still, spot = [f for f in frames if own.stills == [f]], spots.get(id)
        best = spot.frame if spot else info.best_frame(id, still or frames)
        mark = {"id": id, "isNamed": id in question.objects, "letter": spot and spot.label}
        marks.append(mark | {"spans": spans, "best": best})
    return marks


def video_view(question: Question, media: ServedMedia) -> dict[str, Any]:
    """Return what the page draws over the video, and the map without its objects."""
    info = video_info(_tour_video(question))
    tracks = {id: rows[:, :5].ravel().tolist() for id, rows in info.tracks.items()}
    view: dict[str, Any] = {"tracks": tracks}
    if cameras := info.cameras:
        view["size"] = cameras.width, cameras.height
    if question.tour:
        tour = open_tour(question.tour)
        storeys = range(len(tour.record.storeys) or 1)
        view["plans"] = list(filter(None, (_plan(tour, storey, media) for storey in storeys)))
        if cameras:
            placed = cameras.transformed(tour.file_to_world)
            view["poses"] = map_poses(tour, cameras.world_to_camera)
            view["projections"] = placed.projections.reshape(-1, 12).round(4).tolist()
    return view


def map_poses(tour: Tour, world_to_camera: Float64) -> list[list[float]]:
    """Return x, y, the heading in radians and z on the map, of poses in file coordinates."""
    K = np.broadcast_to(np.eye(3), (len(world_to_camera), 3, 3))
    cameras = Cameras(world_to_camera, K, 1, 1).transformed(tour.file_to_world)
    # By the camera's right, which still has a direction when it looks straight down.
    right = cameras.world_to_camera[:, 0]
    headings = np.arctan2(right[:, 0], -right[:, 1])
    return np.column_stack([cameras.eyes[:, :2], headings, cameras.eyes[:, 2]]).round(3).tolist()


def floor_plan(tour: Tour, question: Question, media: ServedMedia) -> dict[str, Any] | None:
    """Return the plan of the evidence's storey."""
    cameras = video_info(_tour_video(question)).cameras
    eyes = cameras.eyes if cameras else np.empty((0, 3))
    frames = [n for seen in question.evidence.values() for n in seen if 0 <= n < len(eyes)]
    return _plan(tour, tour.storey_of(eyes[frames]), media)


def _plan(tour: Tour, storey: int, media: ServedMedia) -> dict[str, Any] | None:
    """Return a storey's plan, with its left, bottom, right and top, and its floor's height."""
    with suppress(SceneBenchError, OSError):
        plan, to_map, storeys = tour.floor_plan(storey), tour.file_to_world, tour.record.storeys
        with Image.open(plan.image) as image:
            width, height = image.size
        origin, diagonal = plan.pixels(to_map.inverse().apply([[0, 0, 0], [1, 1, 0]]))
        corners = (np.array([[0, height], [width, 0]]) - origin) / (diagonal - origin)
        floor = to_map.scale * (storeys[storey].floor - storeys[0].floor) if storey else 0.0
        return {"image": media.name(plan.image), "bounds": corners.ravel().tolist(), "floor": floor}
    return None
