"""A question set and its runs in memory, kept up to date, and paged through by the browser."""

import logging
import pickle
import threading
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, StringConstraints

from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import unreadable
from scenebench.core.geometry import Bool, Int64
from scenebench.core.questions import Question, Reply
from scenebench.io.corrections import twin_tour_of
from scenebench.io.documents import without_cycle_collection
from scenebench.io.questions import iter_questions, iter_replies
from scenebench.io.runs import RUN_FILE, Run, open_run
from scenebench.io.verdicts import ReviewedQuestion, ReviewStatus, Verdicts
from scenebench.review.refusals import Refusal
from scenebench.scoring.settings import ScoreSettings

STATUSES: tuple[ReviewStatus, ...] = get_args(ReviewStatus)
FACETS = ("type", "scene", "source", "kind")
_READ_AT_ONCE = 1000
_PAUSE_S = 1.5
_BATCH = 20  # questions that a request may have to wait for

ListMove = Literal["here", "next", "previous", "pending", "first", "last"]
"""`pending` is the next one that is still to be done."""

_ROWS_BEFORE, _ROWS_AFTER = 20, 40


class Catalogue:
    """A question set in memory, indexed by place in its file. Use it only inside `current`.

    A large file is read in the background, so that work can start on its first questions.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with without_cycle_collection():
            self.verdicts = Verdicts(path)
        self.version = 0  # grows with every change
        self._resume_at = 0.0
        self._guard = threading.Condition()
        with self._guard:
            self._start_reading()

    @contextmanager
    def current(self, as_far_as: str | None = None) -> Iterator[None]:
        """Take in what has changed on the disk, and keep other threads out.

        It waits for the whole file, or only for the question with this id; "" is the first.
        """
        with self._guard:
            if file_version(self.path) != self._file_version:
                self._start_reading()
            self._guard.wait_for(
                lambda: not self.is_reading or as_far_as == "" or as_far_as in self.places
            )
            if self._fault:
                raise SceneBenchError(self._fault)
            self._take_in_logs()
            yield

    def record(self, tour: Path, causes: Mapping[str, str]) -> None:
        """Log what the audit has found of a tour's doubts."""
        self.verdicts.rechecks(tour).record(causes)
        self._update(self.by_tour.get(tour, ()))

    def give_way(self) -> None:
        """Pause the reading while a page opens, which would otherwise share the interpreter."""
        self._resume_at = time.monotonic() + _PAUSE_S

    def __len__(self) -> int:
        return len(self._packed)

    def place_of(self, id: str) -> int:
        if id not in self.places:
            raise Refusal("The set has been written again without this question. Reload the page.")
        return self.places[id]

    def original(self, place: int) -> Question:
        question: Question = pickle.loads(self._packed[place])
        return question

    def standing(self, place: int) -> ReviewedQuestion:
        return self.verdicts.standing(self.original(place))

    def with_status(self, *statuses: ReviewStatus) -> Bool:
        return np.isin(np.array(self._statuses), [STATUSES.index(status) for status in statuses])

    def in_use(self) -> Bool:
        return ~self.with_status("rejected", "stale")

    def needing_review(self) -> Bool:
        """Return which questions were written with `needs_review`."""
        return np.array(self._needs_review, bool)

    def column(self, facet: str) -> Int64:
        """Return a number for each question, which those with the same value share."""
        return np.array(self._columns[facet])

    def counts(self) -> dict[ReviewStatus, int]:
        counts = np.bincount(np.array(self._statuses), minlength=len(STATUSES)).tolist()
        return dict(zip(STATUSES, counts, strict=True))

    def values(self, facet: str) -> dict[str, int]:
        """Return each value that the set has, with its number of questions."""
        counts = zip(self._codes[facet], np.bincount(self.column(facet)).tolist(), strict=True)
        return {value: count for value, count in sorted(counts) if value}

    def matching(self, wanted: Mapping[str, str], words: str = "") -> Bool:
        """Return which questions have these values, and these words in their id or text."""
        found = np.ones(len(self), bool)
        for facet, value in wanted.items():
            if value:
                found &= self.column(facet) == self._codes[facet].get(value, -1)
        for word in words.casefold().split():
            found &= np.array([word in text for text in self._texts])
        return found

    def _take_in_logs(self) -> None:
        verdicts = self.verdicts
        judged = [self.places[id] for id in verdicts.refresh() if id in self.places]
        self._update(judged)
        for question in map(self.original, judged):
            if question.tour and (
                verdicts.was_edited(question.id) or verdicts.open_doubt(question)
            ):
                self.changed_tours.add(question.tour)
        for tour, dependents in self._resting_on.items():
            corrections = verdicts.corrections(tour)
            if is_corrected := corrections.refresh():
                self.changed_tours |= dependents
            rechecked = [
                t for t in dependents if corrections.stamp and verdicts.rechecks(t).refresh()
            ]
            if is_corrected or rechecked:
                self._update(place for dependent in dependents for place in self.by_tour[dependent])

    def _start_reading(self) -> None:
        version, questions = file_version(self.path), iter_questions(self.path)
        if not (first := list(islice(questions, _READ_AT_ONCE))):
            raise SceneBenchError(
                f"{self.path}: has no questions. Write some with scenebench questions."
            )
        # As objects, 100,000 questions with their evidence would take most of a gigabyte.
        self._packed: list[bytes] = []
        self._texts: list[str] = []
        self._statuses, self._needs_review = array("b"), array("b")
        self._columns = {facet: array("q") for facet in FACETS}
        self._codes: dict[str, dict[str, int]] = {facet: {} for facet in FACETS}
        self.places: dict[str, int] = {}
        self.by_tour: dict[Path, list[int]] = {}
        self.by_pair: dict[str, list[int]] = {}
        self._resting_on: dict[Path, set[Path]] = {}  # tours whose questions need a tour's scene
        self.changed_tours: set[Path] = set()  # since the audit last took them
        self._file_version: object = None
        self._fault, self._source = "", questions
        self._add(first)
        self._file_version, self.is_reading = version, len(first) == _READ_AT_ONCE
        if self.is_reading:
            threading.Thread(target=self._read_on, args=[questions], daemon=True).start()

    def _read_on(self, questions: Iterator[Question]) -> None:
        fault = ""
        try:
            while batch := list(islice(questions, _BATCH)):
                with self._guard:
                    if self._source is not questions:
                        return
                    self._add(batch)
                time.sleep(max(0, self._resume_at - time.monotonic()))
        except SceneBenchError as error:
            logging.getLogger(__name__).warning("%s", fault := str(error))
        finally:
            with self._guard:
                if self._source is questions:
                    self.is_reading, self._fault = False, fault
                self._guard.notify_all()

    def _add(self, questions: list[Question]) -> None:
        for question in questions:
            standing, place = self.verdicts.standing(question), len(self)
            self._packed.append(pickle.dumps(question))
            self._texts.append(_searched(standing.question))
            self._statuses.append(STATUSES.index(standing.status))
            self._needs_review.append(question.needs_review)
            self.places[question.id] = place
            if question.tour:
                self.by_tour.setdefault(question.tour, []).append(place)
                self.changed_tours.add(question.tour)
                for tour in filter(None, (question.tour, twin_tour_of(question))):
                    self._resting_on.setdefault(tour, set()).add(question.tour)
            if question.pair:
                self.by_pair.setdefault(question.pair, []).append(place)
            for facet, known in self._codes.items():
                self._columns[facet].append(known.setdefault(_value(question, facet), len(known)))
        self.version += 1
        self._guard.notify_all()

    def _update(self, places: Iterable[int]) -> None:
        for place in places:
            standing = self.standing(place)
            self._statuses[place] = STATUSES.index(standing.status)
            self._texts[place] = _searched(standing.question)
            self.version += 1


