"""What an adapter offers, how it reports a failed request, and the adapter for a user's model."""

import inspect
import math
import re
import time
from collections.abc import Mapping, Sequence
from email.utils import mktime_tz, parsedate_tz
from typing import Protocol

from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import explain, load_plugin, plugin_digest
from scenebench.models.interface import Completion, Message, NoToolsError, Picture, Schema, Tool
from scenebench.models.prompts import load_prompt
from scenebench.models.settings import ModelSettings

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)", re.IGNORECASE)
_BAD_SETTING = re.compile(
    r"unsupported_(parameter|value)|Unexpected fields in the request|"
    r"(thinking|effort|temperature|max_tokens|media_?resolution)\b.{0,80}"
    r"(not supported|does not support|not enabled|deprecated|maximum allowed)|"
    r"does not support.{0,40}(thinking|effort|temperature)",
    re.IGNORECASE,
)
_TOO_MANY_PICTURES = re.compile(
    r"too (many (images|pictures)|much media)|(at most|maximum of|up to) \d+ image", re.IGNORECASE
)


class Adapter(Protocol):
    @property
    def identity(self) -> str | None:
        """What tells this model from another of the same name: its server, weights or code."""

    def ask(self, messages: Sequence[Message], schema: Schema | None) -> Completion:
        """Try once. Raises RequestError."""
        ...


class RequestError(Exception):
    """One attempt that failed. A `remedy` says that other requests are likely to fail alike."""

    def __init__(
        self,
        cause: str,
        *,
        transient: bool = False,
        wait_s: float | None = None,
        remedy: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.transient, self.wait_s, self.remedy = transient, wait_s, remedy


def status_error(status: int, detail: str, headers: Mapping[str, str]) -> RequestError:
    remedy = None
    if status == 402 or _NO_CREDIT.search(detail):
        remedy = "Check the account's credit and quota."
    elif status in (401, 403) or _BAD_KEY.search(detail):
        remedy = (
            "Check the key, and that it may use this model. Another server than the provider's "
            "own is sent a key only if --api-key-env names it."
        )
    elif status in (404, 405):
        remedy = "Check the model's name, and the base URL (a compatible server's ends in /v1)."
    elif status in (400, 422) and _BAD_SETTING.search(detail):
        remedy = "Leave that setting out for this model."
    elif _TOO_MANY_PICTURES.search(detail):
        remedy = "Send fewer --frames."
    transient = remedy is None and (status in (408, 409, 429) or status >= 500)
    cause = f"HTTP {status}: {detail}"
    return RequestError(cause, transient=transient, wait_s=_retry_after_s(headers), remedy=remedy)


def connection_error(error: BaseException) -> RequestError:
    """Convert an error of the HTTP client, or an SDK's error that one caused."""
    cause = error if type(error).__module__.startswith("httpx") else error.__cause__ or error
    kind = type(cause).__name__
    remedy = "Check the address, and that the server is up." if kind.startswith("Connect") else None
    return RequestError(f"{kind}: {cause}", transient=True, remedy=remedy)


def unreadable_error(body: object) -> RequestError:
    """Return the error for a body that is no reply. Gateways send those with status 200."""
    return RequestError(f"not a model's reply: {body}", transient=True)


def system_text(messages: Sequence[Message]) -> str:
    return "\n\n".join(message.text for message in messages if message.role == "system")


def end_of_shared_frames(messages: Sequence[Message]) -> Picture | None:
    """Return the last of the frames that other questions' requests begin with too, if any."""
    pictures = (picture for message in messages for picture in message.pictures)
    return next((picture for picture in pictures if picture.ends_shared_frames), None)


def ending_with_user(messages: Sequence[Message]) -> Sequence[Message]:
    """Add a request to continue after an assistant's message, which any service takes."""
    if messages[-1].role != "assistant":
        return messages
    return [*messages, Message("user", (load_prompt("continue").text,))]


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        text = headers.get(name, "")
        try:
            seconds = float(text) * unit_s
        except ValueError:
            date = parsedate_tz(text)
            seconds = mktime_tz(date) - time.time() if date else math.nan
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None


class PluginAdapter:
    """A user's own model: a function of the messages, or a class or object with `ask`."""

    def __init__(self, settings: ModelSettings) -> None:
        self._name, model = settings.model, load_plugin(settings.model)
        self.identity = plugin_digest(settings.model)
        try:
            takes = inspect.signature(model).parameters if callable(model) else {}
            if inspect.isclass(model) or (callable(model) and set(takes) <= {"settings"}):
                model = model(settings) if takes else model()
            self._ask = model if callable(model) and not hasattr(model, "ask") else model.ask
            takes = inspect.signature(self._ask).parameters
        except SceneBenchError:
            raise
        except Exception as error:
            raise SceneBenchError(
                f"{self._name}: {explain(error)}. A model is a function of (messages), or a class "
                "that takes the settings or nothing and has a method ask(messages, schema=None)."
            ) from error
        self._takes_schema = any(
            p.name == "schema" or p.kind is p.VAR_KEYWORD for p in takes.values()
        )
        self._takes_tools = "tools" in takes

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        if not self._takes_tools:
            raise NoToolsError
        return self.ask(messages, None, tools)

    def ask(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool] = ()
    ) -> Completion:
        options: dict[str, object] = {"schema": schema} if self._takes_schema else {}
        try:
            reply = self._ask(
                messages, **options, **({"tools": tools} if self._takes_tools else {})
            )
        except (SceneBenchError, RequestError):
            raise
        except (ConnectionError, TimeoutError) as error:
            raise RequestError(explain(error), transient=True) from error
        except Exception as error:
            raise RequestError(explain(error), remedy="Correct the model's code.") from error
        if not isinstance(reply, str | Completion):
            raise SceneBenchError(
                f"{self._name}: ask returned {type(reply).__name__}. Return a str or a Completion."
            )
        return Completion(reply) if isinstance(reply, str) else reply
