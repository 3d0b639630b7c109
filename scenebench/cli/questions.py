"""scenebench questions"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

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
    """Folders that render-trajectories wrote."""
    out: Path
    """The JSON Lines file to write."""
    overwrite: bool = False
    """Replace different questions in OUT."""
    json: bool = False
    """Print the yield as JSON."""
    settings: Annotated[QuestionSettings, tyro.conf.arg(name="")] = field(
        default_factory=QuestionSettings
    )
    files: Annotated[WordFiles, tyro.conf.arg(name="")] = field(default_factory=WordFiles)
    writer: WriterFlags = field(default_factory=ModelSettings)


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench questions", arguments)

    from scenebench.qa_gen.generate import generate_questions

    with progress_display() as progress:
        yields = generate_questions(
            *(args.tours, args.out, args.settings),
            model=args.writer,
            files=args.files,
            overwrite=args.overwrite,
            progress=progress,
        )
    if args.json:
        print(json.dumps({name: vars(tally) for name, tally in yields.items()}, indent=2))
    else:
        for name, tally in yields.items():
            by_model = f", {tally.by_model} with the model's help" if args.writer.model else ""
            print(f"{name}: {tally.asked} asked{by_model}" if name != "names" else "names:")
            for reason, count in tally.rejected.most_common():
                print(f"  {count:>7} rejected: {reason}")
    say(f"Done: {args.out} has {sum(tally.asked for tally in yields.values()):,} questions.")
