"""Marks on pictures, for the maps and views that agents annotate."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scenebench.core.cameras import Cameras, project
from scenebench.core.geometry import Float64, UInt8

Color = tuple[int, ...]
RED, ORANGE, GREEN, BLUE = (230, 30, 40), (255, 150, 20), (0, 140, 60), (30, 90, 220)
WHITE = (255, 255, 255)
_AROUND = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, 1), (1, 1), (-1, -1)])
_PLACES = np.vstack([(0, 0), _AROUND, 2 * _AROUND, 3 * _AROUND])


class Sketch:
    """Draws world points, [..., 3], where a camera sees them."""

    def __init__(self, rgb: UInt8, camera: Cameras) -> None:
        self._image, self._camera = Image.fromarray(rgb).copy(), camera
        self._pen = ImageDraw.Draw(self._image, "RGBA")
        self._unit = max(1.0, max(self._image.size) / 400)
        self._font = ImageFont.load_default(round(8 * self._unit))
        self._labels: list[tuple[Float64, Float64]] = []  # each one's middle and half its size

    @property
    def rgb(self) -> UInt8:
        return np.asarray(self._image)

    def line(self, points: Float64, color: Color, width: float = 1.0) -> None:
        self._pen.line(self._pixels(points), color, round(width * self._unit), joint="curve")

    def area(self, points: Float64, color: Color) -> None:
        self._pen.polygon(self._pixels(points), color)

    def dot(self, point: Float64, color: Color, radius: float = 2.5) -> None:
        for pixel in self._pixels(point):
            self._pen.circle(pixel, radius * self._unit, color, WHITE, round(self._unit / 2))

    def label(self, point: Float64, text: str, color: Color, *, beside: bool = False) -> None:
        """Draw a label on or beside the point, or further off if another is there."""
        half = np.array([self._font.getlength(text) / 2, 3 * self._unit]) + 1.5 * self._unit
        for pixel in np.array(self._pixels(point)):
            places = pixel + _PLACES[int(beside) :] * (half + 4 * self._unit)
            is_free = np.ones(len(places), bool)
            for other, other_half in self._labels:
                is_free &= (abs(places - other) >= half + other_half).any(axis=1)
            place = places[np.argmax(is_free)]
            self._labels.append((place, half))
            self._pen.line([*pixel, *place], color, round(self._unit / 2))
            self._pen.rounded_rectangle([*(place - half), *(place + half)], self._unit, color)
            self._pen.text(tuple(place), text, WHITE, self._font, "mm")

    def _pixels(self, points: Float64) -> list[tuple[float, float]]:
        """Return the pixels of the points that are in front of the camera."""
        # In two steps: marks lie on pixel borders, where the last bit decides a cached picture.
        pose, K = self._camera.world_to_camera[0], self._camera.K[0]
        in_camera = np.reshape(points, (-1, 3)) @ pose[:3, :3].T + pose[:3, 3]
        pixels, depth = project(K @ np.eye(3, 4), in_camera)
        return [(x, y) for x, y in pixels[depth > 0.05].tolist()]
