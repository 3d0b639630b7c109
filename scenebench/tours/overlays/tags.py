"""How an id looks: dark text on a rounded tag in its object's colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from scenebench.geometry.arrays import Int32, UInt8
from scenebench.scene.nodes import Node
from scenebench.tours.overlays.faces import bears_face
from scenebench.tours.overlays.layout import Point
from scenebench.tours.overlays.lettering import set_text
from scenebench.tours.overlays.view import drawing_scale

TEXT_PX = 13
SMALLEST_TEXT_PX = 11
INK = (18, 18, 24)
SUBPIXEL_BITS = 4


def node_colours(count: int) -> UInt8:
    """[count, 3]. Hues turn by the golden angle, so nodes listed near each other differ most."""
    index = np.arange(count + 1)  # OpenCV refuses an empty image
    hues = index * 180 * (3 - math.sqrt(5)) % 360
    lightness = np.array([0.62, 0.80, 0.71])[index % 3]
    lightness += 0.4 * (0.85 - lightness) * (np.abs(hues - 245) < 35)  # blue is dark behind text
    hls = np.stack([hues, lightness, np.full(count + 1, 0.95)], axis=-1).astype(np.float32)
    return np.rint(255 * cv2.cvtColor(hls[None], cv2.COLOR_HLS2RGB)[0, :count]).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Tag:
    colour: tuple[int, int, int]
    paint: UInt8  # [H, W, 3], already multiplied by its opacity
    clear: UInt8  # [H, W, 3], 255 where the picture shows through
    width: int
    height: int

    def stamp(self, image: UInt8, left: int, top: int) -> None:
        """Draw the part of the tag that is inside the image."""
        area = image[max(top, 0) : top + self.height, max(left, 0) : left + self.width]
        paint, clear = self.paint, self.clear
        if area.shape != paint.shape:
            part = np.s_[max(-top, 0) : len(image) - top, max(-left, 0) : image.shape[1] - left]
            paint, clear = paint[part], clear[part]
        cv2.add(cv2.multiply(area, clear, scale=1 / 255), paint, dst=area)

    def point_at(self, image: UInt8, left: int, top: int, anchor: Point) -> None:
        """Draw a tail from the tag to `anchor`, unless the tag lies on it. Stamp afterwards."""
        x, y = anchor
        if left <= x <= left + self.width and top <= y <= top + self.height:
            return
        radius = min(self.width, self.height) / 2
        root_x = min(max(x, left + radius), left + self.width - radius)
        root_y = min(max(y, top + radius), top + self.height - radius)
        spread = 0.42 * radius / math.hypot(x - root_x, y - root_y)
        across_x, across_y = (y - root_y) * spread, (root_x - x) * spread
        corners = [(root_x + across_x, root_y + across_y), anchor]
        corners.append((root_x - across_x, root_y - across_y))
        tail = to_subpixels(corners)
        cv2.fillConvexPoly(image, tail, self.colour, cv2.LINE_8, SUBPIXEL_BITS)
        cv2.polylines(image, [tail], False, INK, 1, cv2.LINE_AA, SUBPIXEL_BITS)


def to_subpixels(uv: ArrayLike) -> Int32:
    """Pixel positions as OpenCV draws them: in fixed point, with pixel centres at whole numbers."""
    return ((np.asarray(uv) - 0.5) * 2**SUBPIXEL_BITS + 0.5).astype(np.int32)


class Tags:
    """The tags of a scene's nodes at one image size, each made when it is first needed."""

    def __init__(self, nodes: Sequence[Node], width: int, height: int) -> None:
        self.colours = node_colours(len(nodes))
        self.text_px = max(round(TEXT_PX * drawing_scale(width, height)), SMALLEST_TEXT_PX)
        self.has_face = bears_face(nodes)
        self.of = lru_cache(maxsize=4096)(self._make)
        self._nodes = nodes
        self._max_text_width = max(min(14 * self.text_px, width // 2), self.text_px)

    def _make(self, node: int) -> Tag:
        ink = set_text(self._nodes[node].id, self.text_px, self._max_text_width)
        margin = round(0.24 * self.text_px)
        height = max(len(ink), round(0.72 * self.text_px)) + 2 * margin
        width = max(ink.shape[1] + 2 * margin + 2, height)
        text = np.zeros((height, width, 1))
        top, left = (height - len(ink)) // 2, (width - ink.shape[1]) // 2
        text[top : top + len(ink), left : left + ink.shape[1], 0] = ink / 255

        radius = 0.35 * self.text_px
        rows, columns = np.ogrid[:height, :width]
        beyond_x = np.maximum(np.abs(columns + 0.5 - width / 2) - width / 2 + radius, 0)
        beyond_y = np.maximum(np.abs(rows + 0.5 - height / 2) - height / 2 + radius, 0)
        inset = (radius - np.hypot(beyond_x, beyond_y))[..., None]
        opacity = np.clip(inset + 0.5, 0, 1).repeat(3, axis=2)
        rim = 0.8 * np.clip(self.text_px / TEXT_PX + 0.5 - inset, 0, 1)
        darkness = np.maximum(text, rim)
        paint = opacity * (darkness * INK + (1 - darkness) * self.colours[node])
        red, green, blue = self.colours[node].tolist()
        clear = np.rint(255 * (1 - opacity)).astype(np.uint8)
        return Tag((red, green, blue), np.rint(paint).astype(np.uint8), clear, width, height)
