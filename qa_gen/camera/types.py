"""The camera family's types. Each yields candidates, with the shortcuts that bear on them."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from scenebench.core.geometry import Float64, Int64
from scenebench.qa_gen.balance import Candidate, Rejected, number_gains, option_gains
from scenebench.qa_gen.camera.views import Views

_MARGIN_DEG = 15  # from any boundary between options
_STRAIGHT_DEG = 20
_TURNS = (
    f"to the left, by over {_STRAIGHT_DEG} degrees",
    f"to the right, by over {_STRAIGHT_DEG} degrees",
    f"by under {_STRAIGHT_DEG} degrees either way",
)
_MOVES = ("ahead", "to the left", "behind", "to the right")
_QUADRANTS = ("front-left", "back-left", "back-right", "front-right")

_LEAST_OVERLAP = 0.2
_LEAST_MOVE_M = 0.5
_NEARER_BY = 1.2
_HIGHER_BY_M = 0.25
_HIGHER_BY = 0.1  # of the distance, since a far point's height is harder to judge
_SAME_POINT_M = 0.04
_RIVALS_APART = 0.25  # of the distance, since paving and leaves look alike from afar
_MARKS_APART_PX, _MARKS_APART_M = 60, 0.4
_SAME_COLOR = 25  # levels, in any channel
_FAIR_MRA = 0.3
_HEIGHT_TRIES = 12  # the topmost mark is nearly always the highest, so the others take finding

NEAR_TIE = Rejected("too near a boundary between answers")
NO_POINTS = Rejected("too few points whose depth can be trusted")


class Mark(NamedTuple):
    label: str
    view: int
    pixel: Float64  # [2]


@dataclass(frozen=True, eq=False)
class CameraCandidate(Candidate):
    views: tuple[int, ...] = ()  # in the order in which they are shown and numbered
    marks: tuple[Mark, ...] = ()


CameraCandidates = Iterator[CameraCandidate | Rejected]


def camera_turn(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for first, second in _pairs(views, rng, attempts):
        turn = _wrapped(math.degrees(views.yaws[second] - views.yaws[first]))
        if abs(abs(turn) - _STRAIGHT_DEG) < _MARGIN_DEG or abs(turn) > 150:
            yield NEAR_TIE
        else:
            answer = 2 if abs(turn) < _STRAIGHT_DEG else int(turn < 0)
            yield _choice(_TURNS, answer, (first, second), rng)


def camera_move(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for first, second in _pairs(views, rng, attempts):
        sector = _sector(_bearing(views, first, views.eyes[second]) + 45)
        yield NEAR_TIE if sector is None else _choice(_MOVES, sector, (first, second), rng)


def camera_distance(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for first, second in _pairs(views, rng, attempts):
        yield _length(math.dist(views.eyes[first], views.eyes[second]), (first, second), [None])


def point_direction(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """Where a point that one view shows lies from another view, which has left it behind."""
    for first, second in _pairs(views, rng, attempts):
        if not (found := _marked(views, first, 1, rng)):
            yield NO_POINTS
            continue
        corners = views.corners[first]
        point, pixel = corners.points[found[0]], corners.pixels[found[0]]
        if views.cameras[second : second + 1].sees([point]).any():
            yield Rejected("the second view shows it")
        elif math.dist(point[:2], views.eyes[second, :2]) < 2 * _LEAST_MOVE_M or (
            (sector := _sector(_bearing(views, second, point))) is None
        ):
            yield NEAR_TIE
        else:
            side = "side", int(3 * pixel[0] / views.cameras.width)
            mark = Mark("X", first, pixel)
            yield _choice(_QUADRANTS, sector, (first, second), rng, [mark], side)


def same_point(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for first, second in _pairs(views, rng, attempts):
        own, other = views.corners[first], views.corners[second]
        mine, theirs = views.trusted[first], views.trusted[second]
        # The answer is a corner in both views, as its rivals are in the second.
        is_match = cdist(own.points[mine], other.points[theirs]) < _SAME_POINT_M
        is_match &= cdist(own.colors[mine], other.colors[theirs], "chebyshev") < _SAME_COLOR
        if not is_match.any():
            yield NO_POINTS
            continue
        row, column = rng.choice(np.argwhere(is_match).tolist())
        pixel, right = own.pixels[mine[row]], theirs[column]
        # Rivals lie as near to the first view's pixel as the answer is apt to.
        moved = math.dist(pixel, other.pixels[right])
        near = theirs[cdist([pixel], other.pixels[theirs])[0] < 1.5 * moved + _MARKS_APART_PX]
        clear_m = _RIVALS_APART * math.dist(other.points[right], views.eyes[second])
        near = near[cdist([other.points[right]], other.points[near])[0] >= clear_m]
        if not (found := _marked(views, second, 4, rng, [right], near)):
            yield NO_POINTS
            continue
        rng.shuffle(found)
        pixels = other.pixels[found]
        offsets = abs(pixels - pixel)
        rankings = [np.hypot(*offsets.T), *offsets.T, *_places(views, pixels)]
        mark = Mark("X", first, pixel)
        yield _among_marks((first, second), pixels, found.index(right), rankings, mark)


def nearer_point(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for view, pixels, points in _mark_sets(views, rng, attempts, 3):
        distances = np.linalg.norm(points - views.eyes[view], axis=1)
        nearest, second = np.sort(distances)[:2]
        # Also along the optical axis, so that either meaning of "near" gives the same answer.
        ahead = (points - views.eyes[view]) @ views.cameras.forwards[view]
        if second < _NEARER_BY * nearest or ahead.argmin() != distances.argmin():
            yield NEAR_TIE
        else:
            yield _among_marks((view,), pixels, int(distances.argmin()), _places(views, pixels))


def higher_point(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for view, pixels, points in _mark_sets(views, rng, _HEIGHT_TRIES * attempts, 2):
        farthest_m = np.linalg.norm(points - views.eyes[view], axis=1).max()
        if abs(points[0, 2] - points[1, 2]) < max(_HIGHER_BY_M, _HIGHER_BY * farthest_m):
            yield NEAR_TIE
        elif points[:, 2].argmax() != pixels[:, 1].argmin() or rng.random() < 1 / _HEIGHT_TRIES:
            yield _among_marks((view,), pixels, int(points[:, 2].argmax()), _places(views, pixels))


def point_distance(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for view, pixels, points in _mark_sets(views, rng, attempts, 2):
        apart = "apart", int(4 * math.dist(*pixels) / views.cameras.width)
        marks = [Mark(label, view, pixel) for label, pixel in zip("AB", pixels, strict=True)]
        yield _length(math.dist(*points), (view,), [None, apart], marks)


def frame_order(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """Four views in a row, each of which shares more with the next than with any later one."""
    for _ in range(attempts if len(views) > 3 else 0):
        chain = [rng.randrange(len(views))]
        for _ in range(3):
            later = range(chain[-1] + 1, min(chain[-1] + 5, len(views)))
            linked = [v for v in later if _LEAST_OVERLAP < views.overlap[chain[-1], v] < 0.7]
            chain += rng.sample(linked, min(1, len(linked)))
        if len(chain) < 4:
            yield Rejected("the views do not overlap")
            continue
        if not _is_only_order(views, chain):
            yield Rejected("another order would be as smooth a walk")
            continue
        shown = [chain[0], *rng.sample(chain[1:], 3)]
        right = tuple(shown.index(view) + 1 for view in chain[1:])
        wrong = rng.sample([order for order in permutations((2, 3, 4)) if order != right], 3)
        options = [", ".join(map(str, (1, *order))) for order in (right, *wrong)]
        yield _choice(options, 0, tuple(shown), rng, topic=chain[0])


def _is_only_order(views: Views, chain: Sequence[int]) -> bool:
    """Return whether every other order takes clearly more walking and turning."""

    def effort(order: Sequence[int]) -> float:
        return sum(
            math.dist(views.eyes[a], views.eyes[b])
            + abs(_wrapped(math.degrees(views.yaws[a] - views.yaws[b]))) / 45
            for a, b in pairwise(order)
        )

    others = ([chain[0], *rest] for rest in permutations(chain[1:]) if rest != tuple(chain[1:]))
    return min(map(effort, others)) > effort(chain) + 0.5


def _pairs(views: Views, rng: Random, attempts: int) -> list[tuple[int, int]]:
    """Return pairs of views that overlap and were taken apart, in either order of time."""
    apart_m = np.linalg.norm(views.eyes[:, None, :2] - views.eyes[:, :2], axis=2)
    pairs = np.argwhere((views.overlap >= _LEAST_OVERLAP) & (apart_m >= _LEAST_MOVE_M)).tolist()
    return [(first, second) for first, second in rng.sample(pairs, min(attempts, len(pairs)))]


def _marked(
    views: Views,
    view: int,
    count: int,
    rng: Random,
    given: Sequence[int] = (),
    among: Int64 | None = None,
) -> list[int]:
    """Return `count` trusted corners that lie well apart, the `given` ones first; or none."""
    corners, found = views.corners[view], list(given)
    free = views.trusted[view] if among is None else among
    while len(found) < count:
        if found:
            apart = (
                cdist(corners.pixels[free], corners.pixels[found]).min(axis=1) >= _MARKS_APART_PX
            )
            apart &= (
                cdist(corners.points[free], corners.points[found]).min(axis=1) >= _MARKS_APART_M
            )
            free = free[apart]
        if not len(free):
            return []
        found.append(int(rng.choice(free.tolist())))
    return found


def _mark_sets(
    views: Views, rng: Random, attempts: int, count: int
) -> Iterator[tuple[int, Float64, Float64]]:
    """Yield views, each with the pixels and the points of some marks."""
    for view in rng.choices(range(len(views)), k=attempts):
        if found := _marked(views, view, count, rng):
            yield view, views.corners[view].pixels[found], views.corners[view].points[found]


def _places(views: Views, pixels: Float64) -> list[Float64]:
    """Return the ways to rank marks by their places in the picture alone."""
    from_middle = abs(pixels - (views.cameras.width / 2, views.cameras.height / 2))
    return [*pixels.T, *from_middle.T]


def _bearing(views: Views, view: int, point: Float64) -> float:
    """Return the degrees from a view's heading to a point, positive to the left."""
    x, y, _ = point - views.eyes[view]
    return math.degrees(math.atan2(y, x) - views.yaws[view])


