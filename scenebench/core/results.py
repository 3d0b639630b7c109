"""What functions report to their callers: progress on the way, and a result at the end."""

import html
import json
from collections.abc import Callable, Mapping
from typing import Any

Progress = Callable[[str, int], Callable[[], None]]
"""Called with a task's name and its number of steps. Returns what to call after each step."""

_LONGEST_SHOWN = 160


def silent(task: str, steps: int) -> Callable[[], None]:
    """Show no progress."""
    return lambda: None


class Result:
    """What a command's function returns. It prints as a table, in a notebook too."""

    def summary(self) -> dict[str, Any]:
        """Return the result as JSON values, as the command's --json prints it."""
        return dict(json.loads(json.dumps(vars(self), default=str)))

    def __getitem__(self, field: str) -> Any:
        """Return one field of `summary()`."""
        return self.summary()[field]

    def _shown(self) -> Mapping[str, object]:
        return self.summary()

    def __repr__(self) -> str:
        rows = {name: _brief(value) for name, value in self._shown().items()}
        width = max(map(len, rows), default=0)
        return "\n".join([type(self).__name__, *(f"  {n:<{width}}  {v}" for n, v in rows.items())])

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{html.escape(name)}</th><td>{html.escape(_brief(value))}</td></tr>"
            for name, value in self._shown().items()
        )
        return f"<table><caption>{type(self).__name__}</caption>{''.join(rows)}</table>"


def _brief(value: object) -> str:
    if isinstance(value, Mapping):
        value = ", ".join(f"{name}: {_brief(item)}" for name, item in value.items())
    elif isinstance(value, list | tuple):
        value = ", ".join(map(_brief, value))
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
