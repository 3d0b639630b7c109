"""Seeded floor plans. Rooms are added one at a time, and every storey grows from one stair hall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from scenebench.core.geometry import Box, Float64, normalized
from scenebench.synth.building.room import DOOR_HEIGHT_M, WALL_M, WET_ROOMS, Opening, Room, Wall
from scenebench.synth.building.stairs import SLAB_M, Staircase, StairKind, draw_staircase, prism

MAX_ROOMS = 12

# The ranges of the longer and the shorter side, in metres.
_SIDES = {
    "living room": ((5.0, 6.8), (4.2, 5.0)),
    "bedroom": ((4.0, 5.4), (3.6, 4.3)),
    "kitchen": ((4.2, 5.6), (3.7, 4.5)),
    "bathroom": ((2.9, 3.8), (2.4, 3.0)),
    "study": ((3.4, 4.6), (3.0, 3.6)),
    "dining room": ((4.4, 5.4), (3.9, 4.5)),
    "children's room": ((3.7, 4.8), (3.2, 3.9)),
    "hallway": ((4.6, 6.8), (2.0, 2.5)),
    "laundry room": ((2.8, 3.6), (2.3, 2.8)),
}
# How readily a door is put into a room of each kind; others are passed through only at need.
_THOROUGHFARES = {"hallway": 0.0, "living room": 0.1, "dining room": 0.2, "kitchen": 0.35}
_DOOR_MARGIN_M = 0.3
_CANDIDATES = 30
_OVERHANG_COST = 3.0
_BESIDE_STAIRS_M = 0.3

MAX_STOREYS = 4

_BEFORE_DOORS_M = 1.1


@dataclass(frozen=True, eq=False)
class StoreyPlan:
    rooms: tuple[Room, ...]
    doors: tuple[Box, ...]  # x runs along the wall and y through it
    stairs: tuple[Staircase, ...] = ()  # from the lowest up


@dataclass(frozen=True, eq=False)
class RoomRect:
    """A room's rectangle, out to the middle of its walls."""

    kind: str
    low: Float64  # [2]
    high: Float64  # [2]
    stairs: tuple[Float64, ...] = ()  # the rectangles, [2, 2], that a staircase takes up in it


def draw_plan(rng: Random, count: int) -> StoreyPlan:
    first, *others = _kinds(rng, count)
    plots = [RoomRect(first, np.zeros(2), _size(rng, first))]
    doors: list[Box] = []
    for kind in others:
        plot, door = annex(rng, kind, plots, doors)
        plots.append(plot)
        doors.append(door)
    return StoreyPlan(wall_in(rng, plots, doors, draw_height(rng), draw_sun(rng)), tuple(doors))


def draw_height(rng: Random) -> float:
    return rng.choice([2.6, 2.7, 2.8, 2.9])


def draw_sun(rng: Random) -> Float64:
    return normalized([rng.choice([-1, 1]) * rng.uniform(0.45, 0.8), -1, rng.uniform(0.6, 0.85)])


def wall_in(
    rng: Random, plots: list[RoomRect], doors: list[Box], height: float, to_sun: Float64
) -> tuple[Room, ...]:
    """Return a room on each plot of one storey, with its doorways and windows."""
    rooms = []
    for index, plot in enumerate(plots):
        corners = _outline(rng, plot, doors)
        walls = map(Wall.between, corners, np.roll(corners, -1, axis=0))
        neighbours = [other for other in plots if other is not plot]
        # Door n leads to plot n + 1 and opens into it, or outwards from a small, wet room.
        leaves = [
            (index == number) != (new.kind in WET_ROOMS and not _is_off_stairs(door, plots[0]))
            for number, (new, door) in enumerate(zip(plots[1:], doors, strict=True), start=1)
        ]
        pierced = [
            replace(
                wall,
                openings=_doorways(wall, doors, leaves),
                shared=_shared(wall, neighbours) + _beside_stairs(wall, plot),
                is_outermost=not plot.stairs and _is_outermost(wall, plots),
            )
            for wall in walls
        ]
        rooms.append(Room(plot.kind, _with_windows(rng, plot, pierced), height, to_sun))
    return tuple(rooms)


