"""The pass over an id image that visits every pixel, in the C++ kernel."""

import _scenebench_raster as kernel
import numpy as np

from scenebench.core.geometry import Int32, Int64, UInt8


def find_runs(ids: Int32) -> tuple[Int64, UInt8]:
    """Measure an id image, [H, W].

    Returns:
        The flat index at which each horizontal run of equal ids starts, [R], and each pixel's
        steps to the nearest edge of its region or of the image, [H, W], up to 255.
    """
    insets = np.empty(ids.shape, np.uint8)
    return kernel.find_runs(ids, insets), insets
