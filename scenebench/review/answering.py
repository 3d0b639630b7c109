"""Answer: a person is asked as a model would be, and the answers are a run like any other."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import relative_path, write_json
from scenebench.core.geometry import Int64
from scenebench.core.questions import Outcome, Reply, answer_form
from scenebench.io.journal import locked, person_key, sync
from scenebench.io.questions import iter_replies, write_replies
from scenebench.io.runs import (
    FORMAT,
    REPLIES_FILE,
    RUN_FILE,
    is_to_other_wording,
    open_run,
    wording_digest,
)
from scenebench.review.catalogue import Catalogue, ListMove, SignedRequest, moved
from scenebench.review.media import ServedMedia
from scenebench.review.plausible import check_answer, is_pointing
from scenebench.review.refusals import Refusal
from scenebench.scoring.parsing.answers import read_answer

_NOTE = "A person answered, with the whole video and no limit on time."


class AnswerTurn(SignedRequest):
    at: int | None = Field(None, ge=0, lt=1 << 31)  # in the order of asking
    move: ListMove = "here"


class AnswerRequest(SignedRequest):
    at: int = Field(ge=0)
    wording: str
    reply: str = Field(max_length=10_000)  # empty for one who cannot tell


class AnswerMode:
    """The Answer mode. It sends only a question's `Task`, which has no field for the key."""

    def __init__(self, catalogue: Catalogue, media: ServedMedia) -> None:
        self._catalogue, self._media = catalogue, media

    def view(self, request: AnswerTurn) -> dict[str, Any]:
        catalogue, folder = self._catalogue, self._folder(request.by)
        with catalogue.current():
            order, answered = self._order(), np.zeros(len(catalogue), bool)
            replies = {}
            for id, reply in _replies(folder).items():
                place = catalogue.places.get(id)
                if place is not None and not self._is_outdated(reply, place):
                    answered[place], replies[id] = True, reply.reply
            listed, answered = catalogue.in_use()[order], answered[order]
            at = moved(listed, ~answered, request.at, request.move)
            done = int((listed & answered).sum())
            view = {"total": int(listed.sum()), "done": done, "run": done and f"runs/{folder.name}"}
            if at is None:
                return view
            question = catalogue.standing(order[at]).question
        task = question.task()
        return view | {
            "at": at,
            "number": int(listed[: at + 1].sum()),
            "task": {name: getattr(task, name) for name in ("kind", "question", "options", "unit")},
            "form": answer_form(task),
            "wording": wording_digest(task),
            "media": self._media.of(question),
            "isPointing": is_pointing(question),
            "reply": replies.get(task.id),
        }

    def answer(self, request: AnswerRequest) -> dict[str, Any]:
        catalogue, folder, text = self._catalogue, self._folder(request.by), request.reply.strip()
        with catalogue.current():
            place = self._order()[request.at % len(catalogue)]
            question = catalogue.standing(place).question
        task = question.task()
        if wording_digest(task) != request.wording:
            raise Refusal("This question has just been changed. Reload the page.")
        if text:
            if (parsed := read_answer(task, text)) is None:
                raise Refusal(f"That cannot be read. Answer with {answer_form(task)}.")
            check_answer(question, parsed)
        if text and task.kind == "number":  # in the unit asked for, which every protocol reads
            text = np.format_float_positional(float(str(parsed)), 9, trim="-")
        outcome: Outcome = "ok" if text else "refused"
        reply = Reply(task.id, text, outcome, extra={"inputs": {"question": request.wording}})
        with locked(folder / ".lock"):
            replies = _replies(folder) | {task.id: reply}
            record = {
                "format": FORMAT,
                "agent": "human",
                "model": open_run(folder).model if (folder / RUN_FILE).exists() else request.by,
                "questions": relative_path(catalogue.path, folder),
                "notes": [_NOTE],
                "question_ids_asked": list(replies),
            }
            write_replies(folder / REPLIES_FILE, replies.values())
            write_json(folder / RUN_FILE, record)
            for path in (folder / REPLIES_FILE, folder / RUN_FILE, folder):
                sync(path)
        return {}

    def _order(self) -> Int64:
        """Shuffled, with each scene spread evenly, so that any first part is a fair sample."""
        scenes, random = self._catalogue.column("scene"), np.random.default_rng(0)
        grouped = np.lexsort([random.random(len(scenes)), scenes])
        own, sizes = scenes[grouped], np.bincount(scenes)
        ranks = np.arange(len(own)) - (np.cumsum(sizes) - sizes)[own]
        return grouped[np.argsort((ranks + random.random(len(own))) / sizes[own])]

    def _is_outdated(self, reply: Reply, place: int) -> bool:
        return is_to_other_wording(reply, self._catalogue.standing(place).question)

    def _folder(self, name: str) -> Path:
        """Return a person's run, which keeps the spelling of their name that they began with."""
        questions, key = self._catalogue.path, person_key(name)
        start = "-".join(["human", *re.findall(r"[^\W_]+", key[:24]), ""])

        def folder_of(spelling: str) -> Path:
            digest = json_digest([spelling, questions.name])[:6]
            return questions.parent / "runs" / f"{start}{digest}"

        for record in sorted(questions.parent.glob(f"runs/{start}*/{RUN_FILE}")):
            with suppress(SceneBenchError):
                spelling = open_run(record).model or ""
                if person_key(spelling) == key and folder_of(spelling) == record.parent:
                    return record.parent
        return folder_of(name)


def _replies(folder: Path) -> dict[str, Reply]:
    path = folder / REPLIES_FILE
    return {reply.id: reply for reply in iter_replies(path)} if path.is_file() else {}
