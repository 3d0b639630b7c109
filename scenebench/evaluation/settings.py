"""Settings of a run and of a report. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass

from scenebench.core.errors import SceneBenchError
from scenebench.core.settings import check_range


@dataclass(frozen=True)
class RunSettings:
    """How much of a run to do. These can change when it is resumed."""

    limit: int | None = None
    """Ask only this many questions, spread evenly over scenes, types and formats."""
    token_budget: int | None = None
    """Start no more questions once the run has used this many tokens, in and out."""
    verified_only: bool = False
    """Ask only the questions that a person has accepted in scenebench review."""

    def __post_init__(self) -> None:
        check_range("limit", self.limit, 1)
        check_range("token_budget", self.token_budget, 1)


@dataclass(frozen=True)
class PageSettings:
    """How much the page holds. Tables always cover every question."""

    max_mb: float = 30.0
    """About how large the page may grow. Past it, pictures are linked and questions left out."""
    show: tuple[str, ...] = ()
    """Ids of questions that the page lists, with their pictures, before any other."""

    def __post_init__(self) -> None:
        if not 0 < self.max_mb <= 400:
            raise SceneBenchError(f"max_mb is {self.max_mb}. Make it above 0 and at most 400.")
