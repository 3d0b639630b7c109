"""A small drawing surface whose middle square runs from 0 to 100, downwards and rightwards."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scenebench.synth.art.texture import Texture

Ink = str | tuple[int, ...]

FAR = 600
"""A coordinate beyond the edge of any canvas."""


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
        """Bold capitals, as large as fits between these shares of the height.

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
