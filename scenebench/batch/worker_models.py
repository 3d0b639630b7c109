"""A worker's models: kept from one scene to the next, served if need be, and counted."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenebench.batch.serving import ServedModel, Server
from scenebench.models.cache import ReplyCache, request_digest
from scenebench.models.interface import Completion, Message, Model, Schema
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings


@dataclass
class _Model:
    name: str
    answer: Callable[[Sequence[Message], Schema | None], Completion]

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        return self.answer(messages, schema)


class WorkerModels:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.tokens = 0  # paid for during this unit
        self.token_budget = math.inf  # what was left when it began
        self._lock = threading.Lock()
        self._kept = functools.lru_cache(maxsize=1)(open_model)

    def open(self, settings: ModelSettings, *, default_cache: Path | None = None) -> Model:
        """In place of `open_model`. Weights are loaded, or a server started, once a worker."""
        if isinstance(settings, ServedModel) and settings.serve:
            folder = settings.cache or default_cache
            cache = ReplyCache(folder) if folder else None
            return _Model(settings.model, functools.partial(self._ask_server, settings, cache))
        model = self._kept(settings, default_cache=default_cache)
        return _Model(model.name, lambda said, schema: self._paid(model.ask(said, schema=schema)))

    def _ask_server(
        self,
        settings: ServedModel,
        cache: ReplyCache | None,
        messages: Sequence[Message],
        schema: Schema | None,
    ) -> Completion:
        """Replies are filed without the server's address, which is another on each worker. So a
        worker that finds them all never starts its server."""
        digest = request_digest(settings.record(), messages, schema) if cache else ""
        if cache and (completion := cache.get(digest)):
            return completion
        with self._lock:
            model = self._kept(replace(self.server.ready(settings), cache=None))
        completion = model.ask(messages, schema=schema)
        if cache:
            cache.put(digest, completion)
        return self._paid(completion)

    def _paid(self, completion: Completion) -> Completion:
        if not completion.cached:
            with self._lock:
                self.tokens += completion.input_tokens + completion.output_tokens
        return completion
