"""NAME.verdicts.jsonl: what people have decided about the questions in NAME.jsonl, which stays.

Whatever uses a question set reads it through `reviewed_questions`.
"""

import copy
import functools
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from scenebench.core.digests import fingerprint
from scenebench.core.errors import file_error
from scenebench.core.questions import Question
from scenebench.io.corrections import Corrections, first_to_touch, stamp_of, twin_tour_of
from scenebench.io.journal import Journal, JournalEntry
from scenebench.io.provenance import Fingerprints
from scenebench.io.questions import RowError, iter_questions, question_from_row, question_row
from scenebench.io.rechecks import Doubt, Rechecks
from scenebench.io.records import Text

FORMAT = "scenebench.verdict/1"
EDITABLE = ("question", "options", "answer", "unit", "reasoning")
VERIFIED_FIELD = "verified"

ReviewStatus = Literal["unreviewed", "accepted", "edited", "rejected", "stale"]


class Verdict(JournalEntry):
    FORMAT = FORMAT
    id: Text = ""
    verdict: Literal["accept", "edit", "reject"] | None = None
    digest: Text | None = None  # of the question's content; left out of lines written by hand
    changes: dict[str, Any] = Field(default_factory=dict)
    note: Text | None = None
    corrections: Text | None = None  # the last entry of the scene's corrections at the time
    twin_corrections: Text | None = None  # and of its twin's, for a question about both

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.undo or (self.id and self.verdict)):
            raise ValueError('"id" or "verdict" is missing. Add it')
        return self


class ReviewedQuestion(NamedTuple):
    question: Question  # with any edits
    status: ReviewStatus
    verdict: Verdict | None = None
    stale_because: str | None = None


def reviewed_questions(
    path: Path | str,
    *,
    verified_only: bool = False,
    left_out: dict[str, str] | None = None,
    may_be_outdated: bool = False,
) -> Iterator[Question]:
    """Yield the set as review has left it: edits are in, and rejected and stale questions are out.

    `left_out` is given the reason for each id that is left out. A question whose scene or video
    has changed since it was written is an error, unless it `may_be_outdated`.
    """
    verdicts, fingerprints = Verdicts(path := Path(path)), Fingerprints()
    # The page's verdicts outlive their questions as a matter of course, but these may be misspelt.
    entries = verdicts.journal.entries.values()
    by_hand = {e.id: e for e in entries if not (e.digest or e.undo)}
    for original in iter_questions(path):
        by_hand.pop(original.id, None)
        question, status, *_ = verdicts.standing(original)
        is_out = status in ("rejected", "stale")
        if not is_out and (is_verified(question) or not verified_only):
            if not may_be_outdated:
                fingerprints.check(question, path)
            yield question
        elif left_out is not None:
            left_out[question.id] = status if is_out else "not verified"
    if by_hand:
        id, entry = next(iter(by_hand.items()))
        fault = file_error(
            entry.place, f"{path.name} has no question {id!r}", "The verdict is ignored."
        )
        logging.getLogger(__name__).warning("%s", fault)


def is_verified(question: Question) -> bool:
    """Return whether a person has accepted it, here or in the set that it was exported from."""
    return question.extra.get(VERIFIED_FIELD) is True


