"""How replies are scored."""

import math
from dataclasses import dataclass
from typing import Literal

from scenebench.core.errors import SceneBenchError

Meteor = Literal["auto", "original", "stems"]


@dataclass(frozen=True)
class ScoreSettings:
    """How replies are scored."""

    point_tolerance: float = 0.1
    """A point is right within this distance of its key, in the key's coordinates."""
    number_tolerance: float = 0.01
    """For number_accuracy: a number with no unit is right within this share of its key."""
    whole_reply: bool = False
    """Give text metrics and the judge the whole reply, and not only its final answer."""
    meteor: Meteor = "auto"
    """auto is the original where Java and pycocoevalcap are installed, and otherwise stems."""
    protocol: str | None = None
    """A benchmark's own way of scoring. Default: the one that the questions name, or ours."""
    verified_only: bool = False
    """Score only the questions that a person has accepted in scenebench review."""
    include_unreviewed: bool = False
    """Count the questions that are marked as needing review."""
    include_unseen: bool = False
    """Count the questions whose evidence is in none of the frames that were sent."""

    def __post_init__(self) -> None:
        for name in ("point_tolerance", "number_tolerance"):
            if not 0 <= getattr(self, name) < math.inf:
                raise SceneBenchError(f"The {name} is {getattr(self, name)}. Make it 0 or more.")
