import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from scenebench.spatial.occupancy import free_space_of
from scenebench.trajectories.curve import SmoothedRoute
from scenebench.trajectories.layout import lay_out
from scenebench.trajectories.settings import height_under
from scenebench.trajectories.waypoints import short_tour
from tests.homes import Home, two_rooms


def loop_cost(costs, order):
    return costs[order, np.roll(order, -1)].sum()


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_visits_is_near_the_best_of_all_orders(seed):
    points = np.random.default_rng(seed).uniform(size=(8, 2))
    costs = cdist(points, points)
    order = short_tour(costs)
    best = min(loop_cost(costs, [0, *rest]) for rest in itertools.permutations(range(1, 8)))
    assert sorted(order) == list(range(8))
    assert loop_cost(costs, order) <= 1.05 * best


def test_a_star_finds_what_networkx_finds():
    layout = lay_out(free_space_of(two_rooms().scene()))
    graph = layout.graph_at(height_under("mid", 2.6))
    network = nx.from_scipy_sparse_array(graph.costs)
    for start, goal in np.random.default_rng(0).integers(len(graph.points), size=(6, 2)):
        cheapest = nx.dijkstra_path_length(network, start, goal)
        path = graph.a_star(start, goal, at_most=1.2 * cheapest)
        assert (path[0], path[-1]) == (start, goal)
        assert nx.path_weight(network, path, "weight") == pytest.approx(cheapest)


def test_smoothing_does_not_cut_the_corners_of_a_passage_that_barely_fits():
    home = Home().shell(2.0, 2.0)
    home.add((0.5, 0.5, 0), (1.5, 1.5, 2.6))
    space = free_space_of(home.scene(home.gaussians(spacing=0.03)))
    corners = np.array([(0.25, 0.25, 1.4), (1.75, 0.25, 1.4), (1.75, 1.75, 1.4), (0.25, 1.75, 1.4)])
    curve = SmoothedRoute(corners, np.empty((0, 3)), space).curve()
    assert space.clearance_at(curve.points).min() >= 0.2
    assert home.distance(curve.points).min() >= 0.2
    assert curve.length_m > 5.3
