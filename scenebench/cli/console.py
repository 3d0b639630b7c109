"""Messages and progress, all on stderr."""

import functools
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scenebench.progress import Progress

_LINES_PER_TASK = 10


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())


def show_messages() -> None:
    logger = logging.getLogger("scenebench")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Messages()]


def say(text: str) -> None:
    """One line, whatever a file name or a label in it holds."""
    print(printable(text), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Bars on a terminal, and a few plain lines in a log."""
    if not sys.stderr.isatty():
        yield _in_lines
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        yield lambda task, steps: functools.partial(bars.advance, bars.add_task(task, total=steps))


def _in_lines(task: str, steps: int) -> Callable[[], None]:
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if done == steps or done % max(100, steps // _LINES_PER_TASK) == 0:
            say(f"{task}: {done}/{steps}")

    return advance
