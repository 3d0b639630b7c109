"""Sweet Home 3D's furniture libraries: a ZIP of models, listed in a Java properties file."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from scenebench.core.errors import file_error
from scenebench.io.files import open_archive, read_member
from scenebench.io.furniture.items import TO_UPRIGHT, LibraryItem, SharedArchive

_CATALOGUE = "PluginFurnitureCatalog.properties"
_NOT_INDOORS = ("Exterior", "Characters", "Staircases", "Doors and windows")
_PROPERTY = re.compile(r"^[ \t]*(\w+)(?:#(\d+))?[ \t]*[=:][ \t]*(.*?)[ \t\r]*$", re.MULTILINE)


def read_sweet_home(path: Path) -> list[LibraryItem]:
    """Return the models for indoors that are OBJ files."""
    with open_archive(path) as archive:
        members = set(archive.namelist())
        if _CATALOGUE not in members:
            raise file_error(path, f"it holds no {_CATALOGUE}", "Give a Sweet Home 3D library.")
        text = read_member(archive, _CATALOGUE).decode("latin-1")
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in _PROPERTY.findall(re.sub(r"\\\r?\n[ \t]*", "", text)):
        entries[number][key] = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", _unescaped, value)
    library, items, shared = entries.pop("", {}), [], SharedArchive(path)
    for number, entry in entries.items():
        member, place = entry.get("model", "").lstrip("/"), f"{path}: model {number}"
        if entry.get("category") in _NOT_INDOORS or not member.lower().endswith(".obj"):
            continue
        if member not in members:
            raise file_error(place, f"{member} is not in the archive", "Export it again.")
        try:
            size_cm = np.array([entry[side] for side in ("width", "depth", "height")], float)
            turn = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float)
            turns = (TO_UPRIGHT["+y"] @ turn.reshape(3, 3),)
            name, elevation_cm = entry["name"], float(entry.get("elevation", 0))
        except (KeyError, ValueError) as error:
            cause = f"its name, size or rotation cannot be read ({error})"
            raise file_error(place, cause, "Export the library again.") from error
        items.append(
            LibraryItem(
                *(name, path, size_cm / 100, turns, place, member),
                elevation_m=elevation_cm / 100,
                creator=entry.get("creator", ""),
                licence=" ".join((entry.get("license") or library.get("license", "")).split()),
                source=library.get("name", path.stem),
                archive=shared,
            )
        )
    return items


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2]
