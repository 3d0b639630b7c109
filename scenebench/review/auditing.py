"""The audit of the set under review, one tour at a time, in a process of its own."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.io.rechecks import Doubt
from scenebench.qa_gen.audit.flags import AuditFinding
from scenebench.review.catalogue import Catalogue

_IDLE_S = 300  # that the process waits for another correction, as it is slow to start


class AuditJob(NamedTuple):
    tour: Path
    stamp: str  # its last correction
    questions: list[Question]
    doubts: list[Doubt]


Audited = tuple[dict[str, AuditFinding], dict[str, str]]
"""The findings by question id, and the causes of staleness by doubt."""


class Auditor:
    """Use it only inside the catalogue's `current`, but for `wait_for`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.flagged: dict[str, AuditFinding] = {}  # by question id
        self._urgent: Path | None = None
        self._checking: Path | None = None
        self._is_running = self._has_failed = False
        self._wake = threading.Event()

    def waiting(self) -> set[Path]:
        tours = self._catalogue.changed_tours | set(filter(None, [self._checking]))
        return set() if self._has_failed else tours

    def start(self, first: Path | None) -> None:
        self._urgent = first
        if self.waiting() and not self._catalogue.is_reading:
            self._wake.set()
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, daemon=True).start()

    def wait_for(self, tour: Path) -> None:
        """Return once the tour's questions have been audited as they are now."""
        while True:
            with self._catalogue.current():
                self.start(tour)
                if not (self._is_running and tour in self.waiting()):
                    return
            time.sleep(0.05)

    def _run(self) -> None:
        try:
            with worker() as audit:
                while job := self._next():
                    self._take(job.tour, *audit(job))
        except (OSError, EOFError, SceneBenchError):
            self._has_failed = True
            logging.getLogger(__name__).warning(
                "The audit has stopped, so flags are missing. scenebench audit may say why."
            )

    def _next(self) -> AuditJob | None:
        catalogue, is_wanted = self._catalogue, True
        while True:
            with catalogue.current():
                self._wake.clear()
                if tours := catalogue.changed_tours:
                    self._checking = self._urgent if self._urgent in tours else min(tours)
                    tours.remove(self._checking)
                    return self._job(self._checking)
                if not is_wanted:
                    self._is_running = False
                    return None
            is_wanted = self._wake.wait(_IDLE_S)

    def _job(self, tour: Path) -> AuditJob:
        verdicts = self._catalogue.verdicts
        originals = list(map(self._catalogue.original, self._catalogue.by_tour[tour]))
        questions = [verdicts.standing(original).question for original in originals]
        doubts = list(filter(None, map(verdicts.open_doubt, originals)))
        return AuditJob(tour, verdicts.corrections(tour).stamp or "", questions, doubts)

    def _take(self, tour: Path, findings: dict[str, AuditFinding], causes: dict[str, str]) -> None:
        with self._catalogue.current():
            for id, finding in findings.items():
                self.flagged.pop(id, None)
                if finding.flags:
                    self.flagged[id] = finding
            if causes:
                self._catalogue.record(tour, causes)
            self._checking = None


def audit_tour(job: AuditJob) -> Audited:
    from scenebench.qa_gen.audit.rechecking import recheck
    from scenebench.qa_gen.audit.report import check_questions

    try:
        findings = check_questions(job.questions, as_of=job.stamp)
        return findings, recheck(job.tour, job.doubts, findings, check_questions)
    except SceneBenchError as error:
        return {q.id: AuditFinding(q.id, {"unchecked": str(error)}) for q in job.questions}, {}


@contextmanager
def worker() -> Iterator[Callable[[AuditJob], Audited]]:
    """Yield `audit_tour` as run by another process, which gives way to the page."""
    # It ends when its input does, even if the server is killed, so Ctrl+C need not reach it.
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.BELOW_NORMAL_PRIORITY_CLASS
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=environment, process_group=0, creationflags=flags
    ) as process:

        def audit(job: AuditJob) -> Audited:
            assert process.stdin and process.stdout
            pickle.dump(tuple(job), process.stdin)
            process.stdin.flush()
            audited: Audited = pickle.load(process.stdout)
            return audited

        yield audit


def _work() -> None:
    if sys.platform != "win32":
        os.nice(10)
    with suppress(EOFError, BrokenPipeError), open(1, "wb", closefd=False) as results:
        while True:
            pickle.dump(audit_tour(AuditJob(*pickle.load(sys.stdin.buffer))), results)
            results.flush()


if __name__ == "__main__":
    _work()
