"""Reading arguments with tyro, with a mistake reported as one line."""

import contextlib
import io
import re
from collections.abc import Sequence
from typing import Annotated, TypeVar

import tyro

from scenebench.errors import SceneBenchError
from scenebench.formats.scene_options import SceneOptions

Command = TypeVar("Command")

SceneFlags = Annotated[SceneOptions, tyro.conf.arg(name="")]
"""The flags of every command that takes SCENE."""


def parse(
    command: type[Command], program: str, arguments: Sequence[str], default: Command | None = None
) -> Command:
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            return tyro.cli(
                command,
                prog=program,
                args=_with_up_joined(arguments),
                default=tyro.MISSING_NONPROP if default is None else default,
                config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
            )
    except SystemExit as stop:
        if not stop.code:
            raise
        raise SceneBenchError(f"{_gist(complaint.getvalue())} See {program} --help.") from None


def _with_up_joined(arguments: Sequence[str]) -> list[str]:
    """Make `--up -y` and `--up 0 -1 0` one argument each, so that they are not taken for flags."""
    joined, rest = [], list(arguments)
    while rest:
        joined.append(rest.pop(0))
        if joined[-1] == "--up" and rest and not rest[0].startswith("--"):
            numbers = [re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?,?", word) for word in rest[:3]]
            count = 3 if len(numbers) == 3 and all(numbers) else 1
            joined[-1] += "=" + " ".join(rest[:count])
            del rest[:count]
    return joined


def _gist(panel: str) -> str:
    """The words of tyro's boxed message, without its usage and help."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", panel)
    cause = re.split(r"[│|] ?[─-]{5,}", plain)[0]
    lines = [line.strip("│| ") for line in cause.splitlines() if line.startswith(("│", "|"))]
    words = " ".join(" ".join(lines or [plain]).split())
    words = re.sub(r"no type matching (\S+) .*? from \[(.*?)\]\..*", r"\2 is not \1", words)
    return words.rstrip(".:") + "."
