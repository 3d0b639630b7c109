"""Waypoints on the paper's 5 by 5 grid over each room, and a short closed route through them."""

import itertools

import cv2
import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from scenebench.core.geometry import Bool, Float64, Int32, Int64
from scenebench.spatial.grid import CELL_M, grown
from scenebench.trajectories.gaze import Dullness
from scenebench.trajectories.layout import SceneLayout
from scenebench.trajectories.navigation import NavigationGraph
from scenebench.trajectories.settings import Height, PlanSettings

GRID_CELLS = 5
_SPACING_M = 2.0
_OPEN_ENOUGH_M = 0.55
_PASSABLE_M, _FAR_APART_M = 0.25, 6.0  # a narrow place is worth a visit if no other is near
_EDGE_MARGIN_M = 1.0
_LEAST_WAYPOINTS = 3
_DOORWAY_M = 0.5
_MOST_RENDERED = 3
_VIEW_WEIGHT = 0.5
_SPUR_COSINE = -0.3


def choose_waypoints(
    layout: SceneLayout,
    graph: NavigationGraph,
    height: Height,
    settings: PlanSettings,
    dullness: Dullness,
) -> Int64:
    """Return graph nodes, at least one in each room that the graph reaches."""
    off_height_m = np.abs(graph.height_m - height.usual_m) + graph.on_stairs
    storey, (i, j) = layout.space.storey_at(graph.points), layout.space.grid.cells(graph.points)
    furthest_first = np.argsort(-off_height_m, kind="stable")
    node_at = np.full(layout.rooms.shape, -1)
    node_at[storey[furthest_first], i[furthest_first], j[furthest_first]] = furthest_first

    by_room = [
        _centroid_nodes(np.where(layout.rooms[window] == number, node_at[window], -1)[0])
        for number, window in enumerate(ndimage.find_objects(layout.rooms), start=1)
        if window is not None
    ]
    by_room = [nodes for nodes in by_room if len(nodes)]
    if settings.as_in_paper:
        return np.concatenate(by_room)

    # All 25 in a bedroom would have the camera mow it like a lawn.
    random = np.random.default_rng(settings.seed)
    merit = np.minimum(graph.side_clearance_m, 1.0) - 2 * off_height_m
    edges = (each.open_edge_at(height.usual_m) for each in layout.space.storeys)
    at_edge = np.array([grown(edge, _EDGE_MARGIN_M) for edge in edges])[storey, i, j]
    merit += random.uniform(0, 0.2, len(merit)) - 0.5 * at_edge
    # A doorway has the best views, but stopping there is not entering the room.
    merit -= _near_another_room(layout.rooms)[storey, i, j]
    by_room = [_best_first(nodes, graph, merit, dullness) for nodes in by_room]
    for shrink in 0.75 ** np.arange(8):
        kept = np.concatenate([_spaced(nodes, graph, merit, shrink) for nodes in by_room])
        if len(kept) >= _LEAST_WAYPOINTS:
            break
    return kept


def without_spurs(ordered: Int64, layout: SceneLayout, graph: NavigationGraph) -> Int64:
    """Drop waypoints that only make the route double back in the middle of a room."""
    kept = ordered.tolist()
    for node in ordered:
        slot = kept.index(node)
        points = graph.points[[kept[slot - 1], node, kept[(slot + 1) % len(kept)]]]
        rooms = layout.room_at(points)
        arriving, leaving = np.diff(points[:, :2], axis=0)
        lengths_m = np.linalg.norm(arriving), np.linalg.norm(leaving)
        doubles_back = arriving @ leaving < _SPUR_COSINE * lengths_m[0] * lengths_m[1]
        is_short = min(lengths_m) < 2 * _SPACING_M
        if (
            len(kept) > _LEAST_WAYPOINTS + 1
            and (rooms == rooms[0]).all()
            and doubles_back
            and is_short
        ):
            kept.pop(slot)
    return np.array(kept)


def _near_another_room(rooms: Int32) -> Float64:
    """Rate cells from 1 at a threshold to 0 well inside a room."""
    # The storeys lie side by side in one picture, with nothing between them.
    margin = round(_DOORWAY_M / CELL_M)
    padded = np.pad(rooms.astype(np.float32), ((0, 0), (0, margin), (0, 0)))
    plans = padded.reshape(-1, rooms.shape[2])
    others_last = np.where(plans > 0, plans, plans.max())
    squares = [np.ones((side, side), np.uint8) for side in range(3, 2 * margin, 4)]
    meet = [cv2.dilate(plans, square) > cv2.erode(others_last, square) for square in squares]
    return np.mean(meet, axis=0).reshape(padded.shape)[:, :-margin]


