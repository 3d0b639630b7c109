"""Commands whose first word chooses among several, each with its own flags."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scenebench.cli.parsing import parse
from scenebench.errors import SceneBenchError

Verb = tuple[type, Callable[[Any], None]]
"""A dataclass of arguments, whose docstring is the help, and what to do with them."""


def run_verb(program: str, verbs: Mapping[str, Verb], arguments: Sequence[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help"):
        print(f"usage: {program} {'|'.join(verbs)} [--help] ...\n")
        for verb, (command, _) in verbs.items():
            print(f"  {verb:<11} {str(command.__doc__).splitlines()[0]}")
    elif name in verbs:
        command, run = verbs[name]
        run(parse(command, f"{program} {name}", rest))
    else:
        raise SceneBenchError(f"{program} has no {name!r}. Use {', '.join(verbs)}.")
