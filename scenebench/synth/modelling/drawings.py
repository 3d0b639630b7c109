"""The subjects that a picture can depict, and the canvas that they are drawn on.

The canvas's middle square runs from 0 to 100, downwards and rightwards.
"""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scenebench.synth.modelling.textures import Texture

Ink = str | tuple[int, ...]

FAR = 600
"""A coordinate beyond the edge of any canvas."""

_CREAM, _INK, _RED, _GOLD, _LEAF = "#f6efdf", "#26303c", "#d2412f", "#f2b630", "#3d7a4a"


class Canvas:
    def __init__(self, size_m: tuple[float, float], paper: Ink, pixels: int = 240) -> None:
        """`pixels` is the length of the longer side."""
        self.size_m = size_m
        width, height = (max(round(pixels * side / max(size_m)), 8) for side in size_m)
        self._image = Image.new("RGB", (width, height), paper)
        self._draw = ImageDraw.Draw(self._image)
        self.focus(0, 1)

    def focus(self, top: float, bottom: float) -> None:
        """Put the middle square between these shares of the height."""
        width, height = self._image.size
        side = min(width, (bottom - top) * height)
        self._unit = side / 100
        self._origin = ((width - side) / 2, ((top + bottom) * height - side) / 2)

    def polygon(self, ink: Ink, *xy: float) -> None:
        self._draw.polygon(self._pixels(*xy), ink)

    def rectangle(self, ink: Ink, x0: float, y0: float, x1: float, y1: float) -> None:
        self._draw.rectangle(self._pixels(x0, y0, x1, y1), ink)

    def below(self, ink: Ink, y: float) -> None:
        self.rectangle(ink, -FAR, y, FAR, FAR)

    def oval(self, ink: Ink, x: float, y: float, radius: float, tall: float | None = None) -> None:
        tall = tall or radius
        self._draw.ellipse(self._pixels(x - radius, y - tall, x + radius, y + tall), ink)

    def line(self, ink: Ink, width: float, *xy: float) -> None:
        self._draw.line(self._pixels(*xy), ink, math.ceil(width * self._unit))
        for x, y in zip(xy[::2], xy[1::2], strict=True):
            self.oval(ink, x, y, 0.46 * width)

    def gradient(self, top: tuple[int, ...], bottom: tuple[int, ...], end: float) -> None:
        """Fill from the upper edge down to `end`, and on in the last colour."""
        rows = np.arange(self._image.height) / self._pixels(0, end)[1]
        column = np.add(top, np.subtract(bottom, top) * rows.clip(0, 1)[:, None])
        self._image.paste(
            Image.fromarray(column.astype(np.uint8)[:, None]).resize(self._image.size)
        )

    def write(self, ink: Ink, lines: list[str], top: float, bottom: float) -> float:
        """Write bold capitals, as large as fits between these shares of the height.

        Returns the height of a letter as a share of the canvas's.
        """
        width, height = self._image.size
        pitch = (bottom - top) * height / len(lines)
        widest = max(ImageFont.load_default(100).getlength(line) for line in lines)
        size = int(min(0.95 * pitch, 100 * 0.84 * width / widest))
        font, stroke = ImageFont.load_default(size), max(round(size / 36), 1)
        _, cap_top, _, cap_bottom = font.getbbox("H", anchor="ms")
        pitch = min(pitch, 1.15 * size)
        for index, line in enumerate(lines):
            y = (top + bottom) * height / 2 + (index - (len(lines) - 1) / 2) * pitch - cap_top / 2
            self._draw.text((width / 2, y), line, ink, font, "ms", stroke_width=stroke)
        return (cap_bottom - cap_top + 2 * stroke) / height

    def band(self, ink: Ink, top: float, bottom: float) -> None:
        """Fill between these shares of the height."""
        width, height = self._image.size
        self._draw.rectangle((0, top * height, width, bottom * height), ink)

    def mount(self, ink: Ink, width_m: float) -> None:
        """A border all round."""
        width, height = self._image.size
        pixels = round(width_m / self.size_m[0] * width)
        self._draw.rectangle((0, 0, width - 1, height - 1), None, ink, pixels)

    def texture(self, finest_m: float) -> Texture:
        return Texture(np.asarray(self._image, np.float32)[::-1] / np.float32(255), None, finest_m)

    def _pixels(self, *xy: float) -> list[float]:
        return [self._origin[index % 2] + value * self._unit for index, value in enumerate(xy)]


def _sailing_boat(c: Canvas) -> None:
    c.gradient((150, 200, 226), (250, 226, 190), 72)
    c.oval(_GOLD, 86, 24, 8)
    c.below("#2a6592", 74)
    c.polygon(_RED, 47, 20, 47, 66, 20, 66)
    c.polygon("white", 52, 10, 52, 66, 80, 66)
    c.line(_INK, 2, 50, 8, 50, 70)
    c.polygon("#5a3320", 16, 70, 84, 70, 73, 82, 26, 82)


