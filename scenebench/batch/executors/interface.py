"""What every executor offers."""

from collections.abc import Callable, Sequence
from typing import Protocol

from scenebench.batch.ledger import Entry
from scenebench.batch.stage import Unit
from scenebench.batch.worker import Job

Report = Callable[[Entry], None]


class Executor(Protocol):
    gpus: int  # for each worker that wants any

    def run(self, job: Job, units: Sequence[Unit], report: Report) -> None:
        """Have workers run the units, report each as it ends, and stop the workers.

        A unit whose worker died is reported as `lost`. One that no worker reached is not reported.
        """
        ...
