"""Replay: an agent's episode step by step, alone or beside another run's."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64
from scenebench.core.questions import Question
from scenebench.review.catalogue import (
    Catalogue,
    KnownRuns,
    ListMove,
    ScoredRun,
    around,
    moved,
    run_label,
)
from scenebench.review.media import ServedMedia, floor_plan, map_poses, video_info, video_of
from scenebench.tours.folder import Tour, open_tour

_TEXTS = ("prompt", "reasoning", "reply", "action", "feedback")


class Comparison(BaseModel):
    first: str
    second: str = ""
    show: Literal["all", "wrong", "differing"] = "all"
    type: str = ""
    words: str = Field("", max_length=200)
    id: str = ""
    move: ListMove = "here"


class ReplayMode:
    def __init__(self, catalogue: Catalogue, runs: KnownRuns, media: ServedMedia) -> None:
        self._catalogue, self._runs, self._media = catalogue, runs, media

    def choices(self, request: BaseModel) -> dict[str, Any]:
        with self._catalogue.current():
            types = list(self._catalogue.values("type"))
        return {
            "runs": [(k, run_label(run)) for k, run in self._runs.all().items()],
            "types": types,
        }

    def view(self, request: Comparison) -> dict[str, Any]:
        runs = [self._runs.scored(key) for key in (request.first, request.second) if key]
        catalogue = self._catalogue
        with catalogue.current():
            scores = np.full((2, len(catalogue)), np.nan)
            for row, run in zip(scores, runs, strict=False):
                ids = run.marks.keys() & catalogue.places.keys()
                row[[catalogue.places[id] for id in ids]] = [run.marks[id]["score"] for id in ids]
            shown = {
                "all": ~np.isnan(scores).all(axis=0),
                "wrong": (scores < 0.5).any(axis=0),
                "differing": abs(scores[0] - scores[1]) > 0,
            }
            listed = shown[request.show] & catalogue.matching({"type": request.type}, request.words)
            place = moved(listed, listed, catalogue.places.get(request.id), request.move)
            if place is None:
                return {"listed": 0}
            number, places = around(listed, place)
            nearby = {place: catalogue.standing(place).question for place in places}
        question, tour = nearby[place], _tour(nearby[place])
        return {
            "listed": int(listed.sum()),
            "number": number,
            "rows": [
                {"id": q.id, "text": q.question[:200], "scores": scores[: len(runs), n].tolist()}
                for n, q in nearby.items()
            ],
            "question": {
                name: getattr(question, name)
                for name in ("id", "kind", "type", "scene", "question", "options", "answer", "unit")
            },
            "media": self._media.of(question),
            "plan": tour and floor_plan(tour, question, self._media),
            "episodes": [self._episode(run, question, tour) for run in runs],
        }

    def _episode(self, scored: ScoredRun, question: Question, tour: Tour | None) -> dict[str, Any]:
        episode = {"label": run_label(scored.run), "mark": scored.marks.get(question.id)}
        if (reply := scored.reply(question.id)) is None:
            return episode | {"steps": []}
        steps = [self._step(step, scored.run.folder, tour) for step in reply.steps]
        cameras, seen = video_info(video_of(question)).cameras, []
        if tour and cameras:
            frames = [frame for frame in reply.frames if 0 <= frame < len(cameras)]
            seen = map_poses(tour, cameras.world_to_camera[frames])
        return episode | {
            "steps": steps or [{"reply": reply.reply, "pictures": []}],
            "error": reply.error,
            "tokens": reply.input_tokens + reply.output_tokens,
            "framePoses": seen,
        }

    def _step(self, step: Mapping[str, Any], folder: Path, tour: Tour | None) -> dict[str, Any]:
        names = step["pictures"] if isinstance(step.get("pictures"), list) else []
        pose = _pose(step)
        return {name: str(step[name]) for name in _TEXTS if step.get(name)} | {
            "pictures": [self._media.name(_inside(folder, str(name))) for name in names],
            "pose": map_poses(tour, pose)[0] if tour and pose is not None else None,
        }


def _tour(question: Question) -> Tour | None:
    with suppress(SceneBenchError):
        return open_tour(question.tour) if question.tour else None
    return None


def _inside(folder: Path, name: str) -> Path | None:
    with suppress(OSError, ValueError, RuntimeError):
        if (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            return path
    return None


def _pose(step: Mapping[str, Any]) -> Float64 | None:
    with suppress(TypeError, ValueError):
        return np.array(step.get("world_to_camera"), np.float64).reshape(1, 4, 4)
    return None
