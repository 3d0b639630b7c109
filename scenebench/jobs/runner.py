"""The runner: it skips what is finished, has an executor run the rest, and sums up."""

import importlib
import logging
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from scenebench.core.digests import as_json, package_versions
from scenebench.core.errors import BackendError, OutputExistsError, SceneBenchError, install_command
from scenebench.core.files import write_json
from scenebench.core.outputs import BATCH_FOLDER, earlier_record, remove_partial_files, sole_writer
from scenebench.core.results import Progress, silent
from scenebench.jobs.local import Executor
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import (
    RecordedTokens,
    Stage,
    StageState,
    UnitRecord,
    UnitResult,
    WorkUnit,
    stamp,
)
from scenebench.jobs.worker import WorkerJob
from scenebench.models.providers import ModelPool
from scenebench.renderers.options import Backend

logger = logging.getLogger(__name__)

FORMAT = "scenebench.batch/1"
_MOST_DEATHS = 3  # of one unit's workers, after which the unit is taken to be the cause
_MOST_WARNINGS_SHOWN = 10
_PACKAGES = (
    *("scenebench", "numpy", "scipy", "opencv-python-headless", "imageio-ffmpeg", "openai"),
    *("torch", "gsplat", "transformers", "ray", "submitit"),
)


@dataclass
class StageResult:
    """What became of a stage's units, by name."""

    stage: str
    done: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # with the reason
    held: list[str] = field(default_factory=list)  # by the token budget

    @property
    def complete(self) -> bool:
        return not (self.failed or self.held)


