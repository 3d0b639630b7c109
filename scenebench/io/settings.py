"""What a user can say about a scene that its files do not. Nothing heavy is imported here."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from scenebench.core.directions import Direction, parse_direction
from scenebench.core.errors import SceneBenchError
from scenebench.core.settings import coerce_fields


@dataclass(frozen=True)
class SceneOptions:
    up: str = "auto"
    """Which way is up in the file: auto, an axis such as -y, or a vector such as 0,-0.9,0.1."""
    scale: float | None = None
    """Metres per unit of the file. By default it is estimated."""
    splat: Path | None = None
    """A splat to use with a scene folder's labels, such as one trained on a ScanNet++ scene."""
    antialiased: bool = False
    """The splat was trained in gsplat's antialiased mode, and its file does not say so."""
    vocabulary: Path | None = None
    """A YAML file of your own synonyms and labels to ignore, for a dataset's labels."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        self.stated_up()
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise SceneBenchError(
                f"--scale is {self.scale}. Give the metres per unit as a number above zero."
            )

    def stated_up(self) -> Direction | None:
        return None if self.up == "auto" else parse_direction(self.up)


def parse_size(text: str) -> tuple[int, int]:
    """Return the width and height in a text such as 640x480."""
    sides = re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text)
    if sides is None:
        raise SceneBenchError(f"--size cannot be {text!r}. Give pixels as in 640x480.")
    return int(sides[1]), int(sides[2])
