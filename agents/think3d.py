"""Think3D: the frames fused into a point cloud, which the model views from inside or out."""

import importlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from scenebench.agents.actions import explore
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.drawing import BLUE, RED, Sketch
from scenebench.agents.episode import Episode, PosedImage
from scenebench.agents.frames import VideoFrames
from scenebench.agents.settings import AgentSettings
from scenebench.agents.single_turn import about_frames
from scenebench.agents.tools import within
from scenebench.agents.world import World, cut_height_m
from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float32, Float64, UInt8, look_along
from scenebench.core.plugins import load_plugin
from scenebench.models.interface import Picture, encode
from scenebench.renderers.cpu import CpuRenderer

VOXEL_M = 0.02
_WIDEST_PX = 480
_SYSTEM_LIBRARIES = "libusb-1.0-0 libgl1 libegl1 libx11-6 libudev1 libidn2-0"

_FARTHEST_M = 15.0
_EDGE_SHARE = 0.06  # a jump in depth of this share, within a pixel either way, is an edge

_EGO_FOV_DEG, _GLOBAL_FOV_DEG = 120.0, 45.0
# A camera's outline in its own axes: its eye, and the corners of its picture.
_FRUSTUM = 0.4 * np.array(
    [(0, 0, 0), (-0.8, -0.6, 1), (0.8, -0.6, 1), (0.8, 0.6, 1), (-0.8, 0.6, 1)]
)
_FRUSTUM = _FRUSTUM[[0, 1, 2, 0, 3, 4, 0, 1, 4, 3, 2]]


@dataclass(frozen=True, eq=False)
class DepthView:
    rgb: UInt8  # [H, W, 3]
    depth_m: Float32  # [H, W], along the camera's z; 0 where it is unknown
    K: Float64  # [3, 3]; the first pixel's centre is (0.5, 0.5)
    world_to_camera: Float64  # [4, 4]; the world is in metres with +Z up


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Float64  # [N, 3]
    colors: Float64  # [N, 3], 0 to 1


DepthSource = Callable[[World, Sequence[Picture], Cameras], Sequence[DepthView]]
"""Gives a view for each frame, whose true cameras are in the world."""


def rendered_depth(world: World, frames: Sequence[Picture], cameras: Cameras) -> list[DepthView]:
    shrink = min(1.0, _WIDEST_PX / max(cameras.width, cameras.height))
    cameras = cameras.resized(round(cameras.width * shrink), round(cameras.height * shrink))
    views = []
    for frame, K, pose in zip(
        world.render(cameras), cameras.K, cameras.world_to_camera, strict=True
    ):
        assert frame.alpha is not None and frame.depth is not None
        # Depth is blended across an object's outline, which would string points through the air.
        jump = ndimage.morphological_gradient(frame.depth, size=3)
        is_sure = (frame.alpha > 0.9) & (jump < _EDGE_SHARE * frame.depth)
        views.append(DepthView(frame.rgb, frame.depth * is_sure, K, pose))
    return views


def depth_source(name: str) -> DepthSource:
    return rendered_depth if name == "rendered" else load_plugin(name)


def fuse(views: Sequence[DepthView]) -> Cloud:
    """Return one point a voxel, without those that stray from the rest."""
    open3d = _open3d()
    geometry, cloud = open3d.geometry, open3d.geometry.PointCloud()
    for view in views:
        rgbd = geometry.RGBDImage.create_from_color_and_depth(
            geometry.Image(np.ascontiguousarray(view.rgb)),
            geometry.Image(np.ascontiguousarray(view.depth_m, np.float32)),
            depth_scale=1.0,
            depth_trunc=_FARTHEST_M,
            convert_rgb_to_intensity=False,
        )
        (fx, _, cx), (_, fy, cy), _ = view.K
        height, width = view.depth_m.shape
        # Open3D's first pixel is centred on (0, 0).
        lens = open3d.camera.PinholeCameraIntrinsic(width, height, fx, fy, cx - 0.5, cy - 0.5)
        cloud += geometry.PointCloud.create_from_rgbd_image(rgbd, lens, view.world_to_camera)
    cloud = cloud.voxel_down_sample(VOXEL_M)
    cloud, _ = cloud.remove_statistical_outlier(nb_neighbors=8, std_ratio=4.0)
    return Cloud(np.array(cloud.points), np.array(cloud.colors))


