"""scenebench synth"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scenebench.cli.console import say
from scenebench.cli.parsing import parse


@dataclass(frozen=True)
class Arguments:
    """Generate a furnished apartment: an ordinary splat, with exact labels in scene.json."""

    out: Path
    """The folder to write."""
    seed: int = 0
    """The same seed gives the same bytes."""
    rooms: int = 4
    """From 1 to 12."""
    overwrite: bool = False
    """Replace a different scene in OUT."""


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench synth", arguments)

    from scenebench.synth.saving import synth

    scene = synth(args.out, seed=args.seed, rooms=args.rooms, overwrite=args.overwrite)
    objects = sum(node.level == "object" for node in scene.nodes)
    say(f"Done: {args.out} has {objects} objects in {len(scene.gaussians):,} Gaussians.")
