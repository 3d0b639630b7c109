"""Think3D: the frames as a point cloud, which the model turns and views from inside or out."""

import math
from collections.abc import Sequence

import numpy as np

from scenebench.agents import clouds
from scenebench.agents.actions import explore, within
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.drawing import BLUE, RED, Sketch
from scenebench.agents.episode import Episode, View
from scenebench.agents.footage import Footage
from scenebench.agents.overhead import cut_height_m
from scenebench.agents.video import about_frames
from scenebench.agents.world import World
from scenebench.geometry.arrays import Float64, UInt8
from scenebench.geometry.transforms import look_along
from scenebench.models.interface import Picture
from scenebench.models.pictures import encode
from scenebench.renderers.cpu import CpuRenderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.gaussians import SH_C0, Gaussians

_EGO_FOV_DEG, _GLOBAL_FOV_DEG = 120.0, 45.0
# A camera's outline in its own axes: its eye, and the corners of its picture.
_FRUSTUM = 0.4 * np.array(
    [(0, 0, 0), (-0.8, -0.6, 1), (0.8, -0.6, 1), (0.8, 0.6, 1), (-0.8, 0.6, 1)]
)
_FRUSTUM = _FRUSTUM[[0, 1, 2, 0, 3, 4, 0, 1, 4, 3, 2]]


def think3d(episode: Episode, footage: Footage, camera: VirtualCamera) -> str:
    viewer = camera.world.once(
        CloudViewer, footage.frames, footage.cameras, episode.settings.depth, camera.width
    )
    views: list[View] = []

    def ego(frame: int, azimuth: float, elevation: float) -> str:
        views.append(viewer.ego(frame, azimuth, elevation))
        return f"The cloud from where frame {frame} was taken:"

    def outside(frame: int, azimuth: float, elevation: float) -> str:
        views.append(viewer.outside(frame, azimuth, elevation))
        return f"The whole cloud, with frame {frame}'s camera in red:"

    task = episode.prompt("agent_think3d", frames=len(footage.frames))
    opening = [*footage.frame_parts(), *about_frames(episode, footage), task]
    return explore(episode, opening, {"ego": ego, "global": outside}, lambda: views[-1:])


class CloudViewer:
    """Points are drawn as small round Gaussians, so no OpenGL or display is needed."""

    def __init__(
        self, world: World, frames: Sequence[Picture], filmed: Cameras, depth: str, width: int
    ) -> None:
        views = clouds.depth_source(depth)(world, frames, world.in_world(filmed))
        cloud = clouds.fuse(views)
        is_low = cloud.points[:, 2] < cut_height_m(world)
        if not is_low.any():
            raise ValueError("the frames give no points under the ceiling")
        self._size = width, width * 3 // 4
        self._world_to_file = world.placement.file_to_world.inverse()
        self._camera_to_world = np.linalg.inv([view.world_to_camera for view in views])
        dots = _as_gaussians(cloud)
        self._whole, self._cut = CpuRenderer(dots), CpuRenderer(dots[is_low])
        # What was seen through the windows would shrink the rooms to a speck.
        points = cloud.points[is_low]
        low, high = np.percentile(points, [0.2, 99.8], axis=0)
        inside = points[((points >= low) & (points <= high)).all(axis=1)]
        self._middle = (low + high) / 2
        self._to_frame = np.vstack(
            [inside[:: len(inside) // 5000 + 1], self._camera_to_world[:, :3, 3]]
        )

    def ego(self, frame: int, azimuth: float, elevation: float) -> View:
        eye, heading, pitch = self._reference(frame, azimuth, elevation)
        pose = look_along(eye, _direction(heading, pitch + elevation))
        camera = Cameras.from_fov(pose, *self._size, _EGO_FOV_DEG)
        return self._view(next(self._whole.render(camera)).rgb, camera)

    def outside(self, frame: int, azimuth: float, elevation: float) -> View:
        _, heading, _ = self._reference(frame, azimuth, elevation)
        forward, middle = _direction(heading, -elevation), self._middle
        x, y, z = look_along(middle, forward)[0, :3, :3] @ (self._to_frame - middle).T
        reach = np.maximum(abs(x), abs(y) * self._size[0] / self._size[1])
        away_m = (reach / math.tan(math.radians(_GLOBAL_FOV_DEG) / 2) - z).max()
        pose = look_along(middle - 1.08 * away_m * forward, forward)
        camera = Cameras.from_fov(pose, *self._size, _GLOBAL_FOV_DEG)
        sketch = Sketch(next(self._cut.render(camera)).rgb, camera)
        for number, to_world in enumerate(self._camera_to_world, 1):
            outline = _FRUSTUM @ to_world[:3, :3].T + to_world[:3, 3]
            sketch.line(outline, RED if number == frame else BLUE, 0.7)
        for number, eye in enumerate(self._camera_to_world[:, :3, 3], 1):
            sketch.label(eye, str(number), RED if number == frame else BLUE)
        return self._view(sketch.rgb, camera)

    def _reference(
        self, frame: int, azimuth: float, elevation: float
    ) -> tuple[Float64, float, float]:
        """A frame's eye, its heading turned right by the azimuth, and its pitch, in degrees."""
        within("ELEVATION", elevation, -90, 90)
        to_world = self._camera_to_world[within("FRAME", frame, 1, len(self._camera_to_world)) - 1]
        x, y, z = to_world[:3, 2]
        heading = math.degrees(math.atan2(y, x)) - within("AZIMUTH", azimuth, -360, 360)
        return to_world[:3, 3], heading, math.degrees(math.atan2(z, math.hypot(x, y)))

    def _view(self, rgb: UInt8, camera: Cameras) -> View:
        return View(encode(rgb), camera.transformed(self._world_to_file).world_to_camera[0])


def _direction(heading_deg: float, pitch_deg: float) -> Float64:
    heading, pitch = np.radians([heading_deg, np.clip(pitch_deg, -89.9, 89.9)])
    return np.array([np.cos(heading), np.sin(heading), np.tan(pitch)]) * np.cos(pitch)


def _as_gaussians(cloud: clouds.Cloud) -> Gaussians:
    count = len(cloud.points)
    return Gaussians(
        means=cloud.points.astype(np.float32),
        quats=np.tile(np.array([1, 0, 0, 0], np.float32), (count, 1)),
        scales=np.full((count, 3), 0.4 * clouds.VOXEL_M, np.float32),
        opacities=np.ones(count, np.float32),
        sh=((cloud.colors[:, None] - 0.5) / SH_C0).astype(np.float32),
    )
