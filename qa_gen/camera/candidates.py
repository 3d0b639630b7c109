"""What the camera types share: their candidates, angles, and pairs of views."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.qa_gen.balance import Candidate, Rejected, number_gains, option_gains
from scenebench.qa_gen.camera.views import Views
from scenebench.qa_gen.difficulty import causes_that

MARGIN_DEG = 15  # from any boundary between options
QUADRANTS = ("front-left", "back-left", "back-right", "front-right")
LEAST_OVERLAP = 0.2
LEAST_MOVE_M = 0.5

_FAIR_MRA = 0.3
_LITTLE_OVERLAP, _WIDE_TURN_DEG = 0.3, 45


class Mark(NamedTuple):
    label: str
    view: int
    pixel: Float64  # [2]


@dataclass(frozen=True, eq=False)
class CameraCandidate(Candidate):
    views: tuple[int, ...] = ()  # in the order in which they are shown and numbered
    marks: tuple[Mark, ...] = ()
    maps: Sequence[Float64] = ()  # routes to draw, each [N, 2], with +Y up


CameraCandidates = Iterator[CameraCandidate | Rejected]


def causes_between(views: Views, chain: Sequence[int]) -> frozenset[str]:
    """Return what makes it difficult to follow the camera from each view to the next."""
    steps = list(pairwise(chain))
    return causes_that(
        little_overlap=any(views.overlap[step] < _LITTLE_OVERLAP for step in steps),
        wide_turn=any(abs(turn_between(views, *step)) > _WIDE_TURN_DEG for step in steps),
        several_hops=len(steps) > 2,
        never_together=len(steps) > 1 and views.overlap[chain[0], chain[-1]] == 0,
    )


def turn_between(views: Views, first: int, second: int) -> float:
    """Return the degrees from one view's heading to another's, positive to the left."""
    return wrapped(math.degrees(views.yaws[second] - views.yaws[first]))


def overlapping_pairs(views: Views, rng: Random, attempts: int) -> list[tuple[int, int]]:
    """Return pairs of views that overlap and were taken apart, in either order of time."""
    apart_m = np.linalg.norm(views.eyes[:, None, :2] - views.eyes[:, :2], axis=2)
    pairs = np.argwhere((views.overlap >= LEAST_OVERLAP) & (apart_m >= LEAST_MOVE_M)).tolist()
    return [(first, second) for first, second in rng.sample(pairs, min(attempts, len(pairs)))]


def bearing(views: Views, view: int, point: Float64) -> float:
    """Return the degrees from a view's heading to a point, positive to the left."""
    x, y, _ = point - views.eyes[view]
    return math.degrees(math.atan2(y, x) - views.yaws[view])


def sector(degrees: float) -> int | None:
    """Return which quarter turn from 0 holds an angle, or None if it is near a boundary."""
    quarter, within = divmod(degrees % 360, 90)
    return int(quarter) if MARGIN_DEG <= within <= 90 - MARGIN_DEG else None


def wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def choice_among(
    options: Sequence[str],
    answer: int,
    shown: tuple[int, ...],
    rng: Random,
    marks: Sequence[Mark] = (),
    cue: Hashable = None,
    topic: Hashable = None,
    causes: frozenset[str] = frozenset(),
) -> CameraCandidate:
    order = rng.sample(range(len(options)), len(options))
    is_later = shown[0] < shown[-1]
    cues = [
        dict.fromkeys([place, options[n], (options[n], is_later), (options[n], cue)])
        for place, n in enumerate(order)
    ]
    return CameraCandidate(
        *("choice", "", ascii_uppercase[order.index(answer)], (), ()),
        topic=topic_of(shown) if topic is None else topic,
        gains=option_gains(cues, order.index(answer)),
        options=tuple(options[n] for n in order),
        causes=causes,
        views=shown,
        marks=tuple(marks),
    )


def length_of(
    metres: float,
    shown: tuple[int, ...],
    cues: Sequence[Hashable],
    marks: Sequence[Mark] = (),
    causes: frozenset[str] = frozenset(),
) -> CameraCandidate:
    return CameraCandidate(
        *("number", "", round(metres, 1), (), ()),
        topic=topic_of(shown),
        gains=number_gains(cues, round(metres, 1), _FAIR_MRA),
        unit="m",
        causes=causes,
        views=shown,
        marks=tuple(marks),
    )


def topic_of(shown: tuple[int, ...]) -> Hashable:
    """Return what a question is on. Neighbouring views are too alike to be asked of twice."""
    return frozenset(view // 2 for view in shown)
