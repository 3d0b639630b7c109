"""A training's inputs, settled before a model is loaded, and the folder that it writes."""

import functools
import hashlib
import math
import shutil
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.agents.inputs import EvalSample, samples_for
from scenebench.agents.registry import Agent, open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import relative_path, write_json
from scenebench.core.outputs import earlier_record
from scenebench.core.questions import Question, scene_of
from scenebench.io.csv import write_csv_file
from scenebench.io.questions import write_questions
from scenebench.models.geothinker.card import (
    CARD_FILE,
    NONE,
    RENDERED,
    Card,
    geometry_named,
    read_card,
)
from scenebench.models.geothinker.weights import FUSION_FILE, PROCESSOR_FILES
from scenebench.models.hub import local_folder, weights_version
from scenebench.models.providers import PROVIDERS
from scenebench.renderers.options import Backend
from scenebench.training.examples import Example, examples_of
from scenebench.training.settings import TuningSettings
from scenebench.training.split import split_questions

FORMAT = "scenebench.training/1"
_IMAGE_SIDE = 512

_RECORD, _LOSSES, _HOLDOUT = "training.json", "losses.csv", "holdout.jsonl"
_MODEL = ("model*.safetensors", "model.safetensors.index.json", "config.json", FUSION_FILE)
_FEATURES = f"features/{'[0-9a-f]' * 16}-*.safetensors"


@dataclass(frozen=True, eq=False)
class TrainingJob:
    questions: Path
    base: str  # a hub id or a folder
    base_card: Card | None
    card: Card  # of the result
    settings: TuningSettings  # with no default left open but the learning rate's
    agent: Agent  # that will evaluate it, and so loads its pictures
    examples: list[Example]
    media: dict[str, EvalSample]  # by name, a question that shows it
    held_out: list[Question]
    record: dict[str, Any]  # what decides the weights


def plan_job(
    questions: Path, model: str, geometry: str, settings: TuningSettings, backend: Backend
) -> TrainingJob:
    base = _base_named(model)
    base_card = read_card(f"hf/{base}")
    card = _card(base, base_card, geometry_named(geometry), settings)
    trained, held_out = split_questions(
        questions, settings, needs_cameras=card.geometry == RENDERED
    )
    for question in trained if card.geometry == RENDERED else ():
        if not question.tour:
            raise SceneBenchError(
                f'{questions}: question {question.id} has no "tour" to render depth from. Add the '
                "tour's folder, or give a vision encoder as --geometry."
            )
    agent = open_agent(AgentSettings("geothinker", frames=settings.frames, backend=backend))
    agent = replace(agent, card=card)
    items = samples_for((question.task() for question in trained), agent, questions)
    if not any(item.task.video or item.task.pictures for item in items) and card.geometry != NONE:
        raise SceneBenchError(f"{questions}: no question has a picture. Use --geometry none.")

    names = _media_names(items, agent)
    examples = [e for pair in zip(trained, names, strict=True) for e in examples_of(*pair)]
    steps = math.ceil(len(examples) / settings.batch) if settings.steps is None else settings.steps
    settings = replace(settings, steps=steps, image_side=card.image_side)
    record = {
        "format": FORMAT,
        "geometry": card.geometry,
        # Which questions that flag lets in shows in their digest.
        "settings": {k: v for k, v in asdict(settings).items() if k != "include_unreviewed"},
        "base_model_digest": weights_version(base),
        "question_set_digest": json_digest([astuple(example) for example in examples]),
    }
    scenes = tuple(sorted({*card.scenes, *map(scene_of, trained)}))
    card = replace(card, scenes=scenes, digest=json_digest(record))
    media = dict(zip(names, items, strict=True))
    return TrainingJob(
        questions, base, base_card, card, settings, agent, examples, media, held_out, record
    )


def _base_named(model: str) -> str:
    if model.partition("/")[0] in PROVIDERS.keys() - {"hf"}:
        raise SceneBenchError(f"{model}: cannot be trained here. Give hf/ID or hf/FOLDER.")
    return model.removeprefix("hf/")


