"""Writing frames to an H.264 file that browsers can seek in, and reading them back."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import cv2
import imageio_ffmpeg
import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.core.geometry import UInt8
from scenebench.renderers.cpu import usable_cores

# x264's fastest preset, with the cheap tools that win back most of its size and quality. A constant
# quantiser keeps frames in a turn as sharp as the rest. docs/figures.md compares settings.
ENCODER = ("-preset", "ultrafast", "-qp", "20", "-x264-params", "subme=1:8x8dct=1:dct-decimate=0")
KEYFRAME_INTERVAL = 48

# BT.601 at limited range, which readers that ignore the tags assume too.
RGB_TO_YUV = np.array(
    [
        [0.256788, 0.504129, 0.097906, 16],
        [-0.148223, -0.290993, 0.439216, 128],
        [0.439216, -0.367788, -0.071427, 128],
    ]
)
COLOUR_TAGS = (
    *("-colorspace", "smpte170m", "-color_range", "tv", "-chroma_sample_location", "center"),
    *("-color_primaries", "bt709", "-color_trc", "iec61966-2-1"),  # sRGB
)

# A comment, or a packet with the discard flag: a clip cut by stream copy keeps frames before its
# start, which later ones are decoded from.
_NOT_SHOWN = re.compile(rb"^#|F=0x[0-9A-F]*[4-7C-F]\b")

_UNREADABLE = "missing, damaged or not a video. Render or download it again."


class VideoWriter:
    """Feeds an encoder that runs in a process of its own."""

    def __init__(self, path: Path, command: list[str], log: IO[bytes], shape: tuple[int, ...]):
        self._path, self._log, self._shape, self._frames = path, log, shape, 0
        self._encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        assert self._encoder.stdin is not None
        self._pipe = self._encoder.stdin
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # room for whole frames, so that writing seldom waits
                fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, 1 << 20)

    def write(self, rgb: UInt8) -> None:
        """Append a frame, [H, W, 3]."""
        if rgb.shape != self._shape or rgb.dtype != np.uint8:
            raise ValueError(f"a frame is {rgb.dtype} {rgb.shape}, not uint8 {self._shape}")
        # OpenCV converts several times as fast as ffmpeg, and the pipe then carries half as much.
        luma, *chroma = cv2.split(cv2.transform(rgb, RGB_TO_YUV))
        halved = (cv2.resize(c, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for c in chroma)
        try:
            for plane in (luma, *halved):
                self._pipe.write(plane.data)
        except BrokenPipeError:
            raise self._failure() from None
        self._frames += 1

    def _finish(self) -> None:
        if not self._frames:
            raise SceneBenchError(f"{self._path}: there are no frames to write. Give some cameras.")
        with suppress(BrokenPipeError):
            self._pipe.close()
        if self._encoder.wait():
            raise self._failure()

    def _stop(self) -> None:
        self._encoder.kill()
        with suppress(BrokenPipeError):
            self._pipe.close()
        self._encoder.wait()

    def _failure(self) -> SceneBenchError:
        status = self._encoder.wait()
        self._log.seek(0)
        cause = self._log.readline(300).decode(errors="replace").strip() or f"exit status {status}"
        return SceneBenchError(
            f"{self._path}: ffmpeg failed ({cause}). Check that the disk has space, and that "
            "IMAGEIO_FFMPEG_EXE, if it is set, names an ffmpeg with libx264."
        )


@contextmanager
def video_writer(
    path: Path, width: int, height: int, fps: float, comment: str = ""
) -> Iterator[VideoWriter]:
    """Stream frames to `path`, in constant memory. It appears only if the block succeeds."""
    if width % 2 or height % 2:
        raise SceneBenchError(
            f"{path}: H.264 video needs an even width and height, not {width}x{height}. "
            f"Use {width + width % 2}x{height + height % 2}."
        )
    with atomic_path(path) as partial, tempfile.TemporaryFile() as log:
        partial.touch()  # an unwritable folder should fail before anything is rendered
        try:
            command = _command(partial, width, height, fps, comment)
            writer = VideoWriter(path, command, log, (height, width, 3))
        except (OSError, RuntimeError) as error:
            raise SceneBenchError(
                f"{path}: ffmpeg cannot be started ({error}). Reinstall imageio-ffmpeg, or set "
                "IMAGEIO_FFMPEG_EXE to an ffmpeg with libx264."
            ) from error
        try:
            yield writer
            writer._finish()
        finally:
            writer._stop()


def _command(path: Path, width: int, height: int, fps: float, comment: str) -> list[str]:
    threads = np.clip(usable_cores() // 2, 1, 16)  # x264's own choice crowds out the renderer
    return [
        *(imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y"),
        *("-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", f"{width}x{height}"),
        *(*COLOUR_TAGS, "-framerate", str(fps), "-i", "-"),
        *("-c:v", "libx264", *ENCODER, "-g", str(KEYFRAME_INTERVAL), "-threads", str(threads)),
        *("-metadata", f"comment={comment}"),
        *(*COLOUR_TAGS, "-movflags", "+faststart", "-f", "mp4", f"file:{path}"),
    ]


def video_size(path: Path) -> tuple[int, int]:
    try:
        with closing(imageio_ffmpeg.read_frames(f"file:{path}")) as reader:
            width, height = next(reader)["size"]
    except OSError as error:
        raise SceneBenchError(f"{path}: {_UNREADABLE}") from error
    return width, height


def frame_count(path: Path) -> int:
    """Count the frames that a player shows, without decoding them."""
    command = [*_ffmpeg_reading(path), "-c", "copy", "-f", "framecrc", "-"]
    listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    count = sum(not _NOT_SHOWN.search(line) for line in listing.splitlines())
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
    """Return an ffmpeg expression, as a balanced tree because its parser limits nesting."""
    if len(frames) == 1:
        return f"eq(n,{frames[0]})"
    half = len(frames) // 2
    return f"({_any_of(frames[:half])}+{_any_of(frames[half:])})"


def _ffmpeg_reading(path: Path) -> list[str]:
    return [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "quiet", "-i", f"file:{path}", "-map", "0:v:0"]
