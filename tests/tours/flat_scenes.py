"""Id images painted on a wall one unit from the camera, in place of a renderer."""

from pathlib import Path

import imageio_ffmpeg
import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.scene import Node, StoredScene
from scenebench.renderers.interface import Frame
from tests.spatial.simple_splats import ball

GREY = 90


def objects(*ids):
    return tuple(Node(str(name), "object", "thing") for name in ids)


def scene_of(nodes, **fields):
    return StoredScene("flat", Path("flat"), "test", ball((0, 0, 0), 1, 4), nodes=nodes, **fields)


def blank(width=640, height=480):
    return np.full((height, width), -1, np.int32)


def panning(shifts_px, width=640, height=480):
    """Cameras that see the wall moved this far to the right. Their focal length is width / 2."""
    poses = np.tile(np.eye(4), (len(shifts_px), 1, 1))
    poses[:, 0, 3] = np.asarray(shifts_px) / (width / 2)
    return Cameras.from_fov(poses, width, height, 90)


class Slides:
    name = "slides"

    def __init__(self, id_images):
        self.id_images = id_images

    def render(self, cameras, *, depth=False, ids=False):
        for image in self.id_images:
            ones = np.ones(image.shape, np.float32) if depth else None
            rgb = np.full((*image.shape, 3), GREY, np.uint8)
            yield Frame(rgb, ones, ones, image if ids else None)


def read_video(path):
    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return np.array([np.frombuffer(data, np.uint8).reshape(height, width, 3) for data in reader])
