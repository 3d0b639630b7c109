"""The Verify mode: a question with its key, evidence and audit flags, and a person's verdict."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Bool
from scenebench.core.questions import Question
from scenebench.io.corrections import STAMP_FIELD
from scenebench.io.verdicts import EDITABLE, ReviewStatus, Verdict, content_digest, edited
from scenebench.qa_gen.audit.flags import CAUTIONS, FAULTS, AuditFinding
from scenebench.review.catalogue import Catalogue, ListMove, SignedRequest, around, moved
from scenebench.review.correcting import described
from scenebench.review.media import ServedMedia, evidence_marks, video_info, video_of, video_view

_FILTERS = ("type", "scene", "source")
_MEANINGS = FAULTS | CAUTIONS


class Auditor:
    """Use it only inside the catalogue's `current`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.flagged: dict[str, AuditFinding] = {}  # by question id
        self._urgent: Path | None = None
        self._checking: Path | None = None
        self._is_running = self._has_failed = False

    def waiting(self) -> set[Path]:
        tours = self._catalogue.changed_tours | set(filter(None, [self._checking]))
        return set() if self._has_failed else tours

    def start(self, first: Path | None) -> None:
        self._urgent = first
        if self.waiting() and not (self._is_running or self._catalogue.is_reading):
            self._is_running = True
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        # It ends when its input does, even if the server is killed, so Ctrl+C need not reach it.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        try:
            with subprocess.Popen(
                command, stdin=pipe, stdout=pipe, env=environment, process_group=0
            ) as worker:
                assert worker.stdin and worker.stdout
                findings: dict[str, AuditFinding] = {}
                while job := self._swap(findings):
                    worker.stdin.write(job)
                    worker.stdin.flush()
                    findings = pickle.load(worker.stdout)
        except (OSError, EOFError, SceneBenchError):
            self._has_failed = True
            logging.getLogger(__name__).warning(
                "The audit has stopped, so flags are missing. scenebench audit may say why."
            )

    def _swap(self, findings: dict[str, AuditFinding]) -> bytes | None:
        """Take one tour's findings, and give the questions of the next."""
        catalogue = self._catalogue
        with catalogue.current():
            for id, finding in findings.items():
                self.flagged.pop(id, None)
                if finding.flags:
                    self.flagged[id] = finding
            tours = catalogue.changed_tours
            self._checking = self._urgent if self._urgent in tours else min(tours, default=None)
            if self._checking is None:
                self._is_running = False
                return None
            tours.remove(self._checking)
            places = catalogue.by_tour[self._checking]
            return pickle.dumps([catalogue.standing(place).question for place in places])


def _work() -> None:
    os.nice(10)
    from scenebench.qa_gen.audit.report import check_questions

    with suppress(EOFError, BrokenPipeError), open(1, "wb", closefd=False) as results:
        while True:
            questions = pickle.load(sys.stdin.buffer)
            try:
                findings = check_questions(questions)
            except SceneBenchError as error:
                findings = {q.id: AuditFinding(q.id, {"unchecked": str(error)}) for q in questions}
            pickle.dump(findings, results)
            results.flush()


if __name__ == "__main__":
    _work()


class QuestionRequest(BaseModel):
    id: str


class ListRequest(BaseModel):
    id: str = ""
    move: ListMove = "here"
    type: str = ""
    scene: str = ""
    source: str = ""
    flag: str = ""  # one of the audit's, "any" or "needs_review"
    status: ReviewStatus | Literal[""] = ""
    words: str = Field(default="", max_length=200)


class VerdictRequest(SignedRequest):
    id: str
    digest: str
    verdict: Literal["accept", "edit", "reject"]
    changes: dict[str, Any] = Field(default_factory=dict)  # to the question as it was shown
    note: str = ""
    # What the page showed: the verdict that stood, and the scene's last correction.
    after: str | None = None
    stamp: str | None = None


