"""Taking the rooms that mirrors show out of a storey."""

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool
from scenebench.scene.gaussians import SH_C0
from scenebench.scene.placement import Level
from scenebench.scene.scene import Scene
from scenebench.space.distances import grown
from scenebench.space.grid import CELL_M, Grid, layer_at
from scenebench.space.mirrors import Mirror, find_mirrors, glass_columns
from scenebench.space.symmetry import Patches
from scenebench.space.voxels import above_floor

_MOST_GAUSSIANS = 600_000
_CLEAR_OF_FLOOR_M = 0.15  # floors and ceilings are the same on both sides of any doorway
_USUAL_CEILING_M = 2.4
_EYE_LEVEL_M = 1.4


def mirrors_of(scene: Scene, level: Level, solid: Bool, grid: Grid) -> list[Mirror]:
    """`solid`, [Z, X, Y], starts at this storey's floor."""
    top_m = (level.ceiling_m or _USUAL_CEILING_M) - _CLEAR_OF_FLOOR_M
    sample = scene.gaussians[:: 1 + len(scene.gaussians) // _MOST_GAUSSIANS]
    points = above_floor(scene.file_to_world.apply(sample.means), scene.placement)
    points[:, 2] -= level.floor_m
    kept = (points[:, 2] > _CLEAR_OF_FLOOR_M) & (points[:, 2] < top_m) & (sample.opacities > 0.1)
    kept &= ((points[:, :2] > grid.origin) & (points[:, :2] < grid.centres(grid.shape))).all(axis=1)
    if not kept.any():
        return []
    colours = (0.5 + SH_C0 * sample.sh[kept, 0].astype(np.float64)).clip(0, 1)
    patches = Patches(points[kept], colours, sample.opacities[kept].astype(np.float64))
    return find_mirrors(patches, solid[: layer_at(top_m) + 1], grid)


def without_reflections(known: Bool, mirrors: list[Mirror], solid: Bool, grid: Grid) -> Bool:
    """The known columns, less the glass and whatever lies behind it with no other way in."""
    if not mirrors:
        return known
    for mirror in mirrors:
        known = known & ~glass_columns(mirror, grid)
    walls = solid[min(layer_at(_EYE_LEVEL_M), len(solid) - 1)]
    spaces, _ = ndimage.label(~grown(walls | ~known, 2 * CELL_M))
    centres = np.insert(grid.every_centre(), 2, 0, axis=-1)
    for mirror in mirrors:
        real = np.isin(spaces, spaces[mirror.plane.depth_m(centres) < 0]) & (spaces > 0)
        known &= ~mirror.may_show(centres) | grown(real, 0.3)
    return known