def file_version(path: Path) -> tuple[int, int]:
    try:
        stat = path.stat()
    except OSError as error:
        raise unreadable(path, error) from error
    return stat.st_size, stat.st_mtime_ns


def _value(question: Question, facet: str) -> str:
    if facet == "scene":
        return question.scene or (question.tour.name if question.tour else "")
    return getattr(question, facet) or (question.kind if facet == "type" else "")


def _searched(question: Question) -> str:
    return f"{question.id} {question.question}".casefold()


@dataclass(frozen=True, eq=False)
class ScoredRun:
    run: Run
    marks: dict[str, dict[str, Any]]  # by question id: parsed, score, status and any judge's mark
    judge: str | None
    _packed: dict[str, bytes]

    def reply(self, id: str) -> Reply | None:
        return pickle.loads(self._packed[id]) if id in self._packed else None


class KnownRuns:
    """The runs that were named, then those beside them or in runs/ beside the questions."""

    def __init__(self, catalogue: Catalogue, named: Sequence[Run]) -> None:
        self._catalogue, self._named = catalogue, named
        self._lock = threading.Lock()

    def all(self) -> dict[str, Run]:
        """Return the runs, by a key that does not tell a rater whose run it is."""
        questions, runs = self._catalogue.path.resolve(), list(self._named)
        for folder in (*(run.folder.resolve().parent for run in runs), questions.parent / "runs"):
            for record in sorted(folder.glob(f"*/{RUN_FILE}")):
                with suppress(SceneBenchError):
                    run = open_run(record)
                    if run.questions.resolve() == questions and run.replies.is_file():
                        runs.append(run)
        return {_run_key(run): run for run in runs}

    def first_named(self) -> str | None:
        return next(map(_run_key, self._named), None)

    def named(self, key: str) -> Run:
        if (run := self.all().get(key)) is None:
            raise Refusal("That run is no longer there. Reload the page.")
        return run

    def scored(self, key: str) -> ScoredRun:
        run = self.named(key)
        with self._catalogue.current():
            files = sorted(run.folder.glob(f"{run.replies.stem}.*"))  # with any judge's marks
            version = (self._catalogue, self._catalogue.version, *map(file_version, files))
        with self._lock:
            return _scored(run.folder, version)


