"""scenebench score"""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import tyro

from scenebench.cli.console import printable, progress_display
from scenebench.cli.model_flags import JudgeFlags
from scenebench.cli.parsing import parse
from scenebench.errors import SceneBenchError
from scenebench.models.settings import ModelSettings
from scenebench.scoring.settings import ScoreSettings

ScoreFlags = Annotated[ScoreSettings, tyro.conf.arg(name="")]


@dataclass(frozen=True)
class Arguments:
    """Mark the replies of a RUN, or any --replies to --questions. No agent is run.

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
    settings: ScoreFlags = field(default_factory=ScoreSettings)
    judge: JudgeFlags = field(default_factory=ModelSettings)


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench score", arguments)

    from scenebench.formats.runs import Run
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
        print(f"{name:<16} {value:.4f}  {printable(scores.method.get(name) or '')}".rstrip())
    counts = ", ".join(f"{count:,} {status}" for status, count in scores.counts.items() if count)
    print(f"{'replies':<16} {counts}{'' if scores.complete else ' (incomplete)'}")


def _print_json(summary: dict[str, Any], questions: Iterator[dict[str, Any]]) -> None:
    """In batches, so that a million questions are never held as one text."""
    sys.stdout.write(json.dumps(summary, indent=2).removesuffix("\n}") + ',\n  "questions": [')
    for number, batch in enumerate(iter(lambda: list(islice(questions, 500)), [])):
        sys.stdout.write(f"{',' if number else ''}\n    {json.dumps(batch)[1:-1]}")
    sys.stdout.write("\n  ]\n}\n")
