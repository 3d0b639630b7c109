"""The marked pictures of each object, kept on disk to be looked at and to resume from."""

import contextlib
import re
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from scenebench.annotate.aiming import ObjectView, ViewFinder
from scenebench.annotate.settings import DescribeSettings
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_bytes, read_json, write_bytes, write_json
from scenebench.core.geometry import Bool, UInt8
from scenebench.core.scene import Scene
from scenebench.models.interface import Picture, encode
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import NEAR
from scenebench.renderers.sky import with_sky
from scenebench.spatial.colors import possible_colors

MARK_RGB = (255, 0, 255)


@dataclass(frozen=True)
class Portrait:
    pictures: tuple[Picture, ...]  # none for an object that is never seen
    colors: frozenset[str]  # that its pixels do not rule out


def file_stem(scene: Scene, index: int) -> str:
    """Return a file name for a node. Its index keeps apart ids that differ only in case."""
    node = scene.nodes[index]
    return re.sub(r"[^A-Za-z0-9]+", "-", f"{index:04d} {node.id} {node.label}")[:60].rstrip("-")


def marked(rgb: UInt8, mask: Bool) -> UInt8:
    """Return a line around the object, at a small distance. None of its own pixels is changed."""
    step = max(1, round(len(rgb) / 256))

    def disc(radius: int) -> UInt8:
        return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2))

    # The margin puts the line outside the picture where the object runs off it.
    margin = 8 * step
    region = np.pad(mask.astype(np.uint8), margin, mode="edge")
    # Closer than this, the line would tint thin parts once the picture is compressed.
    grown = cv2.erode(cv2.dilate(region, disc(7 * step)), disc(3 * step))
    contours, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(map(cv2.contourArea, contours))
    parts = [contour for contour in contours if cv2.contourArea(contour) >= 0.05 * largest]
    picture = rgb.copy()
    cv2.drawContours(picture, parts, -1, MARK_RGB, step, cv2.LINE_AA, offset=(-margin, -margin))
    return np.where(mask[..., None], rgb, picture)


class Portraits:
    """Renders each object's outlined views, or reads them back. Threads may share it."""

    def __init__(
        self, scene: Scene, scene_digest: str, settings: DescribeSettings, folder: Path
    ) -> None:
        self._scene, self._settings, self._folder = scene, settings, folder
        self._job = {"scene_digest": scene_digest, "views": settings.views, "size": settings.size}
        self._turn = threading.Lock()

    def of(self, index: int) -> Portrait:
        path = self._folder / f"{file_stem(self._scene, index)}.json"
        with contextlib.suppress(SceneBenchError, LookupError, TypeError):
            if (record := read_json(path))["job"] == self._job:
                files = (path.with_name(view["picture"]) for view in record["views"])
                pictures = tuple(Picture(read_bytes(file)) for file in files)
                return Portrait(pictures, frozenset(record["colors"]))
        with self._turn:
            views = self._finder.best_views(index, self._settings.views, self._settings.size)
        return self._saved(path, views)

    def _saved(self, path: Path, views: list[ObjectView]) -> Portrait:
        pictures = tuple(encode(marked(view.rgb, view.mask)) for view in views)
        colors = frozenset[str]().union(*(possible_colors(view.rgb[view.mask]) for view in views))
        entries = []
        for number, (view, picture) in enumerate(zip(views, pictures, strict=True)):
            file = path.with_suffix(f".{number}.jpg")
            write_bytes(file, picture.data)
            entries.append(
                {
                    "picture": file.name,
                    "pixels": int(view.mask.sum()),
                    "K": view.camera.K[0].tolist(),
                    "world_to_camera": view.camera.world_to_camera[0].tolist(),
                }
            )
        record = {"job": self._job, "colors": sorted(colors), "views": entries}
        write_json(path, record, indent=None)
        return Portrait(pictures, colors)

    @cached_property
    def _finder(self) -> ViewFinder:
        renderer = open_renderer(
            self._scene.gaussians,
            backend=self._settings.backend,
            quality="fast",
            instances=self._scene.stored.instances,
            near=NEAR / self._scene.placement.metres_per_unit,
        )
        return ViewFinder(self._scene, with_sky(renderer, self._scene.placement))