class VerifyMode:
    def __init__(self, catalogue: Catalogue, media: ServedMedia) -> None:
        self._catalogue, self._media, self._auditor = catalogue, media, Auditor(catalogue)

    def filters(self, request: BaseModel) -> dict[str, Any]:
        with self._catalogue.current():
            values = {facet: list(self._catalogue.values(facet).items()) for facet in _FILTERS}
        return values | {"flag": list(_MEANINGS)}

    def view(self, request: ListRequest) -> dict[str, Any]:
        catalogue = self._catalogue
        is_plain = (
            request == ListRequest(id=request.id, move=request.move) and request.move != "last"
        )
        with catalogue.current(request.id if is_plain else None):
            listed, pending = self._listed(request), catalogue.with_status("unreviewed", "stale")
            at = catalogue.places.get(request.id)
            if at is not None and request.move == "here":
                listed[at] = True  # it stays on the screen, even if the filters no longer pass it
            place = moved(listed, pending, at, request.move)
            question = None if place is None else catalogue.standing(place).question
            self._auditor.start(question.tour if question else None)
            view = {
                "counts": catalogue.counts(),
                "listed": int(listed.sum()),
                "pending": int((listed & pending).sum()),
                "isReading": catalogue.is_reading,
                "toursToAudit": len(self._auditor.waiting()),
            }
            if place is None or question is None:
                return view
            number, places = around(listed, place)
            view |= {"number": number, "rows": [self._row(place) for place in places]}
            details = self._details(place)
        video = video_of(question)
        details |= {
            "media": self._media.shown(video, question.pictures),
            "fps": video_info(video).fps,
        }
        return view | {"question": details | {"marks": evidence_marks(question)}}

    def footage(self, request: QuestionRequest) -> dict[str, Any]:
        with self._catalogue.current(request.id):
            question = self._catalogue.original(self._catalogue.place_of(request.id))
        return video_view(question, self._media)

    def decide(self, request: VerdictRequest) -> dict[str, Any]:
        """Log a verdict. The reply names any that someone else made meanwhile, now overruled."""
        verdicts = self._catalogue.verdicts
        with self._catalogue.current(request.id):
            original = self._catalogue.original(self._catalogue.place_of(request.id))
            if content_digest(original) != request.digest:
                raise SceneBenchError("This question has been written again. Reload the page.")
            shown = verdicts.journal.entries.get(request.after or "")
            changes = _changes(
                original, edited(original, {**(shown.changes if shown else {}), **request.changes})
            )
            verdict = request.verdict
            if verdict != "reject":
                verdict = "edit" if changes else "accept"
            fields = {"id": original.id, "digest": request.digest, "verdict": verdict}
            optional = {
                "changes": changes,
                "note": request.note.strip(),
                STAMP_FIELD: request.stamp,
            }
            last = next(reversed(verdicts.history(original)), None)
            verdicts.journal.append(request.by, fields | {k: v for k, v in optional.items() if v})
        return {"overruled": _entry(last) if last and last is not shown else None}

    def undo(self, request: SignedRequest) -> dict[str, Any]:
        journal = self._catalogue.verdicts.journal
        with self._catalogue.current(""):
            if (last := journal.last_by(request.by)) is None:
                raise SceneBenchError(f"{request.by} has no verdict to undo.")
            journal.append(request.by, {"undo": last.entry})
        return {"id": last.id, "verdict": last.verdict}

    def _listed(self, request: ListRequest) -> Bool:
        catalogue = self._catalogue
        listed = catalogue.matching({f: getattr(request, f) for f in _FILTERS}, request.words)
        if request.status:
            listed &= catalogue.with_status(request.status)
        if request.flag == "needs_review":
            listed &= catalogue.needing_review()
        elif request.flag:
            findings = self._auditor.flagged.values()
            ids = {finding.id for finding in findings if request.flag in ("any", *finding.flags)}
            flagged = np.zeros(len(catalogue), bool)
            flagged[[catalogue.places[id] for id in ids & catalogue.places.keys()]] = True
            listed &= flagged
        return listed

    def _row(self, place: int) -> dict[str, Any]:
        question, status, *_ = self._catalogue.standing(place)
        return {
            "id": question.id,
            "text": question.question[:200],
            "status": status,
            "isFlagged": question.id in self._auditor.flagged,
            "tour": question.tour and str(question.tour),
        }

    def _details(self, place: int) -> dict[str, Any]:
        verdicts, original = self._catalogue.verdicts, self._catalogue.original(place)
        question, status, verdict, correction = verdicts.standing(original)
        finding, tour = self._auditor.flagged.get(question.id), question.tour
        names = ("id", "kind", "scene", "type", "source", "needs_review", *EDITABLE)
        return {name: getattr(question, name) for name in names} | {
            "status": status,
            "digest": content_digest(original),
            "after": verdict and verdict.entry,
            "tour": tour and str(tour),
            "stamp": tour and verdicts.corrections(tour).stamp,
            "staleBecause": correction and described(correction),
            "original": _changes(question, original),
            "history": [_entry(entry) for entry in verdicts.history(original)],
            "flags": [
                {"name": flag, "cause": cause, "isFault": flag in FAULTS}
                for flag, cause in (finding.flags.items() if finding else ())
            ],
        }


def _changes(before: Question, after: Question) -> dict[str, Any]:
    changes = {n: getattr(after, n) for n in EDITABLE if getattr(after, n) != getattr(before, n)}
    if "reasoning" in changes:
        changes["reasoning"] = [asdict(step) for step in after.reasoning]
    return changes


def _entry(entry: Verdict) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in ("by", "at", "verdict", "note")}
