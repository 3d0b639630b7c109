"""The packages that lie beside `scenebench/` in a checkout, and inside it once installed."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

OUTER_PACKAGES = ("agents", "configs", "qa_gen", "renderers", "trajectories")

# pathlib would double the time that `import scenebench` takes.
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # noqa: PTH100, PTH120
ROOT = os.path.dirname(_PACKAGE)  # noqa: PTH120


class OuterPackageFinder:
    """Imports the checkout's `agents/` as `scenebench.agents`, and so on."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        package, *inner = name.split(".")
        if package != "scenebench" or not inner or inner[0] not in OUTER_PACKAGES:
            return None
        return PathFinder.find_spec(name, path if inner[1:] else [ROOT])


def find_outer_packages() -> None:
    if not PathFinder.find_spec(OUTER_PACKAGES[0], [_PACKAGE]):
        sys.meta_path.insert(0, OuterPackageFinder())
