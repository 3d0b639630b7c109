"""Culling before gsplat, which would otherwise project every Gaussian for every camera."""

import numpy as np
import torch
from torch import Tensor

from scenebench.geometry.arrays import Float64
from scenebench.renderers.reference import BLUR_PX2, FRUSTUM_MARGIN, MIN_ALPHA
from scenebench.scene.cameras import Cameras

CELLS_AN_AXIS = 24
MAX_SIGMAS = float(np.sqrt(-2 * np.log(MIN_ALPHA)))  # beyond this, any Gaussian is below the cut


class Cells:
    """A grid over the means, cut at quantiles so that far strays do not coarsen it."""

    def __init__(self, means: Tensor, scales: Tensor) -> None:
        reach = MAX_SIGMAS * scales.amax(dim=1)
        sample = slice(None, None, len(means) // 4096 + 1)
        # Large Gaussians get cells of their own, so as not to widen those of the small ones.
        keys = (reach > 4 * reach[sample].median()).long()
        shares = torch.arange(1, CELLS_AN_AXIS, device=means.device) / CELLS_AN_AXIS
        for coordinates in means.T.contiguous():
            cuts = coordinates[sample].quantile(shares)
            keys = keys * CELLS_AN_AXIS + torch.bucketize(coordinates, cuts)
        used, self._cell_of_row = torch.unique(keys, return_inverse=True)

        extremes = torch.column_stack([means, -means, reach])
        cells = self._cell_of_row[:, None].expand_as(extremes)
        most = extremes.new_zeros(len(used), 7)
        most = most.scatter_reduce(0, cells, extremes, "amax", include_self=False).double()
        self._bounds = torch.column_stack([most, torch.ones_like(most[:, 0])])  # [cells, 8]

    def rows_in_view(self, cameras: Cameras, near: float) -> Tensor:
        """The rows that any of the cameras may see, in the file's order, which breaks ties."""
        planes = torch.from_numpy(_plane_tests(cameras, near)).to(self._bounds.device)
        inside = (planes @ self._bounds.T >= 0).all(dim=1).any(dim=0)
        return inside[self._cell_of_row].nonzero()[:, 0]


def _plane_tests(cameras: Cameras, near: float) -> Float64:
    """Rows, [F, 5, 8], whose product with a cell's bounds is negative if it is out of view."""
    planes = np.zeros((len(cameras), 5, 4))  # in camera axes, positive inside
    stretch = np.zeros((len(cameras), 5, 1))  # how far a unit of reach can cross each plane
    planes[:, 4] = [0, 0, 1, -near / 2]
    blur_px = MAX_SIGMAS * np.sqrt(BLUR_PX2)
    for axis, size in enumerate((cameras.width, cameras.height)):
        focal, centre = cameras.K[:, axis, axis], cameras.K[:, axis, 2]
        steepest = (np.maximum(centre, size - centre) + FRUSTUM_MARGIN * size) / focal
        for plane, sign, extent_px in ((axis, 1, centre), (axis + 2, -1, size - centre)):
            planes[:, plane, axis] = sign
            planes[:, plane, 2] = (extent_px + blur_px) / focal
            stretch[:, plane, 0] = np.hypot(1, steepest)
    normals, offsets = np.split(planes @ cameras.world_to_camera, [3], axis=2)
    return np.concatenate([normals.clip(min=0), (-normals).clip(min=0), stretch, offsets], axis=2)
