"""COLMAP's sparse models, as text or binary. Their axes and pixel centres are the same as ours."""

import json
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64, rotations_from_quats
from scenebench.core.limits import CAMERAS, MAX_LINE_BYTES, check_count
from scenebench.io.files import open_binary, read_head
from scenebench.io.spelling import shown

# In the order of their ids: each model's number of focal lengths, and of parameters in all.
_MODELS = {
    "SIMPLE_PINHOLE": (1, 3),
    "PINHOLE": (2, 4),
    "SIMPLE_RADIAL": (1, 4),
    "RADIAL": (1, 5),
    "OPENCV": (2, 8),
    "OPENCV_FISHEYE": (2, 8),
    "FULL_OPENCV": (2, 12),
    "FOV": (2, 5),
    "SIMPLE_RADIAL_FISHEYE": (1, 4),
    "RADIAL_FISHEYE": (1, 5),
    "THIN_PRISM_FISHEYE": (2, 12),
    "RAD_TAN_THIN_PRISM_FISHEYE": (2, 16),
    "SIMPLE_DIVISION": (1, 4),
    "DIVISION": (2, 5),
    "SIMPLE_FISHEYE": (1, 3),
    "FISHEYE": (2, 4),
    "EUCM": (2, 6),
}
_FILES = ("images", "cameras", "points3D", "frames", "rigs")
_FOLDERS = ("", "0", "sparse/0", "sparse", "colmap/sparse/0", "colmap/sparse", "colmap")
_AGAIN = "Copy or export the model again."
_LARGEST = 1e30
_MAX_NAME_BYTES = 4096


@dataclass(frozen=True, eq=False)
class Lens:
    model: str
    size: tuple[int, int]
    K: Float64  # [3, 3]
    is_distorted: bool

    @property
    def is_fisheye(self) -> bool:
        return "FISHEYE" in self.model or self.model in ("FOV", "EUCM")


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    camera_to_world: Float64  # [3, 4]
    lens: Lens


def images_file(path: Path) -> Path | None:
    """Return the model's `images` file, binary first, given any of its files or folders."""
    if path.is_dir():
        files = (path / inner / f"images{s}" for inner in _FOLDERS for s in (".bin", ".txt"))
        return next(filter(Path.is_file, files), None)
    is_model = path.stem in _FILES and path.suffix in (".bin", ".txt")
    return path.with_stem("images") if is_model else None


def read_photos(images: Path) -> list[Photo]:
    """The registered images in the order of their names, which is a video's order in time."""
    is_binary, cameras = images.suffix == ".bin", images.with_stem("cameras")
    rows = list(_binary_images(images) if is_binary else _text_images(images))
    lenses = dict(_binary_lenses(cameras) if is_binary else _text_lenses(cameras))
    poses = np.array([pose for _, pose, _ in rows]).reshape(-1, 7)
    for (name, _, camera), largest in zip(rows, abs(poses).max(axis=1), strict=True):
        if camera not in lenses:
            raise SceneBenchError(
                f"{images}: {shown(name)} has camera {camera}, which {cameras.name} lacks. {_AGAIN}"
            )
        if not largest < _LARGEST:
            raise SceneBenchError(f"{images}: the pose of {shown(name)} is not finite. {_AGAIN}")
    lengths = np.linalg.norm(poses[:, :4], axis=1, keepdims=True)
    if (faulty := abs(lengths[:, 0] - 1) > 0.03).any():
        raise SceneBenchError(
            f"{images}: the rotation of {shown(rows[faulty.argmax()][0])} is not a unit "
            f"quaternion. {_AGAIN}"
        )
    back = rotations_from_quats(poses[:, :4] / lengths).transpose(0, 2, 1)
    matrices = np.concatenate([back, -back @ poses[:, 4:, None]], axis=2)
    photos = [
        Photo(name, matrix, lenses[camera])
        for (name, _, camera), matrix in zip(rows, matrices, strict=True)
    ]
    return sorted(photos, key=lambda photo: re.sub(r"\d+", lambda n: n[0].zfill(20), photo.name))


def read_points(images: Path) -> tuple[Float64, Float64]:
    """Return the model's points, [P, 3], and their colours from 0 to 1, [P, 3]."""
    path = images.with_stem("points3D")
    rows = _binary_points(path) if path.suffix == ".bin" else _text_points(path)
    table: Any = np.fromiter(rows, np.dtype((np.float64, 6)))
    return table[:, :3], table[:, 3:] / 255


