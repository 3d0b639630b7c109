"""Each command as a stage for the runner."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from scenebench.agents.inputs import EvalSample, by_scene
from scenebench.agents.settings import AgentSettings
from scenebench.annotate.settings import DescribeSettings, LabelSettings
from scenebench.core.digests import bytes_digest, file_digest, json_digest
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import read_bytes, read_json
from scenebench.core.outputs import locks_out, remove_partial_files
from scenebench.core.plugins import is_plugin, plugin_digest
from scenebench.core.questions import TWIN_SUFFIX
from scenebench.evaluation.episodes import Answerer
from scenebench.evaluation.evaluate import PendingRun, RunSummary
from scenebench.evaluation.settings import RunSettings
from scenebench.evaluation.store import RunStore
from scenebench.io.furniture.files import library_files
from scenebench.io.runs import REPLIES_FILE, open_run
from scenebench.io.settings import SceneOptions
from scenebench.io.verdicts import verdicts_path
from scenebench.jobs import estimates
from scenebench.jobs.runner import Runner
from scenebench.jobs.state import Stage, StageState, UnitResult, WorkUnit, stamp
from scenebench.models.prompts import SHIPPED, load_prompt
from scenebench.models.providers import ModelPool
from scenebench.models.serving import runs_on_worker
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.settings import QuestionSettings, WordFiles
from scenebench.scoring.settings import ScoreSettings
from scenebench.tours.render_video import OVERLAY_VIDEO, VIDEO
from scenebench.tours.settings import TourSettings

Scenes = Mapping[str, Path]
T = TypeVar("T")


@dataclass(frozen=True)
class Generation:
    """Generated apartments, with consecutive seeds."""

    count: int = 1
    rooms: int = 4
    seed: int = 0
    twins: bool = False
    furniture: Path | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.count <= 100_000 and 1 <= self.rooms <= 12 and self.seed >= 0):
            raise SceneBenchError("Give a count of 1 to 100,000, 1 to 12 rooms and a seed from 0.")

    def seeds(self) -> dict[str, int]:
        return {
            f"apartment-{seed}{suffix}": seed
            for seed in range(self.seed, self.seed + self.count)
            for suffix in ("", TWIN_SUFFIX)[: 1 + self.twins]
        }


def run_on_scenes(runner: Runner, stage: Stage, scenes: Scenes, out: Path) -> dict[str, Path]:
    """Write OUT/NAME for each scene, and return those folders that are finished."""
    units = [WorkUnit(name, scene, out / name) for name, scene in scenes.items()]
    return {name: out / name for name in runner.run(stage, units).done}


def generate_scenes(runner: Runner, generation: Generation, out: Path) -> dict[str, Path]:
    units = [WorkUnit(name, None, out / name, seed) for name, seed in generation.seeds().items()]
    fixed: dict[str, Any] = {"rooms": generation.rooms}
    if furniture := generation.furniture and generation.furniture.resolve():
        fixed["furniture"] = [file_digest(path) for path in library_files(furniture)]
    work = partial(_synth, generation.rooms, furniture, uuid4().hex, runner.overwrite)
    done = runner.run(Stage("synth", work, fixed), units).done
    return {name: out / name for name in done}


def _synth(
    rooms: int, furniture: Path | None, run: str, overwrite: bool, unit: WorkUnit, models: ModelPool
) -> UnitResult:
    from scenebench.synth.apartment import synth
    from scenebench.synth.library.library import library_for_run

    assert unit.out
    is_twin = unit.name.endswith(TWIN_SUFFIX)
    synth(
        unit.out,
        seed=unit.payload,
        rooms=rooms,
        twin=is_twin,
        furniture=furniture and library_for_run(furniture, run),
        overwrite=overwrite,
    )
    return UnitResult()


def tours_stage(
    settings: TourSettings,
    options: SceneOptions,
    *,
    occupancy: Path | None = None,
    plan_only: bool = False,
    overwrite: bool = False,
) -> Stage:
    fixed = asdict(settings) | asdict(options)
    scope = {"heights": fixed.pop("heights"), "plan_only": plan_only, "occupancy": occupancy}
    backend = fixed.pop("backend")
    keywords = {"options": options, "occupancy": occupancy, "plan_only": plan_only}
    return Stage("tours", partial(_tour, settings, keywords, overwrite), fixed, scope, backend)


def _tour(
    settings: TourSettings,
    keywords: dict[str, Any],
    overwrite: bool,
    unit: WorkUnit,
    models: ModelPool,
) -> UnitResult:
    from scenebench.tours.render_trajectories import render_trajectories

    assert unit.source and unit.out
    call = partial(render_trajectories, unit.source, unit.out, settings, **keywords)
    tour = resume_or_replace(partial(call, progress=unit.progress), overwrite)
    frames = sum(video["frames"] for video in tour["trajectories"].values())
    return UnitResult({"scene_digest": tour["scene_digest"], "frames": frames})


def label_stage(
    settings: LabelSettings,
    options: SceneOptions,
    overwrite: bool,
    model: ModelSettings | None = None,
) -> Stage:
    fixed = asdict(settings) | asdict(options)
    fixed["model"] = model and model.model
    scope, backend = {"scale": fixed.pop("scale")}, fixed.pop("backend")
    runs_model = fixed.pop("device") != "cpu"
    work = partial(_label, settings, model, options, overwrite)
    return Stage("label", work, fixed, scope, backend, runs_model, pays_tokens=bool(model))


def _label(
    settings: LabelSettings,
    model: ModelSettings | None,
    options: SceneOptions,
    overwrite: bool,
    unit: WorkUnit,
    models: ModelPool,
) -> UnitResult:
    from scenebench.annotate.label import label

    assert unit.source and unit.out
    call = partial(label, unit.source, unit.out, settings, model=model, options=options)
    resume_or_replace(partial(call, progress=unit.progress, _models=models), overwrite)
    return UnitResult({"scene_digest": read_json(unit.out / "label.json")["scene_digest"]})


def describe_stage(
    settings: DescribeSettings, options: SceneOptions, overwrite: bool, model: ModelSettings
) -> Stage:
    fixed = asdict(settings) | model.record() | asdict(options)
    scope = {name: fixed.pop(name) for name in ("stages", "only")}
    backend = fixed.pop("backend")
    fixed |= prompt_digests("describe", fixed.pop("prompts"))
    work = partial(_describe, settings, model, options, overwrite)
    return Stage("describe", work, fixed, scope, backend, runs_on_worker(model), pays_tokens=True)


def _describe(
    settings: DescribeSettings,
    model: ModelSettings,
    options: SceneOptions,
    overwrite: bool,
    unit: WorkUnit,
    models: ModelPool,
) -> UnitResult:
    from scenebench.annotate.describe import describe

    assert unit.source and unit.out
    call = partial(describe, unit.source, model, unit.out, settings=settings, options=options)
    failed = resume_or_replace(partial(call, _models=models), overwrite).failed
    return UnitResult(
        {"scene_digest": read_json(unit.out / "describe.json")["scene_digest"]},
        f"{failed} requests failed, with the errors in {unit.out / 'replies'}." if failed else None,
    )


@dataclass(frozen=True)
class Annotator:
    """A stage that has a model turn each scene into a richer one."""

    settings: type  # the dataclass that its section of an experiment's file fills
    stage: Callable[..., Stage]  # of the settings, the options, `overwrite` and any `model`
    estimate: Callable[[Any, Scenes], estimates.CostEstimate]
    folder: str
    needs_model: bool = True  # a language model, that is


ANNOTATORS = {
    "label": Annotator(LabelSettings, label_stage, estimates.labelling, "labelled", False),
    "describe": Annotator(DescribeSettings, describe_stage, estimates.describing, "described"),
}
"""By their key in an experiment's file. They run in this order, before the tours."""


