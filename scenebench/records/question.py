"""A question with its key, and the part of it that an agent may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Kind = Literal["yes_no", "choice", "number", "point", "text"]
Answer = str | float | tuple[float, ...] | tuple[str, ...]
"""By kind: "yes" or "no"; a letter; a number; coordinates; a text or several reference texts."""


@dataclass(frozen=True)
class Task:
    """What is asked and what may be looked at. It has no field that could hold the key."""

    id: str
    kind: Kind
    question: str
    options: tuple[str, ...] = ()
    unit: str | None = None
    tour: Path | None = None
    video: Path | None = None
    image: Path | None = None


@dataclass(frozen=True)
class ReasoningStep:
    step: str  # its name, such as "Scene Overview"
    text: str
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    """Paths are usable as they are; in a file they are relative to that file."""

    id: str
    kind: Kind
    question: str
    answer: Answer
    options: tuple[str, ...] = ()
    unit: str | None = None
    scene: str | None = None
    dataset: str | None = None
    tour: Path | None = None
    video: Path | None = None
    image: Path | None = None
    family: str | None = None  # existence, spatial or reasoning; a suite has its own
    type: str | None = None
    objects: tuple[str, ...] = ()  # node ids, in the order in which the question names them
    evidence: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # node id: frames
    frame_budgets: tuple[int, ...] = ()  # numbers of sampled frames that show all the evidence
    attribute_kind: str | None = None
    depth: int | None = None  # in the hierarchy, of the deepest object named
    reasoning: tuple[ReasoningStep, ...] = ()
    source: str | None = None  # "rule", or the model that wrote it
    needs_review: bool = False  # rests on labels that may be incomplete
    extra: Mapping[str, Any] = field(default_factory=dict)  # other fields, kept as written

    def task(self) -> Task:
        media = (self.tour, self.video, self.image)
        return Task(self.id, self.kind, self.question, self.options, self.unit, *media)
