"""The functional areas of each kind of room, arranged as people arrange them."""

import math
from dataclasses import replace

import numpy as np

from scenebench.synth.catalogue import bathroom, belongings, decor, electrics, furniture, kitchen
from scenebench.synth.layout import furnishings as usual
from scenebench.synth.layout.furnisher import Furnisher, Side
from scenebench.synth.layout.space import Piece
from scenebench.synth.modelling.model import Model

_FLANKS: list[Side] = ["left", "right"]


def _serve(f: Furnisher, table: Piece | None, probability: float) -> None:
    if f.style.chance(probability):
        f.scatter(f.put_on(table, kitchen.tray(f.style)), usual.ON_TRAYS, 3)


def _plump(f: Furnisher, seat: Piece | None, count: int) -> None:
    """Put cushions on a seat from the ends inwards, often in matching pairs."""
    cushion = furniture.cushion(f.style)
    for x in (-0.97, 0.97, -0.3, 0.3)[:count] if count > 1 else (0.0,) * count:
        f.put_on(seat, cushion, at=(x, 0.5))
        cushion = cushion if f.style.chance(0.35) else furniture.cushion(f.style)


def sitting(f: Furnisher) -> Piece | None:
    """Furnish a sitting area, and return its sofa."""
    style, model = f.style, furniture.sofa(f.style)
    lamp_side, table_side = f.rng.sample(_FLANKS, 2)
    with f.cluster("sitting area"):
        with f.cluster("seating group"):
            with f.cluster("sofa set"):
                sofa = f.against_wall(model, front=0.3, sides=0.6, ahead=2.2) or f.against_wall(
                    model, front=0.3
                )
                _plump(f, sofa, f.rng.randint(1, 4))
                table = f.facing(
                    sofa, furniture.coffee_table(style), "front", style.between(0.33, 0.45)
                )
                _serve(f, table, 0.65)
                f.scatter(table, usual.ON_LOW_TABLES, 3)
            f.lay_rug(
                furniture.rug(style, (style.between(2.0, 2.8), style.between(1.5, 1.9))), table
            )
            armchair = furniture.armchair(style)
            for side in f.rng.sample(_FLANKS, f.rng.randint(1, 2)):
                seat = armchair if style.chance(0.75) else furniture.ottoman(style)
                turn = style.between(8, 30) * (1 if side == "left" else -1)
                placed = f.facing(table, seat, side, 0.25, -0.3 if side == "right" else 0.3, -turn)
                _plump(f, placed, f.rng.randint(0, 1))
        end_table = f.next_to(sofa, furniture.side_table(style), table_side, front=0)
        f.put_on(
            end_table, f.rng.choice([electrics.table_lamp, electrics.table_lamp, decor.vase])(style)
        )
        f.next_to(
            sofa,
            f.rng.choice([electrics.floor_lamp, electrics.floor_lamp, decor.floor_plant])(style),
            lamp_side,
            front=0,
        )
        usual.hang_art_over(f, sofa)
    return sofa


def television(f: Furnisher, seat: Piece) -> None:
    style = f.style
    with f.cluster("TV area"):
        with f.cluster("media set"):
            stand = f.against_wall(furniture.tv_stand(style), facing=seat, tall=1.4)
            stand = stand or f.against_wall(furniture.tv_stand(style, 1.2), facing=seat, tall=1.3)
            if stand and stand.model.shelves:
                widest = min(stand.box.size[0] - 0.1, stand.model.shelves[0].size[0] - 0.03, 1.5)
                f.put_on(stand, electrics.television(style, widest), (0, 0.2))
                f.scatter(stand, usual.ORNAMENTS, 2)
            if style.chance(0.4):
                speaker = electrics.speaker(style, style.between(0.7, 1.05))
                for side in _FLANKS:
                    f.next_to(stand, speaker, side, 0.1)
        if style.chance(0.5):
            f.next_to(stand, decor.floor_plant(style), f.rng.choice(_FLANKS), 0.1, front=0)


def reading(f: Furnisher, shelves: int) -> None:
    style = f.style
    with f.cluster("reading area"):
        with f.cluster("shelving"):
            model = furniture.bookshelf(style)
            shelf = f.against_wall(model, corner=style.chance(0.5))
            usual.fill_bookshelf(f, shelf)
            if shelves > 1:
                twin = f.next_to(shelf, model, "left", 0.005) or f.next_to(
                    shelf, model, "right", 0.005
                )
                usual.fill_bookshelf(f, twin)
        if style.chance(0.6):
            with f.cluster("reading corner"):
                chair = f.in_a_corner(furniture.armchair(style), front=0.4)
                _plump(f, chair, f.rng.randint(0, 1))
                lamp = electrics.floor_lamp(style)
                if not f.facing(chair, lamp, "left", 0.03, 0.1):
                    f.facing(chair, lamp, "right", 0.03, -0.1)


