"""Which colour names some pixels could go by.

The ranges overlap widely, to allow for shade and warm light. They catch a model that calls a blue
sofa red, and do not settle beige against white. Their cores name a colour where it is plain.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from scenebench.core.geometry import Float32, UInt8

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
# The middle of each range, where few would give it another name. These do not overlap.
_CORES = {
    "black": (_ANY_HUE, (0, 0.5), (0, 0.2)),
    "white": (_ANY_HUE, (0, 0.17), (0.66, 1)),
    "grey": (_ANY_HUE, (0, 0.14), (0.28, 0.56)),
    "beige": ((20, 55), (0.23, 0.45), (0.56, 1)),
    "brown": ((14, 42), (0.3, 1), (0.21, 0.54)),
    "red": ((345, 12), (0.5, 1), (0.25, 1)),
    "orange": ((16, 34), (0.68, 1), (0.6, 1)),
    "yellow": ((42, 65), (0.6, 1), (0.56, 1)),
    "green": ((75, 165), (0.18, 1), (0.21, 1)),
    "blue": ((190, 250), (0.3, 1), (0.21, 1)),
    "purple": ((260, 310), (0.18, 1), (0.21, 1)),
    "pink": ((320, 12), (0.18, 0.45), (0.5, 1)),
}
_MAIN_SHARE = 0.5
_IN_SHADE = 0.25  # of a surface, as a rule
_WHITE, _MOST_GAIN, _MOST_TINT = 0.85, 1.6, 1.12

COLORS = tuple(_RANGES)


def possible_colors(pixels: UInt8) -> set[str]:
    """Return the colour names that these RGB pixels, [N, 3], could go by."""
    shares = _shares(_RANGES, np.divide(pixels, 255, dtype=np.float32))
    return {name for name, share in shares.items() if share >= _LEAST_SHARE}


def main_color(rgb: Float32, weights: Float32, least: float = _MAIN_SHARE) -> str | None:
    """Return the name that plainly fits most of these colours, [N, 3] from 0 to 1, if any."""
    shares = _shares(_CORES, rgb, weights)
    return next((name for name, share in shares.items() if share > least), None)


def unshaded(rgb: Float32, weights: Float32, around: Float32) -> tuple[Float32, Float32]:
    """Return the better lit of a surface's colours as they would be in white light, with weights.

    Light is baked into a splat. The brightest of the walls and ceiling `around` are taken for
    white, which is undone only so far, since they may be painted.
    """
    is_lit = rgb.max(axis=1) >= np.quantile(rgb.max(axis=1), _IN_SHADE)
    gain = np.ones(3)
    if len(around):
        darkest = around.min(axis=1)
        white = np.maximum(np.median(around[darkest >= np.quantile(darkest, 0.75)], axis=0), 0.01)
        tint = np.clip(white.mean() / white, 1 / _MOST_TINT, _MOST_TINT)
        gain = tint * np.clip(_WHITE / white.mean(), 1, _MOST_GAIN)
    return (rgb[is_lit] * gain).clip(0, 1).astype(np.float32), weights[is_lit]


def _shares(
    table: Mapping[str, Sequence[tuple[float, float]]], rgb: Float32, weights: Float32 | None = None
) -> dict[str, float]:
    hsv, shares = cv2.cvtColor(rgb[None], cv2.COLOR_RGB2HSV)[0], {}
    for name, ranges in table.items():
        inside = np.ones(len(hsv), bool)
        for values, (low, high) in zip(hsv.T, ranges, strict=True):
            above, below = values >= low, values <= high
            inside &= above & below if low < high else above | below
        shares[name] = float(np.average(inside, weights=weights))
    return shares
