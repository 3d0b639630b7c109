"""Which colour names some pixels could go by.

The ranges overlap widely, to allow for shade and warm light. They catch a model that calls a blue
sofa red, and do not settle beige against white.
"""

import cv2
import numpy as np

from scenebench.geometry.arrays import UInt8

_ANY_HUE = (0, 360)
# Hue in degrees, which may wrap; then saturation and value.
_RANGES = {
    "white": (_ANY_HUE, (0, 0.4), (0.4, 1)),
    "black": (_ANY_HUE, (0, 1), (0, 0.35)),
    "grey": (_ANY_HUE, (0, 0.3), (0.15, 0.9)),
    "silver": (_ANY_HUE, (0, 0.3), (0.25, 1)),
    "beige": ((10, 65), (0.05, 0.6), (0.35, 1)),
    "brown": ((345, 50), (0.15, 1), (0.08, 0.9)),
    "gold": ((22, 62), (0.25, 1), (0.3, 1)),
    "red": ((330, 18), (0.35, 1), (0.15, 1)),
    "orange": ((8, 45), (0.4, 1), (0.35, 1)),
    "yellow": ((33, 72), (0.25, 1), (0.35, 1)),
    "green": ((58, 190), (0.08, 1), (0.08, 1)),
    "blue": ((170, 262), (0.08, 1), (0.08, 1)),
    "purple": ((245, 335), (0.08, 1), (0.1, 1)),
    "pink": ((290, 22), (0.08, 0.9), (0.35, 1)),
}
_LEAST_SHARE = 0.1

COLORS = tuple(_RANGES)


def possible_colors(pixels: UInt8) -> set[str]:
    """From [N, 3] RGB."""
    hsv = cv2.cvtColor(pixels[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0]

    def share(ranges: tuple[tuple[float, float], ...]) -> float:
        inside = np.ones(len(hsv), bool)
        for values, (low, high) in zip(hsv.T, ranges, strict=True):
            above, below = values >= low, values <= high
            inside &= above & below if low < high else above | below
        return float(inside.mean())

    return {name for name, ranges in _RANGES.items() if share(ranges) >= _LEAST_SHARE}
