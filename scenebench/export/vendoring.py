"""Scoring code for an export: this installation's own source, copied under another name.

So an export marks replies as `scenebench score` does, in an environment without SceneBench.
"""

import importlib.util
import re
from pathlib import Path

PACKAGE = "scenebench_scoring"
REQUIREMENTS = "numpy scipy snowballstemmer"
_OUR_IMPORT = re.compile(r"^(\s*from )scenebench(\.[\w.]+)(?= import )", re.MULTILINE)


def ship_module(module: str, target: Path) -> None:
    """Copy a module to `target`, and all that it imports from SceneBench to a package beside it."""
    waiting = [(module, target)]
    while waiting:
        name, path = waiting.pop()
        spec = importlib.util.find_spec(name)
        assert spec is not None and spec.origin is not None
        source = Path(spec.origin).read_text("utf-8")
        path.write_text(_OUR_IMPORT.sub(rf"\1{PACKAGE}\2", source), "utf-8")
        for _, tail in _OUR_IMPORT.findall(source):
            *packages, leaf = f"{PACKAGE}{tail}".split(".")
            folder = target.parent
            for package in packages:
                (folder := folder / package).mkdir(exist_ok=True)
                (folder / "__init__.py").touch()
            if not (copy := folder / f"{leaf}.py").exists():
                copy.touch()
                waiting.append((f"scenebench{tail}", copy))
