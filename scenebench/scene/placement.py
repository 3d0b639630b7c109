"""How a splat's own coordinates relate to the world."""

from dataclasses import dataclass
from typing import Literal

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import Similarity

Source = Literal["dataset", "user", "assumed"]


@dataclass(frozen=True, eq=False)
class Placement:
    """The world is in metres with +Z up. Its origin is on the floor, near the scene's middle."""

    file_to_world: Similarity
    up_source: Source
    scale_source: Source
    has_floor: bool = True  # if not, as for a single object, z = 0 is the scene's underside
    ceiling_m: float | None = None  # above the floor; None where no ceiling was captured
    floor_slope: tuple[float, float] = (0.0, 0.0)  # dz/dx, dz/dy: a stated up can be a little off
    doubts: tuple[str, ...] = ()  # sentences for the user, each with its remedy

    @property
    def up(self) -> Float64:
        """A unit vector in the file's axes."""
        return self.file_to_world.rotation[2]

    @property
    def metres_per_unit(self) -> float:
        return self.file_to_world.scale