def _best_first(nodes: Int64, graph: NavigationGraph, merit: Float64, dullness: Dullness) -> Int64:
    """Order nodes by merit, and the few best also by what there is to see all round."""
    likely, rest = np.split(nodes[np.argsort(-merit[nodes], kind="stable")], [_MOST_RENDERED])
    worth = merit[likely] - _VIEW_WEIGHT * dullness(graph.points[likely]).mean(axis=1)
    return np.concatenate([likely[np.argsort(-worth, kind="stable")], rest])


def _centroid_nodes(node_at: Int64) -> Int64:
    """Return one node for each grid cell of a room, given its nodes, [X, Y], with -1 for none."""
    free = node_at >= 0
    if not free.any():
        return np.array([], np.int64)
    spans = (np.arange(used.min(), used.max() + 1) for used in np.nonzero(free))
    bands = (np.array_split(span, GRID_CELLS) for span in spans)
    cells = (node_at[np.ix_(*indices)] for indices in itertools.product(*bands))
    return np.array([cell[_centroid(cell >= 0)] for cell in cells if (cell >= 0).any()])


def _centroid(free: Bool) -> tuple[int, int]:
    """Return the free cell nearest to the centroid of the largest connected free space."""
    parts, _ = ndimage.label(free)
    cells = np.argwhere(parts == np.bincount(parts[free]).argmax())
    i, j = cells[((cells - cells.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    return i, j


def _spaced(nodes: Int64, graph: NavigationGraph, merit: Float64, shrink: float) -> Int64:
    """The first of a room's nodes, and then those in the open that are not near a better one."""
    best, *rest = nodes
    kept = [best]
    least_merit = shrink * min(_OPEN_ENOUGH_M, 0.9 * merit[best])
    for node in rest:
        apart_m = np.linalg.norm(graph.points[kept] - graph.points[node], axis=1).min()
        is_open = merit[node] >= least_merit and apart_m >= shrink * _SPACING_M
        if is_open or (merit[node] >= _PASSABLE_M and apart_m >= _FAR_APART_M):
            kept.append(node)
    return np.array(kept)


class Route:
    """A short loop through waypoints. Stops are slotted in, so the rest does not change."""

    def __init__(self, graph: NavigationGraph, waypoints: Int64) -> None:
        self._graph = graph
        self._links: dict[tuple[int, int], Int64] = {}
        self._measured, self._costs = waypoints.tolist(), _costs_between(graph, waypoints)
        self.waypoints = waypoints[short_tour(self._costs)]

    def nodes(self, stops: list[int]) -> Int64:
        """Every graph node along the loop, from the first waypoint to just before it again."""
        visits = np.array(list(dict.fromkeys([*self.waypoints, *stops])))
        costs = self._costs_between(visits)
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

    def _costs_between(self, visits: Int64) -> Float64:
        if not np.isin(visits, self._measured).all():
            self._measured, self._costs = visits.tolist(), _costs_between(self._graph, visits)
        rows = [self._measured.index(node) for node in visits.tolist()]
        return self._costs[np.ix_(rows, rows)]


def short_tour(costs: Float64) -> list[int]:
    """An order of visits: a walk round the spanning tree, improved until no small change helps."""
    tree = csgraph.minimum_spanning_tree(costs)
    order = csgraph.depth_first_order(tree + tree.T, 0, return_predecessors=False).tolist()
    while len(order) > 3 and _uncross(costs, order) | _relocate(costs, order):
        pass
    return order


def _uncross(costs: Float64, order: list[int]) -> bool:
    """Return one pass of 2-opt: reverse stretches where that shortens the loop."""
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
    """Return one pass of moving single visits to where they cost least."""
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
    """Return the cost of a real, nearly cheapest path between each two nodes, [W, W].

    One search from all the nodes at once finds which are neighbours. Paths between the others
    go by way of those.
    """
    cost, _, source = csgraph.dijkstra(
        graph.costs, indices=nodes, return_predecessors=True, min_only=True
    )
    index_of = np.zeros(len(graph.points), np.int32)
    index_of[nodes] = np.arange(len(nodes))
    owner, edges = index_of[source], graph.costs.tocoo(copy=False)
    border = np.flatnonzero(owner.take(edges.row) != owner.take(edges.col))
    tails, heads = edges.row[border], edges.col[border]
    direct = np.full((len(nodes), len(nodes)), np.inf)
    np.minimum.at(
        direct, (owner[tails], owner[heads]), cost[tails] + edges.data[border] + cost[heads]
    )
    return csgraph.dijkstra(sparse.csr_array(np.where(np.isfinite(direct), direct, 0)))
