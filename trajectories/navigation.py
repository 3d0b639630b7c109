"""The graph of places where a camera fits, and cheapest paths through it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from scenebench.core.geometry import Bool, Float32, Float64, Int32, Int64
from scenebench.spatial.free_space import FreeSpace
from scenebench.spatial.grid import CELL_M, grown
from scenebench.trajectories.settings import CLEARANCE_M, Height

# Leaves room for a spline through the graph's nodes to round their corners.
_NODE_CLEARANCE_M = CLEARANCE_M + 0.008
_LAYER_STEP_M = 0.1
_AMPLE_ROOM_M = 0.9
_FURNITURE_HEIGHT_M = 0.5
_HIGHEST_STEP_M = 0.12  # between neighbouring cells of a ramp, or from a landing to its floor
_SIDES = np.array([-1, 1])


@dataclass(frozen=True, eq=False)
class NavigationGraph:
    points: Float64  # [N, 3] in the world, in order of x
    height_m: Float32  # [N], over what is underfoot
    on_stairs: Bool  # [N]
    side_clearance_m: Float32  # [N]
    costs: sparse.csr_array  # [N, N], symmetric, never less than an edge's length

    @cached_property
    def _axes(self) -> Float64:
        """The points as [3, N], which is much quicker to measure distances in."""
        return np.ascontiguousarray(self.points.T)

    def part_numbers(self) -> Int32:
        """Number each node by its connected part."""
        # Every edge goes both ways, so this is the same as undirected, and needs no second copy.
        return csgraph.connected_components(self.costs, connection="strong")[1]

    def parts(self) -> list[Int64]:
        """Return the nodes of each connected part, largest first."""
        part_of = self.part_numbers()
        order = np.argsort(part_of, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(part_of[order])) + 1)
        return sorted(parts, key=len, reverse=True)

    def __getitem__(self, nodes: Int64) -> NavigationGraph:
        if np.array_equal(nodes, np.arange(len(self.points))):
            return self
        return NavigationGraph(
            self.points[nodes],
            self.height_m[nodes],
            self.on_stairs[nodes],
            self.side_clearance_m[nodes],
            self.costs[nodes][:, nodes],
        )

    def nearest(self, point: Float64) -> int:
        return int(np.argmin(((self._axes - point[:, None]) ** 2).sum(axis=0)))

    def a_star(self, start: int, goal: int, at_most: float) -> Int64:
        """Return the nodes of the cheapest path, given the cost of any path between the two.

        A* is Dijkstra's search on costs reduced by the heuristic, which lets SciPy run it.
        """
        middle_x = (self.points[start, 0] + self.points[goal, 0]) / 2
        reach = at_most / 2 + CELL_M
        # Only edges from within reach are looked at. They end at most a cell further out.
        near, far = np.searchsorted(self._axes[0], middle_x + reach * _SIDES)
        first, last = np.searchsorted(self._axes[0], middle_x + (reach + 2 * CELL_M) * _SIDES)
        edges = slice(*self.costs.indptr[[near, far]])
        offsets = self.costs.indptr[first : last + 1].clip(edges.start, edges.stop) - edges.start
        heads = self.costs.indices[edges] - int(first)
        to_go = np.sqrt(((self._axes[:, first:last] - self._axes[:, goal, None]) ** 2).sum(axis=0))
        reduced = to_go.take(heads)
        reduced -= to_go.repeat(np.diff(offsets))
        reduced += self.costs.data[edges]
        np.maximum(reduced, 1e-12, out=reduced)
        _, previous = csgraph.dijkstra(
            sparse.csr_array((reduced, heads, offsets), (last - first,) * 2),
            indices=start - first,
            return_predecessors=True,
            limit=at_most - to_go[start - first] + 1e-3,
        )
        path = [goal - first]
        while path[-1] != start - first:
            path.append(previous[path[-1]])
        return np.array(path[::-1]) + first


@dataclass(frozen=True, eq=False)
class _Sheet:
    """The nodes over one floor, or over the stairs that rise from it."""

    graph: NavigationGraph
    keys: Int64  # [N], ascending, and the same in each sheet for one cell and height
    ground_m: Float32  # [N]


def navigation_graph(space: FreeSpace, height: Height) -> NavigationGraph:
    """Build the graph. Nodes fill the usual height, and others only around tight places."""
    sheets = [
        _sheet(space, height, ground_m, floor_m=storey.floor_m)
        for storey in space.storeys
        for ground_m in storey.grounds_m
    ] or [_sheet(space, height, np.full(space.grid.shape, np.nan, np.float32), floor_m=0)]
    if len(sheets) == 1:
        return sheets[0].graph
    blocks = [[_links(one, other) for other in sheets] for one in sheets]
    graphs = [sheet.graph for sheet in sheets]
    joined = NavigationGraph(
        np.concatenate([graph.points for graph in graphs]),
        np.concatenate([graph.height_m for graph in graphs]),
        np.concatenate([graph.on_stairs for graph in graphs]),
        np.concatenate([graph.side_clearance_m for graph in graphs]),
        sparse.csr_array(sparse.block_array(blocks)),
    )
    return joined[np.argsort(joined.points[:, 0], kind="stable")]


def _sheet(space: FreeSpace, height: Height, ground_m: Float32, floor_m: float) -> _Sheet:
    steps = np.arange(
        -int((height.usual_m - height.lowest_m) / _LAYER_STEP_M + 0.01),
        int((height.highest_m - height.usual_m) / _LAYER_STEP_M + 0.01) + 1,
    )
    heights_m = np.rint((height.usual_m + steps * _LAYER_STEP_M) / CELL_M) * CELL_M
    if len(space.clearance_m) == 1:
        steps, heights_m = np.array([0]), np.array([height.usual_m])
    cells = np.nonzero(~np.isnan(ground_m))
    clearance = np.zeros((len(steps), *ground_m.shape), np.float32)
    for layer, height_m in zip(clearance, heights_m, strict=True):
        layer[cells] = _at_height(space.clearance_m, cells, ground_m[cells] + height_m)

    fits = np.ascontiguousarray(_worth_a_node(clearance, steps).transpose(1, 2, 0))
    keys = np.flatnonzero(fits)
    i, j, k = np.unravel_index(keys, fits.shape)
    underfoot_m = ground_m[i, j]
    points = space.points_over(np.column_stack([i, j]), underfoot_m + heights_m[k])
    side_clearance = _at_height(space.side_clearance_m, (i, j), underfoot_m + heights_m[k])
    if height.name == "mid":
        # A person walks around furniture rather than floating over it.
        at_knee = _at_height(space.side_clearance_m, (i, j), underfoot_m + _FURNITURE_HEIGHT_M)
        side_clearance = np.minimum(side_clearance, at_knee + 0.4)
    tightness = np.maximum(0, 1 - side_clearance / _AMPLE_ROOM_M)
    tightness += np.maximum(0, 1 - clearance[k, i, j] / (CLEARANCE_M + 0.1))
    per_metre = 1 + 6 * tightness**2 + 1.5 * np.abs(heights_m[k] - height.usual_m)

    del clearance, i, j  # the edges need the room
    costs = _one_way_costs(fits, points, underfoot_m, per_metre)
    on_stairs = underfoot_m - floor_m > _HIGHEST_STEP_M
    graph = NavigationGraph(
        points,
        heights_m[k].astype(np.float32),
        on_stairs,
        side_clearance,
        (costs + costs.T).tocsr(),
    )
    return _Sheet(graph, keys, underfoot_m)


def _one_way_costs(
    fits: Bool, points: Float64, underfoot_m: Float32, per_metre: Float64
) -> sparse.csr_array:
    tails, heads = _edges(fits)
    is_level = np.abs(underfoot_m.take(tails) - underfoot_m.take(heads)) <= _HIGHEST_STEP_M
    tails, heads = tails[is_level], heads[is_level]
    costs = np.sqrt(sum((axis.take(tails) - axis.take(heads)) ** 2 for axis in points.T.copy()))
    costs *= (per_metre.take(tails) + per_metre.take(heads)) / 2
    return sparse.csr_array((costs, (tails, heads)), shape=(len(points), len(points)))


def _at_height(
    volume: Float32, cells: tuple[Int64, ...], over_datum_m: Float32 | Float64
) -> Float32:
    layers = (over_datum_m / CELL_M).clip(0, len(volume) - 1)
    below, above = np.floor(layers).astype(int), np.ceil(layers).astype(int)
    share = (layers - below).astype(np.float32)
    columns = np.ravel_multi_index(cells, volume.shape[1:])
    lower, upper = (volume.take(layer * volume[0].size + columns) for layer in (below, above))
    return (1 - share) * lower + share * upper


def _worth_a_node(clearance: Float32, steps: Int64) -> Bool:
    """Return where, in clearances [height, X, Y], a camera fits and may have to be."""
    fits = clearance >= _NODE_CLEARANCE_M
    usual = clearance[steps == 0][0]
    helps = fits & (usual < CLEARANCE_M + 0.1) & (clearance > usual + 0.1) | (
        fits & (usual < _NODE_CLEARANCE_M)
    )
    for index in np.flatnonzero(steps):
        further = helps[index:] if steps[index] > 0 else helps[: index + 1]
        fits[index] &= grown(further.any(axis=0), 0.3)
    return fits


def _links(one: _Sheet, other: _Sheet) -> sparse.csr_array:
    """Return the edges from one sheet to another, which are on landings."""
    if one is other:
        return one.graph.costs
    _, tails, heads = np.intersect1d(one.keys, other.keys, assume_unique=True, return_indices=True)
    meet = np.abs(one.ground_m[tails] - other.ground_m[heads]) <= _HIGHEST_STEP_M
    tails, heads = tails[meet], heads[meet]
    rise_m = np.abs(one.ground_m[tails] - other.ground_m[heads])
    return sparse.csr_array((CELL_M + 4 * rise_m, (tails, heads)), (len(one.keys), len(other.keys)))


def _edges(fits: Bool) -> tuple[Int64, Int64]:
    """Return pairs of neighbouring nodes in a volume, [X, Y, Z]. No diagonal cuts a corner."""
    padded = np.pad(fits, 1)
    cells = np.flatnonzero(padded)
    node_at = np.full(padded.size, -1, np.int32)
    node_at[cells] = np.arange(len(cells))
    x, y, z = padded.strides
    tails, heads = [], []
    for *passed, step in [(x,), (y,), (z,), (x, y, x + y), (x, -y, x - y)]:
        joined = np.all([node_at[cells + offset] >= 0 for offset in (*passed, step)], axis=0)
        tails.append(np.flatnonzero(joined).astype(np.int32))
        heads.append(node_at[cells[joined] + step])
    return np.concatenate(tails), np.concatenate(heads)
