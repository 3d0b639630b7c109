"""A library's mesh as a model: its surfels, its colour, and where things can stand on it."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from scenebench.core.errors import file_error
from scenebench.core.geometry import Box, Float32, Float64, lengths, normalized, rotation_to_z
from scenebench.io.mesh_scenes.cells import surfels_on
from scenebench.io.mesh_scenes.parts import Part
from scenebench.io.vocabulary import read_vocabulary
from scenebench.spatial.colors import main_color
from scenebench.spatial.surfels import Surfels
from scenebench.synth.library.library import LibraryThing, furniture_rules
from scenebench.synth.library.shelves import find_shelves
from scenebench.synth.modelling.model import Model, Shelf

_GLASS_OPACITY = 0.12
_FINEST_M = (0.0035, 0.012)  # for the smallest things, and for the largest
_CELLS_A_SQUARE_METRE, _LEAST_CELLS = 7_000, 4_000  # that edges and textures may add
_ONE_COLOR = 0.75  # of what is seen of it
_USUAL_LIGHT = 0.88
_PIXELS_ACROSS = 24
# From the front, the sides and above, as people see it; then from behind and below.
_USUAL_VIEWS = [(0, -1, 0.3), (-1, -0.8, 0.6), (1, -0.8, 0.6), (0, -0.4, 1)]
_OTHER_VIEWS = [(-1, 0.7, 0.1), (1, 0.7, 0.1), (0, 0.2, -1), (0, 1, 0.7)]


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
    def surfels(self) -> Surfels:
        return _read(self._thing).surfels

    @cached_property
    def shelves(self) -> list[Shelf]:
        return _read(self._thing).shelves

    @cached_property
    def attributes(self) -> dict[str, str]:
        return {"color": color} if (color := _read(self._thing).color) else {}


class _Measured(NamedTuple):
    size: Float64  # [3]
    surfels: Surfels
    color: str | None
    shelves: list[Shelf]


@lru_cache(maxsize=128)
def _read(thing: LibraryThing) -> _Measured:
    parts = thing.item.read_parts()
    triangles = np.concatenate([part.triangles for part in parts])
    size = np.maximum([np.ptp(triangles[..., axis]) for axis in range(3)], 0.002)
    if not len(surfels := _covered(parts, size)):
        cause = f"nothing shows of {thing.item.name}, whose texture is wholly clear"
        raise file_error(thing.item.place, cause, "Export it again.")
    surfels, seen = _facing_outwards(surfels, float(size.max()))
    color = None
    if (seen := seen * (surfels.colors[:, 3] == 1)).sum() > 0:
        color = main_color(_USUAL_LIGHT * surfels.colors[:, :3], seen, _ONE_COLOR)
    kinds = read_vocabulary().lineage(thing.label)
    holds = not set(kinds).isdisjoint(furniture_rules().holders)
    shelves = find_shelves(triangles, surfels, is_open="bookshelf" in kinds) if holds else []
    # Beige is most often bare wood, which nobody calls so.
    return _Measured(size, surfels, color if color != "beige" else None, shelves)


def _covered(parts: list[Part], size: Float64) -> Surfels:
    """Cover it as a mesh scene is covered, but finer, since it may be seen from close by."""
    zoom = float(np.clip(1 / size.max(), 1.6, 3))
    area = 2 * float(size @ np.roll(size, 1))
    more = round(_LEAST_CELLS + _CELLS_A_SQUARE_METRE * area)
    surfels, part = surfels_on(parts, zoom, np.zeros(len(parts), np.int32), more)
    surfels.colors[np.array([each.paint.is_glass for each in parts])[part], 3] = _GLASS_OPACITY
    surfels = surfels.moved(np.eye(3) / zoom, np.zeros(3))
    return surfels.merged(float(np.clip(size.max() / 80, *_FINEST_M))) if surfels else surfels


def _facing_outwards(surfels: Surfels, size_m: float) -> tuple[Surfels, Float32]:
    """Turn each to the side from which it is seen. Also returns how much people see of each."""
    areas = surfels.areas()
    views = normalized(np.array([*_USUAL_VIEWS, *_OTHER_VIEWS], float))
    facing = areas @ views.T.astype(np.float32)
    shown = np.stack(
        [
            _shown(surfels, abs(own), view, size_m)
            for own, view in zip(facing.T, views, strict=True)
        ],
        axis=1,
    )
    is_backwards = (facing * shown).sum(axis=1) < -0.2 * lengths(areas)
    turned = replace(
        surfels, along_v=np.where(is_backwards[:, None], -surfels.along_v, surfels.along_v)
    )
    return turned, (abs(facing) * shown)[:, : len(_USUAL_VIEWS)].sum(axis=1)


def _shown(surfels: Surfels, cover_m2: Float32, view: Float64, size_m: float) -> Float32:
    """Return the share of each, [N], that those before it leave in sight from a direction."""
    pixel_m = size_m / _PIXELS_ACROSS
    x, y, nearness = rotation_to_z(view) @ surfels.points.T / pixel_m
    pixel = np.floor(x) * 1000 + np.floor(y)
    order = np.argsort(1000 * pixel - nearness)
    pixel, cover = pixel[order], (cover_m2 * surfels.colors[:, 3])[order] / pixel_m**2
    before = np.cumsum(cover, dtype=np.float64) - cover
    before -= np.maximum.accumulate(before * np.append(True, pixel[1:] != pixel[:-1]))
    shown = np.empty(len(order), np.float32)
    shown[order] = np.clip((1 - before) / np.maximum(cover, 1e-9), 0, 1)
    return shown
