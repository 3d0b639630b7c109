"""Frames become an H.264 file that browsers play and seek in."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import imageio_ffmpeg
import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.geometry.arrays import UInt8
from scenebench.storage import atomic_path


@dataclass(frozen=True, eq=False)
class VideoWriter:
    _pipe: IO[bytes]
    _shape: tuple[int, int, int]

    def write(self, rgb: UInt8) -> None:
        """Append a frame, [H, W, 3]."""
        if (rgb.shape, rgb.dtype) != (self._shape, np.uint8):
            raise ValueError(f"a frame is {rgb.dtype} {rgb.shape}, not uint8 {self._shape}")
        self._pipe.write(np.ascontiguousarray(rgb).data)


@contextmanager
def video_writer(path: Path, width: int, height: int, fps: float) -> Iterator[VideoWriter]:
    """Stream frames to `path`, which appears only if the block succeeds."""
    if width % 2 or height % 2:
        raise SceneBenchError(
            f"{path}: H.264 video needs an even width and height, not {width}x{height}. "
            f"Use {width + width % 2}x{height + height % 2}."
        )
    with atomic_path(path) as partial, tempfile.TemporaryFile() as log:
        command = [
            *(imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-f", "rawvideo"),
            *("-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(fps), "-i", "-"),
            *("-c:v", "libx264", "-preset", "superfast", "-crf", "18", "-pix_fmt", "yuv420p"),
            *("-movflags", "+faststart", "-f", "mp4", f"file:{partial}"),
        ]
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
        assert encoder.stdin is not None
        try:
            with suppress(BrokenPipeError), encoder.stdin:
                yield VideoWriter(encoder.stdin, (height, width, 3))
        finally:
            encoder.wait()
        if encoder.returncode:
            raise SceneBenchError(f"{path}: ffmpeg failed. Check that the disk has space.")
