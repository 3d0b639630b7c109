"""An InteriorGS scene folder. All of its files are in metres, with +Z up and the floor at 0."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field
from scipy import ndimage

from scenebench.core.directions import AXES
from scenebench.core.errors import file_error
from scenebench.core.geometry import Bool, Float64, Similarity
from scenebench.core.limits import NODES
from scenebench.core.scene import FloorMap, StoredScene
from scenebench.io.labels import DatasetObject, check_boxes_meet_splat, object_entries, object_nodes
from scenebench.io.maps import CellSide, read_map_image
from scenebench.io.records import Line, Real, Record, TidyText, parse, read_record, shaped
from scenebench.io.splats.reading import read_splat
from scenebench.io.vocabulary import read_vocabulary
from scenebench.spatial.hierarchy import RoomOutline, derive_hierarchy, distance_to_outline
from scenebench.spatial.instances import BoxArrays, instances_from_boxes

logger = logging.getLogger(__name__)

_THICKEST_WALL_M = 0.6


class _Object(DatasetObject):
    id: TidyText = Field(alias="ins_id")
    box: Any = Field(None, alias="bounding_box")


class _Point(Record):
    x: float
    y: float
    z: float


class _Wall(Record):
    height: Real | None = None


class _Room(Record):
    profile: Annotated[Float64, shaped((-1, 2), (-1, 3), (0,))]
    room_type: Line | None = None


class _Structure(Record):
    walls: tuple[_Wall, ...] = ()
    rooms: tuple[_Room, ...] = ()


_Corner = Annotated[Float64, shaped((3,), (2,))]
_Corners = Annotated[Float64, shaped((8, 3))]


class _Occupancy(Record):
    scale: CellSide
    upper: _Corner | None = None
    lower: _Corner | None = None
    min: _Corner | None = None


def read(folder: Path, splat_path: Path | None, vocabulary_path: Path | None) -> StoredScene:
    name, labels_path = folder.resolve().name, folder / "labels.json"
    vocabulary = read_vocabulary(vocabulary_path)
    entries = object_entries(
        labels_path, read_record(list[_Object], labels_path, NODES), vocabulary
    )
    boxes = _boxes_from_corners(labels_path, entries)
    objects = object_nodes(labels_path, entries, boxes)
    rooms = _read_rooms(folder / "structure.json", boxes.centers)
    floor_map = _read_floor_map(folder, rooms)
    own_splat = folder / "3dgs_compressed.ply"
    splat = read_splat(splat_path or (own_splat if own_splat.exists() else folder))
    check_boxes_meet_splat(labels_path, objects, splat)
    nodes = derive_hierarchy(name, objects, rooms, vocabulary) if objects else ()
    return StoredScene(
        name,
        folder,
        "interiorgs",
        splat.gaussians,
        splat.dropped,
        up=AXES["+z"],
        metres_per_unit=1.0,
        scale_source="dataset",
        nodes=nodes,
        instances=instances_from_boxes(splat.gaussians.means, nodes, AXES["+z"], 1.0),
        floor_map=floor_map,
        extra={"dataset": "interiorgs"},
    )


def _corners(path: Path, entry: _Object) -> Float64:
    rows = entry.box
    if isinstance(rows, list) and all(isinstance(corner, dict) for corner in rows):
        points = parse(list[_Point], rows, f"{path}: ins_id {entry.id!r}", "bounding_box")
        rows = [(point.x, point.y, point.z) for point in points]
    return parse(_Corners, rows, f"{path}: ins_id {entry.id!r}", "bounding_box")


def _boxes_from_corners(path: Path, entries: Sequence[_Object]) -> BoxArrays:
    """Fit boxes to corners, of which the first four are one face and the rest its opposite."""
    corners = np.reshape([_corners(path, entry) for entry in entries], (-1, 8, 3))
    spokes = corners[:, 1:4] - corners[:, :1]
    sides = np.argsort(np.linalg.norm(spokes, axis=2), axis=1)[:, :2, None]  # not the diagonal
    across = corners[:, 4:].mean(axis=1) - corners[:, :4].mean(axis=1)
    edges = np.concatenate([np.take_along_axis(spokes, sides, axis=1), across[:, None]], axis=1)
    # The longest edges give the truest directions, and a flat box has only two.
    longest_first = np.argsort(-np.linalg.norm(edges, axis=2), axis=1)[..., None]
    axes = np.linalg.qr(np.take_along_axis(edges, longest_first, axis=1).transpose(0, 2, 1)).Q
    centers = corners.mean(axis=1)
    local = abs((corners - centers[:, None]) @ axes)
    sizes = 2 * local.mean(axis=1)
    is_crooked = np.ptp(local, axis=1).max(axis=1) > 0.02 + 0.05 * sizes.max(axis=1)
    if is_crooked.any():
        raise file_error(
            f"{path}: ins_id {entries[is_crooked.argmax()].id!r}",
            'the corners in "bounding_box" do not form a box',
            "List the four of the footprint, then the four above them.",
        )
    return BoxArrays(centers, sizes, axes)


def _read_rooms(path: Path, object_centres: Float64) -> list[RoomOutline]:
    if not path.exists():
        return []
    file = read_record(_Structure, path)
    heights = [wall.height for wall in file.walls if wall.height is not None]
    rooms = []
    for room in file.rooms:
        if len(profile := room.profile) >= 3:
            outline = np.c_[profile[:, :2], np.zeros(len(profile))]
            rooms.append(RoomOutline(outline, room.room_type, max(heights, default=None)))
    return (
        _matched_to_objects(path, rooms, object_centres) if rooms and len(object_centres) else rooms
    )


def _matched_to_objects(
    path: Path, rooms: list[RoomOutline], centres: Float64
) -> list[RoomOutline]:
    """Mirror the rooms if the objects call for it: some structure.json files negate y."""

    def share_inside(candidates: list[RoomOutline]) -> float:
        sample = centres[:: 1 + len(centres) // 1000]
        gaps = np.min([distance_to_outline(sample, room.outline) for room in candidates], axis=0)
        return float(np.mean(gaps < _THICKEST_WALL_M / 2))

    mirrored = [replace(room, outline=room.outline * [1, -1, 1]) for room in rooms]
    as_written, as_mirrored = share_inside(rooms), share_inside(mirrored)
    if as_mirrored > max(as_written + 0.05, 0.8):
        logger.info("%s: y is negated, because the rooms only then hold the objects.", path)
        return mirrored
    if as_written < 0.5:
        logger.warning("%s: its rooms are not used, because most objects lie outside them.", path)
        return []
    return rooms


def _read_floor_map(folder: Path, rooms: Sequence[RoomOutline]) -> FloorMap | None:
    image_path, meta_path = folder / "occupancy.png", folder / "occupancy.json"
    if not (image_path.exists() and meta_path.exists()):
        logger.info("%s lacks occupancy.png or .json, so free space comes from the splat.", folder)
        return None
    meta = read_record(_Occupancy, meta_path)
    side = meta.scale
    grey = np.arange(256)
    # Columns run towards -x and rows towards +y.
    free, occupied = (cells[::-1] for cells in read_map_image(image_path, grey > 191, grey < 64))
    if meta.upper is not None and meta.lower is not None:
        x, y = meta.upper[0] - side * len(free), meta.lower[1]
    elif meta.min is not None:
        x, y = meta.min[:2]
    else:
        raise file_error(meta_path, '"min" is missing', "Add it.")
    cell_to_map = Similarity(translation=np.array([x + side / 2, y + side / 2, 0]), scale=side)
    if rooms:  # the image calls some of the outdoors free
        free &= _indoors(rooms, cell_to_map, free.shape)
    if not free.any():
        logger.warning("%s: not used, because it has no free cell in any room.", image_path)
        return None
    return FloorMap(free, occupied, cell_to_map)


def _indoors(rooms: Sequence[RoomOutline], cell_to_map: Similarity, shape: tuple[int, ...]) -> Bool:
    """Return the cells of the rooms, and of the walls between them, which is where doorways are."""
    reach = min(round(_THICKEST_WALL_M / 2 / cell_to_map.scale), max(shape)) + 1
    image = Image.new("1", (shape[1] + 2 * reach, shape[0] + 2 * reach))
    for room in rooms:
        cells = np.rint(cell_to_map.inverse().apply(room.outline)[:, 1::-1]) + reach
        ImageDraw.Draw(image).polygon(np.clip(cells, -1e6, 1e6).ravel().tolist(), fill=1)
    closed = ndimage.grey_closing(np.asarray(image, np.uint8), size=2 * reach + 1)
    return closed[reach:-reach, reach:-reach] > 0
