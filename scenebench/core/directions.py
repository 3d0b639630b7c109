"""Directions as people write them: an axis such as `-y`, or three numbers."""

import math
import re
from collections.abc import Sequence

from scenebench.core.errors import SceneBenchError

Direction = tuple[float, float, float]

AXES: dict[str, Direction] = {
    "+x": (1.0, 0.0, 0.0),
    "-x": (-1.0, 0.0, 0.0),
    "+y": (0.0, 1.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "+z": (0.0, 0.0, 1.0),
    "-z": (0.0, 0.0, -1.0),
}


def parse_direction(written: str | Sequence[float]) -> Direction:
    """Return the unit vector for `"-y"`, `"z"`, `"0,0.1,1"` or a sequence of three numbers."""
    parts: Sequence[str | float] = written
    if isinstance(written, str):
        text = written.strip().lower().replace("\N{MINUS SIGN}", "-")
        if axis := AXES.get(text) or AXES.get(f"+{text}"):
            return axis
        parts = re.split(r"[,\s]+", text.strip("[]() "))
    try:
        x, y, z = (float(part) for part in parts)
    except (TypeError, ValueError, OverflowError):
        x = y = z = math.nan
    length = math.hypot(x, y, z)
    if not 0 < length < math.inf:
        raise SceneBenchError(
            f"{written!r} is not a direction. Give one of {' '.join(AXES)}, "
            "or three numbers such as 0,-0.9,0.1 that are not all zero."
        )
    return (x / length, y / length, z / length)
