"""Patches of sun on a generated room's surfaces."""

import numpy as np

from scenebench.core.geometry import Float32
from scenebench.synth.building.room import WALL_M, Room

_PENUMBRA_M = 0.035  # at the glass; it widens with distance
_WIDENING = 0.012
_BAR_M = 0.06


def sun_share(room: Room, points: Float32) -> Float32:
    """How much of the sun, [N], each point would see through the windows of the bare room."""
    share = np.zeros(len(points), np.float32)
    for wall in room.walls:
        world_to_wall = wall.wall_to_world.inverse()
        sun_x, sun_y, sun_z = (world_to_wall.rotation @ room.to_sun).tolist()
        windows = [opening for opening in wall.openings if opening.kind == "window"]
        if sun_y < 0.2 or not windows:
            continue
        x, y, z = world_to_wall.apply(points).astype(np.float32).T
        way = (WALL_M / 2 - y) / sun_y
        soft = _PENUMBRA_M + _WIDENING * np.abs(way)
        for window in windows:
            across, up = x + way * sun_x - window.middle, z + way * sun_z
            inside = np.minimum(up - window.bottom, window.top - up)
            inside = np.minimum(inside, window.width / 2 - np.abs(across)) - _BAR_M
            rows = np.flatnonzero((inside > -soft) & (way > 0))
            pane = window.width / window.panes
            to_bar = np.abs((across[rows] + window.width / 2 + pane / 2) % pane - pane / 2)
            lit = _eased(inside[rows] / soft[rows]) * _eased((to_bar - _BAR_M / 2) / soft[rows])
            halfway = points[rows] + way[rows, None] / 2 * room.to_sun.astype(np.float32)
            share[rows] += lit * (room.distance_to_walls(halfway) > -WALL_M)
    return share


def _eased(values: Float32) -> Float32:
    """Ease smoothly from 0 at -1 to 1 at 1."""
    return 0.5 + 0.5 * np.sin(np.clip(values, -1, 1) * (np.pi / 2))
