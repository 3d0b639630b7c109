"""Paints, and painted quadrilaterals: the one form in which all geometry is held."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scenebench.core.geometry import Bool, Float64, Int64, Similarity
from scenebench.synth.modelling.textures import Texture

Rgb = tuple[float, float, float]

NO_SOLID = -1


def rgb(code: str) -> Rgb:
    """Return the sRGB colour, 0 to 1, of six hexadecimal digits."""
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


MIRROR_GLASS = Paint((1.0, 1.0, 1.0))
"""It hides the wall behind it and has no Gaussians itself, which leaves a hole."""


def printed(texture: Texture, glow: float = 0.0) -> Paint:
    """Return a paint that shows a picture in its own colours."""
    return Paint((0.0, 0.0, 0.0), pattern=None, texture=texture, glow=glow)


@dataclass(frozen=True, eq=False)
class Solid:
    """The volume that a part fills: a rounded box, or a cylinder about its own z axis."""

    solid_to_parent: Similarity
    half_size: Float64  # [3]
    rounding: float = 0.0
    cylinder: bool = False


@dataclass(frozen=True, eq=False)
class Surfaces:
    corners: Float64  # [Q, 2, 2, 3], indexed by u then v; u x v points outwards
    normals: Float64  # [Q, 2, 2, 3], for shading
    uv: Float64  # [Q, 2, 2], texture coordinates of the first and the last corner
    edge_cell_m: Float64  # [Q, 2], size of the cells at both ends of u and of v
    widest_cell_m: Float64  # [Q]
    two_sided: Bool  # [Q]
    paint: Int64  # [Q], into `paints`
    solid: Int64  # [Q], the one of `solids` that it bounds, or NO_SOLID
    paints: tuple[Paint, ...]
    solids: tuple[Solid, ...] = ()

    def __len__(self) -> int:
        return len(self.corners)

    def transformed(self, old_to_new: Similarity) -> Surfaces:
        """Move rigidly."""
        shape = self.corners.shape
        return replace(
            self,
            corners=old_to_new.apply(self.corners.reshape(-1, 3)).reshape(shape),
            normals=(self.normals.reshape(-1, 3) @ old_to_new.rotation.T).reshape(shape),
            solids=tuple(
                replace(solid, solid_to_parent=old_to_new @ solid.solid_to_parent)
                for solid in self.solids
            ),
        )


def joined(parts: Sequence[Surfaces]) -> Surfaces:
    counts = [len(part) for part in parts]
    first_paint = np.cumsum([0] + [len(part.paints) for part in parts[:-1]]).repeat(counts)
    first_solid = np.cumsum([0] + [len(part.solids) for part in parts[:-1]]).repeat(counts)
    solid = np.concatenate([part.solid for part in parts])
    return Surfaces(
        corners=np.concatenate([part.corners for part in parts]),
        normals=np.concatenate([part.normals for part in parts]),
        uv=np.concatenate([part.uv for part in parts]),
        edge_cell_m=np.concatenate([part.edge_cell_m for part in parts]),
        widest_cell_m=np.concatenate([part.widest_cell_m for part in parts]),
        two_sided=np.concatenate([part.two_sided for part in parts]),
        paint=np.concatenate([part.paint for part in parts]) + first_paint,
        solid=np.where(solid == NO_SOLID, NO_SOLID, solid + first_solid),
        paints=tuple(paint for part in parts for paint in part.paints),
        solids=tuple(solid for part in parts for solid in part.solids),
    )
