"""A mesh's depth from all round, which tells what of it is in the open and where it ends."""

import numpy as np

from scenebench.core.geometry import Bool, Float32, Float64, Int64, rotation_to_z

_AXES = 12  # each is looked along from both ends
_PIXELS = 112  # across the mesh's diagonal
_GRAZING = 0.2  # the cosine under which a view says nothing of a surface
_SKIN = 0.08  # in pixels: what is no further behind the depth map is on it
_STEP = 0.35  # in pixels: a change of depth that is plainly an edge
_FAR = 1e6


def _spiral() -> Float64:
    """Return directions, [_AXES, 3], spread evenly over the upper half of a sphere."""
    z, turn = (np.arange(_AXES) + 0.5) / _AXES, np.arange(_AXES) * np.pi * (3 - 5**0.5)
    return np.c_[np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z]


VIEWS = np.concatenate([_spiral(), -_spiral()]).astype(np.float32)
"""Towards each viewer, [V, 3]."""


class DepthMaps:
    def __init__(self, triangles: Float64, size_m: Float64) -> None:
        """`triangles`, [T, 3, 3], are opaque, within a box of this size that stands at 0."""
        self._middle = (size_m * (0, 0, 0.5)).astype(np.float32)
        self._turns = np.array([rotation_to_z(axis) for axis in _spiral()], np.float32)
        self._zoom = np.float32((_PIXELS - 2) / np.linalg.norm(size_m))
        corners = self._placed(triangles.transpose(1, 0, 2).reshape(-1, 3).astype(np.float32))
        # The highest and the lowest z at each pixel, [axes, 2, pixels].
        self._maps = np.array(
            [_z_ranges(*(turn @ corners + _PIXELS / 2).reshape(3, 3, -1)) for turn in self._turns]
        )

    def _placed(self, points: Float32) -> Float32:
        """Return them in pixels from the middle, [3, N]."""
        return np.ascontiguousarray(((points - self._middle) * self._zoom).T)

    def seen(self, points: Float32, normals: Float32) -> Float32:
        """Return the cosine, [V, N], at which each view sees points on the mesh; 0 if it does not.

        It is negative where a view sees the back.
        """
        points, normals = self._placed(points), np.ascontiguousarray(normals.T)
        seen = np.empty((2, _AXES, points.shape[1]), np.float32)
        for axis, turn in enumerate(self._turns):
            turned, facing = turn @ points, turn @ normals
            pixel, z = _at_pixels(turned, facing)
            cosines = facing[2] * (abs(facing[2]) > _GRAZING)
            for end, way in enumerate((1, -1)):
                surface = self._maps[axis, end].take(pixel)
                ahead = way * (z - surface)
                # A plane that has run out of the mesh says nothing, so the point itself counts.
                is_clear = (ahead < _STEP) | (way * (turned[2] + _PIXELS / 2 - surface) > -_STEP)
                seen[end, axis] = way * cosines * ((ahead > -_SKIN) & is_clear)
        return seen.reshape(len(VIEWS), -1)

    def are_off(self, points: Float32, normals: Float32, views: Int64) -> Bool:
        """Return which points, [N], are not on the surface that their own view shows there."""
        end, axis = np.divmod(views, _AXES)
        pixel, z = _at_pixels(*self._turned(points, normals, axis))
        return np.asarray(abs(z - self._maps[axis, end, pixel]) > _STEP)

    def thickness_m(self, points: Float32, normals: Float32, views: Int64) -> Float32:
        """Return how far, [N], the mesh reaches behind each point, as its own view shows it."""
        points, normals = self._turned(points, normals, axis := views % _AXES)
        high, low = self._maps[axis, :, _at_pixels(points, normals)[0]].T
        return np.asarray((high - low) * abs(normals[2]) / self._zoom)

    def _turned(self, points: Float32, normals: Float32, axis: Int64) -> tuple[Float32, Float32]:
        turns = self._turns.take(axis, 0)
        turned = np.einsum("nij,jn->in", turns, self._placed(points))
        return turned, np.einsum("nij,nj->in", turns, normals)


def _at_pixels(points: Float32, normals: Float32) -> tuple[Int64, Float32]:
    """Return the pixel nearest to each point, [3, N], and the z of its plane at that very pixel."""
    x, y, z = points + _PIXELS / 2
    column, row = np.rint(x).clip(0, _PIXELS - 1), np.rint(y).clip(0, _PIXELS - 1)
    steep = np.copysign(np.maximum(abs(normals[2]), _GRAZING), normals[2])
    z += ((x - column) * normals[0] + (y - row) * normals[1]) / steep
    return (row * _PIXELS + column).astype(np.int64), z


def _z_ranges(x: Float32, y: Float32, z: Float32) -> Float32:
    """Return the highest and the lowest z, [2, pixels], of triangles with corners [3, T]."""
    top, bottom = np.ceil(y.min(axis=0)), np.floor(y.max(axis=0))
    areas = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    holds_pixel = (top <= bottom) & (np.ceil(x.min(axis=0)) <= x.max(axis=0)) & (abs(areas) > 1e-4)
    triangle, row = _runs(top, (bottom - top + 1) * holds_pixel)
    x, y, z, areas = x.take(triangle, 1), y.take(triangle, 1), z.take(triangle, 1), areas[triangle]
    left, right = np.full(len(row), _FAR, np.float32), np.full(len(row), -_FAR, np.float32)
    for start, end in ((0, 1), (1, 2), (2, 0)):
        share = (row - y[start]) / (y[end] - y[start] + 1e-20)
        crossing = np.where(abs(share - 0.5) <= 0.5, x[start] + share * (x[end] - x[start]), np.nan)
        left, right = np.fmin(left, crossing), np.fmax(right, crossing)
    (x1, x2), (y1, y2), (z1, z2) = (each[1:] - each[0] for each in (x, y, z))
    slope = (z1 * y2 - z2 * y1) / areas
    at_zero = z[0] + (row - y[0]) * (z2 * x1 - z1 * x2) / areas - slope * x[0]
    span, column = _runs(np.ceil(left), np.maximum(np.floor(right) - np.ceil(left) + 1, 0))
    pixels = (row[span] * _PIXELS + column).astype(np.int64)
    depths = at_zero[span] + slope[span] * column
    high, low = ranges = np.full((2, _PIXELS**2), [[-_FAR], [_FAR]], np.float32)
    np.maximum.at(high, pixels, depths)
    np.minimum.at(low, pixels, depths)
    return ranges


def _runs(firsts: Float32, counts: Float32) -> tuple[Int64, Float32]:
    """Return owners and values: (0, 0, 1) and (5, 6, 2) for firsts (5, 2) and counts (2, 1)."""
    whole = counts.astype(np.int64)
    owners = np.repeat(np.arange(len(whole)), whole)
    return owners, (np.arange(len(owners)) + (firsts - whole.cumsum() + whole)[owners]).astype("f4")
