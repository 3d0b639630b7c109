"""Flat, opaque Gaussians that cover small cells of a surface."""

import numpy as np

from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float32, dots, units

_SPREAD = 0.74  # standard deviation over cell width: under 1% of light passes between cells
_THICKNESS_M = 0.0003
_OPACITY = 0.998


def gaussians_on_cells(
    points: Float32, along_u: Float32, along_v: Float32, colors: Float32
) -> Gaussians:
    """Make a Gaussian of each cell, from its middle and its two sides in metres, each [N, 3].

    It lies along the cell's principal axes, so a cell need not be a rectangle.
    """
    normals = units(np.cross(along_u, along_v))
    normals[normals[:, 2] < 0] *= -1
    # The shortest rotation from +z to the normal, and where it takes +x and +y.
    x, y, z = normals.T
    tilt_w, tilt_x, tilt_y = np.stack([1 + z, -y, x]) / np.sqrt((1 + z) ** 2 + x * x + y * y)
    first = np.stack([1 - x * x / (1 + z), -x * y / (1 + z), -x], axis=1)
    second = np.stack([first[:, 1], 1 - y * y / (1 + z), -y], axis=1)
    a, b, c, d = (dots(side, axis) for side in (along_u, along_v) for axis in (first, second))
    xx, xy, yy = a * a + c * c, a * b + c * d, b * b + d * d
    major = np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))
    minor = np.abs(a * d - b * c) / np.maximum(major, 1e-9)
    half_spin = np.arctan2(2 * xy, xx - yy) / 4
    cos, sin = np.cos(half_spin), np.sin(half_spin)
    quats = [tilt_w * cos, tilt_x * cos + tilt_y * sin, tilt_y * cos - tilt_x * sin, tilt_w * sin]
    scales = _SPREAD * np.stack([major, minor, np.zeros_like(major)], axis=1)
    return Gaussians(
        means=points,
        quats=np.stack(quats, axis=1),
        scales=np.maximum(scales, _THICKNESS_M),
        opacities=np.full(len(points), _OPACITY, np.float32),
        sh=((colors - 0.5) / SH_C0)[:, None].astype(np.float32),
    )
