"""Keeping calls cheap: the reply cache, and the token budget.

The cache is a file for each request, written beside its place and renamed, which is atomic on NFS
too. Two writers of one name hold replies to the same request, so no lock is needed.
"""

import dataclasses
import hashlib
import json
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json, write_json
from scenebench.models.interface import Completion, Message, Picture, Schema, Tool, ToolCall

_log = logging.getLogger(__name__)


def request_digest(
    model: object, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool] = ()
) -> str:
    """Digest a request. `model` is any JSON that names the model and its settings."""
    turns = [(message.role, list(map(_named, message.parts))) for message in messages]
    request = [model, turns, schema]
    if tools:
        calls = [(call.name, call.arguments) for message in messages for call in message.calls]
        results = [text for message in messages for _, text in message.results]
        request += [[tool.as_function() for tool in tools], calls, results]
    return hashlib.sha256(json.dumps(request, default=dict).encode()).hexdigest()


def _named(part: str | Picture) -> str | list[str]:
    if isinstance(part, str):
        return part
    return [part.digest, part.depth.digest] if part.depth else [part.digest]


class ReplyCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser()
        self._has_warned = False
        self._latest: dict[str, str] = {}

    def get(self, digest: str) -> Completion | None:
        try:
            fields = json.loads(self._path(digest).read_bytes()) | {"cached": True}
            calls = tuple(ToolCall(**call) for call in fields.pop("calls", ()))
            return Completion(**fields, calls=calls)
        except (OSError, ValueError, TypeError):
            return None  # absent, or left empty by a machine that lost power

    def put(self, digest: str, completion: Completion) -> None:
        if completion.outcome == "failed":
            return
        try:
            write_json(self._path(digest), dataclasses.asdict(completion), indent=None)
        except SceneBenchError as error:
            # The reply is paid for, so the caller still gets it.
            if not self._has_warned:
                _log.warning("Replies are not being cached. %s", error)
            self._has_warned = True

    def note_served_by(self, model: object, completion: Completion) -> None:
        """Record the checkpoint that now answers to a model's name, which outdates any other's."""
        if completion.served_by and completion.served_by != self._served_by(model):
            self._latest[digest := request_digest(model, (), None)] = completion.served_by
            with suppress(SceneBenchError):
                write_json(self._folder / "served-by" / digest[:32], completion.served_by)

    def is_outdated(self, model: object, completion: Completion) -> bool:
        """Return whether another checkpoint has answered to the model's name since this reply."""
        return self._served_by(model) not in ("", completion.served_by)

    def _served_by(self, model: object) -> str:
        if (digest := request_digest(model, (), None)) not in self._latest:
            self._latest[digest] = ""
            with suppress(SceneBenchError):
                self._latest[digest] = read_json(self._folder / "served-by" / digest[:32])
        return self._latest[digest]

    def _path(self, digest: str) -> Path:
        return self._folder / digest[:2] / f"{digest[2:]}.json"


class TokenBudget:
    """The tokens that have been paid for, against a limit. Replies from the cache are free."""

    def __init__(self, limit: int | None = None, used: int = 0) -> None:
        self.limit, self.used = limit, used
        self._lock = threading.Lock()

    @property
    def is_spent(self) -> bool:
        return self.limit is not None and self.used >= self.limit

    def charge(self, completion: Completion) -> None:
        with self._lock:
            self.used += completion.input_tokens + completion.output_tokens
