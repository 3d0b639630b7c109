"""Study: drawing a sample, and showing it to raters without a word on which items are controls."""

import functools
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import relative_path
from scenebench.core.questions import Question, answer_text
from scenebench.io.journal import person_key
from scenebench.io.runs import Run
from scenebench.review.catalogue import (
    Catalogue,
    KnownRuns,
    ListMove,
    ScoredRun,
    SignedRequest,
    moved,
    run_label,
)
from scenebench.review.media import ServedMedia, captions_of, evidence_marks, video_info, video_of
from scenebench.review.plausible import is_pointing
from scenebench.review.refusals import EditConflict, Refusal
from scenebench.review.study_sample import SCALES, Drawn, Study, StudyItem, StudyLog, draw

KEYS = "keys"
"""The subject of the study of the set itself. Any other is a run, whose answers are rated."""

Rating = Annotated[int, Field(ge=1, le=5)]


class StudyRequest(BaseModel):
    run: str = ""  # the subject; by default the first run that was named, or else `KEYS`


class SampleRequest(SignedRequest, StudyRequest):
    clean: int = Field(ge=1, le=2000)
    controls: int = Field(ge=0, le=2000)
    scenes: int = Field(ge=1)
    replaces: str | None = None  # a study with ratings, which the person has agreed to put aside


class ResumeRequest(SignedRequest, StudyRequest):
    study: str


class RatingTurn(SignedRequest, StudyRequest):
    at: int | None = Field(None, ge=0, lt=1 << 31)  # in this rater's own order
    move: ListMove = "here"


class Ratings(SignedRequest, StudyRequest):
    study: str
    at: int = Field(ge=0)
    accuracy: Rating
    relevance: Rating


class ResultsRequest(StudyRequest):
    attentive_only: bool = False


