"""What came back for a question. Scoring always starts from the raw text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Outcome = Literal["ok", "refused", "truncated", "failed"]
"""Only `ok` is an answer. A `failed` request leaves a run incomplete."""


@dataclass(frozen=True, slots=True)
class Reply:
    id: str
    reply: str
    outcome: Outcome = "ok"
    error: str | None = None
    frames: tuple[int, ...] = ()  # of the question's video, that were sent
    pictures: int = 0  # all that were sent: those frames, and any that were rendered
    input_tokens: int = 0
    output_tokens: int = 0
    steps: tuple[Mapping[str, Any], ...] = ()  # an agent's calls to its model, in order
    extra: Mapping[str, Any] = field(default_factory=dict)  # other fields, kept as written
