"""Upright planes across which part of a scene repeats itself, in shape and in colour."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from scenebench.core.geometry import Bool, Float64, Int64

_PATCH_M = 0.1
_SAME_PLACE_M, _SAME_COLOUR = 0.12, 0.13
_COLOUR_BINS = 8
_MOST_ALIKE = 40  # patches of one height and colour; more than these are a wall
_PAIRS_APART_M = (0.6, 12.0)  # nearer ones are two sides of one thing
_ANGLES = 180
_OFFSET_STEP_M = 0.08
_LEAST_VOTES = 15
_MOST_PLANES = 80


@dataclass(frozen=True, eq=False)
class Plane:
    normal: Float64  # [3], level
    offset_m: float

    def depth_m(self, points: Float64) -> Float64:
        """Return how far points, [..., 3], lie past it."""
        return points @ self.normal - self.offset_m

    def reflected(self, points: Float64) -> Float64:
        return points - 2 * self.depth_m(points)[..., None] * self.normal


class Patches:
    """Small pieces of surface, each with its mean position and colour."""

    def __init__(self, points: Float64, colours: Float64, weights: Float64) -> None:
        patch = _group(np.floor(points / _PATCH_M))
        sums = [np.bincount(patch, weights * column) for column in (*points.T, *colours.T)]
        means = np.transpose(sums / np.bincount(patch, weights))
        self.points, self._colours = means[:, :3], means[:, 3:]
        looks = np.column_stack([self.points[:, 2] / _PATCH_M, self._colours * _COLOUR_BINS])
        self._look = _group(np.floor(looks))
        self.is_distinctive: Bool = np.bincount(self._look)[self._look] <= _MOST_ALIKE
        self._by_place = KDTree(self.points, balanced_tree=False)

    def at(self, points: Float64) -> Int64:
        """Return the patches that these points lie on, each once."""
        apart_m, rows = self._by_place.query(points, distance_upper_bound=_SAME_PLACE_M)
        return np.unique(np.asarray(rows)[np.isfinite(apart_m)])

    def has_twin(self, rows: Int64, plane: Plane) -> Bool:
        """Return whether there is a patch of the same colour at each one's reflection."""
        image = plane.reflected(self.points[rows])
        apart_m, near = self._by_place.query(image, k=8, distance_upper_bound=_SAME_PLACE_M)
        colours = self._colours[np.minimum(near, len(self.points) - 1)]
        unlike = np.abs(colours - self._colours[rows, None]).max(axis=2)
        return np.asarray((np.isfinite(apart_m) & (unlike < _SAME_COLOUR)).any(axis=1))

    def planes_of_symmetry(self) -> Iterator[Plane]:
        """Yield planes, likeliest first. Two patches alike vote for the plane between them."""
        middles, across = self._pairs()
        if not len(middles):
            return
        angles = np.arctan2(across[:, 1], across[:, 0]) % np.pi
        turn = np.rint(angles * _ANGLES / np.pi).astype(int) % _ANGLES
        offsets_m = np.einsum("ni,ni->n", middles, _normals(turn * np.pi / _ANGLES))
        step = np.rint((offsets_m - offsets_m.min()) / _OFFSET_STEP_M).astype(int)
        votes = np.zeros((_ANGLES, step.max() + 1))
        np.add.at(votes, (turn, step), 1)
        peaks = np.argwhere((votes == ndimage.maximum_filter(votes, 3)) & (votes >= _LEAST_VOTES))
        places = turn * votes.shape[1] + step
        for peak in peaks[np.argsort(-votes[*peaks.T], kind="stable")[:_MOST_PLANES]]:
            voters = np.flatnonzero(places == peak[0] * votes.shape[1] + peak[1])
            normal = _normals(peak[0] * np.pi / _ANGLES)
            plane = Plane(normal, float(np.median(middles[voters] @ normal)))
            yield _fitted(plane, middles, across)

    def _pairs(self) -> tuple[Float64, Float64]:
        """Return the midpoint of each two distinctive patches alike, and the step across."""
        rows = np.flatnonzero(self.is_distinctive)
        rows = rows[np.argsort(self._look[rows], kind="stable")]
        later = rows[
            np.minimum(np.arange(len(rows))[:, None] + np.arange(_MOST_ALIKE), len(rows) - 1)
        ]
        first, second = np.nonzero(self._look[rows, None] == self._look[later])
        one, other = self.points[rows[first]], self.points[later[first, second]]
        across = (other - one) * (1, 1, 0)
        apart_m = np.linalg.norm(across, axis=1)
        kept = (apart_m > _PAIRS_APART_M[0]) & (apart_m < _PAIRS_APART_M[1])
        return (one + other)[kept] / 2, across[kept]


def _fitted(plane: Plane, middles: Float64, across: Float64) -> Plane:
    near = np.flatnonzero(np.abs(plane.depth_m(middles)) < 0.3)
    middles, across = middles.take(near, axis=0), across.take(near, axis=0)
    for _ in range(3):
        along_m = across @ plane.normal
        aside_m = across[:, 0] * plane.normal[1] - across[:, 1] * plane.normal[0]
        is_on = np.abs(plane.depth_m(middles)) < _PATCH_M / 2
        agree = np.flatnonzero((np.abs(aside_m) < _PATCH_M) & is_on)
        if not len(agree):
            break
        normal = along_m[agree] @ across[agree]
        normal /= np.linalg.norm(normal)
        plane = Plane(normal, float(np.median(middles[agree] @ normal)))
    return plane


def _normals(angles: Float64) -> Float64:
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)


def _group(cells: Float64) -> Int64:
    """Number the distinct rows of whole numbers, [N, D], from 0."""
    counted = (cells - cells.min(axis=0)).astype(np.int64)
    keys = np.ravel_multi_index(tuple(counted.T), counted.max(axis=0) + 1)
    return np.unique(keys, return_inverse=True)[1]