class Runner:
    """Runs stages in one folder on one executor, which is connected only once there is work.

    With `here` there is none: units run in this process, show their own progress, and may raise.
    """

    def __init__(
        self,
        out: Path,
        settings: BatchSettings | None = None,
        *,
        here: bool = False,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.out, self.settings, self.overwrite = out, settings or BatchSettings(), overwrite
        self.here = here
        self.results: list[StageResult] = []
        self._progress, self._connection = progress, ExitStack()
        self._warnings: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def check(self, stage: Stage) -> None:
        """Refuse settings other than those with which the stage has finished anything."""
        state = StageState(self.out, stage.name)
        if any(record.state == "done" for record in state.records()):
            job = as_json({"settings": stage.settings})
            try:
                earlier_record(state.plan, job, (), overwrite=self.overwrite)
            except OutputExistsError as error:
                raise OutputExistsError(self.out, f"the stage {stage.name} {error.cause}") from None

    def run(self, stage: Stage, units: Sequence[WorkUnit], tokens_used: int = 0) -> StageResult:
        """Run the units that are not finished. One that fails does not stop the others.

        `tokens_used` is what the stage's saved results cost, where workers may not have made them
        all.
        """
        with sole_writer(self.out / BATCH_FOLDER / stage.name, is_file=True):
            return self._run(stage, units, tokens_used)

    def _run(self, stage: Stage, units: Sequence[WorkUnit], tokens_used: int) -> StageResult:
        self.check(stage)
        state, result = StageState(self.out, stage.name), StageResult(stage.name)
        waiting = {}
        for unit in units:
            if state.finished(stage, unit):
                result.done.append(unit.name)
            else:
                waiting[unit.name] = unit
        if waiting:
            self._write_plan(state, stage, units)
        budget = self.settings.token_budget if stage.pays_tokens else None
        if budget is not None:
            budget -= max(0, tokens_used - sum(record.tokens for record in state.records()))
        if waiting and budget is not None and RecordedTokens(self.out).total() >= budget:
            result.held = list(waiting)  # with no wait in a queue to find that out
        elif self.here:
            for unit in waiting.values():
                self._run_here(state, stage, unit, result)
        elif waiting:
            if stage.backend != "cpu" and self._executor.gpus:
                self._build_gsplat(stage.backend)
            self._run_rounds(state, stage, waiting, result, budget)
        for folder in (state.plan.parent, state.folder):
            remove_partial_files(folder, below=False)
        order = {unit.name: index for index, unit in enumerate(units)}
        result.done.sort(key=order.__getitem__)
        self.results.append(result)
        return result

    def _run_here(
        self, state: StageState, stage: Stage, unit: WorkUnit, result: StageResult
    ) -> None:
        started = time.time()
        outcome = stage.work(replace(unit, progress=self._progress), ModelPool())
        if unit.out:
            remove_partial_files(unit.out)
        if outcome.unfinished:
            raise SceneBenchError(outcome.unfinished)
        record = UnitRecord(unit.name, "done", started=started, facts=as_json(outcome.facts))
        seconds = round(time.time() - started, 3)
        state.write(replace(record, seconds=seconds, digest=stage.digest, stamp=stamp(unit)))
        result.done.append(unit.name)

    @cached_property
    def _executor(self) -> Executor:
        name = self.settings.executor
        try:
            module = importlib.import_module(f"scenebench.jobs.{name}")
            return self._connection.enter_context(module.connect(self.settings))
        except ModuleNotFoundError as error:
            raise SceneBenchError(
                f"--executor {name} needs {error.name}. Run: {install_command('cluster')}"
            ) from error

    def _run_rounds(
        self,
        state: StageState,
        stage: Stage,
        waiting: dict[str, WorkUnit],
        result: StageResult,
        budget: int | None = None,
    ) -> None:
        advance, reports = self._progress(stage.name, len(waiting)), Counter[str]()

        def report(record: UnitRecord) -> None:
            reports[record.name] += 1
            if record.state == "lost" and reports[record.name] < _MOST_DEATHS:
                return
            del waiting[record.name]
            if record.state == "done":
                result.done.append(record.name)
            elif record.state == "held":
                result.held.append(record.name)
            else:
                result.failed[record.name] = record.error or ""
            self._show_warnings(record)
            advance()

        idle_rounds = 0
        while waiting:
            before = reports.total()
            job = WorkerJob(stage, state, uuid.uuid4().hex[:8], Path.cwd(), budget)
            self._executor.run(job, list(waiting.values()), report)
            idle_rounds = 0 if reports.total() > before else idle_rounds + 1
            if idle_rounds == 2:
                raise SceneBenchError(
                    f"{state.logs}: the jobs ended before they began any work. See their logs "
                    "there. If there are none, put --out on a disk that the nodes share."
                )

    def _write_plan(self, state: StageState, stage: Stage, units: Sequence[WorkUnit]) -> None:
        earlier = state.read_plan()
        known = earlier["units"] if earlier.get("digest") == stage.digest else {}
        plan = {
            "format": FORMAT,
            "started": earlier.get("started", time.time()),
            "executor": self.settings.executor,
            "settings": stage.settings,
            "scope": stage.scope,
            "digest": stage.digest,
            "versions": package_versions(*_PACKAGES),
            "units": known | {unit.name: unit.source for unit in units},
        }
        write_json(state.plan, as_json(plan))

    def _build_gsplat(self, backend: Backend) -> None:
        """Build gsplat in one worker, for the others to find. The driver may have no GPU."""
        stage = Stage(
            "gsplat", partial(_check_gsplat, backend), {}, package_versions(*_PACKAGES), backend
        )
        state, result = StageState(self.out, stage.name), StageResult(stage.name)
        unit = WorkUnit("build")
        if not state.finished(stage, unit):
            self._run_rounds(state, stage, {unit.name: unit}, result)
        for cause in result.failed.values():
            raise BackendError(f"The workers cannot render with gsplat. {cause}")

    def _show_warnings(self, record: UnitRecord) -> None:
        for warning in record.warnings:
            if warning not in self._warnings and len(self._warnings) < _MOST_WARNINGS_SHOWN:
                self._warnings.add(warning)
                logger.warning("%s: %s", record.name, warning)


def _check_gsplat(backend: Backend, unit: WorkUnit, models: ModelPool) -> UnitResult:
    from scenebench.renderers.backends import check_cuda

    try:
        check_cuda()
    except BackendError as error:
        if backend == "cuda":
            raise
        logger.warning("Rendering on the CPU. %s", error)
    return UnitResult()
