"""The scene from straight above, with its ceiling cut away."""

import math

import numpy as np

from scenebench.agents.world import World
from scenebench.geometry.arrays import UInt8
from scenebench.geometry.transforms import poses_at
from scenebench.renderers.cpu import CpuRenderer
from scenebench.scene.cameras import Cameras
from scenebench.space.distances import grown

_BEYOND_ROOMS_M = 0.8  # takes in the cupboards and walls around the floor that can be reached
_MARGIN_M = 0.3
_WIDEST_SIGMA_M = 0.4  # wider Gaussians are haze from above


def cut_height_m(world: World) -> float:
    """Under the tops of doors, so that doorways show as gaps."""
    return min(1.95, (world.space.ceiling_m or math.inf) - 0.4)


def from_above(world: World, side: int, fov_deg: float, storey: int) -> tuple[UInt8, Cameras]:
    """A picture with +X to the right and +Y up, at most `side` pixels a side, and its camera."""
    grid, cut_m = world.space.grid, cut_height_m(world)
    indoors = grown(world.layout.rooms[storey] > 0, _BEYOND_ROOMS_M)
    corners = grid.centres(np.argwhere(indoors))
    low, high = corners.min(axis=0) - _MARGIN_M, corners.max(axis=0) + _MARGIN_M

    floor_m = world.space.storeys[storey].floor_m
    spots = world.placement.file_to_world.apply(world.gaussians.means)
    height_m = world.space.over_datum_m(spots) - floor_m
    sigma_m = world.gaussians.scales.max(axis=1) * world.placement.metres_per_unit
    kept = (height_m < cut_m) & (height_m > -0.5) & (sigma_m < _WIDEST_SIGMA_M)
    kept &= indoors[grid.cells(spots)] & ((spots[:, :2] > low) & (spots[:, :2] < high)).all(axis=1)

    extent = high - low
    width, height = np.ceil(side * extent / extent.max()).astype(int).tolist()
    above_m = extent.max() / 2 / math.tan(math.radians(fov_deg) / 2)
    eye = np.array([[*(low + high) / 2, floor_m + cut_m + above_m]])
    across_deg = 2 * math.degrees(math.atan(extent[0] / 2 / above_m))
    camera = Cameras.from_fov(
        poses_at(np.diag([1.0, -1, -1])[None], eye), width, height, across_deg
    )
    # One picture is not worth a second copy of the scene on a GPU.
    [frame] = CpuRenderer(world.gaussians[kept]).render(world.in_file(camera))
    return frame.rgb, camera
