"""A question set's settings and types. Nothing heavy is imported, because --help reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from scenebench.core.errors import SceneBenchError, suggestion
from scenebench.core.plugins import is_plugin, name_of
from scenebench.core.settings import check_range, coerce_fields


@dataclass(frozen=True)
class QuestionType:
    function: str  # MODULE:NAME in `qa_gen.types`, or a plug-in
    family: str = "spatial"
    per_scene: int = 20  # the most questions
    needs_up: bool = True  # its keys are wrong if the scene is taken the wrong way up
    needs_scale: bool = False  # for a camera type; the others check each question


QUESTION_TYPES = {
    "existence": QuestionType("objects:existence", "existence", 30, needs_up=False),
    "object_size": QuestionType("objects:object_size", "spatial", 12, needs_up=False),
    "object_count": QuestionType("objects:object_count", "spatial", 14, needs_up=False),
    "absolute_distance": QuestionType("relations:absolute_distance", "spatial", 22, needs_up=False),
    "relative_distance": QuestionType("relations:relative_distance", "spatial", 20, needs_up=False),
    "relative_direction": QuestionType("relations:relative_direction", "spatial", 24),
    "reasoning": QuestionType("reasoning:reasoning", "reasoning", 1000),
}


CAMERA_TYPES = {
    name: QuestionType(name, "camera", 60, needs_up, needs_scale)
    for name, needs_up, needs_scale in (
        ("camera_turn", True, False),
        ("camera_move", True, False),
        ("point_direction", True, False),
        ("frame_order", True, False),
        ("same_point", False, False),
        ("nearer_point", False, False),
        ("higher_point", True, False),
        ("camera_distance", False, True),
        ("point_distance", False, True),
    )
}
"""Those that need no labels. Their functions are in `qa_gen.camera.types`."""

_NAMES = (*QUESTION_TYPES, *CAMERA_TYPES, "camera", "all")
_TYPES_HELP = (
    f"Any of {', '.join(_NAMES)}; or your own FILE.py:FUNCTION. By default, those about objects, "
    "or the camera family where a scene has none."
)


@dataclass(frozen=True)
class WordFiles:
    """Files of your own in place of those in configs/."""

    vocabulary: Path | None = None
    """Synonyms and broader categories to add to the default vocabulary."""
    words: Path | None = None
    """An edited copy of question_words.yaml."""
    reasoning_types: Path | None = None
    """An edited copy of reasoning_types.yaml."""

    def __post_init__(self) -> None:
        coerce_fields(self)


@dataclass(frozen=True)
class QuestionSettings:
    """What to ask."""

    seed: int = 0
    """The same tours, in the same order, and the same seed give the same questions."""
    frames: int | None = None
    """Ask only what this many evenly sampled frames show, such as 16, 32 or 64."""
    video: Literal["auto", "native", "mid", "flying", "floor"] = "auto"
    """Which of a tour's videos. auto is the first of these that it has."""
    types: Annotated[tuple[str, ...], tyro.conf.arg(help=_TYPES_HELP)] = ()
    amount: float = 1.0
    """Scales the most questions of each type to ask of one scene."""
    prompts: Path | None = None
    """With --model: a folder of edited prompts."""
    model_requests: int = 24
    """With --model: the most requests for each scene by each of its four writers."""
    model_frames: int = 16
    """With --model: how many frames the reasoning writer is shown."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        object.__setattr__(self, "types", tuple(map(name_of, self.types)))
        for name in self.types:
            if not (name in _NAMES or is_plugin(name)):
                remedy = suggestion(name, [*_NAMES, "FILE.py:FUNCTION"])
                raise SceneBenchError(f"{name!r} is not a type of question. {remedy}")
        for name in ("frames", "model_requests", "model_frames"):
            check_range(name, getattr(self, name), 1)
        if not 0 < self.amount <= 20:
            raise SceneBenchError(f"--amount is {self.amount}. Make it above 0 and at most 20.")

    def camera_types(self, *, has_objects: bool) -> list[str]:
        """Return the camera types to ask of a scene."""
        is_every = {"camera", "all"} & set(self.types) or not (self.types or has_objects)
        return [name for name in CAMERA_TYPES if is_every or name in self.types]

    @property
    def asks_about_objects(self) -> bool:
        return not self.types or not {*self.types} <= {"camera", *CAMERA_TYPES}
