"""Free space from a splat's Gaussians, without the outdoors and the rooms that mirrors show."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage

from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Bool, Box, Float32, Int64, Similarity, UInt8
from scenebench.core.limits import HIGHEST_CAMERA_M
from scenebench.core.scene import Scene, StoreyHeights
from scenebench.spatial.free_space import FreeSpace, Storey, free_cells
from scenebench.spatial.grid import (
    CELL_M,
    FAR_M,
    Grid,
    closed,
    distance_in_plan_m,
    distance_to_voxels_m,
    grown,
    layer_at,
    side_clearance_m,
)
from scenebench.spatial.mirrors import Mirror, find_mirrors, glass_columns, labelled_mirrors
from scenebench.spatial.open_ground import Terrain, find_terrain
from scenebench.spatial.symmetry import Patches
from scenebench.spatial.voxels import (
    SOLID,
    Datum,
    above_floor,
    floor_of,
    grid_around,
    opacity_in_bands,
)
from scenebench.spatial.walking import ways_on_foot

logger = logging.getLogger(__name__)

_LOWEST_CEILING_M = 1.5

_MOST_GAUSSIANS = 600_000
_CLEAR_OF_FLOOR_M = 0.15  # floors and ceilings are the same on both sides of any doorway
_USUAL_CEILING_M = 2.4
_EYE_LEVEL_M = 1.4

_MARGIN_CELLS = 6
_HAZY = 0.25
_LARGEST_FLOATER_VOXELS = 60
_TRUSTED_WITHIN_M = 3.0  # of a training camera
_MARGIN_WIDENING = 4  # outdoors, a camera keeps this much further from an edge than from a wall
_VOXELS_PER_BATCH = 1 << 18
# A camera may come this much closer to an object's box than to its surface.
_BOX_ALLOWANCE_M = 0.12
# What a dataset's map rules out is too tight for a camera, but can still be seen across.
_OFF_LIMITS_M = 0.16
# The box of a doorway spans the way through it, and that of a staircase the way up it.
_PASSAGE_LABEL = re.compile(
    r"\b(door ?(way|frame)?|arch(way)?|opening|stair ?(case|way)?|step)s?$", re.IGNORECASE
)


def cover_of(opacity: Float32, ceiling_m: float | None) -> Float32:
    """Return how well a storey's columns are floored, sheltered, roofed and walled, [4, X, Y]."""
    waist, head = layer_at(1.1), layer_at(min(2.0, (ceiling_m or np.inf) - 0.3))
    # Furniture hides the floor under it, so it counts as floor.
    sums = [layers.sum(axis=0) for layers in (opacity[:waist], opacity[waist:], opacity[head:])]
    return np.minimum([*sums, opacity[layer_at(0.3) : head].max(axis=0, initial=0)], 1)


def indoors(cover: Float32, ceiling_m: float | None, *, upstairs: bool = False) -> Bool:
    """Return the columns with something below, and a ceiling above or walls all round.

    False floor carries on beyond windows and balconies, so a floor alone is not enough.
    """
    floor, sheltered, roofed = (
        closed(ndimage.uniform_filter(each, size=3) > SOLID, 0.2) for each in cover[:3]
    )
    walls = cover[3] > SOLID
    if not ceiling_m:
        sheltered = roofed = np.zeros_like(floor)
    enclosed = ndimage.binary_fill_holes(roofed | closed(walls, 0.2))
    # Glossy or dark floors leave holes, which do no harm under a ceiling. So do stairwells.
    # Nor is the floor under a flight of stairs seen, which may have no ceiling but its treads.
    floor |= (ndimage.binary_fill_holes(floor) & sheltered) | (upstairs & enclosed)
    if ceiling_m is None and (enclosed & floor & ~walls).sum() < 0.5 * (floor & ~walls).sum():
        return floor  # an open-topped scan whose walls do not close: the floor is all there is
    return floor & enclosed


