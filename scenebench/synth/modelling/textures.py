"""Images on surfaces, and repeating patterns.

A pattern is a mask: 0 shows a paint's own colour and 1 its second colour.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.geometry import Float32, Float64


@dataclass(frozen=True, eq=False)
class Texture:
    image: Float32  # [V, U] or [V, U, 3], 0 to 1; row 0 is the bottom
    repeat_m: tuple[float, float] | None  # None stretches it once over the face that bears it
    finest_m: float  # cells smaller than this add nothing worth their cost
    grain: bool = False  # runs along the longer side of a part, as wood does

    def colors(self, uv: Float32, extent: Float32) -> Float64:
        """Return the mean, [N, 1 or 3], over rectangles of these centres and sizes, [N, 2] each."""
        return self._means(self._color_sums, uv, extent)

    def changes(self, uv: Float32, extent: Float32) -> Float64:
        """How much the value changes on the way across each rectangle along u and v, [N, 2]."""
        return self._means(self._slope_sums, uv, extent) * extent * self._texels_per_unit

    @property
    def _texels_per_unit(self) -> Float64:
        return np.array(self.image.shape[1::-1]) / (self.repeat_m or 1.0)

    @cached_property
    def _color_sums(self) -> Float64:
        return self._summed(self.image)

    @cached_property
    def _slope_sums(self) -> Float64:
        image = np.atleast_3d(self.image)
        slopes = []
        for axis in (1, 0):
            beyond = np.take(image, [0 if self.repeat_m else -1], axis)
            steps = np.abs(np.diff(image, axis=axis, append=beyond))
            slopes.append(np.maximum.reduce(list(steps.transpose(2, 0, 1).copy())))
        return self._summed(np.stack(slopes, axis=-1))

    def _summed(self, image: Float32) -> Float64:
        if self.repeat_m:  # a margin lets a rectangle run over the seam
            rows, columns = (min(side, 96) for side in image.shape[:2])
            image = np.asarray(cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_WRAP))
        return np.atleast_3d(np.asarray(cv2.integral(image, sdepth=cv2.CV_64F), np.float64))

    def _means(self, sums: Float64, uv: Float32, extent: Float32) -> Float64:
        size = np.array(self.image.shape[1::-1])
        low = np.rint((uv - extent / 2) * self._texels_per_unit).astype(np.int64)
        span = np.maximum(np.rint(extent * self._texels_per_unit).astype(np.int64), 1)
        start = low % size if self.repeat_m else np.clip(low, 0, size - 1)
        u0, v0 = start.T
        u1, v1 = np.minimum(start + span, np.array(sums.shape[1::-1]) - 1).T
        total = sums[v1, u1] - sums[v0, u1] - sums[v1, u0] + sums[v0, u0]
        return total / ((u1 - u0) * (v1 - v0))[:, None]


def _flower(u: Float64, v: Float64) -> ArrayLike:
    radius, angle = np.hypot(u - 0.5, v - 0.5), np.arctan2(v - 0.5, u - 0.5)
    return (radius < 0.17 + 0.22 * np.abs(np.cos(2.5 * angle))) & (radius > 0.08)


PATTERNS: dict[str, Callable[[Float64, Float64], ArrayLike]] = {
    "striped": lambda u, v: u < 0.36,
    "checked": lambda u, v: 0.4 * (u < 0.45) + 0.4 * (v < 0.45),
    "dotted": lambda u, v: np.hypot(u - 0.5, v - 0.5) < 0.24,
    "zigzag": lambda u, v: (v + np.abs(u - 0.5)) % 1 < 0.3,
    "floral": _flower,
}
"""One repeat of each pattern that an object can be said to have, over the unit square."""


def _unit_square(columns: int, rows: int) -> tuple[Float64, Float64]:
    u, v = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    return u, v


def _noise(seed: int, shape: tuple[int, int], knots: tuple[int, int]) -> Float64:
    """Return smooth, repeating noise of about unit spread. Both pairs are columns, rows."""
    coarse = np.random.default_rng(seed).standard_normal(knots[::-1]).astype(np.float32)
    u, v = _unit_square(*shape)
    across, down = (u * knots[0]).astype(np.float32), (v * knots[1]).astype(np.float32)
    smooth = cv2.remap(coarse, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    return np.asarray(smooth, np.float64)


def _mask(
    values: ArrayLike, repeat_m: tuple[float, float], finest_m: float, grain: bool = False
) -> Texture:
    return Texture(np.clip(np.asarray(values, np.float32), 0, 1), repeat_m, finest_m, grain)


@cache
def pattern(name: str, repeat_m: float) -> Texture:
    finest_m = min(repeat_m / 22, 0.008) if name == "striped" else min(repeat_m / 15, 0.016)
    return _mask(PATTERNS[name](*_unit_square(64, 64)), (repeat_m, repeat_m), finest_m)


@cache
def wood_grain() -> Texture:
    shape = (128, 256)
    rings = np.sin(2 * np.pi * 14 * _unit_square(*shape)[1] + 2.6 * _noise(1, shape, (3, 7)))
    streaks = _noise(2, shape, (3, 70))
    return _mask(0.4 + 0.16 * rings + 0.17 * streaks, (1.4, 0.7), 0.007, grain=True)


@cache
def floorboards(board_m: float) -> Texture:
    boards, rows, columns = 12, 36, 480
    rng = np.random.default_rng(3)
    shape = (columns, boards * rows)
    grain = 0.075 * _noise(4, shape, (7, 130)) + 0.04 * _noise(5, shape, (10, 36))
    for index, board in enumerate(grain.reshape(boards, rows, columns)):
        board[:, : columns // 2] += rng.uniform(0.1, 0.5)
        board[:, columns // 2 :] += rng.uniform(0.1, 0.5)
        board[0], board[:, :: columns // 2] = 1.0, 0.85
        board[:] = np.roll(board, index * 97 + rng.integers(30), axis=1)
    return _mask(grain, (3.0, boards * board_m), 0.0085)


@cache
def tiles(width_m: float, height_m: float, staggered: bool = False) -> Texture:
    """Tiles of slightly different tones; the grout takes the second colour."""
    columns, rows = round(width_m / 0.005), round(height_m / 0.005)
    tones = np.random.default_rng(6).uniform(0, 0.16, (4, 4))
    image = np.kron(tones, np.ones((rows, columns)))
    image[::rows], image[:, ::columns] = 1, 1
    if staggered:
        odd = np.arange(4 * rows) // rows % 2 == 1
        image[odd] = np.roll(image[odd], columns // 2, axis=1)
    return _mask(image, (4 * width_m, 4 * height_m), 0.007)


@cache
def chequerboard(tile_m: float) -> Texture:
    u, v = _unit_square(128, 128)
    return _mask((u < 0.5) ^ (v < 0.5), (2 * tile_m, 2 * tile_m), 0.007)


@cache
def marble_veins() -> Texture:
    shape = (256, 256)
    u, v = _unit_square(*shape)
    wander = 1.1 * _noise(7, shape, (4, 4)) + 0.25 * _noise(8, shape, (14, 14))
    veins = np.exp(-((np.sin(2 * np.pi * (u + v) + wander) / 0.12) ** 2))
    return _mask(0.08 + 0.5 * veins + 0.05 * _noise(9, shape, (8, 8)), (1.1, 1.1), 0.009)


@cache
def basket_weave() -> Texture:
    u, v = _unit_square(32, 32)
    over_and_under = np.sin(2 * np.pi * u) * np.sin(2 * np.pi * v)
    return _mask(0.45 + 0.8 * over_and_under, (0.1, 0.05), 0.011)


@cache
def spine_bands() -> Texture:
    """Two lines across the spine of a book, stretched over it once."""
    _, v = _unit_square(4, 40)
    lines = (np.abs(v - 0.8) < 0.05) | (np.abs(v - 0.15) < 0.02)
    return Texture(lines.astype(np.float32), None, 0.007)
