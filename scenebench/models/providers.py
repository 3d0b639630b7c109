"""Opening a model by name, with the cache, budget, concurrency and retries that all share."""

import dataclasses
import difflib
import functools
import importlib
import itertools
import logging
import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import sleep

from scenebench.core.errors import SceneBenchError, file_error, install_command
from scenebench.core.plugins import is_plugin
from scenebench.core.replies import without_thinking
from scenebench.models.adapter import Adapter, PluginAdapter, RequestError
from scenebench.models.cache import ReplyCache, TokenBudget, request_digest
from scenebench.models.interface import (
    ChatModel,
    Completion,
    Message,
    NoToolsError,
    Picture,
    Schema,
    Tool,
    ToolModel,
    shrink,
)
from scenebench.models.keys import hide_keys
from scenebench.models.serving import ServedModel, ServerProcess
from scenebench.models.settings import ModelLike, ModelSettings, as_model_settings

_log = logging.getLogger(__name__)

FIRST_WAIT_S, LONGEST_BACKOFF_S = 0.5, 8.0
LONGEST_RETRY_AFTER_S = 600.0
MOST_FAILURES_IN_A_ROW = 20
FIRST_REQUESTS = 5  # if all of them are rejected, the fault is not with any one question
_LONGEST_ERROR = 400
_SHRUNK_PICTURES_KEPT = 512

_jitter = random.Random()  # leaves the global generator to whoever seeded it


@dataclass(frozen=True)
class Provider:
    module: str  # in this package, with a `connect(name, settings) -> Adapter`
    extra: str | None = None  # that installs what it needs


PROVIDERS = {
    "openai": Provider("openai_chat"),
    "anthropic": Provider("anthropic_messages", "api"),
    "google": Provider("gemini", "api"),
    "hf": Provider("local", "local"),
}


def open_model(settings: ModelLike, *, default_cache: Path | str | None = None) -> ChatModel:
    """Open a model, with retries and bounded concurrency. Threads may share it.

    Replies are kept in `settings.cache`, or else in `default_cache`, or else not at all.
    """
    return ModelPool().open(
        as_model_settings(settings), Path(default_cache) if default_cache else None
    )


class _ServedAdapter:
    """Starts its server at the first request that is not in the cache."""

    identity = None  # the address is another on each worker

    def __init__(self, settings: ServedModel, server: ServerProcess) -> None:
        self._settings, self._server, self._lock = settings, server, threading.Lock()
        self._connect = functools.lru_cache(maxsize=1)(_connect)

    def ask(self, messages: Sequence[Message], schema: Schema | None) -> Completion:
        return _ask(self._ready(), messages, schema, ())

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        return _ask(self._ready(), messages, None, tools)

    def _ready(self) -> Adapter:
        with self._lock:
            return self._connect(self._server.ready(self._settings))


def _ask(
    adapter: Adapter, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool]
) -> Completion:
    if not tools:
        return adapter.ask(messages, schema)
    if not isinstance(adapter, ToolModel):
        raise NoToolsError
    return adapter.ask_with_tools(messages, tools)


def _connect(settings: ModelSettings) -> Adapter:
    if is_plugin(settings.model):
        return PluginAdapter(settings)
    provider, name = _provider(settings)
    try:
        module = importlib.import_module(f"scenebench.models.{provider.module}")
    except ImportError as error:
        remedy = f"Run: {install_command(provider.extra)}" if provider.extra else "Install it."
        cause = f"needs {error.name or 'a package'}, which cannot be imported"
        raise file_error(settings.model, cause, remedy) from error
    return module.connect(name, settings)


def _provider(settings: ModelSettings) -> tuple[Provider, str]:
    model = settings.model
    prefix, _, name = model.partition("/")
    if prefix in PROVIDERS and name:
        return PROVIDERS[prefix], name
    remedy = (
        "Use openai/NAME (with --base-url for vLLM or Ollama), anthropic/NAME, google/NAME, "
        "hf/ID_OR_FOLDER or my_file.py:MyModel."
    )
    if not model:
        raise SceneBenchError(f"No model is named: add --model. {remedy}")
    if name:
        likely = difflib.get_close_matches(prefix.lower(), PROVIDERS, n=1, cutoff=0.75)
        whole = f"{'openai' if settings.base_url else 'hf'}/{model}"
        remedy = f"Did you mean {f'{likely[0]}/{name}' if likely else whole}? {remedy}"
    raise SceneBenchError(f"{model}: is not of the form provider/name. {remedy}")


