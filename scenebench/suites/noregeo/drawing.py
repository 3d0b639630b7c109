"""A problem on a numbered grid. There is no title, and no mark that the question lacks."""

from functools import cache
from itertools import pairwise
from string import ascii_uppercase

import cv2
import numpy as np

from scenebench.geometry.arrays import UInt8
from scenebench.suites.noregeo.plane import REACH, Problem
from scenebench.tours.overlays.lettering import set_text

SIZE = 544
UNIT = 24  # pixels
_ORIGIN = complex(284, 260)
_EDGE = REACH + 1
_LABEL_OFFSETS = 0.7 * np.exp(1j * np.pi * np.array([1, 3, 7, 5, 2, 0, 4, 6]) / 4)


def pixel(point: complex) -> tuple[int, int]:
    place = _ORIGIN + UNIT * point.conjugate()
    return round(place.real), round(place.imag)


def draw(problem: Problem, *, with_lines: bool) -> UInt8:
    """[SIZE, SIZE], grey."""
    picture = _grid().copy()
    named = dict(zip(ascii_uppercase, problem.points, strict=False))
    lines = [(named[a], named[b]) for path in problem.paths.split() for a, b in pairwise(path)]
    inked = [np.array(problem.points), *(np.linspace(*line, 48) for line in lines)]
    for start, end in lines if with_lines else ():
        cv2.line(picture, pixel(start), pixel(end), (50,), 3, cv2.LINE_AA)
    if problem.circle:
        centre, through = (named[name] for name in problem.circle)
        inked.append(centre + (through - centre) * np.exp(np.linspace(0, 2j * np.pi, 120)))
        if with_lines:
            radius = round(UNIT * abs(through - centre))
            cv2.circle(picture, pixel(centre), radius, (50,), 2, cv2.LINE_AA)
    ink = np.concatenate(inked)
    for name, point in named.items():
        cv2.circle(picture, pixel(point), 6, (0,), -1, cv2.LINE_AA)
        places = point + _LABEL_OFFSETS
        clearance = np.abs(places[:, None] - ink).min(axis=1).round(2)
        _write(picture, name, 20, places[clearance.argmax()])
    return picture


def as_png(picture: UInt8) -> bytes:
    """Most rows of a grid repeat the one above, so this filter makes it a third of the size."""
    how = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP]
    return cv2.imencode(".png", picture, how)[1].tobytes()


@cache
def _grid() -> UInt8:
    picture = np.full((SIZE, SIZE), 255, np.uint8)
    for n in sorted(range(-_EDGE, _EDGE + 1), key=abs, reverse=True):
        for turn in (1, 1j):
            start, end = (pixel(complex(n, side * _EDGE) * turn) for side in (-1, 1))
            cv2.line(picture, start, end, (215 if n else 120,))
        if n % 2 == 0:
            _write(picture, str(n), 14, complex(n, -_EDGE - 0.6))
            _write(picture, str(n), 14, complex(-_EDGE - 0.8, n))
    _write(picture, "x", 16, _EDGE + 0.45)
    _write(picture, "y", 16, (_EDGE + 0.45) * 1j)
    return picture


def _write(picture: UInt8, text: str, size_px: int, centre: complex) -> None:
    glyphs = _glyphs(text, size_px)
    (x, y), (height, width) = pixel(centre), glyphs.shape
    patch = picture[y - height // 2 :, x - width // 2 :][:height, :width]
    np.minimum(patch, glyphs, out=patch)


@cache
def _glyphs(text: str, size_px: int) -> UInt8:
    return ~set_text(text, size_px, SIZE)
