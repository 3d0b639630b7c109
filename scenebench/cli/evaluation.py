"""The commands that run models: eval, score, report and train."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import tyro

from scenebench.agents.settings import AgentSettings
from scenebench.cli.console import (
    print_estimates,
    print_json,
    printable,
    progress_display,
    runner_in,
    say,
    sum_up,
)
from scenebench.cli.parsing import Flags, JudgeFlags, ModelFlags, Verb, run_verb
from scenebench.core.errors import SceneBenchError
from scenebench.evaluation.settings import PageSettings, RunSettings
from scenebench.jobs.settings import BatchSettings
from scenebench.models.settings import ModelSettings
from scenebench.scoring.settings import ScoreSettings
from scenebench.training.settings import ProbeSettings, TuningResources, TuningSettings


@dataclass(frozen=True)
class EvalArguments:
    """Have an agent and a model answer questions, and write OUT/replies.jsonl.

    Rerunning resumes. The exit status is 1 if questions failed or are left for the next run.
    """

    questions: tyro.conf.Positional[Path]
    """A question file: JSON Lines, a JSON array or CSV."""
    out: Path
    """The run's folder."""
    agent: Flags[AgentSettings] = field(default_factory=AgentSettings)
    model: ModelFlags = field(default_factory=ModelSettings)
    limit: int | None = None
    """Ask only this many questions, spread evenly over scenes, types and formats."""
    verified_only: bool = False
    """Ask only the questions that a person has accepted in scenebench review."""
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)
    dry_run: bool = False
    """Print about how many calls and tokens it would take, and stop."""
    overwrite: bool = False
    """Discard the run that is in OUT, and start again."""
    json: bool = False
    """Print the counts, failures and tokens as JSON."""


def run_eval(args: EvalArguments) -> int:
    from scenebench.evaluation.evaluate import evaluate
    from scenebench.jobs.estimates import answering_file
    from scenebench.jobs.stages import RunSpec, evaluate_on_workers

    settings = RunSettings(args.limit, args.batch.token_budget, args.verified_only)
    if args.dry_run:
        estimate = answering_file(
            args.questions, args.agent, args.model, args.limit, args.verified_only
        )
        return print_estimates({"eval": estimate})
    if replace(args.batch, token_budget=None).asks_for_workers:
        trial = RunSpec(args.agent, args.model, args.limit, args.verified_only)
        with runner_in(args.out, args.batch, args.overwrite) as runner:
            summary = evaluate_on_workers(runner, args.questions, args.out, trial)
        sum_up(runner.results, args.out)
    else:
        with progress_display() as progress:
            summary = evaluate(
                *(args.questions, args.out, args.agent, args.model, settings),
                overwrite=args.overwrite,
                progress=progress,
            )
    if args.json:
        print_json(summary.summary())
    if summary.is_complete:
        say(f"Done. Score it with: scenebench score {shlex.quote(str(args.out))}")
    return int(not summary.is_complete)


@dataclass(frozen=True)
class ScoreArguments:
    """Score the replies of a RUN, or any --replies to --questions. No agent is run.

    With --judge MODEL, that model marks text answers from 1 to 5, and its marks are kept. In a
    Q-Spatial run it reads whether each reply uses a reference object.
    """

    run: tyro.conf.Positional[Path | None] = None
    """The --out folder of scenebench eval."""
    questions: Path | None = None
    """A question file: JSON Lines, a JSON array or CSV."""
    replies: Path | None = None
    """A file of rows with id and reply, in the same forms."""
    json: bool = False
    """Print JSON, with each question's answer and score."""
    prompts: Path | None = None
    """A folder with your own judge.txt or judge_reference.txt."""
    settings: Flags[ScoreSettings] = field(default_factory=ScoreSettings)
    judge: JudgeFlags = field(default_factory=ModelSettings)


def run_score(args: ScoreArguments) -> None:
    from scenebench.io.runs import Run
    from scenebench.scoring.score import score

    run: Path | Run
    if args.run and not (args.questions or args.replies):
        run = args.run
    elif args.questions and args.replies and not args.run:
        run = Run(args.questions, args.replies)
    else:
        raise SceneBenchError("Give either a RUN folder, or both --questions and --replies.")
    judge = args.judge if args.judge.model else None
    with progress_display() as progress:
        scores = score(run, args.settings, judge=judge, prompts=args.prompts, progress=progress)
    if args.json:
        _print_json(scores.summary(), scores.question_rows())
        return
    for name, value in scores.metrics.items():
        method = printable(scores.method.get(name) or "")
        print(f"{name:<16} {value:.4f}  n={scores.n[name]:<6} {method}".rstrip())
    counts = ", ".join(f"{count:,} {status}" for status, count in scores.counts.items() if count)
    print(f"{'replies':<16} {counts}{'' if scores.complete else ' (incomplete)'}")


