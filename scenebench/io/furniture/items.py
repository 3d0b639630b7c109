"""One model of a furniture library, and its triangles at their real size."""

import posixpath
import zipfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from scenebench.core.errors import file_error
from scenebench.core.geometry import Float64
from scenebench.io.files import read_member, reading_archive
from scenebench.io.mesh_scenes.parts import MeshFile, Part

TO_UPRIGHT = {"+y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), "+z": np.eye(3)}
"""By a file's up, the turn that takes it to +Z, and the front to -Y."""

_MOST_STRETCH = 1.5


@dataclass(frozen=True, eq=False)
class SharedArchive:
    """Stays open for all its models, since listing it takes longer than reading a small one."""

    path: Path

    @cached_property
    def opened(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path)


@dataclass(frozen=True, eq=False)
class LibraryItem:
    name: str
    path: Path  # its mesh, or the archive that holds that
    size_m: Float64  # [3]: width, depth and height; NaN where it is not stated
    turns: tuple[Float64, ...]  # each way in which the file may stand, the likeliest first
    place: str  # where it is listed, for messages
    member: str = ""  # its mesh in the archive
    longest_m: float = np.nan
    elevation_m: float = 0.0  # of what hangs on a wall
    creator: str = ""
    licence: str = ""
    source: str = ""
    archive: SharedArchive | None = None

    def read_parts(self) -> list[Part]:
        """Return its triangles in metres, with the middle of its underside at the origin."""
        if self.archive:
            with reading_archive(self.path):
                beside = _FilesBeside(self.archive.opened, self.member)
                data = read_member(self.archive.opened, self.member)
                parts = MeshFile(self.path / self.member, data, beside, is_named=False).parts()
        else:
            parts = MeshFile(self.path, is_named=False).parts()
        triangles = np.concatenate([np.empty((0, 3, 3)), *(part.triangles for part in parts)])
        points = np.ascontiguousarray(triangles.reshape(-1, 3).T)  # [3, N], to reduce quickly
        if not points.size or np.sort(np.ptp(points, axis=1))[1] == 0:
            raise file_error(self.path / self.member, "it has no surface", "Export it again.")
        turn, scale = self._fitted(points)
        points = turn @ points
        low, high = points.min(axis=1) * scale, points.max(axis=1) * scale
        origin = np.append((low + high)[:2] / 2, low[2])
        placed = (p.triangles.reshape(-1, 3) @ (turn.T * scale) - origin for p in parts)
        return [
            replace(part, triangles=corners.reshape(-1, 3, 3))
            for part, corners in zip(parts, placed, strict=True)
        ]

    def _fitted(self, points: Float64) -> tuple[Float64, Float64]:
        """Return the turn that suits the stated size, and then the scale along each axis, [3]."""
        options = []
        for rank, turn in enumerate(self.turns):
            extent = np.maximum(np.ptp(turn @ points, axis=1), 1e-6 * np.ptp(points))
            scale = self.size_m / extent
            stated = scale[np.isfinite(scale)]
            stated = stated if len(stated) else np.array([self.longest_m / extent.max()])
            stretch = float(stated.max() / stated.min())
            scale = np.nan_to_num(scale, nan=float(np.median(stated)))
            options.append((stretch * 1.15**rank, stretch, turn, scale))
        _, stretch, turn, scale = min(options, key=lambda option: option[0])
        if stretch > _MOST_STRETCH and not self.member:  # Sweet Home 3D stretches on purpose
            width, depth, height = np.ptp(turn @ points, axis=1) * scale.max()
            cause = f"{self.path.name} is shaped as {width:.2f} x {depth:.2f} x {height:.2f} m"
            raise file_error(self.place, cause, "Correct its size, or give its height alone.")
        return turn, scale


class _FilesBeside:
    """The materials and textures of a mesh in an archive, by the names that the mesh uses."""

    def __init__(self, archive: zipfile.ZipFile, member: str) -> None:
        self._archive, self._folder = archive, posixpath.dirname(member)

    def __getitem__(self, name: str) -> bytes:
        member = posixpath.normpath(posixpath.join(self._folder, name.replace("\\", "/")))
        if member not in self._archive.NameToInfo:
            raise FileNotFoundError(name)
        return read_member(self._archive, member)

    get = __getitem__
