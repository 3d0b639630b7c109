"""Worker processes on this machine."""

import multiprocessing
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from scenebench.batch.executors.feeding import Host, feed
from scenebench.batch.executors.interface import Executor, Report
from scenebench.batch.settings import BatchSettings
from scenebench.batch.stage import Unit
from scenebench.batch.worker import Job, thread_limits
from scenebench.errors import SceneBenchError

_MOST_BY_DEFAULT = 8  # each holds a splat in memory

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

    def run(self, job: Job, units: Sequence[Unit], report: Report) -> None:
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
    """As CUDA_VISIBLE_DEVICES names them. The driver itself never starts CUDA."""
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
        lifeline.poll(None)  # returns when the driver closes it, or is killed
        os._exit(1)

    os.environ.update(thread_limits(threads))
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the driver's to act on
    threading.Thread(target=end_with_driver, daemon=True).start()


def _call(method: str, *arguments: object) -> Any:
    return getattr(_host, method)(*arguments)
