"""Baked light: ambient light, lamps, windows and patches of sun, with soft shadows.

For shadows, surfaces are binned into layers across the light. The shade of each layer is carried to
the next and blurred, so shadows are sharp at contact and soften with distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from scenebench.core.geometry import (
    Float32,
    Float64,
    Similarity,
    dots,
    lengths,
    rotation_to_z,
    units,
)

_VOXEL_M = 0.05
_SUN_VOXEL_M = 0.03
_SUN_REACH_M = 2.0
_LAYER_M = 0.07
_FITTING_M = 0.35  # a lamp's own parts, this close to it, would throw only blotches
_ANGLE_RAD = 0.03

_GAMMA = 2.2
_FROM_ABOVE = np.array([0.38, 0.39, 0.41], np.float32)
_FROM_BELOW = np.array([0.56, 0.53, 0.49], np.float32)
_SUN = np.array([2.8, 2.35, 1.7], np.float32)
_DIRECT_LEVEL = 0.36  # each room is exposed so that its lights add this much on average
_BRIGHTEST_DIRECT = 1.1
_SHOULDER = 0.6  # brighter values are eased towards white


@dataclass(frozen=True, eq=False)
class Light:
    position: Float64  # [3]
    axis: Float64  # [3], where most of it goes
    color: tuple[float, float, float]
    power: float
    radius: float  # larger lights cast softer shadows
    all_round: float  # the share that ignores `axis`

    def transformed(self, old_to_new: Similarity) -> "Light":
        position, axis = old_to_new.apply(self.position), old_to_new.rotation @ self.axis
        return replace(self, position=position, axis=axis)


@dataclass(frozen=True, eq=False)
class Occluders:
    points: Float32  # [N, 3]
    areas: Float32  # [N, 3], normals as long as the area that each point stands for


def ambient_shade(occluders: Occluders, points: Float32, normals: Float32) -> Float32:
    """Return the share, [N], of light from all around that does not reach each point."""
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
    """Return the share, [N], of a light that does not reach each point."""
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
    """Return the share, [N], of parallel light that does not reach each point."""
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
    """Return the shade that arrives at each layer from the ones before it."""
    volume = np.zeros_like(layers)
    for index in range(1, len(layers)):
        spread = cv2.GaussianBlur(fade * volume[index - 1] + layers[index - 1], (5, 5), blur)
        np.minimum(spread, 1, out=volume[index])
    return volume


def _sampled(volume: Float32, at: Float32) -> Float32:
    return map_coordinates(volume, at.T, order=1, mode="nearest")


@dataclass(frozen=True, eq=False)
class Samples:
    """Points on the surfaces of one room."""

    points: Float32  # [N, 3]
    normals: Float32  # [N, 3]
    areas: Float32  # [N]
    colors: Float32  # [N, 3], unlit sRGB
    gloss: Float32  # [N]
    glow: Float32  # [N]
    sun: Float32  # [N], the share of the sun that the windows let through
    openness: Float32  # [N], 0 in a crevice to 1 in the open


def lit_colors(
    samples: Samples, occluders: Occluders, lights: Sequence[Light], to_sun: Float32
) -> Float32:
    """Return the samples' lit sRGB colours, [N, 3]."""
    points, normals = samples.points, samples.normals
    # Highlights cannot follow the camera, so they are placed for someone amid the room.
    viewer = np.average(points, axis=0, weights=samples.areas).astype(np.float32)
    to_viewer = units(viewer - points)
    direct, highlights = np.zeros_like(points), np.zeros(len(points), np.float32)
    for light in lights:
        offsets = light.position.astype(np.float32) - points
        distance, to_light = lengths(offsets), units(offsets)
        aim = np.maximum(-dots(to_light, light.axis.astype(np.float32)[None]), 0)
        strength = light.power * (light.all_round + (1 - light.all_round) * aim)
        strength *= np.maximum(dots(normals, to_light) + 0.15, 0)
        # Slower than the inverse square, which stands in for light that has bounced.
        strength /= (distance + light.radius + 0.1) ** 1.5
        rows = np.flatnonzero(strength > 0.004)
        if not len(rows):
            continue
        lit = points.take(rows, 0), normals.take(rows, 0)
        strength[rows] *= 1 - 0.9 * light_shade(occluders, light, *lit)
        direct += strength[:, None] * np.array(light.color, np.float32)
        highlights += strength * np.clip(dots(normals, units(to_light + to_viewer)), 0.3, 1) ** 24
    level = float(np.average(direct[:, 1], weights=samples.areas))
    exposure = _DIRECT_LEVEL / max(level, 0.1)
    direct *= (exposure / (1 + (exposure * direct[:, 1] / _BRIGHTEST_DIRECT) ** 2) ** 0.5)[:, None]
    sun = samples.sun * np.maximum(dots(normals, to_sun[None]), 0)
    if len(rows := np.flatnonzero(sun > 0.01)):
        sun[rows] *= 1 - sun_shade(occluders, to_sun, points[rows], normals[rows])
        direct[rows] += sun[rows, None] * _SUN
    ambient = _FROM_BELOW + (_FROM_ABOVE - _FROM_BELOW) * (0.5 + 0.5 * normals[:, 2:])
    ambient *= (1 - 0.75 * ambient_shade(occluders, points, normals))[:, None]
    # Polished things mirror light and dark bands of their surroundings.
    bands = np.sin(3.3 * normals.sum(axis=1) + 4 * points[:, :2].sum(axis=1))
    albedo = samples.colors**_GAMMA
    sheen = samples.openness * (1 + 0.4 * samples.gloss**2 * bands)
    linear = albedo * (ambient + direct) * sheen[:, None]
    linear += np.minimum(exposure * samples.gloss * highlights, 0.5)[:, None] * (0.25 + albedo)
    # Easing the brightest channel alone keeps a colour's hue, and so its name.
    peak = np.maximum(np.maximum(linear[:, 0], linear[:, 1]), np.maximum(linear[:, 2], _SHOULDER))
    eased = _SHOULDER + (1 - _SHOULDER) * np.tanh((peak - _SHOULDER) / (1 - _SHOULDER))
    linear *= (eased / peak)[:, None]
    linear += samples.glow[:, None] * (albedo - linear)
    return np.clip(linear, 0, 1) ** np.float32(1 / _GAMMA)
