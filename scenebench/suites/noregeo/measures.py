"""Tasks whose answer is a number. Each is at least 1, so two decimals are within 1% of it."""

from collections.abc import Callable, Sequence
from random import Random

from scenebench.suites.noregeo.plane import (
    Problem,
    TaskType,
    area,
    parallelogram,
    perimeter,
    point,
    triangle,
)

_Corners = Sequence[complex]


def _measure(
    what: str, shape: Callable[[Random], _Corners], of: Callable[[_Corners], float]
) -> TaskType:
    def propose(rng: Random, _: str) -> Problem | None:
        corners = shape(rng)
        path = {2: "AB", 3: "ABCA", 4: "ABCDA"}[len(corners)]
        question = f"What is the {what}? Round to two decimals."
        return Problem(corners, question, of(corners), path) if of(corners) >= 1 else None

    return TaskType("number", propose)


TASKS = {
    "parallelogram_area": _measure("area of parallelogram ABCD", parallelogram, area),
    "parallelogram_perimeter": _measure(
        "perimeter of parallelogram ABCD", parallelogram, perimeter
    ),
    "triangle_area": _measure("area of triangle ABC", triangle, area),
    "triangle_perimeter": _measure("perimeter of triangle ABC", triangle, perimeter),
    "inner_circle_radius": _measure(
        "radius of the circle inscribed in triangle ABC",
        triangle,
        lambda corners: 2 * area(corners) / perimeter(corners),
    ),
    "segment_length": _measure(
        "length of segment AB",
        lambda rng: (point(rng), point(rng)),
        lambda ends: abs(ends[1] - ends[0]),
    ),
}