def _kinds(rng: Random, count: int) -> list[str]:
    """Return the rooms that a home of this size would have, thoroughfares first."""
    usual = [*rng.sample(["bedroom", "kitchen"], 2), rng.choice(["bathroom"] * 3 + ["study"])]
    usual.append("study" if "bathroom" in usual else "bathroom")
    usual += rng.sample(["hallway", "children's room", "dining room"], 3)
    usual += rng.sample(["bedroom", "bathroom", "laundry room", "hallway", "bedroom"], 4)
    chosen = sorted(usual[: count - 1], key=lambda kind: _THOROUGHFARES.get(kind, 1))
    return ["living room", *chosen]


def _size(rng: Random, kind: str) -> Float64:
    return np.array(rng.sample([round(rng.uniform(*sides), 1) for sides in _SIDES[kind]], 2))


def annex(
    rng: Random,
    kind: str,
    plots: list[RoomRect],
    doors: list[Box],
    below: Sequence[RoomRect] = (),
    allows: Callable[[Box], bool] = lambda door: True,
) -> tuple[RoomRect, Box]:
    """Place a new room where it keeps the home most compact and sensible.

    Args:
        below: The storey underneath, which should carry as much of the room as it can.
        allows: Whether a doorway may go there.
    """
    lows, highs = np.array([p.low for p in plots]), np.array([p.high for p in plots])
    options: list[tuple[float, RoomRect, Box]] = []
    while len(options) < _CANDIDATES * (4 if below else 1):
        host, size, across = rng.choice(plots), _size(rng, kind), rng.randrange(2)
        along, forwards = 1 - across, rng.random() < 0.5
        low = np.empty(2)
        low[across] = host.high[across] if forwards else host.low[across] - size[across]
        flush = [*lows[:, along], *highs[:, along], *(highs[:, along] - size[along])]
        low[along] = rng.choice([*flush, *(lows[:, along] - size[along])])
        high = low + size
        width = rng.uniform(1.1, 1.6) if kind in _THOROUGHFARES else rng.uniform(0.92, 1.02)
        start = max(low[along], host.low[along]) + _DOOR_MARGIN_M + width / 2
        end = min(high[along], host.high[along]) - _DOOR_MARGIN_M - width / 2
        overlaps = (np.minimum(high, highs) - np.maximum(low, lows)).min(axis=1) > 1e-6
        # Nothing is built before the living room's sunny side.
        if end < start or overlaps.any() or low[1] < -1e-6:
            continue
        center = np.full(3, DOOR_HEIGHT_M / 2)
        center[across] = host.high[across] if forwards else host.low[across]
        center[along] = rng.choice([start, end, start, end, rng.uniform(start, end)])
        axes = np.eye(3) if across else np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
        door = Box(center, np.array([width, WALL_M, DOOR_HEIGHT_M]), axes)
        if not allows(door):
            continue
        extent = np.maximum(high, highs.max(axis=0)) - np.minimum(low, lows.min(axis=0))
        waste = extent.prod() / ((highs - lows).prod(axis=1).sum() + size.prod())
        crowding = sum(_is_beside(host, other) for other in doors) * (host.kind != "hallway")
        cost = waste + _THOROUGHFARES.get(host.kind, 1.5) + 0.12 * crowding
        if below:
            cost += _OVERHANG_COST * _overhang(low, high, below)
        options.append((cost + 0.1 * extent.max() / extent.min(), RoomRect(kind, low, high), door))
    return min(options, key=lambda option: option[0])[1:]


def _overhang(low: Float64, high: Float64, below: Sequence[RoomRect]) -> float:
    """Return the share of a rectangle that has no plot under it."""
    sides = [np.minimum(high, plot.high) - np.maximum(low, plot.low) for plot in below]
    return float(1 - np.maximum(sides, 0).prod(axis=1).sum() / (high - low).prod())


