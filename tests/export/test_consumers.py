import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "export_consumers.py"
PACKAGES = {
    "hf": "datasets",
    "lmms-eval": "lmms_eval",
    "inspect": "inspect_ai",
    "llama-factory": "llamafactory",
    "vlmevalkit": "vlmeval",
}


@pytest.mark.parametrize("name", PACKAGES)
def test_the_real_consumer_loads_a_moved_export(name, question_set, tmp_path):
    if importlib.util.find_spec(PACKAGES[name]) is None:
        pytest.skip(f"{PACKAGES[name]} is not installed")
    subprocess.run([sys.executable, SCRIPT, question_set, name], check=True, cwd=tmp_path)
