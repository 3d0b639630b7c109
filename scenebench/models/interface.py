"""What every model offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from scenebench.records.reply import Outcome


@dataclass(frozen=True)
class Picture:
    """An encoded image. Encode it once, and send it as often as needed."""

    data: bytes
    media_type: str = "image/jpeg"


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture, ...]


@dataclass(frozen=True)
class Completion:
    text: str
    outcome: Outcome = "ok"
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


class Model(Protocol):
    name: str

    def ask(
        self, messages: Sequence[Message], *, schema: Mapping[str, Any] | None = None
    ) -> Completion:
        """Wait for the reply, held to a JSON schema if one is given. Threads may call it at once.

        A request that fails is an outcome. A mistake that every request would repeat, such as a
        wrong key or model name, raises SceneBenchError.
        """
        ...
