"""Reading arguments with tyro, and the groups of flags that commands share."""

import contextlib
import dataclasses
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import tyro

from scenebench.core.errors import SceneBenchError
from scenebench.io.settings import parse_size
from scenebench.models.settings import ModelSettings

Command = TypeVar("Command")
Flags = Annotated[Command, tyro.conf.arg(name="")]
"""A settings dataclass whose fields are flags, with no prefix."""


Verb = tuple[type, Callable[[Any], None]]
"""A dataclass of arguments, whose docstring is the help, and what to do with them."""


def parse_arguments(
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


def sizes_as_wxh() -> tyro.constructors.ConstructorRegistry:
    """Return a context in which a pair of whole numbers is given as in 640x480."""
    registry = tyro.constructors.ConstructorRegistry()

    @registry.primitive_rule
    def _(
        wanted: tyro.constructors.PrimitiveTypeInfo,
    ) -> tyro.constructors.PrimitiveConstructorSpec[tuple[int, int]] | None:
        if wanted.type != tuple[int, int]:
            return None
        return tyro.constructors.PrimitiveConstructorSpec(
            nargs=1,
            metavar="WxH",
            instance_from_str=lambda words: parse_size(words[0]),
            is_instance=lambda value: isinstance(value, tuple),
            str_from_instance=lambda size: [f"{size[0]}x{size[1]}"],
        )

    return registry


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
    """Return the words of tyro's boxed message, without its usage and help."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", panel)
    cause = re.split(r"[│|] ?[─-]{5,}", plain)[0]
    lines = [line.strip("│| ") for line in cause.splitlines() if line.startswith(("│", "|"))]
    words = " ".join(" ".join(lines or [plain]).split())
    words = re.sub(r"no type matching (\S+) .*? from \[(.*?)\]\..*", r"\2 is not \1", words)
    return words.rstrip(".:") + "."


def _with_flags(flag_of: Callable[[str], str]) -> Any:
    """Rename ModelSettings' flags. tyro's own prefixes would give --judge.base-url."""
    fields = [
        (field.name, Annotated[field.type, tyro.conf.arg(name=flag_of(field.name))], field.default)
        for field in dataclasses.fields(ModelSettings)
    ]
    renamed: Any = dataclasses.make_dataclass(
        "ModelSettings", fields, bases=(ModelSettings,), frozen=True, repr=False, eq=False
    )
    renamed.__doc__ = ModelSettings.__doc__
    # The subclass only describes the flags: what it builds is plain, so it compares and pickles.
    renamed.__new__ = staticmethod(lambda _, **values: ModelSettings(**values))
    return tyro.conf.arg(name="", constructor=renamed)


ModelFlags = Annotated[ModelSettings, _with_flags(lambda name: name)]
"""--model, --base-url, --seed and so on."""


WriterFlags = Annotated[
    ModelSettings, _with_flags(lambda name: "model_seed" if name == "seed" else name)
]
"""The same with --model-seed, for a command that has a --seed of its own."""


VerifierFlags = Annotated[
    ModelSettings, _with_flags(lambda name: f"model_{name}" if name in ("seed", "device") else name)
]
"""The same with --model-device too."""


JudgeFlags = Annotated[
    ModelSettings, _with_flags(lambda name: "judge" if name == "model" else f"judge_{name}")
]
"""--judge, --judge-base-url and so on."""


def run_verb(program: str, verbs: Mapping[str, Verb], arguments: Sequence[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help"):
        print(f"usage: {program} {'|'.join(verbs)} [--help] ...\n")
        for verb, (command, _) in verbs.items():
            print(f"  {verb:<11} {str(command.__doc__).splitlines()[0]}")
    elif name in verbs:
        command, run = verbs[name]
        run(parse_arguments(command, f"{program} {name}", rest))
    else:
        raise SceneBenchError(f"{program} has no {name!r}. Use {', '.join(verbs)}.")
