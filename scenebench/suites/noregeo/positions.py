"""Tasks whose answer is a point. The generator keeps those on whole or half coordinates."""

from itertools import product
from random import Random

from scenebench.suites.noregeo import plane
from scenebench.suites.noregeo.plane import Problem, TaskType, cross, dot, point, step

# Few triangles have a tidy incentre or bisector, and nearly all of those have whole sides.
_WHOLE_SIDES = [
    side
    for side in (complex(*xy) for xy in product(range(-18, 19), repeat=2))
    if abs(side).is_integer() and abs(side) >= 3
]
_TURNS = {"90° anticlockwise": 1j, "90° clockwise": -1j, "180°": -1}


def _midpoint(rng: Random, _: str) -> Problem:
    a, b = point(rng), point(rng)
    return Problem([a, b], "Where is the midpoint of segment AB?", (a + b) / 2, "AB")


def _center_coordinates(rng: Random, _: str) -> Problem:
    a, b = point(rng), point(rng)
    question = "AB is a diameter of a circle. Where is the centre of that circle?"
    return Problem([a, b], question, (a + b) / 2, "AB")


def _corner_with_whole_sides(rng: Random) -> list[complex] | None:
    a = point(rng)
    corners = [a, a + rng.choice(_WHOLE_SIDES), a + rng.choice(_WHOLE_SIDES)]
    return corners if plane.is_on_grid(corners) and plane.is_plump(*corners) else None


def _inner_circle_center(rng: Random, _: str) -> Problem | None:
    if (corners := _corner_with_whole_sides(rng)) is None:
        return None
    a, b, c = rng.sample(corners, 3)
    centre = (abs(b - c) * a + abs(c - a) * b + abs(a - b) * c) / plane.perimeter(corners)
    question = "Where is the centre of the circle inscribed in triangle ABC?"
    return Problem([a, b, c], question, centre, "ABCA")


def _outer_circle_center(rng: Random, _: str) -> Problem:
    a, b, c = plane.triangle(rng)
    u, v = b - a, c - a
    centre = a + 1j * (dot(v, v) * u - dot(u, u) * v) / (2 * cross(u, v))
    return Problem(
        [a, b, c], "Where is the centre of the circle through A, B and C?", centre, "ABCA"
    )


def _bisector(rng: Random, _: str) -> Problem | None:
    if (corners := _corner_with_whole_sides(rng)) is None:
        return None
    question = "In triangle ABC, where does the bisector of the angle at A meet side BC?"
    return Problem(corners, question, plane.bisector_foot(*corners), "ABCA")


def _intersection(rng: Random, _: str) -> Problem | None:
    crossing, u, v = point(rng, 7), step(rng, 3), step(rng, 3)
    if not 30 <= plane.angle_deg(u, v) <= 150:
        return None
    ends = [crossing + side * rng.randint(1, 5) * along for along in (u, v) for side in (-1, 1)]
    return Problem(ends, "Where do segments AB and CD cross?", crossing, "AB CD")


def _reflection(rng: Random, _: str) -> Problem:
    a, b, c = plane.triangle(rng)
    axis, sign = rng.choice((("x", 1), ("y", -1)))
    question = f"Triangle ABC is reflected in the {axis}-axis. Where does A go?"
    return Problem([a, b, c], question, sign * a.conjugate(), "ABCA")


def _rotation_point(rng: Random, _: str) -> Problem:
    a, b, c = plane.triangle(rng)
    words, turn = rng.choice(list(_TURNS.items()))
    question = f"Triangle ABC is turned {words} about the origin. Where does A go?"
    return Problem([a, b, c], question, a * turn, "ABCA")


TASKS = {
    "midpoint": TaskType("point", _midpoint),
    "center_coordinates": TaskType("point", _center_coordinates),
    "inner_circle_center": TaskType("point", _inner_circle_center),
    "outer_circle_center": TaskType("point", _outer_circle_center),
    "bisector": TaskType("point", _bisector),
    "intersection": TaskType("point", _intersection),
    "reflection": TaskType("point", _reflection),
    "rotation_point": TaskType("point", _rotation_point),
}
