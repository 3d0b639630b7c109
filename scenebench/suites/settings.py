"""Settings of the generated suites. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass
from typing import Literal, get_args

from scenebench.core.errors import SceneBenchError
from scenebench.renderers.options import Backend

Form = Literal["text", "dots", "full"]


@dataclass(frozen=True)
class NoReGeoSettings:
    """Which problems to make."""

    problems: int = 100
    """How many of each task type."""
    tasks: tuple[str, ...] = ()
    """Task types, such as midpoint or collinearity. Default: all 25."""
    formats: tuple[Form, ...] = ("text", "dots", "full")
    """Text alone, with a picture of the points, or with the full drawing."""
    hide_coordinates: bool = False
    """Leave coordinates out of the questions that have a picture, so that it must be read."""
    seed: int = 0
    """Another seed gives other problems."""

    def __post_init__(self) -> None:
        _check_count("problems", self.problems, 10_000)
        if not self.formats or not set(self.formats) <= set(get_args(Form)):
            raise SceneBenchError(f"--formats takes one or more of {', '.join(get_args(Form))}.")


@dataclass(frozen=True)
class QSpatialSettings:
    """Settings of the questions that are made from your own scenes."""

    per_category: int = 4
    """The most questions of each of the five categories in a scene."""
    views: int = 32
    """How many of a tour's cameras are tried."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""
    seed: int = 0
    """Varies which questions are chosen."""

    def __post_init__(self) -> None:
        _check_count("per-category", self.per_category, 10_000)
        _check_count("views", self.views, 1_000)


def _check_count(flag: str, value: int, most: int) -> None:
    if not 1 <= value <= most:
        raise SceneBenchError(f"--{flag} cannot be {value}. Give 1 to {most:,}.")
