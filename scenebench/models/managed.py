"""What is the same for every service: the cache, the limit on calls at once, and retries."""

import dataclasses
import functools
import logging
import random
import threading
from collections.abc import Sequence
from pathlib import Path
from time import sleep

from scenebench.errors import SceneBenchError
from scenebench.models.adapter import Adapter, RequestError
from scenebench.models.cache import ReplyCache, request_digest
from scenebench.models.interface import Completion, Message, Picture, Schema
from scenebench.models.keys import hide_keys
from scenebench.models.pictures import shrink
from scenebench.models.settings import ModelSettings

_log = logging.getLogger(__name__)

FIRST_WAIT_S, LONGEST_BACKOFF_S = 0.5, 8.0
LONGEST_RETRY_AFTER_S = 600.0
MOST_FAILURES_IN_A_ROW = 20
_LONGEST_ERROR = 400
_SHRUNK_PICTURES_KEPT = 512

_jitter = random.Random()  # leaves the global generator to whoever seeded it


class ManagedModel:
    def __init__(self, adapter: Adapter, settings: ModelSettings, cache: Path | None) -> None:
        self.name = settings.model
        self._adapter, self._settings = adapter, settings
        self._cache = None if cache is None else ReplyCache(cache)
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self._shrink = functools.lru_cache(_SHRUNK_PICTURES_KEPT)(shrink)
        self._has_answered = False
        self._failures_in_a_row = 0

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        if self._cache is None:
            return self._call(messages, schema)
        digest = request_digest([self._settings.record(), self._adapter.identity], messages, schema)
        completion = self._cache.get(digest)
        if completion is None:
            completion = self._call(messages, schema)
            self._cache.put(digest, completion)
        return completion

    def _call(self, messages: Sequence[Message], schema: Schema | None) -> Completion:
        messages = [self._prepared(message) for message in messages]
        # A call keeps its slot while it waits, so a service under strain gets fewer requests.
        with self._slots:
            try:
                completion = self._with_retries(messages, schema)
            except RequestError as error:
                return self._failure(error)
        self._has_answered, self._failures_in_a_row = True, 0
        return dataclasses.replace(
            completion,
            text=_storable(completion.text),
            reasoning=_storable(completion.reasoning),
            error=completion.error and _one_line(completion.error),
        )

    def _prepared(self, message: Message) -> Message:
        side = self._settings.image_side
        parts = (
            self._shrink(part, side) if side and isinstance(part, Picture) else part
            for part in message.parts
            if part != ""  # some services refuse an empty text
        )
        return Message(message.role, tuple(parts) or ("(empty)",))

    def _with_retries(self, messages: Sequence[Message], schema: Schema | None) -> Completion:
        for attempt in range(self._settings.retries):
            try:
                return self._adapter.ask(messages, schema)
            except RequestError as error:
                if not error.transient or (error.wait_s or 0) > LONGEST_RETRY_AFTER_S:
                    raise
                backoff_s = min(FIRST_WAIT_S * 2**attempt, LONGEST_BACKOFF_S)
                wait_s = backoff_s * _jitter.uniform(0.5, 1)
                if error.wait_s is not None:
                    wait_s = error.wait_s * _jitter.uniform(1, 1.1)
                level = logging.INFO if wait_s > LONGEST_BACKOFF_S else logging.DEBUG
                _log.log(level, "%s: waiting %.0f s. %s", self.name, wait_s, _one_line(str(error)))
                sleep(wait_s)
        return self._adapter.ask(messages, schema)

    def _failure(self, error: RequestError) -> Completion:
        cause, remedy = _one_line(str(error)), error.remedy
        # A fault of one request, such as its size, says nothing about the service.
        self._failures_in_a_row += error.transient or remedy is not None
        if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            cause = f"{MOST_FAILURES_IN_A_ROW} requests in a row failed, the last with {cause}"
            remedy = remedy or "Run the same command again when the service is back."
        elif self._has_answered or remedy is None:
            return Completion("", "failed", cause)
        # The SDK's own exception may quote a key, so it is not chained.
        raise SceneBenchError(f"{self.name}: {cause.rstrip('.')}. {remedy}") from None


def _storable(text: str) -> str:
    """A reply cut inside an emoji ends in half a surrogate pair, which UTF-8 cannot hold."""
    return hide_keys(text).encode(errors="replace").decode()


def _one_line(text: str) -> str:
    return " ".join(_storable(text).split())[:_LONGEST_ERROR]
