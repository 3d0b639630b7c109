"""The coordinates that a reply gives."""

import math
import re

from scenebench.scoring.reading.quantities import number_value

_NUMBER = r"[-+]? ?(?:\d+/\d+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_LISTED = rf"({_NUMBER})\s*[,; ]\s*({_NUMBER})(?:\s*[,;]\s*({_NUMBER}))?"
_NAMED = [rf"""\b{axis}["']?\s*(?:[:=≈]|is)\s*["']?({_NUMBER})""" for axis in "xyz"]
_JOINT = r"""["']?[\s,;]*(?:and\s+)?["']?"""
_POINT = re.compile(
    rf"[(\[]\s*{_LISTED}\s*[)\]]|^{_LISTED}\.?$"
    rf"|{_NAMED[0]}{_JOINT}{_NAMED[1]}(?:{_JOINT}{_NAMED[2]})?",
    re.I,
)
_Y_FIRST = re.compile(rf"{_NAMED[1]}{_JOINT}{_NAMED[0]}", re.I)


def read_point(text: str) -> tuple[float, ...] | None:
    """The last (x, y), [x, y], "x = 1, y = 2" or JSON object with x and y."""
    text = text.replace("\u2212", "-").replace("*", "")
    points = _POINT.findall(text) or [pair[::-1] for pair in _Y_FIRST.findall(text)]
    if not points:
        return None
    point = tuple(number_value(part.replace(" ", "")) for part in points[-1] if part)
    return point if all(map(math.isfinite, point)) else None
