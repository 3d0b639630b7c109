"""The page's list of questions, each with every run's reply, pictures and trail."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats.replies import iter_replies
from scenebench.records.frames import sample_frames
from scenebench.records.question import Question
from scenebench.records.reply import Reply
from scenebench.records.wording import answer_text, question_text
from scenebench.report.media import Media, video_poses
from scenebench.report.study import Study

_LONGEST_TEXT = 4000
_MOST_PICTURES = 32  # shown of one step, or of a video
_TEXT_SHARE = 0.4  # of the page's size


def episodes(study: Study, folder: Path, size_bytes: int, first: Sequence[str]) -> dict[str, Any]:
    """What does not fit is left out evenly over the types, but never the ids in `first`."""
    chosen, text_bytes = _chosen(study, _TEXT_SHARE * size_bytes, first)
    media, ids = Media(folder, size_bytes - text_bytes), {question.id for question in chosen}
    runs = []
    for entry in study.runs:
        assert entry.run is not None
        replies = {r.id: r for r in iter_replies(entry.run.replies) if r.id in ids}
        rows = {(q.id, q.question): row for row, q in enumerate(entry.questions)}
        runs.append((entry.marking, entry.run.folder, replies, rows))
    listed = {}
    for question in chosen:
        answers: list[dict[str, Any] | None] = []
        for marking, run_folder, replies, rows in runs:
            if (row := rows.get((question.id, question.question))) is None:
                answers.append(None)
                continue
            marked, reply = marking.questions[row], replies.get(question.id)
            parsed = _clipped(marked.parsed) if isinstance(marked.parsed, str) else marked.parsed
            answer = {
                "parsed": parsed,
                "status": marked.status,
                "score": marking.scores[row].round(3),
            }
            answers.append(answer | (_episode(question, reply, run_folder, media) if reply else {}))
        listed[question.id, question.question] = {
            "id": question.id,
            "type": question.type or question.kind,
            "text": _clipped(question_text(question.task())),
            "key": _clipped(f"{answer_text(question)} {question.unit or ''}".strip()),
            "image": question.image and media.picture(question.image),
            "answers": answers,
        }
    return {
        "runs": [entry.label for entry in study.runs],
        "questions": [
            listed[key] for q in study.questions if (key := (q.id, q.question)) in listed
        ],
        "pictures": list(media.sources),
        "isCutShort": media.is_cut_short or len(chosen) < len(study.questions),
    }


def _chosen(study: Study, budget: float, first: Sequence[str]) -> tuple[list[Question], int]:
    for unknown in sorted(set(first) - {question.id for question in study.questions}):
        raise SceneBenchError(f"No run was asked a question with the id {unknown!r}. Check --show.")
    sizes: Counter[str] = Counter()
    for entry in study.runs:
        assert entry.run is not None
        for reply in iter_replies(entry.run.replies):
            texts = [reply.reply] * 2 + [s.get(k) for s in reply.steps for k in ("prompt", "reply")]
            sizes[reply.id] += sum(60 + len(_clipped(text).encode()) for text in texts)
            sizes[reply.id] += 30 * min(len(reply.frames), _MOST_PICTURES)
    turns: defaultdict[object, int] = defaultdict(int)
    order = []
    for question in study.questions:
        turns[question.type] += 1
        order.append((question.id not in first, turns[question.type]))
    ranked = [study.questions[n] for n in sorted(range(len(order)), key=order.__getitem__)]
    totals = list(accumulate(200 + len(q.question) + sizes[q.id] for q in ranked))
    count = max(int(np.searchsorted(totals, budget)), len(set(first)), 1)
    return ranked[:count], totals[min(count, len(totals)) - 1]


def _episode(question: Question, reply: Reply, folder: Path, media: Media) -> dict[str, Any]:
    steps = [_step(step, folder, media) for step in reply.steps]
    episode: dict[str, Any] = {"reply": _clipped(reply.error or reply.reply), "steps": steps}
    frames = _spread([frame for frame in reply.frames if frame >= 0])
    if question.video and frames and not any(step["pictures"] for step in steps):
        episode["frames"] = list(zip(frames, media.frames(question.video, frames), strict=True))

    poses = {n: pose for n, step in enumerate(reply.steps, 1) if (pose := _pose(step)) is not None}
    explores = bool(poses)
    if not explores and question.video and frames and question.tour:
        filmed = video_poses(question.video)
        poses = {frame: filmed[frame] for frame in frames if frame < len(filmed)}
    if (
        poses
        and question.tour
        and (trail := media.trail(question.tour, np.array([*poses.values()])))
    ):
        episode["trail"] = trail | {"names": list(poses), "explores": explores}
    return episode


def _step(step: Mapping[str, Any], folder: Path, media: Media) -> dict[str, Any]:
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