def _mountains(c: Canvas) -> None:
    c.gradient((238, 160, 120), (252, 228, 184), 70)
    c.oval(_CREAM, 78, 22, 9)
    for x, y, ink in ((-8, 40, "#7e8aa8"), (84, 38, "#7e8aa8"), (38, 18, "#47587c")):
        c.polygon(ink, x, y, x + 90, y + 120, x - 90, y + 120)
        c.polygon(
            "white", x, y, x + 13, y + 17, x + 5, y + 14, x, y + 21, x - 6, y + 14, x - 13, y + 17
        )
    c.oval("#2f5a48", 10, 130, 130, 48)


def _cat(c: Canvas) -> None:
    c.below("#e9b44c", -FAR)
    c.line(_INK, 6, 62, 88, 80, 84, 86, 72, 82, 58)
    c.oval(_INK, 48, 70, 21, 24)
    c.oval(_INK, 48, 35, 19, 16)
    for side in (-1, 1):
        c.polygon(_INK, 48 + 18 * side, 32, 48 + 18 * side, 9, 48 + 3 * side, 22)
        c.oval("#d9ec9a", 48 + 8 * side, 33, 4.5, 3.6)
        c.oval(_INK, 48 + 8 * side, 33, 1.3, 3.2)
        c.line(_INK, 1.2, 48 + 30 * side, 37, 48 + 16 * side, 41, 48 + 30 * side, 46)
    c.polygon("#ee9d9d", 45, 40, 51, 40, 48, 44)


def _fish(c: Canvas) -> None:
    c.gradient((96, 184, 200), (24, 84, 128), 100)
    c.polygon("#e2622a", 66, 52, 93, 32, 87, 52, 93, 72)
    c.polygon("#e2622a", 34, 38, 54, 22, 60, 42, 56, 78, 40, 66)
    c.oval("#f5902f", 43, 52, 31, 19)
    c.oval(_CREAM, 44, 52, 4, 18)
    c.oval("white", 25, 48, 4.6)
    c.oval(_INK, 24, 48, 2.4)
    c.oval("#d8f1f4", 12, 30, 3)
    c.oval("#d8f1f4", 18, 16, 4)


def _sunflower(c: Canvas) -> None:
    c.below("#5d93b5", -FAR)
    c.line("#2c5f38", 4, 50, 50, 50, FAR)
    c.polygon("#2c5f38", 50, 92, 58, 76, 78, 72, 70, 88)
    c.polygon("#2c5f38", 50, 96, 42, 82, 22, 78, 30, 92)
    for petal in range(14):
        outline = ((0, 6), (-0.24, 21), (0, 32), (0.24, 21))
        polar = [(petal * math.tau / 14 + angle, radius) for angle, radius in outline]
        c.polygon(
            "#f8c824", *(v for a, r in polar for v in (50 + r * math.cos(a), 39 + r * math.sin(a)))
        )
    c.oval("#4f2f19", 50, 39, 13)


def _lighthouse(c: Canvas) -> None:
    c.gradient((30, 48, 92), (110, 136, 176), 80)
    c.below("#1d3557", 80)
    c.polygon("#f7e49a", 50, 23, 250, -25, 250, 50)
    c.oval("#33363c", 48, 98, 38, 16)
    for band in range(5):
        y, half = 30 + 11 * band, 7 + 1.2 * band
        ink = _RED if band % 2 else "white"
        c.polygon(ink, 50 - half, y, 50 + half, y, 51.2 + half, y + 11, 48.8 - half, y + 11)
    c.rectangle(_GOLD, 45, 18, 55, 28)
    c.rectangle(_INK, 40, 28, 60, 31)
    c.polygon(_RED, 41, 18, 59, 18, 50, 8)


def _house(c: Canvas) -> None:
    c.gradient((132, 190, 228), (222, 238, 240), 75)
    c.below("#6ba358", 78)
    c.rectangle("#6d4534", 62, 20, 70, 42)
    c.rectangle(_CREAM, 22, 48, 78, 84)
    c.polygon(_RED, 13, 50, 87, 50, 50, 18)
    c.rectangle("#6d4534", 44, 62, 56, 84)
    for x in (27, 62):
        c.rectangle("#35609c", x, 57, x + 11, 69)


def _tree(c: Canvas) -> None:
    c.below("#f0e3c6", -FAR)
    c.oval("#a9bb72", 50, 125, 120, 40)
    c.polygon("#5f3d26", 46, 50, 54, 50, 57, 90, 43, 90)
    for x, y, ink in ((30, 48, "#2f6340"), (70, 48, "#2f6340"), (50, 46, _LEAF), (37, 30, _LEAF)):
        c.oval(ink, x, y, 17)
    c.oval("#589454", 58, 27, 18)