def resume_or_replace(call: Callable[..., T], overwrite: bool) -> T:
    """Resume with `call`, and pass it `overwrite` only if it would refuse the earlier results."""
    try:
        return call(overwrite=False)
    except OutputExistsError:
        if not overwrite:
            raise
    return call(overwrite=True)


def prompt_digests(kind: str, folder: Path | None) -> dict[str, str]:
    names = sorted(path.stem for path in SHIPPED.glob(f"{kind}*.txt"))
    return {f"{name}_prompt_digest": load_prompt(name, folder).digest for name in names}


@dataclass(frozen=True)
class QuestionJob:
    settings: QuestionSettings
    files: WordFiles
    model: ModelSettings | None


def candidates_stage(job: QuestionJob, out: Path) -> Stage:
    model, fixed = job.model, asdict(job.settings)
    prompts = fixed.pop("prompts")
    for name in [name for name in ("mix", "preset") if fixed[name] is None]:
        del fixed[name]  # so that stored stages that name neither count as finished
    fixed |= {
        f"{name}_code_digest": plugin_digest(name) for name in job.settings.named if is_plugin(name)
    }
    fixed |= {f"{name}_digest": _digest(path) for name, path in asdict(job.files).items()}
    fixed |= model.record() | prompt_digests("questions", prompts) if model else {"model": None}
    if model:
        job = replace(job, model=replace(model, cache=model.cache or _cache_of(out)))
    work, on_worker = partial(_propose, job), runs_on_worker(model)
    return Stage(f"{out.stem}-drafts", work, fixed, runs_model=on_worker, pays_tokens=bool(model))


