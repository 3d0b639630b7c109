"""A home's twin: the same rooms and furniture, with loose things moved, swapped, added or removed.

Each is placed by the rules that furnished the home, so the twin looks no less natural.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from scenebench.core.geometry import Similarity
from scenebench.synth.catalogue import belongings, decor, furniture, kitchen
from scenebench.synth.layout.furnisher import Furnisher
from scenebench.synth.layout.space import Piece
from scenebench.synth.modelling.model import Model
from scenebench.synth.style import Style

_ON_WALLS = ("picture", "poster", "sign", "clock")
_ON_FLOORS = ("potted plant", "basket", "cardboard box", "guitar", "ottoman", "stool", "suitcase")
_ON_FURNITURE = (
    *("vase", "potted plant", "cactus", "photo frame", "candle", "mug", "bowl", "jar", "teapot"),
    *("bottle", "storage box", "food box", "speaker", "stack of books", "magazine"),
)
_ADDED = (
    *(decor.vase, decor.small_plant, belongings.candle, belongings.photo_frame, kitchen.mug),
    *(decor.poster, decor.sign, furniture.stool, belongings.basket),
)
_SWAPPED, _MOVED, _REMOVED = 0.2, 0.3, 0.12  # shares of the loose things; as many are added
_TRIES = 6


def rearrange(rooms: Sequence[Furnisher], style: Style) -> None:
    """Edit furnished rooms in place. A piece keeps its number wherever it goes."""
    rng, numbers = style.rng, count(1 + sum(len(room.pieces) for room in rooms))
    for room in rooms:
        room.style, room.rng = style, rng
    room_of = {piece: room for room in rooms for piece in room.pieces if _is_loose(piece, room)}
    loose = rng.sample(list(room_of), len(room_of))
    swaps, moves, removals = (round(share * len(loose)) for share in (_SWAPPED, _MOVED, _REMOVED))
    # A twin's things stand only on the kinds of furniture, and in the rooms, that such things do.
    holders = {piece.holder.model.label for piece in loose if piece.holder}
    dry = [room for room in rooms if not room.room.is_wet] or rooms

    def place(model: Model, how: str, number: int) -> bool:
        for room in rng.choices(dry, k=_TRIES):
            if piece := _placed(room, model, how, holders):
                piece.number = number
                return True
        return False

    for piece in loose[:moves]:
        if place(piece.model, _how_it_stands(piece), piece.number):
            room_of[piece].remove(piece)
    for piece in loose[moves : moves + removals]:
        room_of[piece].remove(piece)
        model = rng.choice(_ADDED)(style)
        how = "hung" if model.label in _ON_WALLS else "held"
        place(model, how if model.label in (*_ON_WALLS, *_ON_FURNITURE) else "stood", next(numbers))
    alike: dict[tuple[str, str], list[Piece]] = defaultdict(list)
    for piece in loose[moves + removals :]:
        alike[piece.model.label, _how_it_stands(piece)].append(piece)
    couples = [pair for kin in alike.values() for pair in zip(kin[::2], kin[1::2], strict=False)]
    for first, second in couples[: swaps // 2]:
        _swap(first, second, room_of[first], room_of[second])


def _how_it_stands(piece: Piece) -> str:
    return "held" if piece.holder else "hung" if piece.box.bottom > 0.1 else "stood"


def _is_loose(piece: Piece, room: Furnisher) -> bool:
    labels = {"held": _ON_FURNITURE, "hung": _ON_WALLS, "stood": _ON_FLOORS}[_how_it_stands(piece)]
    return piece.model.label in labels and not any(other.holder is piece for other in room.pieces)


def _placed(room: Furnisher, model: Model, how: str, holders: set[str]) -> Piece | None:
    if how == "held":
        fit = [piece for piece in room.pieces if piece.model.label in holders]
        return room.put_on(room.rng.choice(fit), model) if fit else None
    with room.among_nearest_area():
        if how == "hung":
            height = max(1.62 - model.bounds.size[2] / 2, 1.25)
            return room.against_wall(model, front=0.7, sides=0.25, ahead=0.35, height=height)
        return room.against_wall(model, front=0.5, skew=room.style.between(-25, 25))


def _swap(first: Piece, second: Piece, first_room: Furnisher, second_room: Furnisher) -> None:
    """Exchange two things of one kind, if each fits where the other is."""
    places = [
        (room, old, _in_place_of(old, new))
        for room, old, new in ((first_room, first, second), (second_room, second, first))
    ]
    if all(_fits(*place) for place in places):
        for room, old, new in places:
            room.pieces[room.pieces.index(old)] = new
            room.space.release(old.box)
            room.space.take(new.box)


def _in_place_of(old: Piece, new: Piece) -> Piece:
    """Return `new` on the underside of `old`, or if it hangs, about its middle against the wall."""
    was, now = old.model.bounds, new.model.bounds
    side = np.array([0, 0.5, 0] if _how_it_stands(old) == "hung" else [0, 0, -0.5])
    shift = was.center + side * was.size - (now.center + side * now.size)
    to_world = old.model_to_world @ Similarity(translation=shift)
    return replace(old, model=new.model, model_to_world=to_world, number=new.number)


def _fits(room: Furnisher, old: Piece, new: Piece) -> bool:
    # A shelf's headroom and edges, and the walkways, were checked only for the old one.
    is_small_enough = _how_it_stands(old) == "hung" or max(new.box.size / old.box.size) <= 1.15
    return bool(is_small_enough) and room.space.is_empty(
        new.box, [each.box for each in old.lineage()]
    )