def main_building(known: Bool, solid: Bool, *, report: bool = False) -> Bool:
    """The known space around the largest open one and its neighbours, which keeps volumes small."""
    walls = solid[layer_at(1.1) : layer_at(1.6)].mean(axis=0) > 0.5
    passable = ~grown(walls | ~known, 0.1)
    if not passable.any():
        return known
    spaces, _ = ndimage.label(passable)
    largest = spaces == np.bincount(spaces[passable]).argmax()
    near = np.unique(spaces[grown(largest, 1.5) & passable])
    main = known & grown(np.isin(spaces, near), 1.0)
    apart_m2 = (passable & ~main).sum() * CELL_M**2
    if report and apart_m2 > 0.25 * passable.sum() * CELL_M**2:
        logger.info("%.0f m² lies apart from the largest space, and is left out.", apart_m2)
    return main


def window_openings(solid: Bool, ceiling_m: float | None) -> Bool:
    """Return the columns with wall under and over a gap. Glass leaves no Gaussians."""
    if ceiling_m is None or ceiling_m < _LOWEST_CEILING_M:
        return np.zeros(solid.shape[1:], bool)
    ceiling_m = min(ceiling_m, (len(solid) - 1) * CELL_M)
    under = solid[layer_at(0.15) : layer_at(0.75)].mean(axis=0) > 0.8
    over = solid[layer_at(ceiling_m - 0.3) : layer_at(ceiling_m - 0.1)]
    return under & grown(np.asarray(over.all(axis=0)), CELL_M)


