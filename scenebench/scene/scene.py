"""A splat with what is known about it, as stored and as placed in the world."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from scenebench.geometry.arrays import Int32
from scenebench.geometry.directions import Direction
from scenebench.geometry.transforms import Similarity
from scenebench.scene.cameras import Cameras
from scenebench.scene.floor_map import FloorMap
from scenebench.scene.gaussians import Gaussians
from scenebench.scene.nodes import Node
from scenebench.scene.placement import Placement, Source


@dataclass(frozen=True, eq=False)
class Capture:
    """A dataset's own posed video. Cameras are in the splat file's coordinates."""

    video: Path
    frames: tuple[int, ...]  # increasing indices into the video, one for each camera
    cameras: Cameras


@dataclass(frozen=True, eq=False)
class StoredScene:
    """What the files say, in the splat file's coordinates. Nothing here is estimated."""

    name: str
    path: Path
    format: str
    gaussians: Gaussians
    dropped: int = 0  # unusable rows left out of `gaussians`
    usual_up: Direction | None = None  # the format's habit: a hint, not a statement
    up: Direction | None = None
    metres_per_unit: float | None = None
    scale_source: Source = "assumed"
    nodes: tuple[Node, ...] = ()
    instances: Int32 | None = None  # [N], each Gaussian's index into `nodes`, or NO_INSTANCE
    floor_map: FloorMap | None = None
    capture: Capture | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # fields that we keep but don't know
    # Where the photographs that trained the splat were taken. Only the poses are to be relied on:
    # `K` leaves out the lens's distortion, which may be a fisheye's.
    training_cameras: Cameras | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    """A stored scene placed in the world. Its Gaussians keep their file's axes."""

    stored: StoredScene
    placement: Placement

    @property
    def gaussians(self) -> Gaussians:
        return self.stored.gaussians

    @property
    def file_to_world(self) -> Similarity:
        return self.placement.file_to_world

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The hierarchy in world coordinates, in the stored order."""
        return tuple(node.transformed(self.file_to_world) for node in self.stored.nodes)

    @cached_property
    def objects(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.level == "object")
