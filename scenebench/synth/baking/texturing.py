"""Colour the cells, halving them wherever their texture has detail to show."""

import numpy as np

from scenebench.geometry.arrays import Bool, Float32
from scenebench.synth.baking.cells import Cells, Field, joined_cells, lengths
from scenebench.synth.modelling.surfaces import Surfaces

_VISIBLE_CHANGE = 0.14  # in sRGB, across the area that a Gaussian colours
_FOOTPRINT = 2.2  # the width of that area, in cells


def painted_cells(cells: Cells, surfaces: Surfaces) -> tuple[Cells, Float32]:
    """Finer cells and their unlit sRGB colours, [N, 3]."""
    paints = surfaces.paints
    base = np.array([paint.base for paint in paints], np.float32)[surfaces.paint]
    swing = np.array([paint.second for paint in paints], np.float32)[surfaces.paint] - base
    contrast = np.abs(swing).max(axis=1, keepdims=True)
    textures = list(dict.fromkeys(paint.texture for paint in paints))
    texture_of = np.array([textures.index(paint.texture) for paint in paints])[surfaces.paint]
    positions = Field(surfaces.corners)
    uv = surfaces.uv.astype(np.float32)
    upright = np.diff(uv[:, 1] - uv[:, 0], axis=1)[:, 0] > 0
    done, colors = [], []
    which = texture_of[cells.quad]
    for index, texture in enumerate(textures):
        todo = cells[np.flatnonzero(which == index)]
        if texture is None:
            done.append(todo)
            colors.append(base.take(todo.quad, 0))
            continue
        turned = upright & texture.grain
        while len(todo):
            first, last = uv.take(todo.quad, 0).transpose(1, 0, 2)
            swap = turned[todo.quad, None]
            center, extent = first + (last - first) * todo.center, (last - first) * todo.size
            center, extent = _swapped(center, swap), _swapped(extent, swap)
            changes = texture.changes(center, _FOOTPRINT * extent).astype(np.float32)
            widths = np.stack([lengths(side) for side in positions.at(todo)[1:]], axis=1)
            cut = _swapped(changes, swap) * contrast[todo.quad] > _VISIBLE_CHANGE
            cut &= widths > 1.5 * texture.finest_m
            again = cut[:, 0] | cut[:, 1]
            rows = np.flatnonzero(~again)
            done.append(todo[rows])
            shown = texture.colors(center[rows], extent[rows]).astype(np.float32)
            colors.append(base.take(done[-1].quad, 0) + swing.take(done[-1].quad, 0) * shown)
            todo, _ = todo[np.flatnonzero(again)].halved(cut[again])
    return joined_cells(done), np.concatenate(colors)


def _swapped(pairs: Float32, where: Bool) -> Float32:
    return np.where(where, pairs[:, ::-1], pairs)
