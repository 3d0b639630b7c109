"""Triangles cut into cells: large on plain surfaces, and small at edges, contacts and patterns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.core.geometry import Bool, Float32, Int32, Int64, lengths, units
from scenebench.io.mesh_scenes.parts import MeshPaint, Part
from scenebench.spatial.surfels import Surfels

BUDGET = 2_000_000

_WIDEST_M = 0.16  # a cell's longest edge
_AT_EDGES_M = (0.08, 0.04, 0.02)
_IN_PATTERNS_M = (0.08, 0.04, 0.02, 0.01, 0.005)
_CONTRAST = 0.1  # within a cell, in any channel
_SLIVER = 0.15  # half its width, over the side that is wanted
_MORE_CELLS = 2.0  # that cutting a cell adds, over the square of the ratio of the sides
_AREA_A_CELL = 0.17  # over the square of its longest edge, as a rule
# The middles of nine equal triangles within one.
_SAMPLES = np.array(
    [
        [7, 1, 1],
        [1, 7, 1],
        [1, 1, 7],
        [4, 4, 1],
        [4, 1, 4],
        [1, 4, 4],
        [5, 2, 2],
        [2, 5, 2],
        [2, 2, 5],
    ],
    np.float32,
) / np.float32(9)
_BLOCK = 4096  # cells whose samples fit the cache
_PRIMES = np.array([73_856_093, 19_349_669_717, 834_927_911_111_113])


@dataclass(frozen=True, eq=False)
class TriangleCells:
    corners: Float32  # [N, 3, 6]: each corner's place in metres, and its paint's coordinates
    part: Int32  # [N]

    def __len__(self) -> int:
        return len(self.part)

    def __getitem__(self, rows: Bool | Int64) -> "TriangleCells":
        index = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        return TriangleCells(self.corners.take(index, 0), self.part[index])

    def frames(self) -> tuple[Float32, Float32, Float32]:
        """Return the middles, and two sides of a parallelogram that is spread as each cell is."""
        a, b, c = self.corners[:, :, :3].transpose(1, 0, 2)
        middles = (a + b + c) / 3
        return middles, (b - a) * np.float32(0.5**0.5), (c - middles) * np.float32(1.5**0.5)

    def areas(self) -> Float32:
        a, b, c = self.corners[:, :, :3].transpose(1, 0, 2)
        return lengths(np.cross(b - a, c - a)) / np.float32(2)

    def longest_squared(self) -> Float32:
        return np.asarray(np.maximum.reduce(list(self.edges_squared().T)))

    def edges_squared(self) -> Float32:
        """Return the squared length of the edge that leaves each corner, [N, 3]."""
        a, b, c = np.ascontiguousarray(self.corners[:, :, :3].transpose(1, 2, 0))
        return np.stack([(edge * edge).sum(axis=0) for edge in (b - a, c - b, a - c)], axis=1)

    def colors(self, paints: Sequence[MeshPaint]) -> Float32:
        """Return each cell's mean colour and opacity, [N, 4]."""
        means = np.empty((len(self), 4), np.float32)
        for rows, samples in self._samples(paints):
            means[rows] = np.einsum("nsc->nc", samples) / samples.shape[1]
        return means

    def contrasts(self, paints: Sequence[MeshPaint]) -> Float32:
        """Return the contrast within each cell, [N]."""
        contrasts = np.zeros(len(self), np.float32)
        for rows, samples in self._samples(paints):
            samples -= np.einsum("nsc->nc", samples)[:, None] / samples.shape[1]
            contrasts[rows] = 2 * abs(samples).reshape(len(rows), -1).max(axis=1)
        return contrasts

    def _samples(self, paints: Sequence[MeshPaint]) -> Iterator[tuple[Int64, Float32]]:
        """Yield the rows of some cells of one part, and the colours in each, [n, samples, 4]."""
        order = np.argsort(self.part, kind="stable")
        starts = np.searchsorted(self.part[order], np.arange(1, len(paints)))
        for paint, rows in zip(paints, np.split(order, starts), strict=True):
            for block in (rows[i : i + _BLOCK] for i in range(0, len(rows), _BLOCK)):
                at = self.corners[block, :, 3:]
                yield block, paint.at(at if paint.texture is None else _SAMPLES @ at)


