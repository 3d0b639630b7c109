"""scenebench inspect"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tyro

from scenebench.cli.console import printable
from scenebench.cli.parsing import SceneFlags, parse
from scenebench.formats.scene_options import SceneOptions


@dataclass(frozen=True)
class Arguments:
    """Say what a scene holds. The floor and ceiling are heights along up, in the file's units."""

    scene: tyro.conf.Positional[Path]
    """A splat file or a scene folder."""
    json: bool = False
    """Print JSON."""
    options: SceneFlags = field(default_factory=SceneOptions)


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench inspect", arguments)

    from scenebench.formats.loading import load_scene, summary

    facts = summary(load_scene(args.scene, args.options))
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    del facts["doubts"]  # already shown as warnings
    for name, value in facts.items():
        print(f"{name:<16} {printable(_shown(value))}")


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, float):
        return f"{round(value, 4) + 0.0:.10g}"
    return "none found" if value is None else str(value)
