"""The hierarchy of a labelled scene."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from scenebench.geometry.arrays import Float64
from scenebench.geometry.boxes import Box
from scenebench.geometry.transforms import Similarity

Level = Literal["scene", "room", "area", "group", "object"]

NO_INSTANCE = -1
"""In an instance array or image: belongs to no node."""


@dataclass(frozen=True, eq=False)
class Node:
    id: str  # the source's own, unchanged
    level: Level
    label: str
    parent: str | None = None
    description: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)  # absent means unknown
    box: Box | None = None
    outline: Float64 | None = None  # [V, 3], a room's floor polygon
    extra: Mapping[str, Any] = field(default_factory=dict)  # fields that we keep but don't know

    def transformed(self, old_to_new: Similarity) -> Node:
        return replace(
            self,
            box=None if self.box is None else self.box.transformed(old_to_new),
            outline=None if self.outline is None else old_to_new.apply(self.outline),
        )
