"""What makes a furnished home somebody's: look-alikes, clutter and things in the wrong room."""

from collections.abc import Sequence
from functools import partial
from random import Random

from scenebench.synth.catalogue import bathroom, belongings, clutter, decor, electrics, kitchen
from scenebench.synth.catalogue import furniture as seats
from scenebench.synth.layout.furnisher import Builder, Furnisher
from scenebench.synth.layout.space import Piece
from scenebench.synth.modelling.model import Model
from scenebench.synth.style import Style

# Nothing else is easily taken for one of these, so they can be counted.
_COLLECTED: Sequence[Builder] = (
    *(kitchen.mug, kitchen.food_box, clutter.drink_can, clutter.tissue_box, decor.cactus),
    *(belongings.candle, belongings.toy_car, belongings.toy_block, belongings.alarm_clock),
    *(belongings.ball, belongings.pair_of_shoes, bathroom.rubber_duck, seats.teddy_bear),
)
_KEPT_ON_THE_FLOOR = ("ball", "pair of shoes")
_ALIKE = (4, 10)
_ON_FURNITURE: Sequence[Builder] = (
    *(clutter.remote_control, clutter.mobile_phone, clutter.notebook, clutter.tissue_box),
    *(clutter.drink_can, clutter.handbag, kitchen.mug, kitchen.plate, belongings.magazine),
)
_ON_THE_FLOOR: Sequence[Builder] = (
    *(belongings.pair_of_shoes, belongings.backpack, belongings.ball, belongings.stack_of_books),
    *(belongings.toy_car, clutter.handbag, clutter.watering_can, seats.cushion),
)
# A thing, whether it stands on the floor, and the rooms in which it would be no surprise.
_STRAYS: Sequence[tuple[Builder, bool, tuple[str, ...]]] = (
    (kitchen.kettle, False, ("kitchen",)),
    (kitchen.toaster, False, ("kitchen",)),
    (kitchen.cooking_pot, False, ("kitchen",)),
    (kitchen.microwave, False, ("kitchen",)),
    (kitchen.food_box, False, ("kitchen",)),
    (bathroom.soap_dispenser, False, ("bathroom", "laundry room")),
    (bathroom.stack_of_towels, False, ("bathroom", "laundry room")),
    (seats.teddy_bear, False, ("children's room", "bedroom")),
    (electrics.laptop, False, ("study",)),
    (electrics.desk_lamp, False, ("study",)),
    (kitchen.refrigerator, True, ("kitchen",)),
    (kitchen.washing_machine, True, ("bathroom", "laundry room")),
    (seats.office_chair, True, ("study",)),
    (seats.nightstand, True, ("bedroom", "children's room")),
    (seats.armchair, True, ("living room", "study")),
    (partial(seats.wardrobe, most_doors=2), True, ("bedroom", "children's room")),
)
_NO_TABLES = ("sofa", "armchair", "bed", "stove", "tray")


def move_in(rooms: Sequence[Furnisher], style: Style) -> None:
    """Add to the furnished rooms of one home."""
    rng = style.rng
    for room in rooms:
        room.style, room.rng = style, rng
    for builder, stands, usual in rng.sample(_STRAYS, rng.randint(len(rooms) // 4, len(rooms))):
        if unusual := [room for room in rooms if room.room.kind not in usual]:
            room, model = rng.choice(unusual), builder(style)
            if stands:
                with room.among_nearest_area():
                    room.against_wall(model)
            else:
                put_somewhere(room, model)
    for builder in rng.sample(_COLLECTED, min(len(rooms), 5)):
        _collect(rooms, builder(style), rng)
    for room in (room for room in rooms if not room.room.is_wet):
        for builder in rng.sample(_ON_FURNITURE, rng.randint(1, 2)):
            put_somewhere(room, builder(style))
        for builder in rng.sample(_ON_THE_FLOOR, rng.randint(0, 2)):
            with room.among_nearest_area():
                room.on_the_floor(builder(style))


def put_somewhere(room: Furnisher, model: Model, tries: int = 3) -> Piece | None:
    """Put it on any piece of furniture that has room for it."""
    tables = [p for p in room.pieces if p.model.label not in _NO_TABLES and p.model.shelves]
    tried = room.rng.sample(tables, min(len(tables), tries))
    return next(filter(None, (room.put_on(table, model) for table in tried)), None)


def _collect(rooms: Sequence[Furnisher], model: Model, rng: Random) -> None:
    """Add several that are just alike to one room, where most stand in company."""
    dry = [room for room in rooms if not room.room.is_wet] or rooms
    [room], last = rng.choices(dry, [each.room.area for each in dry]), None
    for _ in range(rng.randint(*_ALIKE)):
        if model.label in _KEPT_ON_THE_FLOOR:
            with room.among_nearest_area():
                last = room.next_to(last, model, "right", 0.05) or room.against_wall(model, 0.4)
        else:
            beside = room.put_on(last.holder, model) if last and rng.random() < 0.75 else None
            last = beside or put_somewhere(room, model)