class StudyMode:
    def __init__(self, catalogue: Catalogue, runs: KnownRuns, media: ServedMedia) -> None:
        self._catalogue, self._runs, self._media = catalogue, runs, media
        self._logs, self._lock = functools.cache(StudyLog), threading.Lock()

    def subjects(self, request: BaseModel) -> list[dict[str, Any]]:
        with self._catalogue.current():
            has_texts = "text" in self._catalogue.values("kind")
        labels = {KEYS: "The set's questions and keys"}
        for key, run in self._runs.all().items() if has_texts else ():
            labels[key] = f"Free-text answers of {run_label(run)}"
        keys = sorted(labels, key=self._subject("").__ne__)
        return [{"run": key, "label": labels[key]} | self._samples(key) for key in keys]

    def start(self, request: SampleRequest) -> dict[str, Any]:
        catalogue, log = self._catalogue, self._log(request.run)
        if (
            (study := self._latest(request.run))
            and study.ratings
            and study.name != request.replaces
        ):
            raise EditConflict("The sample that is being rated already has ratings.")
        marks = run.marks if (run := self._scored(request.run)) else {}

        def question_at(place: int) -> Question:
            question = catalogue.standing(place).question
            return replace(question, answer=marks[question.id]["parsed"]) if marks else question

        with self._lock:
            random = Random(len(log.samples()))
        with catalogue.current():
            usable = catalogue.in_use()
            if marks:
                answered = [
                    n for id, n in catalogue.places.items() if marks.get(id, {}).get("parsed")
                ]
                usable &= catalogue.matching({"kind": "text"})
                usable &= np.isin(np.arange(len(catalogue)), answered)
            scenes, scene_of = defaultdict(list), catalogue.column("scene")
            for place in np.flatnonzero(usable).tolist():
                scenes[scene_of[place]].append(place)
            if not scenes:
                raise Refusal("There is nothing to rate. Choose another subject.")
            sizes = (request.clean, request.controls, request.scenes)
            drawn = draw(list(scenes.values()), question_at, *sizes, random)
        drawn_in_order = sorted(drawn, key=lambda each: str(each.seen.video))
        log.start(request.by, [_item(each, log.journal.path.parent) for each in drawn_in_order])
        return {"items": len(drawn)}

    def resume(self, request: ResumeRequest) -> dict[str, Any]:
        with self._lock:
            log = self._log(request.run)
            if request.study not in (sample.entry for sample in log.samples()):
                raise Refusal("There is no such sample. Reload the page.")
            log.resume(request.by, request.study)
        return {}

    def view(self, request: RatingTurn) -> dict[str, Any]:
        if (study := self._latest(request.run)) is None:
            return {"study": None}
        order, given = _order(study, request.by), study.given_by(request.by)
        pending = np.array([number not in given for number in order])
        at = moved(np.ones(len(order), bool), pending, request.at, request.move) or 0
        item, folder = study.items[order[at]], self._log(request.run).journal.path.parent
        video = (folder / item.video).resolve() if item.video else None
        images = [(folder / name).resolve() for name in (item.image, *item.images) if name]
        return {
            "study": study.name,
            "at": at,
            "number": at + 1,
            "total": len(order),
            "done": len(given),
            "item": item.model_dump(include={"question", "options", "answer", "point", "start_s"}),
            "media": self._media.shown(video, images, item.captions),
            "ratings": given.get(order[at]),
        }

    def rate(self, request: Ratings) -> dict[str, Any]:
        study = self._started(request.run)
        if study.name != request.study or request.at >= len(study.items):
            raise Refusal("A new sample has been drawn. Reload the page.")
        item, ratings = _order(study, request.by)[request.at], request.model_dump(include={*SCALES})
        self._log(request.run).rate(request.by, study, item, ratings)
        return {}

    def results(self, request: ResultsRequest) -> dict[str, Any]:
        from scenebench.review.study_results import results

        study, run = self._started(request.run), self._scored(request.run)
        return results(study, run, attentive_only=request.attentive_only)

    def plot(self, request: ResultsRequest) -> bytes:
        from scenebench.review.study_results import plot_pdf

        return plot_pdf(self.results(request))

    def _subject(self, asked: str) -> str:
        if asked or not (run := self._runs.first_named()):
            return asked or KEYS
        with self._catalogue.current():
            return run if "text" in self._catalogue.values("kind") else KEYS

    def _scored(self, asked: str) -> ScoredRun | None:
        return None if (run := self._subject(asked)) == KEYS else self._runs.scored(run)

    def _log(self, asked: str) -> StudyLog:
        run = self._subject(asked)
        return self._logs(self._catalogue.path if run == KEYS else self._runs.named(run).replies)

    def _samples(self, run: str) -> dict[str, Any]:
        with self._lock:
            log = self._log(run)
            current, studies = log.latest(), [(s, log.study(s)) for s in log.samples()]
        samples = [
            {"study": study.name, "by": entry.by, "at": entry.at, "items": len(study.items)}
            | {"ratings": sum(map(len, study.ratings.values()))}
            for entry, study in studies
        ]
        return {"samples": samples, "current": current and current.name}

    def _latest(self, run: str) -> Study | None:
        with self._lock:
            return self._log(run).latest()

    def _started(self, run: str) -> Study:
        if (study := self._latest(run)) is None:
            path = self._log(run).journal.path
            raise SceneBenchError(f"{path}: no study has been started. Draw a sample in Study.")
        return study


def study_results(questions: Path, named: Sequence[Run]) -> dict[str, Any]:
    """Return the study's results on the first run's answers, or else on the set's own keys."""
    catalogue = Catalogue(questions)
    runs = KnownRuns(catalogue, named)
    return StudyMode(catalogue, runs, ServedMedia()).results(ResultsRequest())


def _item(drawn: Drawn, folder: Path) -> StudyItem:
    shown, seen = drawn.shown, drawn.seen
    answer = f"{answer_text(shown)} {shown.unit or ''}".strip()
    video, marks = video_of(seen), evidence_marks(seen)
    frame, fps = marks[0]["best"] if marks else None, video_info(video).fps
    names = [relative_path(path, folder) if path else None for path in (video, seen.image)]
    start_s = round((frame + 0.5) / fps, 3) if frame and fps else 0.0
    return StudyItem(
        id=shown.id,
        question=shown.question,
        answer=answer,
        options=shown.options,
        control=drawn.control,
        scene=seen.scene,
        video=names[0],
        image=names[1],
        images=tuple(relative_path(path, folder) for path in seen.images),
        captions=captions_of(seen),
        point=tuple(np.asarray(shown.answer, float)) if is_pointing(shown) else (),
        start_s=start_s,
    )


def _order(study: Study, rater: str) -> list[int]:
    """Return each rater's own, so that tiredness falls evenly, but a scene at a time."""
    random = Random(f"{study.name} {person_key(rater)}")
    numbers = random.sample(range(len(study.items)), len(study.items))
    scenes = list(dict.fromkeys(study.items[number].scene for number in numbers))
    return sorted(numbers, key=lambda number: scenes.index(study.items[number].scene))
