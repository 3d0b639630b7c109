"""All that an agent can know of a scene: how it looks, and where a camera fits."""

import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csgraph

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64, UInt8, poses_at
from scenebench.core.scene import FloorMap, Scene, StoredScene
from scenebench.io.maps import read_ros_map
from scenebench.io.scenes import load_scene
from scenebench.io.settings import SceneOptions
from scenebench.models.interface import Picture, encode
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import NEAR, Backend
from scenebench.renderers.sky import with_sky
from scenebench.spatial.free_space import free_space_on
from scenebench.spatial.grid import grown
from scenebench.spatial.occupancy import free_space_of
from scenebench.tours.folder import open_tour
from scenebench.trajectories.layout import lay_out
from scenebench.trajectories.settings import height_under

T = TypeVar("T")

_BEYOND_ROOMS_M = 0.8  # takes in the cupboards and walls around the floor that can be reached
_MARGIN_M = 0.3
_WIDEST_SIGMA_M = 0.4  # wider Gaussians are haze from above


class World:
    """A scene as its episodes share it, in metres with +Z up.

    It has the splat and its placement, and no labels. Even its free space and rooms are worked out
    afresh, since a tour's are shaped by the objects' boxes and the rooms' outlines.
    """

    def __init__(
        self, scene: Scene, backend: Backend = "auto", floor_map: FloorMap | None = None
    ) -> None:
        """`floor_map` is the one that the tour was planned on, if it was given one."""
        self.gaussians, self.placement = scene.gaussians, scene.placement
        cameras = scene.stored.training_cameras
        stored = StoredScene("", Path(), "", self.gaussians, training_cameras=cameras)
        bare = Scene(stored, self.placement)
        if floor_map is not None:
            space = free_space_on(floor_map, self.placement)
        else:
            space = free_space_of(bare) if self.placement.has_floor else None
        layout = space and lay_out(space)
        height = height_under("mid", space.ceiling_m if space else None)
        graph = layout and layout.graph_at(height)
        if not layout or not graph:
            raise SceneBenchError(
                f"{scene.stored.path}: has no interior for a camera to move in. "
                "Use --agent video, or plan its tour again with the right --up and --scale."
            )
        self.layout, self.space, self.graph = layout, layout.space, graph
        self.eye_level_m = height.usual_m
        near = NEAR / self.placement.metres_per_unit
        renderer = open_renderer(self.gaussians, backend=backend, quality="fast", near=near)
        self._renderer = with_sky(renderer, self.placement)
        self._rendering, self._making = threading.Lock(), threading.RLock()
        self._made: dict[Hashable, Any] = {}

    def in_file(self, cameras: Cameras) -> Cameras:
        return cameras.transformed(self.placement.file_to_world.inverse())

    def in_world(self, cameras: Cameras) -> Cameras:
        return cameras.transformed(self.placement.file_to_world)

    def render(self, cameras: Cameras) -> list[Frame]:
        """Render cameras that are in the world, with depth in metres."""
        with self._rendering:
            frames = list(self._renderer.render(self.in_file(cameras), depth=True))
        scale = np.float32(self.placement.metres_per_unit)
        return [replace(frame, depth=np.asarray(frame.depth) * scale) for frame in frames]

    def route(self, start: Float64, goal: Float64) -> Float64:
        """Return the points, [N, 3], of a walk that ends as near the goal as a camera can get.

        Where no stair leads to the goal's storey it cuts there, as the video does.
        """
        first, last = self.graph.nearest(start), self.graph.nearest(goal)
        if first == last:
            return self.graph.points[[last]]
        _, towards = csgraph.dijkstra(self.graph.costs, indices=last, return_predecessors=True)
        nodes = [first if towards[first] >= 0 else last]
        while nodes[-1] != last:
            nodes.append(towards[nodes[-1]])
        return self.graph.points[nodes]

    def once(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """Return `make(self, *arguments)`, computed for the first episode and kept for the rest."""
        with self._making:
            if (make, arguments) not in self._made:
                self._made[make, arguments] = make(self, *arguments)
            return self._made[make, arguments]


def scene_and_world(
    path: Path, options: SceneOptions | None, backend: Backend
) -> tuple[Scene, Callable[[], World]]:
    """Load a scene or a tour's scene. Its world takes seconds more, and is made by the call."""
    if not (path / "tour.json").is_file():
        scene = load_scene(path, options)
        return scene, partial(World, scene, backend)
    scene, occupancy = (tour := open_tour(path)).scene(), tour.record.occupancy
    floor_map = read_ros_map(path / occupancy) if occupancy else None
    return scene, partial(World, scene, backend, floor_map)


def cut_height_m(world: World) -> float:
    """Return the height at which overviews are cut: under the tops of doors."""
    return min(1.95, (world.space.ceiling_m or math.inf) - 0.4)


def from_above(world: World, side: int, fov_deg: float, storey: int) -> tuple[UInt8, Cameras]:
    """Render a storey from above, with +X right and +Y up. Returns the image and its camera."""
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


def birds_eye(world: World, view_width: int, storey: int) -> Picture:
    """Render a storey from above, to go with views that are `view_width` pixels wide."""
    return encode(from_above(world, view_width * 3 // 2, fov_deg=50, storey=storey)[0])
