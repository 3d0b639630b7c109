"""Cut quads into cells, one for each Gaussian: long and thin along edges, wide in between."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Bool, Float32, Float64, Int64
from scenebench.synth.modelling.surfaces import Surfaces

_GROWTH = 0.66  # a cell is wider than one at the edge by this share of its distance from it


@dataclass(frozen=True, eq=False)
class Cells:
    """Rectangles within the unit squares of quads."""

    quad: Int64  # [N]
    center: Float32  # [N, 2]
    size: Float32  # [N, 2]

    def __len__(self) -> int:
        return len(self.quad)

    def __getitem__(self, rows: Int64) -> Cells:
        return Cells(self.quad[rows], self.center.take(rows, 0), self.size.take(rows, 0))

    def halved(self, along: Bool) -> tuple[Cells, Int64]:
        """Halve each cell along u, v or both, [N, 2]. Also says which cell each piece is of."""
        cells, source = self, np.arange(len(self))
        for axis in (0, 1):
            cut = along[source, axis]
            rows = np.repeat(np.arange(len(cells)), 1 + cut)
            cells, source = cells[rows], source[rows]
            pieces = np.flatnonzero(cut[rows])
            cells.size[pieces, axis] /= 2
            cells.center[pieces, axis] += cells.size[pieces, axis] * (
                np.arange(len(pieces)) % 2 - 0.5
            )
        return cells, source


def joined_cells(parts: list[Cells]) -> Cells:
    return Cells(
        np.concatenate([part.quad for part in parts]),
        np.concatenate([part.center for part in parts]),
        np.concatenate([part.size for part in parts]),
    )


class Field:
    """A vector given at the corners of quads, [Q, 2, 2, 3], and blended in between."""

    def __init__(self, at_corners: Float64) -> None:
        (first, along_v), (along_u, last) = at_corners.transpose(1, 2, 0, 3)
        terms = (first, along_u - first, along_v - first, first + last - along_u - along_v)
        self._terms = [term.astype(np.float32) for term in terms]

    def at(self, cells: Cells) -> tuple[Float32, Float32, Float32]:
        """Its value at each cell's centre, and its change across it along u and v: [N, 3] each."""
        first, along_u, along_v, twist = (term.take(cells.quad, 0) for term in self._terms)
        u, v = cells.center[:, :1], cells.center[:, 1:]
        along_u += twist * v
        first += along_u * u + along_v * v
        along_v += twist * u
        return first, along_u * cells.size[:, :1], along_v * cells.size[:, 1:]


def dots(first: Float32, second: Float32) -> Float32:
    return np.einsum("ij,ij->i", first, second)


def lengths(vectors: Float32) -> Float32:
    return np.sqrt(dots(vectors, vectors))


def units(vectors: Float32) -> Float32:
    return np.asarray(vectors / np.maximum(lengths(vectors), 1e-12)[:, None], np.float32)


def graded_cells(surfaces: Surfaces) -> Cells:
    """A grid on each quad whose cells grow from its edges inwards."""
    widest = surfaces.widest_cell_m
    (count_u, bounds_u), (count_v, bounds_v) = (
        _graded_intervals(
            np.linalg.norm(np.diff(surfaces.corners, axis=1 + axis), axis=-1).max(axis=(1, 2)),
            np.minimum(surfaces.edge_cell_m[:, axis], widest),
            widest,
        )
        for axis in (0, 1)
    )
    quad, index = _enumerated(count_u * count_v)
    column, row = np.divmod(index, count_v[quad])
    u = bounds_u.take((count_u.cumsum() - count_u)[quad] + column, 0)
    v = bounds_v.take((count_v.cumsum() - count_v)[quad] + row, 0)
    low, high = (np.stack([u[:, end], v[:, end]], axis=1) for end in (0, 1))
    return Cells(quad, (low + high) / 2, high - low)


def _enumerated(counts: Int64) -> tuple[Int64, Int64]:
    """For counts (2, 3): (0, 0, 1, 1, 1) and (0, 1, 0, 1, 2)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]


def _graded_intervals(length: Float64, edge: Float64, widest: Float64) -> tuple[Int64, Float32]:
    """How many intervals each length is cut into, and their ends as shares of it, [sum, 2]."""
    length = np.maximum(length, 1e-6)
    ramp = np.minimum(length / 2, (widest - edge) / _GROWTH)
    in_ramp = np.log1p(_GROWTH * ramp / edge) / _GROWTH
    in_half = in_ramp + (length / 2 - ramp) / widest
    counts = np.maximum(np.rint(2 * in_half + 0.15), 1).astype(np.int64)
    owner, index = _enumerated(counts)
    share = (index + np.array([[0], [1]])) / counts[owner]
    steps = 2 * np.minimum(share, 1 - share) * in_half[owner]
    ramp_steps = np.minimum(steps, in_ramp[owner])
    inwards = edge[owner] * np.expm1(_GROWTH * ramp_steps) / _GROWTH
    inwards = (inwards + (steps - ramp_steps) * widest[owner]) / length[owner]
    return counts, np.where(share <= 0.5, inwards, 1 - inwards).T.astype(np.float32, order="C")
