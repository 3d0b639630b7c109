"""An experiment, and the YAML file that describes one."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from scenebench.agents.registry import AGENTS
from scenebench.agents.settings import AgentSettings
from scenebench.configs import preset_path
from scenebench.core.errors import file_error, suggestion
from scenebench.core.plugins import is_plugin
from scenebench.core.settings import coerce_fields
from scenebench.export.settings import FORMATS, ExportSettings
from scenebench.io.documents import read_yaml
from scenebench.io.records import Count, known_fields, parse, parse_settings, path_from, place_in
from scenebench.io.settings import SceneOptions
from scenebench.io.spelling import is_blank, match_keys, shown
from scenebench.jobs.set_stages import TUNED, FineTuning, export_folder
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.stages import ANNOTATORS, Generation, QuestionJob, RunSpec
from scenebench.models.providers import PROVIDERS
from scenebench.models.serving import ServedModel
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.settings import QuestionSettings, WordFiles
from scenebench.tours.settings import TourSettings, read_preset
from scenebench.training.settings import TuningResources, TuningSettings

_KEYS = (
    *("out", "scenes", "generate", "scene_options", "models", *ANNOTATORS, "tours", "questions"),
    *("export", "train", "eval", "judge", "notes", "batch"),
)
_HOLDOUT = 0.2
T = TypeVar("T")
Models = Mapping[str, ModelSettings]


@dataclass(frozen=True)
class Experiment:
    """Stages to run over scenes. It ends at the last that it names."""

    out: Path
    scenes: tuple[Path, ...] = ()  # scenes, datasets' roots and list files
    generation: Generation | None = None
    options: SceneOptions = field(default_factory=SceneOptions)
    annotators: Mapping[str, tuple[Any, ModelSettings | None]] = field(default_factory=dict)
    tours: TourSettings = field(default_factory=TourSettings)
    questions: QuestionJob | None = None
    runs: Mapping[str, RunSpec] = field(default_factory=dict)  # by the name of the run's folder
    judge: ModelSettings | None = None
    notes: tuple[str, ...] = ()  # for the top of the report
    batch: BatchSettings = field(default_factory=BatchSettings)
    exports: Mapping[str, ExportSettings] = field(default_factory=dict)  # by format
    tuning: FineTuning | None = None  # with it, every run answers the held-out scenes alone

    def __post_init__(self) -> None:
        coerce_fields(self)
        object.__setattr__(self, "scenes", tuple(map(Path, self.scenes)))


def read_experiment(name_or_path: str | Path) -> Experiment:
    """Read a preset, or an experiment's YAML file. Nothing need be installed for what it names."""
    path = preset_path("experiments", name_or_path)
    file = known_fields(read_yaml(path), _KEYS, path)

    def section(key: str, kind: type[T]) -> T:
        return parse_settings(kind, file.get(key), path, key)

    named = parse(dict[str, Any], file.get("models") or {}, path, "models")
    models = {name: _model(path, name, written, {}) for name, written in named.items()}
    tuning = None
    if "train" in file:
        if TUNED in models:
            raise file_error(path, f'"train" makes the model {TUNED}', "Rename yours.")
        tuning, models[TUNED] = _tuning(path, file["train"], models)
    exports = _exports(path, file.get("export"))
    runs: dict[str, RunSpec] = {}
    for block in filter(None, _listed(file.get("eval"))):
        for name, spec in _runs(path, block, models):
            if runs.setdefault(name, spec) is not spec:
                raise file_error(
                    path, f"two runs would be named {name}", 'Give one agent a "name".'
                )
    if tuning and runs and not tuning.settings.holdout:
        cause = "with no scene held out, the runs would be of what the model was trained on"
        raise file_error(place_in(path, "train"), cause, 'Give "holdout" a share above 0.')
    out, scenes = file.get("out"), parse(list[Path], _listed(file.get("scenes")), path, "scenes")
    return Experiment(
        out=path_from(path, parse(Path, out, path, "out"))
        if out
        else Path("experiments", path.stem),
        scenes=tuple(path_from(path, name) for name in scenes),
        generation=section("generate", Generation)
        if file.get("generate") not in (None, "")
        else None,
        options=section("scene_options", SceneOptions),
        annotators={
            key: _annotator(path, key, file[key], models) for key in ANNOTATORS if key in file
        },
        tours=_tours(path, file.get("tours")),
        questions=_questions(path, file.get("questions"), models)
        if runs or tuning or exports or "questions" in file
        else None,
        runs=runs,
        judge=_model(path, "judge", file["judge"], models) if file.get("judge") else None,
        notes=tuple(" ".join(str(note).split()) for note in _listed(file.get("notes"))),
        batch=section("batch", BatchSettings),
        exports=exports,
        tuning=tuning,
    )


def _listed(value: object) -> list[Any]:
    """Return a list, or one item written without brackets."""
    return value if isinstance(value, list) else [] if is_blank(value) else [value]


def _field(written: object, key: str) -> Any:
    return match_keys(written, [key]).get(key) if isinstance(written, dict) else None


def _names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _annotator(
    path: Path, key: str, written: object, models: Models
) -> tuple[Any, ModelSettings | None]:
    annotator = ANNOTATORS[key]
    settings: Any = parse_settings(annotator.settings, written, path, key, others=["model"])
    if hasattr(settings, "detector"):
        settings = replace(settings, detector=_beside(path, settings.detector))
    if not (annotator.needs_model or _field(written, "model")):
        return settings, None
    return settings, _model(path, "model", _required(path, key, written, "model"), models)


