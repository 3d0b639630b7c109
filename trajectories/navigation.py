"""The graph of places where a camera fits, and cheapest paths through it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from scenebench.geometry.arrays import Bool, Float32, Float64, Int64
from scenebench.space.distances import grown
from scenebench.space.free_space import FreeSpace
from scenebench.space.grid import CELL_M
from scenebench.trajectories.heights import Height
from scenebench.trajectories.settings import CLEARANCE_M

# Leaves room for a spline through the graph's nodes to round their corners.
_NODE_CLEARANCE_M = CLEARANCE_M + 0.008
_LAYER_STEP_M = 0.1
_AMPLE_ROOM_M = 0.9
_FURNITURE_HEIGHT_M = 0.5


@dataclass(frozen=True, eq=False)
class NavigationGraph:
    points: Float64  # [N, 3] in order of x; z is the height above the floor
    elbow_room_m: Float32  # [N]
    costs: sparse.csr_array  # [N, N], symmetric, never less than an edge's length

    def parts(self) -> list[Int64]:
        """The nodes of each connected part, largest first."""
        _, part_of = csgraph.connected_components(self.costs, directed=False)
        order = np.argsort(part_of, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(part_of[order])) + 1)
        return sorted(parts, key=len, reverse=True)

    def __getitem__(self, nodes: Int64) -> NavigationGraph:
        costs = self.costs[nodes][:, nodes]
        return NavigationGraph(self.points[nodes], self.elbow_room_m[nodes], costs)

    def nearest(self, point: Float64) -> int:
        return int(np.argmin(((self.points - point) ** 2).sum(axis=1)))

    def a_star(self, start: int, goal: int, at_most: float) -> Int64:
        """The nodes of the cheapest path, given the cost of any path between the two.

        A* is Dijkstra's search on costs reduced by the heuristic, which lets SciPy run it.
        """
        middle_x = (self.points[start, 0] + self.points[goal, 0]) / 2
        reach = at_most / 2 + CELL_M
        first, last = np.searchsorted(self.points[:, 0], [middle_x - reach, middle_x + reach])
        costs = self.costs[first:last, first:last]
        to_go = np.linalg.norm(self.points[first:last] - self.points[goal], axis=1)
        gain = np.repeat(to_go, np.diff(costs.indptr)) - to_go[costs.indices]
        reduced = np.maximum(costs.data - gain, 1e-12)
        _, previous = csgraph.dijkstra(
            sparse.csr_array((reduced, costs.indices, costs.indptr), costs.shape),
            indices=start - first,
            return_predecessors=True,
            limit=at_most - to_go[start - first] + 1e-3,
        )
        path = [goal - first]
        while path[-1] != start - first:
            path.append(previous[path[-1]])
        return np.array(path[::-1]) + first


def navigation_graph(space: FreeSpace, height: Height) -> NavigationGraph:
    """Nodes fill the usual height, and other heights only around places that are tight."""
    steps = np.arange(
        -int((height.usual_m - height.lowest_m) / _LAYER_STEP_M + 0.01),
        int((height.highest_m - height.usual_m) / _LAYER_STEP_M + 0.01) + 1,
    )
    if len(space.clearance_m) == 1:
        steps = np.array([0])
    heights_m = height.usual_m + steps * _LAYER_STEP_M
    layers = [space.layer(height_m) for height_m in heights_m]
    if len(space.clearance_m) > 1:
        heights_m = np.array(layers) * CELL_M

    clearance = space.clearance_m[layers]
    fits = clearance >= _NODE_CLEARANCE_M
    usual = clearance[steps == 0][0]
    helps = fits & (usual < CLEARANCE_M + 0.1) & (clearance > usual + 0.1) | (
        fits & (usual < _NODE_CLEARANCE_M)
    )
    for index in np.flatnonzero(steps):
        further = helps[index:] if steps[index] > 0 else helps[: index + 1]
        fits[index] &= grown(further.any(axis=0), 0.3)

    fits = fits.transpose(1, 2, 0)
    i, j, k = np.nonzero(fits)
    points = np.column_stack([space.grid.centres(np.column_stack([i, j])), heights_m[k]])
    elbow_room = space.elbow_room_m[np.array(layers)[k], i, j]
    if height.name == "mid":
        # A person walks around furniture rather than floating over it.
        underfoot = space.elbow_room_m[space.layer(_FURNITURE_HEIGHT_M), i, j]
        elbow_room = np.minimum(elbow_room, underfoot + 0.4)
    tightness = np.maximum(0, 1 - elbow_room / _AMPLE_ROOM_M)
    tightness += np.maximum(0, 1 - clearance[k, i, j] / (CLEARANCE_M + 0.1))
    per_metre = 1 + 6 * tightness**2 + 1.5 * np.abs(points[:, 2] - height.usual_m)

    tails, heads = _edges(fits)
    lengths = np.linalg.norm(points[tails] - points[heads], axis=1)
    weights = lengths * (per_metre[tails] + per_metre[heads]) / 2
    costs = sparse.csr_array((weights, (tails, heads)), shape=(len(points), len(points)))
    return NavigationGraph(points, elbow_room, (costs + costs.T).tocsr())


def _edges(fits: Bool) -> tuple[Int64, Int64]:
    """Pairs of neighbouring nodes in a volume, [X, Y, Z]. A diagonal never cuts a corner."""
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
