"""From captures to a benchmark: labels, tours, questions, their audit and an export."""

import importlib
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scenebench.annotate.settings import LabelSettings
from scenebench.core.errors import OutputExistsError, SceneBenchError, install_command
from scenebench.core.files import read_json, write_json
from scenebench.core.outputs import earlier_record, locks_out
from scenebench.core.plugins import is_plugin
from scenebench.core.results import Progress, Result, silent
from scenebench.io.settings import SceneOptions
from scenebench.jobs.build_settings import BuildSettings
from scenebench.jobs.runner import Runner, StageResult
from scenebench.jobs.scene_lists import find_scenes, is_many
from scenebench.jobs.set_stages import export_stage, run_on_set
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.stages import (
    QuestionJob,
    candidates_stage,
    label_stage,
    questions_on_workers,
    tours_stage,
)
from scenebench.jobs.state import Stage, StageState, UnitResult, WorkUnit
from scenebench.models.providers import ModelPool
from scenebench.qa_gen.audit.flags import FAULTS
from scenebench.qa_gen.settings import WordFiles

logger = logging.getLogger(__name__)

_QUESTIONS, _AUDIT, _EXPORT = "questions.jsonl", "audit.json", "export"


@dataclass(frozen=True, repr=False)
class BuildResult(Result):
    folder: Path
    results: list[StageResult]
    asked: int = 0
    faulty: int = 0  # in the audit, and so left out of the export
    exported: int = 0

    @property
    def questions(self) -> Path:
        return self.folder / _QUESTIONS

    @property
    def export(self) -> Path:
        return self.folder / _EXPORT

    @property
    def complete(self) -> bool:
        return all(outcome.complete for outcome in self.results)

    def __fspath__(self) -> str:
        return str(self.questions)

    def summary(self) -> dict[str, Any]:
        counts = {"asked": self.asked, "faulty": self.faulty, "exported": self.exported}
        failed = {outcome.stage: outcome.failed for outcome in self.results if outcome.failed}
        return {"complete": self.complete, "folder": str(self.folder), **counts, "failed": failed}