def _sector(degrees: float) -> int | None:
    """Return which quarter turn from 0 holds an angle, or None if it is near a boundary."""
    quarter, within = divmod(degrees % 360, 90)
    return int(quarter) if _MARGIN_DEG <= within <= 90 - _MARGIN_DEG else None


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def _choice(
    options: Sequence[str],
    answer: int,
    shown: tuple[int, ...],
    rng: Random,
    marks: Sequence[Mark] = (),
    cue: Hashable = None,
    topic: Hashable = None,
) -> CameraCandidate:
    order = rng.sample(range(len(options)), len(options))
    is_later = shown[0] < shown[-1]
    cues = [
        dict.fromkeys([place, options[n], (options[n], is_later), (options[n], cue)])
        for place, n in enumerate(order)
    ]
    return CameraCandidate(
        *("choice", "", ascii_uppercase[order.index(answer)], (), ()),
        topic=_topic(shown) if topic is None else topic,
        gains=option_gains(cues, order.index(answer)),
        options=tuple(options[n] for n in order),
        views=shown,
        marks=tuple(marks),
    )


def _among_marks(
    shown: tuple[int, ...], pixels: Float64, answer: int, rankings: Sequence[Float64], *given: Mark
) -> CameraCandidate:
    """Return a choice among marks in the last view. No ranking of them may give it away."""
    labels, ranks = ascii_uppercase[: len(pixels)], np.argsort(np.argsort(rankings)).T.tolist()
    cues = [[label, *enumerate(own)] for label, own in zip(labels, ranks, strict=True)]
    marks = (Mark(label, shown[-1], pixel) for label, pixel in zip(labels, pixels, strict=True))
    return CameraCandidate(
        *("choice", "", labels[answer], (), ()),
        topic=_topic(shown),
        gains=option_gains(cues, answer),
        options=tuple(f"point {label}" for label in labels),
        views=shown,
        marks=(*given, *marks),
    )


def _length(
    metres: float, shown: tuple[int, ...], cues: Sequence[Hashable], marks: Sequence[Mark] = ()
) -> CameraCandidate:
    return CameraCandidate(
        *("number", "", round(metres, 1), (), ()),
        topic=_topic(shown),
        gains=number_gains(cues, round(metres, 1), _FAIR_MRA),
        unit="m",
        views=shown,
        marks=tuple(marks),
    )


def _topic(shown: tuple[int, ...]) -> Hashable:
    """Return what a question is on. Neighbouring views are too alike to be asked of twice."""
    return frozenset(view // 2 for view in shown)