def _balloon(c: Canvas) -> None:
    c.gradient((112, 176, 220), (226, 240, 244), 100)
    for x, y in ((10, 70), (92, 40)):
        c.oval("white", x, y, 16, 5)
        c.oval("white", x + 2, y - 4, 8, 6)
    c.line(_INK, 1.3, 42, 68, 45, 82, 55, 82, 58, 68)
    c.polygon(_RED, 27, 50, 73, 50, 58, 71, 42, 71)
    for radius, ink in ((28, _RED), (19, _GOLD), (8, _RED)):
        c.oval(ink, 50, 36, radius, 29)
    c.rectangle("#7a4f2a", 43, 80, 57, 91)


def _rocket(c: Canvas) -> None:
    c.below("#1c2548", -FAR)
    for x, y in ((12, 16), (84, 12), (20, 56), (88, 60), (76, 36), (8, 86), (-14, 36), (114, 84)):
        c.oval(_CREAM, x, y, 1.6)
    c.polygon(_GOLD, 42, 74, 58, 74, 50, 97)
    c.polygon(_RED, 50, 40, 73, 68, 73, 82, 50, 66, 27, 82, 27, 68)
    c.polygon("white", 41, 24, 59, 24, 63, 44, 60, 74, 40, 74, 37, 44)
    c.polygon(_RED, 41, 24, 44, 15, 50, 5, 56, 15, 59, 24)
    c.oval("#3f86c0", 50, 41, 7)


def _bicycle(c: Canvas) -> None:
    c.below("#cfe3d8", -FAR)
    for x in (24, 76):
        c.oval(_INK, x, 63, 20)
        c.oval("#cfe3d8", x, 63, 16.5)
    c.line(_RED, 3.4, 48, 63, 24, 63, 40, 38, 68, 38, 48, 63, 38, 31)
    c.line(_RED, 3.4, 76, 63, 65, 27)
    c.line(_INK, 3.6, 32, 29, 44, 29)
    c.line(_INK, 3, 58, 25, 72, 25, 75, 30)


def _butterfly(c: Canvas) -> None:
    c.below("#f3dcd2", -FAR)
    for side in (-1, 1):
        for reach, y, radius, ink in ((17, 66, 15, "#3f86c0"), (23, 39, 20, "#28508f")):
            c.oval(ink, 50 + side * reach, y, radius)
            c.oval(_GOLD, 50 + side * (reach + 4), y, radius / 3)
        c.line(_INK, 1.6, 50, 30, 50 + side * 9, 12)
    c.oval(_INK, 50, 53, 4.5, 26)


def _car(c: Canvas) -> None:
    c.below("#f4dfa8", -FAR)
    c.below("#777c82", 72)
    c.polygon(_RED, 6, 68, 7, 52, 22, 48, 32, 30, 62, 30, 74, 47, 93, 53, 94, 68)
    c.polygon("#d5ecf5", 28, 48, 35, 34, 46, 34, 46, 48)
    c.polygon("#d5ecf5", 50, 48, 50, 34, 60, 34, 69, 48)
    for x in (26, 74):
        c.oval(_INK, x, 68, 10)
        c.oval(_CREAM, x, 68, 4)


def _bird(c: Canvas) -> None:
    c.below("#dde9e4", -FAR)
    c.line("#6d4534", 4, -FAR, 130, FAR, 38)
    c.line(_INK, 1.8, 44, 82, 46, 66, 54, 66, 54, 81)
    c.polygon("#28508f", 34, 48, 6, 62, 12, 70, 40, 64)
    c.oval("#e2803a", 51, 52, 22, 19)
    c.polygon(_GOLD, 76, 26, 92, 32, 76, 36)
    c.oval("#35609c", 66, 31, 13)
    c.polygon("#35609c", 56, 26, 60, 48, 44, 60, 22, 58, 36, 38)
    c.oval("white", 70, 28, 2.8)


def _lemon(c: Canvas) -> None:
    c.below("#2f4f78", -FAR)
    c.polygon("#f8d32c", 8, 58, 26, 42, 74, 42, 92, 56, 74, 72, 26, 72)
    c.oval("#f8d32c", 50, 57, 34, 25)
    c.oval("#fdea8a", 42, 46, 13, 5)
    c.polygon("#5aa04e", 80, 48, 64, 34, 60, 12, 80, 26)


SUBJECTS: dict[str, Callable[[Canvas], None]] = {
    "sailing boat": _sailing_boat,
    "mountain range": _mountains,
    "cat": _cat,
    "fish": _fish,
    "sunflower": _sunflower,
    "lighthouse": _lighthouse,
    "house": _house,
    "tree": _tree,
    "hot-air balloon": _balloon,
    "rocket": _rocket,
    "bicycle": _bicycle,
    "butterfly": _butterfly,
    "car": _car,
    "bird": _bird,
    "lemon": _lemon,
}
