"""Door leaves. Each stands open, or ajar by as little as still lets a person through."""

import math

import numpy as np

from scenebench.core.geometry import Similarity
from scenebench.synth.building.room import Opening, Wall
from scenebench.synth.catalogue import decor
from scenebench.synth.layout.furnisher import Furnisher
from scenebench.synth.layout.space import Piece
from scenebench.synth.modelling.model import pose
from scenebench.synth.modelling.surfaces import Paint

_WIDEST_LEAF_M = 1.05
_WAY_M = 0.85  # between a leaf and the far jamb, less its knob
_HINGE_M = (0.04, 0.09)  # beside the jamb, and into the room
_PAST_LEAF_M = 0.5  # where someone who has come round a leaf stands
_AJAR = 0.4


def hang_doors(f: Furnisher, paint: Paint) -> None:
    for wall in f.room.walls:
        for opening in (opening for opening in wall.openings if opening.has_leaf):
            is_double = opening.width > _WIDEST_LEAF_M
            if f.style.chance(0.6 if is_double else 0.92):
                with f.cluster("doorway area"):
                    _hang(f, wall, opening, paint, is_double)


def _hang(f: Furnisher, wall: Wall, opening: Opening, paint: Paint, is_double: bool) -> None:
    """Hang it on the jamb that is nearer a corner, at the first angle that leaves a way in."""
    side, span = (1 if opening.middle > wall.length / 2 else -1), opening.width + _HINGE_M[0]
    width = opening.width / (1 + is_double)
    least = math.acos((span - _WAY_M) / width) if is_double else math.asin(_WAY_M / span)
    angles = [math.degrees(least) + f.style.between(0, 4)] * f.style.chance(_AJAR)

    def hinge(side: int, degrees: float) -> Similarity:
        """Return the frame whose x axis runs along the leaf."""
        at = (opening.middle + side * (opening.width / 2 + _HINGE_M[0]), -_HINGE_M[1], 0.014)
        return wall.wall_to_world @ pose(at, turn=180 + degrees if side > 0 else -degrees)

    for degrees in (*angles, f.style.between(92, 120), 90):
        swings = [(side, degrees), (-side, f.style.between(95, 125))][: 1 + is_double]
        leaves = [
            Piece(decor.door_leaf(f.style, paint, width, turn < 80), hinge(jamb, turn), ())
            for jamb, turn in swings
        ]
        step = hinge(side, degrees).apply((width, side * _PAST_LEAF_M, 0)) if degrees < 80 else None
        if f.in_doorway(leaves, wall, opening, step):
            for jamb, _ in swings:  # nothing is hidden behind a door
                x = opening.middle + jamb * (opening.width / 2 + 0.3)
                f.space.keep_clear(wall.box((x, -width / 2, 1.05), np.array([0.6, width, 2.1])))
            return
