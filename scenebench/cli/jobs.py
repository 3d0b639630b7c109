"""The commands on whole jobs: build, run, status, demo and doctor."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.cli.console import (
    print_estimates,
    print_json,
    print_table,
    printable,
    progress_display,
    say,
    sum_up,
)
from scenebench.cli.parsing import Flags, ModelFlags, parse_arguments, sizes_as_wxh
from scenebench.configs import preset_path
from scenebench.io.settings import SceneOptions
from scenebench.jobs.build_settings import BuildSettings
from scenebench.jobs.settings import BatchSettings
from scenebench.models.settings import ModelSettings

_PROGRAM = "scenebench run"

_HEADS = ("stage", "done", "running", "waiting", "failed", "tokens", "worker time", "time left")


@dataclass(frozen=True)
class BuildArguments:
    """Turn captures into a benchmark: labels if they have none, a tour, an audited set, an export.

    Rerunning resumes. The exit status is 1 if one of many scenes is left for the next run.
    """

    scenes: tyro.conf.Positional[Annotated[tuple[Path, ...], tyro.conf.arg(metavar="SCENE")]]
    """A splat file or a scene folder; or several, a folder of them or a .txt file listing them."""
    out: Path
    """The folder to write: scene/, tour/, questions.jsonl, audit.json and export/."""
    overwrite: bool = False
    """Replace the results whose settings or inputs have changed, and keep the rest."""
    json: bool = False
    """Print the counts as JSON."""
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)
    settings: Flags[BuildSettings] = field(default_factory=BuildSettings)
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_build(arguments: Sequence[str]) -> int:
    with sizes_as_wxh():
        args = parse_arguments(BuildArguments, "scenebench build", arguments)

    from scenebench.jobs.build import build

    with progress_display() as progress:
        built = build(
            *(args.scenes, args.out, args.settings),
            options=args.options,
            batch=args.batch,
            overwrite=args.overwrite,
            progress=progress,
        )
    if args.json:
        print_json(built.summary())
    status = 0 if built.complete else sum_up(built.results, args.out)
    if built.exported:
        say(
            f"{'Incomplete' if status else 'Done'}: {built.exported:,} of {built.asked:,} "
            f"questions are exported. See {built.export / 'README.md'}"
        )
    return status


@dataclass(frozen=True)
class RunArguments:
    """Carry out a whole experiment, from splats to a report. Flags override its file.

    Rerunning skips what is finished. The exit status is 1 if anything is left for the next run.
    """

    config: tyro.conf.Positional[Annotated[str, tyro.conf.arg(metavar="FILE|PRESET")]]
    """An experiment's YAML file, or a preset: quick, slurm, paper or training."""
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
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_run(arguments: Sequence[str]) -> int:
    args = parse_arguments(RunArguments, _PROGRAM, arguments)

    from scenebench.core.files import read_text
    from scenebench.jobs.config import read_experiment
    from scenebench.jobs.experiment import estimate_experiment, run_experiment

    if args.show:
        print(read_text(preset_path("experiments", args.config)), end="")
        return 0
    experiment = read_experiment(args.config)
    args = parse_arguments(
        RunArguments, _PROGRAM, arguments, RunArguments(args.config, batch=experiment.batch)
    )
    experiment = replace(experiment, out=args.out or experiment.out, batch=args.batch)
    if args.scenes:
        experiment = replace(experiment, scenes=args.scenes, generation=None)
    if args.dry_run:
        return print_estimates(estimate_experiment(experiment))
    with progress_display() as progress:
        results = run_experiment(experiment, overwrite=args.overwrite, progress=progress)
    status = sum_up(results.results, experiment.out)
    say(f"{'Incomplete' if status else 'Done'}: see {results.report or experiment.out}")
    return status


@dataclass(frozen=True)
class StatusArguments:
    """Show how far a batch has come. It only reads files, so any machine that sees them will do."""

    out: tyro.conf.Positional[Path] = Path()
    """The --out folder of scenebench run, or of a command that was given many scenes."""
    json: bool = False
    """Print JSON."""


def run_status(args: StatusArguments) -> None:
    from scenebench.jobs.state import status

    stages = status(args.out)
    if args.json:
        print_json([asdict(stage) for stage in stages])
        return
    rows: dict[str, Sequence[int | str]] = {
        stage.stage: (
            *(f"{stage.done:,}/{stage.total:,}", len(stage.running)),
            *(stage.waiting + len(stage.silent), len(stage.failed), stage.tokens),
            *(_duration(stage.worker_seconds), _duration(stage.seconds_left)),
        )
        for stage in stages
    }
    print_table(_HEADS, rows)
    for stage in stages:
        for name, host in stage.silent.items():
            print(printable(f"{stage.stage} {name}: its worker on {host} has gone silent."))
        for name, reason in stage.failed.items():
            print(printable(f"{stage.stage} {name}: {reason}"))


def _duration(seconds: float | None) -> str:
    return "" if seconds is None else str(timedelta(seconds=round(seconds)))


@dataclass(frozen=True)
class DemoArguments:
    """Run every stage on a generated apartment, offline: tour, questions, runs, report, export."""

    out: Path = Path("demo")
    """The folder to write."""
    seed: int = 0
    """Picks the apartment."""
    overwrite: bool = False
    """Replace different results in OUT."""


def run_demo(args: DemoArguments) -> int:
    from scenebench.evaluation.report.tables import print_tables
    from scenebench.jobs.demo import demo

    with progress_display() as progress:
        done = demo(args.out, seed=args.seed, overwrite=args.overwrite, progress=progress)
    print_tables(done.report.sections[0].tables)
    audit = done.audit.summary()
    real_model = [
        *("scenebench", "eval", str(done.questions), "--agent", "video"),
        *("--model", "openai/Qwen/Qwen3-VL-8B-Instruct", "--base-url", "http://localhost:8000/v1"),
        *("--out", str(args.out / "runs" / "qwen")),
    ]
    print(f"The audit confirmed {audit['right']} of {audit['questions']} keys.")
    print(f"Open {done.report.path}. Its two runs are guesses, not models.")
    print(f"To try a real model, here one that vLLM serves:\n\n  {shlex.join(real_model)}")
    return 0 if done.audit.passed else 1


@dataclass(frozen=True)
class DoctorArguments:
    """Check the back ends, ffmpeg and the extras, and with --model send that model one picture.

    The exit status is 1 if something is broken. What is merely absent is not.
    """

    json: bool = False
    """Print JSON."""
    model: ModelFlags = field(default_factory=ModelSettings)


def run_doctor(args: DoctorArguments) -> int:
    from scenebench.jobs.doctor import run_checks

    findings = []
    for finding in run_checks(args.model if args.model.model or args.model.base_url else None):
        findings.append(finding)
        if not args.json:
            print(printable(f"{finding.state:<7} {finding.name:<14} {finding.detail}"), flush=True)
    if args.json:
        print_json([asdict(finding) for finding in findings])
    return int(any(finding.state == "broken" for finding in findings))
