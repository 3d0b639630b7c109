"""scenebench describe"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.annotate.settings import DescribeSettings
from scenebench.cli.console import progress_display
from scenebench.cli.model_flags import ModelFlags
from scenebench.cli.parsing import SceneFlags, parse
from scenebench.formats.scene_options import SceneOptions
from scenebench.models.settings import ModelSettings


@dataclass(frozen=True)
class Arguments:
    """Have a model describe each object from its best views, then groups, areas and rooms.

    Rerunning resumes. The exit status is 1 if requests failed and are left for the next run.
    """

    scene: tyro.conf.Positional[Path]
    """A scene folder that has objects."""
    out: Path
    """The folder to write. Its scene.json points at the scene's own splat."""
    model: ModelFlags = field(default_factory=ModelSettings)
    settings: Annotated[DescribeSettings, tyro.conf.arg(name="")] = field(
        default_factory=DescribeSettings
    )
    overwrite: bool = False
    """Replace results in OUT that came from another model or prompt."""
    json: bool = False
    """Print each stage's counts as JSON."""
    options: SceneFlags = field(default_factory=SceneOptions)


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, "scenebench describe", arguments)

    from scenebench.annotate.describe import describe, summary

    with progress_display() as progress:
        tallies = describe(
            *(args.scene, args.model, args.out),
            settings=args.settings,
            options=args.options,
            overwrite=args.overwrite,
            progress=progress,
        )
    if args.json:
        print(json.dumps(summary(tallies), indent=2))
    return int(any(tally.failed for tally in tallies.values()))
