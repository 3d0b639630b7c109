"""How opaque each voxel is, from the Gaussians' extent and opacity."""

import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import ndtri

from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import (
    Float32,
    Float64,
    Int32,
    Int64,
    rotations_from_quats,
    sorted_columns,
)
from scenebench.core.scene import Placement, storeys_at
from scenebench.core.threads import results_ahead
from scenebench.spatial.grid import CELL_M, Grid, layer_at

SOLID = 0.5  # the opacity from which a voxel is in the way
# Shiny floors are modelled partly by their reflections, which lie below them.
BELOW_FLOOR_M = 0.4
# Other rooms can be higher than the ceiling that was found.
_ABOVE_CEILING_M = 1.0
_LEAST_TOP_M = 3.6
# All that is higher over the top floor shares one layer, since no camera goes there.
_FINE_TOP_M = 3.2
_OPACITY_PER_SAMPLE = 0.25
_SAMPLE_COUNTS = np.unique(np.geomspace(1, 1 << 16, 50).round().astype(int)).tolist()
_SAMPLES_PER_BATCH = 1 << 16
_GAUSSIANS_PER_BATCH = 1 << 16
_GAUSSIANS_PER_SCAN = 1 << 20
_VOXELS_PER_BAND = 1 << 24
_FURTHEST_SIGMAS = 2.5  # of a sample, along each of a Gaussian's axes
# Wider Gaussians are sky or backdrop, not parts of a room.
_MAX_SIGMA_M = 4.0
_SURVEY_M = 250  # how far from its middle a scene is looked for


Int16 = NDArray[np.int16]
Datum = Callable[[Float64], Float64]
"""The z of the lowest floor, or of the terrain, under world points, [..., 2 or 3]."""


@dataclass(frozen=True, eq=False)
class Voxels:
    grid: Grid
    datum: Datum
    # [Z, X, Y]. One opaque sheet through a voxel gives about 1. The first and last layers also
    # hold what lies a little below and above them.
    opacity: Float32


def voxelize(
    gaussians: Gaussians, placement: Placement, grid: Grid, datum: Datum | None = None
) -> Voxels:
    """Spread each Gaussian over the voxels that it covers. Layers follow the floor by default."""
    datum = datum or floor_of(placement)
    opacity = np.empty((_layer_count(placement), *grid.shape), np.float32)
    for rows, band in opacity_in_bands(gaussians, placement, grid, datum):
        opacity[:, rows] = band
    return Voxels(grid, datum, opacity)


def opacity_in_bands(
    gaussians: Gaussians, placement: Placement, grid: Grid, datum: Datum
) -> Iterator[tuple[slice, Float32]]:
    """Yield ranges of X with their voxels' opacities, for callers that need not hold them all."""
    layers, top = _layer_count(placement), layer_at(_top_m(placement))
    count = math.ceil(layers * math.prod(grid.shape) / _VOXELS_PER_BAND)
    width = math.ceil(grid.shape[0] / count)
    firsts, lasts = _bands_reached(gaussians, placement, grid, width)
    normals = _even_normal_samples(_SAMPLE_COUNTS[-1])

    def fill(number: int) -> tuple[slice, Float32]:
        rows = slice(number * width, min((number + 1) * width, grid.shape[0]))
        opacity = np.zeros((layers, rows.stop - rows.start, grid.shape[1]), np.float32)
        for batch in _members(firsts, lasts, number):
            for (i, j, k), weights in _samples(gaussians, batch, placement, grid, datum, normals):
                inside = (i >= rows.start) & (i < rows.stop) & (j >= 0) & (j < grid.shape[1])
                inside &= (k >= layer_at(-BELOW_FLOOR_M)) & (k <= top)
                flat = (k.clip(0, layers - 1) * opacity.shape[1] + i - rows.start) * grid.shape[1]
                np.add.at(opacity.reshape(-1), (flat + j)[inside], weights[inside])
        return rows, opacity

    with ThreadPoolExecutor(2) as pool:
        numbers = range(math.ceil(grid.shape[0] / width))
        yield from results_ahead((pool.submit(fill, number) for number in numbers), 1)


