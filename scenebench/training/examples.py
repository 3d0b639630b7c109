"""Training examples, their order, and their frozen features on disk."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.torch import save_file

from scenebench.agents.inputs import EvalSample, by_scene, load_samples
from scenebench.agents.registry import Agent
from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.core.geometry import Int64
from scenebench.core.questions import Question, Reply, exchange
from scenebench.models.checkpoints import read_tensors
from scenebench.models.geothinker.inputs import FrozenEncoders, ImageFeatures
from scenebench.training.settings import TuningSettings


@dataclass(frozen=True)
class Example:
    id: str
    media: str  # the name of its pictures' features
    prompt: str
    reply: str


def examples_of(question: Question, media: str) -> list[Example]:
    """Return the question as eval asks it and, if it has reasoning, as the exports do."""
    forms = dict.fromkeys([exchange(replace(question, reasoning=())), exchange(question)])
    return [Example(question.id, media, prompt, reply) for prompt, reply in forms]


def step_examples(
    examples: Sequence[Example], step: int, settings: TuningSettings
) -> list[Example]:
    """One shuffled pass follows another. The step alone decides, so there is no state to save."""
    count, first = len(examples), step * settings.batch
    places = (divmod(place, count) for place in range(first, first + settings.batch))
    return [examples[_order(count, settings.seed, epoch)[nth]] for epoch, nth in places]


@functools.lru_cache(2)
def _order(count: int, seed: int, epoch: int) -> Int64:
    return np.random.default_rng([seed, epoch]).permutation(count)


class FeatureCache:
    def __init__(self, folder: Path, made_by: object) -> None:
        """`made_by` is any JSON that names the models and how they are shown pictures."""
        self._folder, self._prefix = folder.expanduser(), json_digest(made_by)

    def missing(self, media: Mapping[str, EvalSample]) -> dict[str, EvalSample]:
        return {name: item for name, item in media.items() if not self._path(name).exists()}

    def fill(
        self,
        media: Mapping[str, EvalSample],
        agent: Agent,
        encoders: FrozenEncoders,
        advance: Callable[[], None],
    ) -> None:
        """Compute the missing features, from the very pictures that eval would send."""
        names = {item.task.id: name for name, item in media.items()}
        for scene in by_scene(media.values()):
            for loaded in load_samples(scene, agent):
                if isinstance(loaded, Reply):
                    raise SceneBenchError(str(loaded.error))
                tensors = {
                    f"{number}.{part}": tensor.contiguous().cpu().clone()
                    for number, image in enumerate(encoders.look(loaded.footage.pictures))
                    for part, tensor in vars(image).items()
                    if tensor is not None
                }
                with atomic_path(self._path(names[loaded.sample.task.id])) as partial:
                    save_file(tensors, partial)
                advance()

    def image_features(self, name: str) -> list[ImageFeatures]:
        tensors = read_tensors([self._path(name)])
        return [
            ImageFeatures(
                tensors[f"{n}.marks"], tensors[f"{n}.tokens"], tensors.get(f"{n}.geometry")
            )
            for n in range(sum(key.endswith(".marks") for key in tensors))
        ]

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._prefix}-{name}.safetensors"
