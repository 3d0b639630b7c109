"""What every back end offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Float32, Int32, UInt8


@dataclass(frozen=True, eq=False)
class Frame:
    """One view, on black unless a SkyRenderer drew it. What was not asked for is None."""

    rgb: UInt8  # [H, W, 3]
    alpha: Float32 | None = None  # [H, W], comes with depth
    depth: Float32 | None = None  # [H, W], expected camera z in file units; 0 where nothing is
    ids: Int32 | None = None  # [H, W], the instance with over half the pixel, or NO_INSTANCE


class Renderer(Protocol):
    """Holds one splat. Cameras are in the splat file's coordinates."""

    name: str

    def render(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[Frame]:
        """Yield a frame for each camera, in order, in constant memory."""
        ...
