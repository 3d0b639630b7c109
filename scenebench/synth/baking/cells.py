"""Cutting quads into cells, one for each Gaussian: smaller at edges, contacts and texture detail.

Splats are sorted by their centres, so a wide Gaussian of a table would spill over the foot of a cup
that stands on it. Hidden cells therefore go, and those around a contact shrink.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scenebench.core.geometry import Bool, Float32, Float64, Int64, lengths, units
from scenebench.synth.modelling.primitives import WIDEST_CELL_M
from scenebench.synth.modelling.surfaces import NO_SOLID, Surfaces

_GROWTH = 0.66  # a cell is wider than one at the edge by this share of its distance from it

_LIFT_M = 0.003  # a cell is hidden if the point this far above it is inside a solid
_SPILL = 1.3  # how many of its own widths a Gaussian visibly reaches
_FINEST_M = 0.011

_VISIBLE_CHANGE = 0.14  # in sRGB, across the area that a Gaussian colours
_FOOTPRINT = 2.2  # the width of that area, in cells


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


class CellField:
    """A vector given at the corners of quads, [Q, 2, 2, 3], and blended in between."""

    def __init__(self, at_corners: Float64) -> None:
        (first, along_v), (along_u, last) = at_corners.transpose(1, 2, 0, 3)
        terms = (first, along_u - first, along_v - first, first + last - along_u - along_v)
        self._terms = [term.astype(np.float32) for term in terms]

    def at(self, cells: Cells) -> tuple[Float32, Float32, Float32]:
        """Return the value at each cell's centre, and its change along u and v: [N, 3] each."""
        first, along_u, along_v, twist = (term.take(cells.quad, 0) for term in self._terms)
        u, v = cells.center[:, :1], cells.center[:, 1:]
        along_u += twist * v
        first += along_u * u + along_v * v
        along_v += twist * u
        return first, along_u * cells.size[:, :1], along_v * cells.size[:, 1:]


def graded_cells(surfaces: Surfaces) -> Cells:
    """Return a grid on each quad whose cells grow from its edges inwards."""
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
    """Return owners and places: (0, 0, 1, 1, 1) and (0, 1, 0, 1, 2) for counts (2, 3)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]


def _graded_intervals(length: Float64, edge: Float64, widest: Float64) -> tuple[Int64, Float32]:
    """Return how many intervals each length is cut into, and their ends as shares, [sum, 2]."""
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
        """Return the nearest solid within reach other than each point's `own`, and its distance."""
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
        """Return signed distances from points in their solids' own frames; negative inside."""
        x, y, z = np.abs(local).T
        cylinder, rounding = self._cylinder[solid], self._rounding[solid]
        if cylinder.any():
            x, y = np.where(cylinder, np.sqrt(x * x + y * y), x), np.where(cylinder, 0, y)
        half_x, half_y, half_z = self._half.take(solid, 0).T - rounding
        x, y, z = x - half_x, y - half_y, z - half_z
        outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2 + np.maximum(z, 0) ** 2)
        return outside + np.minimum(np.maximum(np.maximum(x, y), z), 0) - rounding


def trimmed_at_contacts(cells: Cells, surfaces: Surfaces, solids: Solids) -> Cells:
    positions = CellField(surfaces.corners)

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


def painted_cells(cells: Cells, surfaces: Surfaces) -> tuple[Cells, Float32]:
    """Halve cells where their texture has detail. Returns them, and their unlit sRGB, [N, 3]."""
    paints = surfaces.paints
    base = np.array([paint.base for paint in paints], np.float32)[surfaces.paint]
    swing = np.array([paint.second for paint in paints], np.float32)[surfaces.paint] - base
    contrast = np.abs(swing).max(axis=1, keepdims=True)
    textures = list(dict.fromkeys(paint.texture for paint in paints))
    texture_of = np.array([textures.index(paint.texture) for paint in paints])[surfaces.paint]
    positions = CellField(surfaces.corners)
    uv = surfaces.uv.astype(np.float32)
    upright = np.diff(uv[:, 1] - uv[:, 0], axis=1)[:, 0] > 0
    done, colors = [], []
    which = texture_of[cells.quad]
    for index, texture in enumerate(textures):
        todo = cells[np.flatnonzero(which == index)]
        if texture is None:
            done.append(todo)
            colors.append(base.take(todo.quad, 0))
            continue
        turned = upright & texture.grain
        while len(todo):
            first, last = uv.take(todo.quad, 0).transpose(1, 0, 2)
            swap = turned[todo.quad, None]
            center, extent = first + (last - first) * todo.center, (last - first) * todo.size
            center, extent = _swapped(center, swap), _swapped(extent, swap)
            changes = texture.changes(center, _FOOTPRINT * extent).astype(np.float32)
            widths = np.stack([lengths(side) for side in positions.at(todo)[1:]], axis=1)
            cut = _swapped(changes, swap) * contrast[todo.quad] > _VISIBLE_CHANGE
            cut &= widths > 1.5 * texture.finest_m
            again = cut[:, 0] | cut[:, 1]
            rows = np.flatnonzero(~again)
            done.append(todo[rows])
            shown = texture.colors(center[rows], extent[rows]).astype(np.float32)
            colors.append(base.take(done[-1].quad, 0) + swing.take(done[-1].quad, 0) * shown)
            todo, _ = todo[np.flatnonzero(again)].halved(cut[again])
    return joined_cells(done), np.concatenate(colors)


def _swapped(pairs: Float32, where: Bool) -> Float32:
    return np.where(where, pairs[:, ::-1], pairs)
