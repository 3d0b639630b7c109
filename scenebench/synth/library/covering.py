"""Surfels for a library's mesh: on what can be seen of it, and fine enough for a close look."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from scenebench.core.geometry import Bool, Float32, Float64, Int64, lengths, units
from scenebench.io.mesh_scenes.cells import surfels_on
from scenebench.io.mesh_scenes.parts import Part
from scenebench.spatial.surfels import Surfels
from scenebench.synth.library.depth_maps import VIEWS, DepthMaps
from scenebench.synth.modelling.model import Covering

_GLASS_OPACITY = 0.05
_FINEST_M = (0.006, 0.015)  # for the smallest things, and for the largest
_CELLS_A_SQUARE_METRE, _LEAST_CELLS = 4_000, 1_500  # that edges and textures may add
_WORTH_HALVING = 1.35  # times the finest
_SPILL = 1.2  # how many of its own widths a Gaussian visibly reaches
_STEEPEST = -0.45  # the sine of a view from below
_ALL_ROUND = 0.22 * len(VIEWS)  # the sum of the cosines at which an open surface is seen
_THIN_M = (0.0005, 0.015)  # any thinner is one sheet
_THIN_SCREEN_M, _CONTRAST = 0.03, 0.35  # where a board's two sides differ in colour
_MOST_SWELLING_M = 0.003
_OVERLAP = 1.4  # halves of a triangle's surfel leave pinholes at its corners
_HIDDEN = 0.04  # of the light from all round
_IN_CREVICES = 0.62  # of the light in the open
_BLACKEST, _WHITEST = 0.012, 0.9  # the share of light that real paints give back
_DULLEST = 0.2
_GAMMA = 2.2
_USUAL_VIEW = np.array([0, -0.8, 0.6], np.float32)


def cover(parts: list[Part], size_m: Float64, *, hangs: bool) -> Covering:
    """Unless it `hangs`, it stands on something, and nobody looks at it from right below."""
    finest_m = float(np.clip(size_m.max() / 72, *_FINEST_M))
    surfels, gloss = _all_over(parts, size_m)
    opaque = [part.triangles for part in parts if part.paint.is_opaque]
    maps = DepthMaps(np.concatenate([np.empty((0, 3, 3)), *opaque]), size_m)
    seen = maps.seen(surfels.points, units(surfels.areas()))
    # A file's triangles may be wound either way.
    usable = (hangs | (VIEWS[:, 2] > _STEEPEST)).astype(np.float32)
    usual = np.maximum(VIEWS @ _USUAL_VIEW, 0)
    sides = np.where((usable + 4 * usual) @ seen < 0, np.float32(-1), np.float32(1))
    surfels = replace(surfels, along_v=surfels.along_v * sides[:, None])
    seen = np.maximum(seen * sides, 0)
    # What is hidden would be merged into the layer over it, or show through that as blotches.
    rows = np.flatnonzero(usable @ seen > _HIDDEN * _ALL_ROUND)
    surfels, group = surfels[rows].merged(finest_m)
    shares = (1 / np.bincount(group)).astype(np.float32)[group]
    mean = sparse.csr_array((shares, (rows, group)), (len(gloss), len(surfels)))
    seen, gloss = seen @ mean, gloss @ mean
    in_the_open = np.minimum(seen.sum(axis=0) / _ALL_ROUND, 1)
    surfels, rows = _finer_at_edges(surfels, maps, seen.argmax(axis=0), finest_m)
    linear = _BLACKEST + (_WHITEST - _BLACKEST) * surfels.colors[:, :3] ** _GAMMA
    surfels.colors[:, :3] = linear ** (1 / _GAMMA)
    shown = (usual @ seen)[rows] * lengths(surfels.areas())
    openness = _IN_CREVICES + (1 - _IN_CREVICES) * in_the_open[rows]
    return Covering(
        surfels, np.maximum(gloss[rows], _DULLEST), openness, shown * (surfels.colors[:, 3] == 1)
    )


def _all_over(parts: list[Part], size_m: Float64) -> tuple[Surfels, Float32]:
    """Cover it as a mesh scene is covered, but finer. Also returns each surfel's gloss."""
    zoom = float(np.clip(1 / size_m.max(), 1.6, 4))
    area = 2 * float(size_m @ np.roll(size_m, 1))
    more = round(_LEAST_CELLS + _CELLS_A_SQUARE_METRE * area)
    surfels, part = surfels_on(parts, zoom, np.zeros(len(parts), np.int32), more)
    surfels.colors[np.array([each.paint.is_glass for each in parts])[part], 3] = _GLASS_OPACITY
    gloss = np.array([each.paint.gloss for each in parts], np.float32)[part]
    return surfels.moved(np.eye(3) / zoom, np.zeros(3)), gloss


def _finer_at_edges(
    surfels: Surfels, maps: DepthMaps, views: Int64, finest_m: float
) -> tuple[Surfels, Int64]:
    """Halve those that would spill over an edge, or through a thin board.

    `views`, [N], see each best. Also returns which old one each is of.
    """
    source, may_spill = np.arange(len(surfels)), surfels.colors[:, 3] == 1
    normals = units(surfels.areas())
    thickness_m = maps.thickness_m(surfels.points, normals, views)
    is_thin = (thickness_m > _THIN_M[0]) & (thickness_m < _THIN_M[1])
    widest_m = np.where(is_thin, np.maximum(2 * thickness_m, 1.5 * finest_m), np.inf)
    is_screen = _has_other_back(surfels, normals, thickness_m)
    widest_m[is_screen] = thickness_m[is_screen]
    # Where even the finest would show through, the two sides are moved apart.
    swelling_m = is_screen * np.clip((finest_m - thickness_m) / 2, 0, _MOST_SWELLING_M)
    while may_spill.any():
        cut = np.zeros((len(surfels), 2), bool)
        for axis, side in enumerate((surfels.along_u, surfels.along_v)):
            rows = np.flatnonzero(may_spill & (lengths(side) > _WORTH_HALVING * finest_m))
            old, side = source[rows], side[rows]
            is_cut = lengths(side) > widest_m[old]
            for way in (_SPILL, -_SPILL):
                is_cut |= maps.are_off(surfels.points[rows] + way * side, normals[old], views[old])
            cut[rows, axis] = is_cut
        surfels, halves = surfels.halved(cut)
        source, may_spill = source[halves], np.asarray(cut[halves].any(axis=1))
    points, along_u, along_v, colors = surfels.arrays()
    points = points + (swelling_m[:, None] * normals)[source]
    wider = np.where(is_screen, np.float32(_OVERLAP), np.float32(1))[source, None]
    return Surfels(points, wider * along_u, wider * along_v, colors), source


def _has_other_back(surfels: Surfels, normals: Float32, thickness_m: Float32) -> Bool:
    """Return which lie on a board whose far side has another colour, as a screen does."""
    is_board = (thickness_m > _THIN_M[0]) & (thickness_m < _THIN_SCREEN_M)
    points, normals = surfels.points[is_board], normals[is_board]
    colors, far_side = surfels.colors[is_board, :3], points - thickness_m[is_board, None] * normals
    # With the normals among the coordinates, the nearest is one that faces the other way.
    tree = KDTree(np.c_[points, _THIN_SCREEN_M * normals], balanced_tree=False)
    backs = tree.query(np.c_[far_side, -_THIN_SCREEN_M * normals], eps=1)[1]
    is_board[is_board] = abs(colors - colors[backs]).max(axis=1) > _CONTRAST
    return is_board
