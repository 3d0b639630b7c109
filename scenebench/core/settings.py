"""What the settings dataclasses share: taking values as Python users write them, and checks."""

import math
import os
from collections.abc import Callable, Collection
from functools import cache
from numbers import Real
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from scenebench.core.errors import SceneBenchError

_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def coerce_fields(settings: Any) -> None:
    """In `__post_init__`, turn strings into paths, and lists or lone values into tuples."""
    for name, hint in _hints(type(settings)).items():
        value, members = (
            getattr(settings, name),
            get_args(hint) if get_origin(hint) is UnionType else (hint,),
        )
        if isinstance(value, str | os.PathLike) and Path in members:
            value = Path(value)
        elif value is not None and any(get_origin(member) is tuple for member in members):
            value = tuple(value) if isinstance(value, list | tuple | set) else (value,)
        object.__setattr__(settings, name, value)


def check_range(name: str, value: object, least: float, most: float = math.inf) -> None:
    """Raise unless the setting `name` is None or within the range."""
    if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
        allowed = f"at least {least}" if most == math.inf else f"{least} to {most:,}"
        raise SceneBenchError(f"--{name.replace('_', '-')} cannot be {value}. Give {allowed}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise unless the setting `name` is one of the choices."""
    if value not in choices:
        flag = name.replace("_", "-")
        raise SceneBenchError(f"--{flag} cannot be {value}. Give {', '.join(choices)}.")
