"""The flags and the closing words of every command that works on many scenes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from scenebench.batch.settings import BatchSettings
from scenebench.cli.console import printable, progress_display, say

if TYPE_CHECKING:
    from scenebench.batch.batch import Batch, Outcome
    from scenebench.batch.stage import Stage
    from scenebench.pipeline.estimates import Estimate

BatchFlags = Annotated[BatchSettings, tyro.conf.arg(name="")]

_FAILURES_SHOWN = 10


@contextmanager
def batch_in(out: Path, settings: BatchSettings, overwrite: bool) -> Iterator["Batch"]:
    from scenebench.batch.batch import Batch

    with (
        progress_display() as progress,
        Batch(out, settings, overwrite=overwrite, progress=progress) as batch,
    ):
        yield batch


def run_scenes(
    stage: "Stage", given: Sequence[Path], out: Path, settings: BatchSettings, overwrite: bool
) -> int:
    """Many scenes go to OUT/NAME, and a single one to OUT itself."""
    from scenebench.batch.scene_lists import find_scenes, is_many
    from scenebench.batch.stage import Unit

    scenes, many = find_scenes(given), is_many(given)
    units = [Unit(name, scene, out / name if many else out) for name, scene in scenes.items()]
    with batch_in(out, settings, overwrite) as batch:
        batch.run(stage, units)
    return sum_up(batch.outcomes, out)


def sum_up(outcomes: Sequence["Outcome"], out: Path) -> int:
    """Say what failed and how to retry it, and return the exit status."""
    for outcome in outcomes:
        counts = {"done": outcome.done, "failed": outcome.failed, "held back": outcome.held}
        words = (f"{len(names):,} {state}" for state, names in counts.items() if names)
        say(f"{outcome.stage}: {', '.join(words)}")
        for name in sorted(outcome.failed)[:_FAILURES_SHOWN]:
            say(f"  {name}: {outcome.failed[name]}")
    if any(outcome.failed for outcome in outcomes):
        say(f"The same command retries only what failed. `scenebench status {out}` lists it all.")
    if any(outcome.held for outcome in outcomes):
        say("The token budget is spent. The same command with a larger --token-budget carries on.")
    return int(not all(outcome.complete for outcome in outcomes))


def print_estimates(estimates: Mapping[str, "Estimate"]) -> int:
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