def _model(path: Path, key: str, written: object, models: Models) -> ModelSettings:
    """Read a name from `models`, provider/name, or a model's settings written in place."""
    if isinstance(written, str) and written in models:
        if models[written].model == TUNED and key != "models":
            raise file_error(place_in(path, key), f"{TUNED} is only evaluated", "Name another.")
        return models[written]
    fields = {"model": written} if isinstance(written, str) else written
    model = parse_settings(ServedModel, fields, path, key)
    provider, _, name = model.model.partition("/")
    if not (is_plugin(model.model) or (provider in PROVIDERS and name)):
        known = [*models, *(f"{provider}/{name or 'NAME'}" for provider in PROVIDERS)]
        cause = f"{shown(model.model)} is not a model"
        raise file_error(place_in(path, key), cause, suggestion(model.model, known))
    return replace(model, model=_beside(path, model.model))


def _beside(path: Path, name: str) -> str:
    """Return a name unchanged, except that a plug-in's file is found from the YAML file."""
    source, _, attribute = name.rpartition(":")
    return f"{path_from(path, source).resolve()}:{attribute}" if source.endswith(".py") else name


def _tours(path: Path, written: object) -> TourSettings:
    base = None
    if preset := _field(written, "preset"):
        own = path_from(path, parse(str, preset, path, "tours", "preset"))
        base = read_preset(own if own.is_file() else preset)
    return parse_settings(TourSettings, written, path, "tours", others=["preset"], base=base)


def _questions(path: Path, written: object, models: Models) -> QuestionJob:
    def read(kind: type[T], other: type) -> T:
        return parse_settings(kind, written, path, "questions", others=["model", *_names(other)])

    settings, model = read(QuestionSettings, WordFiles), _field(written, "model")
    return QuestionJob(
        replace(settings, types=tuple(_beside(path, name) for name in settings.types)),
        read(WordFiles, QuestionSettings),
        _model(path, "model", model, models) if model else None,
    )


def _required(path: Path, section: str, written: object, key: str) -> Any:
    if not (value := _field(written, key)):
        raise file_error(place_in(path, section), f'"{key}" is missing', "Add it.")
    return value


def _exports(path: Path, written: object) -> dict[str, ExportSettings]:
    exports: dict[str, ExportSettings] = {}
    for value in _listed(written):
        fields, place = (
            {"format": value} if isinstance(value, str) else value,
            place_in(path, "export"),
        )
        settings = parse_settings(ExportSettings, fields, path, "export", others=["format"])
        format = _beside(path, str(_required(path, "export", fields, "format")))
        if not (format in FORMATS or is_plugin(format)):
            raise file_error(place, f"{format!r} is not a format", suggestion(format, FORMATS))
        if export_folder(format) in map(export_folder, exports):
            raise file_error(place, f"{format} is named twice", "Leave one out.")
        exports[format] = settings
    return exports


def _tuning(path: Path, written: object, models: Models) -> tuple[FineTuning, ModelSettings]:
    """Return the training, and its result's settings, which are those of the model before it."""

    def read(base: T, other: type) -> T:
        others = ["model", "geometry", *_names(other)]
        return parse_settings(type(base), written, path, "train", others=others, base=base)

    settings = read(TuningSettings(holdout=_HOLDOUT), TuningResources)
    resources = read(TuningResources(), TuningSettings)
    model = _model(path, "train", _required(path, "train", written, "model"), models)
    if not model.model.startswith("hf/"):
        cause = f"{model.model} cannot be trained here"
        raise file_error(place_in(path, "train"), cause, "Give hf/ID or hf/FOLDER.")
    geometry = str(_required(path, "train", written, "geometry"))
    return FineTuning(model.model, geometry, settings, resources), replace(model, model=TUNED)


def _runs(path: Path, written: object, models: Models) -> Iterator[tuple[str, RunSpec]]:
    """Yield each agent with each model and each seed. A baseline takes no model."""
    block, place = (
        known_fields(written, ("agents", "models", "seeds", "limit"), path, "eval"),
        place_in(path, "eval"),
    )
    limit = parse(Count, block.get("limit") or 0, path, "eval", "limit") or None
    seeds: list[int | None] = [
        *parse(list[Count], _listed(block.get("seeds")), path, "eval", "seeds")
    ]
    chosen = {}
    for value in _listed(block.get("models")):
        model = _model(path, "models", value, models)
        chosen[value if isinstance(value, str) and value in models else _short(model.model)] = model
    if not (agents := _listed(block.get("agents"))):
        raise file_error(place, '"agents" is missing', "Add it.")
    for value in agents:
        fields = {"agent": value} if isinstance(value, str) else value
        agent = parse_settings(AgentSettings, fields, path, "agents", others=["name"])
        name, is_own = str(_field(fields, "name") or _short(agent.agent)), is_plugin(agent.agent)
        if not (is_own or agent.agent in AGENTS):
            raise file_error(
                place, f"{agent.agent!r} is not an agent", suggestion(agent.agent, AGENTS)
            )
        asks_no_model = not chosen if is_own else AGENTS[agent.agent].is_baseline
        if not (asks_no_model or chosen):
            raise file_error(place, f"the agent {name} needs a model", 'Add "models".')
        agent = replace(agent, agent=_beside(path, agent.agent))
        for model_name, model in ({"": ModelSettings()} if asks_no_model else chosen).items():
            for seed in seeds or [model.seed]:
                words = filter(None, [name, model_name, "" if seed is None else f"seed{seed}"])
                folder = re.sub(r"[^\w.+-]+", "_", "-".join(words)).lstrip(".")
                yield folder, RunSpec(agent, replace(model, seed=seed), limit)


def _short(name: str) -> str:
    return name.rpartition(":")[2] if is_plugin(name) else name.rstrip("/").rpartition("/")[2]
