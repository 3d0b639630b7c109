"""The flags of each role that a model plays."""

import dataclasses
from collections.abc import Callable
from typing import Annotated, Any

import tyro

from scenebench.models.settings import ModelSettings


def _with_flags(flag_of: Callable[[str], str]) -> Any:
    """ModelSettings under other flag names: tyro's own prefixes would give --judge.base-url."""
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

JudgeFlags = Annotated[
    ModelSettings, _with_flags(lambda name: "judge" if name == "model" else f"judge_{name}")
]
"""--judge, --judge-base-url and so on."""
