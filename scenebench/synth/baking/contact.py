"""Where parts touch: hidden cells go, and the cells around them shrink.

Splats are sorted by their centres, so a wide Gaussian of a table would spill over the foot of a
cup that stands on it.
"""

import numpy as np

from scenebench.geometry.arrays import Float32, Int64
from scenebench.synth.baking.cells import Cells, Field, joined_cells, lengths, units
from scenebench.synth.modelling.primitives import WIDEST_CELL_M
from scenebench.synth.modelling.surfaces import NO_SOLID, Surfaces

_LIFT_M = 0.003  # a cell is hidden if the point this far above it is inside a solid
_SPILL = 1.3  # how many of its own widths a Gaussian visibly reaches
_FINEST_M = 0.011


class Solids:
    """Signed distances to the solids of some surfaces."""

    def __init__(self, surfaces: Surfaces) -> None:
        solids = surfaces.solids
        self._center = np.array([s.solid_to_parent.translation for s in solids], np.float32)
        self._rotation = np.array([s.solid_to_parent.rotation for s in solids], np.float32)
        self._half = np.array([s.half_size for s in solids], np.float32)
        self._rounding = np.array([s.rounding for s in solids], np.float32)
        self._cylinder = np.array([s.cylinder for s in solids])

    def nearest(self, points: Float32, own: Int64, reach_m: float) -> tuple[Int64, Float32]:
        """The nearest solid within reach other than each point's `own`, and its distance."""
        order = np.argsort(points[:, 0], kind="stable")
        points, own = points.take(order, 0), own[order]
        x, y, z = points.T.copy()
        found = np.full(len(points), NO_SOLID)
        least = np.full(len(points), reach_m, np.float32)
        extents = np.einsum("sij,sj->si", np.abs(self._rotation), self._half) + reach_m
        for solid, (center, extent) in enumerate(zip(self._center, extents, strict=True)):
            start, end = np.searchsorted(x, center[0] + extent[0] * np.array([-1, 1], np.float32))
            near = np.abs(y[start:end] - center[1]) < extent[1]
            near &= np.abs(z[start:end] - center[2]) < extent[2]
            rows = start + np.flatnonzero(near)
            rows = rows[own[rows] != solid]
            local = (points.take(rows, 0) - center) @ self._rotation[solid]
            distance = self.distance(local, np.array([solid]))
            nearer = distance < least[rows]
            found[rows[nearer]], least[rows[nearer]] = solid, distance[nearer]
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        return found[back], least[back]

    def to_local(self, solid: Int64, points: Float32, *vectors: Float32) -> list[Float32]:
        rotation = self._rotation.take(solid, 0)
        offsets = points - self._center.take(solid, 0)
        return [np.einsum("ni,nij->nj", each, rotation) for each in (offsets, *vectors)]

    def distance(self, local: Float32, solid: Int64) -> Float32:
        """From points in their solids' own frames; negative inside."""
        x, y, z = np.abs(local).T
        cylinder, rounding = self._cylinder[solid], self._rounding[solid]
        if cylinder.any():
            x, y = np.where(cylinder, np.sqrt(x * x + y * y), x), np.where(cylinder, 0, y)
        half_x, half_y, half_z = self._half.take(solid, 0).T - rounding
        x, y, z = x - half_x, y - half_y, z - half_z
        outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2 + np.maximum(z, 0) ** 2)
        return outside + np.minimum(np.maximum(np.maximum(x, y), z), 0) - rounding


def trimmed_at_contacts(cells: Cells, surfaces: Surfaces, solids: Solids) -> Cells:
    positions = Field(surfaces.corners)

    def lifted(cells: Cells) -> tuple[Float32, Float32, Float32]:
        centers, along_u, along_v = positions.at(cells)
        return centers + _LIFT_M * units(np.cross(along_u, along_v)), along_u, along_v

    solid, _ = solids.nearest(lifted(cells)[0], surfaces.solid[cells.quad], _SPILL * WIDEST_CELL_M)
    done = [cells[np.flatnonzero(solid == NO_SOLID)]]
    cells, solid = cells[np.flatnonzero(solid != NO_SOLID)], solid[solid != NO_SOLID]
    while len(cells):
        centers, *sides = solids.to_local(solid, *lifted(cells))
        distance = solids.distance(centers, solid)
        gap = np.maximum(distance, 0)
        cut = np.empty((len(cells), 2), bool)
        for axis, side in enumerate(sides):
            width = lengths(side)
            ahead, behind = (
                np.abs(np.maximum(solids.distance(centers + way * side, solid), 0) - gap)
                for way in (1, -1)
            )
            approaches = np.maximum(ahead, behind) > 0.45 * width
            cut[:, axis] = approaches & (gap < _SPILL * width) & (width > 2 * _FINEST_M)
        again = cut[:, 0] | cut[:, 1]
        done.append(cells[np.flatnonzero(~again & (distance > 0))])
        cells, source = cells[np.flatnonzero(again)].halved(cut[again])
        solid = solid[again][source]
    return joined_cells(done)