def check(settings: AgentSettings) -> None:
    depth_source(settings.depth)
    _open3d()


def _open3d() -> Any:
    try:
        return importlib.import_module("open3d")
    except (ImportError, OSError) as error:
        remedy = f"Run: {install_command('think3d')}"
        if "shared object file" in str(error):  # it is installed, but a system library is not
            remedy = f"On Debian or Ubuntu, run: sudo apt-get install {_SYSTEM_LIBRARIES}"
        raise SceneBenchError(
            f"--agent think3d needs Open3D, which cannot be imported ({error}). {remedy}"
        ) from error


def think3d(episode: Episode, footage: VideoFrames, camera: VirtualCamera) -> str:
    viewer = camera.world.once(
        CloudViewer, footage.frames, footage.cameras, episode.settings.depth, camera.width
    )
    views: list[PosedImage] = []

    def ego(frame: int, azimuth: float, elevation: float) -> str:
        """See a wide view from where a frame was taken.

        A positive azimuth looks to the right, and a positive elevation looks up.
        """
        views.append(viewer.ego(frame, azimuth, elevation))
        return f"The cloud from where frame {frame} was taken:"

    def outside(frame: int, azimuth: float, elevation: float) -> str:
        """See the whole cloud from outside, without its ceiling, with each camera numbered.

        A positive azimuth turns the view to the right. The elevation is how far above the floor's
        plane you look from: 90 is straight down.
        """
        views.append(viewer.outside(frame, azimuth, elevation))
        return f"The whole cloud, with frame {frame}'s camera in red:"

    task = episode.prompt("agent_think3d", frames=len(footage.frames))
    opening = [*footage.frame_parts(), *about_frames(episode, footage), task]
    return explore(episode, opening, {"ego": ego, "global": outside}, lambda: views[-1:])


class CloudViewer:
    """Renders a point cloud as small round Gaussians, so that no OpenGL or display is needed."""

    def __init__(
        self,
        world: World,
        frames: Sequence[Picture],
        frame_cameras: Cameras,
        depth: str,
        width: int,
    ) -> None:
        views = depth_source(depth)(world, frames, world.in_world(frame_cameras))
        cloud = fuse(views)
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

    def ego(self, frame: int, azimuth: float, elevation: float) -> PosedImage:
        eye, heading, pitch = self._reference(frame, azimuth, elevation)
        pose = look_along(eye, _direction(heading, pitch + elevation))
        camera = Cameras.from_fov(pose, *self._size, _EGO_FOV_DEG)
        return self._view(next(self._whole.render(camera)).rgb, camera)

    def outside(self, frame: int, azimuth: float, elevation: float) -> PosedImage:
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

    def _view(self, rgb: UInt8, camera: Cameras) -> PosedImage:
        return PosedImage(encode(rgb), camera.transformed(self._world_to_file).world_to_camera[0])


def _direction(heading_deg: float, pitch_deg: float) -> Float64:
    heading, pitch = np.radians([heading_deg, np.clip(pitch_deg, -89.9, 89.9)])
    return np.array([np.cos(heading), np.sin(heading), np.tan(pitch)]) * np.cos(pitch)


def _as_gaussians(cloud: Cloud) -> Gaussians:
    count = len(cloud.points)
    return Gaussians(
        means=cloud.points.astype(np.float32),
        quats=np.tile(np.array([1, 0, 0, 0], np.float32), (count, 1)),
        scales=np.full((count, 3), 0.4 * VOXEL_M, np.float32),
        opacities=np.ones(count, np.float32),
        sh=((cloud.colors[:, None] - 0.5) / SH_C0).astype(np.float32),
    )
