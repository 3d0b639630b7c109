"""Carrying out an experiment: each stage over all of its scenes, and then the next."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.agents.registry import open_agent
from scenebench.core.errors import SceneBenchError
from scenebench.core.outputs import remove_partial_files
from scenebench.core.results import Progress, Result, silent
from scenebench.evaluation.store import RunStore, is_resumed
from scenebench.io.runs import open_run
from scenebench.io.verdicts import reviewed_questions
from scenebench.jobs import estimates
from scenebench.jobs.config import Experiment, read_experiment
from scenebench.jobs.runner import Runner, StageResult
from scenebench.jobs.scene_lists import find_scenes
from scenebench.jobs.set_stages import (
    TUNED,
    export_folder,
    export_stage,
    run_on_set,
    train_stage,
    write_holdout,
)
from scenebench.jobs.stages import (
    ANNOTATORS,
    RunSpec,
    candidates_stage,
    evaluate_on_workers,
    generate_scenes,
    judge_runs,
    questions_on_workers,
    run_on_scenes,
    tours_stage,
)
from scenebench.jobs.state import Stage
from scenebench.models.geothinker.card import CARD_FILE, geometry_named
from scenebench.models.hub import local_folder

QUESTIONS, HOLDOUT, REPORT = "questions.jsonl", "holdout.jsonl", "report.html"


@dataclass(frozen=True, repr=False)
class ExperimentResult(Result):
    results: list[StageResult]
    report: Path | None  # None if the experiment asks for none, or did not get that far

    def summary(self) -> dict[str, Any]:
        stages = {
            result.stage: {
                "done": len(result.done),
                "failed": result.failed,
                "held": len(result.held),
            }
            for result in self.results
        }
        return {"complete": self.complete, "report": self.report and str(self.report), **stages}

    @property
    def complete(self) -> bool:
        return all(outcome.complete for outcome in self.results)


def run_experiment(
    experiment: Experiment | str | Path, *, overwrite: bool = False, progress: Progress = silent
) -> ExperimentResult:
    """Carry out whatever is not finished. A scene that fails is left out of the later stages."""
    if not isinstance(experiment, Experiment):
        experiment = read_experiment(experiment)
    with Runner(experiment.out, experiment.batch, overwrite=overwrite, progress=progress) as runner:
        runs = _runs(experiment, runner)
        if runs and experiment.judge:
            judge_runs(runner, runs, experiment.judge)
    return ExperimentResult(
        runner.results, _report(experiment, runs, runner.results) if runs else None
    )


def estimate_experiment(experiment: Experiment) -> dict[str, estimates.CostEstimate]:
    """Estimate each stage in full, whatever is finished already."""
    scenes = _given_scenes(experiment)
    if experiment.generation:
        scenes |= {name: experiment.out / "scenes" / name for name in experiment.generation.seeds()}
    count, tours, writing = len(scenes), experiment.tours, experiment.questions
    found = {
        key: ANNOTATORS[key].estimate(settings, scenes)
        for key, (settings, _) in experiment.annotators.items()
    }
    found["tours"] = estimates.touring(tours, count)
    if writing is None:
        return found
    found["questions"] = estimates.writing(writing.settings, writing.model, tours, count)
    questions, texts = estimates.question_counts(writing.settings, count)
    if (experiment.out / QUESTIONS).exists():
        kinds = [question.kind for question in reviewed_questions(experiment.out / QUESTIONS)]
        questions, texts = len(kinds), kinds.count("text")
    judged, share = 0, 1.0
    if tuning := experiment.tuning:
        share = tuning.settings.holdout
        found["train"] = estimates.training(tuning.settings, tuning.geometry, count)
    count, answered = max(1, round(share * count)), round(share * questions)
    for name, spec in experiment.runs.items():
        asked = min(answered, spec.limit or answered)
        found[name] = estimates.answering(spec.agent, spec.model, tours, count, asked)
        judged += asked * texts // max(1, questions)
    if experiment.judge:
        found["judge"] = estimates.judging(count, judged)
    return found


def _given_scenes(experiment: Experiment) -> dict[str, Path]:
    if not (experiment.scenes or experiment.generation):
        raise SceneBenchError('The experiment has no scenes. Give --scenes, or add "scenes" to it.')
    for path in experiment.scenes:
        if not path.exists():
            raise SceneBenchError(f'{path}: is not there. Correct "scenes", or give --scenes.')
    return find_scenes(experiment.scenes)


def _scene_stages(experiment: Experiment, overwrite: bool) -> dict[str, Stage]:
    """Return the per-scene stages, by the folder that each writes."""
    stages, options = {}, experiment.options
    for key, (settings, model) in experiment.annotators.items():
        annotator, models = ANNOTATORS[key], [model] if model else []
        stages[annotator.folder] = annotator.stage(settings, options, overwrite, *models)
    return stages | {"tours": tours_stage(experiment.tours, options, overwrite=overwrite)}


def _export_stages(experiment: Experiment, overwrite: bool) -> dict[Path, Stage]:
    return {
        experiment.out / "export" / export_folder(format): export_stage(format, settings, overwrite)
        for format, settings in experiment.exports.items()
    }


def _run_specs(experiment: Experiment, is_tuned: bool) -> dict[str, RunSpec]:
    """Return the runs. Those of the tuned model get its folder, or until it exists are left out."""
    specs, folder = {}, (experiment.out / TUNED).resolve()
    for name, spec in experiment.runs.items():
        if spec.model.model != TUNED:
            specs[name] = spec
        elif is_tuned:
            specs[name] = replace(spec, model=replace(spec.model, model=f"hf/{folder}"))
    return specs


def _check_settings(experiment: Experiment, runner: Runner, stages: list[Stage]) -> None:
    """Refuse a change to any stage now, and not hours later when its turn comes."""
    if experiment.questions:
        stages = [*stages, candidates_stage(experiment.questions, experiment.out / QUESTIONS)]
    stages = [*stages, *_export_stages(experiment, runner.overwrite).values()]
    if tuning := experiment.tuning:
        local_folder(tuning.model.removeprefix("hf/"))
        geometry_named(tuning.geometry)
        stages.append(train_stage(tuning, runner.overwrite))
    for stage in stages:
        runner.check(stage)
    for name, spec in _run_specs(experiment, (experiment.out / TUNED / CARD_FILE).exists()).items():
        store = RunStore(experiment.out / "runs" / name)
        agent = open_agent(spec.agent, spec.model.model)
        is_resumed(store, agent, spec.model, overwrite=runner.overwrite)


def _runs(experiment: Experiment, runner: Runner) -> dict[str, Path]:
    """Run every stage up to the replies, and return the runs that have any."""
    out, scenes = experiment.out, _given_scenes(experiment)
    stages = _scene_stages(experiment, runner.overwrite)
    _check_settings(experiment, runner, list(stages.values()))
    if experiment.generation:
        for name in scenes.keys() & experiment.generation.seeds().keys():
            raise SceneBenchError(f"{scenes[name]}: has a generated scene's name. Change the seed.")
        scenes |= generate_scenes(runner, experiment.generation, out / "scenes")
    for folder, stage in stages.items():
        scenes = run_on_scenes(runner, stage, scenes, out / folder)
        if not scenes or runner.results[-1].held:
            return {}
    writing = experiment.questions
    if not (writing and questions_on_workers(runner, scenes, out / QUESTIONS, writing)):
        return {}
    questions, is_tuned, runs = out / QUESTIONS, False, {}
    for target, stage in _export_stages(experiment, runner.overwrite).items():
        run_on_set(runner, stage, questions, target)
    if tuning := experiment.tuning:
        is_tuned = run_on_set(runner, train_stage(tuning, runner.overwrite), questions, out / TUNED)
        if experiment.runs:
            questions = write_holdout(questions, tuning, out / HOLDOUT)
    for name, spec in _run_specs(experiment, is_tuned).items():
        run = out / "runs" / name
        summary = evaluate_on_workers(runner, questions, run, spec, f"eval-{name}")
        if summary.outcomes["failed"] + summary.outcomes["unasked"] < summary.questions:
            runs[name] = run
    return runs


def _report(experiment: Experiment, runs: dict[str, Path], results: list[StageResult]) -> Path:
    from scenebench.evaluation.report.report import report

    notes = experiment.notes + tuple(
        f"The stage {outcome.stage} lacks {_some([*outcome.failed, *outcome.held])}."
        for outcome in results
        if not outcome.complete
    )
    if experiment.tuning:
        notes += ("Every run is of the scenes that fine-tuning held out.",)
    opened = [replace(run, notes=run.notes + notes) for run in map(open_run, runs.values())]
    report(opened, experiment.out / REPORT, overwrite=True)  # it follows from the replies
    remove_partial_files(experiment.out, below=False)
    return experiment.out / REPORT


def _some(names: list[str]) -> str:
    return ", ".join(sorted(names)[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
