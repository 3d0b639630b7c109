"""A checkout has no links, and its outer packages are imported, built and checked all the same."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import scenebench
from scenebench.core import checkout
from scenebench.core.checkout import OUTER_PACKAGES

ROOT = Path(checkout.ROOT)
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def faulty_checkout(tmp_path_factory):
    """The project's settings and empty packages, with a faulty module that nothing imports."""
    root = tmp_path_factory.mktemp("checkout")
    (contract,) = PROJECT["tool"]["importlinter"]["contracts"]
    for name in " | ".join(contract["layers"]).split(" | "):
        folder = root / ("" if name in OUTER_PACKAGES else "scenebench") / name
        folder.mkdir(parents=True)
        (folder / "__init__.py").touch()
    for name in ("scenebench/__init__.py", "scenebench/cli/main.py"):
        (root / name).touch()
    for name in ("pyproject.toml", "scenebench/core/checkout.py"):
        shutil.copy(ROOT / name, root / name)
    shutil.copytree(ROOT / "tooling", root / "tooling")
    (root / "renderers/faulty.py").write_text("import scenebench.agents\n\ncount: int = 'one'\n")
    return root


@pytest.mark.parametrize(
    ("checker", "finding"),
    [
        ("mypy", "faulty.py:3: error: Incompatible types"),
        ("lint-imports", "scenebench.renderers.faulty -> scenebench.agents"),
    ],
)
def test_the_checkers_find_a_fault_in_an_outer_package(faulty_checkout, checker, finding):
    # With -S, the installed project's import hook cannot lead to the real checkout.
    entry = {
        "mypy": "from mypy.__main__ import console_entry as main",
        "lint-imports": "from importlinter.cli import lint_imports_command as main",
    }[checker]
    result = subprocess.run(
        [sys.executable, "-S", "-c", f"{entry}; main()"],
        cwd=faulty_checkout,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(faulty_checkout), *sys.path])},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and finding in result.stdout, result.stdout + result.stderr


def test_the_wheel_takes_every_outer_package():
    packages = PROJECT["tool"]["scikit-build"]["wheel"]["packages"]
    outer = {f"scenebench/{name}": name for name in OUTER_PACKAGES}
    assert packages == {"scenebench": "scenebench"} | outer


def test_an_editable_install_takes_no_other_folder_for_the_package():
    assert [Path(folder) for folder in scenebench.__path__] == [ROOT / "scenebench"]


def test_the_checkout_suits_windows():
    """Git there turns a link into a text file, and names that differ only in case into one."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no Git checkout")
    rows = subprocess.check_output(["git", "ls-files", "--stage"], cwd=ROOT, text=True).splitlines()
    assert [row for row in rows if row.startswith("120000")] == []
    names = {row.partition("\t")[2] for row in rows}
    assert len({name.casefold() for name in names}) == len(names)
