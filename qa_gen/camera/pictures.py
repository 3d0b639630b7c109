"""Questions' own pictures: views side by side, marks and maps, and the folder that holds them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scenebench.core.cameras import Cameras
from scenebench.core.files import safe_name, write_bytes
from scenebench.core.geometry import Float64, UInt8
from scenebench.io.cameras import write_cameras
from scenebench.models.interface import Picture, decode, encode
from scenebench.qa_gen.evidence import MARK_COLOR, shrinkage, still_frames
from scenebench.tours.video import frame_count, read_frames

_GAP, _HEADING = 8, 30  # pixels
_MAP_SIDE = 320
_RING = 9  # its radius; the spot itself is left uncovered
_INK, _HALO = MARK_COLOR, (255, 255, 255)


def marked(rgb: UInt8, marks: Sequence[tuple[str, Float64]]) -> Image.Image:
    """Ring each labelled pixel. The label stands on the side that faces the picture's middle."""
    image = Image.fromarray(rgb).copy()
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    for label, (x, y) in marks:
        pen.circle((x, y), _RING + 2, outline=_HALO, width=6)
        pen.circle((x, y), _RING + 1, outline=_INK, width=3)
        beside = x + math.copysign(_RING + 14, image.width / 2 - x)
        pen.text((beside, y), label, _INK, font, "mm", stroke_width=3, stroke_fill=_HALO)
    return image


def framed(image: Image.Image, label: str, bounds: Sequence[int]) -> UInt8:
    """Draw a thin rectangle just outside the bounds, with a label outside it if there is room."""
    image, unit = image.copy(), round(1 / shrinkage(*image.size))
    pen, font, tag = ImageDraw.Draw(image), ImageFont.load_default(20 * unit), 24 * unit
    for color, outset, width in ((_HALO, 5, 5), (_INK, 4, 3)):
        grown = np.add(bounds, outset * unit * np.array([-1, -1, 1, 1])) - (0, 0, 1, 1)
        pen.rectangle(grown.clip(0, np.tile(image.size, 2) - 1).tolist(), None, color, width * unit)
    left, top, _, bottom = grown.clip(0).tolist()
    top = top - tag if top >= tag else bottom if bottom + tag < image.height else top
    pen.rectangle((left, top, left + tag, top + tag), _INK)
    pen.text((left + tag / 2, top + tag / 2), label, _HALO, font, "mm", stroke_width=0.4 * unit)
    return np.asarray(image)


def side_by_side(views: Sequence[Image.Image], titles: Sequence[str] = ()) -> UInt8:
    """Return one view as it is, or several in rows of two, each under its number or title."""
    if len(views) == 1:
        return np.asarray(views[0])
    width, height = views[0].width + _GAP, views[0].height + _HEADING
    sheet = Image.new("RGB", (2 * width - _GAP, height * math.ceil(len(views) / 2)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)
    for index, view in enumerate(views):
        left, top = index % 2 * width, index // 2 * height
        title = titles[index] if titles else f"View {index + 1}"
        pen.text((left + 4, top + _HEADING / 2), title, "black", font, "lm")
        sheet.paste(view, (left, top + _HEADING))
    return np.asarray(sheet)


def route_maps(routes: Sequence[Float64]) -> UInt8:
    """Draw each route, [N, 2] with +Y up, through numbered dots. All are at one scale."""
    scale = 0.78 * _MAP_SIDE / max(np.ptp(route, axis=0).max() for route in routes)
    panels, font = [], ImageFont.load_default(18)
    for route in routes:
        middle = (route.min(axis=0) + route.max(axis=0)) / 2
        dots = ((route - middle) * (scale, -scale) + _MAP_SIDE / 2).tolist()
        panels.append(Image.new("RGB", (_MAP_SIDE, _MAP_SIDE), (240, 242, 245)))
        pen = ImageDraw.Draw(panels[-1])
        pen.line([tuple(dot) for dot in dots], _INK, 4)
        for number, dot in enumerate(dots, start=1):
            pen.circle(dot, 13, fill=_HALO, outline=_INK, width=3)
            pen.text(dot, str(number), "black", font, "mm")
    return side_by_side(panels, [f"Map {letter}" for letter in "ABCD"])


class PictureFolder:
    """Holds pictures under the digests of their contents, so that questions share them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read = lru_cache(maxsize=4)(_read_frames)  # to show and to mark, of a scene and twin
        self._still_frames = lru_cache(maxsize=2)(lambda video: still_frames(frame_count(video)))
        self._marked: dict[Hashable, Path] = {}

    def add(self, scene: str, picture: Picture) -> Path:
        path = self._folder / safe_name(scene) / f"{picture.digest[:16]}.jpg"
        if not path.exists():
            write_bytes(path, picture.data)
        return path

    def frames(self, scene: str, video: Path, frames: Sequence[int]) -> tuple[Path, ...]:
        """Add some of a video's `still_frames`."""
        stills = self._read(video, self._still_frames(video))
        return tuple(self.add(scene, stills[frame]) for frame in frames)

    def still(self, scene: str, video: Path, frame: int, cameras: Cameras) -> Path:
        """Add one of them with its camera beside it, for the models that are given depth."""
        [path] = self.frames(scene, video, [frame])
        return _with_camera(path, cameras[frame : frame + 1])

    def with_mark(
        self,
        scene: str,
        video: Path,
        among: Sequence[int],
        mark: Mapping[str, Any],
        cameras: Cameras,
    ) -> Path:
        """Add a frame with a mark, and its camera. The frames `among` which it is are read once."""
        frame, label, bounds = mark["frame"], mark["label"], tuple(mark["bounds"])
        if (key := (scene, video, frame, label, bounds)) not in self._marked:
            drawn = framed(decode(self._read(video, tuple(among))[frame]), label, bounds)
            path = self.add(scene, encode(drawn))
            self._marked[key] = _with_camera(path, cameras[frame : frame + 1])
        return self._marked[key]


def _with_camera(picture: Path, camera: Cameras) -> Path:
    if not picture.with_suffix(".json").exists():
        write_cameras(picture.with_suffix(".json"), camera)
    return picture


def _read_frames(video: Path, frames: Sequence[int]) -> dict[int, Picture]:
    return dict(zip(frames, map(encode, read_frames(video, frames)), strict=True))
