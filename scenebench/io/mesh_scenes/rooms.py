"""A mesh scene's rooms, from its floors and walls. Everything is in metres with +Z up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool, Float64
from scenebench.core.scene import distinct_floors
from scenebench.spatial.grid import CELL_M, Grid
from scenebench.spatial.hierarchy import RoomOutline
from scenebench.spatial.rooms import split_at_doors

_LEAST_ROOM_M2 = 1.2
_ONE_ROOM_SHARE = 0.85  # of a floor, that its largest enclosed part must have
_WALL_BAND_M = (1.0, 2.3)  # up to the lintels, which close the doorways
_LEVEL = 0.98  # the least upward part of a floor's normal
_FINE = 5  # outlines are drawn this much finer than the grid


@dataclass(frozen=True, eq=False)
class Floor:
    triangles: Float64  # [T, 3, 3]
    room: str  # its label, or ""


def find_rooms(floors: Sequence[Floor], walls: Float64) -> list[RoomOutline]:
    """Return each floor as a room. One that walls run across is cut into the rooms that they make.

    `walls`, [N, 3], are points on the walls, windows and doors.
    """
    rooms = []
    for floor in floors:
        for triangles, height in _treads(floor.triangles):
            corners = triangles[..., :2].reshape(-1, 2)
            grid = Grid.covering(corners.min(axis=0) - 2 * CELL_M, corners.max(axis=0) + 2 * CELL_M)
            fine = _filled(triangles, grid)
            over = walls[:, 2] - height
            blocked = np.zeros(grid.shape, bool)
            blocked[grid.cells(walls[(over > _WALL_BAND_M[0]) & (over < _WALL_BAND_M[1])])] = True
            is_open = fine[::_FINE, ::_FINE] & ~ndimage.binary_closing(blocked, np.ones((3, 3)))
            parts = ndimage.label(is_open)[0] if floor.room else split_at_doors(is_open)
            sizes = np.bincount(parts[is_open], minlength=1)
            if floor.room or sizes.max() >= _ONE_ROOM_SHARE * sizes.sum():
                masks = [fine]
            else:
                fine_parts = parts.repeat(_FINE, axis=0).repeat(_FINE, axis=1)
                fine_parts = np.roll(fine_parts, -(_FINE // 2), axis=(0, 1))
                masks = [fine_parts == number for number in np.flatnonzero(sizes[1:]) + 1]
            label = floor.room if floor.room != "room" else ""
            rooms += [
                RoomOutline(o, label or None) for m in masks for o in _outlines(m, grid, height)
            ]
    return rooms


def _treads(triangles: Float64) -> Iterator[tuple[Float64, float]]:
    """Yield the level triangles of each storey, with the height of their top."""
    crossed = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(crossed, axis=1) / 2
    is_level = abs(crossed[:, 2]) > 2 * _LEVEL * areas
    triangles, areas, heights = triangles[is_level], areas[is_level], triangles[is_level, 0, 2]
    for lowest in distinct_floors(np.unique(heights.round(2))) if len(heights) else ():
        own = (heights > lowest - 0.01) & (heights < lowest + 0.5)  # a slab has two sides
        if areas[own].sum() >= _LEAST_ROOM_M2:
            yield triangles[own], float(heights[own].max())


def _filled(triangles: Float64, grid: Grid) -> Bool:
    mask = np.zeros(np.multiply(grid.shape, _FINE), np.uint8)
    pixels = np.rint((triangles[..., :2] - grid.origin) * _FINE / CELL_M).astype(np.int32)
    for corners in pixels[..., ::-1]:
        cv2.fillConvexPoly(mask, np.ascontiguousarray(corners), (1,))
    return mask > 0


def _outlines(mask: Bool, grid: Grid, height: float) -> Iterator[Float64]:
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    for contour in contours:
        if cv2.contourArea(contour) * (CELL_M / _FINE) ** 2 >= _LEAST_ROOM_M2:
            corners = cv2.approxPolyDP(contour, 1.5, closed=True)[:, 0, ::-1]
            yield np.insert(grid.centres(corners / _FINE), 2, height, axis=1)
