"""Figures on the integer grid. A point is a complex number, whose small whole parts are exact."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from scenebench.core.questions import Kind

REACH = 9  # of any point from either axis; the grid goes one further
_LEAST_CORNER_DEG = 25


@dataclass(frozen=True)
class Problem:
    """A problem. It is drawn from what the question gives, so the answer cannot show."""

    points: Sequence[complex]  # named A, B, C and so on
    question: str
    answer: str | float | complex
    paths: str = ""  # such as "ABCA AD"
    circle: str = ""  # the names of its centre and of a point on it


@dataclass(frozen=True)
class TaskType:
    kind: Kind
    propose: Callable[[Random, str], Problem | None]  # given the class wanted; None to try again
    classes: tuple[str, ...] = ()


def point(rng: Random, reach: int = REACH) -> complex:
    return complex(rng.randint(-reach, reach), rng.randint(-reach, reach))


def step(rng: Random, reach: int) -> complex:
    """Return a vector that is not zero."""
    return point(rng, reach) or step(rng, reach)


def is_on_grid(points: Sequence[complex]) -> bool:
    return all(abs(p.real) <= REACH and abs(p.imag) <= REACH for p in points)


def cross(u: complex, v: complex) -> float:
    return (u.conjugate() * v).imag


def dot(u: complex, v: complex) -> float:
    return (u.conjugate() * v).real


def angle_deg(u: complex, v: complex) -> float:
    """Return the angle between two vectors, from 0 to 180."""
    return abs(math.degrees(cmath.phase(u.conjugate() * v)))


def distance_to_line(p: complex, a: complex, b: complex) -> float:
    return abs(cross(b - a, p - a)) / abs(b - a)


def is_plump(a: complex, b: complex, c: complex) -> bool:
    """Return whether a triangle has no sharp corner and no short side."""
    corners = ((b - a, c - a), (a - b, c - b), (a - c, b - c))
    return all(
        min(abs(u), abs(v)) >= 3 and angle_deg(u, v) >= _LEAST_CORNER_DEG for u, v in corners
    )


def triangle(rng: Random, reach: int = REACH) -> tuple[complex, complex, complex]:
    while True:
        corners = point(rng, reach), point(rng, reach), point(rng, reach)
        if is_plump(*corners):
            return corners


def parallelogram(rng: Random, reach: int = REACH) -> tuple[complex, ...]:
    a, b, c = triangle(rng, reach)
    return a, b, c, a + c - b


def edges(corners: Sequence[complex]) -> list[tuple[complex, complex]]:
    return list(zip(corners, [*corners[1:], corners[0]], strict=True))


def area(corners: Sequence[complex]) -> float:
    return abs(sum(cross(*edge) for edge in edges(corners))) / 2


def perimeter(corners: Sequence[complex]) -> float:
    return sum(abs(end - start) for start, end in edges(corners))


def bisector_foot(a: complex, b: complex, c: complex) -> complex:
    """Return where the bisector of the angle at `a` meets the opposite side."""
    return (abs(c - a) * b + abs(b - a) * c) / (abs(c - a) + abs(b - a))
