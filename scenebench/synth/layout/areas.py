"""The functional areas of living rooms, bedrooms and studies, arranged as people arrange them."""

import math

from scenebench.synth.catalogue import (
    beds,
    belongings,
    electronics,
    kitchen,
    lamps,
    plants,
    seating,
    storage,
    tables,
    tableware,
    wall_things,
)
from scenebench.synth.layout import furnishings as usual
from scenebench.synth.layout.furnisher import Furnisher, Side
from scenebench.synth.layout.pieces import Piece

_FLANKS: list[Side] = ["left", "right"]


def _serve(f: Furnisher, table: Piece | None, probability: float) -> None:
    if f.style.chance(probability):
        f.scatter(f.put_on(table, tableware.tray(f.style)), usual.ON_TRAYS, 3)


def _plump(f: Furnisher, seat: Piece | None, count: int) -> None:
    """Cushions from the ends inwards, often in matching pairs."""
    cushion = beds.cushion(f.style)
    for x in (-0.97, 0.97, -0.3, 0.3)[:count] if count > 1 else (0.0,) * count:
        f.put_on(seat, cushion, at=(x, 0.5))
        cushion = cushion if f.style.chance(0.35) else beds.cushion(f.style)


def sitting(f: Furnisher) -> Piece | None:
    """Returns the sofa."""
    style, model = f.style, seating.sofa(f.style)
    lamp_side, table_side = f.rng.sample(_FLANKS, 2)
    with f.cluster("sitting area"):
        with f.cluster("seating group"):
            with f.cluster("sofa set"):
                sofa = f.against_wall(model, front=0.3, sides=0.6, ahead=2.2) or f.against_wall(
                    model, front=0.3
                )
                _plump(f, sofa, f.rng.randint(1, 4))
                table = f.facing(
                    sofa, tables.coffee_table(style), "front", style.between(0.33, 0.45)
                )
                _serve(f, table, 0.65)
                f.scatter(table, usual.ON_LOW_TABLES, 3)
            f.lay_rug(beds.rug(style, (style.between(2.0, 2.8), style.between(1.5, 1.9))), table)
            armchair = seating.armchair(style)
            for side in f.rng.sample(_FLANKS, f.rng.randint(1, 2)):
                seat = armchair if style.chance(0.75) else seating.ottoman(style)
                turn = style.between(8, 30) * (1 if side == "left" else -1)
                placed = f.facing(table, seat, side, 0.25, -0.3 if side == "right" else 0.3, -turn)
                _plump(f, placed, f.rng.randint(0, 1))
        end_table = f.next_to(sofa, tables.side_table(style), table_side, front=0)
        f.put_on(end_table, f.rng.choice([lamps.table_lamp, lamps.table_lamp, plants.vase])(style))
        f.next_to(
            sofa,
            f.rng.choice([lamps.floor_lamp, lamps.floor_lamp, plants.floor_plant])(style),
            lamp_side,
            front=0,
        )
        usual.hang_art_over(f, sofa)
    return sofa


def television(f: Furnisher, seat: Piece | None) -> None:
    style = f.style
    with f.cluster("TV area"):
        with f.cluster("media set"):
            stand = f.against_wall(storage.tv_stand(style), facing=seat, tall=1.4)
            stand = stand or f.against_wall(storage.tv_stand(style, 1.2), facing=seat, tall=1.3)
            if stand:
                f.put_on(
                    stand,
                    electronics.television(style, min(stand.box.size[0] - 0.1, 1.5)),
                    (0, 0.2),
                )
                f.scatter(stand, usual.ORNAMENTS, 2)
            if style.chance(0.4):
                speaker = electronics.speaker(style, style.between(0.7, 1.05))
                for side in _FLANKS:
                    f.next_to(stand, speaker, side, 0.1)
        if style.chance(0.5):
            f.next_to(stand, plants.floor_plant(style), f.rng.choice(_FLANKS), 0.1, front=0)


def reading(f: Furnisher, shelves: int) -> None:
    style = f.style
    with f.cluster("reading area"):
        with f.cluster("shelving"):
            model = storage.bookshelf(style)
            shelf = f.against_wall(model, corner=style.chance(0.5))
            usual.fill_bookshelf(f, shelf)
            if shelves > 1:
                twin = f.next_to(shelf, model, "left", 0.005) or f.next_to(
                    shelf, model, "right", 0.005
                )
                usual.fill_bookshelf(f, twin)
        if style.chance(0.6):
            with f.cluster("reading corner"):
                chair = f.in_a_corner(seating.armchair(style), front=0.4)
                _plump(f, chair, f.rng.randint(0, 1))
                lamp = lamps.floor_lamp(style)
                if not f.facing(chair, lamp, "left", 0.03, 0.1):
                    f.facing(chair, lamp, "right", 0.03, -0.1)