def _print_json(summary: dict[str, Any], questions: Iterator[dict[str, Any]]) -> None:
    """Print the scores in batches, so that a million questions are never held as one text."""
    sys.stdout.write(json.dumps(summary, indent=2).removesuffix("\n}") + ',\n  "questions": [')
    for number, batch in enumerate(iter(lambda: list(islice(questions, 500)), [])):
        sys.stdout.write(f"{',' if number else ''}\n    {json.dumps(batch)[1:-1]}")
    sys.stdout.write("\n  ]\n}\n")


@dataclass(frozen=True)
class ReportArguments:
    """Compare runs in one HTML page, with the tables as CSV, Markdown and LaTeX beside it.

    No model is called. For a judge's marks, first run scenebench score RUN --judge MODEL.
    """

    runs: tyro.conf.Positional[tuple[Path, ...]]
    """The --out folders of scenebench eval, or a folder of them."""
    out: Path
    """The page to write, ending in .html."""
    overwrite: bool = False
    """Replace a different report of that name."""
    page: Flags[PageSettings] = field(default_factory=PageSettings)
    settings: Flags[ScoreSettings] = field(default_factory=ScoreSettings)


def run_report(args: ReportArguments) -> None:
    from scenebench.evaluation.report.report import report
    from scenebench.evaluation.report.tables import print_tables

    written = report(args.runs, args.out, args.settings, args.page, overwrite=args.overwrite)
    print_tables(written.sections[0].tables)
    say(f"Wrote {args.out}, with its tables beside it as .csv, .md and .tex.")


@dataclass(frozen=True)
class GeoThinkerArguments:
    """Fine-tune a VLM on questions, with geometry fused into its layers or without.

    Rerunning resumes. OUT then loads as hf/OUT, for scenebench eval --agent geothinker.
    """

    questions: tyro.conf.Positional[Path]
    """A question file: JSON Lines, a JSON array or CSV."""
    model: str
    """hf/ID or hf/FOLDER: Qwen-VL, SmolVLM, or a GeoThinker checkpoint to go on from."""
    geometry: str
    """rendered (the splat's depth and poses), none (plain fine-tuning), hf/facebook/VGGT-1B, or a
    vision encoder such as hf/facebook/dinov2-small."""
    out: Path
    """The folder to write the model in."""
    overwrite: bool = False
    """Discard the training that is in OUT, and start again."""
    settings: Flags[TuningSettings] = field(default_factory=TuningSettings)
    resources: Flags[TuningResources] = field(default_factory=TuningResources)


def _geothinker(args: GeoThinkerArguments) -> None:
    from scenebench.training.train import train_geothinker

    with progress_display() as progress:
        train_geothinker(
            *(args.questions, args.model, args.geometry, args.out, args.settings, args.resources),
            overwrite=args.overwrite,
            progress=progress,
        )


@dataclass(frozen=True)
class ProbeArguments:
    """Fit a linear probe on a frozen vision encoder for each classification task."""

    questions: tyro.conf.Positional[Path]
    """Questions with pictures, such as those of scenebench suite noregeo."""
    model: str
    """A vision encoder's hub id or folder, such as hf/facebook/dinov2-small."""
    out: Path
    """The folder to write probe.json and probe.csv in."""
    overwrite: bool = False
    """Replace different results in OUT."""
    settings: Flags[ProbeSettings] = field(default_factory=ProbeSettings)


def _probe(args: ProbeArguments) -> None:
    from scenebench.training.probe import train_probe

    with progress_display() as progress:
        results = train_probe(
            *(args.questions, args.model, args.out, args.settings),
            overwrite=args.overwrite,
            progress=progress,
        )
    print(f"{'task':<36} {'n':>6}  {'held out [95%]':<19} shuffled  pixels  majority")
    for r in results:
        task = printable(" ".join(filter(None, (r.family, r.type))))
        held_out = f"{r.accuracy:.3f} [{r.low:.2f}, {r.high:.2f}]"
        controls = f"{r.shuffled:>8.3f} {r.pixels:>7.3f} {r.majority:>9.3f}"
        print(f"{task:<36} {r.pictures:>6}  {held_out:<19} {controls}")
    say(f"Done: {args.out / 'probe.json'}")


TRAINERS: dict[str, Verb] = {
    "geothinker": (GeoThinkerArguments, _geothinker),
    "probe": (ProbeArguments, _probe),
}
"""What can be trained: a dataclass of arguments and a function each."""


def run_train(arguments: Sequence[str]) -> None:
    run_verb("scenebench train", TRAINERS, arguments)
