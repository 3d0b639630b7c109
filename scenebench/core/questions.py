"""Questions and replies, and how a question is put to a model in runs, exports and training."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal

Kind = Literal["yes_no", "choice", "number", "point", "text"]
Answer = str | float | tuple[float, ...] | tuple[str, ...]
"""By kind: "yes" or "no"; a letter; a number; coordinates; a text or several reference texts."""

Outcome = Literal["ok", "refused", "truncated", "failed"]
"""Only `ok` is an answer. A `failed` request leaves a run incomplete."""

NEEDS_REVIEW = "in need of review (see --include-unreviewed)"
"""Why a question is left out of exports, scores and training."""

DIFFICULTIES = ("easy", "medium", "hard")

TWIN_SUFFIX = "-twin"
"""The twin of the scene NAME is NAME-twin."""

_UNIT_NAMES = {"m": "metres", "cm": "centimetres", "m2": "square metres"}

FRAME_BUDGETS = (16, 32, 64)


@dataclass(frozen=True)
class Task:
    """What is asked and what may be looked at. It has no field that could hold the key."""

    id: str
    kind: Kind
    question: str
    options: tuple[str, ...] = ()
    unit: str | None = None
    tour: Path | None = None
    video: Path | None = None
    image: Path | None = None
    images: tuple[Path, ...] = ()

    @property
    def pictures(self) -> tuple[Path, ...]:
        """Its own pictures in the order shown: `image`, then `images`."""
        return (self.image, *self.images) if self.image else self.images

    @property
    def files(self) -> dict[str, Path]:
        """All that it refers to, by names such as "video" and "image 2"."""
        single = {"tour": self.tour, "video": self.video, "image": self.image}
        listed = {f"image {number}": path for number, path in enumerate(self.images, start=1)}
        return {name: path for name, path in single.items() if path} | listed


@dataclass(frozen=True)
class ReasoningStep:
    step: str  # its name, such as "Scene Overview"
    text: str
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    """A question with its key. Its paths are usable as they are, and relative in a file."""

    id: str
    kind: Kind
    question: str
    answer: Answer
    options: tuple[str, ...] = ()
    unit: str | None = None
    scene: str | None = None
    dataset: str | None = None
    tour: Path | None = None
    video: Path | None = None
    image: Path | None = None
    family: str | None = None  # such as spatial or camera; a suite has its own
    type: str | None = None
    objects: tuple[str, ...] = ()  # node ids, in the order in which the question names them
    evidence: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # node id: frames
    frame_budgets: tuple[int, ...] = ()  # numbers of sampled frames that show all the evidence
    attribute_kind: str | None = None
    depth: int | None = None  # in the hierarchy, of the deepest object named
    reasoning: tuple[ReasoningStep, ...] = ()
    source: str | None = None  # "rule", or the model that wrote it
    needs_review: bool = False  # rests on labels that may be incomplete
    extra: Mapping[str, Any] = field(default_factory=dict)  # other fields, kept as written
    images: tuple[Path, ...] = ()  # shown after `image`

    @property
    def pictures(self) -> tuple[Path, ...]:
        """Its own pictures in the order shown: `image`, then `images`."""
        return (self.image, *self.images) if self.image else self.images

    @property
    def difficulty(self) -> str | None:
        """One of `DIFFICULTIES`, for a generated question."""
        return self._text("difficulty")

    @property
    def pair(self) -> str | None:
        """The id that it shares with the same question about its scene's twin."""
        return self._text("pair")

    @property
    def shown_video(self) -> Path | None:
        """The video that goes with it, unless its pictures have all of that which is needed."""
        return None if self.family in ("camera", "change") and self.pictures else self.video

    def task(self) -> Task:
        media = (self.tour, self.shown_video, self.image, self.images)
        return Task(self.id, self.kind, self.question, self.options, self.unit, *media)

    def _text(self, field: str) -> str | None:
        return None if self.extra.get(field) is None else str(self.extra[field])


@dataclass(frozen=True, slots=True)
class Reply:
    id: str
    reply: str
    outcome: Outcome = "ok"
    error: str | None = None
    frames: tuple[int, ...] = ()  # of the question's video, that were sent
    pictures: int = 0  # all that were sent: those frames, and any that were rendered
    input_tokens: int = 0
    output_tokens: int = 0
    steps: tuple[Mapping[str, Any], ...] = ()  # an agent's calls to its model, in order
    extra: Mapping[str, Any] = field(default_factory=dict)  # other fields, kept as written
    cached_tokens: int = 0  # of the input, that the service read from its prompt cache


def question_text(task: Task) -> str:
    """Return the question, with its lettered options."""
    options = zip(ascii_uppercase, task.options, strict=False)
    return "\n".join([task.question, *(f"{letter}. {option}" for letter, option in options)])


def answer_form(task: Task) -> str:
    """Return what the answer should look like, to follow "Answer with"."""
    if task.kind == "number" and task.unit:
        return f"one number, in {_UNIT_NAMES.get(task.unit, task.unit)}"
    return {
        "yes_no": "yes or no",
        "choice": "the letter of one option",
        "number": "one number",
        "point": "the coordinates, as (x, y)",
        "text": "one or two sentences",
    }[task.kind]


def prompt(task: Task) -> str:
    return f"{question_text(task)}\nAnswer with {answer_form(task)}."


def answer_text(question: Question) -> str:
    """Return the key as a perfect reply."""
    answer = question.answer
    if isinstance(answer, str):
        return answer
    if not isinstance(answer, tuple):
        return f"{answer:.10g}"
    if question.kind == "point":
        return f"({', '.join(f'{part:.10g}' for part in answer)})"
    return str(answer[0])


def sample_frames(count: int, budget: int | None) -> tuple[int, ...]:
    """Return the middle frame of each of `budget` equal parts of a video, or every frame.

    A tour ends where it began, so taking both ends would spend two frames on one view.
    """
    if budget is None or budget >= count:
        return tuple(range(count))
    return tuple((2 * part + 1) * count // (2 * budget) for part in range(budget))


def scene_key(name: str) -> str:
    """Return one spelling, whatever the letter case and the way in which accents were typed."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def home_key(name: str) -> str:
    """Return what a scene shares with its twin, with which it must stay in any split."""
    return scene_key(name).removesuffix(TWIN_SUFFIX)


def scene_of(question: Question) -> str:
    """Return its scene. With none named, questions on one tour, video or picture stay together."""
    if question.scene:
        return question.scene
    if question.tour:
        return question.tour.name
    media = question.video or next(iter(question.pictures), None)
    return "/".join(media.parts[-3:]) if media else question.id


def exchange(question: Question) -> tuple[str, str]:
    """What the user asks and what the model should reply, with the reasoning where there is any."""
    task, answer = question.task(), answer_text(question)
    if not question.reasoning:
        return prompt(task), answer
    steps = [f"{step.step}: {step.text}" for step in question.reasoning]
    request = f'Reason in steps. End with a line that has "Answer:" and {answer_form(task)}.'
    return f"{question_text(task)}\n{request}", "\n".join([*steps, f"Answer: {answer}"])
