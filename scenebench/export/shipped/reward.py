"""A reward function for TRL's GRPO, which scores as `scenebench score` does."""

from collections.abc import Mapping, Sequence
from typing import Any

from scenebench.export.shipped.scoring import score_of


def answer_reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]], record: Sequence[str], **_: Any
) -> list[float]:
    """Return each completion's score, from 0 to 1. `record` is that column of a grpo export."""
    pairs = zip(record, map(_last_words, completions), strict=True)
    return [score_of((question, reply, "ok")) for question, reply in pairs]


def _last_words(completion: str | Sequence[Mapping[str, Any]]) -> str:
    """Return a text, or what the assistant said last in a conversation."""
    if isinstance(completion, str):
        return completion
    said = [turn.get("content") for turn in completion if turn.get("role") == "assistant"]
    content = said[-1] if said else ""
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""
