"""A sky behind any back end's frames, where the splat leaves the view open.

A splat is trained over black, so many a dark surface is only half opaque. Blending a background by
alpha alone would light those up. The sky therefore starts only where next to nothing is drawn, and
spreads from there through the soft edges around it. kernel/sky.cpp does that.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import _scenebench_raster as kernel
import cv2
import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Float32, Float64, UInt8
from scenebench.core.scene import Placement
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.interface import Frame, Renderer

# A hazy day, by the sine of the elevation. Underfoot it is dim, so a hole in a floor does not glow.
_SINES = (-0.5, -0.15, -0.03, 0.02, 0.2, 0.5, 1.0)
_COLOURS = np.array(
    [
        *([58, 58, 54], [126, 134, 124], [196, 206, 208], [226, 233, 239]),
        *([206, 223, 241], [178, 205, 237], [152, 187, 230]),
    ]
)
_BY_SINE = np.full((2048, 4), 255, np.uint8)  # RGBA, for sines from -1 to 1
_BY_SINE[:, :3] = np.transpose(
    [np.interp(np.linspace(-1, 1, len(_BY_SINE)), _SINES, channel) for channel in _COLOURS.T]
).round()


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
        drawn = self._with_transmittance(cameras, depth, ids)
        for (frame, clear), K, pose in zip(drawn, cameras.K, cameras.world_to_camera, strict=True):
            rgb = over_sky(frame.rgb, clear, K, pose[:3, :3] @ self.up)
            yield replace(frame, rgb=rgb) if depth else Frame(rgb, ids=frame.ids)

    def _with_transmittance(
        self, cameras: Cameras, depth: bool, ids: bool
    ) -> Iterator[tuple[Frame, UInt8]]:
        if isinstance(self.renderer, CpuRenderer):  # it needs no alpha, which comes with depth
            yield from self.renderer.render_with_transmittance(cameras, depth=depth, ids=ids)
            return
        for frame in self.renderer.render(cameras, depth=True, ids=ids):
            assert frame.alpha is not None
            yield frame, to_transmittance(frame.alpha)


def with_sky(renderer: Renderer, placement: Placement) -> Renderer:
    """Wrap the renderer in a sky, unless the scene is a single object with no floor."""
    return SkyRenderer(renderer, placement.up) if placement.has_floor else renderer


def to_transmittance(alpha: Float32) -> UInt8:
    """Return 1 - alpha, out of 255."""
    return np.asarray(cv2.convertScaleAbs(alpha, alpha=-255, beta=255), np.uint8)


def over_sky(rgb: UInt8, transmittance: UInt8, K: Float64, up_in_camera: Float64) -> UInt8:
    """Return a picture on black, [H, W, 3], with the sky behind its openings. `rgb` may change."""
    rgb = np.require(rgb, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    kernel.add_sky(rgb, transmittance, K, up_in_camera, _BY_SINE)
    return rgb
