"""How long jobs tell a caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, int], Callable[[], None]]
"""Called with a task's name and its number of steps; returns what to call after each step."""


def silent(task: str, steps: int) -> Callable[[], None]:
    return lambda: None