def reasons_text(left_out: Mapping[str, str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in Counter(left_out.values()).items())


def verdicts_path(questions: Path) -> Path:
    return questions.with_name(f"{questions.stem}.verdicts.jsonl")


def _borrowed(path: Path) -> list[Verdict]:
    """Return the verdicts in another set's file that can apply to any set.

    One that was written by hand has only an id, so it applies only if its own set is gone.
    """
    stem = path.name.removesuffix(".verdicts.jsonl")
    has_set = any(path.with_name(stem + suffix).exists() for suffix in (".jsonl", ".json", ".csv"))
    return [e for e in Journal(path, Verdict).read() if e.digest or e.undo or not has_set]


class Verdicts:
    def __init__(self, questions: Path) -> None:
        self.journal = Journal(verdicts_path(questions), Verdict)
        self.corrections = functools.cache(Corrections)  # by tour
        self.rechecks = functools.cache(Rechecks)
        self.entries: dict[str, Verdict] = {}  # with those of the folder's other sets
        self._by_id: defaultdict[str, list[Verdict]] = defaultdict(list)
        self._undone: set[str] = set()
        # A verdict is on a question's content, so it holds in a renamed or copied set too.
        for path in sorted(questions.parent.glob("*.verdicts.jsonl")):
            if path != self.journal.path:
                self._add(_borrowed(path))
        self.refresh()

    def refresh(self) -> set[str]:
        """Read what anyone has added, and return the ids of the questions that it concerns."""
        self._add(fresh := self.journal.read())
        return {self.entries.get(entry.undo or "", entry).id for entry in fresh} - {""}

    def _add(self, entries: Iterable[Verdict]) -> None:
        for entry in entries:
            self.entries[entry.entry] = entry
            if entry.undo:
                self._undone.add(entry.undo)
            else:
                self._by_id[entry.id].append(entry)

    def without_verdicts(self) -> Self:
        """Return a view in which nothing has been judged, with the same corrections."""
        view = copy.copy(self)
        view._by_id = defaultdict(list)
        return view

    def history(self, question: Question) -> list[Verdict]:
        """The verdicts on this very content that have not been undone. The last one stands."""
        if not (entries := self._by_id.get(question.id)):
            return []
        digest = content_digest(question)
        return [
            entry
            for entry in entries
            if entry.entry not in self._undone and entry.digest in (None, digest)
        ]

    def standing(self, question: Question) -> ReviewedQuestion:
        question, verdict = self._as_judged(question)
        if verdict and verdict.verdict == "reject":
            return ReviewedQuestion(question, "rejected", verdict)
        if question.tour and (doubt := self._doubt(question, verdict)):
            cause = self.rechecks(question.tour).causes.get(doubt.name)
            if cause is None and (entry := first_to_touch(question, doubt.corrections)):
                cause = f"it may depend on a correction that was made or undone: {entry}"
            if cause:
                return ReviewedQuestion(question, "stale", verdict, cause)
        if verdict is None:
            return ReviewedQuestion(question, "unreviewed")
        extra = {**question.extra, VERIFIED_FIELD: True}
        question = replace(question, needs_review=False, extra=extra)
        return ReviewedQuestion(question, "edited" if verdict.changes else "accepted", verdict)

    def open_doubt(self, question: Question) -> Doubt | None:
        """Return what the audit has yet to look at, if its scene has been corrected."""
        if question.tour and (doubt := self._doubt(*self._as_judged(question))):
            return None if doubt.name in self.rechecks(question.tour).causes else doubt
        return None

    def _as_judged(self, question: Question) -> tuple[Question, Verdict | None]:
        """Return it with its edits, and the verdict that stands."""
        if not (history := self.history(question)):
            return question, None
        # The page repeats the edits in each verdict. A line that is written by hand need not.
        stating = (v for v in reversed(history) if v.digest or "changes" in v.model_fields_set)
        editing = next(stating, history[-1])
        try:
            question = edited(question, editing.changes)
        except RowError as error:
            cause = str(error).rstrip(".")
            raise file_error(editing.place, cause, "Correct or delete the line.") from None
        if editing is history[-1]:
            return question, editing
        return question, history[-1].model_copy(update={"changes": editing.changes})

    def _doubt(self, question: Question, verdict: Verdict | None) -> Doubt | None:
        own, twin = self.corrections(question.tour), twin_tour_of(question)
        stamps = stamp_of(question), verdict and verdict.corrections
        made = own.since(*stamps)
        if twin:
            made = [*made, *self.corrections(twin).since(verdict and verdict.twin_corrections)]
        if question.family == "camera":  # which rests on no label
            made = [entry for entry in made if entry.action == "scale" and question.unit]
        if not made:
            return None
        then = own.latest(*stamps)
        name = fingerprint(content_digest(question), then, [entry.entry for entry in made])
        return Doubt(name, question, made, then, own.stamp or "")

    def was_edited(self, id: str) -> bool:
        """Return whether it was ever edited, so that a reply may be to another wording."""
        return any(verdict.changes for verdict in self._by_id.get(id, ()))


def edited(question: Question, changes: Mapping[str, Any]) -> Question:
    """Apply changes, which are fields as in a question file and are checked like those."""
    if not changes:
        return question
    for name in changes.keys() - EDITABLE:
        raise RowError(f'"{name}" cannot be edited. Change only {", ".join(EDITABLE)}.')
    bare = replace(question, tour=None, video=None, image=None, images=(), evidence={})
    row = question_row(bare, Path())
    read = question_from_row({**row, **changes}, Path())
    return replace(question, **{name: getattr(read, name) for name in EDITABLE})


def content_digest(question: Question) -> str:
    """Digest all that a reviewer judges. Moving the files does not change it."""
    steps = [astuple(step) for step in question.reasoning]
    asked = [question.kind, question.question, question.options, question.answer, question.unit]
    grounds = [question.scene, question.objects, sorted(question.evidence.items()), steps]
    pictures = [path and path.name for path in (question.image, *question.images)]
    return fingerprint(json.dumps([*asked, *grounds, *pictures]))
