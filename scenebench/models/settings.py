"""Which model plays a role, and how it is called."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import name_of
from scenebench.core.settings import coerce_fields

MAX_CONCURRENCY = 1024


_OPENAI_HOSTS = (".openai.com", ".openai.azure.com", ".cognitiveservices.azure.com")


@dataclass(frozen=True, repr=False)
class ModelSettings:
    """The model, and how to call it."""

    model: str = ""
    """openai/NAME, anthropic/NAME, google/NAME, hf/ID_OR_FOLDER, or your own FILE.py:CLASS."""
    base_url: str | None = None
    """Another server. With openai/NAME, any compatible one: http://localhost:8000/v1."""
    api_key_env: str | None = None
    """The variable that holds the key. Default: the provider's usual one, for its own service."""
    temperature: float | None = None
    """Default: 0 for hf/ and compatible servers, and the service's own for hosted models."""
    max_tokens: int = 4096
    """The longest reply, thinking included."""
    thinking: Literal["default", "off", "low", "medium", "high"] = "default"
    """How much a reasoning model thinks."""
    seed: int | None = None
    """For the model's sampling, where it takes one."""
    concurrency: int = 8
    """The most calls in flight at once."""
    retries: int = 5
    """How often to repeat a request after a rate limit, a server fault or a lost connection."""
    timeout: float = 600.0
    """Seconds to wait for one reply."""
    cache: Path | None = None
    """A folder of replies, which any number of runs and machines may share."""
    image_side: int | None = None
    """Shrink pictures to at most this many pixels a side. hf/ models then do not tile them."""
    device: str = "auto"
    """For hf/ models: auto, cpu, cuda, cuda:1 or mps."""
    media_resolution: Literal["default", "low", "medium", "high"] = "default"
    """For google/ models: how many tokens a picture or a frame is given."""
    native_video: bool = False
    """For google/ models: send the sampled frames as one clip, which takes far fewer tokens."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        object.__setattr__(self, "model", name_of(self.model))
        limits = {
            "temperature": (0, 2),
            "max_tokens": (1, math.inf),
            "concurrency": (1, MAX_CONCURRENCY),
            "retries": (0, 100),
            "timeout": (0.01, 86400),
            "image_side": (16, math.inf),
        }
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise SceneBenchError(f"The model's {name} is {value}. Make it {allowed}.")
        if self._gemini_options() and not self.model.startswith("google/"):
            raise SceneBenchError(
                f"{self.model}: --media-resolution and --native-video are for google/ models. "
                "Leave them out, and use --image-side to send smaller pictures."
            )
        if self.base_url is not None and not _is_web_address(self.base_url):
            raise SceneBenchError(
                "The model's base URL is not a web address. Write it like http://localhost:8000/v1."
            )

    def record(self) -> dict[str, Any]:
        """Return the settings that decide replies, to write to files in place of `asdict`.

        The address is left out: it may hold a key, and it changes when a job moves to another node.
        """
        names = ("model", "temperature", "max_tokens", "thinking", "seed", "image_side")
        return {name: getattr(self, name) for name in names} | self._gemini_options()

    def _gemini_options(self) -> dict[str, Any]:
        options = {"media_resolution": self.media_resolution, "native_video": self.native_video}
        return {name: value for name, value in options.items() if value not in ("default", False)}

    @property
    def is_compatible_server(self) -> bool:
        """Whether an openai/ model is served by something other than OpenAI or Azure."""
        host = urlsplit(self.base_url or os.environ.get("OPENAI_BASE_URL", "")).hostname
        is_other = bool(host and not host.endswith(_OPENAI_HOSTS))
        return self.model.startswith("openai/") and (is_other or bool(getattr(self, "serve", "")))

    @property
    def sent_temperature(self) -> float | None:
        """The temperature that requests have, or None where it is left to the service."""
        is_greedy = self.model.startswith("hf/") or self.is_compatible_server
        return 0.0 if self.temperature is None and is_greedy else self.temperature

    def __repr__(self) -> str:
        return f"ModelSettings({self.record()})"


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


ModelLike = ModelSettings | str | Any
"""Settings, a name such as openai/gpt-5, a function of the messages, or an object with `ask`."""


def as_model_settings(model: ModelLike | None) -> ModelSettings:
    """Return settings for any `ModelLike`. For None they name no model."""
    return (
        model if isinstance(model, ModelSettings) else ModelSettings("" if model is None else model)
    )
