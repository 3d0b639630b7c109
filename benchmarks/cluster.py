"""Small generated scenes go from splats to a report on each executor, with the same results.

Run from the repository's root, as root if Slurm is to be started:

    python -m benchmarks.cluster FOLDER [--scenes 100] [--executors local ray slurm]

Each worker serves its own scripted model, whose reply depends on every byte of the request.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

from scenebench.jobs.runner import Runner
from scenebench.jobs.stages import Generation, generate_scenes
from scenebench.jobs.state import status
from tests.clusters import CLUSTERS

ROOT = Path(__file__).parents[1]
SCENEBENCH = [sys.executable, "-c", "import scenebench.cli.main as m; exit(m.scenebench())"]
RESULTS = (
    *("tours/*/mid/*", "tours/*/*.png", "questions.jsonl", "runs/*/replies*.jsonl"),
    *("report.csv", "report.md"),
)


def experiment(scenes: Path, questions_asked: int, server_flags: str = "") -> str:
    server = f"{sys.executable} {ROOT}/tests/jobs/fickle_model.py {{port}} {server_flags}"
    return f"""
scenes: {scenes}
models:
  scripted:
    model: openai/scripted
    serve: {server}
tours: {{heights: mid, size: 160x120, frames: 16, planning: paper, overlay: none}}
questions: {{amount: 0.3}}
eval: {{agents: [video], models: [scripted], limit: {questions_asked}}}
batch: {{workers: 2, threads: 1}}
"""


def make_scenes(folder: Path, count: int) -> Path:
    with Runner(folder) as batch:
        assert len(generate_scenes(batch, Generation(count, rooms=1), folder)) == count
    return folder


def results(out: Path) -> dict[str, str]:
    files = sorted(file for pattern in RESULTS for file in out.glob(pattern))
    return {str(f.relative_to(out)): hashlib.sha256(f.read_bytes()).hexdigest() for f in files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--scenes", type=int, default=100)
    parser.add_argument("--executors", nargs="*", default=list(CLUSTERS), choices=CLUSTERS)
    args = parser.parse_args()
    config = args.folder / "experiment.yaml"
    scenes = make_scenes(args.folder / "scenes", args.scenes)
    config.write_text(experiment(scenes, 10 * args.scenes))

    for executor in args.executors:
        out, began = args.folder / executor, time.perf_counter()
        command = [*SCENEBENCH, "run", config, "--out", out, "--executor", executor]
        subprocess.run([sys.executable, "-m", "tests.clusters", executor, *command], check=True)
        stages = ", ".join(f"{stage.stage} {stage.done}/{stage.total}" for stage in status(out))
        seconds = time.perf_counter() - began
        print(f"{executor}: {seconds:.0f} s at a load of {os.getloadavg()[1]:.1f}; {stages}")

    folders = [args.folder / name for name in CLUSTERS]
    found = {out.name: results(out) for out in folders if (out / "report.html").exists()}
    first = next(iter(found.values()), {})
    different = {name for files in found.values() for name, _ in files.items() ^ first.items()}
    print(f"{', '.join(found)}: {len(different)} of {len(first)} result files differ")
    sys.exit(", ".join(sorted(different)[:10]) or 0)


if __name__ == "__main__":
    main()
