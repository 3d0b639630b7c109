"""One home's taste: a palette, and seeded choices of paint that keep to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Self

from scenebench.synth.modelling import textures
from scenebench.synth.modelling.surfaces import Paint, Rgb, mix, rgb

COLORS = {
    "white": ("f4f2ec", "efeee9"),
    "black": ("323235", "2d2e31"),
    "grey": ("8e9092", "7b7d80", "9fa1a2"),
    "beige": ("d9c7a6", "d2bf9f"),
    "brown": ("7d5134", "6b452e"),
    "red": ("a83a35", "963338"),
    "orange": ("d0752f", "c96f35"),
    "yellow": ("dfb947", "d9b440"),
    "green": ("557a58", "3f6650", "75966a"),
    "blue": ("446691", "344c72", "6c93bd"),
    "purple": ("69508a", "7c6299"),
    "pink": ("dfa2ab", "d997a5"),
}
"""Shades that nobody would give another of these names."""

TRIM = Paint(rgb("f5f3ee"), "white")
DARK = Paint(rgb("252528"), "black", gloss=0.2)
STEEL = Paint(rgb("adb2b8"), "silver", "metal", gloss=1.0)
BRASS = Paint(rgb("bd9a55"), "gold", "metal", gloss=1.0)
PORCELAIN = Paint(rgb("f4f5f4"), "white", "ceramic", gloss=0.4)

_NEUTRALS = ("white", "grey", "beige", "black")
# Accent colours for furnishings, and the deeper wall colours that suit them.
_PALETTES = (
    (("blue", "yellow", "orange"), ("5f7f9b", "41586f", "a9bcc6")),
    (("green", "orange", "brown"), ("8a9e82", "51695a", "c9a27c")),
    (("green", "pink", "red"), ("9db09a", "d4aaa0", "4d6a60")),
    (("blue", "red", "brown"), ("7d98ad", "d6bd8a", "a8b5b5")),
    (("orange", "blue", "green"), ("c48668", "d9b891", "6f9598")),
    (("green", "yellow", "purple"), ("a79bb3", "8f9f8e", "c9b6a3")),
    (("blue", "pink", "green"), ("6f9a9c", "d9b5a8", "4a6478")),
)
# Colour name, early wood and late wood.
_WOODS = (
    ("beige", "e2c79b", "b8935f"),
    ("brown", "b98450", "80522b"),
    ("brown", "8a5c3b", "4d301d"),
    ("brown", "a86c42", "6b3d22"),
)
_FLOORS = (("dcbf94", "96703f"), ("c4935c", "70481f"), ("9a6d48", "452b18"), ("d3c0a5", "857057"))
_GLOSS = {"ceramic": 0.6, "plastic": 0.3, "metal": 0.7, "leather": 0.45}


@dataclass(frozen=True, eq=False)
class Style:
    rng: Random
    accents: tuple[str, ...]
    deep_walls: tuple[str, ...]
    timber: tuple[str, str, str]
    fittings: Paint  # handles, taps and lamp stems
    floorboards: Paint
    decks: dict[tuple[str, ...], list[str]] = field(default_factory=dict)

    @classmethod
    def choose(cls, rng: Random) -> Self:
        accents, deep_walls = rng.choice(_PALETTES)
        light, dark = rng.choice(_FLOORS)
        boards = textures.floorboards(rng.choice([0.14, 0.17, 0.2]))
        floor = Paint(rgb(light), texture=boards, second=rgb(dark), gloss=0.12)
        fittings = rng.choice([STEEL, BRASS, replace(DARK, material="metal", gloss=0.6)])
        return cls(rng, accents, deep_walls, rng.choice(_WOODS), fittings, floor)

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def deal(self, options: Iterable[str]) -> str:
        """Return one of the options. None comes up twice in a home until all have come up."""
        options = tuple(options)
        if not self.decks.get(options):
            self.decks[options] = self.rng.sample(options, len(options))
        return self.decks[options].pop()

    def pale_wall(self) -> Rgb:
        return rgb(self.rng.choice(["efebe2", "ebe4d6", "e8e8e3", "f0e9dd"]))

    def deep_wall(self) -> Rgb:
        return rgb(self.rng.choice(self.deep_walls))

    def color(self, neutral: float = 0.35) -> str:
        """Return a colour's name: neutral with this probability, else mostly one of the accents."""
        if self.chance(neutral):
            return self.rng.choices(_NEUTRALS, (3, 3, 3, 1))[0]
        if self.chance(0.1):
            return self.rng.choice(list(COLORS))
        return self.rng.choices(self.accents, (5, 3, 2))[0]

    def paint(self, material: str | None, color: str | None = None) -> Paint:
        """Return a plain finish. Without a material, it is one that cannot be told by looking."""
        color = color or self.color()
        shade = rgb(self.rng.choice(COLORS[color]))
        speckle = 0.035 if material == "fabric" else 0.0
        return Paint(shade, color, material, gloss=_GLOSS.get(material or "", 0), speckle=speckle)

    def patterned(self, paint: Paint, probability: float, repeat_m: float) -> Paint:
        """Return the paint, perhaps with a pattern whose repeat suits the object's size."""
        if not self.chance(probability):
            return paint
        name = self.rng.choice([*textures.PATTERNS, "striped"])
        ink = rgb("59626e" if paint.color in ("white", "beige") else "f3eee2")
        repeat_m *= 1.4 if name == "floral" else 1
        return replace(paint, pattern=name, texture=textures.pattern(name, repeat_m), second=ink)

    def fabric(self, patterned: float = 0, repeat_m: float = 0.1, neutral: float = 0.35) -> Paint:
        return self.patterned(self.paint("fabric", self.color(neutral)), patterned, repeat_m)

    def upholstery(self) -> Paint:
        if self.chance(0.22):
            return self.paint("leather", self.rng.choice(["brown", "brown", "black", "red"]))
        return self.fabric(0.08, 0.16, neutral=0.45)

    def wood(self) -> Paint:
        color, early, late = self.timber if self.chance(0.75) else self.rng.choice(_WOODS)
        grain = textures.wood_grain()
        return Paint(rgb(early), color, "wood", texture=grain, second=rgb(late), gloss=0.1)

    def casework(self) -> Paint:
        """Choose a paint for cupboards and shelves: bare wood, or painted."""
        if self.chance(0.65):
            return self.wood()
        calm = [color for color in self.accents if color in ("green", "blue")]
        return self.paint(None, self.rng.choice(["white", "white", "white", "grey", *calm]))

    def marble(self) -> Paint:
        veins = textures.marble_veins()
        return Paint(rgb("f3f1ed"), "white", "marble", None, veins, rgb("85878c"), gloss=0.3)

    def wicker(self) -> Paint:
        straw = rgb("dcbd88")
        weave, gaps = textures.basket_weave(), mix(straw, rgb("4a3015"), 0.6)
        return Paint(straw, None, "wicker", None, weave, gaps)
