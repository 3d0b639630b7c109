"""What can be seen along the six axis directions from many places inside a scene.

Looking from inside leaves out all that is no part of the rooms: the backs of walls, reflections
under a polished floor, the street outside.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float64, Int64
from scenebench.space.surfaces import Surfaces

_EYES = 12_000
_POINTS_PER_BEAM = 16  # that a beam meets as it passes through one ordinary surface
_POINTS_TO_STOP = 4  # fewer are floaters or haze
_ENCLOSED = 4  # sides out of six: a dollhouse has five, and one may be a doorway


@dataclass(frozen=True, eq=False)
class Sightlines:
    """Side 0 looks down an axis and side 1 up it. A line that meets nothing ends at infinity."""

    eyes: Float64  # [E, 3]
    ends: Float64  # [E, 3, 2], the coordinate along each axis at which each line stops
    brightness: Float64  # [E, 3, 2], of what stops it
    enclosed_share: float  # of the scene's box

    def with_up(self, axis: int, sign: int) -> Sightlines:
        """The same lines with `sign * axis` as the third axis (mirrored if need be)."""
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        return Sightlines(
            sign * self.eyes[:, order],
            sign * self.ends[:, order, ::sign],
            self.brightness[:, order, ::sign],
            self.enclosed_share,
        )


def look_around(surfaces: Surfaces) -> Sightlines:
    """Look from random enclosed places. The surfaces' axes must be those of the building."""
    beams = [_Beams(surfaces, axis) for axis in range(3)]
    unit_cube = np.random.default_rng(0).random((_EYES, 3))

    def look(low: Float64, high: Float64, count: int) -> tuple[Float64, Float64, Float64]:
        eyes = low + unit_cube[:count] * (high - low)
        ends, brightness = np.stack([beam.cast(eyes) for beam in beams], axis=2)
        return eyes, ends, brightness

    # Start where the Gaussians crowd, then widen to the walls seen from there, which may have few.
    low, high = np.quantile(surfaces.detail, [0.01, 0.99], axis=0)
    seen = np.quantile(look(low, high, 1000)[1], 0.5, axis=0, method="nearest")
    seen[np.isinf(seen)] = np.nan
    low, high = np.fmin(low, seen[:, 0]), np.fmax(high, seen[:, 1])
    eyes, ends, brightness = look(low, high, _EYES)
    # What lies well beyond that box is the view outside, which encloses nothing.
    outside = np.abs(ends - (low + high)[:, None] / 2) > 0.65 * (high - low)[:, None]
    ends = np.where(outside, [-np.inf, np.inf], ends)
    inside = np.isfinite(ends).sum(axis=(1, 2)) >= _ENCLOSED
    distances = np.abs(ends - eyes[:, :, None])
    if inside.any():  # trained surfaces are thick and furry, so keep clear of them
        typical = np.median(distances[inside][np.isfinite(distances[inside])])
        inside &= distances.min(axis=(1, 2)) > 0.15 * typical
    return Sightlines(eyes[inside], ends[inside], brightness[inside], float(inside.mean()))


class _Beams:
    """The points that face one axis, sorted into square beams along it and then by depth."""

    def __init__(self, surfaces: Surfaces, axis: int) -> None:
        self._axis = axis
        self._width = max(surfaces.spacing * _POINTS_PER_BEAM**0.5, surfaces.radius / 30)
        self._to_stop = round(
            _POINTS_TO_STOP * (self._width / surfaces.spacing) ** 2 / _POINTS_PER_BEAM
        )
        self._extent = float(np.abs(surfaces.points).max()) + self._width
        facing = surfaces.facing(np.eye(3)[axis], 50)
        points = surfaces.points[facing]
        keys = self._keys(points)
        order = np.argsort(keys, kind="stable")
        # A last point in no beam stands for "nothing".
        self._sorted_keys = np.append(keys[order], np.inf)
        self._depths = np.append(points[order, axis], 0.0)
        self._brightness = np.append(surfaces.brightness[facing][order], 0.0)

    def cast(self, eyes: Float64) -> Float64:
        """[2, E, 2]: the ends of the lines to either side, and the brightness there."""
        keys = self._keys(eyes)
        behind = np.searchsorted(self._sorted_keys, keys)[:, None]
        stops: Int64 = behind + np.array([-self._to_stop, self._to_stop - 1])
        stops = np.clip(stops, -1, len(self._depths) - 1)
        met = np.floor(self._sorted_keys[stops]) == np.floor(keys)[:, None]
        ends = np.where(met, self._depths[stops], [-np.inf, np.inf])
        return np.stack([ends, np.where(met, self._brightness[stops], np.nan)])

    def _keys(self, points: Float64) -> Float64:
        """The beam's number, with the depth as the fraction."""
        shifted = np.roll(points, -self._axis, axis=1) + self._extent
        u, v = np.floor(shifted[:, 1:] / self._width).T
        beams_across = np.ceil(2 * self._extent / self._width)
        return u * beams_across + v + shifted[:, 0] / (2 * self._extent)