def questions_on_workers(
    runner: Runner, tours: Scenes, out: Path, job: QuestionJob, *, keeps_edits: bool = False
) -> dict[str, Any]:
    """Write `out` from the tours that allow it, and return the counts by type if it was written.

    Answers are balanced over the whole set, which one worker has to do. So all the workers first
    write each scene's questions alone. That pays for the model's replies, which the balancing then
    finds on disk, and weeds out the scenes that would stop it.

    With `keeps_edits`, a set that was edited is replaced only if its tours or settings change.
    """
    proposing, sound = candidates_stage(job, out), list(tours)
    if not runner.here:
        proposed = runner.run(proposing, [WorkUnit(name, tour) for name, tour in tours.items()])
        if proposed.held or not (sound := proposed.done):
            return {}

    # A scene's questions depend on the scenes before it. One that joins late therefore goes last,
    # and the questions that may have been answered already stay as they are.
    state = StageState(runner.out, out.stem)
    earlier = state.read_plan().get("scope", {}).get("tours", []) if out.exists() else []
    place = {name: index for index, (name, _) in enumerate(earlier)}
    names = sorted(sound, key=lambda name: place.get(name, len(place)))
    scope = {"tours": [(name, stamp(WorkUnit(name, tours[name]))) for name in names]}

    record = state.read("all")
    is_as_written = record is not None and record.facts.get("digest") == _digest(out)
    overwrite = runner.overwrite or (is_as_written and place.keys() <= set(names))
    if not out.exists() or (runner.overwrite and not (is_as_written or keeps_edits)):
        state.reopen("all")
    work = partial(_balance, job, [tours[name] for name in names], out, overwrite)
    balancing = replace(proposing, name=out.stem, work=work, scope=scope, pays_tokens=False)
    outcome = runner.run(balancing, [WorkUnit("all")])
    remove_partial_files(_cache_of(out))
    for partial_file in out.parent.glob(f".*{out.stem}.*.partial{out.suffix}"):
        partial_file.unlink()
    record = state.read("all")
    return dict(record.facts["yield"]) if record and outcome.complete else {}


def _propose(job: QuestionJob, unit: WorkUnit, models: ModelPool) -> UnitResult:
    assert unit.source
    if job.settings.named == ["what_changed"]:
        return UnitResult()  # which no scene gives alone
    if not job.model:  # nothing is kept, and the usual amount shows whether the scene will do
        job = replace(job, settings=replace(job.settings, amount=min(1, job.settings.amount)))
    with tempfile.TemporaryDirectory() as scratch:
        proposed = _balance(job, [unit.source], Path(scratch, "q.jsonl"), False, unit, models)
    return UnitResult(unfinished=proposed.unfinished)


def _balance(
    job: QuestionJob,
    tours: list[Path],
    out: Path,
    overwrite: bool,
    unit: WorkUnit,
    models: ModelPool,
) -> UnitResult:
    from scenebench.qa_gen.generate import generate_questions

    written = generate_questions(
        tours,
        out,
        job.settings,
        model=job.model,
        files=job.files,
        overwrite=overwrite,
        progress=unit.progress,
        _models=models,
    )
    unfinished = f"{written.failed} requests to the model failed." if written.failed else None
    return UnitResult({"digest": _digest(out), "yield": written.summary()}, unfinished)