def dining(f: Furnisher, longest: float) -> None:
    style = f.style
    with f.cluster("dining area"):
        with f.cluster("dining set"):
            skew = style.between(-20, 20) if style.chance(0.2) else 0
            table = f.in_the_open(tables.dining_table(style, longest), 0.53, skew)
            table = table or f.in_the_open(tables.dining_table(style, 1.2), 0.53)
            table = table or f.against_wall(tables.dining_table(style, 1.15), front=0, sides=0.5)
            if table is None:
                return
            width, depth, _ = table.box.size
            chair, plate, laid = seating.chair(style), tableware.plate(style), style.chance(0.55)
            f.put_on(table, f.rng.choice([plants.vase, tableware.fruit_bowl])(style), (0, 0))
            abreast = 1 if math.isclose(width, depth) else max(int(width / 0.6), 1)
            shifts = [(index - (abreast - 1) / 2) * width / abreast for index in range(abreast)]
            seats: list[tuple[Side, float]] = [(s, x) for x in shifts for s in ("front", "back")]
            if abreast == 1 or style.chance(0.4):
                seats += [("left", 0), ("right", 0)]
            with f.cluster("set of chairs"):
                for side, shift in seats:
                    skew = style.between(-22, 22) if style.chance(0.35) else 0
                    model = chair if style.chance(0.88) else seating.chair(style)
                    if (
                        f.facing(table, model, side, 0.01, shift, skew)
                        and laid
                        and side in ("front", "back")
                    ):
                        sign = 1 if side == "back" else -1
                        f.put_on(table, plate, (sign * shift / (width / 2 - 0.15), 0.95 * sign))
            f.scatter(
                table, (tableware.mug, tableware.bottle, belongings.candle, tableware.teapot), 3
            )
        f.overhead(lamps.pendant_lamp(style, f.room.height - style.between(1.7, 1.9)), table)


def sideboard(f: Furnisher) -> None:
    with f.cluster("display area"):
        piece = f.against_wall(
            f.rng.choice([storage.sideboard, tables.console_table])(f.style), tall=1.4
        )
        if f.style.chance(0.6):
            f.put_on(piece, lamps.table_lamp(f.style), (f.rng.choice([-0.9, 0.9]), 0))
        f.scatter(piece, usual.ORNAMENTS, 4)
        f.above(piece, f.rng.choice([*usual.WALL_ART, wall_things.mirror])(f.style), 1.42)


def sleeping(f: Furnisher, single: bool) -> None:
    style, model = f.style, beds.bed(f.style, single)
    with f.cluster("sleeping area"):
        with f.cluster("bed set"):
            bed = f.against_wall(
                model, front=0, sides=0 if single else 0.6, tall=1.5, corner=single
            )
            bed = bed or f.against_wall(beds.bed(style, single=True), front=0)
            _plump(f, bed, f.rng.randint(0, 2))
            if single:
                f.put_on(bed, beds.teddy_bear(style))
            stand, lamp = storage.nightstand(style), lamps.table_lamp(style)
            for side in _FLANKS:
                placed = f.next_to(bed, stand, side, front=0.3)
                f.put_on(
                    placed,
                    lamp if style.chance(0.7) else lamps.table_lamp(style),
                    (0.6 if side == "right" else -0.6, 0.8),
                )
                f.scatter(
                    placed, (belongings.alarm_clock, tableware.mug, belongings.photo_frame), 1
                )
        if bed and not single:
            f.lay_rug(beds.rug(style, (bed.box.size[0] + style.between(0.5, 1.0), 1.6)), bed, 0.75)
            if style.chance(0.4):
                f.facing(bed, seating.bench(style), "front", 0.03)
        usual.hang_art_over(f, bed)


def dressing(f: Furnisher) -> None:
    style = f.style
    with f.cluster("dressing area"):
        if not f.against_wall(storage.wardrobe(style), front=0.75, corner=True):
            f.against_wall(storage.wardrobe(style, most_doors=2))
        with f.cluster("dresser set"):
            chest = f.against_wall(storage.chest_of_drawers(style))
            f.scatter(chest, usual.ORNAMENTS, 4)
            if style.chance(0.6):
                f.above(chest, wall_things.mirror(style, 0.6), 1.5)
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
                desk = f.against_wall(tables.desk(style), front=0, ahead=1.3)
                seat = f.rng.choice([seating.office_chair, seating.office_chair, seating.chair])(
                    style
                )
                f.facing(
                    desk, seat, "front", 0.01, style.between(-0.2, 0.2), style.between(-35, 35)
                )
            if style.chance(0.55):
                f.put_on(desk, electronics.monitor(style), (0, 0.8))
                f.put_on(desk, electronics.keyboard(style), (0, -0.7))
            else:
                f.put_on(desk, electronics.laptop(style), (0, -0.3), style.between(-15, 15))
            side = f.rng.choice([-1, 1])
            f.put_on(desk, lamps.desk_lamp(style), (0.95 * side, 0.8), -40 * side)
            _serve(f, desk, 0.3)
            f.scatter(desk, usual.ON_DESKS, 3)
            if style.chance(0.6):
                f.next_to(desk, kitchen.trash_can(style), f.rng.choice(_FLANKS))
        f.above(desk, f.rng.choice([wall_things.chalkboard, *usual.WALL_ART])(style), 1.38)


def playing(f: Furnisher) -> None:
    style = f.style
    with f.cluster("play area"):
        usual.fill_bookshelf(
            f, f.against_wall(storage.bookshelf(style)), (*usual.TOYS, *usual.ON_SHELVES[6:12])
        )
        with f.cluster("pile of toys"):
            usual.leave_about(
                f, (*usual.TOYS, belongings.ball, belongings.ball, belongings.cardboard_box), 6
            )
        f.lay_rug(beds.rug(style, (style.between(1.3, 1.9), style.between(1.1, 1.5))))
