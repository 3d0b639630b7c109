"""An object in its place, and the space round it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from scenebench.geometry.boxes import Box
from scenebench.geometry.transforms import Similarity
from scenebench.synth.building.room import Wall
from scenebench.synth.modelling.model import Model


@dataclass(frozen=True, eq=False)
class Cluster:
    """A functional area, or a group within one."""

    label: str


@dataclass(eq=False)
class Piece:
    model: Model
    model_to_world: Similarity
    clusters: tuple[Cluster, ...]  # its area, then its groups from the outermost in
    holder: Piece | None = None
    wall: Wall | None = None
    box: Box = field(init=False)

    def __post_init__(self) -> None:
        self.box = self.model.bounds.transformed(self.model_to_world)

    def lineage(self) -> list[Piece]:
        """Itself, what holds it, and so on down to the floor or the wall."""
        return [self, *(self.holder.lineage() if self.holder else [])]


def turned_size(model: Model, turn: float) -> tuple[float, float]:
    """The width and depth that it takes up when turned by these degrees."""
    width, depth, _ = model.bounds.size
    cos, sin = abs(math.cos(math.radians(turn))), abs(math.sin(math.radians(turn)))
    return width * cos + depth * sin, width * sin + depth * cos


def footing(box: Box) -> Similarity:
    """The frame on the floor under a box's middle."""
    return Similarity(box.rotation, box.center * (1, 1, 0))


def grown(box: Box, x: float, y: float, ahead: float = 0, up: float = 0) -> Box:
    center = box.center + box.rotation @ (0, -ahead / 2, up / 2)
    return Box(center, box.size + np.array([2 * x, 2 * y + ahead, up]), box.rotation)


def space_before(box: Box, depth: float) -> Box:
    center = box.center - box.rotation[:, 1] * (box.size[1] + depth) / 2
    return Box(center, np.array([box.size[0], depth, box.size[2]]), box.rotation)
