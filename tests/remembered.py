"""Work that many tests repeat on the same few scenes is done once a run."""

import pickle
from dataclasses import replace
from pathlib import Path

import joblib

from scenebench.core.files import atomic_path
from scenebench.core.scene import Scene


def remembered(function, folder):
    """Keep a pure function's results in a folder, by its arguments. Each call gets its own copy."""

    def call(*arguments, **keywords):
        path = folder / joblib.hash([function.__name__, *map(_anywhere, arguments), keywords])
        if not path.exists():
            with atomic_path(path) as partial:
                partial.write_bytes(pickle.dumps(function(*arguments, **keywords)))
        return pickle.loads(path.read_bytes())

    return call


def _anywhere(argument):
    """A scene is the same in each test's copy of its folder."""
    if isinstance(argument, Scene):
        return replace(argument.stored, name="", path=Path()), argument.placement
    return argument