def _is_beside(plot: RoomRect, door: Box) -> bool:
    return bool(np.all((door.center[:2] > plot.low - 0.01) & (door.center[:2] < plot.high + 0.01)))


def _is_off_stairs(door: Box, first: RoomRect) -> bool:
    return bool(first.stairs) and _is_beside(first, door)


def _outline(rng: Random, plot: RoomRect, doors: list[Box]) -> Float64:
    """Return clockwise corners. A large room may lose a corner, squarely or on the slant."""
    (x0, y0), (x1, y1) = plot.low + WALL_M / 2, plot.high - WALL_M / 2
    corners = [np.array(corner) for corner in ((x0, y0), (x0, y1), (x1, y1), (x1, y0))]
    index = rng.randrange(4)
    corner = corners[index]
    shares = rng.uniform(0.16, 0.3), rng.uniform(0.16, 0.3)
    back = (corners[index - 1] - corner) * shares[0]
    on = (corners[(index + 1) % 4] - corner) * shares[1]
    reach = max(np.abs(back).max(), np.abs(on).max()) + 0.4
    clear = all(door.distance_to([*corner, 1.0]) > reach for door in doors)
    if clear and not plot.stairs and min(x1 - x0, y1 - y0) > 3.7 and rng.random() < 0.65:
        inner = [corner + back + on] if rng.random() < 0.55 else []
        corners[index : index + 1] = [corner + back, *inner, corner + on]
    return np.array(corners)


def _is_outermost(wall: Wall, plots: list[RoomRect]) -> bool:
    corners = [(*corner, 0) for plot in plots for corner in (plot.low, plot.high)]
    is_square = abs(wall.wall_to_world.rotation[0]).max() > 1 - 1e-9
    return bool(is_square and wall.wall_to_world.inverse().apply(corners)[:, 1].max() < WALL_M)


def _doorways(wall: Wall, doors: list[Box], leaves: list[bool]) -> tuple[Opening, ...]:
    world_to_wall, openings = wall.wall_to_world.inverse(), []
    for door, has_leaf in zip(doors, leaves, strict=True):
        x, y, _ = world_to_wall.apply(door.center)
        if abs(y - WALL_M / 2) < 1e-6 and 0 < x < wall.length:
            openings.append(Opening("doorway", x, door.size[0], 0, DOOR_HEIGHT_M, has_leaf))
    return tuple(openings)


def _shared(wall: Wall, neighbours: list[RoomRect]) -> tuple[tuple[float, float], ...]:
    world_to_wall, stretches = wall.wall_to_world.inverse(), []
    for plot in neighbours:
        xs, ys = np.stack([plot.low, plot.high], axis=1)
        along, behind, _ = world_to_wall.apply([(x, y, 0) for x in xs for y in ys]).T
        if behind.min() < 1.0 and behind.max() > WALL_M:
            stretches.append((along.min(), along.max()))
    return tuple(stretches)


def _beside_stairs(wall: Wall, plot: RoomRect) -> tuple[tuple[float, float], ...]:
    world_to_wall, stretches = wall.wall_to_world.inverse(), []
    for corners in plot.stairs:
        along, behind, _ = world_to_wall.apply(np.c_[corners, (0, 0)]).T
        if behind.max() > -0.01:
            stretches.append((along.min() - _BESIDE_STAIRS_M, along.max() + _BESIDE_STAIRS_M))
    return tuple(stretches)


