"""A scene: its Gaussians, its hierarchy of nodes, and its placement in the world."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.digests import fingerprint
from scenebench.core.directions import Direction
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Bool, Box, Float64, Int32, Int64, Similarity
from scenebench.core.results import Result

Level = Literal["scene", "room", "area", "group", "object"]

NO_INSTANCE = -1
"""In an instance array or image: belongs to no node."""

Provenance = Literal["dataset", "user", "estimated", "assumed"]
"""Whose word an up or a scale is. `label` estimates a scale from things of known size."""

DOUBTED_UP = "doubted_up"
"""A field of scene.json: the up that `label` took, where the splat fitted another as well."""

LABELLED_WITH, SCALE_ESTIMATE = "labelled_with", "scale_estimate"
"""Fields of a scene.json that `label` wrote, and of the questions about it."""

CREDITS = "credits"
"""A field of scene.json and of tour.json: whose models the scene holds, and on what terms."""

UNLIT_DIGEST = "unlit_digest"
"""A field of a mesh scene that stands for its colours, whose light may differ between machines."""

_LEAST_STOREY_M = 1.8  # floors closer than this are a step or a slope within one storey
_SUNK_M = 0.1  # a rug's centre may be this far under its floor; a lamp below is further


@dataclass(frozen=True, eq=False)
class Node:
    id: str  # the source's own, unchanged
    level: Level
    label: str
    parent: str | None = None
    description: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)  # absent means unknown
    box: Box | None = None
    outline: Float64 | None = None  # [V, 3], a room's floor polygon
    extra: Mapping[str, Any] = field(default_factory=dict)  # fields that we keep but don't know

    def transformed(self, old_to_new: Similarity) -> Node:
        return replace(
            self,
            box=None if self.box is None else self.box.transformed(old_to_new),
            outline=None if self.outline is None else old_to_new.apply(self.outline),
        )


class StoreyHeights(NamedTuple):
    """The floor and the ceiling of one storey."""

    floor_m: float  # above the lowest floor
    ceiling_m: float | None  # above its own floor; None where no ceiling was captured


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a splat lies in the world: metres, +Z up, and the origin amid the lowest floor."""

    file_to_world: Similarity
    up_source: Provenance
    scale_source: Provenance
    has_floor: bool = True  # if not, as for a single object, z = 0 is the scene's underside
    ceiling_m: float | None = None  # above the floor; None where no ceiling was captured
    floor_slope: tuple[float, float] = (0.0, 0.0)  # dz/dx, dz/dy: a stated up can be a little off
    warnings: tuple[str, ...] = ()  # sentences for the user, each with its remedy
    upstairs: tuple[StoreyHeights, ...] = ()
    outdoors: bool = False  # open ground, for which the floor is the plane that fits it best
    is_up_in_doubt: bool = False  # the splat fits another up as well, or better

    @property
    def up(self) -> Float64:
        """A unit vector in the file's axes."""
        return self.file_to_world.rotation[2]

    @property
    def metres_per_unit(self) -> float:
        return self.file_to_world.scale

    @property
    def levels(self) -> tuple[StoreyHeights, ...]:
        """Every storey, from the lowest up."""
        return (StoreyHeights(0.0, self.ceiling_m), *self.upstairs)

    @property
    def storeys(self) -> tuple[float, ...]:
        """The height of each floor in the world, from the lowest up."""
        return tuple(level.floor_m for level in self.levels)

    def height_in_file(self, height_m: float) -> float:
        """Return a height over the world's origin, along `up` in the file's units."""
        origin = self.file_to_world.inverse().translation
        return float(origin @ self.up) + height_m / self.metres_per_unit

    def rescaled(self, metres_per_unit: float, source: Provenance) -> Placement:
        factor = metres_per_unit / self.metres_per_unit
        lowest, *upstairs = (
            StoreyHeights(floor_m * factor, ceiling_m and ceiling_m * factor)
            for floor_m, ceiling_m in self.levels
        )
        return replace(
            self,
            file_to_world=Similarity(scale=factor) @ self.file_to_world,
            scale_source=source,
            ceiling_m=lowest.ceiling_m,
            upstairs=tuple(upstairs),
        )


@dataclass(frozen=True, eq=False)
class FloorMap:
    """A cell that is neither free nor occupied is unknown.

    The map frame has the splat file's origin, is in metres, and has the file's up turned to +Z
    by the shortest rotation. For a +Z-up splat in metres it is the file's own frame.
    """

    free: Bool  # [X, Y]
    occupied: Bool  # [X, Y]
    cell_to_map: Similarity  # takes (i, j, 0) to the centre of cell [i, j]; scale is its side

    def free_span(self) -> list[tuple[int, int]]:
        """Return, for each axis, the cells just outside the first and the last free one."""
        lines = (np.flatnonzero(self.free.any(axis=other)) for other in (1, 0))
        return [(int(cells[0]) - 1, int(cells[-1]) + 1) for cells in lines]


