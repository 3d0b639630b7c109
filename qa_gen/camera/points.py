"""Questions about marked points: which is nearer, higher or the same, and where and how far."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from string import ascii_uppercase

import numpy as np
from scipy.spatial.distance import cdist

from scenebench.core.geometry import Float64, Int64
from scenebench.qa_gen.balance import NEAR_TIE, Rejected, option_gains
from scenebench.qa_gen.camera.candidates import (
    LEAST_MOVE_M,
    QUADRANTS,
    CameraCandidate,
    CameraCandidates,
    Mark,
    bearing,
    causes_between,
    choice_among,
    length_of,
    overlapping_pairs,
    sector,
    topic_of,
)
from scenebench.qa_gen.camera.views import Views
from scenebench.qa_gen.difficulty import causes_that

_NEARER_BY = 1.2
_HIGHER_BY_M = 0.25
_HIGHER_BY = 0.1  # of the distance, since a far point's height is harder to judge
_SAME_POINT_M = 0.04
_RIVALS_APART = 0.25  # of the distance, since paving and leaves look alike from afar
_MARKS_APART_PX, _MARKS_APART_M = 60, 0.4
_SAME_COLOR = 25  # levels, in any channel
_HEIGHT_TRIES = 12  # the topmost mark is nearly always the highest, so the others take finding

NO_POINTS = Rejected("too few points whose depth can be trusted")


def point_direction(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    """Where a point that one view shows lies from another view, which has left it behind."""
    for first, second in overlapping_pairs(views, rng, attempts):
        if not (found := _marked(views, first, 1, rng)):
            yield NO_POINTS
            continue
        corners = views.corners[first]
        point, pixel = corners.points[found[0]], corners.pixels[found[0]]
        if views.cameras[second : second + 1].sees([point]).any():
            yield Rejected("the second view shows it")
        elif math.dist(point[:2], views.eyes[second, :2]) < 2 * LEAST_MOVE_M or (
            (way := sector(bearing(views, second, point))) is None
        ):
            yield NEAR_TIE
        else:
            side = "side", int(3 * pixel[0] / views.cameras.width)
            mark = Mark("X", first, pixel)
            causes = causes_between(views, (first, second)) | {"never_together"}
            yield choice_among(QUADRANTS, way, (first, second), rng, [mark], side, causes=causes)


def same_point(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for first, second in overlapping_pairs(views, rng, attempts):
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
        causes = causes_between(views, (first, second))
        yield _among_marks((first, second), pixels, found.index(right), rankings, causes, mark)


def nearer_point(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for view, pixels, points in _mark_sets(views, rng, attempts, 3):
        distances = np.linalg.norm(points - views.eyes[view], axis=1)
        nearest, second = np.sort(distances)[:2]
        # Also along the optical axis, so that either meaning of "near" gives the same answer.
        ahead = (points - views.eyes[view]) @ views.cameras.forwards[view]
        if second < _NEARER_BY * nearest or ahead.argmin() != distances.argmin():
            yield NEAR_TIE
        else:
            right = int(distances.argmin())
            causes = causes_that(misleading_layout=right != pixels[:, 1].argmax())
            yield _among_marks((view,), pixels, right, _places(views, pixels), causes)


def higher_point(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for view, pixels, points in _mark_sets(views, rng, _HEIGHT_TRIES * attempts, 2):
        farthest_m = np.linalg.norm(points - views.eyes[view], axis=1).max()
        if abs(points[0, 2] - points[1, 2]) < max(_HIGHER_BY_M, _HIGHER_BY * farthest_m):
            yield NEAR_TIE
        elif points[:, 2].argmax() != pixels[:, 1].argmin() or rng.random() < 1 / _HEIGHT_TRIES:
            right = int(points[:, 2].argmax())
            causes = causes_that(misleading_layout=right != pixels[:, 1].argmin())
            yield _among_marks((view,), pixels, right, _places(views, pixels), causes)


def point_distance(views: Views, rng: Random, attempts: int) -> CameraCandidates:
    for view, pixels, points in _mark_sets(views, rng, attempts, 2):
        apart = "apart", int(4 * math.dist(*pixels) / views.cameras.width)
        marks = [Mark(label, view, pixel) for label, pixel in zip("AB", pixels, strict=True)]
        yield length_of(math.dist(*points), (view,), [None, apart], marks)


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


def _among_marks(
    shown: tuple[int, ...],
    pixels: Float64,
    answer: int,
    rankings: Sequence[Float64],
    causes: frozenset[str],
    *given: Mark,
) -> CameraCandidate:
    """Return a choice among marks in the last view. No ranking of them may give it away."""
    labels, ranks = ascii_uppercase[: len(pixels)], np.argsort(np.argsort(rankings)).T.tolist()
    cues = [[label, *enumerate(own)] for label, own in zip(labels, ranks, strict=True)]
    marks = (Mark(label, shown[-1], pixel) for label, pixel in zip(labels, pixels, strict=True))
    return CameraCandidate(
        *("choice", "", labels[answer], (), ()),
        topic=topic_of(shown),
        gains=option_gains(cues, answer),
        options=tuple(f"point {label}" for label in labels),
        causes=causes,
        views=shown,
        marks=(*given, *marks),
    )
