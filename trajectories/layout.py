"""The part of a scene that can be toured, and its rooms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool, Float64, Int32, Int64
from scenebench.space.distances import grown
from scenebench.space.free_space import FreeSpace
from scenebench.space.grid import CELL_M
from scenebench.space.rooms import split_at_doors, split_by_outlines
from scenebench.trajectories.heights import Height, height_under
from scenebench.trajectories.navigation import NavigationGraph, navigation_graph
from scenebench.trajectories.settings import CLEARANCE_M

_LEAST_SPACE_M2 = 0.1
_LEAST_REPORTED_M2 = 2.0
_ROOM_FOR_A_PERSON_M = 0.5
_LARGEST_NOOK_M2 = 3.0
_NOOK_DEPTH_M = 0.7


@dataclass(frozen=True, eq=False)
class Pocket:
    """Free space with no way in."""

    centre: Float64  # [3]
    area_m2: float


@dataclass(frozen=True, eq=False)
class Layout:
    space: FreeSpace
    rooms: Int32  # [X, Y], numbered from 1; 0 is not part of the tour
    unreachable: tuple[Pocket, ...]

    def graph_at(self, height: Height) -> NavigationGraph | None:
        """The largest connected part of these rooms at a height; None if a camera has no room."""
        graph = navigation_graph(self.space, height)
        in_rooms = self.rooms[self.space.grid.cells(graph.points)] > 0
        nodes = max(graph.parts(), key=lambda part: int(in_rooms[part].sum()))
        return graph[nodes] if in_rooms[nodes].sum() * CELL_M**2 >= _LEAST_SPACE_M2 else None


def lay_out(space: FreeSpace, outlines: Sequence[Float64] = ()) -> Layout | None:
    """Take the largest space that is connected at eye level; None if there is none."""
    height = height_under("mid", space.ceiling_m)
    graph = navigation_graph(space, height)
    main, *others = graph.parts()

    def footprint(nodes: Int64) -> Bool:
        mask = np.zeros(space.grid.shape, bool)
        mask[space.grid.cells(graph.points[nodes])] = True
        return mask

    def floor_around(nodes: Int64) -> Bool:
        return grown(footprint(nodes), CLEARANCE_M)

    if footprint(main).sum() * CELL_M**2 < _LEAST_SPACE_M2:
        return None
    floor = floor_around(main)
    rooms = split_by_outlines(floor, space.grid, outlines) if outlines else None
    if rooms is None or not rooms.any():
        rooms = _without_nooks(split_at_doors(floor), space.open_edge_at(height.usual_m))
    if not rooms.any():
        rooms = ndimage.label(floor)[0]

    pockets = (
        Pocket(graph.points[nodes].mean(axis=0), float(floor_around(nodes).sum()) * CELL_M**2)
        for nodes in others
        if graph.elbow_room_m[nodes].max() >= _ROOM_FOR_A_PERSON_M
    )
    return Layout(space, rooms, tuple(p for p in pockets if p.area_m2 >= _LEAST_REPORTED_M2))


def _without_nooks(rooms: Int32, open_edge: Bool) -> Int32:
    """Leave out small corners at the scene's open edge: they were hardly captured."""
    cells = np.bincount(rooms.ravel())
    at_edge = np.bincount(rooms[grown(open_edge, _NOOK_DEPTH_M)], minlength=len(cells))
    is_nook = (cells * CELL_M**2 < _LARGEST_NOOK_M2) & (at_edge > 0.6 * cells)
    return np.where(is_nook[rooms], 0, rooms).astype(np.int32)
