"""The page's list of questions, with each run's reply, pictures and trail, within a byte budget."""

import base64
import io
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import relative_path
from scenebench.core.geometry import Float64
from scenebench.core.questions import Question, Reply, answer_text, question_text, sample_frames
from scenebench.evaluation.report.scored_runs import ScoredRuns
from scenebench.io.cameras import read_cameras
from scenebench.io.questions import iter_replies
from scenebench.models.interface import as_displayed
from scenebench.tours.folder import open_tour
from scenebench.tours.video import read_frames

_PICTURE_SIDE, _MAP_SIDE = 384, 800
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)

_LONGEST_TEXT = 4000
_MOST_PICTURES = 32  # shown of one step, or of a video
_TEXT_SHARE = 0.4  # of the page's size


class EmbeddedMedia:
    def __init__(self, page_folder: Path, budget_bytes: int) -> None:
        self.sources: dict[str, int] = {}  # each picture's address, and its number
        self.is_cut_short = False
        self._folder, self._left = page_folder.absolute(), budget_bytes
        self._numbers: dict[object, int | None] = {}
        self._open_tour = cache(open_tour)

    def picture(self, path: Path, side: int = _PICTURE_SIDE) -> int | None:
        """Embed a picture, or past the budget link to it, and return its number."""
        if path not in self._numbers:
            self._numbers[path] = None
            with suppress(*_UNREADABLE):
                if self._has_room():
                    with Image.open(path) as image:
                        self._numbers[path] = self._embed(image, side)
                elif path.is_file():
                    link = "./" + quote(relative_path(path, self._folder))
                    self._numbers[path] = self.sources.setdefault(link, len(self.sources))
        return self._numbers[path]

    def frames(self, video: Path, frames: Sequence[int]) -> list[int | None]:
        new = sorted({frame for frame in frames if (video, frame) not in self._numbers})
        if new and self._has_room():
            self._numbers |= dict.fromkeys((video, frame) for frame in new)
            try:
                for frame, pixels in zip(new, read_frames(video, new), strict=True):
                    self._numbers[video, frame] = self._embed(
                        Image.fromarray(pixels), _PICTURE_SIDE
                    )
            except SceneBenchError as error:
                logging.getLogger(__name__).warning("Its frames are not shown. %s", error)
        return [self._numbers.get((video, frame)) for frame in frames]

    def trail(self, tour: Path, world_to_camera: Float64) -> dict[str, Any] | None:
        """Return poses, [N, 4, 4] in file coordinates, as x, y and degrees on the tour's map."""
        rotations = world_to_camera[:, :3, :3]
        centres = -np.einsum("nji,nj->ni", rotations, world_to_camera[:, :3, 3])
        try:
            opened = self._open_tour(tour)
            plan = opened.floor_plan(opened.storey_of(centres))
            with Image.open(plan.image) as image:
                size = image.size
        except (SceneBenchError, *_UNREADABLE):
            return None
        places = plan.pixels(centres)
        ahead = plan.pixels(centres + rotations[:, 2]) - places
        headings = np.degrees(np.arctan2(ahead[:, 1], ahead[:, 0]))
        poses = np.nan_to_num(np.column_stack([places, headings])).round().astype(int).tolist()
        return {"map": self.picture(plan.image, _MAP_SIDE), "size": size, "poses": poses}

    def _has_room(self) -> bool:
        self.is_cut_short |= self._left <= 0
        return not self.is_cut_short

    def _embed(self, image: Image.Image, side: int) -> int:
        image.thumbnail((side, side))
        encoded = io.BytesIO()
        as_displayed(image).save(encoded, "JPEG", quality=88 if side == _MAP_SIDE else 70)
        address = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
        self._left -= 0 if address in self.sources else len(address)
        return self.sources.setdefault(address, len(self.sources))


@lru_cache(maxsize=64)
def video_poses(video: Path) -> Float64:
    """Return each frame's world_to_camera, [F, 4, 4]; none for a video that is not a tour's."""
    try:
        return read_cameras(video.with_name("cameras.json")).world_to_camera
    except SceneBenchError:
        return np.zeros((0, 4, 4))


