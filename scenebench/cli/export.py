"""scenebench export"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.cli.console import progress_display, say
from scenebench.cli.parsing import parse
from scenebench.export.settings import FORMATS, ExportSettings


@dataclass(frozen=True)
class Arguments:
    """Write questions for another tool, as a folder with their videos and a dataset card."""

    questions: tyro.conf.Positional[Path]
    """A question file: JSON Lines, a JSON array or CSV."""
    format: Annotated[str, tyro.conf.arg(metavar="|".join(FORMATS))]
    """The tool that will load it."""
    out: Path
    """The folder to write."""
    overwrite: bool = False
    """Replace a different export in OUT."""
    settings: Annotated[ExportSettings, tyro.conf.arg(name="")] = field(
        default_factory=ExportSettings
    )


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench export", arguments)

    from scenebench.export.export import export

    with progress_display() as progress:
        manifest = export(
            *(args.questions, args.format, args.out, args.settings),
            overwrite=args.overwrite,
            progress=progress,
        )
    counts = ", ".join(f"{s['questions']:,} {name}" for name, s in manifest["splits"].items())
    say(f"Done: {counts} questions. See {args.out / 'README.md'}")
