"""A sky behind any back end's frames, where the splat leaves the view open.

A splat is trained over black, so many a dark surface is only half opaque. Blending a background by
alpha alone would light those up. The sky therefore starts only where next to nothing is drawn, and
spreads from there through the soft edges around it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Float32, Float64, UInt8
from scenebench.core.scene import Placement
from scenebench.renderers.interface import Frame, Renderer

OPEN_TRANSMITTANCE = (0.6, 0.9)  # no sky starts below the first, and all of it above the second
GRID_CELLS = 160 * 120  # openings are found on a grid this fine, whatever the picture's size
SPREAD_CELLS = 24  # how far the sky reaches into a soft edge

# A hazy day, by the sine of the elevation. Underfoot it is dim, so a hole in a floor does not glow.
_SINES = (-0.5, -0.15, -0.03, 0.02, 0.2, 0.5, 1.0)
_COLOURS = np.array(
    [
        *([58, 58, 54], [126, 134, 124], [196, 206, 208], [226, 233, 239]),
        *([206, 223, 241], [178, 205, 237], [152, 187, 230]),
    ]
)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(eq=False)
class SkyRenderer:
    """Puts a sky behind another renderer's frames. Alpha, depth and ids stay as they are."""

    renderer: Renderer
    up: Float64  # [3], a unit vector in the splat file's axes

    def __post_init__(self) -> None:
        self.name = self.renderer.name

    def render(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[Frame]:
        frames = self.renderer.render(cameras, depth=True, ids=ids)
        for frame, K, pose in zip(frames, cameras.K, cameras.world_to_camera, strict=True):
            assert frame.alpha is not None
            rgb = over_sky(frame.rgb, frame.alpha, K, pose[:3, :3] @ self.up)
            yield replace(frame, rgb=rgb) if depth else Frame(rgb, ids=frame.ids)


def with_sky(renderer: Renderer, placement: Placement) -> Renderer:
    """Wrap the renderer in a sky, unless the scene is a single object with no floor."""
    return SkyRenderer(renderer, placement.up) if placement.has_floor else renderer


def over_sky(rgb: UInt8, alpha: Float32, K: Float64, up_in_camera: Float64) -> UInt8:
    """Return a picture on black, [H, W, 3], with the sky behind its openings."""
    height, width = alpha.shape
    step = max(1.0, math.sqrt(width * height / GRID_CELLS))
    grid = max(1, round(width / step)), max(1, round(height / step))
    transmittance = np.asarray(
        1 - cv2.resize(alpha, grid, interpolation=cv2.INTER_AREA), np.float32
    )
    if transmittance.max() <= OPEN_TRANSMITTANCE[0]:
        return rgb
    allowed = cv2.resize(_allowed_share(transmittance), (width, height))
    share = cv2.min(allowed, cv2.convertScaleAbs(alpha, alpha=-255, beta=255))
    sky = cv2.resize(_colours(K, up_in_camera, width, height), (width, height))
    light = cv2.multiply(sky, cv2.cvtColor(share, cv2.COLOR_GRAY2RGB), scale=1 / 255)
    return np.asarray(cv2.add(rgb, light), np.uint8)


def _allowed_share(transmittance: Float32) -> UInt8:
    """Return the most of each cell, out of 255, that may be sky. It never crosses an opaque cell.

    It is continuous in `transmittance`, so it does not flicker from frame to frame.
    """
    closed, wide_open = OPEN_TRANSMITTANCE
    opening = np.clip((transmittance - closed) / (wide_open - closed), 0, 1)
    limit = cv2.convertScaleAbs(transmittance, alpha=255)
    share = cv2.convertScaleAbs(transmittance * opening, alpha=255)
    fading = np.full_like(share, math.ceil(255 / SPREAD_CELLS))
    for _ in range(SPREAD_CELLS):
        spread = cv2.subtract(cv2.dilate(share, _NEIGHBOURS), fading)
        share = cv2.max(share, cv2.min(spread, limit))
    # A sharp edge lies inside its cell, and the pixels' own alpha will draw it.
    return np.asarray(cv2.dilate(share, _NEIGHBOURS), np.uint8)


def _colours(K: Float64, up_in_camera: Float64, width: int, height: int) -> UInt8:
    """Return the sky that a camera sees, [64, 64, 3], to be stretched over its picture."""
    centres = (np.arange(64) + 0.5) / 64
    x = (centres * width - K[0, 2]) / K[0, 0]
    y = (centres[:, None] * height - K[1, 2]) / K[1, 1]
    right, down, forward = up_in_camera
    sines = (x * right + y * down + forward) / np.sqrt(x * x + y * y + 1)
    channels = [np.interp(sines, _SINES, channel) for channel in _COLOURS.T]
    return np.rint(np.dstack(channels)).astype(np.uint8)
