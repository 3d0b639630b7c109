"""Rooms: free space cut at its narrow places, or along outlines that a scene gives."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Float64, Int32
from scenebench.spatial.grid import CELL_M, Grid, distance_in_plan_m

# Half the width of the widest gap that still separates two rooms.
_WIDEST_DOOR_HALF_M = 1.0
# How much wider than its door a place must be to count as a room.
_ROOM_OVER_DOOR = 1.35


def split_at_doors(open_floor: Bool) -> Int32:
    """Number the rooms of a plan from 1, [X, Y]; 0 is not open floor.

    This is a watershed on the distance from the walls: wide places start rooms, and rooms
    flood outwards until they meet in a doorway.
    """
    everywhere = np.zeros(open_floor.shape, np.int32)
    if not open_floor.any():
        return everywhere
    [window] = ndimage.find_objects(open_floor.astype(np.uint8))
    width_m, rooms = distance_in_plan_m(~open_floor)[window], everywhere[window]
    for level_m in np.arange(_WIDEST_DOOR_HALF_M, 0.0, -CELL_M / 2):
        flooded = width_m > level_m - CELL_M / 4
        parts, count = ndimage.label(flooded)
        wide_enough = width_m >= max(level_m * _ROOM_OVER_DOOR, level_m + CELL_M)
        is_new = np.zeros(count + 1, bool)
        is_new[parts[wide_enough]], is_new[parts[rooms > 0]] = True, False
        numbers = is_new * (rooms.max() + is_new.cumsum(dtype=np.int32))
        rooms[:] = spread(rooms + numbers.take(parts), flooded)
    return everywhere


def split_by_outlines(open_floor: Bool, grid: Grid, outlines: Sequence[Float64]) -> Int32:
    """Number rooms as their outlines are. Floor outside them all joins the nearest."""
    rooms = np.zeros(open_floor.shape, np.int32)
    for number, outline in enumerate(outlines, start=1):
        columns_and_rows = np.rint((outline[:, :2] - grid.origin) / CELL_M)[:, ::-1]
        cv2.fillPoly(rooms, [columns_and_rows.astype(np.int32)], (number,))
    return spread(rooms * open_floor, open_floor)


def spread(rooms: Int32, within: Bool) -> Int32:
    """Grow numbered regions a cell at a time, never crossing what is not `within`."""
    width = rooms.shape[1] + 2
    numbers = np.pad(rooms, 1).ravel()
    vacant = np.pad(within, 1).ravel() & (numbers == 0)
    steps = np.array([-1, 1, -width, width])
    front = np.flatnonzero(vacant)
    while len(front):
        neighbours = numbers[front[:, None] + steps].max(axis=1)
        reached = front[neighbours > 0]
        numbers[reached], vacant[reached] = neighbours[neighbours > 0], False
        front = np.unique(reached[:, None] + steps)
        front = front[vacant[front]]
    return numbers.reshape(-1, width)[1:-1, 1:-1]
