"""A user's own class or function, named as `my_file.py:Name` or `my_package.module:Name`."""

import functools
import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from scenebench.errors import SceneBenchError

_NAME = re.compile(r"(?P<source>.+\.py|\w+(\.\w+)*):(?P<attribute>[^\W\d]\w*)")


def is_plugin(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def load_plugin(name: str) -> Any:
    match = _NAME.fullmatch(name)
    if match is None:
        raise SceneBenchError(f"{name}: write it as my_file.py:Name or my_package.module:Name.")
    source, attribute = match["source"], match["attribute"]
    try:
        if source.endswith(".py"):
            module = _run_file(Path(source).expanduser().resolve())
        else:
            module = importlib.import_module(source)
    except SceneBenchError:
        raise
    except Exception as error:
        raise SceneBenchError(
            f"{source}: cannot be imported: {explain(error)}. Check the name and the code."
        ) from error
    if not callable(found := getattr(module, attribute, None)):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise SceneBenchError(
            f"{source}: has no callable {attribute}. It defines {', '.join(own) or 'none'}."
        )
    return found


def plugin_digest(name: str) -> str:
    """Of the file that holds a loaded plug-in, so that editing it is seen as a change."""
    file = getattr(sys.modules.get(load_plugin(name).__module__), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes() if file else b"").hexdigest()[:16]


def explain(error: BaseException) -> str:
    """An exception from a user's code in one line, with the place where it was raised."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or isinstance(error, SyntaxError | ImportError):
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"


@functools.cache
def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise SceneBenchError(f"{path}: no such file. Check the path.")
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    # As for a script, the files beside it can be imported; but they hide no installed package.
    sys.path.append(str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