class ManagedModel:
    def __init__(
        self, adapter: Adapter, settings: ModelSettings, cache: Path | None, budget: TokenBudget
    ) -> None:
        self.name, self._budget = settings.model, budget
        self._adapter, self._settings = adapter, settings
        self._cache = None if cache is None else ReplyCache(cache)
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self._shrink = functools.lru_cache(_SHRUNK_PICTURES_KEPT)(shrink)
        self._has_answered = False
        self._failures_in_a_row = 0
        self._numbers, self._rejected = itertools.count(), set[int]()
        self._served_by, self._takes_tools = "", True

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        return self._complete(messages, schema, ())

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        if not self._takes_tools:
            raise NoToolsError
        try:
            return self._complete(messages, None, tools)
        except NoToolsError:
            if any(message.calls for message in messages):  # so the fault is this request's own
                return Completion("", "failed", "the server rejected the conversation's tool calls")
            if self._takes_tools:
                _log.info("%s: takes no tools, so it is asked for actions as text.", self.name)
            self._takes_tools = False
            raise

    def _complete(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool]
    ) -> Completion:
        completion = (
            self._call(messages, schema, tools)
            if self._cache is None
            else self._cached(self._cache, messages, schema, tools)
        )
        first = self._served_by = self._served_by or completion.served_by
        if completion.served_by not in ("", first):
            raise SceneBenchError(
                f"{self.name}: has replied as {first} and as {completion.served_by}, which must "
                "not be mixed. Run the command again with --overwrite."
            )
        return completion

    def _cached(
        self,
        cache: ReplyCache,
        messages: Sequence[Message],
        schema: Schema | None,
        tools: Sequence[Tool],
    ) -> Completion:
        record, identity = self._settings.record(), self._adapter.identity
        model = record if identity is None else [record, identity]
        digest = request_digest(model, messages, schema, tools)
        completion = cache.get(digest)
        if (
            completion
            and not cache.is_outdated(model, completion)
            and not _lacks_answer(completion, messages, tools)
        ):
            return completion
        completion = self._call(messages, schema, tools)
        cache.put(digest, completion)
        cache.note_served_by(model, completion)
        return completion

    def _call(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool]
    ) -> Completion:
        messages = [self._prepared(message) for message in messages]
        # A call keeps its slot while it waits, so a service under strain gets fewer requests.
        with self._slots:
            number = next(self._numbers)
            try:
                completion = self._with_retries(messages, schema, tools)
            except RequestError as error:
                return self._failure(error, number)
        self._has_answered, self._failures_in_a_row = True, 0
        self._budget.charge(completion)
        if cause := _lacks_answer(completion, messages, tools):
            completion = dataclasses.replace(completion, outcome="failed", error=cause)
        return dataclasses.replace(
            completion,
            text=_storable(completion.text),
            reasoning=_storable(completion.reasoning),
            error=completion.error and _one_line(completion.error),
            calls=tuple(
                dataclasses.replace(c, name=_storable(c.name), arguments=_storable(c.arguments))
                for c in (completion.calls if tools else ())
            ),
        )

    def _prepared(self, message: Message) -> Message:
        side = self._settings.image_side
        parts = (
            self._shrink(part, side) if side and isinstance(part, Picture) else part
            for part in message.parts
            if part != ""  # some services refuse an empty text
        )
        return dataclasses.replace(
            message, parts=tuple(parts) or ("(empty)",) * (not message.calls)
        )

    def _with_retries(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool]
    ) -> Completion:
        for attempt in range(self._settings.retries):
            try:
                return _ask(self._adapter, messages, schema, tools)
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
        return _ask(self._adapter, messages, schema, tools)

    def _failure(self, error: RequestError, number: int) -> Completion:
        cause, remedy = _one_line(str(error)), error.remedy
        # A fault of one request, such as its size, says nothing about the service.
        self._failures_in_a_row += error.transient or remedy is not None
        if not error.transient and number < FIRST_REQUESTS:
            self._rejected.add(number)
        if len(self._rejected) == FIRST_REQUESTS:
            cause = f"the first {FIRST_REQUESTS} requests were all rejected, with {cause}"
            remedy = remedy or "Change the setting that it names, or send fewer --frames."
        elif self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            cause = f"{MOST_FAILURES_IN_A_ROW} requests in a row failed, the last with {cause}"
            remedy = remedy or "Run the same command again when the service is back."
        elif self._has_answered or remedy is None:
            return Completion("", "failed", cause)
        # The SDK's own exception may quote a key, so it is not chained.
        raise SceneBenchError(f"{self.name}: {cause.rstrip('.')}. {remedy}") from None


def _lacks_answer(
    completion: Completion, messages: Sequence[Message], tools: Sequence[Tool]
) -> str | None:
    """Say why a reply that ended normally is none. One that carries on a text may add nothing."""
    is_continued = messages[-1].role == "assistant"
    if completion.outcome != "ok" or is_continued or without_thinking(completion.text):
        return None
    if completion.calls:
        return None if tools else "the reply holds only tool calls, though no tool was offered"
    if completion.reasoning or completion.text.strip():
        return (
            "the reply holds only thinking; if its answer is in there, the server's reasoning "
            "parser does not fit the model"
        )
    return "the reply is empty"


def _storable(text: str) -> str:
    """Hide keys, and replace the half of a surrogate pair that ends a reply cut in an emoji."""
    return hide_keys(text).encode(errors="replace").decode()


def _one_line(text: str) -> str:
    return " ".join(_storable(text).split())[:_LONGEST_ERROR]


class ModelPool:
    """A process's models. The last one opened is kept, and all are charged to one budget."""

    def __init__(self, server: ServerProcess | None = None) -> None:
        self.budget, self.server = TokenBudget(), server
        self._connect = functools.lru_cache(maxsize=1)(self._adapter)

    def open(self, settings: ModelSettings, default_cache: Path | None = None) -> ChatModel:
        cache = settings.cache or default_cache
        return ManagedModel(self._connect(settings), settings, cache, self.budget)

    def close(self) -> None:
        if self.server:
            self.server.close()

    def _adapter(self, settings: ModelSettings) -> Adapter:
        if self.server and isinstance(settings, ServedModel) and settings.serve:
            return _ServedAdapter(settings, self.server)
        return _connect(settings)
