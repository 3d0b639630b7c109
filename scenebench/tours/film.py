"""One rendering pass becomes a video, its overlay video and its visibility table."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from scenebench.geometry.arrays import UInt8
from scenebench.renderers.interface import Renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import StoredScene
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
    """Render `cameras` into `folder`, calling `advance` once a frame."""
    is_object = np.array([node.level == "object" for node in scene.nodes], bool)
    labelled = bool(is_object.any())
    size = (cameras.width, cameras.height, cameras.fps)
    with ExitStack() as files:
        video = files.enter_context(video_writer(folder / VIDEO, *size))
        if labelled:
            table = files.enter_context(visibility_writer(folder / VISIBILITY, scene.nodes))
        for frame in renderer.render(cameras, ids=labelled):
            video.write(frame.rgb if pictures is None else next(pictures))
            if frame.ids is not None:
                table.write(find_regions(frame.ids, is_object))
            advance()
