"""What is usually found where, and the finishing touches that every room gets."""

from collections.abc import Sequence
from functools import partial

from scenebench.synth.building.stairs import Staircase
from scenebench.synth.catalogue import bathroom, belongings, decor, electrics, furniture, kitchen
from scenebench.synth.layout.furnisher import Builder, Furnisher
from scenebench.synth.layout.space import Piece
from scenebench.synth.modelling.model import pose

ORNAMENTS: Sequence[Builder] = (
    decor.vase,
    decor.vase,
    decor.small_plant,
    decor.small_plant,
    decor.cactus,
    belongings.photo_frame,
    belongings.photo_frame,
    belongings.candle,
    belongings.stack_of_books,
)
ON_SHELVES: Sequence[Builder] = (
    *[belongings.row_of_books] * 9,
    *ORNAMENTS,
    belongings.storage_box,
    belongings.storage_box,
    electrics.speaker,
    kitchen.bowl,
)
ON_LOW_TABLES: Sequence[Builder] = (
    belongings.magazine,
    belongings.magazine,
    belongings.stack_of_books,
    belongings.candle,
    kitchen.mug,
    kitchen.fruit_bowl,
    decor.vase,
    decor.small_plant,
)
ON_TRAYS: Sequence[Builder] = (kitchen.mug, kitchen.mug, kitchen.teapot, belongings.candle)
ON_DESKS: Sequence[Builder] = (
    kitchen.mug,
    belongings.row_of_books,
    belongings.magazine,
    *ORNAMENTS,
)
IN_PANTRIES: Sequence[Builder] = (
    kitchen.jar,
    kitchen.jar,
    kitchen.food_box,
    kitchen.food_box,
    kitchen.bottle,
    kitchen.mug,
    kitchen.bowl,
    kitchen.teapot,
    decor.small_plant,
)
APPLIANCES: Sequence[Builder] = (
    kitchen.microwave,
    kitchen.kettle,
    kitchen.toaster,
    kitchen.fruit_bowl,
)
TOILETRIES: Sequence[Builder] = (
    bathroom.stack_of_towels,
    bathroom.soap_dispenser,
    bathroom.rubber_duck,
    belongings.candle,
    decor.small_plant,
    kitchen.jar,
)
TOYS: Sequence[Builder] = (
    furniture.teddy_bear,
    belongings.toy_block,
    belongings.toy_block,
    belongings.toy_car,
)
WALL_ART: Sequence[Builder] = (
    partial(decor.picture, widest=0.8),
    partial(decor.picture, widest=0.55),
    decor.poster,
    decor.sign,
)


def fit_windows(f: Furnisher) -> None:
    """The windows, most with a pair of curtains."""
    cloth = f.style.fabric(neutral=0.65)
    for wall in f.room.walls:
        for opening in (opening for opening in wall.openings if opening.kind == "window"):
            spot = wall.wall_to_world @ pose((opening.middle, 0, opening.bottom))
            with f.cluster("window area"):
                window = f.fix(decor.window(f.style, opening), spot, wall)
                if not f.room.is_wet and f.room.kind != "kitchen" and f.style.chance(0.75):
                    panel = f.style.between(0.3, 0.42)
                    shift = (window.box.size[0] + panel) / 2 + 0.005
                    model = decor.curtain(f.style, cloth, panel, opening.top + 0.09)
                    with f.cluster("pair of curtains"):
                        f.hang_all(window, model, 0.03, (-shift, shift))


def fit_radiators(f: Furnisher) -> None:
    for window in [piece for piece in f.pieces if piece.model.label == "window"]:
        if f.style.chance(0.6):
            with f.joining(window):
                f.above(window, decor.radiator(f.style, min(0.7 * window.box.size[0], 1)), 0.14)


def hang_art_over(f: Furnisher, anchor: Piece | None) -> None:
    """One large picture, or a row of small ones."""
    if anchor is None:
        return
    width, top = anchor.box.size[0], anchor.box.center[2] + anchor.box.size[2] / 2
    height = max(top + 0.2, f.style.between(1.2, 1.4))
    count = f.rng.choice([1, 1, 2, 3]) if width > 1.3 else 1
    with f.cluster("picture wall"):
        for index in range(count):
            model = decor.picture(f.style, min(1.25, 0.85 * width / count + 0.05))
            raised = height + (0.3 - model.bounds.size[2] / 2) * (count > 1)
            f.above(
                anchor, model, raised, (index - (count - 1) / 2) * (width + 0.3) / (count + 0.3)
            )


def hang_mirror_over(
    f: Furnisher, anchor: Piece | None, height: float, tall: float | None = None
) -> Piece | None:
    """Hang a mirror, if no room lies behind that wall where its reflection will."""
    if anchor and anchor.wall and anchor.wall.is_outermost:
        return f.above(anchor, decor.mirror(f.style, tall), height)
    return None


def decorate_walls(f: Furnisher, builders: Sequence[Builder], most: int) -> None:
    for _ in range(f.rng.randint((most + 1) // 2, most)):
        model = f.rng.choice(builders)(f.style)
        height = max(1.62 - model.bounds.size[2] / 2, 1.25)
        f.against_wall(model, front=0.7, sides=0.25, ahead=0.35, height=height)


def hang_clock(f: Furnisher, probability: float) -> None:
    if f.style.chance(probability):
        f.against_wall(decor.clock(f.style), sides=0.3, height=f.style.between(1.6, 1.85))


def hang_shelf(f: Furnisher, contents: Sequence[Builder]) -> None:
    shelf = f.against_wall(
        furniture.wall_shelf(f.style), sides=0.15, height=f.style.between(1.1, 1.25)
    )
    f.scatter(shelf, contents, 4)


def fill_bookshelf(
    f: Furnisher, shelf: Piece | None, contents: Sequence[Builder] = ON_SHELVES
) -> None:
    if shelf:
        f.scatter(shelf, contents, round(len(shelf.model.shelves) * 3.2 * shelf.box.size[0]))


def add_plants(f: Furnisher, most: int) -> None:
    for _ in range(f.rng.randint(most // 2, most)):
        f.against_wall(decor.floor_plant(f.style), front=0, corner=True)


def leave_about(f: Furnisher, builders: Sequence[Builder], most: int) -> None:
    """Leave things on the floor by the walls, not quite straight."""
    for _ in range(f.rng.randint(most // 2, most)):
        f.against_wall(f.rng.choice(builders)(f.style), front=0.5, skew=f.style.between(-25, 25))


def light_stairs(f: Furnisher, stairs: Staircase) -> None:
    """A lamp at either end, since the middle of the ceiling may be open."""
    model = electrics.ceiling_light(f.style)
    with f.cluster("stair area"):
        for landing in stairs.landings:
            f.fix(model, pose((*landing.center[:2], f.room.height - model.bounds.size[2])))


def light_ceiling(f: Furnisher) -> None:
    """One lamp, or two in a long room."""
    wet = f.room.kind in ("bathroom", "laundry room")
    flush = wet or f.room.height < 2.65 or f.style.chance(0.4)
    model = electrics.ceiling_light(f.style) if flush else electrics.pendant_lamp(f.style)
    length = max(wall.length for wall in f.room.walls)
    for shift in (-length / 4.5, length / 4.5) if length > 5.6 else (0,):
        if not f.overhead(model, shift=shift):
            f.overhead(model, shift=shift + 0.7)
