"""The part of a scene that can be toured, and its rooms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Float64, Int32, Int64
from scenebench.spatial.free_space import FreeSpace, Storey
from scenebench.spatial.grid import CELL_M, Grid, grown
from scenebench.spatial.rooms import split_at_doors, split_by_outlines, spread
from scenebench.trajectories.navigation import NavigationGraph, navigation_graph
from scenebench.trajectories.settings import CLEARANCE_M, Height, height_under

_LEAST_SPACE_M2 = 0.1
_LEAST_POCKET_M2 = 1.0  # a smaller one, as behind a sofa, is part of its room
_LEAST_REPORTED_M2 = 2.0
_ROOM_FOR_A_PERSON_M = 0.5
_LARGEST_NOOK_M2 = 3.0
_NOOK_DEPTH_M = 0.7
_DEEPEST_FURNITURE_M = 0.7


@dataclass(frozen=True, eq=False)
class Pocket:
    """Free space with no way in."""

    centre: Float64  # [3]
    area_m2: float


@dataclass(frozen=True, eq=False)
class SceneLayout:
    space: FreeSpace
    rooms: Int32  # [storey, X, Y], numbered from 1 through the building; 0 is not toured
    unreachable: tuple[Pocket, ...]
    at_eye_level: NavigationGraph  # every part of it

    def room_at(self, points: Float64) -> Int32:
        return self.rooms[self.space.storey_at(points), *self.space.grid.cells(points)]

    def is_reflection(self, points: Float64) -> Bool:
        """Return whether points, [N, 3], lie in what a mirror shows, and not in a room."""
        shown, storey_of = np.zeros(len(points), bool), self.space.storey_at(points)
        for index, storey in enumerate(self.space.storeys):
            in_a_room = grown(self.rooms[index] > 0, _DEEPEST_FURNITURE_M) & storey.known
            outside = (storey_of == index) & ~in_a_room[self.space.grid.cells(points)]
            for mirror in storey.mirrors:
                shown |= outside & mirror.may_show(points)
        return shown

    def graph_at(self, height: Height) -> NavigationGraph | None:
        """Return each storey's largest connected part at a height; None if no camera fits.

        Stairs join these into one, where they are open.
        """
        is_eye_level = height == height_under("mid", self.space.ceiling_m)
        graph = self.at_eye_level if is_eye_level else navigation_graph(self.space, height)
        nodes = _main_nodes(self.space, graph, counts=self.room_at(graph.points) > 0)
        return graph[nodes] if len(nodes) else None


def lay_out(space: FreeSpace, outlines: Sequence[Float64] = ()) -> SceneLayout | None:
    """Find each storey's largest space connected at eye level, and its rooms; None if none."""
    height = height_under("mid", space.ceiling_m)
    graph = navigation_graph(space, height)
    points = graph.points[_main_nodes(space, graph, counts=~graph.on_stairs)]
    if not len(points):
        return None
    walked = np.zeros((len(space.storeys), *space.grid.shape), bool)
    walked[space.storey_at(points), *space.grid.cells(points)] = True

    rooms, pockets = np.zeros(walked.shape, np.int32), []
    for index, storey in enumerate(space.storeys):
        own = [one for one in outlines if space.storey_at(one[0] + (0, 0, 1)) == index]
        floor, *cut_off = _share_out(storey, walked[index], height)
        found = _rooms_in(floor, space.grid, own, storey.open_edge_at(height.usual_m))
        rooms[index] = np.where(found > 0, found + rooms.max(), 0)
        for cells in map(np.argwhere, cut_off):
            centre = space.points_over(cells, storey.floor_m + height.usual_m).mean(axis=0)
            pockets.append(Pocket(centre, len(cells) * CELL_M**2))
    unreachable = tuple(pocket for pocket in pockets if pocket.area_m2 >= _LEAST_REPORTED_M2)
    return SceneLayout(space, rooms, unreachable, graph)


def _main_nodes(space: FreeSpace, graph: NavigationGraph, counts: Bool) -> Int64:
    """Return the nodes of the parts that have the most counted nodes on some storey."""
    part_of = graph.part_numbers()
    storey_of, main = space.storey_at(graph.points), []
    for storey in range(len(space.storeys)):
        sizes = np.bincount(part_of[counts & (storey_of == storey)], minlength=1)
        if sizes.max() * CELL_M**2 >= _LEAST_SPACE_M2:
            main.append(sizes.argmax())
    return np.flatnonzero(np.isin(part_of, main))


def _share_out(storey: Storey, walked: Bool, height: Height) -> list[Bool]:
    """The floor that is toured, and then each floor that is out of reach, with their furniture."""
    layer = storey.layer(height.usual_m)
    is_open = storey.clearance_m[layer] >= CLEARANCE_M
    apart = (storey.ways.floor | storey.ways.cut_off) & is_open & ~grown(walked, CELL_M)
    patches, count = ndimage.label(apart)
    is_pocket = np.bincount(patches[apart], minlength=count + 1) * CELL_M**2 >= _LEAST_POCKET_M2
    is_pocket &= np.isin(
        np.arange(count + 1), patches[storey.side_clearance_m[layer] >= _ROOM_FOR_A_PERSON_M]
    )
    seeds = np.where(walked, 1, is_pocket[patches] * (patches + 1)).astype(np.int32)
    owners = spread(seeds, is_open)
    return [grown(owners == owner, CLEARANCE_M) for owner in (1, *np.flatnonzero(is_pocket) + 1)]


def _rooms_in(floor: Bool, grid: Grid, outlines: Sequence[Float64], open_edge: Bool) -> Int32:
    rooms = split_by_outlines(floor, grid, outlines) if outlines else None
    if rooms is None or not rooms.any():
        rooms = _without_nooks(split_at_doors(floor), open_edge)
    return rooms if rooms.any() else ndimage.label(floor)[0]


def _without_nooks(rooms: Int32, open_edge: Bool) -> Int32:
    """Leave out small corners at the scene's open edge: they were hardly captured."""
    cells = np.bincount(rooms.ravel())
    at_edge = np.bincount(rooms[grown(open_edge, _NOOK_DEPTH_M)], minlength=len(cells))
    is_nook = (cells * CELL_M**2 < _LARGEST_NOOK_M2) & (at_edge > 0.6 * cells)
    return np.where(is_nook[rooms], 0, rooms).astype(np.int32)
