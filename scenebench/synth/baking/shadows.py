"""Soft shadows. Surfaces are binned into layers across the light's way; the shade that each layer
casts is carried to the next and blurred, so shadows are sharp at contact and soften with distance.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from scenebench.geometry.arrays import Float32, Float64
from scenebench.geometry.transforms import rotation_to_z
from scenebench.synth.baking.cells import dots, lengths
from scenebench.synth.modelling.model import Light

_VOXEL_M = 0.05
_SUN_VOXEL_M = 0.03
_SUN_REACH_M = 2.0
_LAYER_M = 0.07
_FITTING_M = 0.35  # a lamp's own parts, this close to it, would throw only blotches
_ANGLE_RAD = 0.03


@dataclass(frozen=True, eq=False)
class Occluders:
    points: Float32  # [N, 3]
    areas: Float32  # [N, 3], normals as long as the area that each point stands for


def ambient_shade(occluders: Occluders, points: Float32, normals: Float32) -> Float32:
    """The share, [N], of light from all around that does not reach each point."""
    low = points.min(axis=0) - 2 * _VOXEL_M
    size = (points.max(axis=0) + 2 * _VOXEL_M - low) / _VOXEL_M
    sources = (occluders.points - low) / _VOXEL_M
    targets = (points - low) / _VOXEL_M + 0.6 * normals
    shade = np.zeros(len(points), np.float32)
    for axis in range(3):
        order = [axis, (axis + 1) % 3, (axis + 2) % 3]
        cover = np.abs(occluders.areas[:, axis]) / _VOXEL_M**2
        layers = _binned(sources[:, order], cover, size[order])
        for way in (1, -1):
            rows = np.flatnonzero(way * normals[:, axis] < -0.1)
            volume = _carried(layers[::way], blur=1.0, fade=0.95)[::way]
            at = targets.take(rows, 0)[:, order]
            shade[rows] += normals[rows, axis] ** 2 * _sampled(volume, at)
    return shade


def light_shade(occluders: Occluders, light: Light, points: Float32, normals: Float32) -> Float32:
    """The share, [N], of a light that does not reach each point."""
    world_to_light = rotation_to_z(light.axis).astype(np.float32)
    position = light.position.astype(np.float32)

    def polar(offsets: Float32) -> tuple[Float32, Float32]:
        """Layer and place in a fisheye picture, and the area across the light of a cell there."""
        x, y, z = world_to_light @ offsets.T
        distance, sideways = lengths(offsets) + 1e-6, np.sqrt(x * x + y * y) + 1e-6
        spread = np.arctan2(sideways, z) / sideways / _ANGLE_RAD
        at = np.stack([distance / _LAYER_M, x * spread, y * spread], axis=1)
        return at, distance * _ANGLE_RAD / (spread + 1e-6)

    offsets = occluders.points - position
    sources, cell_area = polar(offsets)
    cover = np.abs(dots(occluders.areas, offsets)) / (lengths(offsets) + 1e-6) / (cell_area + 1e-9)
    cover *= lengths(offsets) > _FITTING_M
    targets, _ = polar(points + 0.06 * normals - position)
    targets[:, 0] -= 0.8
    low = np.floor(targets.min(axis=0))
    low[0] = 0
    layers = _binned(sources - low, cover, targets.max(axis=0) - low + 1)
    return _sampled(_carried(layers, blur=0.55 + light.radius, fade=1.0), targets - low)


def sun_shade(occluders: Occluders, to_sun: Float32, points: Float32, normals: Float32) -> Float32:
    """The share, [N], of parallel light that does not reach each point."""
    world_to_beam = rotation_to_z(-to_sun).astype(np.float32)[[2, 0, 1]] / _SUN_VOXEL_M
    sources = occluders.points @ world_to_beam.T
    targets = (points + 2 * _SUN_VOXEL_M * normals) @ world_to_beam.T - (1, 0, 0)
    low = targets.min(axis=0) - 2
    low[0] -= _SUN_REACH_M / _SUN_VOXEL_M
    cover = np.abs(dots(occluders.areas, to_sun[None])) / _SUN_VOXEL_M**2
    layers = _binned(sources - low, cover, targets.max(axis=0) - low + 2)
    return _sampled(_carried(layers, blur=0.42, fade=1.0), targets - low)


def _binned(at: Float32, weights: Float32 | Float64, size: Float32) -> Float32:
    depth, rows, columns = (int(side) + 1 for side in size)
    layer, row, column = np.rint(at).astype(np.int64).T
    inside = (
        (layer >= 0)
        & (layer < depth)
        & (row >= 0)
        & (row < rows)
        & (column >= 0)
        & (column < columns)
    )
    cells = ((layer * rows + row) * columns + column)[inside]
    sums = np.bincount(cells, weights[inside], depth * rows * columns)
    return sums.astype(np.float32).reshape(depth, rows, columns)


def _carried(layers: Float32, blur: float, fade: float) -> Float32:
    """The shade that arrives at each layer from the ones before it."""
    volume = np.zeros_like(layers)
    for index in range(1, len(layers)):
        spread = cv2.GaussianBlur(fade * volume[index - 1] + layers[index - 1], (5, 5), blur)
        np.minimum(spread, 1, out=volume[index])
    return volume


def _sampled(volume: Float32, at: Float32) -> Float32:
    return map_coordinates(volume, at.T, order=1, mode="nearest")
