"""Exports in the tools that they are for. `./run consumers` installs those and runs this."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "export_consumers.py"


@pytest.mark.consumers
@pytest.mark.parametrize("name", ["hf", "lmms-eval", "inspect", "llama-factory", "vlmevalkit"])
def test_the_real_consumer_loads_a_moved_export(name, question_set, tmp_path):
    subprocess.run([sys.executable, SCRIPT, question_set, name], check=True, cwd=tmp_path)
