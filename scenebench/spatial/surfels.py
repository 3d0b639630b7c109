"""Flat, opaque Gaussians that cover small cells of a surface."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Bool, Float32, Float64, Int64, dots, lengths, units

_SPREAD = 0.74  # standard deviation over cell width: under 1% of light passes between cells
_THICKNESS_M = 0.0003
_OPACITY = 0.998
_VOXEL_PRIMES = np.array([73_856_093, 19_349_669_717, 834_927_911_111_113])


@dataclass(frozen=True, eq=False)
class Surfels:
    """Small parallelograms, in metres. The cross product of their sides points outwards."""

    points: Float32  # [N, 3], their middles
    along_u: Float32  # [N, 3]
    along_v: Float32  # [N, 3]
    colors: Float32  # [N, 4], sRGB and opacity

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Int64) -> Surfels:
        return Surfels(*(array.take(rows, 0) for array in self.arrays()))

    def arrays(self) -> tuple[Float32, Float32, Float32, Float32]:
        return self.points, self.along_u, self.along_v, self.colors

    def areas(self) -> Float32:
        """Return normals, [N, 3], as long as each one's area."""
        return np.cross(self.along_u, self.along_v)

    def moved(self, matrix: Float64, shift: Float64) -> Surfels:
        turn = matrix.T.astype(np.float32)
        points = self.points @ turn + shift.astype(np.float32)
        return Surfels(points, self.along_u @ turn, self.along_v @ turn, self.colors)

    def halved(self, along: Bool) -> tuple[Surfels, Int64]:
        """Halve each along u, v or both, [N, 2]. Also says which one each piece is of."""
        counts = (1 + along).prod(axis=1)
        source = np.repeat(np.arange(len(self)), counts)
        pieces, index = self[source], np.arange(len(source)) - (counts.cumsum() - counts)[source]
        for axis, side in enumerate((pieces.along_u, pieces.along_v)):
            rows = np.flatnonzero(along[source, axis])
            side[rows] /= 2
            pieces.points[rows] += side[rows] * (index[rows, None] % 2 - 0.5)
            index[rows] //= 2
        return pieces, source

    def gaussians(self) -> Gaussians:
        solid = gaussians_on_cells(self.points, self.along_u, self.along_v, self.colors[:, :3])
        return replace(solid, opacities=solid.opacities * self.colors[:, 3])

    def merged(self, voxel_m: Float32 | float) -> tuple[Surfels, Int64]:
        """Make one of all that share a voxel and face one way, with their mean and their spread.

        Each is a rectangle. Also returns which of them each old one went into.
        """
        areas, voxel_m = self.areas(), np.reshape(voxel_m, (-1, 1))
        axis = abs(areas).argmax(axis=1)
        facing = 2 * axis + (areas[np.arange(len(axis)), axis] > 0) + 6 * (self.colors[:, 3] < 1)
        voxels = np.floor(self.points / voxel_m + 0.37).astype(np.int64) @ _VOXEL_PRIMES
        # Voxels of two sizes have the same numbers in different places.
        sizes, size = np.unique(voxel_m.ravel(), return_inverse=True)
        group = np.unique((12 * voxels + facing) * len(sizes) + size, return_inverse=True)[1]
        weights = lengths(areas).astype(np.float64) + 1e-15
        weights /= np.bincount(group, weights)[group]

        def mean(values: Float32) -> Float32:
            sums = [np.bincount(group, weights * column) for column in values.T]
            return np.stack(sums, axis=1).astype(np.float32)

        points, normals = mean(self.points), units(mean(units(areas)))
        first = units(np.cross(normals, np.eye(3, dtype=np.float32)[abs(normals).argmin(axis=1)]))
        second = np.cross(normals, first)
        # A parallelogram's variance along a side is a twelfth of that side's square.
        spreads = (self.points - points[group]) * np.float32(12**0.5), self.along_u, self.along_v
        x, y = (np.stack([dots(s, t) for s in spreads], 1) for t in (first[group], second[group]))
        xx, xy, yy = mean(np.stack([dots(x, x), dots(x, y), dots(y, y)], axis=1)).T[..., None]
        middle, swing = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        spin = np.arctan2(2 * xy, xx - yy) / 2
        long, short = np.sqrt(middle + swing + 1e-10), np.sqrt(np.maximum(middle - swing, 1e-10))
        along_u = long * (np.cos(spin) * first + np.sin(spin) * second)
        along_v = short * (np.cos(spin) * second - np.sin(spin) * first)
        return Surfels(points, along_u, along_v, mean(self.colors)), group


def joined_surfels(parts: Sequence[Surfels]) -> Surfels:
    return Surfels(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))


def gaussians_on_cells(
    points: Float32, along_u: Float32, along_v: Float32, colors: Float32
) -> Gaussians:
    """Make a Gaussian of each cell, from its middle and its two sides in metres, each [N, 3].

    It lies along the cell's principal axes, so a cell need not be a rectangle.
    """
    normals = units(np.cross(along_u, along_v))
    normals[normals[:, 2] < 0] *= -1
    # The shortest rotation from +z to the normal, and where it takes +x and +y.
    x, y, z = normals.T
    tilt_w, tilt_x, tilt_y = np.stack([1 + z, -y, x]) / np.sqrt((1 + z) ** 2 + x * x + y * y)
    first = np.stack([1 - x * x / (1 + z), -x * y / (1 + z), -x], axis=1)
    second = np.stack([first[:, 1], 1 - y * y / (1 + z), -y], axis=1)
    a, b, c, d = (dots(side, axis) for side in (along_u, along_v) for axis in (first, second))
    xx, xy, yy = a * a + c * c, a * b + c * d, b * b + d * d
    major = np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))
    minor = np.abs(a * d - b * c) / np.maximum(major, 1e-9)
    half_spin = np.arctan2(2 * xy, xx - yy) / 4
    cos, sin = np.cos(half_spin), np.sin(half_spin)
    quats = [tilt_w * cos, tilt_x * cos + tilt_y * sin, tilt_y * cos - tilt_x * sin, tilt_w * sin]
    scales = _SPREAD * np.stack([major, minor, np.zeros_like(major)], axis=1)
    return Gaussians(
        means=points,
        quats=np.stack(quats, axis=1),
        scales=np.maximum(scales, _THICKNESS_M),
        opacities=np.full(len(points), _OPACITY, np.float32),
        sh=((colors - 0.5) / SH_C0)[:, None].astype(np.float32),
    )
