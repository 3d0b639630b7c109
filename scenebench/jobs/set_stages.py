"""The stages that take a whole question set: exporting it, and fine-tuning on it."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from scenebench.core.digests import file_digest
from scenebench.export.settings import ExportSettings
from scenebench.io.questions import write_questions
from scenebench.io.verdicts import verdicts_path
from scenebench.jobs.runner import Runner
from scenebench.jobs.stages import resume_or_replace
from scenebench.jobs.state import Stage, UnitResult, WorkUnit
from scenebench.models.geothinker.card import RENDERED
from scenebench.models.providers import ModelPool
from scenebench.training.settings import TuningResources, TuningSettings
from scenebench.training.split import split_questions

TUNED = "tuned"
"""The fine-tuned model's name in an experiment's file, and its folder."""


@dataclass(frozen=True)
class FineTuning:
    model: str  # to start from
    geometry: str
    settings: TuningSettings
    resources: TuningResources


def export_stage(format: str, settings: ExportSettings, overwrite: bool) -> Stage:
    name = f"export-{export_folder(format)}"
    return Stage(name, partial(_export, format, settings, overwrite), asdict(settings))


def export_folder(format: str) -> str:
    return format.rpartition(":")[2]


def _export(
    format: str, settings: ExportSettings, overwrite: bool, unit: WorkUnit, models: ModelPool
) -> UnitResult:
    from scenebench.export.export import export

    assert unit.source and unit.out
    written = resume_or_replace(partial(export, unit.source, format, unit.out, settings), overwrite)
    return UnitResult(written.splits)


def train_stage(tuning: FineTuning, overwrite: bool) -> Stage:
    fixed = asdict(tuning.settings) | {"model": tuning.model, "geometry": tuning.geometry}
    backend = tuning.resources.backend if tuning.geometry == RENDERED else "cpu"
    work, on_gpu = partial(_train, tuning, overwrite), tuning.resources.device != "cpu"
    return Stage("train", work, fixed, backend=backend, runs_model=on_gpu)


def _train(tuning: FineTuning, overwrite: bool, unit: WorkUnit, models: ModelPool) -> UnitResult:
    from scenebench.training.train import train_geothinker

    assert unit.source and unit.out
    inputs = unit.source, tuning.model, tuning.geometry, unit.out, tuning.settings, tuning.resources
    resume_or_replace(partial(train_geothinker, *inputs), overwrite)
    return UnitResult()


def run_on_set(runner: Runner, stage: Stage, questions: Path, out: Path) -> bool:
    """Run a stage on the set as review has left it, and return whether it is finished."""
    stage = replace(stage, scope={"verdicts_digest": file_digest(verdicts_path(questions))})
    return runner.run(stage, [WorkUnit("all", questions, out)]).complete


def write_holdout(questions: Path, tuning: FineTuning, out: Path) -> Path:
    """Write the questions that training keeps back, so that other runs need not wait for it."""
    needs_cameras = tuning.geometry == RENDERED
    write_questions(
        out, split_questions(questions, tuning.settings, needs_cameras=needs_cameras)[1]
    )
    return out
