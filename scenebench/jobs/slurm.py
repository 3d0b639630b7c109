"""Workers as a Slurm job array, through submitit. Each job takes its share of the units in turn."""

import getpass
import logging
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import submitit
from submitit.core.utils import DelayedSubmission, FailedJobError

from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.jobs.local import Executor, OnUnitEnd, lost
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import WorkUnit
from scenebench.jobs.worker import Worker, WorkerJob, thread_limits

logger = logging.getLogger(__name__)

_WORKERS, _THREADS = 8, 4
_MOST_TIMEOUTS = 20
_LONGEST_POLL_S = 30.0


@contextmanager
def connect(settings: BatchSettings) -> Iterator[Executor]:
    for program in ("sbatch", "srun", "squeue"):
        if shutil.which(program) is None:
            raise SceneBenchError(
                f"Slurm's {program} is not on PATH. Run this on a login node, or give "
                "--executor local."
            )
    yield SlurmExecutor(settings)


class _Share:
    def checkpoint(self, *arguments: Any) -> DelayedSubmission:
        """Requeue the same call, which then skips what it has finished."""
        return DelayedSubmission(self, *arguments)

    def __call__(self, job: WorkerJob, threads: int, slot: int, units: Sequence[WorkUnit]) -> None:
        worker = Worker(job, threads, slot)
        try:
            for unit in units:
                worker.run(unit)
        finally:
            worker.close()


class SlurmExecutor:
    def __init__(self, settings: BatchSettings) -> None:
        self._settings, self.gpus = settings, settings.gpus or 0

    def run(self, job: WorkerJob, units: Sequence[WorkUnit], report: OnUnitEnd) -> None:
        if marks := {"%", "\\"}.intersection(str(job.state.logs.absolute())):
            raise SceneBenchError(
                f"{job.state.out.absolute()}: Slurm reads the {min(marks)} in this path as part "
                "of a pattern for its logs. Choose another --out."
            )
        # Jobs outlive their driver. By this name the next one finds them, and does not double them.
        name = f"scenebench-{job.stage.name}-{json_digest(job.state.out.resolve())[:8]}"
        waiting = {unit.name: unit for unit in units}
        try:
            if _is_queued(name):
                logger.info("Waiting for the jobs named %s, which an earlier run submitted.", name)
                _follow(name, job, waiting, report)
            if waiting:
                self._submit(name, job, list(waiting.values()))
                _follow(name, job, waiting, report)
        except KeyboardInterrupt:
            subprocess.run(["scancel", "--user", getpass.getuser(), "--name", name], check=False)
            raise
        for unit in waiting.values():
            if (record := job.state.read(unit.name)) and record.round == job.round:
                report(lost(job, unit, f"its job's log is in {job.state.logs}"))

    def _submit(self, name: str, job: WorkerJob, units: Sequence[WorkUnit]) -> None:
        count = min(len(units), self._settings.workers or _WORKERS)
        threads = self._settings.threads or _THREADS
        executor = submitit.SlurmExecutor(job.state.logs, max_num_timeout=_MOST_TIMEOUTS)
        executor.update_parameters(job_name=name, **self._parameters(job, threads, count))
        shares = [units[slot::count] for slot in range(count)]
        try:
            jobs = executor.map_array(
                _Share(), [job] * count, [threads] * count, range(count), shares
            )
        except FailedJobError as error:
            raise SceneBenchError(
                f"Slurm refused the jobs ({' '.join(str(error).split())[:300]}). "
                "Correct the partition, account, time, memory, threads or GPUs."
            ) from error
        array = jobs[0].job_id.partition("_")[0]
        logger.info("Submitted Slurm job %s, with its logs in %s.", array, job.state.logs)

    def _parameters(self, job: WorkerJob, threads: int, count: int) -> dict[str, Any]:
        slurm = self._settings.slurm
        options = (option.lstrip("-").partition("=") for option in slurm.options)
        limits = " ".join(f"{name}={value}" for name, value in thread_limits(threads).items())
        return {
            "partition": slurm.partition,
            "account": slurm.account,
            "time": slurm.minutes,
            "cpus_per_task": threads,
            "gres": f"gpu:{self.gpus}" if self.gpus and job.wants_gpu else None,
            "array_parallelism": count,
            "stderr_to_stdout": True,
            "setup": [f"export {limits}", *slurm.setup],
            "srun_args": [f"--cpus-per-task={threads}"],  # since 22.05 it is not inherited
            "additional_parameters": {"requeue": True}
            | ({"mem": f"{round(1024 * slurm.memory_gb)}M"} if slurm.memory_gb else {})
            | {key: value or True for key, _, value in options},
        }


def _follow(name: str, job: WorkerJob, waiting: dict[str, WorkUnit], report: OnUnitEnd) -> None:
    """Report units as they end, and take them from `waiting`, until no job is left."""
    began, is_queued = time.monotonic(), True
    while is_queued:
        time.sleep(min(_LONGEST_POLL_S, 1 + (time.monotonic() - began) / 50))
        is_queued = _is_queued(name)
        # Listing the folder also makes NFS forget which files it last found missing.
        for written in waiting.keys() & {path.stem for path in job.state.folder.glob("*.json")}:
            record = job.state.read(written)
            has_ended = record and record.round == job.round and record.state != "running"
            if record and (has_ended or job.state.finished(job.stage, waiting[written])):
                del waiting[written]
                report(record)


def _is_queued(name: str) -> bool:
    """Ask squeue for jobs of this name. submitit would ask sacct, which needs accounting."""
    command = ["squeue", "--noheader", "--all", "--user", getpass.getuser(), "--name", name]
    for wait_s in (2, 10, 60, 0):  # a busy controller times out now and then
        answer = subprocess.run([*command, "--format", "%i"], capture_output=True, text=True)
        if answer.returncode == 0:
            return bool(answer.stdout.strip())
        time.sleep(wait_s)
    raise SceneBenchError(
        f"squeue fails ({' '.join(answer.stderr.split())[:200]}). When Slurm is back, the same "
        "command carries on, with any jobs that are still there."
    )