@locks_out()
def build(
    scenes: Sequence[Path | str] | Path | str,
    out: Path | str,
    settings: BuildSettings | None = None,
    *,
    options: SceneOptions | None = None,
    batch: BatchSettings | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> BuildResult:
    """Label the scenes that have no objects, tour them, and write, audit and export questions.

    Calling it again does only what is missing. One scene is built in this process, and a fault
    in it raises. Many go to workers, and one that fails is left out.
    """
    given = list(map(Path, [scenes] if isinstance(scenes, str | os.PathLike) else scenes))
    out, settings, options = Path(out), settings or BuildSettings(), options or SceneOptions()
    batch, many = batch or BatchSettings(), is_many(given)
    if not given:
        raise SceneBenchError("No scene is named. Give a splat, or a folder of scenes.")
    if not (many or os.path.exists(given[0])):  # noqa: PTH110, as Path.exists may raise
        raise SceneBenchError(f"{given[0]}: is not there. Check the path.")
    if many and options.splat:
        raise SceneBenchError("--splat fits one scene. Give only it.")

    def folder(stage: str, name: str) -> Path:
        return out / stage / name if many else out / stage

    def units(sources: Mapping[str, Path], stage: str) -> list[WorkUnit]:
        return [WorkUnit(name, source, folder(stage, name)) for name, source in sources.items()]

    questions = out / _QUESTIONS
    frames = settings.questions.frames or settings.export.frames
    files = WordFiles(vocabulary=options.vocabulary)
    writing = QuestionJob(replace(settings.questions, frames=frames), files, None)
    labelling = _labelling_stage(settings, options, overwrite)
    touring = tours_stage(settings.tour, options, overwrite=overwrite)
    balancing = replace(candidates_stage(writing, questions), name=questions.stem)
    here = not (many or batch.asks_for_workers)
    with Runner(out, batch, here=here, overwrite=overwrite, progress=progress) as runner:
        # A changed setting is refused now, and not when its stage's turn comes.
        for stage in (labelling, touring, balancing, _export_stage(settings, [], overwrite)):
            runner.check(stage)
        sources = find_scenes(given)
        if not settings.no_labels:
            sources = _labelled(runner, labelling, units(sources, "scene"))
        toured = runner.run(touring, units(sources, "tour")).done if sources else []
        tours = {name: folder("tour", name) for name in toured}
        if not (
            tours and questions_on_workers(runner, tours, questions, writing, keeps_edits=True)
        ):
            return BuildResult(out, runner.results)
        runner.here = batch.executor == "local"  # what is left is one unit a stage
        return _audit_and_export(runner, settings, files)


def _labelling_stage(settings: BuildSettings, options: SceneOptions, overwrite: bool) -> Stage:
    stage = label_stage(settings.label, options, overwrite)
    return replace(stage, work=partial(_label_if_bare, stage.work, settings.label, options))


def _label_if_bare(
    label: Callable[[WorkUnit, ModelPool], UnitResult],
    settings: LabelSettings,
    options: SceneOptions,
    unit: WorkUnit,
    models: ModelPool,
) -> UnitResult:
    from scenebench.io.scenes import read_with

    assert unit.source and unit.out
    if any(node.level == "object" for node in read_with(unit.source, options).nodes):
        return UnitResult()
    try:
        for package in () if is_plugin(settings.detector) else ("transformers", "torch"):
            importlib.import_module(package)
    except ImportError:
        return UnitResult({"lacks_extra": True})
    try:
        return UnitResult({**label(unit, models).facts, "labelled": True})
    except OutputExistsError:
        raise
    except SceneBenchError as error:
        raise SceneBenchError(f"{error} Or build with --no-labels.") from error


def _labelled(runner: Runner, stage: Stage, units: Sequence[WorkUnit]) -> dict[str, Path]:
    """Return what to tour: each scene's labelled folder, or else the scene as it was given."""
    state = StageState(runner.out, stage.name)
    for earlier in state.records():
        if earlier.facts.get("lacks_extra"):  # which may have been installed since
            state.reopen(earlier.name)
    done = runner.run(stage, units).done
    facts = {name: record.facts for name in done if (record := state.read(name))}
    if bare := [name for name in done if facts[name].get("lacks_extra")]:
        logger.warning(
            "%s%s: has no labels, so only the camera and marked points are asked about. The local "
            "extra would find the objects and measure the scale, for questions on objects' "
            "distances, directions and sizes. Run: %s, and build again with --overwrite.",
            bare[0],
            f" and {len(bare) - 1} more" * (len(bare) > 1),
            install_command("local"),
        )
    return {
        unit.name: unit.out if facts[unit.name].get("labelled") else unit.source
        for unit in units
        if unit.name in facts and unit.source and unit.out
    }


def _audit(files: WordFiles, unit: WorkUnit, models: ModelPool) -> UnitResult:
    from scenebench.qa_gen.audit.report import audit

    assert unit.source and unit.out
    earlier_record(unit.out, {}, (), overwrite=True)  # raises if the file is not ours
    write_json(unit.out, audit(unit.source, files=files, progress=unit.progress).summary())
    return UnitResult()


def _export_stage(settings: BuildSettings, faulty: Sequence[str], overwrite: bool) -> Stage:
    chosen = settings.export
    stage = export_stage(settings.format, chosen, overwrite)
    sound = replace(chosen, exclude_questions=(*chosen.exclude_questions, *faulty))
    work = export_stage(settings.format, sound, overwrite).work
    return Stage("export", work, {**stage.settings, "format": settings.format})


def _audit_and_export(runner: Runner, settings: BuildSettings, files: WordFiles) -> BuildResult:
    out, questions = runner.out, runner.out / _QUESTIONS
    if not run_on_set(runner, Stage("audit", partial(_audit, files)), questions, out / _AUDIT):
        return BuildResult(out, runner.results)
    audit = read_json(out / _AUDIT)
    faulty = [row["id"] for row in audit["flagged"] if not FAULTS.keys().isdisjoint(row["flags"])]
    if faulty:
        logger.warning(
            "The audit finds fault with %d questions, which are not exported. See %s.",
            *(len(faulty), out / _AUDIT),
        )
    stage, exported = _export_stage(settings, faulty, runner.overwrite), 0
    if run_on_set(runner, stage, questions, out / _EXPORT):
        splits = read_json(out / _EXPORT / "export.json")["splits"]
        exported = sum(split["questions"] for split in splits.values())
    return BuildResult(out, runner.results, audit["questions"], len(faulty), exported)
