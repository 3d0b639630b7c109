"""What the names of a mesh's nodes mean: objects and their parts, rooms, and the building."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Literal

from scenebench.core.errors import SceneBenchError
from scenebench.core.vocabulary import Vocabulary, plain_label
from scenebench.io.csv import read_csv
from scenebench.io.spelling import match_keys, shown

Role = Literal["object", "unknown", "nameless", "floor", "structure", "room"]
Lineage = tuple[tuple[str, str], ...]
"""A key and a name for each node, from the root down."""

# What modelling tools and engines add to a name, and what they call a thing that was given none.
_NOISE = {"sm", "sk", "bp", "geo", "mesh", "lod", "inst", "instance", "prefab", "obj", "grp", "x"}
_MEANINGLESS = {
    *("cube", "box", "plane", "cylinder", "sphere", "icosphere", "cone", "torus", "circle"),
    *("triangle", "curve", "shape", "polygon", "poly", "surface", "line", "extrude", "geometry"),
    *("node", "object", "group", "empty", "scene", "root", "model", "component", "material"),
    *("default", "untitled", "collection", "top", "part", "border", "slope", "pole", "thing"),
}
_FLOORS = {"floor", "flooring", "ground", "slab"}
_STRUCTURE = {"wall", "ceiling", "roof", "skirting", "baseboard", "beam", "threshold"}
_ROOMS = (
    *("living room", "dining room", "laundry room", "bedroom", "bathroom", "kitchen", "office"),
    *("study", "hallway", "hall", "corridor", "garage", "attic", "balcony", "terrace", "room"),
)
# Under another object, these are its own: a wardrobe's door is no door.
_PARTS = (
    *("door", "shelf", "pillow", "mattress", "headboard", "faucet", "blanket", "door frame"),
    *("cap", "keys", "trunk"),
)


@dataclass(frozen=True)
class Meaning:
    role: Role
    label: str = ""


@dataclass(frozen=True)
class Owner:
    """The object, floor or piece of the building that some triangles belong to."""

    key: str
    name: str  # as the file has it
    meaning: Meaning  # a floor's label is its room's, if that is known


def read_labels(mesh: Path, names: Iterable[str]) -> dict[str, str]:
    """Read NAME.csv beside the mesh, if it is there: the columns `name` and `label`."""
    if not (path := mesh.with_suffix(".csv")).is_file():
        return {}
    known, labels = set(map(plain_label, names)), dict[str, str]()
    for place, cells in read_csv(path, ("name", "label")):
        row = match_keys(cells, ("name", "label"))
        name, label = (plain_label(row.get(column, "")) for column in ("name", "label"))
        if name not in known:
            raise SceneBenchError(
                f"{path}: {place}: {mesh.name} has no node named {shown(row.get('name'))}. "
                "Correct the name, or delete the row."
            )
        if label and labels.setdefault(name, label) != label:
            raise SceneBenchError(f"{path}: {place}: {shown(name)} has two labels. Keep one.")
    return labels


class NameReader:
    def __init__(self, vocabulary: Vocabulary, labels: Mapping[str, str]) -> None:
        self._vocabulary, self._labels = vocabulary, labels
        self.meaning = cache(self._meaning)

    def _meaning(self, name: str) -> Meaning:
        if stated := self._labels.get(plain_label(name)):
            found = self._of_words(stated.split())
            return (
                found if found.role in ("floor", "structure", "room") else Meaning("object", stated)
            )
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
        words = re.findall(r"[^\W\d_]+", spaced.casefold())
        words = [word for word in words if word not in _NOISE and len(word) > 1]
        return self._of_words(list(takewhile("with".__ne__, words)))

    def _of_words(self, words: list[str]) -> Meaning:
        vocabulary, text = self._vocabulary, " ".join(words)
        singular = {word.removesuffix("s") for word in words}
        room = next((room for room in _ROOMS if re.search(rf"\b{room}\b", text)), "")
        if singular <= _MEANINGLESS:
            return Meaning("nameless")
        bare = " ".join(dropwhile(vocabulary.adjectives.__contains__, words))
        for label in (text, bare):
            is_shell = vocabulary.ignores(label) or label.removesuffix("s") in _STRUCTURE
            if vocabulary.is_category(label) and not is_shell:
                return Meaning("object", label)
        is_thing = len(vocabulary.lineage(text)) > 1 and not vocabulary.ignores(words[-1])
        if singular & _FLOORS and not is_thing:
            return Meaning("floor", room)
        if singular & _STRUCTURE and not is_thing:
            return Meaning("structure")
        if room and text.endswith(room):
            return Meaning("room", room)
        return Meaning("structure") if vocabulary.ignores(text) else Meaning("unknown", text)

    def owners(self, lineages: Iterable[Lineage]) -> dict[Lineage, Owner]:
        """Return the owner of the triangles at the end of each lineage."""
        lineages = list(lineages)
        # A node that has no telling name is one thing, unless something under it has one.
        holds_known = {
            key
            for lineage in lineages
            for depth, (_, name) in enumerate(lineage)
            if self.meaning(name).role not in ("unknown", "nameless")
            for key, _ in lineage[:depth]
        }
        return {lineage: self._owner(lineage, holds_known) for lineage in lineages}

    def _owner(self, lineage: Lineage, holds_known: set[str]) -> Owner:
        owner, room = None, ""
        for key, name in lineage:
            meaning, is_last = self.meaning(name), key == lineage[-1][0]
            if meaning.role == "room":
                room = meaning.label
                if is_last and not owner:  # a mesh that is named as a room is its shell
                    owner = Owner(key, name, Meaning("floor", room))
            elif owner and owner.meaning.role == "object":
                if meaning.role == "object" and not self._is_part(meaning.label, owner):
                    owner = Owner(key, name, meaning)
            elif meaning.role in ("unknown", "nameless"):
                # "Floor 1" may hold a storey's furniture, and "Walls" only more walls.
                is_in_shell = owner and owner.key not in holds_known
                if not is_in_shell and (is_last or key not in holds_known):
                    owner = Owner(key, name, meaning)
            else:
                owner = Owner(key, name, Meaning(meaning.role, meaning.label or room))
        assert owner is not None
        return owner

    def _is_part(self, label: str, whole: Owner) -> bool:
        own, other = map(self._vocabulary.lineage, (label, whole.meaning.label))
        return not set(own).isdisjoint((*_PARTS, *other))
