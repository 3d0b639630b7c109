"""An experiment on a Ray cluster, under faults, against the same one left in peace.

Workers, a node and the driver are killed at 30 random moments, one write finds no space left, and
the model's server fails a fifth of its requests. Run from the repository's root:

    python -m benchmarks.cluster_faults FOLDER [--scenes 8] [--seed 0] [--executor ray|local]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.cluster import SCENEBENCH, experiment, make_scenes, results
from scenebench.export.shipped.lmms_utils import FOLDER
from tests.clusters import CLUSTERS, RAY_NODE, keep_to_loopback

KILLS, QUESTIONS_A_SCENE = 30, 25
FINISHED = ("tours/*/mid/video.mp4", "questions.jsonl", "runs/*/finished/*/[!.]*.json")

# Every process imports this. The first to write a reply's file gets the system's own error.
FULL_DISK = """
import errno, os, sys

def hook(event, arguments):
    if event == "open" and "/finished/" in str(arguments[0]) and arguments[1] == "w":
        try:
            os.unlink(os.environ["FULL_DISK_ONCE"])
        except FileNotFoundError:
            return
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

sys.addaudithook(hook)
"""


def workers() -> list[psutil.Process]:
    """This benchmark's own, among its descendants."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(mark in " ".join(process.cmdline()) for mark in ("ray::Host", "spawn_main")):
                found.append(process)
    return found


def finished(out: Path) -> dict[Path, int]:
    """A file that is written again gets another time."""
    return {file: file.stat().st_mtime_ns for pattern in FINISHED for file in out.glob(pattern)}


def progress(out: Path) -> int:
    """Grows as the run goes on, so that kills are spread over it on a machine of any speed."""
    entries = (path.read_text() for path in out.glob(f"{FOLDER}/*/[!.]*.json"))
    return len(finished(out)) + QUESTIONS_A_SCENE * sum('"state": "done"' in e for e in entries)


def run_under_faults(command: list[str], out: Path, whole: int, cluster, dice) -> tuple[dict, int]:
    """The kills by kind, and how many files that were finished at a kill did not stay so."""
    kinds = ("worker", "worker", "driver", "node") if cluster else ("worker", "driver")
    moments = sorted(dice.uniform(0, 0.9 * whole) for _ in range(KILLS))
    driver, kills, kept, last_kill, restarts = subprocess.Popen(command), Counter(), {}, 0.0, 0
    while (status := driver.poll()) != 0:
        if status is not None:  # as a user would, after a kill or a scene that failed
            assert (restarts := restarts + 1) < 3 * KILLS
            driver = subprocess.Popen(command)
        time.sleep(0.05)
        if not (moments and progress(out) >= moments[0] and is_at_work(out, last_kill)):
            continue
        time.sleep(dice.uniform(0, 0.3))
        kind = dice.choice(kinds)
        if kind == "driver":
            driver.kill()
            driver.wait()
        elif kind == "node":
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            cluster.add_node(wait=False, **RAY_NODE)
        elif victims := workers():
            with suppress(psutil.NoSuchProcess):
                dice.choice(victims).kill()
        else:
            continue
        kills[kind] += 1
        moments.pop(0)
        kept, last_kill = finished(out) | kept, time.time()
    return dict(kills), len(kept.items() - finished(out).items())


def is_at_work(out: Path, since: float) -> bool:
    """Whether a worker has taken up a unit or saved a reply."""
    files = (*out.glob(f"{FOLDER}/*/[!.]*.json"), *out.glob(FINISHED[-1]))
    return any(file.stat().st_mtime > since for file in files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--scenes", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--executor", default="ray", choices=["ray", "local"])
    args = parser.parse_args()
    folder, asked = args.folder, QUESTIONS_A_SCENE * args.scenes
    keep_to_loopback()
    scenes, log = make_scenes(folder / "scenes", args.scenes), folder / "requests.log"

    def command(name: str, server_flags: str, *flags: str) -> list[str]:
        (folder / f"{name}.yaml").write_text(experiment(scenes, asked, server_flags))
        return [*SCENEBENCH, "run", f"{folder}/{name}.yaml", "--out", f"{folder}/{name}", *flags]

    subprocess.run(command("calm", ""), check=True)
    (folder / "sitecustomize.py").write_text(FULL_DISK)
    (once := folder / "full-disk-once").touch()
    os.environ.update(PYTHONPATH=str(folder), FULL_DISK_ONCE=str(once))
    faulty = command("faulty", f"--failing 0.2 --log {log}", "--executor", args.executor)
    calm, out = folder / "calm", folder / "faulty"
    with CLUSTERS[args.executor]() as cluster:
        dice = random.Random(args.seed)
        kills, lost = run_under_faults(faulty, out, progress(calm), cluster, dice)

    rows = [json.loads(line) for f in out.glob("runs/*/replies.jsonl") for line in f.open()]
    faults = {
        "finished files lost or written again": lost,
        "results that differ": len(results(out).items() ^ results(calm).items()),
        "replies duplicated": len(rows) - len({row["id"] for row in rows}),
        "half-written files": len(list(out.rglob(".*partial*"))),
    }
    requests = Counter(line.split()[0] for line in log.open())
    print(f"Kills: {kills}. The disk was full once: {not once.exists()}.")
    print(f"Requests for {len(rows)} questions: {dict(requests)}.")
    print(", ".join(f"{count} {fault}" for fault, count in faults.items()))
    sys.exit(int(any(faults.values()) or once.exists() or sum(kills.values()) < KILLS))


if __name__ == "__main__":
    main()