def dining(f: Furnisher, longest: float) -> None:
    style = f.style
    with f.cluster("dining area"):
        with f.cluster("dining set"):
            skew = style.between(-20, 20) if style.chance(0.2) else 0
            table = f.in_the_open(furniture.dining_table(style, longest), 0.53, skew)
            table = table or f.in_the_open(furniture.dining_table(style, 1.2), 0.53)
            table = table or f.against_wall(furniture.dining_table(style, 1.15), front=0, sides=0.5)
            if table is None:
                return
            width, depth, _ = table.box.size
            chair, plate, laid = furniture.chair(style), kitchen.plate(style), style.chance(0.55)
            f.put_on(table, f.rng.choice([decor.vase, kitchen.fruit_bowl])(style), (0, 0))
            abreast = 1 if math.isclose(width, depth) else max(int(width / 0.6), 1)
            shifts = [(index - (abreast - 1) / 2) * width / abreast for index in range(abreast)]
            seats: list[tuple[Side, float]] = [(s, x) for x in shifts for s in ("front", "back")]
            if abreast == 1 or style.chance(0.4):
                seats += [("left", 0), ("right", 0)]
            with f.cluster("set of chairs"):
                for side, shift in seats:
                    skew = style.between(-22, 22) if style.chance(0.35) else 0
                    model = chair if style.chance(0.88) else furniture.chair(style)
                    if (
                        f.facing(table, model, side, 0.01, shift, skew)
                        and laid
                        and side in ("front", "back")
                    ):
                        sign = 1 if side == "back" else -1
                        f.put_on(table, plate, (sign * shift / (width / 2 - 0.15), 0.95 * sign))
            f.scatter(table, (kitchen.mug, kitchen.bottle, belongings.candle, kitchen.teapot), 3)
        f.overhead(electrics.pendant_lamp(style, f.room.height - style.between(1.7, 1.9)), table)


def sideboard(f: Furnisher) -> None:
    with f.cluster("display area"):
        piece = f.against_wall(
            f.rng.choice([furniture.sideboard, furniture.console_table])(f.style), tall=1.4
        )
        if f.style.chance(0.6):
            f.put_on(piece, electrics.table_lamp(f.style), (f.rng.choice([-0.9, 0.9]), 0))
        f.scatter(piece, usual.ORNAMENTS, 4)
        if not (f.style.chance(0.25) and usual.hang_mirror_over(f, piece, 1.42)):
            f.above(piece, f.rng.choice(usual.WALL_ART)(f.style), 1.42)


def sleeping(f: Furnisher, single: bool) -> None:
    style, model = f.style, furniture.bed(f.style, single)
    with f.cluster("sleeping area"):
        with f.cluster("bed set"):
            bed = f.against_wall(
                model, front=0, sides=0 if single else 0.6, tall=1.5, corner=single
            )
            bed = bed or f.against_wall(furniture.bed(style, single=True), front=0)
            _plump(f, bed, f.rng.randint(0, 2))
            if single:
                f.put_on(bed, furniture.teddy_bear(style))
            stand, lamp = furniture.nightstand(style), electrics.table_lamp(style)
            for side in _FLANKS:
                placed = f.next_to(bed, stand, side, front=0.3)
                f.put_on(
                    placed,
                    lamp if style.chance(0.7) else electrics.table_lamp(style),
                    (0.6 if side == "right" else -0.6, 0.8),
                )
                f.scatter(placed, (belongings.alarm_clock, kitchen.mug, belongings.photo_frame), 1)
        if bed and not single:
            f.lay_rug(
                furniture.rug(style, (bed.box.size[0] + style.between(0.5, 1.0), 1.6)), bed, 0.75
            )
            if style.chance(0.4):
                f.facing(bed, furniture.bench(style), "front", 0.03)
        usual.hang_art_over(f, bed)


def dressing(f: Furnisher) -> None:
    style = f.style
    with f.cluster("dressing area"):
        if not f.against_wall(furniture.wardrobe(style), front=0.75, corner=True):
            f.against_wall(furniture.wardrobe(style, most_doors=2))
        with f.cluster("dresser set"):
            chest = f.against_wall(furniture.chest_of_drawers(style), for_mirror=True)
            f.scatter(chest, usual.ORNAMENTS, 4)
            if style.chance(0.6):
                usual.hang_mirror_over(f, chest, 1.5, 0.6)
        left = (
            belongings.suitcase,
            belongings.basket,
            belongings.pair_of_shoes,
            belongings.backpack,
        )
        usual.leave_about(f, left, 2)


