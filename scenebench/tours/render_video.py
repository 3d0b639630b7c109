"""One rendering pass becomes a video, its overlay video and its visibility table."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import UInt8
from scenebench.core.scene import Capture, StoredScene, scene_fingerprint
from scenebench.io.provenance import VIDEO_TAG, frames_fingerprint
from scenebench.renderers.interface import Renderer
from scenebench.tours.overlays.anchors import OverlayFrame
from scenebench.tours.overlays.styles import draw_overlay
from scenebench.tours.settings import Overlay
from scenebench.tours.video import read_frames, video_writer
from scenebench.tours.visibility import find_regions, visibility_writer

VIDEO = "video.mp4"
OVERLAY_VIDEO = "video_ids.mp4"
VISIBILITY = "visibility.parquet"


def render_video(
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
        tag = VIDEO_TAG + frames_fingerprint(scene_fingerprint(scene), cameras)
        video = files.enter_context(video_writer(folder / VIDEO, *size, cameras.fps, tag))
        for name in (VIDEO, OVERLAY_VIDEO, VISIBILITY):  # an earlier run's must not mix with ours
            (folder / name).unlink(missing_ok=True)
        if not has_objects:
            for rgb in pictures or (frame.rgb for frame in renderer.render(cameras)):
                video.write(rgb)
                advance()
            return

        table = files.enter_context(visibility_writer(folder / VISIBILITY, scene.nodes))

        def recorded_views() -> Iterator[OverlayFrame]:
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
) -> Iterator[OverlayFrame]:
    """Render each camera with ids and depth, and find the objects in it."""
    is_object = np.array([node.level == "object" for node in scene.nodes], bool)
    frames = renderer.render(cameras, depth=True, ids=True)
    for frame, projection in zip(frames, cameras.projections, strict=True):
        assert frame.ids is not None and frame.depth is not None
        rgb = frame.rgb if pictures is None else next(pictures)
        regions = find_regions(frame.ids, frame.depth, is_object)
        yield OverlayFrame(rgb, frame.ids, frame.depth, regions, projection)


def capture_cameras(scene: StoredScene, size: tuple[int, int], frames: int | None) -> Cameras:
    """Return the cameras that `copy_capture` uses. Nothing is decoded."""
    return _sampled(scene, size, frames).cameras


def copy_capture(
    folder: Path,
    scene: StoredScene,
    renderer: Renderer,
    size: tuple[int, int],
    frames: int | None,
    overlay: Overlay,
    advance: Callable[[], None],
) -> Cameras:
    """Write what `render_video` does, with the capture's own pictures, and return their cameras.

    The pictures are scaled to fit within `size` (width, height). `frames` samples them evenly;
    none is repeated, so a short capture gives fewer.
    """
    capture = _sampled(scene, size, frames)
    fitted = capture.cameras.width, capture.cameras.height
    with closing(read_frames(capture.video, capture.frames, fitted)) as pictures:
        render_video(folder, scene, renderer, capture.cameras, overlay, advance, pictures)
    return capture.cameras


def _sampled(scene: StoredScene, size: tuple[int, int], frames: int | None) -> Capture:
    capture = scene.capture
    if capture is None:
        raise SceneBenchError(f"{scene.path}: has no posed video of its own. Plan a tour instead.")
    cameras = capture.cameras
    count = min(frames or len(cameras), len(cameras))
    chosen = np.linspace(0, len(cameras) - 1, count).round().astype(np.int64)
    scale = min(size[0] / cameras.width, size[1] / cameras.height)
    width, height = (
        max(2, min(2 * round(side * scale / 2), limit - limit % 2))
        for side, limit in zip((cameras.width, cameras.height), size, strict=True)
    )
    return replace(
        capture,
        frames=tuple(capture.frames[index] for index in chosen),
        cameras=cameras[chosen].resized(width, height),
    )
