"""One frame, with all that an overlay needs to know about it."""

import math
from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Float32, Float64, Int32, UInt8
from scenebench.tours.regions import Regions


def drawing_scale(width: int, height: int) -> float:
    """Lengths in this package are pixels at 640x480; multiply them by this for another size."""
    return math.sqrt(width * height / (640 * 480))


@dataclass(frozen=True, eq=False)
class View:
    rgb: UInt8  # [H, W, 3]
    ids: Int32  # [H, W]
    depth: Float32  # [H, W]
    regions: Regions
    world_to_image: Float64  # [3, 4], to homogeneous pixels whose last entry is the depth

    def project(self, points: Float64) -> Float64:
        """Pixel positions, [P, 2], of points, [P, 3]; far outside the image if behind it."""
        homogeneous = points @ self.world_to_image[:, :3].T + self.world_to_image[:, 3]
        depth = homogeneous[:, 2:]
        return np.divide(
            homogeneous[:, :2], depth, out=np.full((len(points), 2), -1e9), where=depth > 0
        )

    def unproject(self, uv: Float64) -> Float64:
        """The surface points, [P, 3], that are seen at pixel positions, [P, 2]."""
        columns, rows = uv.astype(np.intp).T
        homogeneous = np.column_stack([uv, np.ones(len(uv))]) * self.depth[rows, columns, None]
        turned = homogeneous - self.world_to_image[:, 3]
        return turned @ np.linalg.inv(self.world_to_image[:, :3]).T
