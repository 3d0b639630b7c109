"""Google's Gemini API."""

import base64
import functools
import json
import re
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import httpx2
import imageio_ffmpeg
from google import genai
from google.genai import errors, types

from scenebench.core.questions import Outcome
from scenebench.models.adapter import (
    RequestError,
    connection_error,
    ending_with_user,
    status_error,
    system_text,
    unreadable_error,
)
from scenebench.models.interface import Completion, Message, Picture, Schema, Tool, ToolCall, decode
from scenebench.models.keys import find_endpoint
from scenebench.models.settings import ModelSettings

_REFUSALS = ("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "LANGUAGE")
# Any other reason, such as OTHER or MALFORMED_RESPONSE, is a failure, to be asked again.
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("", "STOP"), "ok"),
    "MAX_TOKENS": "truncated",
    **dict.fromkeys((*_REFUSALS, "ESCALATION", "PUP_LIMITED_DISABLED"), "refused"),
}

_CLIPS_KEPT = 4


class Gemini:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        variables = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY", "GEMINI_API_KEY")
        endpoint = find_endpoint(settings, "generativelanguage.googleapis.com", *variables)
        self.identity = endpoint.url or ""
        self._name, self._settings = name, settings
        limits = httpx2.Limits(max_connections=settings.concurrency)
        http = types.HttpOptions(
            base_url=endpoint.url,
            headers=endpoint.headers,
            timeout=round(settings.timeout * 1000),
            httpx_client=httpx2.Client(limits=limits, params=endpoint.query),
        )
        self._client = genai.Client(vertexai=False, api_key=endpoint.key, http_options=http)

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        return self.ask(messages, None, tools)

    def ask(
        self, messages: Sequence[Message], schema: Schema | None, tools: Sequence[Tool] = ()
    ) -> Completion:
        contents: list[types.ContentUnionDict] = [
            types.Content(role="model" if message.role == "assistant" else "user", parts=parts)
            for message in ending_with_user(messages)
            if message.role != "system"
            for parts in (
                [_result_part(*result) for result in message.results],
                [*_parts(message, self._settings.native_video), *map(_call_part, message.calls)],
            )
            if parts
        ]
        functions = [
            types.FunctionDeclaration(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in tools
        ]
        config = types.GenerateContentConfig(
            system_instruction=system_text(messages) or None,
            max_output_tokens=self._settings.max_tokens,
            temperature=self._settings.temperature,
            seed=self._settings.seed,
            media_resolution=_resolution(self._settings),
            thinking_config=_thinking(self._settings),
            response_mime_type=None if schema is None else "application/json",
            response_json_schema=schema,
            tools=[types.Tool(function_declarations=functions)] if tools else None,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        try:
            reply = self._client.models.generate_content(
                model=self._name, contents=contents, config=config
            )
        except errors.APIError as error:
            raise _request_error(error) from error
        except httpx2.RequestError as error:
            raise connection_error(error) from error
        except ValueError as error:
            raise unreadable_error(error) from error
        return _completion(reply)


def _thinking(settings: ModelSettings) -> types.ThinkingConfig | None:
    if settings.thinking == "default":
        return None
    if settings.thinking == "off":
        return types.ThinkingConfig(thinking_budget=0)
    return types.ThinkingConfig(thinking_level=types.ThinkingLevel(settings.thinking.upper()))


def _resolution(settings: ModelSettings) -> types.MediaResolution | None:
    if settings.media_resolution == "default":
        return None
    return types.MediaResolution(f"MEDIA_RESOLUTION_{settings.media_resolution.upper()}")


def _parts(message: Message, native_video: bool) -> list[types.Part]:
    """Convert a message. With `native_video`, the frames that it opens with become one clip."""
    pictures = message.pictures
    count = next((n for n, picture in enumerate(pictures, 1) if picture.ends_shared_frames), 0)
    frames = tuple(pictures[:count])
    if not (native_video and frames and message.parts[:count] == frames):
        return list(map(_part, message.parts))
    clip = types.Part(
        inline_data=types.Blob(data=_clip(frames), mime_type="video/mp4"),
        video_metadata=types.VideoMetadata(fps=1),
    )
    return [clip, *map(_part, message.parts[count:])]


@functools.lru_cache(maxsize=_CLIPS_KEPT)
def _clip(frames: tuple[Picture, ...]) -> bytes:
    """Encode frames at one a second, the rate at which Gemini samples, so that it sees each."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        writer = imageio_ffmpeg.write_frames(
            str(path), decode(frames[0]).size, fps=1, quality=8, macro_block_size=2
        )
        with closing(writer):
            writer.send(None)
            for frame in frames:
                writer.send(decode(frame).tobytes())
        return path.read_bytes()


def _part(part: str | Picture) -> types.Part:
    if isinstance(part, str):
        return types.Part(text=part)
    return types.Part.from_bytes(data=part.data, mime_type=part.media_type)


def _call_part(call: ToolCall) -> types.Part:
    return types.Part(
        function_call=types.FunctionCall(id=call.id or None, name=call.name, args=call.fields),
        thought_signature=base64.b64decode(call.signature) or None,
    )


def _result_part(call: ToolCall, text: str) -> types.Part:
    result = types.FunctionResponse(id=call.id or None, name=call.name, response={"output": text})
    return types.Part(function_response=result)


def _calls(parts: Sequence[types.Part]) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(
            *(call.name or "", json.dumps(call.args or {}), call.id or ""),
            base64.b64encode(part.thought_signature or b"").decode(),
        )
        for part in parts
        if (call := part.function_call)
    )


def _request_error(error: errors.APIError) -> RequestError:
    detail, headers = json.dumps(error.details), dict(error.response.headers)
    # Gemini says how long to wait in the body.
    if delay := re.search(r'"retryDelay": "([\d.]+)s"', detail):
        headers.setdefault("retry-after", delay[1])
    return status_error(error.code, detail, headers)


def _completion(reply: types.GenerateContentResponse) -> Completion:
    outcome: Outcome
    parts: list[types.Part] = []
    if reply.candidates:
        candidate = reply.candidates[0]
        reason = candidate.finish_reason.value if candidate.finish_reason else ""
        outcome = _OUTCOMES.get(reason.removeprefix("IMAGE_"), "failed")
        parts = (candidate.content and candidate.content.parts) or []
    elif reply.prompt_feedback and reply.prompt_feedback.block_reason:
        outcome, reason = "refused", reply.prompt_feedback.block_reason.value
    else:
        raise unreadable_error("it has no candidates")
    usage = reply.usage_metadata or types.GenerateContentResponseUsageMetadata()
    return Completion(
        "".join(part.text or "" for part in parts if not part.thought),
        outcome,
        error=None if outcome == "ok" else reason,
        input_tokens=usage.prompt_token_count or 0,
        output_tokens=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        reasoning="".join(part.text or "" for part in parts if part.thought),
        served_by=reply.model_version or "",
        cached_tokens=usage.cached_content_token_count or 0,
        calls=_calls(parts),
    )


connect = Gemini
