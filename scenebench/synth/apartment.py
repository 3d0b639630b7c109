"""A furnished apartment from a seed, as a splat with exact labels."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scenebench.core.directions import AXES
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Box, Float64, Int32, Int64, UInt8
from scenebench.core.outputs import holds_text, locks_out, staged_folder
from scenebench.core.questions import TWIN_SUFFIX
from scenebench.core.scene import CREDITS, NO_INSTANCE, StoredScene, StoreyHeights
from scenebench.io.furniture.items import LibraryItem
from scenebench.io.scene_json import write_scene
from scenebench.spatial.surfels import joined_surfels
from scenebench.synth.baking.contacts import with_contacts
from scenebench.synth.baking.reflections import LitRoom, reflections
from scenebench.synth.baking.splats import bake
from scenebench.synth.building.stairs import Staircase
from scenebench.synth.hierarchy import Design, FurnishedRoom, build_nodes, design_apartment
from scenebench.synth.layout.space import Piece
from scenebench.synth.library.library import Library, open_library
from scenebench.synth.library.models import LibraryModel
from scenebench.synth.modelling.surfaces import MIRROR_GLASS, Surfaces, joined

_NO_QUAD = -1  # for a Gaussian of a library's model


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
        """The triangles of all that is drawn, coloured by the mean of the Gaussians on them."""
        surfaces, rows = self._surfaces, np.flatnonzero(self._gaussian_quads != _NO_QUAD)
        gaussians, quads = self.scene.gaussians[rows], self._gaussian_quads[rows]
        count = len(surfaces)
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
    seed: int = 0,
    rooms: int = 4,
    storeys: int = 1,
    *,
    twin: bool = False,
    library: Library | None = None,
) -> Apartment:
    """Generate a furnished home. The same arguments always give the same one.

    With several storeys, the rooms are shared out among them, and each has a stair hall besides.
    Its `twin` has about half of its loose things moved, swapped or replaced.
    """
    name = f"apartment-{rooms}r-{seed}" if storeys == 1 else f"house-{storeys}s-{rooms}r-{seed}"
    design = design_apartment(seed, rooms, storeys, twin=twin, library=library)
    return build_apartment(design, "furnished-" * bool(library) + name + TWIN_SUFFIX * twin)


def build_apartment(design: Design, name: str) -> Apartment:
    """Bake a design into lit Gaussians and label them."""
    nodes, index_of = build_nodes(design)
    baked = [_baked(furnished, index_of) for furnished in design.rooms]
    lit = [each.lit for each in baked]
    first_quads = np.cumsum([0, *(len(each.surfaces) for each in baked[:-1])])
    quads = np.concatenate(
        [
            b.quads + first * (b.quads != _NO_QUAD)
            for b, first in zip(baked, first_quads, strict=True)
        ]
    )
    levels = tuple(
        sorted({StoreyHeights(each.room.floor_z, each.room.height) for each in design.rooms})
    )
    instances = np.concatenate([each.instances for each in baked])
    parts = [(each.room.floor_z, each.surfels) for each in lit]
    for floor_z, _ in levels:
        if shown := reflections([each for each in lit if each.room.floor_z == floor_z]):
            parts.append((floor_z, shown))
    surfels = joined_surfels(
        [replace(part, points=part.points + np.array([0, 0, z], "f4")) for z, part in parts]
    )
    # A mesh has slivers, which the classic mode would draw as dashes a pixel wide.
    has_meshes = bool((quads == _NO_QUAD).any())
    scene = StoredScene(
        name=name,
        path=Path(name),
        format="generated",
        gaussians=replace(surfels.gaussians(), antialiased=has_meshes),
        up=AXES["+z"],
        metres_per_unit=1.0,
        scale_source="dataset",
        nodes=tuple(nodes),
        instances=np.pad(instances, (0, len(surfels) - len(quads)), constant_values=NO_INSTANCE),
        extra={"dataset": "synth"}
        | _credits(design)
        | (_house_fields(levels, design.stairs) if design.stairs else {}),
    )
    surfaces = joined([each.surfaces for each in baked])
    of_quads = np.concatenate([each.quad_instances for each in baked])
    return Apartment(scene, design.doors, levels, design.stairs, surfaces, of_quads, quads)


class _BakedRoom(NamedTuple):
    lit: LitRoom
    instances: Int32  # [N], each surfel's node
    quads: Int64  # [N], each surfel's quad, or _NO_QUAD
    surfaces: Surfaces
    quad_instances: Int32  # [Q]


def _baked(furnished: FurnishedRoom, index_of: dict[Piece, int]) -> _BakedRoom:
    room = furnished.room
    drawn = [piece for piece in furnished.pieces if not piece.model.covering]
    meshes = {
        p: p.model.covering.transformed(p.model_to_world)
        for p in furnished.pieces
        if p.model.covering
    }
    built_in = [part for part in (furnished.shell, furnished.joinery) if part]
    parts = [*built_in, *(p.model.surfaces.transformed(p.model_to_world) for p in drawn)]
    lights = [light.transformed(p.model_to_world) for p in drawn for light in p.model.lights]
    surfaces = joined(parts)
    casts_shadows = np.arange(len(surfaces)) >= len(furnished.shell)
    surfels, quads = bake(room, surfaces, casts_shadows, lights, list(meshes.values()))

    pieces = [*drawn, *meshes]
    of_quads = np.arange(-len(built_in), len(drawn)).clip(-1).repeat(list(map(len, parts)))
    of_meshes = np.arange(len(drawn), len(pieces)).repeat([len(m.gloss) for m in meshes.values()])
    owners, quads = (
        np.append(of_quads[quads], of_meshes),
        np.append(quads, 0 * of_meshes + _NO_QUAD),
    )
    if meshes:
        surfels, source = with_contacts(surfels, owners, pieces)
        owners, quads = owners[source], quads[source]
    nodes = np.array([*map(index_of.__getitem__, pieces), NO_INSTANCE], np.int32)
    glasses = [p.model.glass.transformed(p.model_to_world) for p in drawn if p.model.glass]
    lit = LitRoom(room, surfels, ~surfaces.two_sided[quads] & (quads != _NO_QUAD), glasses)
    if room.floor_z:
        surfaces = surfaces.transformed(room.room_to_world)
    return _BakedRoom(lit, nodes[owners], quads, surfaces, nodes[of_quads])


def _credits(design: Design) -> dict[str, Any]:
    """Return the fields of scene.json that say whose models it holds."""
    objects: dict[LibraryItem, list[str]] = defaultdict(list)
    for piece in (piece for room in design.rooms for piece in room.pieces):
        if isinstance(piece.model, LibraryModel):
            objects[piece.model.item].append(str(piece.number))
    credits = [
        {
            "model": i.name,
            "creator": i.creator,
            "licence": i.licence,
            "source": i.source,
            "objects": ids,
        }
        for i, ids in objects.items()
    ]
    return {"dataset": "synth-furnished", CREDITS: credits} if credits else {}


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
    furniture: Path | str | Library | None = None,
    overwrite: bool = False,
) -> StoredScene:
    """Write `scene.ply`, `scene.json` and `instances.npy`. The same seed gives the same bytes.

    With `twin`, it is the home's twin. Write that to NAME-twin, beside the home's own NAME, and
    their tours take the same route. `furniture` is a folder of .sh3f files, or of meshes and a CSV.
    """
    library = furniture or None
    if isinstance(library, Path | str):
        library = open_library(Path(library))
    scene = generate_apartment(seed, rooms, storeys, twin=twin, library=library).scene
    is_generated = holds_text(Path(out, "scene.json"), '"dataset": "synth')
    with staged_folder(Path(out), overwrite=overwrite, is_ours=lambda _: is_generated) as folder:
        write_scene(folder, scene)
    return replace(scene, path=Path(out))
