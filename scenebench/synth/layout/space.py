"""Placed objects, what must stay clear in a room, and where one can still walk."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from scenebench.core.geometry import Bool, Box, Float32, Float64, Similarity
from scenebench.synth.building.room import WALL_M, Opening, Room, Wall
from scenebench.synth.building.stairs import Staircase, prism
from scenebench.synth.modelling.model import Model

_CELL_M = 0.05
_HALF_WALKWAY_M = 0.39  # for 0.7 m, with room for skirting boards and the grid's coarseness
_HEADROOM_M = 2.2
_REACH_M = 1.5  # every object is at most this far from the middle of a walkway
_OPEN_SHARE = 0.14  # of the floor, that stays walkway
_TOUCH_M = 0.001
_RIM_M = 0.08  # round a stairwell, for its railing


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
    number: int = 0  # its id, which it keeps in a twin; 0 until the home is furnished
    box: Box = field(init=False)

    def __post_init__(self) -> None:
        self.box = self.model.bounds.transformed(self.model_to_world)

    def lineage(self) -> list[Piece]:
        """Return the piece, what holds it, and so on down to the floor or the wall."""
        return [self, *(self.holder.lineage() if self.holder else [])]


def turned_size(model: Model, turn: float) -> tuple[float, float]:
    """Return the width and depth that it takes up when turned by these degrees."""
    width, depth, _ = model.bounds.size
    cos, sin = abs(math.cos(math.radians(turn))), abs(math.sin(math.radians(turn)))
    return width * cos + depth * sin, width * sin + depth * cos


def footing(box: Box) -> Similarity:
    """Return the frame on the floor under a box's middle."""
    return Similarity(box.rotation, box.center * (1, 1, 0))


def grown(box: Box, x: float, y: float, ahead: float = 0, up: float = 0) -> Box:
    center = box.center + box.rotation @ (0, -ahead / 2, up / 2)
    return Box(center, box.size + np.array([2 * x, 2 * y + ahead, up]), box.rotation)


def space_before(box: Box, depth: float) -> Box:
    center = box.center - box.rotation[:, 1] * (box.size[1] + depth) / 2
    return Box(center, np.array([box.size[0], depth, box.size[2]]), box.rotation)


class _Boxes:
    """Upright boxes. A room has so few that plain numbers are quicker than arrays."""

    def __init__(self) -> None:
        self._rows: dict[Box, list[float]] = {}

    def add(self, box: Box) -> None:
        self._rows[box] = _row(box)

    def remove(self, box: Box) -> None:
        del self._rows[box]

    def hit(self, box: Box, ignored: Collection[Box] = ()) -> bool:
        """Return whether it overlaps any, by looking for an axis that separates them."""
        x, y, z, half_x, half_y, half_z, cos, sin = _row(box)
        for other, (xs, ys, zs, halves_x, halves_y, halves_z, coss, sins) in self._rows.items():
            dx, dy = xs - x, ys - y
            if abs(zs - z) >= halves_z + half_z:
                continue
            along, across = abs(cos * coss + sin * sins), abs(cos * sins - sin * coss)
            if (
                abs(dx * cos + dy * sin) < half_x + halves_x * along + halves_y * across
                and abs(dy * cos - dx * sin) < half_y + halves_x * across + halves_y * along
                and abs(dx * coss + dy * sins) < halves_x + half_x * along + half_y * across
                and abs(dy * coss - dx * sins) < halves_y + half_x * across + half_y * along
                and other not in ignored
            ):
                return True
        return False


def _row(box: Box) -> list[float]:
    halves = [side / 2 - _TOUCH_M / 2 for side in box.size.tolist()]
    return [*box.center.tolist(), *halves, *box.rotation[:2, 0].tolist()]


def overlap(first: Box, second: Box) -> bool:
    boxes = _Boxes()
    boxes.add(first)
    return boxes.hit(second)


