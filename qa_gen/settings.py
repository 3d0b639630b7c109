"""A question set's settings and types. Nothing heavy is imported, because --help reads it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, cast

import tyro

from scenebench.core.errors import SceneBenchError, suggestion
from scenebench.core.plugins import is_plugin, name_of
from scenebench.core.settings import check_choice, check_range, coerce_fields


@dataclass(frozen=True)
class QuestionType:
    function: str  # MODULE:NAME in `qa_gen.types`, a name in `qa_gen.camera`, or a plug-in
    family: str = "spatial"
    per_scene: int = 20  # the most questions
    needs_up: bool = True  # its keys are wrong if the scene is taken the wrong way up
    needs_scale: bool = False
    relates: bool = False  # its objects' rooms must be joined by frames of the video
    withholds: bool = False  # later types may not name what it asks about
    takes_marks: bool = True  # it may refer to an object by marking it in a picture


_relation = partial(QuestionType, relates=True)
_camera = partial(QuestionType, family="camera", per_scene=40)

QUESTION_TYPES = {
    "existence": QuestionType("objects:existence", "existence", 24, False, withholds=True),
    "object_count": QuestionType("objects:object_count", "spatial", 10, False, withholds=True),
    "room_connection": QuestionType("rooms:room_connection", per_scene=4, withholds=True),
    "room_size": QuestionType("rooms:room_size", per_scene=4, needs_scale=True),
    "which_room": QuestionType("rooms:which_room", per_scene=12, needs_up=False),
    "route_planning": _relation("rooms:route_planning", per_scene=44),
    "object_size": QuestionType("objects:object_size", "spatial", 12, False, needs_scale=True),
    "fit": QuestionType("objects:fit", per_scene=20),
    "reach": QuestionType("objects:reach", per_scene=10, needs_scale=True),
    "absolute_distance": _relation("relations:absolute_distance", "spatial", 44, False, True),
    "relative_distance": _relation("relations:relative_distance", "spatial", 44, False),
    "relative_direction": _relation("relations:relative_direction", per_scene=44),
    "appearance_order": QuestionType("frames:appearance_order", "spatial", 44, False),
    "camera_object_distance": _relation(
        "frames:camera_object_distance", "spatial", 34, False, True
    ),
    "camera_object_direction": _relation("frames:camera_object_direction", per_scene=42),
    "viewpoint": _relation("frames:viewpoint", per_scene=40),
    "pointing": QuestionType("frames:pointing", per_scene=28, needs_up=False, takes_marks=False),
    "reasoning": _relation("reasoning:reasoning", "reasoning", 72, takes_marks=False),
    "what_changed": QuestionType("changes:what_changed", "change", 12, needs_up=False),
}

CAMERA_TYPES = {
    "camera_turn": _camera("motion:camera_turn"),
    "camera_move": _camera("motion:camera_move"),
    "camera_distance": _camera("motion:camera_distance", needs_up=False, needs_scale=True),
    "frame_order": _camera("walks:frame_order", per_scene=50),
    "place_direction": _camera("walks:place_direction", per_scene=50),
    "been_here": _camera("walks:been_here"),
    "route_map": _camera("walks:route_map", per_scene=50),
    "distance_walked": _camera("walks:distance_walked", needs_up=False, needs_scale=True),
    "point_direction": _camera("points:point_direction"),
    "same_point": _camera("points:same_point", needs_up=False),
    "nearer_point": _camera("points:nearer_point", needs_up=False),
    "higher_point": _camera("points:higher_point"),
    "point_distance": _camera("points:point_distance", needs_up=False, needs_scale=True),
}
"""Those that need no labels."""

_SHIPPED = QUESTION_TYPES | CAMERA_TYPES
_GROUPS = {
    family: [name for name, spec in _SHIPPED.items() if family in (spec.family, "all")]
    for family in ("spatial", "camera", "all")
}
_NAMES = (*_SHIPPED, *_GROUPS)
_TYPES_HELP = (
    f"Any of {', '.join(_NAMES)}; or your own FILE.py:FUNCTION. By default, those about objects, "
    "and the camera family where a scene has none or only those that a detector found."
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
    mix: tuple[str, ...] | None = None
    """In place of --types: the types in proportion, as in object_size=1 reasoning=3."""
    preset: Literal["training"] | None = None
    """training keeps every key right, but also asks what could be guessed."""

    def __post_init__(self) -> None:
        if isinstance(mix := cast(object, self.mix), Mapping):
            object.__setattr__(self, "mix", [f"{name_of(k)}={share}" for k, share in mix.items()])
        coerce_fields(self)
        object.__setattr__(self, "types", tuple(map(name_of, self.types)))
        if self.mix and self.types:
            raise SceneBenchError("--mix names the types itself. Leave out --types.")
        for name in (*self.types, *self._shares):
            if not (name in _NAMES or is_plugin(name)):
                remedy = suggestion(name, [*_NAMES, "FILE.py:FUNCTION"])
                raise SceneBenchError(f"{name!r} is not a type of question. {remedy}")
        if self.preset is not None:
            check_choice("preset", self.preset, ["training"])
        for name in ("frames", "model_requests", "model_frames"):
            check_range(name, getattr(self, name), 1)
        if not 0 < self.amount <= 20:
            raise SceneBenchError(f"--amount is {self.amount}. Make it above 0 and at most 20.")

    @property
    def is_benchmark(self) -> bool:
        """Whether what could be guessed, or read from another question, is left out."""
        return self.preset != "training"

    @property
    def named(self) -> list[str]:
        """The types and plug-ins that were asked for; none for the default."""
        return [name for given in (*self.types, *self._shares) for name in _members(given)]

    def quotas(self, types: Mapping[str, QuestionType]) -> dict[str, float]:
        """Return the most questions of each type for one scene, at an amount of 1."""
        usual: dict[str, float] = {name: spec.per_scene for name, spec in types.items()}
        quotas = dict.fromkeys(usual, 0.0)
        for given, share in self._shares.items():
            members = [name.rpartition(":")[2] for name in _members(given)]
            for name in members:
                quotas[name] += share * usual[name] / sum(map(usual.__getitem__, members))
        scale = sum(usual.values()) / (sum(quotas.values()) or 1)
        return {name: scale * quota for name, quota in quotas.items()} if self.mix else usual

    @property
    def _shares(self) -> dict[str, float]:
        return dict(map(_share, self.mix or ()))


def _members(name: str) -> list[str]:
    return _GROUPS.get(name, [name])


def _share(entry: str) -> tuple[str, float]:
    name, _, number = str(entry).rpartition("=")
    with suppress(ValueError):
        if name and 0 < float(number) < math.inf:
            return name, float(number)
    raise SceneBenchError(f"--mix cannot be {entry}. Give TYPE=SHARE, with a share above 0.")
