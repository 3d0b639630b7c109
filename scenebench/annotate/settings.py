"""Settings of `describe`. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from scenebench.errors import SceneBenchError
from scenebench.renderers.options import Backend

Stage = Literal["objects", "groups", "areas", "rooms", "scene"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class DescribeSettings:
    stages: tuple[Stage, ...] = STAGES
    """The stages to run. The others keep the replies that OUT already has."""
    only: tuple[str, ...] = ()
    """Ids or labels of the objects to describe, with what holds them: for trying out a prompt."""
    prompts: Path | None = None
    """A folder of edited prompts, such as OUT/prompts."""
    views: int = 3
    """The most pictures of one object."""
    size: int = 512
    """Their side in pixels."""
    replace: bool = False
    """Also replace the descriptions, attributes and names that the scene came with."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""

    def __post_init__(self) -> None:
        for name, value, low, high in (("views", self.views, 1, 8), ("size", self.size, 64, 2048)):
            if not low <= value <= high:
                raise SceneBenchError(f"--{name} cannot be {value}. Give {low} to {high}.")
        if not self.stages or set(self.stages) - set(STAGES):
            raise SceneBenchError(f"--stages takes one or more of {', '.join(STAGES)}.")
