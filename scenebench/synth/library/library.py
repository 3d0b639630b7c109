"""A folder of furniture models, sorted by what each is and where it belongs."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

from scenebench.configs import CONFIGS
from scenebench.core.errors import file_error
from scenebench.core.vocabulary import plain_label
from scenebench.io.documents import read_yaml
from scenebench.io.furniture.files import library_files
from scenebench.io.furniture.items import LibraryItem
from scenebench.io.furniture.sweet_home import read_sweet_home
from scenebench.io.furniture.table import read_table
from scenebench.io.records import Labels, Record, VersionedRecord, parse
from scenebench.io.vocabulary import read_vocabulary

logger = logging.getLogger(__name__)


class Habitat(Record):
    where: Literal["floor", "furniture", "wall"]
    rooms: list[str]
    things: Labels


class FurnitureRules(VersionedRecord):
    FORMAT = "scenebench.furniture/1"
    replaced: Labels
    holders: Labels
    habitats: list[Habitat]
    sweet_home_names: dict[str, Labels]
    sweet_home_left_out: Labels


@dataclass(frozen=True, eq=False)
class LibraryThing:
    item: LibraryItem
    label: str
    habitat: Habitat | None = None  # None for one that takes a drawn thing's place, or is unknown


@dataclass(frozen=True, eq=False)
class Library:
    stand_ins: dict[str, list[LibraryThing]]  # by the category of the drawn thing
    extras: list[LibraryThing]


@cache
def furniture_rules() -> FurnitureRules:
    path = CONFIGS / "furniture.yaml"
    return parse(FurnitureRules, read_yaml(path), path)


@lru_cache(maxsize=1)
def library_for_run(folder: Path, run: str) -> Library:
    """Return the same library throughout a run, so that a worker reads each mesh once."""
    return open_library(folder)


def open_library(folder: Path) -> Library:
    """Read every .sh3f file and every CSV in a folder, or one such file. No mesh is read yet."""
    vocabulary, rules = read_vocabulary(), furniture_rules()
    replaced = set(map(vocabulary.category, rules.replaced))
    habitats = {vocabulary.category(t): place for place in rules.habitats for t in place.things}
    names = {name: label for label, own in rules.sweet_home_names.items() for name in own}
    names |= dict.fromkeys(rules.sweet_home_left_out, "")
    stand_ins, extras, count = defaultdict(list), [], 0
    for path in library_files(folder):
        is_own = path.suffix.lower() == ".csv"
        for item in read_table(path) if is_own else read_sweet_home(path):
            label, count = plain_label(item.name), count + 1
            if not is_own:
                exact = plain_label(f"{item.name} ({PurePosixPath(item.member).stem})")
                label = vocabulary.category(names.get(exact, names.get(label, label)))
            kinds = (k for k in vocabulary.lineage(label) if k in replaced or k in habitats)
            kind = next(kinds, "") if is_own or vocabulary.is_category(label) else ""
            if kind in replaced and not item.elevation_m:
                stand_ins[kind].append(LibraryThing(item, label))
            elif is_own or kind in habitats:
                extras.append(LibraryThing(item, label, habitats.get(kind)))
    used = len(extras) + sum(map(len, stand_ins.values()))
    if not used:
        remedy = "List meshes in a CSV, with the columns name and height."
        raise file_error(folder, f"none of its {count} models is a known thing for indoors", remedy)
    logger.info("%s: %d of its %d models for indoors have a place in a home.", folder, used, count)
    return Library(dict(stand_ins), extras)
