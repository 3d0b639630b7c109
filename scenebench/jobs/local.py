"""Worker processes on this machine, and handing units to lasting workers, which Ray shares."""

import itertools
import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any, Protocol

from scenebench.core.errors import SceneBenchError
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import UnitRecord, WorkUnit
from scenebench.jobs.worker import Worker, WorkerJob, thread_limits

OnUnitEnd = Callable[[UnitRecord], None]

logger = logging.getLogger(__name__)

_MOST_FAILED_STARTS = 10

_MOST_BY_DEFAULT = 8  # each holds a splat in memory


class Executor(Protocol):
    gpus: int  # for each worker that wants any

    def run(self, job: WorkerJob, units: Sequence[WorkUnit], report: OnUnitEnd) -> None:
        """Have workers run the units, report each as it ends, and stop the workers.

        A unit whose worker died is reported as `lost`. One that no worker reached is not reported.
        """
        ...


class Host:
    """The object in a worker's process. The driver calls these methods, in this order."""

    def name(self) -> str:
        return socket.gethostname()

    def begin(self, job: WorkerJob, threads: int, slot: int, environment: dict[str, str]) -> None:
        os.environ.update(environment)
        self._worker = Worker(job, threads, slot)

    def run(self, unit: WorkUnit) -> UnitRecord:
        return self._worker.run(unit)

    def end(self) -> None:
        self._worker.close()


class Remote(Protocol):
    """The driver's handle on a Host."""

    def call(self, method: str, *arguments: object) -> Future[Any]: ...

    def kill(self) -> None: ...


@dataclass(eq=False)
class _Seat:
    remote: Remote
    place: tuple[str, int] | None = None  # the machine, and the slot on it
    method: str = ""  # the call in flight
    unit: WorkUnit | None = None


def feed(
    job: WorkerJob,
    units: Sequence[WorkUnit],
    report: OnUnitEnd,
    *,
    start: Callable[[], Remote],
    workers: int,
    threads: int,
    environment: Callable[[int], dict[str, str]],
) -> None:
    """Hand units to workers. One gets a unit only once it answers, so none waits on a dead node."""
    waiting, failed_starts = deque(units), 0
    calls: dict[Future[Any], _Seat] = {}

    def call(seat: _Seat, method: str, *arguments: object) -> None:
        seat.method = method
        calls[seat.remote.call(method, *arguments)] = seat

    def place_on(host: str) -> tuple[str, int]:
        taken = {seat.place for seat in calls.values()}
        return next((host, slot) for slot in itertools.count() if (host, slot) not in taken)

    try:
        for _ in range(min(workers, len(units))):
            call(_Seat(start()), "name")
        while waiting or any(seat.method in ("run", "end") for seat in calls.values()):
            future = wait(calls, return_when=FIRST_COMPLETED).done.pop()
            seat, error = calls.pop(future), future.exception()
            if error is not None or seat.method == "end":
                seat.remote.kill()
                if isinstance(error, SceneBenchError):  # the worker cannot write its entry
                    logger.warning("%s", last_line(error))
                if seat.method == "run" and seat.unit:
                    report(lost(job, seat.unit, last_line(error)))
                elif (failed_starts := failed_starts + bool(waiting)) > _MOST_FAILED_STARTS:
                    raise SceneBenchError(
                        f"Workers cannot start ({last_line(error)}). Every machine needs "
                        f"SceneBench and the folder {job.working_folder}; a script needs its "
                        "calls under `if __name__ == '__main__':`."
                    )
                if waiting:
                    call(_Seat(start()), "name")
            elif seat.method == "name":
                seat.place = _, slot = place_on(future.result())
                call(seat, "begin", job, threads, slot, environment(slot))
            else:
                failed_starts, has_run = 0, seat.method == "run"
                if waiting:
                    seat.unit = waiting.popleft()
                    call(seat, "run", seat.unit)
                else:
                    call(seat, "end")
                if has_run:
                    report(future.result())
    finally:
        for seat in calls.values():
            seat.remote.kill()


def lost(job: WorkerJob, unit: WorkUnit, cause: str) -> UnitRecord:
    """Record that a unit's worker died, unless it got as far as finishing the unit."""
    if finished := job.state.finished(job.stage, unit):
        return finished
    record = replace(
        job.state.read(unit.name) or UnitRecord(unit.name, "lost"),
        state="lost",
        round=job.round,
        error=f"Its worker died ({cause}). If it ran out of memory, use fewer workers on a "
        "machine or give each more.",
    )
    job.state.write(record)
    return record


def last_line(error: BaseException | None) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:200].rstrip(".")


_host = Host()  # used in a worker's process only


@contextmanager
def connect(settings: BatchSettings) -> Iterator[Executor]:
    yield LocalExecutor(settings)


class LocalExecutor:
    def __init__(self, settings: BatchSettings) -> None:
        self._settings, self._devices = settings, visible_gpus()
        self.gpus = min(1, len(self._devices)) if settings.gpus is None else settings.gpus
        if self.gpus > len(self._devices):
            raise SceneBenchError(
                f"Each worker is to have {self.gpus} GPUs, but this machine shows "
                f"{len(self._devices)}. Give --gpus {len(self._devices)}, or use a cluster."
            )

    def run(self, job: WorkerJob, units: Sequence[WorkUnit], report: OnUnitEnd) -> None:
        from scenebench.renderers.cpu import usable_cores  # not before a worker's limits are set

        settings, devices, cores = self._settings, self._devices, usable_cores()
        gpus = self.gpus if job.wants_gpu else 0
        by_cores = min(_MOST_BY_DEFAULT, max(1, cores // (settings.threads or 1)))
        workers = min(len(units), settings.workers or (len(devices) // gpus if gpus else by_cores))
        threads = settings.threads or max(1, cores // workers)

        def environment(slot: int) -> dict[str, str]:
            own = (devices[(slot * gpus + n) % len(devices)] for n in range(gpus))
            return {"CUDA_VISIBLE_DEVICES": ",".join(own)}

        feed(
            *(job, units, report),
            start=lambda: _Process(threads),
            workers=workers,
            threads=threads,
            environment=environment,
        )


def visible_gpus() -> list[str]:
    """Return the GPUs as CUDA_VISIBLE_DEVICES names them, without starting CUDA."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in named.replace(",", " ").split() if not name.startswith("-")]
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, timeout=60).split()
    return []


class _Process:
    """A pool of one, so that a crash takes no other worker with it."""

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._far_end, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(1, context, _set_up, (self._far_end, threads))

    def call(self, method: str, *arguments: object) -> Future[Any]:
        try:
            return self._pool.submit(_call, method, *arguments)
        except BrokenExecutor as error:
            failed = Future[Any]()
            failed.set_exception(error)
            return failed

    def kill(self) -> None:
        self._lifeline.close()
        self._pool.shutdown(cancel_futures=True)
        self._far_end.close()


def _set_up(lifeline: Connection, threads: int) -> None:
    def end_with_driver() -> None:
        with suppress(BrokenPipeError):  # which is how Windows may say it
            lifeline.poll(None)  # returns when the driver closes it, or is killed
        os._exit(1)

    os.environ.update(thread_limits(threads))
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the driver's to act on
    threading.Thread(target=end_with_driver, daemon=True).start()


def _call(method: str, *arguments: object) -> Any:
    return getattr(_host, method)(*arguments)