def episodes(
    scored: ScoredRuns, folder: Path, size_bytes: int, first: Sequence[str]
) -> dict[str, Any]:
    """Return the page's questions: those in `first`, then as many of each type as fit."""
    chosen, text_bytes = _chosen(scored, _TEXT_SHARE * size_bytes, first)
    media, ids = (
        EmbeddedMedia(folder, size_bytes - text_bytes),
        {question.id for question in chosen},
    )
    runs = []
    for entry in scored.runs:
        assert entry.run is not None
        replies = {r.id: r for r in iter_replies(entry.run.replies) if r.id in ids}
        rows = {(q.id, q.question): row for row, q in enumerate(entry.questions)}
        runs.append((entry.score_table, entry.run.folder, replies, rows))
    listed = {}
    for question in chosen:
        answers: list[dict[str, Any] | None] = []
        for score_table, run_folder, replies, rows in runs:
            if (row := rows.get((question.id, question.question))) is None:
                answers.append(None)
                continue
            marked, reply = score_table.questions[row], replies.get(question.id)
            parsed = _clipped(marked.parsed) if isinstance(marked.parsed, str) else marked.parsed
            answer = {
                "parsed": parsed,
                "status": marked.status,
                "score": score_table.scores[row].round(3),
            }
            answers.append(answer | (_episode(question, reply, run_folder, media) if reply else {}))
        listed[question.id, question.question] = {
            "id": question.id,
            "type": question.type or question.kind,
            "text": _clipped(question_text(question.task())),
            "key": _clipped(f"{answer_text(question)} {question.unit or ''}".strip()),
            "images": [media.picture(path) for path in question.pictures],
            "answers": answers,
        }
    return {
        "runs": [entry.label for entry in scored.runs],
        "questions": [
            listed[key] for q in scored.questions if (key := (q.id, q.question)) in listed
        ],
        "pictures": list(media.sources),
        "isCutShort": media.is_cut_short or len(chosen) < len(scored.questions),
    }


def _chosen(scored: ScoredRuns, budget: float, first: Sequence[str]) -> tuple[list[Question], int]:
    for unknown in sorted(set(first) - {question.id for question in scored.questions}):
        raise SceneBenchError(f"No run was asked a question with the id {unknown!r}. Check --show.")
    sizes: Counter[str] = Counter()
    for entry in scored.runs:
        assert entry.run is not None
        for reply in iter_replies(entry.run.replies):
            texts = [reply.reply] * 2 + [s.get(k) for s in reply.steps for k in ("prompt", "reply")]
            sizes[reply.id] += sum(60 + len(_clipped(text).encode()) for text in texts)
            sizes[reply.id] += 30 * min(len(reply.frames), _MOST_PICTURES)
    turns: defaultdict[object, int] = defaultdict(int)
    order = []
    for question in scored.questions:
        turns[question.type] += 1
        order.append((question.id not in first, turns[question.type]))
    ranked = [scored.questions[n] for n in sorted(range(len(order)), key=order.__getitem__)]
    totals = list(accumulate(200 + len(q.question) + sizes[q.id] for q in ranked))
    count = max(int(np.searchsorted(totals, budget)), len(set(first)), 1)
    return ranked[:count], totals[min(count, len(totals)) - 1]


def _episode(
    question: Question, reply: Reply, folder: Path, media: EmbeddedMedia
) -> dict[str, Any]:
    steps = [_step(step, folder, media) for step in reply.steps]
    episode: dict[str, Any] = {"reply": _clipped(reply.error or reply.reply), "steps": steps}
    frames = _spread([frame for frame in reply.frames if frame >= 0])
    if question.video and frames and not any(step["pictures"] for step in steps):
        episode["frames"] = list(zip(frames, media.frames(question.video, frames), strict=True))

    poses = {n: pose for n, step in enumerate(reply.steps, 1) if (pose := _pose(step)) is not None}
    explores = bool(poses)
    if not explores and question.video and frames and question.tour:
        recorded = video_poses(question.video)
        poses = {frame: recorded[frame] for frame in frames if frame < len(recorded)}
    if (
        poses
        and question.tour
        and (trail := media.trail(question.tour, np.array([*poses.values()])))
    ):
        episode["trail"] = trail | {"names": list(poses), "explores": explores}
    return episode


def _step(step: Mapping[str, Any], folder: Path, media: EmbeddedMedia) -> dict[str, Any]:
    names = step["pictures"] if isinstance(step.get("pictures"), list) else []
    texts = {
        key: _clipped(step[key])
        for key in ("prompt", "reply", "action", "feedback")
        if step.get(key)
    }
    return texts | {"pictures": [media.picture(folder / str(name)) for name in _spread(names)]}


def _pose(step: Mapping[str, Any]) -> Any:
    with suppress(TypeError, ValueError):
        return np.array(step.get("world_to_camera"), np.float64).reshape(4, 4)
    return None


def _spread(items: list[Any]) -> list[Any]:
    return [items[n] for n in sample_frames(len(items), _MOST_PICTURES)]


def _clipped(value: object) -> str:
    text, half = str(value or ""), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n[…]\n{text[-half:]}"
