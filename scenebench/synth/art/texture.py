"""An image on a surface, with constant-time averages over any rectangle of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scenebench.geometry.arrays import Float32, Float64


@dataclass(frozen=True, eq=False)
class Texture:
    image: Float32  # [V, U] or [V, U, 3], 0 to 1; row 0 is the bottom
    repeat_m: tuple[float, float] | None  # None stretches it once over the face that bears it
    finest_m: float  # cells smaller than this add nothing worth their cost
    grain: bool = False  # runs along the longer side of a part, as wood does

    def colors(self, uv: Float32, extent: Float32) -> Float64:
        """Mean value, [N, 1 or 3], of rectangles with these centres and sizes, both [N, 2]."""
        return self._means(self._color_sums, uv, extent)

    def changes(self, uv: Float32, extent: Float32) -> Float64:
        """How much the value changes on the way across each rectangle along u and v, [N, 2]."""
        return self._means(self._slope_sums, uv, extent) * extent * self._texels_per_unit

    @property
    def _texels_per_unit(self) -> Float64:
        return np.array(self.image.shape[1::-1]) / (self.repeat_m or 1.0)

    @cached_property
    def _color_sums(self) -> Float64:
        return self._summed(self.image)

    @cached_property
    def _slope_sums(self) -> Float64:
        image = np.atleast_3d(self.image)
        slopes = []
        for axis in (1, 0):
            beyond = np.take(image, [0 if self.repeat_m else -1], axis)
            steps = np.abs(np.diff(image, axis=axis, append=beyond))
            slopes.append(np.maximum.reduce(list(steps.transpose(2, 0, 1).copy())))
        return self._summed(np.stack(slopes, axis=-1))

    def _summed(self, image: Float32) -> Float64:
        if self.repeat_m:  # a margin lets a rectangle run over the seam
            rows, columns = (min(side, 96) for side in image.shape[:2])
            image = np.asarray(cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_WRAP))
        return np.atleast_3d(np.asarray(cv2.integral(image, sdepth=cv2.CV_64F), np.float64))

    def _means(self, sums: Float64, uv: Float32, extent: Float32) -> Float64:
        size = np.array(self.image.shape[1::-1])
        low = np.rint((uv - extent / 2) * self._texels_per_unit).astype(np.int64)
        span = np.maximum(np.rint(extent * self._texels_per_unit).astype(np.int64), 1)
        start = low % size if self.repeat_m else np.clip(low, 0, size - 1)
        u0, v0 = start.T
        u1, v1 = np.minimum(start + span, np.array(sums.shape[1::-1]) - 1).T
        total = sums[v1, u1] - sums[v0, u1] - sums[v1, u0] + sums[v0, u0]
        return total / ((u1 - u0) * (v1 - v0))[:, None]
