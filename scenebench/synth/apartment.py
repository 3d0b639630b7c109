"""A furnished apartment from a seed, as a splat with exact labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.core.directions import AXES
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Box, Float64, Int32, Int64, UInt8
from scenebench.core.outputs import holds_text, locks_out, staged_folder
from scenebench.core.questions import TWIN_SUFFIX
from scenebench.core.scene import NO_INSTANCE, StoredScene, StoreyHeights
from scenebench.io.scene_json import write_scene
from scenebench.spatial.surfels import joined_surfels
from scenebench.synth.baking.reflections import LitRoom, reflections
from scenebench.synth.baking.splats import bake
from scenebench.synth.building.stairs import Staircase
from scenebench.synth.hierarchy import Design, FurnishedRoom, build_nodes, design_apartment
from scenebench.synth.layout.space import Piece
from scenebench.synth.modelling.surfaces import MIRROR_GLASS, Surfaces, joined


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Float64  # [V, 3]
    faces: Int64  # [F, 3], anticlockwise seen from outside
    colors: UInt8  # [V, 3], lit
    instances: Int32  # [F], index into the scene's nodes, or NO_INSTANCE


@dataclass(frozen=True, eq=False)
class Apartment:
    """A generated home, in metres with +Z up and the lowest floor at z = 0."""

    scene: StoredScene
    doors: tuple[Box, ...]  # each doorway's opening: x along the wall, y through it
    levels: tuple[StoreyHeights, ...]  # each storey, from the lowest up
    stairs: tuple[Staircase, ...]  # from each storey to the next
    _surfaces: Surfaces
    _quad_instances: Int32  # [Q]
    _gaussian_quads: Int64  # [N], less the reflections

    @property
    def real_rows(self) -> slice:
        """The Gaussians of the home itself. What its mirrors show comes after them."""
        return slice(len(self._gaussian_quads))

    def mesh(self) -> Mesh:
        """The triangles that the Gaussians lie on, coloured by the mean of those Gaussians."""
        surfaces, quads = self._surfaces, self._gaussian_quads
        gaussians, count = self.scene.gaussians[self.real_rows], len(surfaces)
        areas = gaussians.scales[:, 0] * gaussians.scales[:, 1]
        lit = 0.5 + SH_C0 * gaussians.sh[:, 0]
        sums = np.stack([np.bincount(quads, areas * channel, count) for channel in lit.T], axis=1)
        totals = np.bincount(quads, areas, count)[:, None]
        colors = np.array([paint.base for paint in surfaces.paints])[surfaces.paint]
        np.divide(sums, totals, out=colors, where=totals > 0)  # hidden quads stay unlit
        vertices = surfaces.corners.reshape(-1, 3)
        faces = (4 * np.arange(count)[:, None] + (0, 2, 3, 0, 3, 1)).reshape(-1, 3)
        first, second, third = vertices[faces.T]
        real = np.linalg.norm(np.cross(second - first, third - first), axis=1) > 1e-12
        real &= np.array([p is not MIRROR_GLASS for p in surfaces.paints])[surfaces.paint].repeat(2)
        colors_8bit = np.rint(255 * colors.clip(0, 1)).astype(np.uint8).repeat(4, axis=0)
        return Mesh(vertices, faces[real], colors_8bit, self._quad_instances.repeat(2)[real])


def generate_apartment(
    seed: int = 0, rooms: int = 4, storeys: int = 1, *, twin: bool = False
) -> Apartment:
    """Generate a furnished home. The same arguments always give the same one.

    With several storeys, the rooms are shared out among them, and each has a stair hall besides.
    Its `twin` has about half of its loose things moved, swapped or replaced.
    """
    name = f"apartment-{rooms}r-{seed}" if storeys == 1 else f"house-{storeys}s-{rooms}r-{seed}"
    return build_apartment(
        design_apartment(seed, rooms, storeys, twin=twin), name + TWIN_SUFFIX * twin
    )


def build_apartment(design: Design, name: str) -> Apartment:
    """Bake a design into lit Gaussians and label them."""
    nodes, index_of = build_nodes(design)
    surfaces: list[Surfaces] = []
    lit, quad_instances, gaussian_quads = [], [], []
    for furnished in design.rooms:
        room_surfaces, owners, lit_room, quads = _baked(furnished, index_of)
        gaussian_quads.append(quads + sum(map(len, surfaces)))
        surfaces.append(room_surfaces)
        quad_instances.append(owners)
        lit.append(lit_room)

    levels = tuple(
        sorted({StoreyHeights(each.room.floor_z, each.room.height) for each in design.rooms})
    )
    instances, quads = np.concatenate(quad_instances), np.concatenate(gaussian_quads)
    parts = [(each.room.floor_z, each.surfels) for each in lit]
    for floor_z, _ in levels:
        if shown := reflections([each for each in lit if each.room.floor_z == floor_z]):
            parts.append((floor_z, shown))
    surfels = joined_surfels(
        [replace(part, points=part.points + np.array([0, 0, z], "f4")) for z, part in parts]
    )
    scene = StoredScene(
        name=name,
        path=Path(name),
        format="generated",
        gaussians=surfels.gaussians(),
        up=AXES["+z"],
        metres_per_unit=1.0,
        scale_source="dataset",
        nodes=tuple(nodes),
        instances=np.pad(
            instances[quads], (0, len(surfels) - len(quads)), constant_values=NO_INSTANCE
        ),
        extra={"dataset": "synth"}
        | (_house_fields(levels, design.stairs) if design.stairs else {}),
    )
    return Apartment(scene, design.doors, levels, design.stairs, joined(surfaces), instances, quads)


def _baked(
    furnished: FurnishedRoom, index_of: dict[Piece, int]
) -> tuple[Surfaces, Int32, LitRoom, Int64]:
    """Bake one room. Returns its quads, their nodes, its surfels and their quads."""
    room, pieces = furnished.room, furnished.pieces
    built_in = [part for part in (furnished.shell, furnished.joinery) if part]
    parts = [*built_in, *(p.model.surfaces.transformed(p.model_to_world) for p in pieces)]
    owners = np.array([NO_INSTANCE] * len(built_in) + [index_of[p] for p in pieces], np.int32)
    lights = [light.transformed(p.model_to_world) for p in pieces for light in p.model.lights]
    surfaces = joined(parts)
    casts_shadows = np.arange(len(surfaces)) >= len(furnished.shell)
    surfels, quads = bake(room, surfaces, casts_shadows, lights)
    glasses = [p.model.glass.transformed(p.model_to_world) for p in pieces if p.model.glass]
    lit = LitRoom(room, surfels, ~surfaces.two_sided[quads], glasses)
    if room.floor_z:
        surfaces = surfaces.transformed(room.room_to_world)
    return surfaces, owners.repeat([len(part) for part in parts]), lit, quads


def _house_fields(
    levels: tuple[StoreyHeights, ...], stairs: tuple[Staircase, ...]
) -> dict[str, Any]:
    """Return the truth about storeys and stairs, for scene.json."""
    return {
        "storeys": [{"floor": level.floor_m} for level in levels],
        "stairs": [
            {
                "kind": each.kind,
                "width": each.width,
                "riser": round(each.riser, 4),
                "going": each.going,
                "well": each.well.round(4).tolist(),
                "path": each.path.round(4).tolist(),
            }
            for each in stairs
        ],
    }


@locks_out()
def synth(
    out: Path | str,
    *,
    seed: int = 0,
    rooms: int = 4,
    storeys: int = 1,
    twin: bool = False,
    overwrite: bool = False,
) -> StoredScene:
    """Write `scene.ply`, `scene.json` and `instances.npy`. The same seed gives the same bytes.

    With `twin`, it is the home's twin. Write that to NAME-twin, beside the home's own NAME, and
    their tours take the same route.
    """
    scene = generate_apartment(seed, rooms, storeys, twin=twin).scene
    is_generated = holds_text(Path(out, "scene.json"), '"dataset": "synth"')
    with staged_folder(Path(out), overwrite=overwrite, is_ours=lambda _: is_generated) as folder:
        write_scene(folder, scene)
    return replace(scene, path=Path(out))
