"""The bare shape of a room."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.geometry import Box, Float32, Float64, Similarity, rotation_about_z
from scenebench.synth.building.stairs import Staircase

WALL_M = 0.14
DOOR_HEIGHT_M = 2.1
WET_ROOMS = ("bathroom", "laundry room")


@dataclass(frozen=True)
class Opening:
    kind: Literal["doorway", "window"]
    middle: float  # along its wall
    width: float
    bottom: float
    top: float
    has_leaf: bool = False  # a door may swing into this room

    @property
    def panes(self) -> int:
        return max(round(self.width / 0.65), 1)


@dataclass(frozen=True, eq=False)
class Wall:
    """A wall. In its own frame it runs along +x from the origin, with the room towards -y."""

    wall_to_world: Similarity
    length: float
    openings: tuple[Opening, ...] = ()
    shared: tuple[tuple[float, float], ...] = ()  # stretches along another room, or a staircase
    is_outermost: bool = False  # its whole storey lies before it, so a reflection fits behind

    @classmethod
    def between(cls, start: Float64, end: Float64) -> Wall:
        """Return the wall from one corner to the next, going clockwise round the room."""
        x, y = end - start
        wall_to_world = Similarity(rotation_about_z(math.atan2(y, x)), np.array([*start, 0.0]))
        return cls(wall_to_world, math.hypot(x, y))

    def is_outer(self, start: float, end: float) -> bool:
        return not any(start < high and end > low for low, high in self.shared)

    def box(self, center: ArrayLike, size: ArrayLike) -> Box:
        """Return a box given in the wall's frame, in the world."""
        local = Box(np.asarray(center, np.float64), np.asarray(size, np.float64))
        return local.transformed(self.wall_to_world)


@dataclass(frozen=True, eq=False)
class Room:
    """A room's shape. It is furnished and lit at z = 0, and lifted to `floor_z` afterwards."""

    kind: str
    walls: tuple[Wall, ...]  # clockwise seen from above
    height: float
    to_sun: Float64  # [3], unit
    floor_z: float = 0.0
    stairs_up: Staircase | None = None
    stairs_down: Staircase | None = None

    @property
    def room_to_world(self) -> Similarity:
        return Similarity(translation=np.array([0, 0, self.floor_z]))

    @property
    def staircase(self) -> Staircase | None:
        """Either of its staircases: in plan they are the same."""
        return self.stairs_up or self.stairs_down

    @cached_property
    def corners(self) -> Float64:
        """The outline, [V, 2], clockwise."""
        return np.array([wall.wall_to_world.translation[:2] for wall in self.walls])

    @property
    def is_wet(self) -> bool:
        return self.kind in WET_ROOMS

    @property
    def middle(self) -> Float64:
        return (self.corners.min(axis=0) + self.corners.max(axis=0)) / 2

    @property
    def area(self) -> float:
        x, y = self.corners.T
        return float(np.sum(y * np.roll(x, -1) - x * np.roll(y, -1)) / 2)

    def distance_to_walls(self, points: Float32) -> Float32:
        """Return distances in plan from points, [N, 2 or 3]; negative outside. Doors are wall."""
        x, y = points[:, 0].copy(), points[:, 1].copy()
        least = np.full(len(points), np.inf, np.float32)
        inside = np.zeros(len(points), bool)
        corners = self.corners.tolist()
        for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
            dx, dy, px, py = x1 - x0, y1 - y0, x - x0, y - y0
            share = np.clip((px * dx + py * dy) / (dx * dx + dy * dy), 0, 1)
            least = np.minimum(least, (px - share * dx) ** 2 + (py - share * dy) ** 2)
            if dy:
                inside ^= ((y0 > y) != (y1 > y)) & (px < py * (dx / dy))
        return np.where(inside, np.sqrt(least), -np.sqrt(least))

    def depth_inside(self, points: Float32) -> Float32:
        """Return distances from points, [N, 3], to wall, floor or ceiling; negative outside."""
        vertical = np.minimum(points[:, 2], self.height - points[:, 2])
        return np.minimum(self.distance_to_walls(points), vertical)
