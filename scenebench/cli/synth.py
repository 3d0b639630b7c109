"""scenebench synth"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scenebench.batch.settings import BatchSettings
from scenebench.cli.batches import BatchFlags, batch_in, sum_up
from scenebench.cli.console import say
from scenebench.cli.parsing import parse
from scenebench.errors import SceneBenchError


@dataclass(frozen=True)
class Arguments:
    """Generate a furnished home: an ordinary splat, with exact labels in scene.json."""

    out: Path
    """The folder to write."""
    seed: int = 0
    """The same seed gives the same bytes."""
    rooms: int = 4
    """From 1 to 12."""
    storeys: int = 1
    """From 1 to 4. Several share the rooms, and each gets a stair hall besides."""
    count: int | None = None
    """Make this many, with consecutive seeds, as OUT/apartment-SEED."""
    overwrite: bool = False
    """Replace a different scene in OUT."""
    batch: BatchFlags = field(default_factory=BatchSettings)


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, "scenebench synth", arguments)
    if args.count is not None:
        if args.storeys != 1:
            raise SceneBenchError("Houses are made one at a time. Leave out --count or --storeys.")
        from scenebench.pipeline.scene_stages import Generation, generate_scenes

        generation = Generation(args.count, args.rooms, args.seed)
        with batch_in(args.out, args.batch, args.overwrite) as batch:
            generate_scenes(batch, generation, args.out)
        return sum_up(batch.outcomes, args.out)
    if args.batch.asks_for_workers:
        raise SceneBenchError("One apartment is made here. Add --count, or leave out --executor.")

    from scenebench.synth.saving import synth

    scene = synth(
        args.out, seed=args.seed, rooms=args.rooms, storeys=args.storeys, overwrite=args.overwrite
    )
    objects = sum(node.level == "object" for node in scene.nodes)
    say(f"Done: {args.out} has {objects} objects in {len(scene.gaussians):,} Gaussians.")
    return 0
