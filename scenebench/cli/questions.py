"""scenebench questions"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import tyro

from scenebench.batch.settings import BatchSettings
from scenebench.cli.batches import BatchFlags, batch_in, print_estimates, sum_up
from scenebench.cli.console import progress_display, say
from scenebench.cli.model_flags import WriterFlags
from scenebench.cli.parsing import parse
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.settings import QuestionSettings, WordFiles


@dataclass(frozen=True)
class Arguments:
    """Write existence, spatial and reasoning questions that the tours' videos can answer.

    Give all the tours of a set in one call, so that answers are balanced across them.
    """

    tours: tyro.conf.Positional[tuple[Path, ...]]
    """Folders that render-trajectories wrote; or a folder or a .txt list of them."""
    out: Path
    """The JSON Lines file to write."""
    overwrite: bool = False
    """Replace different questions in OUT."""
    dry_run: bool = False
    """Print about how many calls and tokens it would take, and stop."""
    json: bool = False
    """Print the yield as JSON."""
    settings: Annotated[QuestionSettings, tyro.conf.arg(name="")] = field(
        default_factory=QuestionSettings
    )
    files: Annotated[WordFiles, tyro.conf.arg(name="")] = field(default_factory=WordFiles)
    writer: WriterFlags = field(default_factory=ModelSettings)
    batch: BatchFlags = field(default_factory=BatchSettings)


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, "scenebench questions", arguments)

    from scenebench.batch.scene_lists import find_scenes, is_many, is_tour
    from scenebench.pipeline import estimates
    from scenebench.pipeline.question_stages import Writing, write_questions
    from scenebench.tours.settings import TourSettings

    model = args.writer if args.writer.model else None
    if args.dry_run:
        count = len(find_scenes(args.tours, is_tour))
        estimate = estimates.writing(args.settings, model, TourSettings(), count)
        return print_estimates({"questions": estimate})
    if not any(args.batch.asks_for_workers or is_many([path], is_tour) for path in args.tours):
        _print(_write_here(args), args)
        return 0
    tours, writing = find_scenes(args.tours, is_tour), Writing(args.settings, args.files, model)
    with batch_in(args.out.parent, args.batch, args.overwrite) as batch:
        yields = write_questions(batch, tours, args.out, writing)
    if yields:
        _print(yields, args)
    return sum_up(batch.outcomes, args.out.parent)


def _write_here(args: Arguments) -> dict[str, Any]:
    from scenebench.qa_gen.generate import generate_questions

    with progress_display() as progress:
        yields = generate_questions(
            *(args.tours, args.out, args.settings),
            model=args.writer,
            files=args.files,
            overwrite=args.overwrite,
            progress=progress,
        )
    return {name: vars(tally) for name, tally in yields.items()}


def _print(yields: dict[str, Any], args: Arguments) -> None:
    if args.json:
        print(json.dumps(yields, indent=2))
    else:
        for name, tally in yields.items():
            by_model = f", {tally['by_model']} with the model's help" if args.writer.model else ""
            print(f"{name}: {tally['asked']} asked{by_model}" if name != "names" else "names:")
            for reason, count in Counter(tally["rejected"]).most_common():
                print(f"  {count:>7} rejected: {reason}")
    say(f"Done: {args.out} has {sum(tally['asked'] for tally in yields.values()):,} questions.")