def _members(firsts: Int16, lasts: Int16, band: int) -> Iterator[Int64]:
    """Yield the rows of the Gaussians that reach a band, in batches."""
    for start in range(0, len(firsts), _GAUSSIANS_PER_SCAN):
        run = slice(start, start + _GAUSSIANS_PER_SCAN)
        rows = start + np.flatnonzero((firsts[run] <= band) & (band <= lasts[run]))
        yield from np.split(rows, range(_GAUSSIANS_PER_BATCH, len(rows), _GAUSSIANS_PER_BATCH))


def _layer_count(placement: Placement) -> int:
    return layer_at(placement.storeys[-1] + _FINE_TOP_M) + 1


def _bands_reached(gaussians: Gaussians, placement: Placement, grid: Grid, width: int) -> Int16:
    """Return the first and last band of `width` cells that each Gaussian may reach, [2, N]."""
    file_to_world, bands = placement.file_to_world, np.empty((2, len(gaussians)), np.int16)
    for start in range(0, len(gaussians), _GAUSSIANS_PER_BATCH):
        batch = gaussians[rows := slice(start, start + _GAUSSIANS_PER_BATCH)]
        x_m = file_to_world.scale * (batch.means @ file_to_world.rotation[0])
        x_m += file_to_world.translation[0] - grid.origin[0]
        # No sample is further out than a corner of the box of so many sigmas.
        sigmas = np.sqrt(np.einsum("ni,ni->n", batch.scales, batch.scales, dtype=np.float64))
        reach_m = _FURTHEST_SIGMAS * file_to_world.scale * sigmas + CELL_M
        ends = np.floor((x_m + np.outer((-1, 1), reach_m)) / (width * CELL_M))
        bands[:, rows] = ends.clip(-1, np.iinfo(np.int16).max)
    return bands


def floor_of(placement: Placement) -> Datum:
    """Return the lowest floor, which may lean."""
    return lambda points: points[..., :2] @ placement.floor_slope


def above_floor(points: Float64, placement: Placement) -> Float64:
    """Return world points, [..., 3], with z replaced by the height over the lowest floor."""
    levelled = points.copy()
    levelled[..., 2] -= floor_of(placement)(points)
    return levelled


def over_own_floor_m(points: Float64, placement: Placement) -> Float64:
    """Return the height of world points, [..., 3], over the floor of the storey that each is in."""
    heights_m, floors_m = above_floor(points, placement)[..., 2], np.array(placement.storeys)
    return heights_m - floors_m[storeys_at(heights_m, floors_m)]


