"""NoReGeo's 25 task types, whose answers are classes, numbers or points.

Each "no" misses by a margin that can be seen. Each number is at least 1, so two decimals are
within 1% of it. Each point is on whole or half coordinates.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice, product, repeat
from random import Random

from scenebench.core.errors import SceneBenchError
from scenebench.suites.noregeo import plane
from scenebench.suites.noregeo.plane import (
    Problem,
    TaskType,
    angle_deg,
    area,
    cross,
    dot,
    is_on_grid,
    parallelogram,
    perimeter,
    point,
    step,
    triangle,
)

_YES_NO = ("yes", "no")
_MISS_DEG = 15
_MISS = 1.4  # grid units
_AREA_RATIO = 1.5
_CIRCLES = [
    [complex(x, y) for x, y in product(range(-8, 9), repeat=2) if x * x + y * y == square]
    for square in (17, 20, 25, 26, 29, 34, 37, 40, 41, 45, 50, 52, 53, 58, 61, 65)
]

_Corners = Sequence[complex]

# Few triangles have a tidy incentre or bisector, and nearly all of those have whole sides.
_WHOLE_SIDES = [
    side
    for side in (complex(*xy) for xy in product(range(-18, 19), repeat=2))
    if abs(side).is_integer() and abs(side) >= 3
]
_TURNS = {"90° anticlockwise": 1j, "90° clockwise": -1j, "180°": -1}

_LEAST_GAP = 2  # between points, so that their labels cannot be confused
_MOST_REPEATS = 200


def _nudge(rng: Random, wanted: str) -> complex:
    """Return what turns a figure that has the property into a near miss."""
    return 0 if wanted == "yes" else step(rng, 4)


def _larger(
    name: str, shape: Callable[[Random, int], Sequence[complex]], rng: Random, wanted: str
) -> Problem | None:
    apart = rng.choice((5, -5, 5j, -5j))
    first, second = (
        [corner + shift for corner in shape(rng, 4)]
        for shift in (side * apart + apart / 5 * 1j * rng.randint(-4, 4) for side in (1, -1))
    )
    names = ("ABC", "DEF") if len(first) == 3 else ("ABCD", "EFGH")
    ratio = plane.area(first) / plane.area(second)
    is_apart = all(dot(p, apart) > 0 > dot(q, apart) for p, q in zip(first, second, strict=True))
    if not is_apart or (ratio if wanted == names[0] else 1 / ratio) < _AREA_RATIO:
        return None
    question = f"Which {name} has the larger area, {names[0]} or {names[1]}?"
    return Problem([*first, *second], question, wanted, " ".join(n + n[0] for n in names))


def _collinearity(rng: Random, wanted: str) -> Problem | None:
    middle, along = point(rng), step(rng, 3)
    a, c = middle - rng.randint(1, 5) * along, middle + rng.randint(1, 5) * along
    b = middle + _nudge(rng, wanted)
    is_bent = plane.distance_to_line(b, a, c) >= _MISS and angle_deg(b - a, c - b) >= _MISS_DEG
    if abs(c - a) < 8 or not 0 < dot(b - a, c - a) < dot(c - a, c - a):
        return None
    if wanted == "no" and not is_bent:
        return None
    return Problem([a, b, c], "Do A, B and C lie on one straight line?", wanted, "ABC")


def _on_a_circle(rng: Random, count: int, wanted: str) -> list[complex] | None:
    """Return points on a circle, two of them opposite if `wanted`, and then its centre."""
    centre, spokes = point(rng, 5), rng.sample(rng.choice(_CIRCLES), count)
    nearest = min(plane.distance_to_line(0, *pair) for pair in combinations(spokes, 2))
    fits = max(abs(centre.real), abs(centre.imag)) + abs(spokes[0]) <= plane.REACH + 1
    if fits and (nearest == 0 if wanted == "yes" else _MISS <= nearest <= 0.7 * abs(spokes[0])):
        return [*(centre + spoke for spoke in spokes), centre]
    return None


def _circle_diameter(rng: Random, wanted: str) -> Problem | None:
    points = _on_a_circle(rng, 2, wanted)
    question = "A and B lie on a circle with centre C. Is AB a diameter of it?"
    return Problem(points, question, wanted, "AB", "CA") if points else None


def _semicircle_triangle(rng: Random, wanted: str) -> Problem | None:
    points = _on_a_circle(rng, 3, wanted)
    if not (points and plane.is_plump(*points[:3])):
        return None
    question = (
        "A, B and C lie on a circle with centre D. Is triangle ABC inscribed in a semicircle, "
        "with a diameter as one of its sides?"
    )
    return Problem(points, question, wanted, "ABCA", "DA")


def _two_arms(rng: Random, turn: complex, wanted: str) -> tuple[complex, complex] | None:
    """Return two vectors, the second along the first times `turn` if `wanted`, or clearly not."""
    along = step(rng, 4)
    first = rng.randint(1, 6) * along
    second = rng.choice((-1, 1)) * rng.randint(1, 6) * along * turn + _nudge(rng, wanted)
    miss_deg = 90 - abs(90 - angle_deg(first * turn, second))
    if min(abs(first), abs(second)) < 5 or (wanted == "no" and miss_deg < _MISS_DEG):
        return None
    return first, second


def _two_lines(relation: str, turn: complex, rng: Random, wanted: str) -> Problem | None:
    if (arms := _two_arms(rng, turn, wanted)) is None:
        return None
    a, c = point(rng), point(rng)
    b, d = a + arms[0], c + arms[1]
    if min(plane.distance_to_line(end, a, b) for end in (c, d)) < _MISS:
        return None
    return Problem([a, b, c, d], f"Are the lines AB and CD {relation}?", wanted, "AB CD")


def _right_angle(rng: Random, wanted: str) -> Problem | None:
    if (arms := _two_arms(rng, 1j, wanted)) is None:
        return None
    b = point(rng)
    return Problem([b + arms[0], b, b + arms[1]], "Is angle ABC a right angle?", wanted, "ABC")


def _special_lines(rng: Random, wanted: str) -> Problem | None:
    a, d, along = point(rng), point(rng, 6), step(rng, 2)
    b, c = d - rng.randint(1, 9) * along, d + rng.randint(1, 9) * along
    if not cross(along, a - d):
        return None
    feet = {
        "median": (b + c) / 2,
        "altitude": d + along * dot(a - d, along) / dot(along, along),
        "angle bisector": plane.bisector_foot(a, b, c),
    }
    if abs(feet.pop(wanted) - d) > 1e-9 or min(abs(foot - d) for foot in feet.values()) < 1:
        return None
    if not plane.is_plump(a, b, c):
        return None
    question = "D lies on side BC of triangle ABC. Which line of the triangle is AD?"
    return Problem([a, b, c, d], question, wanted, "ABCA AD")


def _shape_symmetry(rng: Random, wanted: str) -> Problem | None:
    """Draw a polygon down one side of the axis and up the other, so that no sides cross."""
    heights = sorted(rng.sample(range(-plane.REACH, plane.REACH + 1), rng.randint(2, 3)))
    widths = [rng.randint(2, plane.REACH) for _ in heights]
    others = [width if wanted == "yes" else rng.randint(2, plane.REACH) for width in widths]
    corners = [
        *map(complex, widths, heights),
        *map(complex, (-w for w in others[::-1]), heights[::-1]),
    ]
    sides = [end - start for start, end in plane.edges(corners)]
    if any(not _MISS_DEG <= angle_deg(*pair) <= 150 for pair in plane.edges(sides)):
        return None
    if wanted == "no" and max(abs(w - o) for w, o in zip(widths, others, strict=True)) < 3:
        return None
    axis, turn = rng.choice((("y", 1), ("x", 1j)))
    names = "ABCDEF"[: len(corners)]
    question = f"Is polygon {names} symmetric about the {axis}-axis?"
    return Problem([corner * turn for corner in corners], question, wanted, f"{names}A")


def _symmetry(rng: Random, wanted: str) -> Problem | None:
    middle, along, nudge = point(rng, 5), step(rng, 2), _nudge(rng, wanted)
    arm = rng.choice((-1, 1)) * rng.randint(1, 6) * along * 1j
    if abs(arm) < 3 or (wanted == "no" and abs(nudge) < 2):
        return None
    pair = [middle + arm, middle - arm + nudge]
    if rng.random() < 0.5:
        return Problem([*pair, middle], "Are A and B symmetric about the point C?", wanted, "ACB")
    line = [middle - rng.randint(1, 5) * along, middle + rng.randint(1, 5) * along]
    return Problem([*pair, *line], "Are A and B symmetric about the line CD?", wanted, "AB CD")


_CLASS_TASKS = {
    "parallelogram_size": TaskType(
        "choice", partial(_larger, "parallelogram", plane.parallelogram), ("ABCD", "EFGH")
    ),
    "triangle_size": TaskType(
        "choice", partial(_larger, "triangle", plane.triangle), ("ABC", "DEF")
    ),
    "collinearity": TaskType("choice", _collinearity, _YES_NO),
    "circle_diameter": TaskType("choice", _circle_diameter, _YES_NO),
    "semicircle_triangle": TaskType("choice", _semicircle_triangle, _YES_NO),
    "parallel_lines": TaskType("choice", partial(_two_lines, "parallel", 1), _YES_NO),
    "perpendicular": TaskType("choice", partial(_two_lines, "perpendicular", 1j), _YES_NO),
    "right_angle": TaskType("choice", _right_angle, _YES_NO),
    "special_lines": TaskType("choice", _special_lines, ("median", "altitude", "angle bisector")),
    "shape_symmetry": TaskType("choice", _shape_symmetry, _YES_NO),
    "symmetry": TaskType("choice", _symmetry, _YES_NO),
}


def _measure(
    what: str, shape: Callable[[Random], _Corners], of: Callable[[_Corners], float]
) -> TaskType:
    def propose(rng: Random, _: str) -> Problem | None:
        corners = shape(rng)
        path = {2: "AB", 3: "ABCA", 4: "ABCDA"}[len(corners)]
        question = f"What is the {what}? Round to two decimals."
        return Problem(corners, question, of(corners), path) if of(corners) >= 1 else None

    return TaskType("number", propose)


_NUMBER_TASKS = {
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


_POINT_TASKS = {
    "midpoint": TaskType("point", _midpoint),
    "center_coordinates": TaskType("point", _center_coordinates),
    "inner_circle_center": TaskType("point", _inner_circle_center),
    "outer_circle_center": TaskType("point", _outer_circle_center),
    "bisector": TaskType("point", _bisector),
    "intersection": TaskType("point", _intersection),
    "reflection": TaskType("point", _reflection),
    "rotation_point": TaskType("point", _rotation_point),
}


TASKS = _CLASS_TASKS | _NUMBER_TASKS | _POINT_TASKS


def problems(name: str, count: int, seed: int) -> list[Problem]:
    """Return problems with distinct points. A larger `count` adds to the same ones."""
    return list(islice(_endless(name, Random(f"{seed} {name}")), count))


def _endless(name: str, rng: Random) -> Iterator[Problem]:
    task, seen = TASKS[name], set[frozenset[complex]]()
    while True:
        # Each round holds every class once, so any number of problems is balanced.
        for wanted in rng.sample(task.classes, len(task.classes)) or [""]:
            proposals = (_sound(task.propose(rng, same)) for same in repeat(wanted))
            sound = islice(filter(None, proposals), _MOST_REPEATS)
            problem = next((p for p in sound if frozenset(p.points) not in seen), None)
            if problem is None:
                raise SceneBenchError(
                    f"The grid holds only about {len(seen):,} {name} problems. Lower --problems."
                )
            seen.add(frozenset(problem.points))
            yield problem


def _sound(problem: Problem | None) -> Problem | None:
    if problem is None:
        return None
    points = list(problem.points)
    if isinstance(key := problem.answer, complex):
        tidy = complex(round(2 * key.real), round(2 * key.imag)) / 2
        if abs(tidy - key) > 1e-9:
            return None
        problem = replace(problem, answer=tidy)
        points.append(tidy)
    is_spread = is_on_grid(points) and all(
        abs(p - q) >= _LEAST_GAP for p, q in combinations(points, 2)
    )
    return problem if is_spread else None
