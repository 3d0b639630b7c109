"""The outlines of a bare splat's rooms, with its balconies apart."""

import cv2
import numpy as np
from scipy import ndimage

from scenebench.core.geometry import Bool
from scenebench.core.scene import Scene
from scenebench.spatial.free_space import Storey
from scenebench.spatial.grid import CELL_M, grown, layer_at
from scenebench.spatial.hierarchy import RoomOutline
from scenebench.spatial.voxels import SOLID, voxelize
from scenebench.trajectories.layout import SceneLayout

_OUTLINE_TOLERANCE_CELLS = 2.5
_OVERHEAD_M = 2.0
_LEAST_ROOFED = 0.6  # of a storey's floor. With less, its ceiling was not captured
_LEAST_BALCONY_M2, _NARROWEST_BALCONY_M = 2.0, 0.8
_EDGE_M = 0.5


def room_outlines(scene: Scene, layout: SceneLayout) -> list[RoomOutline]:
    space, rooms = layout.space, []
    solid = voxelize(scene.gaussians, scene.placement, space.grid).opacity > SOLID
    for storey, numbers in zip(space.storeys, layout.rooms, strict=True):
        is_roofed = np.asarray(solid[layer_at(storey.floor_m + _OVERHEAD_M) :].any(axis=0))
        balconies = _balconies(numbers > 0, is_roofed, storey)
        indoors = ~np.any([np.zeros_like(is_roofed), *balconies], axis=0)
        floors: list[tuple[Bool, str | None]] = [
            *(((numbers == number) & indoors, None) for number in np.setdiff1d(numbers, 0)),
            *((floor, "balcony") for floor in balconies),
        ]
        for floor, label in floors:
            image = floor.astype(np.uint8)
            contours, _ = cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            for outer in sorted(contours, key=cv2.contourArea)[-1:]:
                corners = cv2.approxPolyDP(outer, _OUTLINE_TOLERANCE_CELLS, closed=True)
                if len(corners) >= 3:
                    cells = corners[:, 0, ::-1].astype(np.int64)
                    outline = space.points_over(cells, storey.floor_m)
                    rooms.append(RoomOutline(outline, label, storey.ceiling_m))
    return rooms


def _balconies(floor: Bool, is_roofed: Bool, storey: Storey) -> list[Bool]:
    """Return each stretch of floor, [X, Y], that has no ceiling and ends in the open.

    A wide sliding door makes no narrow place, so the free space alone does not part it off.
    """
    if not floor.any() or is_roofed[floor].mean() < _LEAST_ROOFED:
        return []
    side = round(_NARROWEST_BALCONY_M / CELL_M)
    is_open = ndimage.binary_opening(~is_roofed, np.ones((side, side)))
    parts, count = ndimage.label(is_open & floor)
    edge = grown(storey.open_edge_at(_OVERHEAD_M), _EDGE_M)
    found = (parts == number for number in range(1, count + 1))
    return [one for one in found if one.sum() * CELL_M**2 >= _LEAST_BALCONY_M2 and edge[one].any()]