def grid_around(gaussians: Gaussians, placement: Placement) -> Grid | None:
    """Cover the patches of the plan that hold many Gaussians, but not the strays around them.

    None if no Gaussian is at room height.
    """
    top_m = _top_m(placement)
    stride = max(1, len(gaussians) // 300_000)
    sample = gaussians[::stride]
    centres = above_floor(placement.file_to_world.apply(sample.means), placement)
    _, middle_m, long_m = np.array(sorted_columns(sample.scales)) * placement.metres_per_unit
    kept = (centres[:, 2] > -BELOW_FLOOR_M) & (centres[:, 2] < top_m) & (long_m < _MAX_SIGMA_M)
    if not kept.any():
        return None
    xy, reach_m = centres[kept, :2], 1.5 * long_m[kept, None]
    areas_m2 = (stride * 2 * math.pi * sample.opacities * middle_m * long_m)[kept]
    middle = np.median(xy, axis=0)
    lows, highs = (
        np.floor(xy - middle + side * reach_m).clip(-_SURVEY_M, _SURVEY_M).astype(int) + _SURVEY_M
        for side in (-1, 1)
    )
    # Spread each area over its square of one-metre cells, by summing marks at the corners.
    cover = np.zeros((2 * _SURVEY_M + 2,) * 2)
    density = areas_m2 / np.prod(highs + 1 - lows, axis=1)
    for (x, x_sign), (y, y_sign) in itertools.product([(lows, 1), (highs + 1, -1)], repeat=2):
        np.add.at(cover, (x[:, 0], y[:, 1]), x_sign * y_sign * density)
    cover = cover.cumsum(axis=0).cumsum(axis=1)
    patches, _ = ndimage.label(cover >= min(0.5, cover.max() / 2))
    members = np.bincount(patches[*((lows + highs) // 2).T], minlength=patches.max() + 1)
    is_built = (patches > 0) & (members >= 0.1 * members[1:].max())[patches]
    built = np.argwhere(is_built) + middle - _SURVEY_M
    return Grid.covering(built.min(axis=0) - 1, built.max(axis=0) + 2)


def _top_m(placement: Placement) -> float:
    floor_m, ceiling_m = placement.levels[-1]
    return floor_m + max(_LEAST_TOP_M, (ceiling_m or 0) + _ABOVE_CEILING_M)


def _samples(
    gaussians: Gaussians,
    batch: Int64,
    placement: Placement,
    grid: Grid,
    datum: Datum,
    normals: Float32,
) -> Iterator[tuple[Int32, Float32]]:
    """Yield some Gaussians' samples as voxels, [3, S] as x, y, layer, and the opacity of each."""
    file_to_world, corner = placement.file_to_world, (*grid.origin, 0.0)
    sigmas = gaussians.scales.take(batch, axis=0) * np.float32(file_to_world.scale / CELL_M)
    centres = file_to_world.apply(gaussians.means.take(batch, axis=0))
    centres[:, 2] -= datum(centres)
    centres = (centres - corner) / CELL_M
    widest = sorted_columns(sigmas)[2]
    low, high = (0, 0, layer_at(-BELOW_FLOOR_M)), (*grid.shape, layer_at(_top_m(placement)))
    is_usable = widest < _MAX_SIGMA_M / CELL_M
    for coordinates, least, most in zip(centres.T, low, high, strict=True):
        is_usable &= (coordinates + widest > least) & (coordinates - widest < most)
    usable = np.flatnonzero(is_usable)
    sigmas, centres = sigmas.take(usable, axis=0), centres.take(usable, axis=0).astype("f4")
    quats = gaussians.quats.take(batch[usable], axis=0)
    axes = file_to_world.rotation.astype(np.float32) @ rotations_from_quats(quats)
    axes *= sigmas[:, None, :]

    # Seen face on, a Gaussian hides an area of 2π·σ₁·σ₂·opacity. One that is thicker than a
    # voxel hides it in each layer that it fills, up to a few: thicker ones are mist.
    thin, middle, long = sorted_columns(sigmas)
    layers = (math.sqrt(2 * math.pi) * thin).clip(1, 3)
    totals = gaussians.opacities[batch[usable]] * (2 * math.pi) * middle * long * layers
    size_class = np.searchsorted(_SAMPLE_COUNTS[:-1], totals / _OPACITY_PER_SAMPLE).astype("u1")

    for index in np.flatnonzero(np.bincount(size_class)):
        members, count = np.flatnonzero(size_class == index), _SAMPLE_COUNTS[index]
        for start in range(0, len(members), step := _SAMPLES_PER_BATCH // count):
            rows = members[start : start + step]
            offsets = axes.take(rows, axis=0).transpose(1, 0, 2).reshape(-1, 3) @ normals[:count].T
            points = offsets.reshape(3, len(rows), count)
            points += centres.take(rows, axis=0).T[..., None]
            # A vast Gaussian runs out of samples, and none of them may be a wall by itself.
            weights = np.minimum(totals[rows] / count, _OPACITY_PER_SAMPLE).astype(np.float32)
            yield np.rint(points).astype(np.int32).reshape(3, -1), np.repeat(weights, count)


def _even_normal_samples(count: int) -> Float32:
    """Return standard normal points, [count, 3], of which any prefix is evenly spread."""
    plastic = 1.2207440846  # the root of x⁴ = x + 1, whose powers fill a cube most evenly
    uniform = (0.5 + np.arange(count)[:, None] * plastic ** -np.arange(1.0, 4.0)) % 1
    return ndtri(uniform).clip(-_FURTHEST_SIGMAS, _FURTHEST_SIGMAS).astype(np.float32)
