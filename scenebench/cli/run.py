"""scenebench run"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.batch.settings import BatchSettings
from scenebench.cli.batches import BatchFlags, print_estimates, sum_up
from scenebench.cli.console import progress_display, say
from scenebench.cli.parsing import parse

_PROGRAM = "scenebench run"


@dataclass(frozen=True)
class Arguments:
    """Carry out a whole experiment, from splats to a report. Flags override its file.

    Rerunning skips what is finished. The exit status is 1 if anything is left for the next run.
    """

    config: tyro.conf.Positional[Annotated[str, tyro.conf.arg(metavar="FILE|quick|slurm|paper")]]
    """An experiment's YAML file, or a preset."""
    out: Path | None = None
    """Where to write: experiments/NAME, unless the file says."""
    scenes: tuple[Path, ...] = ()
    """Scenes, datasets' roots or list files, in place of the file's."""
    dry_run: bool = False
    """Print the scenes, frames, model calls and tokens that it would take, and stop."""
    show: bool = False
    """Print the file, to start your own from a preset."""
    overwrite: bool = False
    """Replace the results whose settings or inputs have changed, and keep the rest."""
    batch: BatchFlags = field(default_factory=BatchSettings)


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, _PROGRAM, arguments)

    from scenebench.pipeline.config import config_path, read_experiment
    from scenebench.pipeline.experiment import estimate_experiment, run_experiment
    from scenebench.storage import read_text

    if args.show:
        print(read_text(config_path(args.config)), end="")
        return 0
    experiment = read_experiment(args.config)
    args = parse(Arguments, _PROGRAM, arguments, Arguments(args.config, batch=experiment.batch))
    experiment = replace(experiment, out=args.out or experiment.out, batch=args.batch)
    if args.scenes:
        experiment = replace(experiment, scenes=args.scenes, generation=None)
    if args.dry_run:
        return print_estimates(estimate_experiment(experiment))
    with progress_display() as progress:
        results = run_experiment(experiment, overwrite=args.overwrite, progress=progress)
    status = sum_up(results.outcomes, experiment.out)
    say(f"{'Incomplete' if status else 'Done'}: see {results.report or experiment.out}")
    return status
