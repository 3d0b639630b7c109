"""Frames read back from a video."""

import subprocess
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.geometry.arrays import UInt8

_UNREADABLE = "missing, damaged or not a video. Render or download it again."


def video_size(path: Path) -> tuple[int, int]:
    try:
        with closing(imageio_ffmpeg.read_frames(f"file:{path}")) as reader:
            width, height = next(reader)["size"]
    except OSError as error:
        raise SceneBenchError(f"{path}: {_UNREADABLE}") from error
    return width, height


def frame_count(path: Path) -> int:
    """Counts the video's packets, without decoding them."""
    command = [*_ffmpeg_reading(path), "-c", "copy", "-f", "framecrc", "-"]
    listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    count = sum(not line.startswith(b"#") for line in listing.splitlines())
    if not count:
        raise SceneBenchError(f"{path}: {_UNREADABLE}")
    return count


def read_frames(
    path: Path, frames: Sequence[int], size: tuple[int, int] | None = None
) -> Generator[UInt8]:
    """Yield these frames, [H, W, 3], given in increasing order, at `size` or the video's own.

    Seeking is not exact, so every frame up to the last is decoded.
    """
    width, height = size or video_size(path)
    filters = [f"scale={width}:{height}:flags=area+accurate_rnd+full_chroma_int"]
    # Converting and piping only the wanted frames is much quicker, but a long list is not.
    preselected = len(frames) <= 256
    if preselected and frames:
        filters.insert(0, f"select='{_any_of(frames)}'")
    command = [
        *_ffmpeg_reading(path),
        # Phones record at a varying rate; without passthrough, ffmpeg repeats and drops frames.
        *("-fps_mode", "passthrough", "-vf", ",".join(filters)),
        *("-f", "rawvideo", "-pix_fmt", "rgb24", "-"),
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as decoder:
        assert decoder.stdout is not None
        try:
            delivered = 0
            for nth, frame in enumerate(frames):
                while delivered <= (nth if preselected else frame):
                    data = decoder.stdout.read(height * width * 3)
                    if len(data) < height * width * 3:
                        raise SceneBenchError(
                            f"{path}: has only {frame_count(path)} frames, but frame {frame} is "
                            "needed. Render or download it again."
                        )
                    delivered += 1
                yield np.frombuffer(data, np.uint8).reshape(height, width, 3).copy()
        finally:
            decoder.kill()


def _any_of(frames: Sequence[int]) -> str:
    """An ffmpeg expression, as a balanced tree because its parser limits nesting."""
    if len(frames) == 1:
        return f"eq(n,{frames[0]})"
    half = len(frames) // 2
    return f"({_any_of(frames[:half])}+{_any_of(frames[half:])})"


def _ffmpeg_reading(path: Path) -> list[str]:
    return [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "quiet", "-i", f"file:{path}", "-map", "0:v:0"]