class Space:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._walls, self._taken, self._kept_clear = _Boxes(), _Boxes(), _Boxes()
        self._origin = room.corners.min(axis=0)
        columns, rows = (np.ptp(room.corners, axis=0) / _CELL_M + 1).astype(int)
        self._shape = (int(columns), int(rows))
        cells = np.indices(self._shape).reshape(2, -1).T
        self._points = (self._origin + _CELL_M * cells).astype(np.float32)
        self._to_walls = room.distance_to_walls(self._points)
        self._free = self._to_walls >= _HALF_WALKWAY_M
        self._must_reach: list[Bool] = []
        self._doorways: dict[tuple[Wall, Opening], tuple[Box, int]] = {}
        for wall in room.walls:
            size = (wall.length, WALL_M, room.height)
            self._walls.add(wall.box((wall.length / 2, WALL_M / 2, room.height / 2), size))
            for o in wall.openings:
                if o.kind == "doorway":
                    zone = wall.box((o.middle, -0.45, 1.1), (o.width + 0.2, 0.9, 2.2))
                    self.keep_clear(zone)
                    self._doorways[wall, o] = zone, len(self._must_reach)
                    step = wall.box((o.middle, -0.45, 0), (0.1, 0.1, 0))
                    self._must_reach.append(self._distance_to(step) == 0)
                else:
                    self.keep_clear(wall.box((o.middle, -0.5, 1.8), (o.width, 0.6, 0.8)))
        if room.staircase:
            self._make_way_for(room.staircase)

    def _make_way_for(self, stairs: Staircase) -> None:
        """Keep the well and the landings clear, and have the walkway reach both landings."""
        for rectangle in stairs.footprint:
            well = prism(rectangle + np.array([[-_RIM_M], [_RIM_M]]), 0, self._room.height)
            self.take(well)
            self._free &= self._distance_to(well) >= _HALF_WALKWAY_M
        for landing in stairs.landings:
            center = np.append(landing.center[:2], landing.size[2] / 2)
            self.keep_clear(replace(landing, center=center))
            self._must_reach.append(self._distance_to(Box(center, np.full(3, 0.1))) == 0)

    def inside(self, box: Box) -> bool:
        x, y = np.floor((box.center[:2] - self._origin) / _CELL_M + 0.5).astype(int)
        on_grid = 0 <= x < self._shape[0] and 0 <= y < self._shape[1]
        under_ceiling = box.center[2] + box.size[2] / 2 <= self._room.height + _TOUCH_M
        within = on_grid and self._to_walls[x * self._shape[1] + y] > -_CELL_M
        return bool(within and under_ceiling) and not self._walls.hit(box)

    def is_empty(self, box: Box, ignored: Collection[Box] = ()) -> bool:
        """Return whether it lies in the room and holds no object. It may be kept clear."""
        return not self._taken.hit(box, ignored) and self.inside(box)

    def has_room_for(self, box: Box, ignored: Collection[Box] = ()) -> bool:
        return self.is_empty(box, ignored) and not self._kept_clear.hit(box)

    def keep_clear(self, box: Box) -> None:
        self._kept_clear.add(box)

    def take(self, box: Box) -> None:
        self._taken.add(box)

    def release(self, box: Box) -> None:
        """Let other objects stand where this one did. The walkways stay as narrow as they were."""
        self._taken.remove(box)

    def is_passable(self, box: Box) -> bool:
        return self._walkway_around([box]) is not None

    def take_if_passable(self, boxes: Sequence[Box], clear: Sequence[Box]) -> bool:
        """Take the space, unless a door or an object would then be cut off from the walkways."""
        if low := [box for box in boxes if box.center[2] - box.size[2] / 2 < _HEADROOM_M]:
            left = self._walkway_around(low)
            if left is None:
                return False
            self._free, self._must_reach = left
        for box in boxes:
            self.take(box)
        for zone in clear:
            self.keep_clear(zone)
        return True

    def take_doorway(
        self, leaves: Sequence[Box], wall: Wall, opening: Opening, step: Float64 | None
    ) -> bool:
        """Take the space for a doorway's leaves. Past one that is ajar, the way in is at `step`."""
        (zone, index), before = self._doorways[wall, opening], list(self._must_reach)
        if not all(self.is_empty(b) and not self._kept_clear.hit(b, [zone]) for b in leaves):
            return False
        if step is not None:
            self._must_reach[index] = self._distance_to(Box(step, np.full(3, 0.1))) == 0
        if not self.take_if_passable(leaves, []):
            self._must_reach = before
            return False
        if step is not None:
            self.keep_clear(wall.box((opening.middle, -0.65, 1.1), (opening.width + 0.5, 1.3, 2.2)))
        return True

    def _walkway_around(self, boxes: Sequence[Box]) -> tuple[Bool, list[Bool]] | None:
        """Return the one connected walkway that would be left, and all that it has to reach."""
        distances = [self._distance_to(box) for box in boxes]
        free = self._free & (np.min(distances, axis=0) >= _HALF_WALKWAY_M)
        must_reach = self._must_reach + [distance < _REACH_M for distance in distances]
        _, labels = cv2.connectedComponents(
            free.reshape(self._shape).view(np.uint8), connectivity=4
        )
        walkway = free & (labels.ravel() == np.argmax(np.bincount(labels.ravel(), free)))
        roomy = walkway.sum() * _CELL_M**2 >= _OPEN_SHARE * self._room.area
        reaches_all = roomy and all((walkway & cells).any() for cells in must_reach)
        return (walkway, must_reach) if reaches_all else None

    def roomiest_spots(self) -> Float32:
        """Return points of the walkways, [N, 2], those furthest from everything first."""
        free = self._free.reshape(self._shape).view(np.uint8)
        room_around = cv2.distanceTransform(free, cv2.DIST_L2, 5).ravel()
        return self._points[np.argsort(-room_around, kind="stable")[: self._free.sum()]]

    def _distance_to(self, box: Box) -> Float64:
        local = (self._points - box.center[:2]) @ box.rotation[:2, :2]
        x, y = np.maximum(np.abs(local) - box.size[:2] / 2, 0).T
        return np.sqrt(x * x + y * y)
