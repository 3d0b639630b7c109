"""Light for a mesh scene: each room gets ambient light and a lamp, as a generated one does."""

from collections.abc import Sequence

import numpy as np

from scenebench.core.geometry import Bool, Float32, dots, lengths, units
from scenebench.core.scene import distinct_floors, storeys_at
from scenebench.spatial.hierarchy import RoomOutline, distance_to_outline
from scenebench.spatial.lighting import Light, Occluders, Samples, lit_colors

_LAMP_HEIGHT_M = 2.1
_WARM = (1.0, 0.95, 0.88)
_REACH_M = 0.3  # from its outline, to take in a room's walls and windows
_TALLEST_M = 6.0
_OUTDOORS = (0.82, 0.12)  # the brightness of a wall, and what facing up adds


def lit(
    points: Float32,
    areas: Float32,
    colors: Float32,
    is_object: Bool,
    rooms: Sequence[RoomOutline],
) -> Float32:
    """Return lit colours, [N, 3]. `areas`, [N, 3], are normals as long as each point's area."""
    normals = units(areas)
    result = colors * (_OUTDOORS[0] + _OUTDOORS[1] * abs(normals[:, 2:]))
    floors = distinct_floors(room.outline[0, 2] for room in rooms)
    storeys, nearest = (
        storeys_at(points[:, 2].astype(float), floors),
        np.full(len(points), _REACH_M),
    )
    owner = np.full(len(points), -1)
    for index, room in enumerate(rooms):
        low = room.outline.min(axis=0) - _REACH_M
        high = room.outline.max(axis=0) + np.array([_REACH_M, _REACH_M, _TALLEST_M])
        is_near = storeys == storeys_at(room.outline[:1, 2], floors)
        for axis in range(3):
            is_near &= (points[:, axis] > low[axis]) & (points[:, axis] < high[axis])
        rows = np.flatnonzero(is_near)
        gaps = distance_to_outline(points[rows].astype(np.float64), room.outline)
        closer = gaps < nearest[rows]
        owner[rows[closer]], nearest[rows[closer]] = index, gaps[closer]
    for index, room in enumerate(rooms):
        if not len(rows := np.flatnonzero(owner == index)):
            continue
        own, facing, weights = points[rows], normals[rows], lengths(areas[rows])
        middle = np.average(own[:, :2], axis=0, weights=weights)
        lamp = np.append(middle, room.outline[0, 2] + _LAMP_HEIGHT_M)
        # A file's triangles may be wound either way, and it is the side to the room that is seen.
        facing[dots(facing, (lamp - (0, 0, 0.6) - own).astype(np.float32)) < 0] *= -1
        none, casts = np.zeros(len(rows), np.float32), is_object[rows]
        result[rows] = lit_colors(
            Samples(own, facing, weights, colors[rows], none, none, none, none + 1),
            Occluders(own[casts], areas[rows][casts]),
            [Light(lamp, np.array([0, 0, -1.0]), _WARM, power=1.0, radius=0.5, all_round=0.6)],
            np.array([0, 0, 1], np.float32),
        )
    return np.asarray(result, np.float32)
