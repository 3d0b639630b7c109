"""The types of question. A new one is a module in `rules` and a line here."""

from collections.abc import Callable
from dataclasses import dataclass

from scenebench.qa_gen.writers.drafts import Brief, Drafts
from scenebench.qa_gen.writers.rules import (
    absolute_distance,
    existence,
    object_count,
    object_size,
    reasoning,
    relative_direction,
    relative_distance,
)


@dataclass(frozen=True)
class Writer:
    family: str
    write: Callable[[Brief], Drafts]
    most: int  # questions a scene


WRITERS = {
    "existence": Writer("existence", existence.write, 30),
    "object_size": Writer("spatial", object_size.write, 12),
    "object_count": Writer("spatial", object_count.write, 14),
    "absolute_distance": Writer("spatial", absolute_distance.write, 22),
    "relative_distance": Writer("spatial", relative_distance.write, 20),
    "relative_direction": Writer("spatial", relative_direction.write, 24),
    "reasoning": Writer("reasoning", reasoning.write, 1000),
}