def _card(base: str, earlier: Card | None, geometry: str, settings: TuningSettings) -> Card:
    """Return the new model's card. A checkpoint's fusion fits only its own encoder."""
    if earlier and earlier.geometry != NONE:
        are_vggt = all(name.startswith("vggt/") for name in (geometry, earlier.geometry))
        if geometry != earlier.geometry and not are_vggt:
            raise SceneBenchError(
                f"hf/{base}: already fuses geometry from {earlier.geometry}. Give that as "
                "--geometry, or start from a plain model."
            )
        if settings.fusion_layers:
            raise SceneBenchError(f"hf/{base}: has its layers already. Leave out --fusion-layers.")
    earlier = earlier or Card(NONE, _IMAGE_SIDE)
    side = settings.image_side or earlier.image_side
    return replace(earlier, geometry=geometry, image_side=side, is_released=False)


def _media_names(items: list[EvalSample], agent: Agent) -> list[str]:
    """Digest the files that each question's pictures and depth are made from."""

    @functools.cache
    def poses(path: Path) -> str | None:
        with suppress(OSError):  # reported when the pictures are loaded
            return hashlib.sha256(path.read_bytes()).hexdigest()
        return None

    names = []
    for item in items:
        digests = {name: digest for name, digest in item.digests.items() if name != "question"}
        for name, digest in digests.items():
            if digest is None:
                raise SceneBenchError(
                    f"{item.task.files[name]}: the {name} of question {item.task.id} cannot be "
                    "read. Correct the path, which is relative to the question file."
                )
        video = item.task.video
        cameras = [video and video.with_name("cameras.json")]
        cameras += [picture.with_suffix(".json") for picture in item.task.pictures]
        seen_from = [poses(path) for path in cameras if path and agent.needs_depth]
        names.append(json_digest([digests, seen_from]))
    return names


class TrainingFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.resume_file, self.features = path / "resume.safetensors", path / "features"

    @property
    def is_finished(self) -> bool:
        return (self.path / CARD_FILE).exists()

    def holds(self, job: TrainingJob, *, overwrite: bool) -> bool:
        """Return whether the folder holds this job. Raises if it holds another's results."""
        if (base := local_folder(job.base)) and base.resolve() == self.path.resolve():
            raise SceneBenchError(f"{self.path}: is the model to start from. Choose another --out.")
        if job.questions.resolve() == (self.path / _HOLDOUT).resolve():
            raise SceneBenchError(f"{job.questions}: would be replaced. Choose another --out.")
        record = self.path / _RECORD
        if self.is_finished or self.resume_file.exists():
            return (
                earlier_record(record, job.record, self._results(), overwrite=overwrite) is not None
            )
        earlier_record(record, {"format": FORMAT}, self._results(), overwrite=overwrite)
        return False

    def start(self, job: TrainingJob) -> None:
        for path in self._results():
            path.unlink()
        sources = {"model": f"hf/{job.base}", "questions": relative_path(job.questions, self.path)}
        write_json(self.path / _RECORD, job.record | sources | {"examples": len(job.examples)})
        if job.held_out:
            write_questions(self.path / _HOLDOUT, job.held_out)

    def write_losses(self, history: list[tuple[float, float]]) -> None:
        columns = ("step", "loss", "gates")
        rows = (
            (step, round(loss, 6), round(gates, 6)) for step, (loss, gates) in enumerate(history, 1)
        )
        write_csv_file(
            self.path / _LOSSES, columns, (dict(zip(columns, row, strict=True)) for row in rows)
        )

    def remove_partial_files(self) -> None:
        """What a kill left of a checkpoint or of the final model, both of which are large."""
        for path in self._matching(".resume.*.partial.safetensors"):
            path.unlink()
        for path in self._matching(".partial-*"):
            shutil.rmtree(path)

    def tidy(self, *, keep_features: bool) -> None:
        self.resume_file.unlink(missing_ok=True)
        if not keep_features:
            for path in self._matching(_FEATURES):
                path.unlink()
            with suppress(OSError):  # a user's own files stay
                self.features.rmdir()

    def _results(self) -> list[Path]:
        """Return the card first, so that a folder never claims a model that is half removed."""
        own = (CARD_FILE, self.resume_file.name, _LOSSES, _HOLDOUT)
        return self._matching(*own, *_MODEL, *PROCESSOR_FILES)

    def _matching(self, *patterns: str) -> list[Path]:
        return [path for pattern in patterns for path in self.path.glob(pattern)]