def surfels_on(
    parts: Sequence[Part], metres_per_unit: float, owners: Int32, most_added: int = BUDGET
) -> tuple[Surfels, Int32]:
    """Cover a mesh with unlit surfels, in metres. Also returns the part that each lies on.

    `owners`, [parts], tells one object from the next. Edges and textures add up to `most_added`.
    """
    corners = [np.dstack([metres_per_unit * part.triangles, part.coordinates]) for part in parts]
    numbers = np.arange(len(parts), dtype=np.int32).repeat(list(map(len, corners)))
    triangles = np.concatenate([np.empty((0, 3, 6)), *corners]).astype(np.float32)
    paints = [part.paint for part in parts]
    cells = _graded_cells(TriangleCells(triangles, numbers), parts, owners, most_added)
    colors = cells.colors(paints)
    # A texture's clear parts go, as round a leaf. Glass is the caller's to deal with.
    kept = (colors[:, 3] >= 0.5) | np.array([paint.is_glass for paint in paints], bool)[cells.part]
    cells, colors[:, 3] = cells[kept], 1
    return Surfels(*cells.frames(), colors[kept]), cells.part


def _graded_cells(
    triangles: TriangleCells, parts: Sequence[Part], owners: Int32, most_added: int
) -> TriangleCells:
    """Cut triangles finer where that shows, while there are under `BUDGET` cells."""
    areas = triangles.areas()
    widest_m = max(_WIDEST_M, (2 * float(areas.sum()) / (_AREA_A_CELL * BUDGET)) ** 0.5)
    cells = _cut(triangles[areas > 1e-12], widest_m)
    budget = min(BUDGET, len(cells) + most_added)
    paints = [part.paint for part in parts]
    varies = np.array([(p.coordinates != p.coordinates[:1, :1]).any() for p in parts], bool)
    longest, contrasts = cells.longest_squared(), np.full(len(cells), np.nan, np.float32)
    for side_m in (side_m for side_m in _IN_PATTERNS_M if side_m > widest_m / 32.5):
        if len(cells) >= budget:
            break
        large = np.flatnonzero(longest > side_m**2)
        new = large[np.isnan(contrasts[large]) & varies[cells.part[large]]]
        contrasts[new] = cells[new].contrasts(paints)
        need = np.nan_to_num(contrasts)
        if side_m in _AT_EDGES_M:
            # A sliver, as of a leg or a rail, is sharp across already.
            broad = large[cells[large].areas() > _SLIVER * side_m * np.sqrt(longest[large])]
            at_edge = broad[_meets_another(cells, owners, side_m)[broad]] if len(broad) else broad
            need[at_edge] = np.maximum(need[at_edge], 2 * _CONTRAST)
        if not len(rows := large[need[large] > _CONTRAST]):
            continue
        # Where not all can be cut, those with the most contrast are.
        rows = rows[np.argsort(-need[rows], kind="stable")]
        more = np.cumsum(_MORE_CELLS * longest[rows] / side_m**2)
        is_cut = np.zeros(len(cells), bool)
        is_cut[rows[more <= budget - len(cells)]] = True
        finer = _cut(cells[is_cut], side_m)
        cells = _joined([cells[~is_cut], finer])
        longest = np.append(longest[~is_cut], finer.longest_squared())
        contrasts = np.pad(contrasts[~is_cut], (0, len(finer)), constant_values=np.nan)
    return cells


def _meets_another(cells: TriangleCells, owners: Int32, side_m: float) -> Bool:
    """Return the cells that share a voxel with one that faces another way or has another owner."""
    middles, along_u, along_v = cells.frames()
    normals = units(np.cross(along_u, along_v))
    facing = np.rint(3 * normals**2).astype(np.int64) @ (1, 4, 16)
    kinds, found = facing + 64 * owners[cells.part].astype(np.int64), np.zeros(len(cells), bool)
    for shift in (0.13, 0.63):  # or an edge between two voxels would be missed
        voxels = np.floor(middles / (1.5 * side_m) + shift).astype(np.int64) @ _PRIMES
        voxel, any_kind = np.unique(voxels, return_inverse=True)[1], np.empty_like(kinds)
        any_kind[voxel] = kinds
        found |= (np.bincount(voxel, kinds != any_kind[voxel]) > 0)[voxel]
    return found


def _cut(cells: TriangleCells, side_m: float) -> TriangleCells:
    """Halve each cell's longest edge until none is longer than this."""
    done = []
    while len(cells):
        edges = cells.edges_squared()
        is_small = np.maximum.reduce(list(edges.T)) <= side_m**2
        done.append(cells[is_small])
        rows, first = np.flatnonzero(~is_small), edges[~is_small].argmax(axis=1)
        corners = cells.corners.reshape(-1, 6)
        start, end, apex = (corners.take(3 * rows + (first + step) % 3, 0) for step in range(3))
        middle = (start + end) / 2
        halves = np.stack([start, middle, apex], axis=1), np.stack([middle, end, apex], axis=1)
        cells = TriangleCells(np.concatenate(halves), np.tile(cells.part[rows], 2))
    return _joined([cells, *done])


def _joined(batches: Sequence[TriangleCells]) -> TriangleCells:
    corners = np.concatenate([batch.corners for batch in batches])
    return TriangleCells(corners, np.concatenate([batch.part for batch in batches]))
