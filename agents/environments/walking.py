"""Where a body can walk, and how far it is from there to a goal."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from scenebench.agents.camera import CLEARANCE_M, VirtualCamera
from scenebench.agents.world import World
from scenebench.core.geometry import Bool, Box, Float64, Int64
from scenebench.spatial.grid import CELL_M

_BODY_SHARES = np.array([0.22, 0.43, 0.64])  # of the eyes' height, below them: down to the knees
_SPARE_M = 0.03  # so that a straight line between neighbouring nodes is clear too
_LEAST_AREA_M2 = 2.0
_ON_THE_BOX_M = 0.09  # a voxel's reach, and less than a wall's thickness


def body_clearance_m(world: World, eyes: Float64) -> Float64:
    """Return the least clearance of the bodies under these eyes, [N, 3]."""
    below = np.outer(_BODY_SHARES * world.eye_level_m, (0, 0, 1))
    return world.space.clearance_at(eyes[:, None] - below).min(axis=1)


class Walker(VirtualCamera):
    """A camera on a body, which tables and beds stop too."""

    def _fits(self, spots: Float64) -> Bool:
        return super()._fits(spots) & (body_clearance_m(self.world, spots) >= CLEARANCE_M)


class Walkways:
    """The places where a `Walker` fits, one for each cell of the floor."""

    def __init__(self, world: World) -> None:
        graph, self._world = world.graph, world
        is_upright = np.abs(graph.height_m - world.eye_level_m) <= 0.6 * CELL_M
        graph = graph[np.flatnonzero(is_upright)]
        graph = graph[
            np.flatnonzero(body_clearance_m(world, graph.points) >= CLEARANCE_M + _SPARE_M)
        ]
        roomy = [part for part in graph.parts() if len(part) * CELL_M**2 >= _LEAST_AREA_M2]
        graph = graph[np.sort(np.concatenate([np.empty(0, int), *roomy]))]
        self.points, self._tree = graph.points, KDTree(graph.points)

        # With knight's moves a path is at most 2.7% longer than a straight line, and not 8.2%.
        joined = graph.costs > 0
        tails, heads = (joined + joined @ joined).nonzero()
        steps = self.points[heads] - self.points[tails]
        cells = np.rint((steps[:, :2] ** 2).sum(axis=1) / CELL_M**2)
        kept = np.isin(cells, (1, 2, 5)) | ((cells == 0) & (tails != heads))
        lengths_m = np.linalg.norm(steps[kept], axis=1) + 1e-9
        self._lengths_m = sparse.csr_array((lengths_m, (tails[kept], heads[kept])), joined.shape)

    def distances_m(self, goals: Int64) -> Float64:
        """Return the shortest walk from each place to any of these, or infinity."""
        return csgraph.dijkstra(self._lengths_m, indices=goals, min_only=True)

    def distance_at(self, distances_m: Float64, spot: Float64) -> float:
        """Return the shortest walk from any spot, by way of the places around it."""
        gaps_m, places = self._tree.query(spot, 4)
        return float((distances_m[places] + gaps_m).min())

    def beside(self, box: Box, reach_m: float) -> Int64:
        """Return the places within reach of a box, along the floor, from which it can be seen."""
        space = self._world.space
        level = np.column_stack([self.points[:, :2], np.full(len(self.points), box.center[2])])
        near = np.flatnonzero(box.distance_to(level) <= reach_m)
        if not len(near):
            return near
        eyes = self.points[near, None]
        count = int(2 * np.linalg.norm(box.center - eyes, axis=-1).max() / CELL_M) + 2
        rays = eyes + np.linspace(0, 1, count)[:, None] * (box.center - eyes)
        is_solid = space.clearance_at(rays) <= 0
        is_solid[:, -1] = True
        return near[
            box.distance_to(rays[np.arange(len(near)), is_solid.argmax(axis=1)]) <= _ON_THE_BOX_M
        ]
