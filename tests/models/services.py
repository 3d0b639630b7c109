"""Each service's replies and errors, in the shapes that its documentation gives."""

import numpy as np

from scenebench.models.interface import Message, encode
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings
from tests.model_server import Response, chat, error

PROVIDERS = ("openai", "anthropic", "google")
KEY_VARIABLES = {name: f"{name.upper()}_API_KEY" for name in PROVIDERS}
PICTURE = encode(np.full((48, 64, 3), 200, np.uint8))
HELLO = [Message("user", ("Hello",))]


def connected(provider, server, **settings):
    url = server.url if provider == "openai" else server.root
    return open_model(ModelSettings(f"{provider}/test", **{"base_url": url} | settings))


def claude(text, stop_reason="end_turn", thinking=(), **fields):
    blocks = [{"type": "thinking", "thinking": thought, "signature": "s"} for thought in thinking]
    usage = {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 3}
    body = {"type": "message", "role": "assistant", "model": "test-1", "usage": usage}
    content = [*blocks, {"type": "text", "text": text}]
    return Response(body | {"content": content, "stop_reason": stop_reason, **fields})


def gemini(text, finish_reason="STOP", thinking=()):
    parts = [*({"text": thought, "thought": True} for thought in thinking), {"text": text}]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish_reason}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 1, "thoughtsTokenCount": 2}
    return Response({"candidates": [candidate], "usageMetadata": usage, "modelVersion": "test-1"})


def reply(provider, text):
    return {"openai": chat, "anthropic": claude, "google": gemini}[provider](text)


def fault(provider, status, message="It went wrong.", headers=None):
    if provider == "anthropic":
        body = {"type": "error", "error": {"type": "api_error", "message": message}}
        return Response(body, status, headers or {})
    code = {"code": status} if provider == "google" else {"code": None}
    return error(status, message, headers, **code)
