"""The ways in which people put things in a room. Each returns None if there is no place."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.geometry import Box, Float64, Similarity
from scenebench.synth.building.room import Opening, Room, Wall
from scenebench.synth.building.shell import SKIRTING_M
from scenebench.synth.layout.space import (
    Cluster,
    Piece,
    Space,
    footing,
    grown,
    overlap,
    space_before,
    turned_size,
)
from scenebench.synth.library.stock import Stock
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.style import Style

Builder = Callable[[Style], Model]
Side = Literal["left", "right", "front", "back"]

_HANGING_GAP_M = 0.36
_MOST_ASKEW_M = 1.5
_WALL_GAP_M = SKIRTING_M + 0.008


class Furnisher:
    def __init__(self, room: Room, style: Style, stock: Stock | None = None) -> None:
        """With a `stock`, a library's model is placed for each drawn one that it has."""
        self._real = stock.in_place_of if stock else lambda drawn: drawn
        self.room, self.style, self.rng = room, style, style.rng
        self.space = Space(room)
        self.pieces: list[Piece] = []
        self._clusters: tuple[Cluster, ...] = ()
        self._rugs: list[Piece] = []

    @contextmanager
    def cluster(self, label: str) -> Iterator[None]:
        """Yield what is placed within belongs to this area or, inside an area, to this group."""
        self._clusters += (Cluster(label),)
        yield
        self._clusters = self._clusters[:-1]

    @contextmanager
    def joining(self, piece: Piece) -> Iterator[None]:
        """Yield what is placed within belongs where this piece does."""
        self._clusters, before = piece.clusters, self._clusters
        yield
        self._clusters = before

    @contextmanager
    def among_nearest_area(self) -> Iterator[None]:
        """Yield what is placed within belongs to the area of the nearest thing placed before."""
        earlier = list(self.pieces)
        yield
        for piece in self.pieces[len(earlier) :]:
            center = piece.lineage()[-1].box.center
            nearest = min(earlier, key=lambda other: math.dist(other.box.center, center))
            piece.clusters = nearest.clusters[:1]

    def fix(self, model: Model, model_to_world: Similarity, wall: Wall | None = None) -> Piece:
        """Put it exactly there, without any check."""
        piece = Piece(model, model_to_world, self._clusters, wall=wall)
        self.space.take(piece.box)
        self.pieces.append(piece)
        return piece

    def against_wall(
        self,
        model: Model,
        front: float = 0.6,
        *,
        sides: float = 0,
        ahead: float = 0,
        tall: float = 0,
        height: float = 0,
        skew: float = 0,
        facing: Piece | None = None,
        corner: bool = False,
        outer: bool = False,
        for_mirror: bool = False,
    ) -> Piece | None:
        """Put it with its back to a wall.

        Args:
            front: Depth that stays clear before it.
            sides: Width that must be free on either side, for what will stand there.
            ahead: Depth that must be free before it, likewise.
            tall: Height up to which it must be free, for what will stand on it.
            height: Of its lower edge.
            skew: Degrees by which it is out of true.
            facing: It goes as squarely opposite this as it can, and nowhere else.
            corner: It goes as far into a corner as it can.
            outer: No other room may lie behind it.
            for_mirror: It goes where a mirror can hang over it, if it can.
        """
        model = self._real(model)
        half = model.bounds.size[0] / 2 + sides
        spots = self._spots(half, corner)
        spots = [(w, x) for w, x in spots if not outer or w.is_outer(x - half, x + half)]
        if facing:
            spots.sort(key=lambda spot: _misalignment(facing.box, *spot))
            spots = [spot for spot in spots if _misalignment(facing.box, *spot) < _MOST_ASKEW_M]
        if for_mirror:
            spots.sort(key=lambda spot: not spot[0].is_outermost)
        for wall, x in spots:
            piece = self._on_wall(model, wall, x, height, skew)
            needed = grown(piece.box, sides, 0, ahead, max(tall - piece.box.size[2], 0))
            if height:  # what hangs keeps its distance from what stands below it
                needed = replace(needed, size=needed.size + np.array([0, 0, 2 * _HANGING_GAP_M]))
            if self.space.has_room_for(needed) and self._place([piece], front):
                return piece
        return None

    def in_a_row(self, models: Sequence[Model], front: float) -> list[Piece]:
        """Place all or none side by side along a wall, starting in a corner if they can."""
        models = [self._real(model) for model in models]
        widths = np.array([model.bounds.size[0] for model in models])
        offsets = widths.cumsum() - widths / 2 - widths.sum() / 2
        for wall, x in self._spots(widths.sum() / 2, corner=True):
            row = [self._on_wall(m, wall, x + dx, 0) for m, dx in zip(models, offsets, strict=True)]
            if self._place(row, front):
                return row
        return []

    def next_to(
        self, anchor: Piece | None, model: Model, side: Side, gap: float = 0.04, front: float = 0.4
    ) -> Piece | None:
        """Place it along the anchor's wall, on the left or right of someone who faces that."""
        if anchor is None or anchor.wall is None:
            return None
        model = self._real(model)
        step = (anchor.box.size[0] + model.bounds.size[0]) / 2 + gap
        x = _along(anchor.wall, anchor.box) + (step if side == "right" else -step)
        return self._first_that_fits([self._on_wall(model, anchor.wall, x, 0)], front)

    def above(
        self, anchor: Piece | None, model: Model, height: float, shift: float = 0
    ) -> Piece | None:
        """Hang it on the wall behind the anchor, with its lower edge at `height`."""
        return next(iter(self.hang_all(anchor, model, height, [shift])), None)

    def hang_all(
        self, anchor: Piece | None, model: Model, height: float, shifts: Sequence[float]
    ) -> list[Piece]:
        """Hang all or none, at each of these distances to the right of the anchor."""
        if anchor is None or anchor.wall is None:
            return []
        model = self._real(model)
        x = _along(anchor.wall, anchor.box)
        pieces = [self._on_wall(model, anchor.wall, x + shift, height) for shift in shifts]
        return pieces if self._place(pieces, front=0.3 if height > 0.1 else 0) else []

    def facing(
        self,
        anchor: Piece | None,
        model: Model,
        side: Side,
        gap: float,
        shift: float = 0,
        skew: float = 0,
    ) -> Piece | None:
        """Place it on one side of the anchor, turned towards it within `skew` degrees."""
        if anchor is None:
            return None
        model = self._real(model)
        turn = {"back": 0, "left": 90, "front": 180, "right": 270}[side]
        reach = anchor.box.size[int(side in ("front", "back"))] / 2
        reach += gap + turned_size(model, skew)[1] / 2
        to_world = footing(anchor.box) @ pose(turn=turn) @ pose((shift, reach, 0), turn=skew)
        return self._first_that_fits([self._standing(model, to_world)])

    def in_the_open(self, model: Model, around: float, skew: float = 0) -> Piece | None:
        """Place it where there is most room, with `around` free before and behind it."""
        model = self._real(model)
        for spot in self.space.roomiest_spots()[::7][:160]:
            for turn in (skew, skew + 90):
                piece = self._standing(model, self._lengthwise(spot) @ pose(turn=turn))
                needed = grown(piece.box, 0.1, around)
                fits = self.space.has_room_for(needed) and self.space.is_passable(needed)
                if fits and self._place([piece], 0):
                    return piece
        return None

    def in_a_corner(self, model: Model, front: float = 0.0) -> Piece | None:
        """Place it in a corner, turned towards the room."""
        model = self._real(model)
        reach = math.hypot(*model.bounds.size[:2]) / 2
        pieces = []
        for wall in self.rng.sample(self.room.walls, len(self.room.walls)):
            turn = self.rng.uniform(25, 60)
            for inset in (0.85 * reach + 0.04, reach + 0.06, reach + 0.2):
                spot = wall.wall_to_world @ pose((inset, -inset, 0), turn=turn)
                pieces.append(self._standing(model, spot))
        return self._first_that_fits(pieces, front)

    def on_the_floor(self, model: Model) -> Piece | None:
        """Drop it beside a piece of furniture, at any angle."""
        large = [p for p in self.pieces if p.box.bottom < 0.01 and p.box.size.min() > 0.35]
        for anchor in self.rng.sample(large, min(len(large), 4)):
            side: Side = self.rng.choice(("left", "right", "front"))
            shift, skew = self.rng.uniform(-0.2, 0.2), self.rng.uniform(-60, 60)
            if piece := self.facing(anchor, model, side, 0.04, shift, skew):
                return piece
        return None

    def in_doorway(
        self, leaves: list[Piece], wall: Wall, opening: Opening, step: Float64 | None
    ) -> bool:
        """Hang all of a doorway's leaves or none."""
        if not self.space.take_doorway([leaf.box for leaf in leaves], wall, opening, step):
            return False
        for leaf in leaves:
            leaf.clusters = self._clusters
        self.pieces += leaves
        return True

    def overhead(self, model: Model, over: Piece | None = None, shift: float = 0) -> Piece | None:
        """Hang it from the ceiling, over a piece or amid the room."""
        lift = pose((shift, 0, self.room.height - model.bounds.size[2]))
        spot = (footing(over.box) if over else self._lengthwise(self.room.middle)) @ lift
        return self._first_that_fits([self._standing(model, spot)])

    def lay_rug(self, model: Model, anchor: Piece | None = None, forwards: float = 0) -> None:
        """Lay it under the anchor, this far before its middle, or else amid the room."""
        spot = footing(anchor.box) if anchor else self._lengthwise(self.room.middle)
        rug = self._standing(model, spot @ pose((0, -forwards, 0)))
        crossed = any(overlap(rug.box, other.box) for other in self._rugs)
        if self.space.inside(grown(rug.box, 0.06, 0.06)) and not crossed:
            self._rugs.append(rug)
            self.pieces.append(rug)

    def put_on(
        self,
        holder: Piece | None,
        model: Model,
        at: tuple[float, float] | None = None,
        turn: float = 0,
    ) -> Piece | None:
        """Put it on a shelf of the holder: anywhere, or `at` -1 to 1 across and into the first."""
        if holder is None or not holder.model.shelves:
            return None
        model = self._real(model)
        below = [piece.box for piece in holder.lineage()]
        width, _, height = model.bounds.size
        for attempt in range(1 if at else 10):
            shelf = holder.model.shelves[0] if at else self.rng.choice(holder.model.shelves)
            angle = turn if at or attempt > 5 else turn + self.rng.uniform(-25, 25) * (width < 0.3)
            slack_x, slack_y = np.subtract(shelf.size, turned_size(model, angle)) / 2
            if min(slack_x, slack_y) < 0 or height > shelf.headroom:
                continue
            # Under another shelf, things stand at the front, where they are seen.
            into = self.rng.uniform(-1, 1) if shelf.headroom == math.inf else -0.9
            x, y = at or (self.rng.uniform(-1, 1), into)
            spot = pose(np.add(shelf.center, (x * slack_x, y * slack_y, 0)), turn=angle)
            piece = self._standing(model, holder.model_to_world @ spot)
            piece.holder, piece.clusters = holder, holder.clusters
            if self.space.is_empty(piece.box if at else grown(piece.box, 0.012, 0.012), below):
                self.space.take(piece.box)
                self.pieces.append(piece)
                return piece
        return None

    def scatter(self, holder: Piece | None, builders: Sequence[Builder], most: int) -> None:
        """Put a few things on the holder."""
        for _ in range(self.rng.randint((most + 1) // 2, most) if holder else 0):
            self.put_on(holder, self.rng.choice(builders)(self.style))

    def remove(self, piece: Piece) -> None:
        self.pieces.remove(piece)
        self.space.release(piece.box)

    def finish(self) -> list[Piece]:
        """Return the pieces, those that stand on a rug lifted onto it.

        A rug is left out if it would lift something into another, as a sofa into a window's sill.
        """
        lifts: dict[Piece, Similarity] = {}
        for rug in self._rugs:
            up = pose((0, 0, rug.box.size[2]))
            standing = [p for p in self.pieces if p is not rug and overlap(p.box, rug.box)]
            lifted = [p.box for p in self.pieces if p.lineage()[-1] in standing]
            if all(self.space.is_empty(box.transformed(up), lifted) for box in lifted):
                lifts |= dict.fromkeys(standing, up)
            else:
                self.pieces.remove(rug)
        for piece in self.pieces:
            if lift := lifts.get(piece.lineage()[-1]):
                piece.model_to_world = lift @ piece.model_to_world
                piece.box = piece.box.transformed(lift)
        return self.pieces

    def _lengthwise(self, spot: ArrayLike) -> Similarity:
        """Return the frame on the floor at this spot whose x axis runs the long way of the room."""
        width, depth = np.ptp(self.room.corners, axis=0)
        return pose(np.append(spot, 0), turn=0 if width > depth else 90)

    def _standing(self, model: Model, footing_to_world: Similarity) -> Piece:
        """Make a piece with the middle of its box's underside at the origin of that frame."""
        x, y, z = model.bounds.center
        to_footing = Similarity(translation=np.array([-x, -y, model.bounds.size[2] / 2 - z]))
        return Piece(model, footing_to_world @ to_footing, self._clusters)

    def _spots(self, half_width: float, corner: bool) -> list[tuple[Wall, float]]:
        """Return places along the walls, in random order or those nearest a corner first."""
        half = half_width + _WALL_GAP_M
        spots = [
            (wall, float(x))
            for wall in self.room.walls
            if wall.length > 2 * half
            for x in np.linspace(half, wall.length - half, int((wall.length - 2 * half) / 0.15) + 2)
        ]
        self.rng.shuffle(spots)
        if corner:
            spots.sort(key=lambda spot: round(min(spot[1], spot[0].length - spot[1]), 3))
        return spots

    def _on_wall(self, model: Model, wall: Wall, x: float, height: float, skew: float = 0) -> Piece:
        depth = turned_size(model, skew)[1]
        flush = height > 0.12 or model.label == "door"
        spot = pose((x, -depth / 2 - (0.002 if flush else _WALL_GAP_M), height), turn=skew)
        piece = self._standing(model, wall.wall_to_world @ spot)
        piece.wall = wall
        return piece

    def _first_that_fits(self, pieces: Iterable[Piece], front: float = 0) -> Piece | None:
        return next((piece for piece in pieces if self._place([piece], front)), None)

    def _place(self, pieces: list[Piece], front: float) -> bool:
        """Place all of them, if they fit and have this much clear before them."""
        boxes = [piece.box for piece in pieces]
        clear = [space_before(box, front) for box in boxes if front]
        fits = all(map(self.space.has_room_for, boxes)) and all(map(self.space.is_empty, clear))
        if fits and self.space.take_if_passable(boxes, clear):
            self.pieces += pieces
            return True
        return False


def _along(wall: Wall, box: Box) -> float:
    return float(wall.wall_to_world.inverse().apply(box.center)[0])


def _misalignment(viewer: Box, wall: Wall, x: float) -> float:
    offset = wall.wall_to_world.apply((x, 0, 0)) - viewer.center
    same_way = viewer.rotation[:, 1] @ wall.wall_to_world.rotation[:, 1]
    return float(abs(offset @ viewer.rotation[:, 0]) + 3 * (1 + same_way))
