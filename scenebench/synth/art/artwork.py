"""A finished picture or piece of lettering, with what it says and shows."""

from dataclasses import dataclass

from scenebench.synth.art.texture import Texture


@dataclass(frozen=True, eq=False)
class Artwork:
    texture: Texture
    depicts: str | None = None
    text: str | None = None
    letter_share: float = 0.0  # height of a capital letter over the height of the whole
