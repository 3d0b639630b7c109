"""The promise that programs keep working. To record additions: python -m tests.test_api"""

import inspect
import json
import re
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout, suppress
from importlib import import_module
from importlib.metadata import version
from io import StringIO
from pathlib import Path

from scenebench import api
from scenebench.cli.evaluation import TRAINERS
from scenebench.cli.main import COMMANDS, scenebench
from scenebench.cli.questions import SUITES
from scenebench.core.checkout import OUTER_PACKAGES, ROOT

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
RECORD = Path(__file__).with_name("samples") / "interface.json"


def parameters(thing):
    """In order. A name ends in = if it has a default, and starts with * if it must be named."""
    if isinstance(thing, type) and issubclass(thing, Exception):
        return []
    return [
        "*" * (p.kind is p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty)
        for p in inspect.signature(thing).parameters.values()
        if not p.name.startswith("_")
    ]


def flags(command):
    with redirect_stdout(StringIO()) as printed, suppress(SystemExit):
        scenebench([*command.split(), "--help"])
    return sorted(re.findall(r"^\W{2}(--\w[\w.-]*)", printed.getvalue(), re.MULTILINE))


def interface():
    verbs = [f"suite {name}" for name in SUITES] + [f"train {name}" for name in TRAINERS]
    commands = ["render-trajectories", *sorted(COMMANDS.keys() - {"suite", "train"}), *verbs]
    found = {f"api.{name}": parameters(getattr(api, name)) for name in api.__all__}
    return found | {command: flags(command) for command in commands}


def test_the_page_lists_every_public_name():
    assert set(api.__all__) <= set(re.findall(r"`(\w+)`", PAGE))


def test_every_recorded_call_and_flag_is_still_taken():
    now = interface()
    for name, line in json.loads(RECORD.read_text()).items():
        promised = line.split()
        assert set(promised) <= set(now[name]), name
        if name.startswith("api."):
            by_place = [parameter for parameter in promised if not parameter.startswith("*")]
            assert now[name][: len(by_place)] == by_place, name
            assert all(added.endswith("=") for added in set(now[name]) - set(promised)), name


def test_type_checkers_see_the_same_names():
    stub = Path(api.__file__).with_suffix(".pyi").read_text()
    for module, name in re.findall(r"from (\S+) import \(?\s*(\w+) as", stub):
        assert getattr(import_module(module), name) is getattr(api, name)
    assert sorted(re.findall(r" as (\w+)", stub.partition("\n")[2])) == api.__all__


def test_importing_loads_nothing_and_packages_do_not_hide_their_commands():
    program = """
import sys, scenebench
loaded = [name for name in sys.modules if name.startswith(("scenebench.", "numpy"))]
assert loaded == ["scenebench.api", "scenebench.core", "scenebench.core.checkout"]
import scenebench.export.settings, scenebench.review.guard, scenebench.synth.style
assert all(map(callable, (scenebench.export, scenebench.review, scenebench.synth)))
print(scenebench.__version__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == version("scenebench")


def test_no_two_classes_share_a_name():
    folders = (Path(ROOT, name) for name in ("scenebench", *OUTER_PACKAGES))
    texts = [file.read_text() for folder in folders for file in folder.rglob("*.py")]
    names = Counter(name for text in texts for name in re.findall(r"^class ([A-Z]\w*)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []


if __name__ == "__main__":
    test_every_recorded_call_and_flag_is_still_taken()
    lines = {name: " ".join(words) for name, words in interface().items()}
    RECORD.write_text(json.dumps(lines, indent=1) + "\n")
