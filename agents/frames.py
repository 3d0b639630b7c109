"""The pictures that come with a question: sampled frames, its own image, and their depth."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_bytes
from scenebench.core.limits import MAX_IMAGE_SIDE
from scenebench.core.questions import sample_frames
from scenebench.core.scene import Scene
from scenebench.io.cameras import read_cameras
from scenebench.models.interface import Depth, Picture, as_displayed, encode
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import NEAR, Backend
from scenebench.tours.video import frame_count, read_frames

_LONGEST_SIDE = 160  # several pixels for each feature of a model's grid


@dataclass(frozen=True, eq=False)
class VideoFrames:
    """Frames sampled from the question's video, and its own pictures. Either may be absent."""

    frames: tuple[Picture, ...] = ()
    indices: tuple[int, ...] = ()  # of those frames in the video
    cameras: Cameras | None = None  # theirs, in the splat file's coordinates; only with a scene
    image: Picture | None = None
    images: tuple[Picture, ...] = ()

    @property
    def own_pictures(self) -> tuple[Picture, ...]:
        return (self.image, *self.images) if self.image else self.images

    @property
    def pictures(self) -> tuple[Picture, ...]:
        return (*self.frames, *self.own_pictures)

    def frame_parts(self, numbers: list[int] | None = None) -> list[str | Picture]:
        """Return these frames, or all, each after a text with its number from 1."""
        chosen = range(1, len(self.frames) + 1) if numbers is None else numbers
        return [part for n in chosen for part in (f"Frame {n}:", self.frames[n - 1])]

    def image_parts(self) -> list[str | Picture]:
        own = self.own_pictures
        return [f"The question's own picture{'s' * (len(own) > 1)}:", *own] if own else []


def read_video_frames(video: Path, budget: int | None, *, posed: bool) -> VideoFrames:
    count, cameras = frame_count(video), None
    indices = sample_frames(count, budget)
    if posed:
        cameras = read_cameras(video.with_name("cameras.json"))
        if len(cameras) != count:
            raise SceneBenchError(
                f"{video}: has {count} frames, but cameras.json beside it has {len(cameras)}. "
                "Render the tour again."
            )
        cameras = cameras[np.array(indices)]
    *frames, last = map(encode, read_frames(video, indices))
    return VideoFrames((*frames, replace(last, ends_shared_frames=True)), indices, cameras)


def read_image(path: Path) -> Picture:
    """Read an image, upright and on white. A plain JPEG or PNG keeps its bytes."""
    data = read_bytes(path)
    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MAX_IMAGE_SIDE**2:
                raise SceneBenchError(
                    f"{path}: has {image.width:,} x {image.height:,} pixels, over the limit of "
                    f"{MAX_IMAGE_SIDE:,} x {MAX_IMAGE_SIDE:,}. Save it smaller."
                )
            image.load()
            is_plain = image.mode == "RGB" and not image.getexif()
            if is_plain and image.format in ("JPEG", "PNG"):
                return Picture(data, Image.MIME[image.format])
            shown = as_displayed(image)
            is_photograph = image.format in ("JPEG", "MPO")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise SceneBenchError(
            f"{path}: damaged, too large or not an image. Save it again as JPEG or PNG."
        ) from error
    return encode(np.asarray(shown), lossless=not is_photograph)


class DepthRenderer:
    def __init__(self, scene: Scene, backend: Backend) -> None:
        self._file_to_world = scene.file_to_world
        near = NEAR / scene.file_to_world.scale
        self._renderer = open_renderer(scene.gaussians, backend=backend, quality="fast", near=near)

    def with_depth(self, pictures: Sequence[Picture], cameras: Cameras) -> Iterator[Picture]:
        """Yield each picture with its depth. `cameras` are in the splat file's coordinates."""
        scale = min(1, _LONGEST_SIDE / max(cameras.width, cameras.height))
        size = (max(2, round(scale * side)) for side in (cameras.width, cameras.height))
        cameras = cameras.resized(*size)
        poses = cameras.transformed(self._file_to_world).world_to_camera
        frames = self._renderer.render(cameras, depth=True)
        for picture, frame, K, pose in zip(pictures, frames, cameras.K, poses, strict=True):
            assert frame.depth is not None and frame.alpha is not None
            metres = (frame.alpha > 0.5) * frame.depth * np.float32(self._file_to_world.scale)
            yield replace(picture, depth=Depth(metres, K, pose))
