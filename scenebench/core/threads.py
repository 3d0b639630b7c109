"""Threads: the one pool for calls to models, and starting work ahead of its use."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def results_ahead(jobs: Iterable[Future[T]], count: int) -> Iterator[T]:
    """Yield the jobs' results in order, with `count` later jobs started meanwhile.

    `jobs` should start each job as it is drawn. If the caller stops early, those that have not
    begun are cancelled.
    """
    started: deque[Future[T]] = deque()
    try:
        for job in jobs:
            started.append(job)
            if len(started) > count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        for job in started:
            job.cancel()


def map_in_threads(
    work: Callable[[T], R],
    batches: Iterable[Sequence[T]],
    threads: int,
    *,
    slack: int = 0,
    stop: threading.Event | None = None,
) -> Generator[tuple[T, R], None, None]:
    """Yield each item with `work(item)`, in the order in which the calls finish.

    After an error or an interrupt, calls in flight finish and no more start.

    Args:
        batches: Taken lazily. The next is taken once only the last one and `slack` earlier items
            are unfinished, so it can load while they run.
        stop: Set when the pool winds down, for long calls that can end early.
    """
    ended: SimpleQueue[Future[tuple[T, R]]] = SimpleQueue()
    pool, unfinished = ThreadPoolExecutor(threads), 0
    try:
        for batch in batches:
            for item in batch:
                pool.submit(lambda item: (item, work(item)), item).add_done_callback(ended.put)
            unfinished += len(batch)
            while unfinished > len(batch) + slack:
                unfinished -= 1
                yield ended.get().result()
        for _ in range(unfinished):
            yield ended.get().result()
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
