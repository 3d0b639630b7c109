"""Finer and darker surfels where a library's model touches something else.

Drawn things have solids for this. Without it a table's Gaussians spill over the foot of a cup, and
the cup seems to float.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from scenebench.core.geometry import Bool, Float32, Float64, Int64, lengths
from scenebench.spatial.surfels import Surfels
from scenebench.synth.layout.space import Piece

_TOUCHING_M = 0.015
_FINEST_M = 0.02
_SPILL = 1.2  # how many of its own widths a Gaussian visibly reaches
_WIDEST_M = 0.06
_NOBODY = np.iinfo(np.int16).min
_SHADOW_M, _DARKEST = 0.05, 0.35  # how far it reaches, and the share of sRGB that it takes


def with_contacts(
    surfels: Surfels, owners: Int64, pieces: Sequence[Piece]
) -> tuple[Surfels, Int64]:
    """Return the surfels, and which old one each is of. `owners`, [N], index `pieces` or are -1."""
    source, feet = np.arange(len(surfels)), [np.empty(0, np.int64)]
    for index, piece in enumerate(pieces):
        if any(each.model.covering for each in piece.lineage()[:2]):
            rows, box = np.flatnonzero(owners == index), piece.box
            _, back, up = ((surfels.points[rows] - box.center) @ box.rotation).T
            hangs = piece.holder is None and box.bottom > 0.1
            gaps = box.size[1] / 2 - back if hangs else box.size[2] / 2 + up
            feet.append(rows[gaps < _TOUCHING_M])
    if not len(rows := np.concatenate(feet)):
        return surfels, source
    tree, standing = KDTree(surfels.points[rows]), np.append(owners[rows], -2)
    may_touch = np.ones(len(surfels), bool)
    for _ in range(2):
        widths = np.stack([lengths(surfels.along_u), lengths(surfels.along_v)], axis=1)
        cut = (widths > _FINEST_M) & may_touch[:, None]
        wide = np.flatnonzero(cut.any(axis=1))
        gaps, nearest = tree.query(surfels.points[wide], distance_upper_bound=_SPILL * _WIDEST_M)
        is_near = gaps < _SPILL * widths[wide].max(axis=1)
        cut[wide[~is_near | (standing[nearest] == owners[source[wide]])]] = False
        surfels, halves = surfels.halved(cut)
        source, may_touch = source[halves], np.asarray(cut[halves].any(axis=1))
    rows = np.flatnonzero(_may_be_shaded(surfels.points, owners[source], tree.data, standing[:-1]))
    gaps, nearest = tree.query(surfels.points[rows], distance_upper_bound=_SHADOW_M)
    depths = np.maximum(1 - gaps / _SHADOW_M, 0) * (standing[nearest] != owners[source[rows]])
    surfels.colors[rows, :3] *= 1 - _DARKEST * depths[:, None] ** 1.5
    return surfels, source


def _may_be_shaded(points: Float32, owners: Int64, feet: Float64, standing: Int64) -> Bool:
    """Return the points in or beside a voxel with another's foot, which spares most a search."""
    low = np.minimum(points.min(axis=0), feet.min(axis=0))
    voxels, of_feet = (((each - low) / _SHADOW_M).astype(np.int64).T for each in (points, feet))
    shape = np.maximum(voxels.max(axis=1), of_feet.max(axis=1)) + 1
    found = np.zeros(len(points), bool)
    for signed, own in ((standing, owners), (-standing, -owners)):
        highest = np.full(shape, _NOBODY, np.int16)
        np.maximum.at(highest, tuple(of_feet), signed.astype(np.int16))
        near = maximum_filter(highest, 3)[*voxels]
        found |= (near != _NOBODY) & (near != own)
    return found
