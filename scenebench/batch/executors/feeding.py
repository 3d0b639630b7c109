"""Handing units, one at a time, to workers that last: local processes and Ray actors alike."""

import itertools
import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from typing import Any, Protocol

from scenebench.batch.executors.interface import Report
from scenebench.batch.ledger import Entry
from scenebench.batch.stage import Unit
from scenebench.batch.worker import Job, Worker
from scenebench.errors import SceneBenchError

logger = logging.getLogger(__name__)

_MOST_FAILED_STARTS = 10


class Host:
    """The object in a worker's process. The driver calls these methods, in this order."""

    def name(self) -> str:
        return socket.gethostname()

    def begin(self, job: Job, threads: int, slot: int, environment: dict[str, str]) -> None:
        os.environ.update(environment)
        self._worker = Worker(job, threads, slot)

    def run(self, unit: Unit) -> Entry:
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
    unit: Unit | None = None


def feed(
    job: Job,
    units: Sequence[Unit],
    report: Report,
    *,
    start: Callable[[], Remote],
    workers: int,
    threads: int,
    environment: Callable[[int], dict[str, str]],
) -> None:
    """A worker gets a unit only once it has answered, so none waits on a node that is gone."""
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


def lost(job: Job, unit: Unit, cause: str) -> Entry:
    """Record that a unit's worker died, unless it got as far as finishing the unit."""
    if finished := job.ledger.finished(job.stage, unit):
        return finished
    entry = replace(
        job.ledger.read(unit.name) or Entry(unit.name, "lost"),
        state="lost",
        round=job.round,
        error=f"Its worker died ({cause}). If it ran out of memory, use fewer workers on a "
        "machine or give each more.",
    )
    job.ledger.write(entry)
    return entry


def last_line(error: BaseException | None) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:200].rstrip(".")
