"""Finished pictures and lettering, each with what it says and shows."""

import math
from dataclasses import dataclass
from random import Random

from scenebench.synth.modelling.drawings import FAR, SUBJECTS, Canvas, Ink
from scenebench.synth.modelling.textures import Texture

Size = tuple[float, float]

_PAPER, _PRINT = "#f7f3e8", "#22262e"


@dataclass(frozen=True, eq=False)
class Artwork:
    texture: Texture
    depicts: str | None = None
    text: str | None = None
    letter_share: float = 0.0  # height of a capital letter over the height of the whole


def picture(subject: str, size_m: Size, mount_m: float = 0) -> Artwork:
    canvas = Canvas(size_m, _PAPER)
    spare = (1 - (min(size_m) - 2 * mount_m) / size_m[1]) / 2
    canvas.focus(spare, 1 - spare)
    SUBJECTS[subject](canvas)
    if mount_m:
        canvas.mount(_PAPER, mount_m)
    return Artwork(canvas.texture(min(min(size_m) / 60, 0.007)), subject)


def captioned_picture(subject: str, size_m: Size, word: str) -> Artwork:
    canvas = Canvas(size_m, _PAPER)
    canvas.focus(0.03, 0.72)
    SUBJECTS[subject](canvas)
    paper, ink = (_PAPER, _PRINT) if len(word) % 2 else (_PRINT, _PAPER)
    canvas.band(paper, 0.74, 1)
    share = canvas.write(ink, [word], 0.75, 0.99)
    return Artwork(canvas.texture(min(0.006, share * size_m[1] / 11)), subject, word, share)


def lettering(size_m: Size, text: str, paper: tuple[float, float, float]) -> Artwork:
    """Draw a text, light on dark or the reverse, in as many lines as suit the shape."""
    canvas = Canvas(size_m, tuple(round(255 * value) for value in paper))
    lines = [text] if size_m[0] > 3 * size_m[1] else text.split()
    light_paper = 0.3 * paper[0] + 0.6 * paper[1] + 0.1 * paper[2] > 0.54
    share = canvas.write(_PRINT if light_paper else _PAPER, lines, 0.1, 0.9)
    return Artwork(canvas.texture(min(share * size_m[1] / 11, 0.005)), None, text, share)


def view(rng: Random, size_m: Size) -> Artwork:
    """Return what is seen from a window: sky, far hills or towers, and treetops."""
    canvas = Canvas(size_m, _PAPER)
    canvas.gradient((134, 186, 238), (236, 244, 248), 68)
    for _ in range(4):
        x, y = rng.uniform(-40, 140), rng.uniform(4, 40)
        for puff in range(4):
            canvas.oval("#f4f8fc", x + 6 * puff, y - rng.uniform(0, 3), 8, rng.uniform(2.5, 4))
    if rng.random() < 0.5:
        for ink, top in (("#c3d2e2", 44), ("#a9bbd0", 58)):
            for x in range(-100, 200, 13):
                canvas.rectangle(ink, x, top + rng.uniform(0, 20), x + rng.uniform(8, 13), FAR)
    else:
        for ink, top in (("#bfd2df", 58), ("#a5c4b2", 68)):
            for x in range(-100, 200, 60):
                canvas.oval(ink, x + rng.uniform(0, 40), top + 30 + rng.uniform(0, 8), 60, 30)
    for ink, top in (("#93b97c", 86), ("#6fa060", 97)):
        for x in range(-100, 200, 9):
            canvas.oval(ink, x, top + rng.uniform(0, 10), rng.uniform(7, 11))
        canvas.below(ink, top + 8)
    return Artwork(canvas.texture(0.02))


def dial(rng: Random) -> Texture:
    """Return a clock's marks and hands."""
    canvas = Canvas((1, 1), _PAPER, 160)

    def stroke(ink: Ink, width: float, turns: float, inner: float, outer: float) -> None:
        x, y = math.sin(math.tau * turns), -math.cos(math.tau * turns)
        canvas.line(ink, width, 50 + inner * x, 50 + inner * y, 50 + outer * x, 50 + outer * y)

    for hour in range(12):
        stroke(_PRINT, 3, hour / 12, 38, 44)
    time = rng.random()
    stroke(_PRINT, 4.5, time, -4, 22)
    stroke(_PRINT, 3.2, 12 * time, -4, 33)
    return canvas.texture(0.005)
