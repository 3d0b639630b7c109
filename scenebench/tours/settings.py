"""Settings of a tour. The command line, the presets and the Python API share these defaults.

Nothing heavy is imported here, because --help reads it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from scenebench.configs import preset_path
from scenebench.core.limits import MAX_FRAMES, MAX_IMAGE_SIDE
from scenebench.core.settings import check_choice, check_range, coerce_fields
from scenebench.io.settings import parse_size
from scenebench.renderers.options import Backend, Background, Quality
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
        if isinstance(self.size, str):
            object.__setattr__(self, "size", parse_size(self.size))
        coerce_fields(self)
        check_range("fov", self.fov, 10, 150)
        check_range("frames", self.frames, 1, MAX_FRAMES)
        check_range("fps", self.fps, 0.1, 240)
        check_range("seed", self.seed, 0, 2**63)
        for side in self.size or ():
            check_range("size", side, 2, MAX_IMAGE_SIDE)
        for height in self.heights or [None]:
            check_choice("heights", height, get_args(HeightName))
        check_choice("backend", self.backend, get_args(Backend))
        check_choice("quality", self.quality, get_args(Quality))
        check_choice("overlay", self.overlay, get_args(Overlay))
        check_choice("planning", self.planning, get_args(Planning))
        if self.background is not None:
            check_choice("background", self.background, get_args(Background))


def read_preset(name_or_path: str | Path) -> TourSettings:
    """Read a preset that ships with the package, or a YAML file of tour settings."""
    from scenebench.io.documents import read_yaml
    from scenebench.io.records import parse_settings

    path = preset_path("tours", name_or_path)
    return parse_settings(TourSettings, read_yaml(path), path)
