"""A dataset's own posed video, filmed like a tour."""

import subprocess
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.geometry.arrays import UInt8
from scenebench.renderers.interface import Renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import Capture, StoredScene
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
    with closing(_pictures(capture)) as pictures:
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


def _pictures(capture: Capture) -> Generator[UInt8]:
    """The capture's frames at its cameras' size. Seeking is not exact, so all are decoded."""
    width, height = capture.cameras.width, capture.cameras.height
    command = [
        *(imageio_ffmpeg.get_ffmpeg_exe(), "-v", "quiet", "-i", f"file:{capture.video}"),
        # Phones record at a varying rate; without passthrough, ffmpeg repeats and drops frames.
        *("-map", "0:v:0", "-fps_mode", "passthrough"),
        *("-vf", f"scale={width}:{height}:flags=area+accurate_rnd+full_chroma_int"),
        *("-f", "rawvideo", "-pix_fmt", "rgb24", "-"),
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as decoder:
        assert decoder.stdout is not None
        decoded = 0
        for wanted in capture.frames:
            while decoded <= wanted:
                data = decoder.stdout.read(height * width * 3)
                if len(data) < height * width * 3:
                    raise SceneBenchError(
                        f"{capture.video}: only {decoded} frames can be read, but frame "
                        f"{capture.frames[-1]} has a pose. Download it again."
                    )
                decoded += 1
            yield np.frombuffer(data, np.uint8).reshape(height, width, 3).copy()