@dataclass(frozen=True, eq=False)
class Capture:
    """A dataset's own posed video. Cameras are in the splat file's coordinates."""

    video: Path
    frames: tuple[int, ...]  # increasing indices into the video, one for each camera
    cameras: Cameras


@dataclass(frozen=True, eq=False, repr=False)
class StoredScene(Result):
    """What the files say, in the splat file's coordinates. Nothing here is estimated."""

    name: str
    path: Path
    format: str
    gaussians: Gaussians
    dropped: int = 0  # unusable rows left out of `gaussians`
    usual_up: Direction | None = None  # the format's habit: a hint, not a statement
    up: Direction | None = None
    metres_per_unit: float | None = None
    scale_source: Provenance = "assumed"
    nodes: tuple[Node, ...] = ()
    instances: Int32 | None = None  # [N], each Gaussian's index into `nodes`, or NO_INSTANCE
    floor_map: FloorMap | None = None
    capture: Capture | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # fields that we keep but don't know
    # Where the photographs that trained the splat were taken. Only the poses are to be relied on:
    # `K` leaves out the lens's distortion, which may be a fisheye's.
    training_cameras: Cameras | None = None

    def summary(self) -> dict[str, Any]:
        objects = sum(node.level == "object" for node in self.nodes)
        return {
            "name": self.name,
            "path": str(self.path),
            "gaussians": len(self.gaussians),
            "objects": objects,
        }

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True, eq=False, repr=False)
class Scene(Result):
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

    def summary(self) -> dict[str, Any]:
        """Return what `scenebench inspect` prints. Heights are along `up`, in file units."""
        placement, gaussians = self.placement, self.gaussians
        floor, ceiling_m = placement.height_in_file(0.0), placement.ceiling_m
        return {
            "name": self.stored.name,
            "file_format": self.stored.format,
            "gaussians": len(gaussians),
            "dropped": self.stored.dropped,
            "sh_degree": gaussians.sh_degree,
            "antialiased": gaussians.antialiased,
            "up": (placement.up + 0.0).tolist(),
            "up_source": placement.up_source,
            "metres_per_unit": placement.metres_per_unit,
            "scale_source": placement.scale_source,
            "floor": floor if placement.has_floor else None,
            "ceiling": None if ceiling_m is None else floor + ceiling_m / placement.metres_per_unit,
            "storeys": [*map(placement.height_in_file, placement.storeys)] * placement.has_floor,
            "outdoors": placement.outdoors,
            "objects": len(self.objects),
            "doubts": list(placement.warnings),
        }

    def __fspath__(self) -> str:
        return str(self.stored.path)


def is_mesh_scene(scene: StoredScene) -> bool:
    """Return whether it was read from a mesh, with the names of its nodes as labels."""
    return scene.format == "mesh" and UNLIT_DIGEST in scene.extra


def has_guessed_up(scene: StoredScene) -> bool:
    """Return whether the scene's up is still the doubtful one that `label` took."""
    return scene.up is not None and scene.extra.get(DOUBTED_UP) == np.round(scene.up, 3).tolist()


def distinct_floors(heights_m: Iterable[float]) -> Float64:
    """One height for each storey, [S], from the lowest up. Without any heights, there is one."""
    floors: list[float] = []
    for height in sorted(heights_m):
        if not floors or height - floors[-1] >= _LEAST_STOREY_M:
            floors.append(height)
    return np.array(floors or [0.0])


def storeys_at(heights_m: Float64, floors_m: Float64) -> Int64:
    """Return the index into `floors_m` of the storey that holds each height, [N].

    Give the centres of boxes, since a loose box reaches through the floor that it stands on.
    """
    return np.searchsorted(floors_m[1:], heights_m + _SUNK_M, side="right")


def scene_fingerprint(scene: StoredScene) -> str:
    """Digest what pictures and ids depend on. Labels and descriptions can change freely."""
    gaussians = scene.gaussians
    return fingerprint(
        *(gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities),
        scene.extra[UNLIT_DIGEST] if is_mesh_scene(scene) else gaussians.sh,
        str(gaussians.antialiased),
        scene.instances,
        str([node.id for node in scene.nodes]),
        np.array([node.box.corners() for node in scene.nodes if node.box]).ravel(),
    )


def pixels_fingerprint(scene: StoredScene) -> str:
    """Digest the Gaussians and which id each has: all that rendered frames and ids depend on."""
    owners = () if scene.instances is None else np.unique(scene.instances[scene.instances >= 0])
    ids = [scene.nodes[index].id for index in owners]
    return fingerprint(splat_fingerprint(scene), scene.instances, str(ids))


def splat_fingerprint(scene: StoredScene) -> str:
    """Digest the Gaussians alone."""
    return scene_fingerprint(replace(scene, nodes=(), instances=None))
