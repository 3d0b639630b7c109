"""A stage that does whatever its unit's name says. As a program, it runs units and prints the
outcome: python -m tests.jobs.errands OUT EXECUTOR NAME..."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.jobs.runner import Runner
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import Stage, UnitResult, WorkUnit
from scenebench.models.interface import Message
from scenebench.models.serving import ServedModel

SERVE = f"exec {sys.executable} {Path(__file__).with_name('fickle_model.py')} {{port}}"


def work(unit, models):
    unit.out.mkdir(parents=True, exist_ok=True)
    calls = unit.out.parent / f"{unit.name}.calls"
    is_first = not calls.exists()
    with calls.open("a") as file:
        file.write(f"{os.getpid()}\n")
    facts = {"threads": os.environ["OMP_NUM_THREADS"], "cores": len(os.sched_getaffinity(0))}
    facts["gpus"] = os.environ.get("CUDA_VISIBLE_DEVICES")
    if unit.name.startswith("ask"):
        model = ServedModel("openai/test", serve=SERVE)
        assert models.open(model).ask([Message("user", (unit.name,))]).outcome == "ok"
        (unit.out.parent / "server").write_text(models.server.ready(model).base_url)
    if unit.name.endswith("pay"):
        models.budget.used += 100
    if unit.name.endswith("bad"):
        raise SceneBenchError("It is bad. Mend it.")
    if unit.name.endswith("bug"):
        raise KeyError("oops")
    if unit.name.endswith("crash") or (unit.name.endswith("stumble") and is_first):
        (unit.out / ".result.0123abcd.partial.txt").write_text("half")
        os.kill(os.getpid(), signal.SIGKILL)
    if unit.name.endswith("requeue") and is_first:  # what Slurm sends before a job's time is up
        subprocess.run(["scancel", "--signal=USR2", os.environ["SLURM_JOB_ID"]], check=True)
        time.sleep(60)
    while unit.name.endswith("wait") and not (unit.out.parent / "go").exists():
        time.sleep(0.05)
    (unit.out / "result.txt").write_text(unit.name)
    return UnitResult(facts)


def run(out, names, stage=None, overwrite=False, **settings):
    settings = BatchSettings(**{"workers": 1, "threads": 1} | settings)
    with Runner(out, settings, overwrite=overwrite) as batch:
        units = [WorkUnit(name, None, out / name) for name in names]
        return batch.run(stage or Stage("errands", work, pays_tokens=True), units)


if __name__ == "__main__":
    from tests.jobs.errands import run

    out, executor, *names = sys.argv[1:]
    print(json.dumps(vars(run(Path(out), names, executor=executor))))
