"""A user's own function or class: `my_file.py:name`, `my_package.module:name`, or the object."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from weakref import WeakKeyDictionary

from scenebench.core.digests import bytes_digest, json_digest
from scenebench.core.errors import SceneBenchError

_NAME = re.compile(r"(?P<source>.+\.py|\w+(\.\w+)*):(?P<attribute>[^\W\d]\w*)")


_PLAIN = (str, int, float, Path, type(None))
_first_digests: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class _InMemory(str):
    """The name of a function or object that was passed in Python, which it carries along."""

    target: Any
    digest: str

    def __deepcopy__(self, memo: object) -> Self:
        return self  # `asdict` would copy a model's weights


def name_of(plugin: Any) -> str:
    """Return a name as it is. For a function or an object, return a name that loads it."""
    if isinstance(plugin, str):
        return plugin
    if not (callable(plugin) or hasattr(plugin, "ask")):
        raise SceneBenchError(f"{plugin!r} is neither a name nor a function. Give one of them.")
    inner = getattr(plugin, "func", plugin)  # of a partial
    owner = inner if hasattr(inner, "__name__") else type(inner)
    name = _InMemory(f"{owner.__module__}:{owner.__name__.strip('<>')}")
    name.target, name.digest = plugin, _object_digest(plugin, owner)
    # An object that counts its calls is still the same model.
    with suppress(TypeError):
        name.digest = _first_digests.setdefault(plugin, name.digest)
    return name


def _object_digest(plugin: Any, owner: Any) -> str:
    """Digest the code, and the plain values that it was made with."""
    functions = [owner] if inspect.isroutine(owner) else list(vars(owner).values())
    codes = [getattr(function, "__code__", None) for function in functions]
    values = [*getattr(plugin, "args", ()), *getattr(plugin, "keywords", {}).values()]
    values += getattr(getattr(plugin, "__self__", plugin), "__dict__", {}).values()
    values += getattr(owner, "__defaults__", None) or ()
    for cell in getattr(owner, "__closure__", None) or ():
        with suppress(ValueError):  # not set yet
            values.append(cell.cell_contents)
    for code in codes:  # which grows by the functions inside each
        if code:
            values += [code.co_code.hex(), *code.co_names, *code.co_consts]
            codes += filter(inspect.iscode, code.co_consts)
    return json_digest([value for value in values if isinstance(value, _PLAIN)])


def is_plugin(name: str) -> bool:
    return isinstance(name, _InMemory) or _NAME.fullmatch(name) is not None


def load_plugin(name: str) -> Any:
    """Return the function, class or object that a plug-in's name stands for."""
    if isinstance(name, _InMemory):
        return name.target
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
    if not (callable(found := getattr(module, attribute, None)) or hasattr(found, "ask")):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise SceneBenchError(
            f"{source}: has no callable {attribute}. It defines {', '.join(own) or 'none'}."
        )
    return found


def plugin_digest(name: str) -> str:
    """Digest a plug-in's code, so that editing it is seen as a change."""
    if isinstance(name, _InMemory):
        return name.digest
    file = getattr(sys.modules.get(load_plugin(name).__module__), "__file__", None)
    return bytes_digest(Path(file).read_bytes() if file else b"")


def explain(error: BaseException) -> str:
    """Return an exception from a user's code in one line, with the place where it was raised."""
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
