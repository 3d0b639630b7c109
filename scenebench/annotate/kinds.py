"""The kinds of object that `label` knows: their names, and the sizes and places that they have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from scenebench.configs import CONFIGS
from scenebench.core.geometry import Float64
from scenebench.core.vocabulary import Vocabulary
from scenebench.io.documents import read_yaml

_ANY = (0.0, 100.0)
_BLUR_M = 0.08  # added to both sides of a ratio, since a splat's surfaces are about this thick
_SPREAD = 0.22  # of the logarithm of a size, outside its range
_ON_FLOOR_M = 0.3
_WORST = 4.0  # a box may be cut short or run on, so no one side rules a name out


@dataclass(frozen=True)
class ObjectKind:
    """One entry of configs/object_kinds.yaml, which explains the fields."""

    name: str
    words: Sequence[str] = ()
    length: Sequence[float] = _ANY
    width: Sequence[float] = _ANY
    height: Sequence[float] = _ANY
    base: Sequence[float] = _ANY
    legs: float = 0.8
    rests: bool = False
    flush: bool = False
    inset: bool = False
    depth: float = 0.0
    broader: Sequence[str] = ()
    heaps: bool = False
    stem: bool = False
    beside: Sequence[str] = ()
    near: Sequence[str] = ()
    is_furniture: bool = False

    @property
    def phrases(self) -> tuple[str, ...]:
        return (self.name, *self.words)

    @property
    def stands(self) -> bool:
        """Whether it is always on the floor."""
        return self.base[1] <= _ON_FLOOR_M

    def names(self, vocabulary: Vocabulary) -> tuple[str, ...]:
        """Return its name, and then ever broader ones."""
        return (self.name, *vocabulary.lineage(self.name)[1:], *self.broader)


@cache
def _shipped() -> tuple[ObjectKind, ...]:
    file = read_yaml(CONFIGS / "object_kinds.yaml")
    near = {name: room["told_by"] for room in file["near"] for name in room["kinds"]}
    entries = [
        fields
        | {"name": name, "is_furniture": name in file["furniture"]}
        | {"beside": file["beside"].get(name, ()), "near": near.get(name, ())}
        for name, fields in (file["furniture"] | file["others"]).items()
    ]
    return TypeAdapter(tuple[ObjectKind, ...]).validate_python(entries)


def object_kinds(classes: Sequence[str], vocabulary: Vocabulary) -> list[ObjectKind]:
    """Return the shipped kinds, and a kind of any size for each class that is not among them."""
    kinds = _shipped()
    known = {vocabulary.category(name) for kind in kinds for name in kind.names(vocabulary)}
    new = (name for name in classes if vocabulary.category(name) not in known)
    return [*kinds, *(ObjectKind(name, rests=True, flush=True) for name in new)]


def size_misfits(kinds: Sequence[ObjectKind], sizes_m: Float64) -> Float64:
    """Return how unlikely a length, width, height and base, [4] or [K, 4], are for each kind."""
    ranges = np.array([[one.length, one.width, one.height, one.base] for one in kinds]) + _BLUR_M
    sizes_m = np.maximum(sizes_m, 0) + _BLUR_M
    off = np.log(sizes_m / sizes_m.clip(ranges[..., 0], ranges[..., 1])) / _SPREAD
    return np.minimum(off**2 / 2, _WORST).sum(axis=1)
