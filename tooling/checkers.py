"""Shows mypy and import-linter the checkout's outer packages under their `scenebench.` names.

Both name a module by its path alone. So each loads this plug-in, which links those folders into a
second `scenebench/` folder inside mypy's cache.
"""

import sys
from contextlib import suppress
from pathlib import Path

import grimp
from importlinter import ContractCheck
from importlinter.contracts.layers import LayersContract
from mypy.build import PRI_MYPY
from mypy.nodes import MypyFile
from mypy.plugin import Plugin, ReportConfigContext

import scenebench
from scenebench.core.checkout import OUTER_PACKAGES

ROOT = Path(__file__).parents[1]
LINKS = ROOT / ".mypy_cache" / "links" / "scenebench"


def link_outer_packages() -> None:
    LINKS.mkdir(parents=True, exist_ok=True)
    for name in OUTER_PACKAGES:
        with suppress(FileExistsError):
            if sys.platform == "win32":  # where a symbolic link takes special rights
                import _winapi

                _winapi.CreateJunction(str(ROOT / name), str(LINKS / name))
            else:
                (LINKS / name).symlink_to(Path("../../..", name))


def outer_modules() -> list[str]:
    paths = (path for name in OUTER_PACKAGES for path in (ROOT / name).rglob("*.py"))
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return sorted(f"scenebench.{name.removesuffix('.__init__')}" for name in names)


class OuterModules(Plugin):
    """Has mypy check every outer module, also one that nothing imports, as if ANCHOR did."""

    ANCHOR = "scenebench.cli.main"

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        names = outer_modules() if file.fullname == self.ANCHOR else []
        return [(PRI_MYPY, name, -1) for name in names]

    def report_config_data(self, context: ReportConfigContext) -> list[str] | None:
        """A new file then outdates what was cached."""
        return outer_modules() if context.id == self.ANCHOR else None


def plugin(version: str) -> type[Plugin]:
    """mypy's entry point."""
    link_outer_packages()
    return OuterModules


class Layers(LayersContract):
    """import-linter's layers, on a graph that takes in the outer packages."""

    def check(self, graph: grimp.ImportGraph, verbose: bool) -> ContractCheck:
        link_outer_packages()
        scenebench.__path__.append(str(LINKS))
        return super().check(grimp.build_graph("scenebench", cache_dir=None), verbose)
