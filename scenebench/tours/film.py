"""One rendering pass becomes a video, its overlay video and its visibility table."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from scenebench.geometry.arrays import UInt8
from scenebench.renderers.interface import Renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import StoredScene
from scenebench.tours.overlays.styles import draw_overlay
from scenebench.tours.overlays.view import View
from scenebench.tours.regions import find_regions
from scenebench.tours.settings import Overlay
from scenebench.tours.video import video_writer
from scenebench.tours.visibility import visibility_writer

VIDEO = "video.mp4"
OVERLAY_VIDEO = "video_ids.mp4"
VISIBILITY = "visibility.parquet"


def film(
    folder: Path,
    scene: StoredScene,
    renderer: Renderer,
    cameras: Cameras,
    overlay: Overlay,
    advance: Callable[[], None],
    pictures: Iterator[UInt8] | None = None,
) -> None:
    """Write a folder's videos and visibility table in constant memory.

    video.mp4 appears last, so its presence means that the folder is finished.

    Args:
        renderer: Opened with the scene's instances.
        cameras: In the splat file's coordinates.
        advance: Called once a frame.
        pictures: One for each camera, to be shown in place of the rendered colours.
    """
    has_objects = any(node.level == "object" for node in scene.nodes)
    size = (cameras.width, cameras.height)
    with ExitStack() as files:  # closed in reverse order
        video = files.enter_context(video_writer(folder / VIDEO, *size, cameras.fps))
        for name in (VIDEO, OVERLAY_VIDEO, VISIBILITY):  # an earlier run's must not mix with ours
            (folder / name).unlink(missing_ok=True)
        if not has_objects:
            for rgb in pictures or (frame.rgb for frame in renderer.render(cameras)):
                video.write(rgb)
                advance()
            return

        table = files.enter_context(visibility_writer(folder / VISIBILITY, scene.nodes))

        def recorded_views() -> Iterator[View]:
            for view in render_views(scene, renderer, cameras, pictures):
                video.write(view.rgb)
                table.write(view.regions)
                advance()
                yield view

        if overlay == "none":
            for _ in recorded_views():
                pass
            return
        marked = files.enter_context(video_writer(folder / OVERLAY_VIDEO, *size, cameras.fps))
        for rgb in draw_overlay(recorded_views(), scene.nodes, overlay, *size):
            marked.write(rgb)


def render_views(
    scene: StoredScene,
    renderer: Renderer,
    cameras: Cameras,
    pictures: Iterator[UInt8] | None = None,
) -> Iterator[View]:
    """Render each camera with ids and depth, and find the objects in it."""
    is_object = np.array([node.level == "object" for node in scene.nodes], bool)
    frames = renderer.render(cameras, depth=True, ids=True)
    for frame, K, world_to_camera in zip(frames, cameras.K, cameras.world_to_camera, strict=True):
        assert frame.ids is not None and frame.depth is not None
        rgb = frame.rgb if pictures is None else next(pictures)
        regions = find_regions(frame.ids, frame.depth, is_object)
        yield View(rgb, frame.ids, frame.depth, regions, K @ world_to_camera[:3])
