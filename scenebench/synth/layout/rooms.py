"""Which areas each kind of room has. What matters most is placed first."""

from collections.abc import Callable

from scenebench.synth.building.room import Room
from scenebench.synth.catalogue import belongings, decor, furniture
from scenebench.synth.layout import areas
from scenebench.synth.layout import furnishings as usual
from scenebench.synth.layout.doors import hang_doors
from scenebench.synth.layout.filling import fill_floor
from scenebench.synth.layout.furnisher import Furnisher
from scenebench.synth.library.stock import Stock
from scenebench.synth.modelling.surfaces import Paint
from scenebench.synth.style import Style


def _living_room(f: Furnisher) -> None:
    sofa = areas.sitting(f)
    if sofa and f.style.chance(0.95):
        areas.television(f, sofa)
    if f.room.area > 24 and f.style.chance(0.5):
        areas.dining(f, 1.5)
    areas.reading(f, f.rng.randint(1, 2))
    if f.style.chance(0.8):
        areas.sideboard(f)


def _bedroom(f: Furnisher) -> None:
    areas.sleeping(f, single=f.style.chance(0.12))
    areas.dressing(f)
    if f.style.chance(0.4):
        areas.working(f)


def _kitchen(f: Furnisher) -> None:
    areas.cooking(f)
    areas.dining(f, 1.5)


def _bathroom(f: Furnisher) -> None:
    areas.bathing(f)
    areas.laundry(f, int(f.style.chance(0.4)))


def _study(f: Furnisher) -> None:
    areas.working(f)
    areas.reading(f, 2)
    if f.style.chance(0.5):
        f.rng.choice([areas.working, areas.sideboard])(f)


def _dining_room(f: Furnisher) -> None:
    areas.dining(f, 2.3)
    areas.sideboard(f)


def _childrens_room(f: Furnisher) -> None:
    areas.sleeping(f, single=True)
    f.rng.choice([areas.working, areas.dressing])(f)
    areas.playing(f)


def _hallway(f: Furnisher) -> None:
    areas.sideboard(f)
    areas.waiting(f)


def _laundry_room(f: Furnisher) -> None:
    areas.laundry(f, f.rng.randint(1, 2))
    with f.cluster("storage area"):
        supplies = (belongings.storage_box, *usual.TOILETRIES[:2])
        usual.fill_bookshelf(f, f.against_wall(furniture.bookshelf(f.style)), supplies)
        usual.leave_about(f, (belongings.cardboard_box, belongings.suitcase), 3)


_PROGRAMMES: dict[str, Callable[[Furnisher], None]] = {
    "living room": _living_room,
    "bedroom": _bedroom,
    "kitchen": _kitchen,
    "bathroom": _bathroom,
    "study": _study,
    "dining room": _dining_room,
    "children's room": _childrens_room,
    "hallway": _hallway,
    "laundry room": _laundry_room,
}


def furnish(
    room: Room, style: Style, door_paint: Paint, has_entrance: bool, stock: Stock | None
) -> Furnisher:
    f = Furnisher(room, style, stock)
    usual.fit_windows(f)
    if room.staircase:
        usual.light_stairs(f, room.staircase)
    hang_doors(f, door_paint)
    if has_entrance:
        areas.entrance(f)
    _PROGRAMMES[room.kind](f)
    if stock:
        fill_floor(f)
    usual.fit_radiators(f)
    with f.among_nearest_area():
        _add_last_touches(f)
    return f


def _add_last_touches(f: Furnisher) -> None:
    if not f.room.staircase:
        usual.light_ceiling(f)
    if f.room.is_wet:
        areas.hang_towels(f)
        usual.decorate_walls(f, usual.WALL_ART[1:], 1)
        usual.add_plants(f, 1)
        return
    cooks = f.room.kind == "kitchen"
    usual.add_plants(f, round(f.room.area / 11))
    usual.hang_clock(f, 0.8 if cooks else 0.35)
    if f.style.chance(0.45):
        usual.hang_shelf(f, usual.IN_PANTRIES if cooks else usual.ON_SHELVES)
    art = (*usual.WALL_ART, *[decor.chalkboard] * (2 * cooks))
    usual.decorate_walls(f, art, round(f.room.area / 9) + 1)
    odds_and_ends = (
        furniture.stool,
        belongings.basket,
        belongings.cardboard_box,
        belongings.guitar,
        furniture.ottoman,
    )
    usual.leave_about(f, odds_and_ends[: 3 if cooks else None], f.rng.randint(1, 2))
