"""Settings of a tour. The command line, the presets and the Python API share these defaults.

Nothing heavy is imported here, because --help reads it.
"""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from scenebench.errors import SceneBenchError
from scenebench.renderers.options import Backend, Background, Quality
from scenebench.scene.limits import MAX_FRAMES, MAX_IMAGE_SIDE
from scenebench.trajectories.settings import HeightName

Overlay = Literal["ids", "boxes", "masks", "centers", "none"]
Planning = Literal["showing", "paper"]

DEFAULT_SIZE = (640, 480)
DEFAULT_FOV_DEG = 80.0
DEFAULT_FPS = 24.0


@dataclass(frozen=True)
class TourSettings:
    heights: tuple[HeightName, ...] = ("floor", "mid", "flying")
    """Which tours to make."""
    size: tuple[int, int] | None = None
    """Width and height in pixels: 640x480, or a camera path's own."""
    fov: float | None = None
    """Horizontal field of view in degrees: 80, or a camera path's own."""
    frames: int | None = None
    """Sample the whole tour in this many frames. By default it goes at a walking pace."""
    fps: float | None = None
    """Frames a second: 24, or a camera path's own."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""
    quality: Quality = "fast"
    """exact is gsplat's maths to the letter; fast looks the same."""
    overlay: Overlay = "ids"
    """How video_ids.mp4 marks objects. centers marks hidden ones too, as the paper does."""
    planning: Planning = "showing"
    """showing looks into rooms and seeks out objects; paper visits every waypoint, eyes front."""
    seed: int = 0
    """Varies the route. With no scene, it also picks the generated apartment."""
    background: Background | None = None
    """What shows where the splat has nothing: sky for a place, and black for a lone object."""

    def __post_init__(self) -> None:
        _check_range("fov", self.fov, 10, 150)
        _check_range("frames", self.frames, 1, MAX_FRAMES)
        _check_range("fps", self.fps, 0.1, 240)
        _check_range("seed", self.seed, 0, 2**63)
        for side in self.size or ():
            _check_range("size", side, 2, MAX_IMAGE_SIDE)
        for height in self.heights or [None]:
            _check_choice("heights", height, HeightName)
        _check_choice("backend", self.backend, Backend)
        _check_choice("quality", self.quality, Quality)
        _check_choice("overlay", self.overlay, Overlay)
        _check_choice("planning", self.planning, Planning)
        if self.background is not None:
            _check_choice("background", self.background, Background)


def parse_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text)
    if sides is None:
        raise SceneBenchError(f"--size cannot be {text!r}. Give pixels as in 640x480.")
    return int(sides[1]), int(sides[2])


def _check_range(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise SceneBenchError(f"--{name} cannot be {value}. Give {least} to {most:,}.")


def _check_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise SceneBenchError(f"--{name} cannot be {value}. Give {', '.join(get_args(choices))}.")
