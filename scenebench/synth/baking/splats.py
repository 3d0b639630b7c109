"""Turn one room's surfaces into surfels with their lighting baked in."""

from collections.abc import Sequence

import numpy as np

from scenebench.core.geometry import Bool, Float32, Int64, dots, lengths, units
from scenebench.spatial.lighting import Light, Occluders, Samples, lit_colors
from scenebench.spatial.surfels import Surfels, joined_surfels
from scenebench.synth.baking.cells import (
    CellField,
    Cells,
    Solids,
    graded_cells,
    painted_cells,
    trimmed_at_contacts,
)
from scenebench.synth.baking.sun import sun_share
from scenebench.synth.building.room import WALL_M, Room
from scenebench.synth.modelling.model import Covering
from scenebench.synth.modelling.surfaces import MIRROR_GLASS, NO_SOLID, Surfaces

_CREVICE_M = 0.03
_CORNER_M = 0.45
_SUNLIT_CELL_M = 0.035
_UNSEEN_GAP_M = 0.045
_UNSEEN_UNDERSIDE_M = 0.25


def bake(
    room: Room,
    surfaces: Surfaces,
    furniture: Bool,
    lights: Sequence[Light],
    meshes: Sequence[Covering],
) -> tuple[Surfels, Int64]:
    """Return a room's lit surfels, with those of `meshes` last, and the quad of each of the rest.

    The meshes and `furniture`, [Q], cast the shadows.
    """
    positions, solids = CellField(surfaces.corners), Solids(surfaces)
    cells = graded_cells(surfaces)
    one_sided = (furniture & ~surfaces.two_sided)[cells.quad]
    is_glass = np.array([paint is MIRROR_GLASS for paint in surfaces.paints])[surfaces.paint]
    unseen = _unseen(room, positions.at(cells), one_sided) | is_glass[cells.quad]
    cells = cells[np.flatnonzero(~unseen)]
    cells = trimmed_at_contacts(cells, surfaces, solids)
    cells = _finer_in_the_sun(cells, positions, room)
    cells, colors = painted_cells(cells, surfaces)

    quad = cells.quad
    points, along_u, along_v = positions.at(cells)
    normals = units(CellField(surfaces.normals).at(cells)[0])
    inwards = np.array([*room.middle, room.height], np.float32) - points
    normals[surfaces.two_sided[quad] & (dots(normals, inwards) < 0)] *= -1
    finishes = np.array([(p.gloss, p.glow, p.speckle) for p in surfaces.paints], np.float32)
    gloss, glow, speckle = finishes.T[:, surfaces.paint[quad]]
    colors *= (1 + speckle * np.random.default_rng(0).uniform(-1, 1, len(quad)))[:, None]
    surfels = joined_surfels(
        [
            Surfels(points, along_u, along_v, np.insert(colors, 3, 1, 1)),
            *(m.surfels for m in meshes),
        ]
    )
    points, areas, more = surfels.points, surfels.areas(), (0, len(surfels) - len(quad))
    normals = np.concatenate([normals, units(areas[len(quad) :])])
    gloss, glow = np.concatenate([gloss, *(m.gloss for m in meshes)]), np.pad(glow, more)
    own = np.pad(surfaces.solid[quad], more, constant_values=NO_SOLID)
    _, gap = solids.nearest(points + _CREVICE_M * normals, own, _CREVICE_M)
    in_crevice = 1 - 0.4 * np.minimum(1 - gap / _CREVICE_M, 1) ** 1.5
    in_corner = 1 - room.depth_inside(points + _CORNER_M * normals) / _CORNER_M
    openness = in_crevice * (1 - 0.33 * np.clip(in_corner, 0, 1) ** 2)
    openness *= np.concatenate([np.ones(len(quad), np.float32), *(m.openness for m in meshes)])
    samples = Samples(
        points,
        normals,
        lengths(areas),
        surfels.colors[:, :3],
        gloss,
        glow,
        sun_share(room, points),
        openness,
    )
    casts = np.pad(furniture[quad], more, constant_values=True) & (glow == 0)
    casts &= surfels.colors[:, 3] == 1
    surfels.colors[:, :3] = lit_colors(
        samples, Occluders(points[casts], areas[casts]), lights, room.to_sun.astype(np.float32)
    )
    return surfels, quad


def _unseen(room: Room, frames: tuple[Float32, Float32, Float32], one_sided: Bool) -> Bool:
    """Return the faces that look straight at a close wall or floor, or lie beyond the walls."""
    points, along_u, along_v = frames
    normals = units(np.cross(along_u, along_v))
    depth = room.distance_to_walls(points)
    ahead = room.distance_to_walls(points + _UNSEEN_GAP_M * normals)
    at_wall = (depth > -0.001) & (ahead < 0) & (depth - ahead > 0.95 * _UNSEEN_GAP_M)
    at_floor = (normals[:, 2] < -0.95) & (points[:, 2] < _UNSEEN_UNDERSIDE_M)
    return one_sided & (at_wall | at_floor) | (depth < 0.005 - WALL_M)


def _finer_in_the_sun(cells: Cells, positions: CellField, room: Room) -> Cells:
    """Halve wide cells in sunlight, which has sharper edges than any other light."""
    points, *sides = positions.at(cells)
    wide = np.stack([lengths(side) > _SUNLIT_CELL_M for side in sides], axis=1)
    return cells.halved(wide & (sun_share(room, points) > 0)[:, None])[0]
