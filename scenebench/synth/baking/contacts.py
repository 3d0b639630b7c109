"""Finer surfels where a library's model touches something else.

Drawn things have solids for this. Without it a table's Gaussians spill over the foot of a cup.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from scenebench.core.geometry import Int64, lengths
from scenebench.spatial.surfels import Surfels
from scenebench.synth.layout.space import Piece

_TOUCHING_M = 0.015
_FINEST_M = 0.02
_SPILL = 1.2  # how many of its own widths a Gaussian visibly reaches
_WIDEST_M = 0.06


def finer_at_contacts(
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
    return surfels, source
