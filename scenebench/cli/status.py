"""scenebench status"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path

import tyro

from scenebench.cli.batches import print_table
from scenebench.cli.console import printable
from scenebench.cli.parsing import parse

_HEADS = ("stage", "done", "running", "waiting", "failed", "tokens", "worker time", "time left")


@dataclass(frozen=True)
class Arguments:
    """Show how far a batch has come. It only reads files, so any machine that sees them will do."""

    out: tyro.conf.Positional[Path] = Path()
    """The --out folder of scenebench run, or of a command that was given many scenes."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench status", arguments)

    from scenebench.batch.status import status

    stages = status(args.out)
    if args.json:
        print(json.dumps([asdict(stage) for stage in stages], indent=2))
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
