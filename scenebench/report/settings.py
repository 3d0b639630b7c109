"""How much a report's page holds."""

from dataclasses import dataclass

from scenebench.errors import SceneBenchError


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
