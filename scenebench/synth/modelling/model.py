"""An object under construction: its parts, its attributes and its description."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.geometry import (
    Box,
    Float32,
    Float64,
    Similarity,
    rotation_about_z,
    rotation_to_z,
)
from scenebench.spatial.lighting import Light
from scenebench.spatial.surfels import Surfels
from scenebench.synth.modelling import primitives
from scenebench.synth.modelling.artwork import Artwork
from scenebench.synth.modelling.surfaces import Paint, Surfaces, joined, printed

Point = tuple[float, float, float]
ORIGIN = (0.0, 0.0, 0.0)

_FLAME = {"on": "burning", "off": "not burning"}
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def pose(at: ArrayLike = ORIGIN, turn: float = 0, lean: float = 0, roll: float = 0) -> Similarity:
    """Return the transform that rolls right, leans back and turns left, in degrees, then moves."""
    rotation = rotation_about_z(math.radians(turn))
    if lean:
        cos, sin = math.cos(math.radians(lean)), math.sin(math.radians(lean))
        rotation = rotation @ np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    if roll:
        cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        rotation = rotation @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    return Similarity(rotation, np.asarray(at, np.float64))


@dataclass(frozen=True, eq=False)
class Shelf:
    """A level rectangle on which other objects can stand."""

    center: Point
    size: tuple[float, float]
    headroom: float


@dataclass(frozen=True, eq=False)
class Face:
    """The rectangle that bears a text or a picture. It looks along its own -y."""

    face_to_model: Similarity
    size: tuple[float, float]
    letter_height: float | None


@dataclass(frozen=True, eq=False)
class Covering:
    """Unlit surfels that face outwards, and what lighting them takes."""

    surfels: Surfels
    gloss: Float32  # [N]
    openness: Float32  # [N], the share of light that the model's own crevices leave
    shown: Float32  # [N], how much of it is seen from before and above

    def transformed(self, old_to_new: Similarity) -> Covering:
        moved = self.surfels.moved(old_to_new.rotation, old_to_new.translation)
        return replace(self, surfels=moved)


class Model:
    """An object being built, in metres with its front to -y. A part's `at` is its underside.

    Args:
        label: The category.
        looks: The paint that covers most of it, which gives its colour, material and pattern.
        detail: Words that finish its description, such as "with three drawers".
    """

    def __init__(self, label: str, looks: Paint | None = None, detail: str = "") -> None:
        self.label, self.detail = label, detail
        self.lights: list[Light] = []
        self.face: Face | None = None
        self.glass: Box | None = None  # a mirror's, in the plane of its wall
        self._parts: list[Surfaces] = []
        if looks:
            stated = {"color": looks.color, "material": looks.material, "pattern": looks.pattern}
            self.attributes = {key: value for key, value in stated.items() if value}

    @cached_property
    def attributes(self) -> dict[str, str]:
        return {}

    @cached_property
    def shelves(self) -> list[Shelf]:
        return []

    @cached_property
    def covering(self) -> Covering | None:
        """Of a model that has one in place of parts."""
        return None

    @cached_property
    def surfaces(self) -> Surfaces:
        """All parts. Add no more once this has been read."""
        return joined(self._parts)

    @cached_property
    def bounds(self) -> Box:
        points = self.surfaces.corners.reshape(-1, 3)
        low, high = points.min(axis=0), points.max(axis=0)
        return Box((low + high) / 2, high - low)

    def add(self, part: Surfaces, at: Point | Similarity = ORIGIN) -> None:
        self._parts.append(part.transformed(as_pose(at)))

    def box(
        self, paint: Paint, size: Point, at: Point | Similarity = ORIGIN, rounding: float = 0
    ) -> None:
        self.add(primitives.box(paint, size, rounding), at)

    def lathe(
        self,
        paint: Paint,
        profile: Sequence[tuple[float, float]],
        at: Point | Similarity = ORIGIN,
        oval: float = 1,
        shell: bool = False,
    ) -> None:
        self.add(primitives.lathe(paint, profile, oval, shell), at)

    def cylinder(
        self, paint: Paint, radius: float, height: float, at: Point | Similarity = ORIGIN
    ) -> None:
        if radius < 0.14:
            self.lathe(paint, [(0, 0), (radius, 0), (radius, height), (0, height)], at)
            return
        self.lathe(paint, [(radius, 0), (radius, height)], at)
        for end in (pose(lean=180), pose((0, 0, height))):
            self.add(primitives.disc(paint, radius), as_pose(at) @ end)

    def ball(
        self, paint: Paint, radius: float, at: Point | Similarity = ORIGIN, tall: float = 1
    ) -> None:
        """A sphere, stretched upwards by `tall`. Unlike other parts, `at` is its centre."""
        angles = np.linspace(0, np.pi, 7 if radius < 0.05 else 11)
        profile = [(radius * math.sin(a), -tall * radius * math.cos(a)) for a in angles]
        self.lathe(paint, profile, at)

    def rod(self, paint: Paint, points: Sequence[Point], radius: float, taper: float = 1) -> None:
        """A round bar through the points. Each stretch ends `taper` times as thick as it starts."""
        for start, end in itertools.pairwise(np.array(points)):
            profile = [(radius, 0), (radius * taper, math.dist(start, end))]
            part = primitives.lathe(paint, profile)
            self.add(part, Similarity(rotation_to_z(end - start).T, start))

    def sheet(self, paint: Paint, points: Float64, at: Point | Similarity = ORIGIN) -> None:
        self.add(primitives.sheet(paint, points), at)

    def show(
        self,
        artwork: Artwork,
        paint: Paint,
        size: Point,
        at: Point | Similarity = ORIGIN,
        glow: float = 0,
    ) -> None:
        """Add a box with the artwork on its front, and state what that says or depicts."""
        width, depth, height = size
        self.add(primitives.box(paint, size, front=printed(artwork.texture, glow)), at)
        stated = {"text": artwork.text, "depicts": artwork.depicts}
        self.attributes |= {key: value for key, value in stated.items() if value}
        if artwork.text or artwork.depicts:
            letters = artwork.letter_share * height if artwork.text else None
            face_to_model = as_pose(at) @ pose((0, -depth / 2, height / 2))
            self.face = Face(face_to_model, (width, height), letters)

    def shelf(self, size: tuple[float, float], at: Point, headroom: float = math.inf) -> None:
        self.shelves.append(Shelf(at, size, headroom))


def as_pose(at: Point | Similarity) -> Similarity:
    return at if isinstance(at, Similarity) else Similarity(translation=np.array(at, np.float64))


def with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aeio' else 'a'} {words}"


def several(count: int, label: str) -> str:
    """Return a phrase such as "a shelf", "two shelves" or "three rows of books"."""
    if count == 1:
        return with_article(label)
    head, of, tail = label.partition(" of ")
    if head.endswith("f"):
        head = head[:-1] + "ve"
    elif head.endswith(("s", "x", "ch", "sh")):
        head += "e"
    elif head.endswith("y") and head[-2] not in "aeo":
        head = head[:-1] + "ie"
    return f"{_NUMBERS[count] if count < len(_NUMBERS) else count} {head}s{of}{tail}"


def counted(labels: Iterable[str]) -> str:
    *first, last = (several(count, label) for label, count in Counter(labels).items())
    return f"{', '.join(first)} and {last}" if first else last


def describe_object(model: Model, place: str) -> str:
    stated = model.attributes
    words = [stated.get("pattern"), stated.get("color"), stated.get("material"), model.label]
    name = " ".join("wooden" if w == "wood" else w for w in words if w and w != "plain")
    text = " ".join(filter(None, ["A" + with_article(name)[1:], model.detail])) + f", {place}."
    if "depicts" in stated:
        text += f" It shows {with_article(stated['depicts'])}."
    if "text" in stated:
        text += f' It reads "{stated["text"]}".'
    if "lighting" in stated:
        state = stated["lighting"]
        text += f" It is {_FLAME[state] if model.label == 'candle' else f'switched {state}'}."
    return text
