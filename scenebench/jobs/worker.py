"""What runs in a worker, whichever executor started it."""

import logging
import os
import socket
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from scenebench.core.digests import as_json
from scenebench.core.errors import SceneBenchError
from scenebench.core.outputs import remove_partial_files
from scenebench.core.plugins import explain
from scenebench.jobs.state import (
    HEARTBEAT_S,
    RecordedTokens,
    Stage,
    StageState,
    UnitRecord,
    UnitState,
    WorkUnit,
    stamp,
)
from scenebench.models.keys import hide_keys
from scenebench.models.providers import ModelPool
from scenebench.models.serving import ServerProcess

_TRIES = 2  # a disk that was full or a server that was down may be well again
_MOST_WARNINGS = 20
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


@dataclass(frozen=True)
class WorkerJob:
    """What all the workers of one round share."""

    stage: Stage
    state: StageState
    round: str
    working_folder: Path
    token_budget: int | None

    @property
    def wants_gpu(self) -> bool:
        return self.stage.backend != "cpu" or self.stage.runs_model


def thread_limits(threads: int) -> dict[str, str]:
    """Return the variables that limit a worker's threads. Set them before importing NumPy."""
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


class Worker:
    """Runs units one at a time, and records what became of each."""

    def __init__(self, job: WorkerJob, threads: int, slot: int) -> None:
        """`slot` tells the workers of one machine apart, and picks this one's cores."""
        os.chdir(job.working_folder)
        _keep_to_cores(threads, slot)
        self._job, self._recorded = job, RecordedTokens(job.state.out)
        self._models = ModelPool(ServerProcess(job.state.logs, slot))

    def run(self, unit: WorkUnit) -> UnitRecord:
        job, state, budget = self._job, self._job.state, self._models.budget
        if finished := state.finished(job.stage, unit):  # before a requeue, say
            return finished
        earlier = state.read(unit.name) or UnitRecord(unit.name, "held")
        record = UnitRecord(
            *(unit.name, "running", job.round, socket.gethostname(), time.time()),
            tokens=earlier.tokens,
            facts=earlier.facts,
            digest=job.stage.digest,
        )
        used_before = 0 if job.token_budget is None else self._recorded.total()
        budget.limit, budget.used = job.token_budget, used_before
        if budget.is_spent:
            record = replace(record, state="held")
        else:
            state.write(record)
            with _heartbeat(state.path(unit.name)):
                for _ in range(_TRIES):
                    if (record := self._attempt(unit, record)).state != "failed":
                        break
            seconds, tokens = round(time.time() - record.started, 3), budget.used - used_before
            record = replace(record, seconds=seconds, tokens=record.tokens + tokens)
        state.write(record)
        return record

    def close(self) -> None:
        self._models.close()

    def _attempt(self, unit: WorkUnit, record: UnitRecord) -> UnitRecord:
        try:
            with _collected_warnings() as warnings:
                result = self._job.stage.work(unit, self._models)
        except SceneBenchError as error:
            return replace(record, state="failed", error=str(error), traceback=None)
        except Exception as error:  # a fault of ours in one scene must not stop the others
            cause, details = hide_keys(explain(error)), hide_keys(traceback.format_exc())
            return replace(record, state="failed", error=cause, traceback=details)
        if unit.out:
            remove_partial_files(unit.out)
        state: UnitState = "done"
        if result.unfinished:
            state = "held" if self._models.budget.is_spent else "failed"
        return replace(
            record,
            state=state,
            stamp=stamp(unit),
            error=result.unfinished,
            traceback=None,
            warnings=warnings[:_MOST_WARNINGS],
            facts=as_json(result.facts),
        )


def _keep_to_cores(threads: int, slot: int) -> None:
    """The renderer and the encoder start as many threads as the process has cores."""
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        share = {cores[(slot * threads + n) % len(cores)] for n in range(threads)}
        # Affinity belongs to a thread, and some have started already.
        for thread in Path("/proc/self/task").glob("*"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), share)
    # NumPy may have been imported, and its pool sized, before the environment was set.
    threadpool_limits(threads)


@contextmanager
def _heartbeat(path: Path) -> Iterator[None]:
    """Keep the file's time fresh, so that any machine can tell a slow unit from a dead one."""
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(HEARTBEAT_S):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    warnings: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())

    logger, collector = logging.getLogger("scenebench"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield warnings
    finally:
        logger.removeHandler(collector)
