"""Solves a NoReGeo question from its words alone, exactly. It uses nothing from SceneBench.

Where it can, it takes another route than the generator: Heron's formula, linear equations, and
the angle bisector theorem. Square roots stay symbolic.
"""

import re
from fractions import Fraction
from itertools import combinations

from sympy import Rational, sqrt


def solve(question):
    """An option's text, a number or a point."""
    points = {
        name: (Fraction(x), Fraction(y))
        for name, x, y in re.findall(r"([A-H])\((-?\d+), (-?\d+)\)", question)
    }
    (answer,) = [
        rule(*points.values(), *found.groups())
        for pattern, rule in RULES.items()
        if (found := re.search(pattern, question))
    ]
    return {True: "yes", False: "no"}[answer] if isinstance(answer, bool) else answer


def squared(p, q):
    return (p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2


def length(p, q):
    return sqrt(Rational(squared(p, q)))


def squared_area(a, b, c):
    x, y, z = squared(a, b), squared(b, c), squared(c, a)
    return (4 * x * y - (x + y - z) ** 2) / 16


def area(a, b, c):
    assert squared_area(a, b, c) > 0
    return sqrt(Rational(squared_area(a, b, c)))


def perimeter(*corners):
    return sum(map(length, corners, (*corners[1:], corners[0])))


def middle(p, q):
    return (p[0] + q[0]) / 2, (p[1] + q[1]) / 2


def half(a, b, c, d):
    assert middle(a, c) == middle(b, d), "not a parallelogram"
    return a, b, c


def line(p, q):
    """a, b, c of ax + by = c."""
    return q[1] - p[1], p[0] - q[0], p[0] * q[1] - q[0] * p[1]


def equidistant(p, q):
    return 2 * (q[0] - p[0]), 2 * (q[1] - p[1]), squared(q, (0, 0)) - squared(p, (0, 0))


def meet(first, second):
    (a, b, c), (d, e, f) = first, second
    return (c * e - b * f) / (a * e - b * d), (a * f - c * d) / (a * e - b * d)


def between(p, a, b):
    return squared_area(p, a, b) == 0 and max(squared(p, a), squared(p, b)) < squared(a, b)


def crossing(a, b, c, d):
    point = meet(line(a, b), line(c, d))
    assert between(point, a, b) and between(point, c, d)
    return point


def foot(a, b, c):
    ratio = sqrt(Rational(squared(a, b) / squared(a, c)))
    share = ratio / (1 + ratio)
    return tuple(Rational(b[n]) + share * Rational(c[n] - b[n]) for n in (0, 1))


def incentre(a, b, c):
    return meet(line(a, foot(a, b, c)), line(b, foot(b, c, a)))


def larger(first, second, names):
    sizes = squared_area(*first), squared_area(*second)
    assert min(sizes) > 0 and max(sizes) >= Fraction(9, 4) * min(sizes)
    return names[sizes[1] > sizes[0]]


def has_diameter(*points):
    *rim, centre = points
    (radius,) = {squared(p, centre) for p in rim}
    return any(squared(p, q) == 4 * radius for p, q in combinations(rim, 2))


def special(a, b, c, d):
    assert between(d, b, c)
    tests = {
        "median": squared(b, d) == squared(d, c),
        "altitude": squared(a, d) + squared(d, b) == squared(a, b),
        "angle bisector": squared(b, d) * squared(a, c) == squared(d, c) * squared(a, b),
    }
    (name,) = filter(tests.get, tests)
    return name


def mirrored(p, axis):
    return (p[0], -p[1]) if axis == "x" else (-p[0], p[1])


def is_symmetric(*given):
    *corners, axis = given

    def sides(corners):
        return set(map(frozenset, zip(corners, (*corners[1:], corners[0]), strict=True)))

    return sides(corners) == sides([mirrored(p, axis) for p in corners])


def turned(p, degrees, way):
    for _ in range(int(degrees) // 90 * (3 if way == " clockwise" else 1)):
        p = -p[1], p[0]
    return p


def are_parallel(first, second):
    return first[0] * second[1] == first[1] * second[0]


RULES = {
    r"parallelogram has the larger area, (\w+) or (\w+)": lambda *p: larger(
        half(*p[:4]), half(*p[4:8]), p[8:]
    ),
    r"triangle has the larger area, (\w+) or (\w+)": lambda *p: larger(p[:3], p[3:6], p[6:]),
    "A, B and C lie on one straight line": lambda *p: squared_area(*p) == 0,
    "centre C. Is AB a diameter|centre D. Is triangle ABC inscribed in a semi": has_diameter,
    "AB and CD parallel": lambda a, b, c, d: are_parallel(line(a, b), line(c, d)),
    "AB and CD perpendicular": lambda a, b, c, d: are_parallel(line(a, b), equidistant(c, d)),
    "angle ABC a right angle": lambda a, b, c: squared(a, b) + squared(b, c) == squared(a, c),
    "Which line of the triangle is AD": special,
    r"polygon \w+ symmetric about the (.)-axis": is_symmetric,
    "A and B symmetric about the point C": lambda a, b, c: middle(a, b) == c,
    "A and B symmetric about the line CD": lambda a, b, *on: all(
        squared(p, a) == squared(p, b) for p in on
    ),
    "area of parallelogram ABCD": lambda *p: 2 * area(*half(*p)),
    "area of triangle ABC": area,
    "perimeter of": perimeter,
    "radius of the circle inscribed": lambda *p: 2 * area(*p) / perimeter(*p),
    "length of segment AB": length,
    "midpoint of segment AB|AB is a diameter of a circle. Where is the centre": middle,
    "centre of the circle inscribed": incentre,
    "centre of the circle through": lambda a, b, c: meet(equidistant(a, b), equidistant(a, c)),
    "bisector of the angle at A meet side BC": foot,
    "segments AB and CD cross": crossing,
    "reflected in the (.)-axis. Where does A": lambda a, b, c, axis: mirrored(a, axis),
    r"turned (\d+)°( \w*clockwise)? about the origin. Where does A": lambda a, b, c, *how: turned(
        a, *how
    ),
}
