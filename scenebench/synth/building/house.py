"""Floor plans for several storeys. Each grows from the same stair hall, so the stairs line up."""

from dataclasses import replace
from random import Random

import numpy as np

from scenebench.geometry.boxes import Box
from scenebench.synth.building.plan import Plan, Plot, annex, draw_height, draw_sun, wall_in
from scenebench.synth.building.room import WALL_M
from scenebench.synth.building.stairs import SLAB_M, Staircase, StairKind, draw_staircase, prism

MAX_STOREYS = 4

_BEFORE_DOORS_M = 1.1


def draw_house(rng: Random, rooms: int, storeys: int, kind: StairKind) -> Plan:
    """The rooms are shared out among the storeys, and each storey has a stair hall besides."""
    height, to_sun = draw_height(rng), draw_sun(rng)
    staircase, size = draw_staircase(rng, kind, round(height + SLAB_M, 6))
    staircase = staircase.moved(np.eye(2), np.full(2, WALL_M / 2))
    # Not "landing" upstairs: "the hallway" would then pass for the name of one room.
    hall = Plot("hallway", np.zeros(2), size + WALL_M, staircase.footprint)
    floors = [round(storey * staircase.rise, 6) for storey in range(storeys)]
    stairs = [replace(staircase, floor_z=floor_z) for floor_z in floors[:-1]]
    all_rooms, all_doors = [], []
    below: list[Plot] = []
    for storey, floor_z in enumerate(floors):
        plots = [hall]
        doors: list[Box] = []
        for room_kind in _kinds(rng, storey, len(range(storey, rooms, storeys))):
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
    return Plan(tuple(all_rooms), tuple(all_doors), tuple(stairs))


def _kinds(rng: Random, storey: int, count: int) -> list[str]:
    """Rooms for the day downstairs, and for the night upstairs."""
    if storey:
        usual = ["bedroom", rng.choice(["bathroom"] * 3 + ["study"]) if storey > 1 else "bathroom"]
        usual += [*rng.sample(["children's room", "bedroom", "study"], 3), "bathroom"]
    else:
        usual = ["living room", "kitchen", *rng.sample(["dining room", "study", "bathroom"], 3)]
        usual.append("laundry room")
    return usual[:count]


def _is_clear(door: Box, staircase: Staircase) -> bool:
    """Whether there is room to stand between the doorway and the stairs, on every storey."""
    reach = np.abs(door.rotation[:2, :2]) @ (door.size[0] / 2 + 0.2, _BEFORE_DOORS_M)
    boxes = (prism(rectangle, 0, 1) for rectangle in staircase.footprint)
    return not any(
        np.all(np.abs(box.center - door.center)[:2] < box.size[:2] / 2 + reach) for box in boxes
    )
