"""A short closed route through waypoints."""

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from scenebench.geometry.arrays import Float64, Int64
from scenebench.trajectories.navigation import NavigationGraph


class Route:
    """Links waypoints in the order given. Stops are slotted in, so the rest does not change."""

    def __init__(self, graph: NavigationGraph, waypoints: Int64) -> None:
        self._graph, self.waypoints = graph, waypoints
        self._links: dict[tuple[int, int], Int64] = {}

    def nodes(self, stops: list[int]) -> Int64:
        """Every graph node along the loop, from the first waypoint to just before it again."""
        visits = np.array(list(dict.fromkeys([*self.waypoints, *stops])))
        costs = _costs_between(self._graph, visits)
        order = list(range(len(self.waypoints)))
        for stop in range(len(order), len(visits)):
            order.insert(_cheapest_slot(costs, order, stop)[0], stop)
        links = []
        for here, there in zip(order, np.roll(order, -1), strict=True):
            ends = int(visits[here]), int(visits[there])
            if ends not in self._links:
                self._links[ends] = self._graph.a_star(*ends, at_most=costs[here, there])
            links.append(self._links[ends][:-1])
        return np.concatenate(links) if len(order) > 1 else visits


def in_tour_order(graph: NavigationGraph, waypoints: Int64) -> Int64:
    return waypoints[short_tour(_costs_between(graph, waypoints))]


def short_tour(costs: Float64) -> list[int]:
    """An order of visits: a walk round the spanning tree, improved until no small change helps."""
    tree = nx.from_scipy_sparse_array(csgraph.minimum_spanning_tree(costs))
    order = list(nx.dfs_preorder_nodes(tree, 0))
    while len(order) > 3 and _uncross(costs, order) | _relocate(costs, order):
        pass
    return order


def _uncross(costs: Float64, order: list[int]) -> bool:
    """One pass of 2-opt: reverse stretches where that shortens the loop."""
    improved = False
    for start in range(len(order) - 2):
        a, b = order[start : start + 2]
        c, d = order[start + 2 :], [*order[start + 3 :], order[0]]
        savings = costs[a, b] + costs[c, d] - costs[a, c] - costs[b, d]
        if savings.max() > 1e-6:
            end = start + 3 + savings.argmax()
            order[start + 1 : end] = order[start + 1 : end][::-1]
            improved = True
    return improved


def _relocate(costs: Float64, order: list[int]) -> bool:
    """One pass of moving single visits to where they cost least."""
    improved = False
    for visit in list(order):
        slot = order.index(visit)
        order.pop(slot)
        before, after = order[slot - 1], order[slot % len(order)]
        saving = costs[before, visit] + costs[visit, after] - costs[before, after]
        best_slot, extra = _cheapest_slot(costs, order, visit)
        if extra < saving - 1e-6:
            slot, improved = best_slot, True
        order.insert(slot, visit)
    return improved


def _cheapest_slot(costs: Float64, order: list[int], visit: int) -> tuple[int, float]:
    following = np.roll(order, -1)
    extra = costs[order, visit] + costs[visit, following] - costs[order, following]
    return int(extra.argmin()) + 1, float(extra.min())


def _costs_between(graph: NavigationGraph, nodes: Int64) -> Float64:
    """The cost of a real, nearly cheapest path between each two nodes, [W, W].

    One search from all the nodes at once finds which are neighbours. Paths between the others
    go by way of those.
    """
    cost, _, source = csgraph.dijkstra(
        graph.costs, indices=nodes, return_predecessors=True, min_only=True
    )
    index_of = np.zeros(len(graph.points), np.int64)
    index_of[nodes] = np.arange(len(nodes))
    owner, edges = index_of[source], graph.costs.tocoo()
    border = owner[edges.row] != owner[edges.col]
    tails, heads = edges.row[border], edges.col[border]
    direct = np.full((len(nodes), len(nodes)), np.inf)
    np.minimum.at(
        direct, (owner[tails], owner[heads]), cost[tails] + edges.data[border] + cost[heads]
    )
    return csgraph.dijkstra(sparse.csr_array(np.where(np.isfinite(direct), direct, 0)))
