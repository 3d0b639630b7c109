"""What a user can say about a scene that its files do not. Nothing heavy is imported here."""

import math
from dataclasses import dataclass
from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.geometry.directions import Direction, parse_direction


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
        self.stated_up()
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise SceneBenchError(
                f"--scale is {self.scale}. Give the metres per unit as a number above zero."
            )

    def stated_up(self) -> Direction | None:
        return None if self.up == "auto" else parse_direction(self.up)
