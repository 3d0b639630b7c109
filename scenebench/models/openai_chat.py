"""OpenAI's chat completions, and every server that imitates them."""

import json
import re
import uuid
from collections.abc import Sequence
from typing import Any

import openai

from scenebench.core.questions import Outcome
from scenebench.models.adapter import (
    connection_error,
    end_of_shared_frames,
    ending_with_user,
    status_error,
    unreadable_error,
)
from scenebench.models.interface import (
    Completion,
    Message,
    NoToolsError,
    Picture,
    Schema,
    Tool,
    ToolCall,
)
from scenebench.models.keys import find_endpoint
from scenebench.models.settings import ModelSettings

_OUTCOMES: dict[str, Outcome] = {"length": "truncated", "content_filter": "refused"}
_REFUSAL_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
# How vLLM without a tool parser, llama.cpp without --jinja and Ollama with some models refuse.
_NO_TOOLS = re.compile(r"(?<![a-z])tools?(?![a-z])", re.IGNORECASE)
_PICTURE_MARK = uuid.uuid4().hex


class OpenAIChat:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        endpoint = find_endpoint(settings, "api.openai.com", "OPENAI_BASE_URL", "OPENAI_API_KEY")
        self.identity = endpoint.url or ""
        self._client = openai.OpenAI(
            api_key=endpoint.key,
            base_url=endpoint.url,
            default_query=endpoint.query,
            default_headers=endpoint.headers,
            timeout=settings.timeout,
            max_retries=0,
        )
        self._is_openai = not settings.is_compatible_server
        if not self._is_openai:  # the SDK takes these from the environment
            self._client.organization = self._client.project = None
        self._fields = {"model": name} | _fields(settings, self._is_openai)

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        return self.ask(messages, None, tools)

    def ask(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool] = ()
    ) -> Completion:
        try:
            data = self._client.post(
                "/chat/completions", cast_to=bytes, content=self._body(messages, schema, tools)
            )
        except openai.APIStatusError as error:
            if error.code in _REFUSAL_CODES:
                return Completion("", "refused", error.response.text)
            response = error.response
            if (
                tools
                and response.status_code in (400, 422, 500)
                and _NO_TOOLS.search(response.text)
            ):
                raise NoToolsError from None
            raise status_error(response.status_code, response.text, response.headers) from error
        except openai.APIConnectionError as error:
            raise connection_error(error) from error
        try:
            return _completion(json.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise unreadable_error(data.decode(errors="replace")) from error

    def _body(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool]
    ) -> bytes:
        """Encode a request. Pictures are spliced in, since JSON-encoding them is slow."""
        body = self._fields | {
            "messages": [t for m in ending_with_user(messages) for t in _turns(m)]
        }
        if tools:
            body["tools"] = [tool.as_function() for tool in tools]
        if self._is_openai and (shared := end_of_shared_frames(messages)):
            body["prompt_cache_key"] = shared.digest[:32]  # sends them to a machine that has them
        if schema is not None:
            held = {"name": "reply", "schema": schema, "strict": _is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": held}
        first, *rest = json.dumps(body, default=dict).encode().split(_PICTURE_MARK.encode())
        pictures = (picture.base64 for message in messages for picture in message.pictures)
        return b"".join([first, *(b for pair in zip(pictures, rest, strict=True) for b in pair)])


def _fields(settings: ModelSettings, is_openai: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"temperature": settings.sent_temperature, "seed": settings.seed}
    # OpenAI's reasoning models refuse max_tokens, and Ollama knows no other name.
    fields["max_completion_tokens" if is_openai else "max_tokens"] = settings.max_tokens
    if settings.thinking != "default":
        fields["reasoning_effort"] = "none" if settings.thinking == "off" else settings.thinking
        if not is_openai:
            fields["chat_template_kwargs"] = {"enable_thinking": settings.thinking != "off"}
    return {name: value for name, value in fields.items() if value is not None}


def _turns(message: Message) -> list[dict[str, Any]]:
    """Convert a message. A tool's result can hold no picture, so those follow as the user's."""
    content = [_part(part) for part in message.parts] if message.pictures else message.text
    turn: dict[str, Any] = {"role": message.role, "content": content}
    if message.calls:
        turn["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.fields)},
            }
            for call in message.calls
        ]
    results = [{"role": "tool", "tool_call_id": c.id, "content": t} for c, t in message.results]
    return [*results, turn]


def _call(call: dict[str, Any]) -> ToolCall:
    function = call.get("function") or {}
    return ToolCall.of(str(function.get("name")), function.get("arguments"), call.get("id") or "")


def _part(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    url = f"data:{part.media_type};base64,{_PICTURE_MARK}"
    return {"type": "image_url", "image_url": {"url": url}}


def _is_strict(schema: Any) -> bool:
    """Return whether OpenAI can enforce a schema: every object requires all its properties."""
    if isinstance(schema, list | tuple):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    is_closed = schema.get("type") != "object" or (
        schema.get("additionalProperties") is False
        and set(schema.get("required", ())) == set(schema.get("properties", ()))
    )
    return is_closed and _is_strict(list(schema.values()))


def _completion(reply: dict[str, Any]) -> Completion:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    message, reason = choice["message"], choice.get("finish_reason")
    if reason in ("error", "abort"):
        raise unreadable_error(choice)
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    outcome = "refused" if message.get("refusal") else _OUTCOMES.get(reason, "ok")
    error = None if outcome == "ok" else str(message.get("refusal") or reason)
    return Completion(
        text,
        outcome,
        error=error,
        input_tokens=int(usage.get("prompt_tokens") or 0),
        output_tokens=int(usage.get("completion_tokens") or 0),
        reasoning=str(message.get("reasoning") or message.get("reasoning_content") or ""),
        served_by=str(reply.get("model") or ""),
        cached_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
        calls=tuple(map(_call, message.get("tool_calls") or ())),
    )


connect = OpenAIChat
