"""All that an agent can know of a scene: how it looks, and where a camera fits."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csgraph

from scenebench.errors import SceneBenchError
from scenebench.geometry.arrays import Float64
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import NEAR, Backend
from scenebench.renderers.sky import with_sky
from scenebench.scene.cameras import Cameras
from scenebench.scene.floor_map import FloorMap
from scenebench.scene.scene import Scene, StoredScene
from scenebench.space.floor_maps import free_space_on
from scenebench.space.occupancy import free_space_of
from scenebench.trajectories.heights import height_under
from scenebench.trajectories.layout import lay_out

T = TypeVar("T")


class World:
    """Shared by a scene's episodes. In metres with +Z up.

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
        """From cameras in the world, with depth in metres."""
        with self._rendering:
            frames = list(self._renderer.render(self.in_file(cameras), depth=True))
        scale = np.float32(self.placement.metres_per_unit)
        return [replace(frame, depth=np.asarray(frame.depth) * scale) for frame in frames]

    def route(self, start: Float64, goal: Float64) -> Float64:
        """Spots, [N, 3], of a walk that ends as near to the goal as a camera can get.

        Where no stair leads to the goal's storey it cuts there, as the video does.
        """
        first, last = self.graph.nearest(start), self.graph.nearest(goal)
        _, towards = csgraph.dijkstra(self.graph.costs, indices=last, return_predecessors=True)
        nodes = [first if towards[first] >= 0 else last]
        while nodes[-1] != last:
            nodes.append(towards[nodes[-1]])
        return self.graph.points[nodes]

    def once(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(self, *arguments)`, worked out for the first episode and kept for the rest."""
        with self._making:
            if (make, arguments) not in self._made:
                self._made[make, arguments] = make(self, *arguments)
            return self._made[make, arguments]
