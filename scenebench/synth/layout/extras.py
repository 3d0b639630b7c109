"""The things that only a library has, each put where such things belong."""

from collections.abc import Sequence
from itertools import islice

from scenebench.synth.layout.furnisher import Furnisher
from scenebench.synth.layout.lived_in import put_somewhere
from scenebench.synth.layout.space import Piece
from scenebench.synth.library.library import LibraryThing
from scenebench.synth.library.models import LibraryModel
from scenebench.synth.library.stock import Stock

_SQUARE_METRES_EACH = 3.5
# Most for the small rooms in which many things belong.
_MORE = {"kitchen": 3, "bedroom": 3, "study": 3, "living room": 1, "bathroom": 1}
_MOST = 8  # in a room, since each is one more mesh to read
_TRIES = 6
_LARGEST_ON_FURNITURE_M = 0.5
_LOWEST_HANGING_M = 1.3
_STRAY = 0.25  # the chance that a room gets a thing from another


def add_extras(rooms: Sequence[Furnisher], stock: Stock) -> None:
    for room in rooms:
        count = round(room.room.area / _SQUARE_METRES_EACH) + _MORE.get(room.room.kind, 0)
        kinds = [room.room.kind] * min(count, _MOST)
        kinds += [room.rng.choice(rooms).room.kind] * room.style.chance(_STRAY)
        for kind in kinds:
            for thing in islice(stock.extras(kind), _TRIES):
                if _place(room, thing):
                    stock.take(thing)
                    break


def without_cushions(room: Furnisher) -> None:
    """A library's sofas come with cushions that are no objects, so none could be counted."""
    for piece in [piece for piece in room.pieces if piece.model.label == "cushion"]:
        room.remove(piece)


def _place(room: Furnisher, thing: LibraryThing) -> Piece | None:
    model = LibraryModel(thing, thing.label)
    is_small = model.bounds.size.max() < _LARGEST_ON_FURNITURE_M
    where = thing.habitat.where if thing.habitat else "furniture" if is_small else "floor"
    if where == "furniture":
        return put_somewhere(room, model, tries=len(room.pieces))
    with room.among_nearest_area():
        if where == "wall":
            highest = room.room.height - model.bounds.size[2] - 0.4
            height = min(max(thing.item.elevation_m, _LOWEST_HANGING_M), highest)
            return room.against_wall(model, front=0.4, sides=0.1, height=height)
        return room.against_wall(model, front=0.5, skew=room.style.between(-25, 25) * is_small)