def _lens(path: Path, model: str, width: int, height: int, values: list[float]) -> Lens:
    if model not in _MODELS:
        raise SceneBenchError(
            f"{path}: the camera model {shown(model)} is not supported. Use the model that "
            "`colmap image_undistorter` writes."
        )
    focals, count = _MODELS[model]
    if (
        len(values) != count
        or not all(abs(value) < _LARGEST for value in values)
        or not all(1 / _LARGEST < value < 2**31 for value in (width, height, *values[:focals]))
    ):
        raise SceneBenchError(
            f"{path}: a {model} camera needs {count} finite parameters, with its size and focal "
            f"length above zero. {_AGAIN}"
        )
    cx, cy, *distortion = values[focals:]
    K = np.array([[values[0], 0, cx], [0, values[focals - 1], cy], [0, 0, 1]])
    return Lens(model, (width, height), K, any(distortion))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without comments, one by one since they can be very long."""
    encoding = json.detect_encoding(read_head(path))
    with open_binary(path) as file, TextIOWrapper(file, encoding, errors="replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES), ""), start=1):
            if len(line) == MAX_LINE_BYTES:
                raise SceneBenchError(
                    f"{path}: line {number} is over the limit of {MAX_LINE_BYTES >> 20} MiB. "
                    "Check that it is the right file."
                )
            if not line.startswith("#"):
                yield number, line.strip()
            elif found := re.match(r"# Number of images: (\d{1,29})", line):
                CAMERAS.check(path, int(found[1]))


def _bad_line(path: Path, number: int, layout: str) -> SceneBenchError:
    return SceneBenchError(f"{path}: line {number} is not {layout}. {_AGAIN}")


def _text_lenses(path: Path) -> Iterator[tuple[int, Lens]]:
    for count, (number, line) in enumerate(filter(lambda pair: pair[1], _lines(path)), start=1):
        CAMERAS.check(path, count)
        try:
            camera, model, width, height, *values = line.split(maxsplit=30)
            yield int(camera), _lens(path, model, int(width), int(height), [*map(float, values)])
        except ValueError as error:
            raise _bad_line(path, number, "CAMERA_ID MODEL WIDTH HEIGHT PARAMS") from error


def _text_images(path: Path) -> Iterator[tuple[str, list[float], int]]:
    count, may_be_points = 0, False
    for number, line in _lines(path):
        # Each image's line is followed by its 2D points, which some scripts leave out.
        is_points = may_be_points and line[-1:].isdigit() and len(line.split(maxsplit=10)) != 10
        may_be_points = bool(line) and not is_points
        if may_be_points:
            CAMERAS.check(path, count := count + 1)
            try:
                _, *pose, camera, name = words = line.split(maxsplit=9)
                if len(words) < 10:
                    raise ValueError("too few words")
                yield name, [*map(float, pose)], int(camera)
            except ValueError as error:
                raise _bad_line(path, number, "ID QW QX QY QZ TX TY TZ CAMERA_ID NAME") from error


def _text_points(path: Path) -> Iterator[list[float]]:
    for number, line in filter(lambda pair: pair[1], _lines(path)):
        try:
            _, x, y, z, red, green, blue, *_ = line.split(maxsplit=7)
            yield [*map(float, (x, y, z, red, green, blue))]
        except ValueError as error:
            raise _bad_line(path, number, "POINT3D_ID X Y Z R G B") from error


class _Binary:
    """A binary file of a model: a count, and that many records."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        read_head(path)
        self._path, self._file, self._left = path, file, path.stat().st_size
        self.count: int = self.take("Q")[0]

    def take(self, layout: str) -> tuple[Any, ...]:
        self._spend(size := struct.calcsize(f"<{layout}"))
        return struct.unpack(f"<{layout}", self._file.read(size))

    def skip(self, size: int) -> None:
        self._spend(size)
        self._file.seek(size, os.SEEK_CUR)

    def name(self) -> str:
        start = self._file.tell()
        name, end, _ = self._file.read(_MAX_NAME_BYTES).partition(b"\0")
        self._file.seek(start)
        self.skip(len(name) + 1 if end else self._left + 1)
        return name.decode(errors="replace")

    def _spend(self, size: int) -> None:
        if size > self._left:
            raise SceneBenchError(f"{self._path}: truncated, or not a COLMAP model. {_AGAIN}")
        self._left -= size


def _binary_lenses(path: Path) -> Iterator[tuple[int, Lens]]:
    names = dict(enumerate(_MODELS))
    with open_binary(path) as file:
        CAMERAS.check(path, (records := _Binary(path, file)).count)
        for _ in range(records.count):
            camera, model_id, width, height = records.take("IiQQ")
            model = names.get(model_id, f"number {model_id}")
            values = records.take(f"{_MODELS.get(model, (0, 0))[1]}d")
            yield camera, _lens(path, model, width, height, list(values))


def _binary_images(path: Path) -> Iterator[tuple[str, list[float], int]]:
    with open_binary(path) as file:
        CAMERAS.check(path, (records := _Binary(path, file)).count)
        for _ in range(records.count):
            *pose, camera = records.take("4x7dI")
            yield records.name(), pose, camera
            records.skip(24 * records.take("Q")[0])


def _binary_points(path: Path) -> Iterator[list[float]]:
    with open_binary(path) as file:
        check_count(path, (records := _Binary(path, file)).count or 1, "points")
        for _ in range(records.count):
            *point, track_length = records.take("8x3d3B8xQ")
            records.skip(8 * track_length)
            yield point
