"""A furniture library of your own: meshes, and a CSV of each one's name and size."""

import re
from pathlib import Path

import numpy as np

from scenebench.core.errors import file_error
from scenebench.io.csv import CsvCell, read_csv
from scenebench.io.furniture.items import TO_UPRIGHT, LibraryItem
from scenebench.io.spelling import bare_name, match_keys, shown, tidy, written_number

_SIDES = ("width", "depth", "height", "size")
_TEXTS = ("name", "file", "up", "creator", "licence", "license", "source")
_MESHES = (".glb", ".gltf", ".obj", ".ply")
_UNITS_M = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}
_UNIT = "|".join(_UNITS_M)
_SIZES_M = (0.001, 5.0)


def read_table(path: Path) -> list[LibraryItem]:
    """Read the columns `name`, a size, and perhaps `file`, `up`, `creator`, `licence`, `source`."""
    items = []
    for line, cells in read_csv(path, ("name",)):
        place, row = f"{path}: {line}", match_keys(cells, _TEXTS)
        name, file, up, creator, licence, license, source = (tidy(row.get(k, "")) for k in _TEXTS)
        sizes = dict(filter(None, (_size(place, *cell) for cell in cells.items())))
        if not name or not sizes:
            cause = "it has no size" if name else "it has no name"
            raise file_error(place, cause, "Give a name, and a height, width, depth or size.")
        if (up := up and "+" + up.lower().removeprefix("+")) not in ("", *TO_UPRIGHT):
            raise file_error(place, f"up is {shown(row['up'])}", "Write +y or +z.")
        items.append(
            LibraryItem(
                " ".join(name.split()),
                _mesh(path.parent, file or name, place),
                np.array([sizes.get(side, np.nan) for side in _SIDES[:3]]),
                (TO_UPRIGHT[up],) if up else tuple(TO_UPRIGHT.values()),
                place,
                longest_m=sizes.get("size", np.nan),
                creator=creator,
                licence=licence or license,
                source=source,
            )
        )
    return items


def _size(place: str, column: str, cell: CsvCell) -> tuple[str, float] | None:
    """Return a side and its metres. The unit is the cell's, else its column's, else the metre."""
    heading = re.fullmatch(rf"({'|'.join(_SIDES)})(?:in(?=.))?({_UNIT})?", bare_name(column))
    if not tidy(cell) or not bare_name(column).startswith(_SIDES):
        return None
    if not heading:
        remedy = f'Name it as "height" or "height (cm)". The units are {", ".join(_UNITS_M)}.'
        raise file_error(place, f"the column {shown(column)} is not understood", remedy)
    number, unit = re.findall(rf"(?s)^(.*?)\s*({_UNIT})?$", tidy(cell).lower())[0]
    try:
        metres = written_number(number, cell.decimal_mark) * _UNITS_M[unit or heading[2] or "m"]
    except ValueError as error:
        cause = f"its {heading[1]}, {shown(cell)}, is not a clear length"
        raise file_error(place, cause, "Write it as 0.85 or 85 cm.") from error
    if not _SIZES_M[0] <= metres <= _SIZES_M[1]:
        remedy = 'Sizes are in metres, unless written as "85 cm" or under "height (cm)".'
        raise file_error(place, f"its {heading[1]} would be {metres:g} m", remedy)
    return heading[1], metres


def _mesh(folder: Path, name: str, place: str) -> Path:
    file = name.replace("\\", "/")
    paths = [folder / f"{file}{suffix}" for suffix in ("", *_MESHES)]
    if found := next((p for p in paths if p.suffix.lower() in _MESHES and p.is_file()), None):
        return found
    remedy = 'Put a GLB, glTF, OBJ or PLY there, or name it in a column "file".'
    raise file_error(place, f"there is no mesh {shown(name)} in {folder}", remedy)