def _run_key(run: Run) -> str:
    return json_digest(str(run.folder.resolve()))


def run_label(run: Run) -> str:
    folder, maker = run.folder.resolve().name, " · ".join(filter(None, (run.agent, run.model)))
    return folder if maker in ("", folder) else f"{maker} ({folder})"


@lru_cache(maxsize=4)
def _scored(folder: Path, version: object) -> ScoredRun:
    from scenebench.scoring.score import score

    run = open_run(folder)
    scores = score(run, ScoreSettings(meteor="stems"))
    rows = list(scores.question_rows())
    if judged := scores.score_table.statistics.get("judge"):
        for row, mark in zip(judged.rows.tolist(), judged.values[:, 0].tolist(), strict=True):
            rows[row]["judge"] = int(mark)
    packed = {reply.id: pickle.dumps(reply) for reply in iter_replies(run.replies)}
    return ScoredRun(run, {row["id"]: row for row in rows}, scores.method["judge"], packed)


class SignedRequest(BaseModel):
    """A request that is made in a person's name."""

    by: Annotated[
        str,
        StringConstraints(pattern=r"\S", max_length=80),
        AfterValidator(lambda name: " ".join(name.split())),
    ]


def moved(listed: Bool, pending: Bool, at: int | None, move: ListMove) -> int | None:
    """Return the place that a move leads to. From nowhere, that is the first pending one."""
    places = np.flatnonzero(listed)
    if not len(places):
        return None
    if at is None and move not in ("first", "last"):
        at, move = -1, "pending"
    if move == "pending" and len(waiting := np.flatnonzero(listed & pending)):
        return int(waiting[np.searchsorted(waiting, at or 0, "right") % len(waiting)])
    before, after = (int(np.searchsorted(places, at or 0, side)) for side in ("left", "right"))
    ranks = {"here": before, "previous": before - 1, "first": 0, "last": len(places)}
    return int(places[np.clip(ranks.get(move, after), 0, len(places) - 1)])


def around(listed: Bool, place: int) -> tuple[int, list[int]]:
    """Return a place's number in the list, from 1, and the places to show with it."""
    places = np.flatnonzero(listed)
    rank = int(np.searchsorted(places, place))
    return rank + 1, places[max(0, rank - _ROWS_BEFORE) : rank + _ROWS_AFTER].tolist()