def _with_windows(rng: Random, plot: RoomRect, walls: list[Wall]) -> tuple[Wall, ...]:
    """Add windows to the walls where no other room is in the way."""
    area = float(np.prod(plot.high - plot.low))
    wanted = 1 if area < 15 else rng.randint(1, 2)
    sill = {"kitchen": 1.1, "bathroom": 1.2}.get(plot.kind, rng.uniform(0.7, 0.95))
    top = rng.uniform(2.15, 2.3)
    sunniest = int(np.argmin([wall.wall_to_world.rotation[1, 1] * wall.length for wall in walls]))
    for attempt in range(40):
        index = rng.randrange(len(walls)) if attempt else sunniest
        wall, width = walls[index], rng.uniform(0.8, 1.2) if area < 12 else rng.uniform(1.0, 2.0)
        if not wanted or wall.length < width + 1.2:
            continue
        slack = (wall.length - width) / 2 - 0.6
        middle = wall.length / 2 + rng.choice([0, rng.uniform(-slack, slack)])
        outer = wall.is_outer(middle - width / 2 - 0.1, middle + width / 2 + 0.1)
        crowded = any(abs(o.middle - middle) < (o.width + width) / 2 + 0.8 for o in wall.openings)
        if outer and not crowded:
            window = Opening("window", middle, width, sill, top)
            walls[index] = replace(wall, openings=(*wall.openings, window))
            wanted -= 1
    return tuple(walls)


def draw_house(rng: Random, rooms: int, storeys: int, kind: StairKind) -> StoreyPlan:
    """Draw a house, with the rooms shared among the storeys and a stair hall on each."""
    height, to_sun = draw_height(rng), draw_sun(rng)
    staircase, size = draw_staircase(rng, kind, round(height + SLAB_M, 6))
    staircase = staircase.moved(np.eye(2), np.full(2, WALL_M / 2))
    # Not "landing" upstairs: "the hallway" would then pass for the name of one room.
    hall = RoomRect("hallway", np.zeros(2), size + WALL_M, staircase.footprint)
    floors = [round(storey * staircase.rise, 6) for storey in range(storeys)]
    stairs = [replace(staircase, floor_z=floor_z) for floor_z in floors[:-1]]
    all_rooms, all_doors = [], []
    below: list[RoomRect] = []
    for storey, floor_z in enumerate(floors):
        plots = [hall]
        doors: list[Box] = []
        for room_kind in _kinds_on_storey(rng, storey, len(range(storey, rooms, storeys))):
            plot, door = annex(
                rng, room_kind, plots, doors, below, lambda door: _is_clear(door, staircase)
            )
            plots.append(plot)
            doors.append(door)
        first, *others = wall_in(rng, plots, doors, height, to_sun)
        first = replace(
            first,
            stairs_down=stairs[storey - 1] if storey else None,
            stairs_up=stairs[storey] if storey < len(stairs) else None,
        )
        all_rooms += [replace(room, floor_z=floor_z) for room in (first, *others)]
        lift = np.array([0, 0, floor_z])
        all_doors += [replace(door, center=door.center + lift) for door in doors]
        below = plots
    return StoreyPlan(tuple(all_rooms), tuple(all_doors), tuple(stairs))


def _kinds_on_storey(rng: Random, storey: int, count: int) -> list[str]:
    """Choose kinds of room: those for the day downstairs, and for the night upstairs."""
    if storey:
        usual = ["bedroom", rng.choice(["bathroom"] * 3 + ["study"]) if storey > 1 else "bathroom"]
        usual += [*rng.sample(["children's room", "bedroom", "study"], 3), "bathroom"]
    else:
        usual = ["living room", "kitchen", *rng.sample(["dining room", "study", "bathroom"], 3)]
        usual.append("laundry room")
    return usual[:count]


def _is_clear(door: Box, staircase: Staircase) -> bool:
    """Return whether there is room to stand between the doorway and the stairs, on every storey."""
    reach = np.abs(door.rotation[:2, :2]) @ (door.size[0] / 2 + 0.2, _BEFORE_DOORS_M)
    boxes = (prism(rectangle, 0, 1) for rectangle in staircase.footprint)
    return not any(
        np.all(np.abs(box.center - door.center)[:2] < box.size[:2] / 2 + reach) for box in boxes
    )
