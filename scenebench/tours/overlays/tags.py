"""How an id is drawn: dark text in any script, on a rounded tag in its object's colour."""

import importlib.util
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import ArrayLike

from scenebench.core.geometry import Int32, UInt8
from scenebench.core.scene import Node
from scenebench.tours.overlays.anchors import bears_face, drawing_scale
from scenebench.tours.overlays.layout import Pixel

WEIGHT = 700
MAX_CHARACTERS = 120
_JOINERS = ("\N{ZERO WIDTH JOINER}", "\N{ZERO WIDTH NON-JOINER}")  # in emoji, Persian and Hindi
_EDGES = re.compile(r"(^[\W_]+|[\W_]+$)")
_FONT_FILES = (
    ("manimgx_fonts", "NotoSans[[]wght].ttf"),
    ("manimgx_fonts_cjk", "*.ttc"),
    ("manimgx_fonts", "NotoSans[A-Z]*.ttf"),
    ("manimgx_fonts", "NotoEmoji*.ttf"),
    ("matplotlib", "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf"),
)

_LATIN = "sans"  # built into OpenCV

TEXT_PX = 13
SMALLEST_TEXT_PX = 11
INK = (18, 18, 24)
SUBPIXEL_BITS = 4


def set_text(text: str, size_px: int, max_width_px: int) -> UInt8:
    """Return the ink of `text`, [H, W], broken into lines where it is too wide.

    A character that is invisible or in none of the fonts is spelled as its escape, such as \\t,
    so that different ids never look alike.
    """
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}…{text[-MAX_CHARACTERS // 2 :]}"
    clusters = _clusters(unicodedata.normalize("NFC", text))
    spelled = "".join(clusters)
    line = _set_line(spelled, size_px)
    count = -(-line.shape[1] // max_width_px)
    if count == 1:
        return line
    step = -(-len(clusters) // count)
    parts = ("".join(clusters[i : i + step]) for i in range(0, len(clusters), step))
    lines = [_set_line(part, size_px) for part in parts]
    width = max(line.shape[1] for line in lines)
    gap = size_px // 4
    return np.vstack([np.pad(ink, ((gap, 0), (0, width - ink.shape[1]))) for ink in lines])[gap:]


def _clusters(text: str) -> list[str]:
    """The pieces between which a line may break: a letter with its marks, or a joined emoji."""
    clusters: list[str] = []
    for index, char in enumerate(text):
        before = text[index - 1 : index]
        if not (_font_of(char) or (char in _JOINERS and not before.isascii() and _font_of(before))):
            clusters += char.encode("unicode_escape").decode()
        elif clusters and (_leans(char) or before in _JOINERS):
            clusters[-1] += char
        else:
            clusters.append(char)
    return clusters


def _leans(char: str) -> bool:
    """Return whether it belongs to the character before it."""
    return char in _JOINERS or unicodedata.category(char).startswith("M")


def _set_line(text: str, size_px: int) -> UInt8:
    canvas = np.zeros((3 * size_px, 2 * size_px * (len(text) + 2)), np.uint8)
    pen = (size_px, 2 * size_px)
    for font, run in _runs(text):
        (end, _), _ = cv2.putText(canvas, run, pen, (255,), _face(font), size_px, WEIGHT)
        pen = (end, pen[1])
    left, top, width, height = cv2.boundingRect(canvas)
    if not width:
        return canvas[:size_px, : size_px // 2]
    return canvas[top : top + height, left : left + width]


def _runs(text: str) -> list[tuple[str, str]]:
    """Split a text into stretches of one font, left to right. OpenCV shapes each itself."""
    runs: list[tuple[str, str]] = []
    for char in text:
        font = _font_of(char) or _LATIN
        if runs and _leans(char) and (char in _JOINERS or ord(char) in _characters(runs[-1][0])):
            font = runs[-1][0]
        if runs and font == runs[-1][0]:
            runs[-1] = (runs[-1][0], runs[-1][1] + char)
        else:
            runs.append((font, char))
    first_letter = next(filter(str.isalpha, text), "a")
    if unicodedata.bidirectional(first_letter) not in ("R", "AL"):
        return runs
    # What parts a number or a Latin word from its neighbours stays between them.
    parted = ((font, _EDGES.split(run) if font == _LATIN else [run]) for font, run in runs)
    return [(font, part) for font, parts in parted for part in parts if part][::-1]


@cache
def _font_files() -> list[str]:
    """Return the fonts to try in turn: those of the `fonts` extra if it is there, then DejaVu."""
    found: list[Path] = []
    for package, pattern in _FONT_FILES:
        if spec := importlib.util.find_spec(package):
            found += sorted(Path(str(spec.origin)).parent.glob(pattern))
    return list(map(str, found))


def _font_of(char: str) -> str | None:
    if not char.isprintable():
        return None
    if ord(char) in _characters(_LATIN):
        return _LATIN
    return next((font for font in _font_files() if ord(char) in _characters(font)), None)


@cache
def _characters(font: str) -> frozenset[int]:
    if font == _LATIN:
        return frozenset(range(256)) - {0xB5}  # Latin-1, but for the micro sign
    with TTFont(font, fontNumber=0, lazy=True) as file:
        return frozenset(file.getBestCmap())


@cache
def _face(font: str) -> cv2.FontFace:
    return cv2.FontFace(font)


def node_colours(count: int) -> UInt8:
    """Return colours, [count, 3], whose hues turn by the golden angle, so neighbours differ."""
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

    def point_at(self, image: UInt8, left: int, top: int, anchor: Pixel) -> None:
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
    """Convert pixels to OpenCV's fixed point, in which pixel centres are whole numbers."""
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
