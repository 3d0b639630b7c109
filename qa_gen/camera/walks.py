"""Questions about four views of a walk: their order, its shape and length, and coming back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations, product
from random import Random

import numpy as np
from scipy.spatial.distance import cdist

from scenebench.qa_gen.balance import (
    NEAR_TIE,
    Rejected,
    class_gains,
    option_gains,
)
from scenebench.qa_gen.camera.candidates import (
    LEAST_MOVE_M,
    LEAST_OVERLAP,
    QUADRANTS,
    CameraCandidate,
    CameraCandidates,
    bearing,
    causes_between,
    choice_among,
    length_of,
    sector,
    topic_of,
    turn_between,
)
from scenebench.qa_gen.camera.views import Views

_MOST_OVERLAP = 0.7
_NEXT_FEW, _NEXT_MANY = 4, 14  # views, among which the next of a walk is sought
_STRAIGHT_ENOUGH = 1.12  # the length walked, over that of straight lines through the views
_LEAST_LEG_M, _TURN_MARGIN_DEG = 0.7, 30
_SAME_SPOT_M, _ELSEWHERE_M = 0.6, 1.8
_SOME_OVERLAP = 0.12
_TRIES = 8  # few walks bend twice, or end behind where they began

_NO_CHAIN = Rejected("the views do not overlap")


def _walks(views: Views, rng: Random, attempts: int, reach: int) -> Iterator[list[int] | Rejected]:
    """Yield four views in the order of time, each of which overlaps the next."""
    is_linked = np.triu((views.overlap > LEAST_OVERLAP) & (views.overlap < _MOST_OVERLAP), 1)
    following = [
        np.flatnonzero(row[: view + reach + 1]).tolist() for view, row in enumerate(is_linked)
    ]
    for _ in range(attempts):
        chain = [rng.randrange(len(views))]
        while len(chain) < 4 and following[chain[-1]]:
            chain.append(rng.choice(following[chain[-1]]))
        yield chain if len(chain) == 4 else _NO_CHAIN


def frame_order(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for chain in _walks(views, rng, attempts, _NEXT_FEW):
        if isinstance(chain, Rejected):
            yield chain
        elif not _is_only_order(views, chain):
            yield Rejected("another order would be as smooth a walk")
        else:
            shown = (chain[0], *rng.sample(chain[1:], 3))
            right = tuple(shown.index(view) + 1 for view in chain[1:])
            wrong = rng.sample([order for order in permutations((2, 3, 4)) if order != right], 3)
            options = [", ".join(map(str, (1, *order))) for order in (right, *wrong)]
            causes = causes_between(views, chain)
            yield choice_among(options, 0, shown, rng, topic=chain[0], causes=causes)


def _is_only_order(views: Views, chain: Sequence[int]) -> bool:
    """Return whether every other order takes clearly more walking and turning."""

    def effort(order: Sequence[int]) -> float:
        return sum(
            math.dist(views.eyes[a], views.eyes[b]) + abs(turn_between(views, a, b)) / 45
            for a, b in pairwise(order)
        )

    others = ([chain[0], *rest] for rest in permutations(chain[1:]) if rest != tuple(chain[1:]))
    return min(map(effort, others)) > effort(chain) + 0.5


def place_direction(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """Which way the start of a walk lies from its end."""
    for chain in _walks(views, rng, _TRIES * attempts, _NEXT_MANY):
        if isinstance(chain, Rejected):
            yield chain
            continue
        first, last = views.eyes[chain[0]], views.eyes[chain[-1]]
        way = sector(bearing(views, chain[-1], first))
        if way is None or math.dist(first[:2], last[:2]) < 3 * LEAST_MOVE_M:
            yield NEAR_TIE
        else:
            ends, causes = topic_of((chain[0], chain[-1])), causes_between(views, chain)
            yield choice_among(QUADRANTS, way, tuple(chain), rng, topic=ends, causes=causes)


def distance_walked(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """The length of the camera's path, where the views leave out no detour."""
    for chain in _walks(views, rng, attempts, _NEXT_MANY):
        if isinstance(chain, Rejected):
            yield chain
            continue
        metres = float(views.walked_m[chain[-1]] - views.walked_m[chain[0]])
        straight = sum(math.dist(*views.eyes[list(step)]) for step in pairwise(chain))
        if not 2 * LEAST_MOVE_M <= metres <= _STRAIGHT_ENOUGH * straight:
            yield Rejected("the views leave out part of the way")
        else:
            found = length_of(metres, tuple(chain), [None], causes=causes_between(views, chain))
            yield replace(found, topic=topic_of((chain[0], chain[-1])))


def route_map(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """The four maps differ only in the sides to which they bend, so none looks more real."""
    for chain in _walks(views, rng, _TRIES * attempts, _NEXT_MANY):
        if isinstance(chain, Rejected):
            yield chain
            continue
        legs = np.diff(views.eyes[chain, :2] @ (1, 1j))
        bends = np.angle(legs[1:] / legs[:-1]) if abs(legs).min() >= _LEAST_LEG_M else np.zeros(2)
        if abs(np.degrees(abs(bends)) - 90).max() > 90 - _TURN_MARGIN_DEG:
            yield NEAR_TIE
            continue
        sides = rng.sample(list(product((1, -1), repeat=2)), 4)
        right = sides.index(tuple(np.sign(bends).astype(int).tolist()))
        maps = []
        for signs in sides:
            headings = np.pi / 2 + np.cumsum([0, *(abs(bends) * signs)])
            stops = np.cumsum([0, *(abs(legs) * np.exp(1j * headings))])
            maps.append(np.column_stack([stops.real, stops.imag]) / abs(legs).sum())
        cues = [
            [place, signs, ("same side", signs[0] == signs[1])] for place, signs in enumerate(sides)
        ]
        yield CameraCandidate(
            *("choice", "", "ABCD"[right], (), ()),
            topic=topic_of((chain[1], chain[2])),
            gains=option_gains(cues, right),
            options=tuple(f"map {letter}" for letter in "ABCD"),
            causes=causes_between(views, chain),
            views=tuple(chain),
            maps=maps,
        )


def been_here(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """Whether a view is taken where one of three earlier ones was, after the camera has left.

    Either way, one of the three shows some of the same things.
    """
    apart_m = cdist(views.eyes, views.eyes)
    is_later = views.walked_m[:, None] - views.walked_m > 2 * _ELSEWHERE_M
    is_clear = (apart_m <= _SAME_SPOT_M) | (apart_m >= _ELSEWHERE_M)
    pairs = np.argwhere(is_later & is_clear & (views.overlap >= _SOME_OVERLAP)).tolist()
    for now, before in rng.sample(pairs, min(_TRIES * attempts, len(pairs))):
        elsewhere = np.flatnonzero(is_later[now] & (apart_m[now] >= _ELSEWHERE_M)).tolist()
        if len(others := [view for view in elsewhere if abs(view - before) > _NEXT_FEW]) < 2:
            yield _NO_CHAIN
            continue
        answer = "yes" if apart_m[now, before] <= _SAME_SPOT_M else "no"
        # Looking alike must not be enough.
        cues = [None, ("overlap", int(5 * views.overlap[now, before]))]
        yield CameraCandidate(
            *("yes_no", "", answer, (), ()),
            topic=topic_of((now, before)),
            gains=class_gains(cues, answer, ("yes", "no")),
            causes=causes_between(views, (before, now)),
            views=(*sorted([before, *rng.sample(others, 2)]), now),
        )
