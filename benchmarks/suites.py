"""How long the default NoReGeo suite takes, and the probe's figures in docs/figures.md.

python benchmarks/suites.py noregeo
python benchmarks/suites.py probe
"""

import sys
import tempfile
import time
from pathlib import Path

from scenebench.cli.main import scenebench
from scenebench.suites.noregeo.suite import noregeo
from scenebench.suites.noregeo.tasks import _CLASS_TASKS
from scenebench.suites.settings import NoReGeoSettings


def generate(folder):
    questions = noregeo(folder)
    megabytes = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
    print(f"{len(questions):,} questions, {megabytes:.0f} MB; the target is 60 s")


def probe(folder):
    noregeo(folder, NoReGeoSettings(200, tuple(_CLASS_TASKS), ("full",)))
    arguments = ["train", "probe", str(folder / "questions.jsonl"), "--out", str(folder)]
    scenebench([*arguments, "--model", "hf/facebook/dinov2-small", "--image-side", "140"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wall, processor = time.perf_counter(), time.process_time()
        {"noregeo": generate, "probe": probe}[sys.argv[1]](Path(scratch))
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{wall:.1f} s, of which {processor:.1f} s on the processor")
