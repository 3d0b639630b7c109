"""What a surface is finished with, and the words for that."""

from dataclasses import dataclass, replace
from typing import Self

from scenebench.synth.art.texture import Texture

Rgb = tuple[float, float, float]


def rgb(code: str) -> Rgb:
    """The sRGB colour, 0 to 1, of six hexadecimal digits."""
    red, green, blue = bytes.fromhex(code)
    return (red / 255, green / 255, blue / 255)


def mix(first: Rgb, second: Rgb, share: float) -> Rgb:
    red, green, blue = (a + (b - a) * share for a, b in zip(first, second, strict=True))
    return (red, green, blue)


@dataclass(frozen=True, eq=False)
class Paint:
    base: Rgb
    color: str | None = None
    material: str | None = None
    pattern: str | None = "plain"
    texture: Texture | None = None  # blends from `base` to `second`
    second: Rgb = (1.0, 1.0, 1.0)
    gloss: float = 0.0
    glow: float = 0.0  # share of its look that is its own light
    speckle: float = 0.0  # random change in brightness from one Gaussian to the next

    def darker(self, share: float) -> Self:
        black = (0.0, 0.0, 0.0)
        base, second = mix(self.base, black, share), mix(self.second, black, share)
        return replace(self, base=base, second=second)

    def plain(self) -> Self:
        return replace(self, texture=None, pattern="plain")


def printed(texture: Texture, glow: float = 0.0) -> Paint:
    """A paint that shows a picture in its own colours."""
    return Paint((0.0, 0.0, 0.0), pattern=None, texture=texture, glow=glow)
