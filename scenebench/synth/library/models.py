"""A library's mesh as a model: its surfels, its colour, and where things can stand on it."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from scenebench.core.errors import file_error
from scenebench.core.geometry import Box, Float64
from scenebench.io.vocabulary import read_vocabulary
from scenebench.spatial.colors import main_color
from scenebench.synth.library.covering import cover
from scenebench.synth.library.library import LibraryThing, furniture_rules
from scenebench.synth.library.shelves import find_shelves
from scenebench.synth.modelling.model import Covering, Model, Shelf

_ONE_COLOR = 0.75  # of what is seen of it
_USUAL_LIGHT = 0.88


class LibraryModel(Model):
    """Its mesh is read on use, since many a model is tried and does not fit."""

    def __init__(self, thing: LibraryThing, label: str) -> None:
        super().__init__(label)
        self.item, self._thing = thing.item, thing

    @cached_property
    def bounds(self) -> Box:
        size = self.item.size_m if np.isfinite(self.item.size_m).all() else _read(self._thing).size
        return Box(size * (0, 0, 0.5), size)

    @cached_property
    def covering(self) -> Covering:
        return _read(self._thing).covering

    @cached_property
    def shelves(self) -> list[Shelf]:
        return _read(self._thing).shelves

    @cached_property
    def attributes(self) -> dict[str, str]:
        return {"color": color} if (color := _read(self._thing).color) else {}


class _Measured(NamedTuple):
    size: Float64  # [3]
    covering: Covering
    color: str | None
    shelves: list[Shelf]


@lru_cache(maxsize=256)
def _read(thing: LibraryThing) -> _Measured:
    parts = thing.item.read_parts()
    triangles = np.concatenate([part.triangles for part in parts])
    size = np.maximum([np.ptp(triangles[..., axis]) for axis in range(3)], 0.002)
    covering = cover(parts, size, hangs=bool(thing.habitat and thing.habitat.where == "wall"))
    if not len(surfels := covering.surfels):
        cause = f"nothing shows of {thing.item.name}, whose texture is wholly clear"
        raise file_error(thing.item.place, cause, "Export it again.")
    color = None
    if covering.shown.any():
        color = main_color(_USUAL_LIGHT * surfels.colors[:, :3], covering.shown, _ONE_COLOR)
    kinds = read_vocabulary().lineage(thing.label)
    holds = not set(kinds).isdisjoint(furniture_rules().holders)
    shelves = find_shelves(triangles, surfels, is_open="bookshelf" in kinds) if holds else []
    # Beige is most often bare wood, which nobody calls so.
    return _Measured(size, covering, color if color != "beige" else None, shelves)
