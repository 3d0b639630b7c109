"""Baked light: a soft ambient, lamps and windows with their shadows, and a little gloss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float32
from scenebench.synth.baking.cells import dots, lengths, units
from scenebench.synth.baking.shadows import Occluders, ambient_shade, light_shade
from scenebench.synth.modelling.model import Light

_GAMMA = 2.2
_FROM_ABOVE = np.array([0.40, 0.41, 0.43], np.float32)
_FROM_BELOW = np.array([0.60, 0.57, 0.53], np.float32)
_DIRECT_LEVEL = 0.36  # each room is exposed so that its lights add this much on average
_SHOULDER = 0.7  # brighter values are eased towards white


@dataclass(frozen=True, eq=False)
class Samples:
    """Points on the surfaces of one room."""

    points: Float32  # [N, 3]
    normals: Float32  # [N, 3]
    areas: Float32  # [N]
    colors: Float32  # [N, 3], unlit sRGB
    gloss: Float32  # [N]
    glow: Float32  # [N]
    openness: Float32  # [N], 0 in a crevice to 1 in the open


def lit_colors(samples: Samples, occluders: Occluders, lights: Sequence[Light]) -> Float32:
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
    ambient = _FROM_BELOW + (_FROM_ABOVE - _FROM_BELOW) * (0.5 + 0.5 * normals[:, 2:])
    ambient *= (1 - 0.72 * ambient_shade(occluders, points, normals))[:, None]
    light_in = (ambient + exposure * direct) * samples.openness[:, None]
    albedo = samples.colors**_GAMMA
    linear = albedo * light_in + (exposure * samples.gloss * highlights)[:, None] * (0.25 + albedo)
    excess = np.maximum(linear - _SHOULDER, 0)
    linear += (1 - _SHOULDER) * np.tanh(excess / (1 - _SHOULDER)) - excess
    linear += samples.glow[:, None] * (albedo - linear)
    return np.clip(linear, 0, 1) ** np.float32(1 / _GAMMA)
