"""How a splat's own coordinates relate to the world."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import Similarity

Source = Literal["dataset", "user", "assumed"]


class Level(NamedTuple):
    """The floor and the ceiling of one storey."""

    floor_m: float  # above the lowest floor
    ceiling_m: float | None  # above its own floor; None where no ceiling was captured


@dataclass(frozen=True, eq=False)
class Placement:
    """The world is in metres with +Z up. Its origin is on the lowest floor, near the middle."""

    file_to_world: Similarity
    up_source: Source
    scale_source: Source
    has_floor: bool = True  # if not, as for a single object, z = 0 is the scene's underside
    ceiling_m: float | None = None  # above the floor; None where no ceiling was captured
    floor_slope: tuple[float, float] = (0.0, 0.0)  # dz/dx, dz/dy: a stated up can be a little off
    doubts: tuple[str, ...] = ()  # sentences for the user, each with its remedy
    upstairs: tuple[Level, ...] = ()
    outdoors: bool = False  # open ground, for which the floor is the plane that fits it best

    @property
    def up(self) -> Float64:
        """A unit vector in the file's axes."""
        return self.file_to_world.rotation[2]

    @property
    def metres_per_unit(self) -> float:
        return self.file_to_world.scale

    @property
    def levels(self) -> tuple[Level, ...]:
        """Every storey, from the lowest up."""
        return (Level(0.0, self.ceiling_m), *self.upstairs)

    @property
    def storeys(self) -> tuple[float, ...]:
        """The height of each floor in the world, from the lowest up."""
        return tuple(level.floor_m for level in self.levels)

    def height_in_file(self, height_m: float) -> float:
        """A height over the world's origin, along `up` in the file's units."""
        origin = self.file_to_world.inverse().translation
        return float(origin @ self.up) + height_m / self.metres_per_unit

    def rescaled(self, metres_per_unit: float, source: Source) -> Placement:
        factor = metres_per_unit / self.metres_per_unit
        lowest, *upstairs = (
            Level(floor_m * factor, ceiling_m and ceiling_m * factor)
            for floor_m, ceiling_m in self.levels
        )
        return replace(
            self,
            file_to_world=Similarity(scale=factor) @ self.file_to_world,
            scale_source=source,
            ceiling_m=lowest.ceiling_m,
            upstairs=tuple(upstairs),
        )
