"""Messages, progress and tables. All but results go to stderr."""

import functools
import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scenebench.core.results import Progress
from scenebench.jobs.estimates import CostEstimate
from scenebench.jobs.settings import BatchSettings

_LINES_PER_TASK = 10


_FAILURES_SHOWN = 10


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


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Yield a `Progress` that draws bars on a terminal, and a few plain lines in a log."""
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


if TYPE_CHECKING:
    from scenebench.jobs.runner import Runner, StageResult
    from scenebench.jobs.state import Stage


@contextmanager
def runner_in(out: Path, settings: BatchSettings, overwrite: bool) -> Iterator["Runner"]:
    from scenebench.jobs.runner import Runner

    with (
        progress_display() as progress,
        Runner(out, settings, overwrite=overwrite, progress=progress) as runner,
    ):
        yield runner


def run_scenes(
    stage: "Stage", given: Sequence[Path], out: Path, settings: BatchSettings, overwrite: bool
) -> int:
    """Run a stage on workers: many scenes into OUT/NAME, or one into OUT. Returns the status."""
    from scenebench.jobs.scene_lists import find_scenes, is_many
    from scenebench.jobs.state import WorkUnit

    scenes, many = find_scenes(given), is_many(given)
    units = [WorkUnit(name, scene, out / name if many else out) for name, scene in scenes.items()]
    with runner_in(out, settings, overwrite) as runner:
        runner.run(stage, units)
    return sum_up(runner.results, out)


def sum_up(results: Sequence["StageResult"], out: Path) -> int:
    """Say what failed and how to retry it, and return the exit status."""
    for outcome in results:
        counts = {"done": outcome.done, "failed": outcome.failed, "held back": outcome.held}
        words = (f"{len(names):,} {state}" for state, names in counts.items() if names)
        say(f"{outcome.stage}: {', '.join(words)}")
        for name in sorted(outcome.failed)[:_FAILURES_SHOWN]:
            say(f"  {name}: {outcome.failed[name]}")
    if any(outcome.failed for outcome in results):
        say(f"The same command retries only what failed. `scenebench status {out}` lists it all.")
    if any(outcome.held for outcome in results):
        say("The token budget is spent. The same command with a larger --token-budget carries on.")
    return int(not all(outcome.complete for outcome in results))


def print_estimates(estimates: Mapping[str, "CostEstimate"]) -> int:
    rows = {name: list(vars(estimate).values()) for name, estimate in estimates.items()}
    if len(rows) > 1:
        scenes, *others = zip(*rows.values(), strict=True)
        rows["total"] = [max(scenes), *map(sum, others)]
    print_table(["stage", "scenes", "frames", "model calls", "tokens"], rows)
    say("These are estimates, finished work included. Nothing was run.")
    return 0


def print_table(heads: Sequence[str], rows: Mapping[str, Sequence[int | str]]) -> None:
    lines = [list(heads)] + [
        [printable(name), *(cell if isinstance(cell, str) else f"{cell:,}" for cell in cells)]
        for name, cells in rows.items()
    ]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
