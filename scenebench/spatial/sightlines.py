"""What can be seen along the six axis directions from many places in a scene.

Looking from inside leaves out all that is no part of the rooms: the backs of walls, reflections
under a polished floor, the street outside.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scenebench.core.geometry import Bool, Float64
from scenebench.spatial.surfaces import SurfacePoints

UPS = [(axis, sign) for axis in range(3) for sign in (1, -1)]

_EYES = 16_000
_POINTS_PER_BEAM = 16  # that the narrowest beam meets in one ordinary surface
_SHARE_TO_STOP = 0.25  # of an ordinary surface; less is a floater or haze
_NOWHERE = np.array([-np.inf, np.inf])


@dataclass(frozen=True, eq=False)
class Sightlines:
    """Rays from many places: side 0 down an axis, side 1 up it. A miss ends at infinity."""

    eyes: Float64  # [E, 3]
    ends: Float64  # [E, 3, 2], the coordinate along each axis at which each line stops
    brightness: Float64  # [E, 3, 2], of what stops it

    def __len__(self) -> int:
        return len(self.eyes)

    def __getitem__(self, rows: Bool) -> Sightlines:
        return Sightlines(self.eyes[rows], self.ends[rows], self.brightness[rows])

    def with_up(self, axis: int, sign: int) -> Sightlines:
        """Return the same lines with `sign * axis` as the third axis (mirrored if need be)."""
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        return Sightlines(
            sign * self.eyes[:, order],
            sign * self.ends[:, order, ::sign],
            self.brightness[:, order, ::sign],
        )

    def enclosed(self) -> Bool:
        """Return which eyes, [E], are indoors."""
        met = np.isfinite(self.ends)
        sides = met.sum(axis=(1, 2)) * np.any(met[..., 0] & met[..., 1], axis=1)
        # Six in a whole room, five in a dollhouse, four in a piece cut from a room.
        usual = 4 + np.bincount(sides, minlength=7)[4:].argmax()
        surely = sides >= usual - 1
        if not surely.any():
            return surely
        # An eye between two doorways lacks two sides, but so does one on a terrace.
        low, high = np.quantile(self.eyes[surely], [0.01, 0.99], axis=0)
        among_them = ((low < self.eyes) & (self.eyes < high)).all(axis=1)
        return surely | (among_them & (sides >= 4))

    def indoors(self) -> Sightlines:
        """The enclosed eyes that are clear of surfaces, as trained ones are thick and furry."""
        lines = self[self.enclosed()]
        clearances = np.abs(lines.ends - lines.eyes[:, :, None]).min(axis=(1, 2))
        return lines[clearances > 0.5 * np.median(clearances)] if len(lines) else lines

    def room_spans(self) -> Float64:
        """Return the typical width and length of a room across the third axis, [2]."""
        spans = self.ends[:, :2, 1] - self.ends[:, :2, 0]
        return np.sort(np.median(np.minimum(spans, np.ptp(self.eyes[:, :2], axis=0)), axis=0))


def look_around(surfaces: SurfacePoints) -> Sightlines:
    """Look from random places in the scene's box. The surfaces' axes must be the building's."""
    beams = [_Beams(surfaces, axis) for axis in range(3)]
    unit_cube = np.random.default_rng(0).random((_EYES, 3))

    def look(eyes: Float64) -> Sightlines:
        ends, brightness = np.stack([beam.cast(eyes) for beam in beams], axis=2)
        return Sightlines(eyes, ends, brightness)

    # Start where the Gaussians crowd, then widen to the walls seen from there, which may have few.
    low, high = np.quantile(surfaces.detail, [0.01, 0.99], axis=0)
    for _ in range(3):
        lower, upper = look(low + unit_cube[:1000] * (high - low)).ends.transpose(2, 0, 1)
        low, high = -_widened(-low, -lower), _widened(high, upper)
    lines = look(low + unit_cube * (high - low))
    # What lies well beyond that box is the view outside, which encloses nothing.
    outside = np.abs(lines.ends - (low + high)[:, None] / 2) > 0.65 * (high - low)[:, None]
    return replace(lines, ends=np.where(outside, _NOWHERE, lines.ends))


def _widened(bounds: Float64, ends: Float64) -> Float64:
    """Move upper bounds, [3], out to where the lines, [E, 3], end if most end past them."""
    ended = np.quantile(ends, 0.35, axis=0, method="nearest")
    return np.where(np.isfinite(ended), np.maximum(bounds, ended), bounds)


class _Beams:
    """The points that face one axis, sorted into square beams along it and then by depth."""

    def __init__(self, surfaces: SurfacePoints, axis: int) -> None:
        self._axis = axis
        self._width = max(surfaces.spacing * _POINTS_PER_BEAM**0.5, surfaces.radius / 30)
        self._to_stop = round(_SHARE_TO_STOP * (self._width / surfaces.spacing) ** 2)
        self._extent = float(np.abs(surfaces.points).max()) + 2 * self._width

        rows = np.flatnonzero(surfaces.facing(np.eye(3)[axis], 50))
        keys = self._keys(surfaces.points[rows])
        order = np.argsort(keys)
        rows, keys = rows[order], keys[order]
        # Only a sheet stops a line, not the fur of a wall that it passes along.
        thickness = self._width / (2 * self._extent)
        company = np.searchsorted(keys, keys + thickness) - np.searchsorted(keys, keys - thickness)
        rows, keys = rows[company >= self._to_stop], keys[company >= self._to_stop]

        # A last point, in no beam, is where lines go that run off either end.
        self._sorted_keys = np.append(keys, np.inf)
        values = [surfaces.points[rows, axis], surfaces.brightness[rows]]
        self._values = np.pad(values, ((0, 0), (0, 1)))

    def cast(self, eyes: Float64) -> Float64:
        """Return the lines' ends to either side, and the brightness there, [2, E, 2]."""
        keys = self._keys(eyes)[:, None]
        ahead = np.searchsorted(self._sorted_keys, keys)
        stops = np.hstack([ahead - self._to_stop, ahead + self._to_stop - 1])
        stops = np.clip(stops, -1, len(self._sorted_keys) - 1)
        met = np.floor(self._sorted_keys[stops]) == np.floor(keys)
        depths, brightness = self._values[:, stops]
        return np.stack([np.where(met, depths, _NOWHERE), brightness])

    def _keys(self, points: Float64) -> Float64:
        """Return the beam's number, with the depth as the fraction."""
        shifted = np.roll(points, -self._axis, axis=1) + self._extent
        u, v = np.floor(shifted[:, 1:] / self._width).T
        beams_across = np.ceil(2 * self._extent / self._width)
        return u * beams_across + v + shifted[:, 0] / (2 * self._extent)
