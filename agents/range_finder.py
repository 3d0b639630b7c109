"""Depth rendered along one ray, for measuring.

A depth map holds the mean depth of all that a pixel blends. On an outline, or on a surface that
lets a little light through, that is a point in the air. The median is always on a surface.
"""

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import rotations_from_quats
from scenebench.scene.gaussians import Gaussians

_DILATION_PX = 0.3**0.5  # the renderers widen every Gaussian by this much
_REACH_SIGMAS = 3.0


def median_range(gaussians: Gaussians, eye: Float64, ray: Float64, focal_px: float) -> float | None:
    """How far a unit ray goes until half its light is stopped, if it is; in the file's units."""
    offsets = gaussians.means - eye.astype(np.float32)
    along = offsets @ ray.astype(np.float32)
    blur = along * np.float32(_DILATION_PX / focal_px)
    off_ray_squared = np.einsum("ni,ni->n", offsets, offsets) - along**2
    reach = _REACH_SIGMAS * (np.maximum.reduce(list(gaussians.scales.T)) + blur)
    rows = np.flatnonzero((along > 0) & (off_ray_squared < reach**2))

    # In its own axes and widths each Gaussian is a unit ball, densest where the ray is nearest.
    near = gaussians[rows]
    widths = np.hypot(near.scales, blur[rows, None])
    to_ball = rotations_from_quats(near.quats) / widths[:, None]
    centres, steps = np.einsum("nij,ni->nj", to_ball, near.means - eye), ray @ to_ball
    ranges = (centres * steps).sum(axis=1) / (steps**2).sum(axis=1)
    alphas = near.opacities * np.exp(-((centres - ranges[:, None] * steps) ** 2).sum(axis=1) / 2)

    order = np.argsort(ranges)
    order = order[ranges[order] > 0]
    stopped = np.flatnonzero(np.cumprod(1 - alphas[order]) <= 0.5)
    return float(ranges[order[stopped[0]]]) if len(stopped) else None
