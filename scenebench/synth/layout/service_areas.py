"""The functional areas of kitchens, bathrooms and hallways."""

from dataclasses import replace

import numpy as np

from scenebench.synth.catalogue import (
    bathroom,
    beds,
    belongings,
    kitchen,
    lamps,
    openings,
    seating,
    storage,
    wall_things,
)
from scenebench.synth.layout import furnishings as usual
from scenebench.synth.layout.furnisher import Furnisher, Side
from scenebench.synth.layout.pieces import Piece
from scenebench.synth.modelling.model import Model


def _run(f: Furnisher, models: list[Model]) -> list[Piece]:
    """As many as fit side by side along one wall. Those that are placed leave the list."""
    for count in range(len(models), 0, -1):
        if pieces := f.in_a_row(models[:count], front=0.8):
            del models[:count]
            return pieces
    return []


def cooking(f: Furnisher) -> None:
    style, units = f.style, kitchen.Units.choose(f.style)
    counters = [kitchen.counter(style, units, style.between(0.5, 1.25)) for _ in range(3)]
    first, second = f.rng.sample([kitchen.stove(style), kitchen.sink(style, units)], 2)
    waiting = [counters[0], first, counters[1], second, counters[2]]
    appliances = f.rng.sample(usual.APPLIANCES, len(usual.APPLIANCES))
    with f.cluster("cooking area"):
        for _ in range(2):
            with f.cluster("run of kitchen units"):
                for piece in _run(f, waiting):
                    width = float(piece.box.size[0])
                    if piece.model.label == "stove":
                        f.scatter(piece, [kitchen.cooking_pot], 2)
                        f.above(piece, kitchen.range_hood(style, width - 0.01), 1.6)
                    elif piece.model.label == "kitchen counter":
                        f.put_on(piece, appliances.pop()(style))
                        f.scatter(piece, usual.IN_PANTRIES, round(3.5 * width))
                        if style.chance(0.7):
                            f.above(piece, kitchen.wall_cabinet(style, units, width), 1.5)
                        else:
                            f.scatter(
                                f.above(piece, storage.wall_shelf(style, width), 1.35),
                                usual.IN_PANTRIES,
                                4,
                            )
        f.against_wall(kitchen.refrigerator(style), front=0.8, corner=True)
        f.against_wall(kitchen.trash_can(style), front=0.4)


def bathing(f: Furnisher) -> None:
    style = f.style
    with f.cluster("bathing area"):
        bath = (
            f.against_wall(bathroom.bathtub(style), 0.5, corner=True)
            if style.chance(0.75)
            else None
        )
        bath = bath or f.against_wall(bathroom.shower(style), 0.5, corner=True)
        if bath:
            f.lay_rug(
                beds.rug(style, (style.between(0.7, 1.0), 0.55)), bath, bath.box.size[1] / 2 + 0.34
            )
    with f.cluster("washing area"), f.cluster("washstand"):
        basin = f.against_wall(bathroom.washbasin(style), tall=2.0) or f.against_wall(
            bathroom.washbasin(style)
        )
        f.put_on(basin, bathroom.soap_dispenser(style))
        f.scatter(basin, usual.TOILETRIES, 2)
        mirror = f.above(basin, wall_things.mirror(style), 1.26)
        if mirror and style.chance(0.6):
            reach = mirror.box.size[0] / 2 + 0.15
            f.hang_all(mirror, lamps.wall_lamp(style), 1.55, (-reach, reach))
    with f.cluster("toilet area"):
        toilet = f.against_wall(bathroom.toilet(style), front=0.55, sides=0.18)
        if not f.above(toilet, bathroom.toilet_roll(style), 0.62, 0.36):
            f.above(toilet, bathroom.toilet_roll(style), 0.62, -0.36)
        f.scatter(f.above(toilet, storage.wall_shelf(style, 0.6), 1.24), usual.TOILETRIES, 3)


def laundry(f: Furnisher, machines: int) -> None:
    style = f.style
    with f.cluster("laundry area"):
        for machine in _run(f, [kitchen.washing_machine(style) for _ in range(machines)]):
            f.scatter(machine, (bathroom.stack_of_towels, belongings.storage_box), 2)
        usual.leave_about(f, [belongings.basket], 1 + machines // 2)


def hang_towels(f: Furnisher) -> None:
    for _ in range(f.rng.randint(1, 3)):
        towel = wall_things.towel(f.style)
        f.against_wall(towel, front=0.4, sides=0.05, height=1.42 - towel.bounds.size[2])


def entrance(f: Furnisher) -> None:
    style = f.style
    with f.cluster("entrance area"):
        door = f.against_wall(
            openings.front_door(style), front=0.9, sides=0.1, corner=True, outer=True
        )
        if door is None:
            return
        f.lay_rug(beds.rug(style, (0.85, 0.5)), door, 0.4)
        side: Side = f.rng.choice(("left", "right"))
        with f.cluster("row of shoes"):
            last: Piece | None = door
            for _ in range(f.rng.randint(0, 4)):
                last = f.next_to(
                    last, belongings.pair_of_shoes(style), side, style.between(0.04, 0.12)
                )
        rack = f.above(door, wall_things.coat_rack(style), 1.6, 1.15 if side == "right" else -1.15)
        if rack:  # no furniture goes under it
            f.space.keep_clear(replace(rack.box, size=rack.box.size + np.array([0, 0, 2.4])))


def waiting(f: Furnisher) -> None:
    with f.cluster("bench area"):
        bench = f.against_wall(seating.bench(f.style))
        f.scatter(bench, (beds.cushion, belongings.backpack, belongings.storage_box), 2)
        usual.hang_art_over(f, bench)
