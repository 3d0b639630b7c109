"""Work that is started before its result is wanted."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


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
