"""A camera question's picture: its views side by side, numbered and marked."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scenebench.core.geometry import Float64, UInt8

_GAP, _HEADING = 8, 30  # pixels
_RING = 9  # its radius; the spot itself is left uncovered
_INK, _HALO = (230, 0, 60), (255, 255, 255)


def marked(rgb: UInt8, marks: Sequence[tuple[str, Float64]]) -> Image.Image:
    """Ring each labelled pixel. The label stands on the side that faces the picture's middle."""
    image = Image.fromarray(rgb).copy()
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    for label, (x, y) in marks:
        pen.circle((x, y), _RING + 2, outline=_HALO, width=6)
        pen.circle((x, y), _RING + 1, outline=_INK, width=3)
        beside = x + math.copysign(_RING + 14, image.width / 2 - x)
        pen.text((beside, y), label, _INK, font, "mm", stroke_width=3, stroke_fill=_HALO)
    return image


def side_by_side(views: Sequence[Image.Image]) -> UInt8:
    """Return one view as it is, or several in rows of two, each under its number."""
    if len(views) == 1:
        return np.asarray(views[0])
    width, height = views[0].width + _GAP, views[0].height + _HEADING
    sheet = Image.new("RGB", (2 * width - _GAP, height * math.ceil(len(views) / 2)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)
    for index, view in enumerate(views):
        left, top = index % 2 * width, index // 2 * height
        pen.text((left + 4, top + _HEADING / 2), f"View {index + 1}", "black", font, "lm")
        sheet.paste(view, (left, top + _HEADING))
    return np.asarray(sheet)
