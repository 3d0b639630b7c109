"""The promise that programs keep working. To record additions: python -m tests.test_api"""

import inspect
import json
import re
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from scenebench import api
from scenebench.cli.evaluation import TRAINERS
from scenebench.cli.main import COMMANDS, scenebench
from scenebench.cli.questions import SUITES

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


if __name__ == "__main__":
    test_every_recorded_call_and_flag_is_still_taken()
    lines = {name: " ".join(words) for name, words in interface().items()}
    RECORD.write_text(json.dumps(lines, indent=1) + "\n")
