"""Free space from a splat's own Gaussians."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from scenebench.geometry.arrays import Bool, Float32
from scenebench.geometry.boxes import Box
from scenebench.scene.placement import Level
from scenebench.scene.scene import Scene
from scenebench.space.distances import (
    FAR_M,
    distance_in_plan_m,
    distance_to_voxels_m,
    elbow_room_m,
    grown,
)
from scenebench.space.floor_maps import free_cells
from scenebench.space.free_space import HIGHEST_CAMERA_M, FreeSpace, Storey
from scenebench.space.grid import CELL_M, Grid, layer_at
from scenebench.space.indoors import indoors, main_building, window_openings
from scenebench.space.reflections import mirrors_of, without_reflections
from scenebench.space.terrain import Terrain, find_terrain
from scenebench.space.voxels import SOLID, Datum, Voxels, above_floor, grid_around, voxelize
from scenebench.space.walking import ways_on_foot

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


def free_space_of(scene: Scene) -> FreeSpace | None:
    """None where the splat has nowhere to stand."""
    placement, levels = scene.placement, scene.placement.levels
    terrain = find_terrain(scene) if placement.outdoors else None
    if (grid := terrain.grid() if terrain else grid_around(scene.gaussians, placement)) is None:
        return None
    voxels = voxelize(scene.gaussians, placement, grid, terrain.z_at if terrain else None)
    allowed = None
    if scene.stored.floor_map is not None:
        allowed = free_cells(scene.stored.floor_map, placement, grid)
    solid, hazy = (voxels.opacity > least for least in (SOLID, _HAZY))
    known = _near_training_cameras(_known_columns(voxels, levels, terrain, allowed), scene, grid)
    mirrors = []
    for columns, layers, level in zip(known, _layers_of(levels), levels, strict=True):
        mirrors.append(found := [] if terrain else mirrors_of(scene, level, solid[layers], grid))
        real = without_reflections(columns, found, solid[layers], grid)
        columns[:] = main_building(real, voxels.opacity[layers])
    if not known.any():
        return None
    grid, window = grid.cropped_to(np.asarray(known.any(axis=0)), margin=6)
    known, solid, hazy, datum = known[:, *window], solid[:, *window], hazy[:, *window], voxels.datum
    del voxels  # the largest array here

    solid = _without_floaters(solid)
    for columns, layers, level in zip(known, _layers_of(levels), levels, strict=True):
        solid[layers] |= ~columns | window_openings(solid[layers], level.ceiling_m)
    solid[0] = True
    ways = ways_on_foot(solid, list(known), levels, climbs=terrain is None)
    off_limits = None if allowed is None else ~allowed[window]
    clearance, elbow_room = _distances(scene, grid, datum, solid, hazy, off_limits)
    if terrain:  # the owner walked down the middle, and the view worsens towards the margins
        np.minimum(elbow_room, distance_in_plan_m(~known[0]) / _MARGIN_WIDENING, out=elbow_room)
    storeys = (
        Storey(*level, known[n], ways[n], clearance[floor:], elbow_room[floor:], mirrors[n])
        for n, level in enumerate(levels)
        for floor in [layer_at(level.floor_m)]
    )
    return FreeSpace(grid, datum(grid.every_centre()), tuple(storeys))


def _layers_of(levels: Sequence[Level]) -> list[slice]:
    """From each floor to the next."""
    floors = [layer_at(level.floor_m) for level in levels]
    return [slice(*ends) for ends in zip(floors, [*floors[1:], None], strict=True)]


def _known_columns(
    voxels: Voxels, levels: Sequence[Level], terrain: Terrain | None, allowed: Bool | None
) -> Bool:
    """[storey, X, Y]. `allowed` is a dataset's own map of the lowest floor."""
    known = np.zeros((len(levels), *voxels.grid.shape), bool)
    for storey, (layers, level) in enumerate(zip(_layers_of(levels), levels, strict=True)):
        # The floor above is this one's roof, and this floor may lie a layer lower than was found.
        opacity = voxels.opacity[max(0, layers.start - 1) : layers.stop and layers.stop + 1]
        if terrain:
            columns = terrain.is_well_captured(voxels.grid.every_centre())
        else:
            columns = indoors(opacity, level.ceiling_m, upstairs=storey > 0)
        if allowed is not None and storey == 0:
            columns = columns & grown(allowed, 2.5) | grown(allowed, 0.3)
        known[storey, 1:-1, 1:-1] = columns[1:-1, 1:-1]
    return known


def _near_training_cameras(known: Bool, scene: Scene, grid: Grid) -> Bool:
    """Further from where its photographs were taken, a splat is a guess."""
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
    """Clearance and elbow room, as high as a camera goes."""
    layers = layer_at(scene.placement.storeys[-1] + HIGHEST_CAMERA_M) + 1
    clearance = distance_to_voxels_m(solid, layers)
    boxes = [
        node.box for node in scene.objects if node.box and not _PASSAGE_LABEL.search(node.label)
    ]
    unwelcome = solid | hazy
    if boxes:
        in_boxes = _box_voxels(boxes, datum, grid, len(solid))
        from_boxes_m = distance_to_voxels_m(in_boxes, layers, FAR_M - _BOX_ALLOWANCE_M)
        np.minimum(clearance, from_boxes_m + np.float32(_BOX_ALLOWANCE_M), out=clearance)
        unwelcome |= in_boxes
    if off_limits is not None:
        lowest = _layers_of(scene.placement.levels)[0]
        from_edge_m = np.maximum(distance_to_voxels_m(off_limits[None], layers=1), _OFF_LIMITS_M)
        np.minimum(clearance[lowest], from_edge_m, out=clearance[lowest])
        unwelcome[lowest] |= off_limits
    return clearance, elbow_room_m(unwelcome, layers)


def _without_floaters(solid: Bool) -> Bool:
    """Drop small clumps that touch nothing."""
    clumps, _ = ndimage.label(solid, np.ones((3, 3, 3)))
    found = clumps[solid]
    kept = solid.copy()
    kept[solid] = np.bincount(found)[found] > _LARGEST_FLOATER_VOXELS
    return kept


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