def _cache_of(out: Path) -> Path:
    return out.with_suffix(".cache")


def _digest(path: Path | None) -> str | None:
    return bytes_digest(read_bytes(path)) if path and path.exists() else None


@dataclass(frozen=True)
class RunSpec:
    """One agent with one model and seed."""

    agent: AgentSettings
    model: ModelSettings  # with no name, for a baseline
    limit: int | None = None
    verified_only: bool = False


@locks_out()
def evaluate_on_workers(
    runner: Runner, questions: Path, out: Path, spec: RunSpec, name: str = "eval"
) -> RunSummary:
    """As `evaluate`, with each scene's questions answered by one of the runner's workers."""
    settings = RunSettings(spec.limit, verified_only=spec.verified_only)
    prepare = partial(PendingRun, questions, out, spec.agent, spec.model, settings)
    run, model = (
        resume_or_replace(prepare, runner.overwrite),
        spec.model if spec.model.model else None,
    )
    stage = Stage(
        name,
        partial(_answer, out, spec.agent, spec.model),
        backend=spec.agent.backend if run.agent.needs_scene else "cpu",
        runs_model=runs_on_worker(model),
        pays_tokens=model is not None,
    )
    units = [WorkUnit(_name_of(samples), payload=samples) for samples in by_scene(run.left)]
    if len({unit.name for unit in units}) < len(units):
        units = [replace(unit, name=f"{unit.name}-{n}") for n, unit in enumerate(units)]
    with run.started():
        for unit in units:
            StageState(runner.out, name).reopen(unit.name)
        if units:
            runner.run(stage, units, run.tokens_used)
    remove_partial_files(out)
    return run.summary


def _name_of(items: Sequence[EvalSample]) -> str:
    task = items[0].task
    if task.tour:
        return task.tour.name
    if task.video:
        is_of_tour = task.video.name in (VIDEO, OVERLAY_VIDEO)
        return task.video.parent.parent.name if is_of_tour else task.video.stem
    return f"questions-{json_digest(task.id)[:8]}"


def _answer(
    out: Path, agent: AgentSettings, model: ModelSettings, unit: WorkUnit, models: ModelPool
) -> UnitResult:
    store = RunStore(out)
    if left := [sample for sample in unit.payload if not store.finished(sample.task.id)]:
        Answerer(out, agent, model, models).answer([left])
    if not (missing := [sample.task.id for sample in left if not store.finished(sample.task.id)]):
        return UnitResult()
    reply = store.newest(missing[0])
    return UnitResult(unfinished=f"{len(missing)} questions have no reply. {reply and reply.error}")


def judge_runs(runner: Runner, runs: dict[str, Path], judge: ModelSettings) -> None:
    """Have the judge mark each run. A run is one unit, since its marks are one file."""
    stage = Stage(
        "judge",
        partial(_judge, judge),
        scope=judge.record() | prompt_digests("judge", None),
        runs_model=runs_on_worker(judge),
        pays_tokens=True,
    )
    state, units = StageState(runner.out, stage.name), []
    for name, run in runs.items():
        units.append(WorkUnit(name, payload=run))
        if (record := state.read(name)) and record.facts != _judged(run):
            state.reopen(name)
    runner.run(stage, units)


def _judge(judge: ModelSettings, unit: WorkUnit, models: ModelPool) -> UnitResult:
    from scenebench.scoring.score import score

    scores = score(unit.payload, ScoreSettings(meteor="stems"), judge=judge, _models=models)
    remove_partial_files(unit.payload)
    unfinished = f"The judge has given no mark to {scores.unjudged:,} text answers."
    return UnitResult(_judged(unit.payload), unfinished if scores.unjudged else None)


def _judged(run: Path) -> dict[str, str]:
    """Return the replies by their contents, as they are written anew whenever a run is resumed."""
    with (run / REPLIES_FILE).open("rb") as replies:
        digest = hashlib.file_digest(replies, "sha256").hexdigest()[:16]
    judged = {"replies_digest": digest, "marks": stamp(WorkUnit("", run / "replies.judge.jsonl"))}
    verdicts = verdicts_path(open_run(run).questions)  # which may have changed a key
    return judged | ({"verdicts": stamp(WorkUnit("", verdicts))} if verdicts.exists() else {})
