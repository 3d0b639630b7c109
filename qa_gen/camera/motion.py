"""How the camera turned and moved between two views."""

import math
from random import Random

from scenebench.qa_gen.balance import NEAR_TIE
from scenebench.qa_gen.camera.candidates import (
    MARGIN_DEG,
    CameraCandidates,
    bearing,
    causes_between,
    choice_among,
    length_of,
    overlapping_pairs,
    sector,
    turn_between,
)
from scenebench.qa_gen.camera.views import Views

_STRAIGHT_DEG = 20
_TURNS = (
    f"to the left, by over {_STRAIGHT_DEG} degrees",
    f"to the right, by over {_STRAIGHT_DEG} degrees",
    f"by under {_STRAIGHT_DEG} degrees either way",
)
_MOVES = ("ahead", "to the left", "behind", "to the right")


def camera_turn(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for pair in overlapping_pairs(views, rng, attempts):
        turn = turn_between(views, *pair)
        if abs(abs(turn) - _STRAIGHT_DEG) < MARGIN_DEG or abs(turn) > 150:
            yield NEAR_TIE
        else:
            answer = 2 if abs(turn) < _STRAIGHT_DEG else int(turn < 0)
            # A wide turn is the answer here, and so no cause of difficulty.
            causes = causes_between(views, pair) - {"wide_turn"}
            yield choice_among(_TURNS, answer, pair, rng, causes=causes)


def camera_move(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for pair in overlapping_pairs(views, rng, attempts):
        if (way := sector(bearing(views, pair[0], views.eyes[pair[1]]) + 45)) is None:
            yield NEAR_TIE
        else:
            yield choice_among(_MOVES, way, pair, rng, causes=causes_between(views, pair))


def camera_distance(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for pair in overlapping_pairs(views, rng, attempts):
        metres = math.dist(*views.eyes[list(pair)])
        yield length_of(metres, pair, [None], causes=causes_between(views, pair))
