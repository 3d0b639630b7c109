"""Which columns of a storey are inside the building."""

import logging

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool, Float32
from scenebench.space.distances import closed, grown
from scenebench.space.grid import CELL_M, layer_at
from scenebench.space.voxels import SOLID

logger = logging.getLogger(__name__)

_LOWEST_CEILING_M = 1.5


def indoors(opacity: Float32, ceiling_m: float | None, *, upstairs: bool = False) -> Bool:
    """Columns with something below, and either a ceiling above or walls all round.

    False floor carries on beyond windows and balconies, so a floor alone is not enough.
    """

    def covered(layers: Float32) -> Bool:
        cover = ndimage.uniform_filter(np.minimum(layers.sum(axis=0), 1), size=3)
        return closed(cover > SOLID, 0.2)

    head_m = min(2.0, (ceiling_m or np.inf) - 0.3)
    floor = covered(opacity[: layer_at(1.1)])  # furniture hides the floor under it
    walls = opacity[layer_at(0.3) : layer_at(head_m)].max(axis=0, initial=0) > SOLID
    roofed = covered(opacity[layer_at(head_m) :]) if ceiling_m else np.zeros_like(floor)
    enclosed = ndimage.binary_fill_holes(roofed | closed(walls, 0.2))
    # Glossy or dark floors leave holes, which do no harm under a ceiling. So do stairwells.
    floor |= (ndimage.binary_fill_holes(floor) & roofed) | (upstairs & enclosed)
    if ceiling_m is None and (enclosed & floor & ~walls).sum() < 0.5 * (floor & ~walls).sum():
        return floor  # an open-topped scan whose walls do not close: the floor is all there is
    return floor & enclosed


def main_building(known: Bool, opacity: Float32) -> Bool:
    """The known space around the largest open one and its neighbours, which keeps volumes small."""
    walls = (opacity[layer_at(1.1) : layer_at(1.6)] > SOLID).mean(axis=0) > 0.5
    passable = ~grown(walls | ~known, 0.1)
    if not passable.any():
        return known
    spaces, _ = ndimage.label(passable)
    largest = spaces == np.bincount(spaces[passable]).argmax()
    near = np.unique(spaces[grown(largest, 1.5) & passable])
    main = known & grown(np.isin(spaces, near), 1.0)
    if (apart_m2 := (passable & ~main).sum() * CELL_M**2) > 0.25 * passable.sum() * CELL_M**2:
        logger.info("%.0f m² lies apart from the largest space, and is left out.", apart_m2)
    return main


def window_openings(solid: Bool, ceiling_m: float | None) -> Bool:
    """Columns with wall both under and over a gap: glass and mirrors leave no Gaussians."""
    if ceiling_m is None or ceiling_m < _LOWEST_CEILING_M:
        return np.zeros(solid.shape[1:], bool)
    ceiling_m = min(ceiling_m, (len(solid) - 1) * CELL_M)
    under = solid[layer_at(0.15) : layer_at(0.75)].mean(axis=0) > 0.8
    over = solid[layer_at(ceiling_m - 0.3) : layer_at(ceiling_m - 0.1)]
    return under & grown(np.asarray(over.all(axis=0)), CELL_M)
