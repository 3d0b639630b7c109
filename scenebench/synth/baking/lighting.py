"""Baked light: a soft ambient, lamps and windows with their shadows, and a little gloss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float32
from scenebench.synth.baking.cells import dots, lengths, units
from scenebench.synth.baking.shadows import Occluders, ambient_shade, light_shade, sun_shade
from scenebench.synth.modelling.model import Light

_GAMMA = 2.2
_FROM_ABOVE = np.array([0.38, 0.39, 0.41], np.float32)
_FROM_BELOW = np.array([0.56, 0.53, 0.49], np.float32)
_SUN = np.array([2.8, 2.35, 1.7], np.float32)
_DIRECT_LEVEL = 0.36  # each room is exposed so that its lights add this much on average
_BRIGHTEST_DIRECT = 1.1
_SHOULDER = 0.6  # brighter values are eased towards white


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
    """sRGB, [N, 3]."""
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
