"""A dataset's own posed video, filmed like a tour."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.renderers.interface import Renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import Capture, StoredScene
from scenebench.tours.decoding import read_frames
from scenebench.tours.film import film
from scenebench.tours.settings import Overlay


def capture_cameras(scene: StoredScene, size: tuple[int, int], frames: int | None) -> Cameras:
    """The cameras that `film_capture` uses. Nothing is decoded."""
    return _sampled(scene, size, frames).cameras


def film_capture(
    folder: Path,
    scene: StoredScene,
    renderer: Renderer,
    size: tuple[int, int],
    frames: int | None,
    overlay: Overlay,
    advance: Callable[[], None],
) -> Cameras:
    """Write what `film` writes, with the capture's own pictures, and return their cameras.

    The pictures are scaled to fit within `size` (width, height). `frames` samples them evenly;
    none is repeated, so a short capture gives fewer.
    """
    capture = _sampled(scene, size, frames)
    fitted = capture.cameras.width, capture.cameras.height
    with closing(read_frames(capture.video, capture.frames, fitted)) as pictures:
        film(folder, scene, renderer, capture.cameras, overlay, advance, pictures)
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
