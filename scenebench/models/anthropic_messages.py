"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any

import anthropic

from scenebench.core.questions import Outcome
from scenebench.models.adapter import (
    RequestError,
    connection_error,
    end_of_shared_frames,
    ending_with_user,
    status_error,
    system_text,
    unreadable_error,
)
from scenebench.models.interface import Completion, Message, Picture, Schema, Tool, ToolCall
from scenebench.models.keys import find_endpoint
from scenebench.models.settings import ModelSettings

_OUTCOMES: dict[str, Outcome] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
    "tool_use": "failed",  # with no call
    "pause_turn": "failed",
}


class AnthropicMessages:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        endpoint = find_endpoint(
            settings, "api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
        )
        self.identity = endpoint.url or ""
        self._name, self._settings = name, settings
        self._client = anthropic.Anthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            default_query=endpoint.query,
            default_headers=endpoint.headers,
            max_retries=0,
        )
        self._client.auth_token = None  # which the SDK may take from the environment

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        return self.ask(messages, None, tools)

    def ask(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool] = ()
    ) -> Completion:
        try:
            reply = self._client.messages.create(**self._request(messages, schema, tools))
        except anthropic.APIStatusError as error:
            response = error.response
            raise status_error(response.status_code, response.text, response.headers) from error
        except anthropic.APIConnectionError as error:
            raise connection_error(error) from error
        except ValueError as error:
            raise unreadable_error(error) from error
        try:
            return _completion(reply)
        except (TypeError, AttributeError) as error:
            raise unreadable_error(reply) from error

    def _request(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool]
    ) -> dict[str, Any]:
        settings, shared = self._settings, end_of_shared_frames(messages)
        request: dict[str, Any] = {
            "model": self._name,
            "max_tokens": settings.max_tokens,
            "timeout": settings.timeout,  # without one, the SDK refuses a large max_tokens
            "messages": [
                {"role": message.role, "content": _blocks(message, shared)}
                for message in ending_with_user(messages)
                if message.role != "system"
            ],
        }
        if tools:
            request["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in tools
            ]
            request["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
        if system := system_text(messages):
            request["system"] = system
        if settings.temperature is not None:
            request["extra_body"] = {"temperature": settings.temperature}
        if settings.thinking == "off":
            request["thinking"] = {"type": "disabled"}
        elif settings.thinking != "default":
            request["thinking"] = {"type": "adaptive"}
            request["output_config"] = {"effort": settings.thinking}
        if schema is not None:
            # Limits that the service would refuse, such as maxLength, become descriptions.
            held = {"type": "json_schema", "schema": anthropic.transform_schema(dict(schema))}
            request.setdefault("output_config", {})["format"] = held
        return request


def _blocks(message: Message, shared: Picture | None) -> list[dict[str, Any]]:
    calls = message.calls
    return [
        *(json.loads(calls[0].signature or "[]") if calls else ()),
        *({"type": "tool_result", "tool_use_id": c.id, "content": t} for c, t in message.results),
        *(_part(part, shared) for part in message.parts),
        *({"type": "tool_use", "id": c.id, "name": c.name, "input": c.fields} for c in calls),
    ]


def _calls(reply: anthropic.types.Message) -> tuple[ToolCall, ...]:
    """Return the calls, with the signed thinking that has to be sent back before them."""
    thinking = [block.to_dict() for block in reply.content if block.type.endswith("thinking")]
    return tuple(
        ToolCall(block.name, json.dumps(block.input), block.id, json.dumps(thinking))
        for block in reply.content
        if block.type == "tool_use"
    )


def _part(part: str | Picture, shared: Picture | None) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64.decode()}
    mark = {"cache_control": {"type": "ephemeral"}} if part is shared else {}
    return {"type": "image", "source": source, **mark}


def _completion(reply: anthropic.types.Message) -> Completion:
    reason, usage = reply.stop_reason or "", reply.usage
    if reason == "schema_enforcement_failed":
        raise RequestError("the reply broke its schema", transient=True)
    calls = _calls(reply)
    outcome = "ok" if calls and reason == "tool_use" else _OUTCOMES.get(reason, "ok")
    explanation = reply.stop_details and reply.stop_details.explanation
    from_cache = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return Completion(
        "".join(block.text for block in reply.content if block.type == "text"),
        outcome,
        error=None if outcome == "ok" else explanation or reason,
        input_tokens=usage.input_tokens + from_cache,
        output_tokens=usage.output_tokens,
        reasoning="".join(block.thinking for block in reply.content if block.type == "thinking"),
        served_by=reply.model or "",
        cached_tokens=usage.cache_read_input_tokens or 0,
        calls=calls,
    )


connect = AnthropicMessages
