"""The pictures and maps that a page holds, each once, within a budget of bytes."""

import base64
import io
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from scenebench.errors import SceneBenchError
from scenebench.formats.cameras import read_cameras
from scenebench.geometry.arrays import Float64
from scenebench.storage import relative_path
from scenebench.tours.decoding import read_frames
from scenebench.tours.folder import open_tour

_PICTURE_SIDE, _MAP_SIDE = 384, 800
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Media:
    def __init__(self, page_folder: Path, budget_bytes: int) -> None:
        self.sources: dict[str, int] = {}  # each picture's address, and its number
        self.is_cut_short = False
        self._folder, self._left = page_folder.absolute(), budget_bytes
        self._numbers: dict[object, int | None] = {}
        self._open_tour = cache(open_tour)

    def picture(self, path: Path, side: int = _PICTURE_SIDE) -> int | None:
        """Past the budget, the page points to the file and does not hold it."""
        if path not in self._numbers:
            self._numbers[path] = None
            with suppress(*_UNREADABLE):
                if self._has_room():
                    with Image.open(path) as image:
                        self._numbers[path] = self._embed(image, side)
                elif path.is_file():
                    link = "./" + quote(relative_path(path, self._folder))
                    self._numbers[path] = self.sources.setdefault(link, len(self.sources))
        return self._numbers[path]

    def frames(self, video: Path, frames: Sequence[int]) -> list[int | None]:
        new = sorted({frame for frame in frames if (video, frame) not in self._numbers})
        if new and self._has_room():
            self._numbers |= dict.fromkeys((video, frame) for frame in new)
            try:
                for frame, pixels in zip(new, read_frames(video, new), strict=True):
                    self._numbers[video, frame] = self._embed(
                        Image.fromarray(pixels), _PICTURE_SIDE
                    )
            except SceneBenchError as error:
                logging.getLogger(__name__).warning("Its frames are not shown. %s", error)
        return [self._numbers.get((video, frame)) for frame in frames]

    def trail(self, tour: Path, world_to_camera: Float64) -> dict[str, Any] | None:
        """Poses, [N, 4, 4] in the splat file's coordinates, as x, y and degrees on the map."""
        rotations = world_to_camera[:, :3, :3]
        centres = -np.einsum("nji,nj->ni", rotations, world_to_camera[:, :3, 3])
        try:
            opened = self._open_tour(tour)
            plan = opened.floor_plan(opened.storey_of(centres))
            with Image.open(plan.image) as image:
                size = image.size
        except (SceneBenchError, *_UNREADABLE):
            return None
        places = plan.pixels(centres)
        ahead = plan.pixels(centres + rotations[:, 2]) - places
        headings = np.degrees(np.arctan2(ahead[:, 1], ahead[:, 0]))
        poses = np.nan_to_num(np.column_stack([places, headings])).round().astype(int).tolist()
        return {"map": self.picture(plan.image, _MAP_SIDE), "size": size, "poses": poses}

    def _has_room(self) -> bool:
        self.is_cut_short |= self._left <= 0
        return not self.is_cut_short

    def _embed(self, image: Image.Image, side: int) -> int:
        image.thumbnail((side, side))
        encoded = io.BytesIO()
        image.convert("RGB").save(encoded, "JPEG", quality=88 if side == _MAP_SIDE else 70)
        address = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
        self._left -= 0 if address in self.sources else len(address)
        return self.sources.setdefault(address, len(self.sources))


@lru_cache(maxsize=64)
def video_poses(video: Path) -> Float64:
    """world_to_camera for each frame, [F, 4, 4]; none for a video that is not a tour's."""
    try:
        return read_cameras(video.with_name("cameras.json")).world_to_camera
    except SceneBenchError:
        return np.zeros((0, 4, 4))
