"""The Verify mode: a question with its key, evidence and audit flags, and a person's verdict."""

import re
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from scenebench.core.geometry import Bool
from scenebench.core.questions import Question
from scenebench.io.corrections import STAMP_FIELD, twin_tour_of
from scenebench.io.journal import locked, own_entries
from scenebench.io.questions import RowError
from scenebench.io.verdicts import EDITABLE, ReviewStatus, Verdict, content_digest, edited
from scenebench.qa_gen.audit.flags import CAUTIONS, FAULTS
from scenebench.review.auditing import Auditor
from scenebench.review.catalogue import Catalogue, ListMove, SignedRequest, around, moved
from scenebench.review.media import ServedMedia, evidence_view, video_view
from scenebench.review.plausible import check_edit
from scenebench.review.refusals import EditConflict, Refusal

_FILTERS = ("type", "scene", "source")
_MEANINGS = FAULTS | CAUTIONS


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
    def __init__(self, catalogue: Catalogue, media: ServedMedia, auditor: Auditor) -> None:
        self._catalogue, self._media, self._auditor = catalogue, media, auditor
        # So that another server cannot write between a check and its entry.
        self._lock_file = catalogue.path.with_name(f".{catalogue.path.stem}.verdicts.lock")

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
        return view | {"question": details | evidence_view(question, self._media)}

    def footage(self, request: QuestionRequest) -> dict[str, Any]:
        with self._catalogue.current(request.id):
            question = self._catalogue.original(self._catalogue.place_of(request.id))
        return video_view(question, self._media)

    def decide(self, request: VerdictRequest) -> dict[str, Any]:
        """Log a verdict. The reply names any that was made meanwhile, and is overruled."""
        verdicts = self._catalogue.verdicts
        with locked(self._lock_file), self._catalogue.current(request.id):
            original = self._catalogue.original(self._catalogue.place_of(request.id))
            if content_digest(original) != request.digest:
                raise EditConflict("Not saved: this question has been written again.")
            before, _, last, _ = verdicts.standing(original)
            is_unseen = (last and last.entry) != request.after
            if is_unseen:
                _check_unseen(request, last, verdicts.entries.get(request.after or ""))
            after = _edited(before, request.changes)
            check_edit(before, after, _changes(before, after))
            changes, verdict = _changes(original, after), request.verdict
            if verdict != "reject":
                verdict = "edit" if changes else "accept"
            fields = {"id": original.id, "digest": request.digest, "verdict": verdict}
            twin = twin_tour_of(original)
            optional = {
                "changes": changes,
                "note": request.note.strip(),
                STAMP_FIELD: request.stamp,
                "twin_corrections": twin and verdicts.corrections(twin).stamp,
            }
            verdicts.journal.append(request.by, fields | {k: v for k, v in optional.items() if v})
        is_overruled = last and is_unseen and last.verdict != verdict
        return {"overruled": _entry(last) if last and is_overruled else None}

    def undo(self, request: SignedRequest) -> dict[str, Any]:
        """Take back a person's last verdict on a question that is still in the set.

        The reply names any later verdict on that question, which stands.
        """
        catalogue, verdicts = self._catalogue, self._catalogue.verdicts
        with locked(self._lock_file), catalogue.current():
            for entry in own_entries(verdicts.entries.values(), request.by):
                place = catalogue.places.get(entry.id)
                history = [] if place is None else verdicts.history(catalogue.original(place))
                if entry in history:
                    verdicts.journal.append(request.by, {"undo": entry.entry})
                    stands = None if history[-1] == entry else _entry(history[-1])
                    return {"id": entry.id, "verdict": entry.verdict, "stands": stands}
        raise Refusal(f"{request.by} has no verdict to undo in this set.")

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
        question, status, verdict, stale_because = verdicts.standing(original)
        finding, tour = self._auditor.flagged.get(question.id), question.tour
        names = ("id", "kind", "scene", "type", "source", "needs_review", *EDITABLE)
        return {name: getattr(question, name) for name in names} | {
            "status": status,
            "digest": content_digest(original),
            "after": verdict and verdict.entry,
            "tour": tour and str(tour),
            "stamp": tour and verdicts.corrections(tour).stamp,
            "staleBecause": stale_because,
            "twin": self._twin(question),
            "original": _changes(question, original),
            "history": [_entry(entry) for entry in verdicts.history(original)],
            "flags": [
                {"name": flag, "cause": cause, "isFault": flag in FAULTS}
                for flag, cause in (finding.flags.items() if finding else ())
            ],
        }

    def _twin(self, question: Question) -> dict[str, Any] | None:
        """Return the other question of its pair."""
        both = map(self._catalogue.standing, self._catalogue.by_pair.get(question.pair or "", ()))
        for other, status, *_ in (one for one in both if one.question.id != question.id):
            names = ("id", "scene", "kind", "answer", "options", "unit")
            return {name: getattr(other, name) for name in names} | {"status": status}
        return None


def _check_unseen(request: VerdictRequest, last: Verdict | None, shown: Verdict | None) -> None:
    """Refuse a verdict that would overrule a rejection or an edit that its author has not seen."""
    by = (last and last.by) or "someone"
    if last and last.verdict == "reject" and request.verdict != "reject":
        raise EditConflict(f"Not saved: {by} has just rejected this question.")
    if (last.changes if last else {}) != (shown.changes if shown else {}):
        raise EditConflict(f"Not saved: {by} has just changed this question.")


def _edited(original: Question, changes: dict[str, Any]) -> Question:
    try:
        return edited(original, changes)
    except RowError as error:  # which is worded for a file
        plain = re.sub(r'^(?:the )?"(\w+)"', r"The \1", str(error)).replace(
            'in "unit"', "beside it"
        )
        raise Refusal(plain) from None


def _changes(before: Question, after: Question) -> dict[str, Any]:
    changes = {n: getattr(after, n) for n in EDITABLE if getattr(after, n) != getattr(before, n)}
    if "reasoning" in changes:
        changes["reasoning"] = [asdict(step) for step in after.reasoning]
    return changes


def _entry(entry: Verdict) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in ("by", "at", "verdict", "note")}
