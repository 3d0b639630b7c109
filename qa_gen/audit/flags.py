"""What the audit can say about a question."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Flag = Literal[
    "wrong_key",
    "ambiguous_reference",
    "unseen_evidence",
    "unsupported_key",
    "wrong_objects",
    "wrong_mark",
    "borderline",
    "unverified",
    "stale",
    "unchecked",
]

FAULTS: dict[Flag, str] = {
    "wrong_key": "the scene gives another answer",
    "ambiguous_reference": "an expression fits several objects, or none",
    "unseen_evidence": "the video does not show what the answer rests on",
    "unsupported_key": "the key takes something unknown for known",
    "wrong_objects": "the listed objects are not those that the words name",
    "wrong_mark": "a mark or its picture does not single out an object",
    "stale": "its scene or its video has changed since it was written",
}
CAUTIONS: dict[Flag, str] = {
    "borderline": "a near tie, or boxes much looser than their objects",
    "unverified": "the key agrees with labels, attributes or reasoning that a model wrote",
    "unchecked": "the key could not be recomputed",
}


@dataclass(frozen=True)
class AuditFinding:
    id: str
    flags: Mapping[Flag, str] = field(default_factory=dict)  # each with its cause

    @property
    def is_faulty(self) -> bool:
        return any(flag in FAULTS for flag in self.flags)

    @property
    def is_right(self) -> bool:
        """Whether the key was recomputed, and rests on nothing that a model wrote."""
        return not self.is_faulty and not self.flags.keys() & {"unverified", "unchecked"}


class Stop(Exception):
    """Ends the checking of one question, with a flag."""

    def __init__(self, flag: Flag, cause: str) -> None:
        super().__init__(cause)
        self.flag, self.cause = flag, cause