def _mirrors_of(scene: Scene, level: StoreyHeights, solid: Bool, grid: Grid) -> list[Mirror]:
    """Find a storey's mirrors. `solid`, [Z, X, Y], starts at its floor."""
    top_m = (level.ceiling_m or _USUAL_CEILING_M) - _CLEAR_OF_FLOOR_M
    sample = scene.gaussians[:: 1 + len(scene.gaussians) // _MOST_GAUSSIANS]
    points = above_floor(scene.file_to_world.apply(sample.means), scene.placement)
    points[:, 2] -= level.floor_m
    low, high = (*grid.origin, _CLEAR_OF_FLOOR_M), (*grid.centres(grid.shape), top_m)
    kept = sample.opacities > 0.1
    for coordinates, least, most in zip(points.T, low, high, strict=True):
        kept &= (coordinates > least) & (coordinates < most)
    if not kept.any():
        return []
    colours = (0.5 + SH_C0 * sample.sh[kept, 0].astype(np.float64)).clip(0, 1)
    patches = Patches(points[kept], colours, sample.opacities[kept].astype(np.float64))
    down = Similarity(translation=np.array([0, 0, -level.floor_m]))
    own = [
        node.transformed(down)
        for node in scene.nodes
        if node.level == "room" or "mirror" in node.label.casefold()
    ]
    known = labelled_mirrors(
        [n.box for n in own if n.box and n.level == "object" and 0 < n.box.center[2] < top_m],
        [n.outline for n in own if n.outline is not None and abs(n.outline[0, 2]) < 1],
    )
    return find_mirrors(patches, solid[: layer_at(top_m) + 1], grid, known)


def without_reflections(known: Bool, mirrors: list[Mirror], solid: Bool, grid: Grid) -> Bool:
    """Return the known columns, less the glass and whatever lies behind it with no other way in."""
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


def free_space_of(scene: Scene) -> FreeSpace | None:
    """Work out a scene's free space; None if it has nowhere to stand."""
    placement, levels = scene.placement, scene.placement.levels
    terrain = find_terrain(scene) if placement.outdoors else None
    if (grid := terrain.grid() if terrain else grid_around(scene.gaussians, placement)) is None:
        return None
    allowed = None
    if scene.stored.floor_map is not None:
        allowed = free_cells(scene.stored.floor_map, placement, grid)
    datum = terrain.z_at if terrain else floor_of(placement)
    solid, hazy_bits, covers = _survey(scene, grid, datum)
    known = _known_columns(covers, grid, levels, terrain, allowed)
    known = _near_training_cameras(known, scene, grid)
    mirrors = _clear_up(scene, grid, known, solid)
    if not known.any():
        return None
    grid, (rows, columns) = grid.cropped_to(np.asarray(known.any(axis=0)), _MARGIN_CELLS)
    known, solid = known[:, rows, columns], solid[:, rows, columns].copy()
    hazy = np.unpackbits(hazy_bits[:, rows], axis=2).view(bool)[..., columns].copy()

    for own, layers, level in zip(known, _layers_of(levels), levels, strict=True):
        solid[layers] |= ~own | window_openings(solid[layers], level.ceiling_m)
    solid[0] = True
    off_limits = None if allowed is None else ~allowed[rows, columns]
    with ThreadPoolExecutor(1) as beside:
        walking = beside.submit(ways_on_foot, solid, list(known), levels, climbs=terrain is None)
        clearance, side_clearance = _distances(scene, grid, datum, solid, hazy, off_limits)
    ways = walking.result()
    if terrain:  # the owner walked down the middle, and the view worsens towards the margins
        np.minimum(
            side_clearance, distance_in_plan_m(~known[0]) / _MARGIN_WIDENING, out=side_clearance
        )
    storeys = (
        Storey(*level, known[n], ways[n], clearance[floor:], side_clearance[floor:], mirrors[n])
        for n, level in enumerate(levels)
        for floor in [layer_at(level.floor_m)]
    )
    return FreeSpace(grid, datum(grid.every_centre()), tuple(storeys))


def _survey(scene: Scene, grid: Grid, datum: Datum) -> tuple[Bool, UInt8, Float32]:
    """Return the solid voxels, the hazy ones as bits along Y, and each storey's cover."""
    levels = scene.placement.levels
    covers, bits = np.empty((len(levels), 4, *grid.shape), np.float32), []
    for rows, opacity in opacity_in_bands(scene.gaussians, scene.placement, grid, datum):
        bits.append([np.packbits(opacity > least, axis=2) for least in (SOLID, _HAZY)])
        for cover, layers, level in zip(covers, _layers_of(levels), levels, strict=True):
            # The floor above is this one's roof, and this floor may lie a layer lower than found.
            own = opacity[max(0, layers.start - 1) : layers.stop and layers.stop + 1]
            cover[:, rows] = cover_of(own, level.ceiling_m)
        del opacity, own  # before the next band is begun
    solid, hazy = map(np.hstack, zip(*bits, strict=True))
    return np.unpackbits(solid, axis=2, count=grid.shape[1]).view(bool), hazy, covers


def _clear_up(scene: Scene, grid: Grid, known: Bool, solid: Bool) -> list[list[Mirror]]:
    """Cut `known` down to the real main building, and take the floaters there out of `solid`.

    Return each storey's mirrors.
    """
    levels = scene.placement.levels
    storeys = [solid[layers] for layers in _layers_of(levels)]
    likely = np.asarray(np.any(list(map(main_building, known, storeys)), axis=0))
    if not likely.any():
        return []
    around = solid[:, *grid.cropped_to(likely, _MARGIN_CELLS)[1]]
    with ThreadPoolExecutor(1) as beside:
        floaters = beside.submit(_floaters, around)
        mirrors = [
            [] if scene.placement.outdoors else _mirrors_of(scene, level, own, grid)
            for level, own in zip(levels, storeys, strict=True)
        ]
    for columns, own, found in zip(known, storeys, mirrors, strict=True):
        columns[:] = main_building(without_reflections(columns, found, own, grid), own, report=True)
    around[floaters.result()] = False
    return mirrors


def _layers_of(levels: Sequence[StoreyHeights]) -> list[slice]:
    """Return each storey's layers, from its floor to the next."""
    floors = [layer_at(level.floor_m) for level in levels]
    return [slice(*ends) for ends in zip(floors, [*floors[1:], None], strict=True)]


def _known_columns(
    covers: Float32,
    grid: Grid,
    levels: Sequence[StoreyHeights],
    terrain: Terrain | None,
    allowed: Bool | None,
) -> Bool:
    """Return the observed columns, [storey, X, Y]. `allowed` is a dataset's own map."""
    known = np.zeros((len(levels), *grid.shape), bool)
    for storey, (cover, level) in enumerate(zip(covers, levels, strict=True)):
        if terrain:
            columns = terrain.is_well_captured(grid.every_centre())
        else:
            columns = indoors(cover, level.ceiling_m, upstairs=storey > 0)
        if allowed is not None and storey == 0:
            columns = columns & grown(allowed, 2.5) | grown(allowed, 0.3)
        known[storey, 1:-1, 1:-1] = columns[1:-1, 1:-1]
    return known


def _near_training_cameras(known: Bool, scene: Scene, grid: Grid) -> Bool:
    """Keep the columns near the training cameras. Further off, a splat is a guess."""
    if (cameras := scene.stored.training_cameras) is None:
        return known
    eyes = above_floor(scene.file_to_world.apply(cameras.eyes), scene.placement)
    stood = np.zeros_like(known)
    stood[np.searchsorted(scene.placement.storeys[1:], eyes[:, 2]), *grid.cells(eyes)] = True
    # A storey in which no camera stood was filmed from outside, or its cameras are missing.
    for columns, places in zip(known, stood & known, strict=True):
        if places.any():
            columns &= grown(places, _TRUSTED_WITHIN_M)
    return known


def _distances(
    scene: Scene, grid: Grid, datum: Datum, solid: Bool, hazy: Bool, off_limits: Bool | None
) -> tuple[Float32, Float32]:
    """Return the clearance and the side clearance, as high as a camera goes. Uses `hazy` up."""
    layers = layer_at(scene.placement.storeys[-1] + HIGHEST_CAMERA_M) + 1
    lowest = _layers_of(scene.placement.levels)[0]
    boxes = [
        node.box for node in scene.objects if node.box and not _PASSAGE_LABEL.search(node.label)
    ]
    unwelcome = np.logical_or(hazy, solid, out=hazy)
    if boxes:
        in_boxes = _box_voxels(boxes, datum, grid, len(solid))
        unwelcome |= in_boxes
    if off_limits is not None:
        unwelcome[lowest] |= off_limits
    with ThreadPoolExecutor(1) as beside:
        side_clearance = beside.submit(side_clearance_m, unwelcome, layers)
        clearance = distance_to_voxels_m(solid, layers)
    if boxes:
        from_boxes_m = distance_to_voxels_m(in_boxes, layers, FAR_M - _BOX_ALLOWANCE_M)
        np.minimum(clearance, from_boxes_m + np.float32(_BOX_ALLOWANCE_M), out=clearance)
    if off_limits is not None:
        from_edge_m = np.maximum(distance_to_voxels_m(off_limits[None], layers=1), _OFF_LIMITS_M)
        np.minimum(clearance[lowest], from_edge_m, out=clearance[lowest])
    return clearance, side_clearance.result()


def _floaters(solid: Bool) -> tuple[Int64, ...]:
    """Return the indices of the voxels in small clumps that touch nothing."""
    clumps, _ = ndimage.label(solid, np.ones((3, 3, 3)))
    voxels = np.flatnonzero(solid)
    found = clumps.take(voxels)
    is_small = np.bincount(found)[found] <= _LARGEST_FLOATER_VOXELS
    return np.unravel_index(voxels[is_small], solid.shape)


def _box_voxels(boxes: Sequence[Box], datum: Datum, grid: Grid, layers: int) -> Bool:
    marked = np.zeros((layers, *grid.shape), bool)
    for box in boxes:
        corners = box.corners()
        corners[:, 2] -= datum(corners)
        (i0, i1), (j0, j1) = grid.cells(np.array([corners.min(axis=0), corners.max(axis=0)]))
        k0, k1 = max(0, layer_at(corners[:, 2].min())), layer_at(corners[:, 2].max())
        k1 = min(k1 + 1, layers)
        step = 1 + _VOXELS_PER_BATCH // ((i1 + 1 - i0) * (j1 + 1 - j0))
        for first in range(k0, k1, step):
            k, i, j = np.mgrid[first : min(first + step, k1), i0 : i1 + 1, j0 : j1 + 1]
            xy = grid.centres(np.stack([i, j], axis=-1))
            z = k * CELL_M + datum(xy)
            inside = box.distance_to(np.concatenate([xy, z[..., None]], axis=-1)) <= 0.7 * CELL_M
            marked[k[inside], i[inside], j[inside]] = True
    return marked
