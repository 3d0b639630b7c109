"""Everything about an apartment that is decided before any Gaussian is made."""

from dataclasses import dataclass, replace
from random import Random

from scenebench.errors import SceneBenchError
from scenebench.geometry.boxes import Box
from scenebench.synth.building.house import MAX_STOREYS, draw_house
from scenebench.synth.building.joinery import build_joinery
from scenebench.synth.building.plan import MAX_ROOMS, draw_plan
from scenebench.synth.building.room import Room
from scenebench.synth.building.shell import build_shell
from scenebench.synth.building.stairs import STAIR_KINDS, Staircase
from scenebench.synth.layout.pieces import Piece
from scenebench.synth.layout.rooms import furnish
from scenebench.synth.modelling.surfaces import Surfaces
from scenebench.synth.style import Style


@dataclass(frozen=True, eq=False)
class FurnishedRoom:
    """Everything in it is placed over a floor at z = 0, whatever its storey."""

    room: Room
    shell: Surfaces
    pieces: list[Piece]  # holders before what they hold
    joinery: Surfaces | None = None  # steps and railings


@dataclass(frozen=True, eq=False)
class Design:
    rooms: tuple[FurnishedRoom, ...]
    doors: tuple[Box, ...]
    stairs: tuple[Staircase, ...] = ()


def design_apartment(seed: int, rooms: int, storeys: int = 1) -> Design:
    if not 1 <= rooms <= MAX_ROOMS:
        raise SceneBenchError(
            f"An apartment cannot have {rooms} rooms. Ask for 1 to {MAX_ROOMS} with --rooms."
        )
    if not 1 <= storeys <= MAX_STOREYS:
        raise SceneBenchError(
            f"A house cannot have {storeys} storeys. Ask for 1 to {MAX_STOREYS} with --storeys."
        )
    # Seeding by text keeps the stages independent, and seed -1 apart from seed 1.
    rng, kind = Random(f"{seed} plan"), STAIR_KINDS[seed % len(STAIR_KINDS)]
    plan = draw_plan(rng, rooms) if storeys == 1 else draw_house(rng, rooms, storeys, kind)
    home = Style.choose(Random(f"{seed} style"))
    timber = replace(home, rng=Random(f"{seed} stairs")).wood()
    furnished: dict[Room, FurnishedRoom] = {}
    has_front_door = False
    # The front door goes into the first room that can take it, so hallways are asked first.
    for index, room in enumerate(sorted(plan.rooms, key=lambda room: room.kind != "hallway")):
        style = replace(home, rng=Random(f"{seed} room {index}"))
        pieces = furnish(room, style, has_entrance=not has_front_door and not room.floor_z)
        has_front_door |= any(piece.model.label == "door" for piece in pieces)
        splashed = [p.wall for p in pieces if p.wall and p.model.label in ("sink", "stove")]
        joinery = build_joinery(room, timber) if room.staircase else None
        furnished[room] = FurnishedRoom(room, build_shell(room, style, splashed), pieces, joinery)
    return Design(tuple(furnished[room] for room in plan.rooms), plan.doors, plan.stairs)
