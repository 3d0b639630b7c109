"""Occupancy maps: the YAML file of ROS's map_server, and map images."""

import math
import warnings
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import AfterValidator

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import atomic_path, write_json
from scenebench.core.geometry import Bool, Float64, Similarity, UInt8, rotation_about_z
from scenebench.core.limits import MAX_AREA_M2, MAX_MAP_CELLS, MIN_MAP_CELL_M
from scenebench.core.scene import FloorMap
from scenebench.io.documents import read_yaml
from scenebench.io.files import named_file, open_binary, read_head
from scenebench.io.records import Positive, Real, Record, Text, parse, shaped

_SAVED_UNKNOWN = 205

_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "GIF", "TIFF", "WEBP")  # PPM stands for PGM too
_BAND_ROWS = 64
_FREE, _OCCUPIED = 1, 2


def _coarse_enough(side_m: float) -> float:
    if side_m < MIN_MAP_CELL_M:
        raise ValueError(f"It is under the limit of {MIN_MAP_CELL_M}. Give metres per pixel")
    return side_m


CellSide = Annotated[Positive, AfterValidator(_coarse_enough)]


class RosMapRecord(Record):
    image: Text
    resolution: CellSide
    origin: Annotated[Float64, shaped((3,), (2,))]
    free_thresh: Real = 0.196
    occupied_thresh: Real = 0.65
    mode: Literal["trinary", "scale", "raw"] = "trinary"
    negate: bool = False


def read_ros_map(path: Path) -> FloorMap:

    if read_head(path).startswith((b"P5", b"P2", b"\x89PNG")):
        raise SceneBenchError(f"{path}: this is the map's image. Give the YAML file that names it.")
    file = parse(RosMapRecord, read_yaml(path), path)
    x, y, yaw = np.append(file.origin, 0.0)[:3]
    mode, free_below, occupied_above = file.mode, file.free_thresh, file.occupied_thresh
    if not 0 <= free_below <= occupied_above <= 1:
        cause = f"free_thresh is {free_below:g} and occupied_thresh is {occupied_above:g}"
        raise file_error(path, cause, "Give values from 0 to 1, with free_thresh the lower.")
    grey, known = np.arange(256), np.ones(256, bool)
    if mode == "raw":
        occupancy, known = grey / 100, known & (grey <= 100)
    else:
        occupancy = (grey if file.negate else 255 - grey) / 255
    if mode == "trinary" and not file.negate:
        # Savers write 205 for unknown, and those of ROS 2 then write a threshold that frees it.
        known &= grey != _SAVED_UNKNOWN
    free, occupied = known & (occupancy < free_below), known & (occupancy > occupied_above)
    free, occupied = read_map_image(named_file(path, "image", file.image), free, occupied)
    if not free.any():
        raise file_error(path, "the map has no free cell", "Check negate, mode and free_thresh.")
    corner_to_map = Similarity(rotation_about_z(yaw), np.array([x, y, 0.0]), file.resolution)
    cell_to_corner = Similarity(translation=np.array([0.5, 0.5, 0.0]))
    return FloorMap(free[:, ::-1], occupied[:, ::-1], corner_to_map @ cell_to_corner)


def read_map_to_plan_on(path: Path) -> FloorMap:
    """Read a ROS map, and refuse one whose free space does not fit the planning grid."""
    floor_map = read_ros_map(path)
    width, depth = (np.diff(floor_map.free_span()).ravel() - 1) * floor_map.cell_to_map.scale
    if width * depth > MAX_AREA_M2:
        raise SceneBenchError(
            f"{path}: its free space spans {width:.0f} m by {depth:.0f} m, over the limit of "
            f'{MAX_AREA_M2:,} m². Check that "resolution" is in metres per pixel, or crop the map.'
        )
    return floor_map


def write_ros_map(path: Path, floor_map: FloorMap) -> None:
    """Write the YAML file, and its image beside it."""
    grey = np.select([floor_map.free, floor_map.occupied], [254, 0], _SAVED_UNKNOWN)
    cell_to_map, image = floor_map.cell_to_map, path.with_suffix(".png")
    x, y, _ = cell_to_map.apply([-0.5, -0.5, 0]).tolist()
    yaw = math.atan2(cell_to_map.rotation[1, 0], cell_to_map.rotation[0, 0])
    with atomic_path(image) as partial:
        Image.fromarray(grey.T[::-1].astype(np.uint8)).save(partial)
    fields = {"image": image.name, "resolution": cell_to_map.scale, "origin": [x, y, yaw]}
    write_json(path, fields | {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196})


def read_map_image(path: Path, free: Bool, occupied: Bool) -> tuple[Bool, Bool]:
    """Return the free and the occupied pixels, [W, H], given those grey levels, [256].

    A transparent pixel is neither.
    """
    read_head(path)
    meanings = (_FREE * free + _OCCUPIED * occupied).tolist()
    too_large = SceneBenchError(
        f"{path}: the map is over the limit of {MAX_MAP_CELLS:,} cells. Crop it or save it coarser."
    )
    with open_binary(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_MAP_CELLS:
                raise too_large
            cells = np.empty(image.size[::-1], np.uint8)
            for top in range(0, image.height, _BAND_ROWS):
                band = image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))
                cells[top : top + _BAND_ROWS] = _meant(band, meanings)
        except Image.DecompressionBombError as error:
            raise too_large from error
        except (OSError, SyntaxError, ValueError) as error:
            raise SceneBenchError(
                f"{path}: truncated, damaged or not an image. Save the map again as PGM or PNG."
            ) from error
    return cells.T == _FREE, cells.T == _OCCUPIED


def _meant(image: Image.Image, meanings: list[int]) -> UInt8:
    if image.mode.startswith("I"):  # 16 bits
        return np.take(meanings, (np.asarray(image, np.int64) + 128) // 257, mode="clip")
    if image.mode == "L" and not image.has_transparency_data:
        return np.asarray(image.point(meanings))
    rgba = image.convert("RGBA")
    grey = rgba.convert("RGB").convert("L", (1 / 3, 1 / 3, 1 / 3, 0))
    return np.asarray(grey.point(meanings)) * (np.asarray(rgba.getchannel("A")) == 255)
