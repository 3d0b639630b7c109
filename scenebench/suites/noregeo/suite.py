"""NoReGeo's problems as questions, one for each format, with their drawings."""

import difflib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase

import cv2
import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import UInt8
from scenebench.core.questions import Answer, Question
from scenebench.core.results import Progress, silent
from scenebench.suites.files import suite_folder
from scenebench.suites.noregeo.plane import REACH, Problem
from scenebench.suites.noregeo.tasks import TASKS, problems
from scenebench.suites.settings import NoReGeoSettings
from scenebench.tours.overlays.tags import set_text

SIZE = 544
UNIT = 24  # pixels
_ORIGIN = complex(284, 260)
_EDGE = REACH + 1
_LABEL_OFFSETS = 0.7 * np.exp(1j * np.pi * np.array([1, 3, 7, 5, 2, 0, 4, 6]) / 4)


def noregeo(
    out: Path | str,
    settings: NoReGeoSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Question]:
    """Write `out/questions.jsonl` and its pictures."""
    out, settings = Path(out), settings or NoReGeoSettings()
    for unknown in (name for name in settings.tasks if name not in TASKS):
        likely = difflib.get_close_matches(unknown, TASKS) or TASKS
        raise SceneBenchError(f"{unknown!r} is not a task type. Use {', '.join(likely)}.")
    names = [name for name in TASKS if name in settings.tasks or not settings.tasks]
    advance = progress("Problems", len(names) * settings.problems)
    questions: list[Question] = []
    with suite_folder(out, questions, overwrite) as folder:
        for name in names:
            for number, problem in enumerate(problems(name, settings.problems, settings.seed)):
                for question in _questions(name, number, problem, settings, out):
                    questions.append(question)
                    if question.image:
                        picture = draw(problem, with_lines=question.family == "noregeo_full")
                        path = folder / question.image.relative_to(out)
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(as_png(picture))
                advance()
    return questions


def _questions(
    name: str, number: int, problem: Problem, settings: NoReGeoSettings, out: Path
) -> Iterator[Question]:
    task, scene = TASKS[name], f"{name}/{settings.seed}-{number:04}"
    named = zip(ascii_uppercase, problem.points, strict=False)
    listed = ", ".join(f"{letter}({int(p.real)}, {int(p.imag)})" for letter, p in named)
    key = problem.answer
    answer: Answer
    if isinstance(key, str):
        answer = ascii_uppercase[task.classes.index(key)]
    else:
        answer = (key.real, key.imag) if isinstance(key, complex) else round(key, 10)
    for form in dict.fromkeys(settings.formats):
        is_hidden = settings.hide_coordinates and form != "text"
        given = "The points are marked on the grid" if is_hidden else f"The points are {listed}"
        yield Question(
            id=f"{scene}/{form}",
            kind=task.kind,
            question=f"{given}. {problem.question}",
            answer=answer,
            options=task.classes,
            scene=scene,  # so that a problem's formats are split and resampled together
            dataset="noregeo",
            image=None if form == "text" else out / "images" / f"{scene}-{form}.png",
            family=f"noregeo_{form}",
            type=name,
            source="rule",
            extra={"protocol": "noregeo"},
        )


def pixel(point: complex) -> tuple[int, int]:
    place = _ORIGIN + UNIT * point.conjugate()
    return round(place.real), round(place.imag)


def draw(problem: Problem, *, with_lines: bool) -> UInt8:
    """Draw a problem as a grey image, [SIZE, SIZE]."""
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
    """Encode with the "up" filter, a third of the size since a grid's rows repeat."""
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