def working(f: Furnisher) -> None:
    style = f.style
    with f.cluster("work area"):
        with f.cluster("workstation"):
            with f.cluster("desk set"):
                desk = f.against_wall(furniture.desk(style), front=0, ahead=1.3)
                seat = f.rng.choice(
                    [furniture.office_chair, furniture.office_chair, furniture.chair]
                )(style)
                f.facing(
                    desk, seat, "front", 0.01, style.between(-0.2, 0.2), style.between(-35, 35)
                )
            if style.chance(0.55):
                f.put_on(desk, electrics.monitor(style), (0, 0.8))
                f.put_on(desk, electrics.keyboard(style), (0, -0.7))
            else:
                f.put_on(desk, electrics.laptop(style), (0, -0.3), style.between(-15, 15))
            side = f.rng.choice([-1, 1])
            f.put_on(desk, electrics.desk_lamp(style), (0.95 * side, 0.8), -40 * side)
            _serve(f, desk, 0.3)
            f.scatter(desk, usual.ON_DESKS, 3)
            if style.chance(0.6):
                f.next_to(desk, kitchen.trash_can(style), f.rng.choice(_FLANKS))
        f.above(desk, f.rng.choice([decor.chalkboard, *usual.WALL_ART])(style), 1.38)


def playing(f: Furnisher) -> None:
    style = f.style
    with f.cluster("play area"):
        usual.fill_bookshelf(
            f, f.against_wall(furniture.bookshelf(style)), (*usual.TOYS, *usual.ON_SHELVES[6:12])
        )
        with f.cluster("pile of toys"):
            usual.leave_about(
                f, (*usual.TOYS, belongings.ball, belongings.ball, belongings.cardboard_box), 6
            )
        f.lay_rug(furniture.rug(style, (style.between(1.3, 1.9), style.between(1.1, 1.5))))


def _run(f: Furnisher, models: list[Model]) -> list[Piece]:
    """Place as many as fit side by side along one wall, and take them from the list."""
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
                                f.above(piece, furniture.wall_shelf(style, width), 1.35),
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
                furniture.rug(style, (style.between(0.7, 1.0), 0.55), "bath mat"),
                bath,
                bath.box.size[1] / 2 + 0.34,
            )
    with f.cluster("washing area"), f.cluster("washstand"):
        basin = f.against_wall(bathroom.washbasin(style), tall=2.0, for_mirror=True)
        basin = basin or f.against_wall(bathroom.washbasin(style))
        f.put_on(basin, bathroom.soap_dispenser(style))
        f.scatter(basin, usual.TOILETRIES, 2)
        mirror = usual.hang_mirror_over(f, basin, 1.26)
        if mirror and style.chance(0.6):
            reach = mirror.box.size[0] / 2 + 0.15
            f.hang_all(mirror, electrics.wall_lamp(style), 1.55, (-reach, reach))
    with f.cluster("toilet area"):
        toilet = f.against_wall(bathroom.toilet(style), front=0.55, sides=0.18)
        if not f.above(toilet, bathroom.toilet_roll(style), 0.62, 0.36):
            f.above(toilet, bathroom.toilet_roll(style), 0.62, -0.36)
        f.scatter(f.above(toilet, furniture.wall_shelf(style, 0.6), 1.24), usual.TOILETRIES, 3)


def laundry(f: Furnisher, machines: int) -> None:
    style = f.style
    with f.cluster("laundry area"):
        for machine in _run(f, [kitchen.washing_machine(style) for _ in range(machines)]):
            f.scatter(machine, (bathroom.stack_of_towels, belongings.storage_box), 2)
        usual.leave_about(f, [belongings.basket], 1 + machines // 2)


def hang_towels(f: Furnisher) -> None:
    for _ in range(f.rng.randint(1, 3)):
        towel = decor.towel(f.style)
        f.against_wall(towel, front=0.4, sides=0.05, height=1.42 - towel.bounds.size[2])


def entrance(f: Furnisher) -> None:
    style = f.style
    with f.cluster("entrance area"):
        door = f.against_wall(
            decor.front_door(style), front=0.9, sides=0.1, corner=True, outer=True
        )
        if door is None:
            return
        f.lay_rug(furniture.rug(style, (0.85, 0.5), "doormat"), door, 0.4)
        side: Side = f.rng.choice(("left", "right"))
        with f.cluster("row of shoes"):
            last: Piece | None = door
            for _ in range(f.rng.randint(0, 4)):
                last = f.next_to(
                    last, belongings.pair_of_shoes(style), side, style.between(0.04, 0.12)
                )
        rack = f.above(door, decor.coat_rack(style), 1.6, 1.15 if side == "right" else -1.15)
        if rack:  # no furniture goes under it
            f.space.keep_clear(replace(rack.box, size=rack.box.size + np.array([0, 0, 2.4])))


def waiting(f: Furnisher) -> None:
    with f.cluster("bench area"):
        bench = f.against_wall(furniture.bench(f.style))
        f.scatter(bench, (furniture.cushion, belongings.backpack, belongings.storage_box), 2)
        usual.hang_art_over(f, bench)
