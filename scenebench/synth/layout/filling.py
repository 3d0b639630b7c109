"""Filling the floor and the tops that a room's usual areas leave bare, for homes from a library.

The usual areas hold about half as much furniture as the homes that people design in Sweet Home 3D.
"""

from collections.abc import Callable, Sequence
from functools import partial

from scenebench.synth.catalogue import decor, furniture, kitchen
from scenebench.synth.layout import areas
from scenebench.synth.layout import furnishings as usual
from scenebench.synth.layout.furnisher import Builder, Furnisher

_FURNITURE_A_SQUARE_METRE = 0.6
_LEAST_FURNITURE_M = 0.3  # each way
_THINGS_A_SQUARE_METRE = 7  # of a top
_ON_TABLES: Sequence[Builder] = (kitchen.mug, kitchen.bowl, kitchen.plate, kitchen.bottle)
_ON_TOPS: dict[str, Sequence[Builder]] = {
    "dining table": _ON_TABLES,
    "kitchen counter": usual.IN_PANTRIES,
    "coffee table": usual.ON_LOW_TABLES,
    "desk": usual.ON_DESKS,
    **dict.fromkeys(("sideboard", "console table", "chest of drawers"), usual.ORNAMENTS),
}


def _armchair(f: Furnisher) -> None:
    with f.cluster("resting area"):
        model = furniture.armchair(f.style)
        chair = f.against_wall(model, skew=f.style.between(-15, 15))
        table = f.next_to(chair, furniture.side_table(f.style), "left", front=0)
        f.put_on(table, f.rng.choice([decor.vase, decor.small_plant])(f.style))


def _spare_chairs(f: Furnisher) -> None:
    """Stand one or two by a wall, like those at the table if there is one."""
    chairs = (piece.model for piece in f.pieces if piece.model.label == "chair")
    model = next(chairs, None) or furniture.chair(f.style)
    with f.among_nearest_area():
        if not f.next_to(first := f.against_wall(model, front=0.4), model, "left", 0.1):
            f.next_to(first, model, "right", 0.1)


# What a room gets besides, in this order, unless it has the piece that is named.
_DINING = ("dining table", partial(areas.dining, longest=1.5))
_DESK, _SIDEBOARD = ("desk", areas.working), ("sideboard", areas.sideboard)
_ARMCHAIR, _CHAIRS = ("armchair", _armchair), ("", _spare_chairs)
_FURTHER_AREAS: dict[str, Sequence[tuple[str, Callable[[Furnisher], None]]]] = {
    "living room": (_DINING, _DESK, ("", _armchair), _SIDEBOARD),
    "bedroom": (_DESK, _ARMCHAIR, _CHAIRS),
    "children's room": (_DESK, _CHAIRS),
    "kitchen": (_CHAIRS, _SIDEBOARD),
    "dining room": (_CHAIRS, _ARMCHAIR),
    "study": (_ARMCHAIR, _CHAIRS),
}


def fill_floor(f: Furnisher) -> None:
    for label, add in _FURTHER_AREAS.get(f.room.kind, ()):
        standing = [piece for piece in f.pieces if piece.box.bottom < 0.01]
        count = sum(piece.box.size.min() > _LEAST_FURNITURE_M for piece in standing)
        if count >= _FURNITURE_A_SQUARE_METRE * f.room.area:
            return
        if all(piece.model.label != label for piece in standing):
            add(f)


def fill_tops(f: Furnisher) -> None:
    for top in [piece for piece in f.pieces if piece.model.label in _ON_TOPS]:
        wanted = round(_THINGS_A_SQUARE_METRE * top.box.size[:2].prod())
        for _ in range(wanted - sum(piece.holder is top for piece in f.pieces)):
            f.put_on(top, f.rng.choice(_ON_TOPS[top.model.label])(f.style))
