"""A furnished apartment from a seed, as a splat with exact labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenebench.geometry.arrays import Float64, Int32, Int64, UInt8
from scenebench.geometry.boxes import Box
from scenebench.geometry.directions import AXES
from scenebench.scene.gaussians import SH_C0, Gaussians
from scenebench.scene.nodes import NO_INSTANCE
from scenebench.scene.scene import StoredScene
from scenebench.synth.baking.splats import bake
from scenebench.synth.design import Design, design_apartment
from scenebench.synth.hierarchy import build_nodes
from scenebench.synth.modelling.surfaces import Surfaces, joined


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Float64  # [V, 3]
    faces: Int64  # [F, 3], anticlockwise seen from outside
    colors: UInt8  # [V, 3], lit
    instances: Int32  # [F], index into the scene's nodes, or NO_INSTANCE


@dataclass(frozen=True, eq=False)
class Apartment:
    """Metres, +Z up, the floor at z = 0."""

    scene: StoredScene
    doors: tuple[Box, ...]  # each doorway's opening: x along the wall, y through it
    _surfaces: Surfaces
    _quad_instances: Int32  # [Q]
    _gaussian_quads: Int64  # [N]

    def mesh(self) -> Mesh:
        """The triangles that the Gaussians lie on, coloured by the mean of those Gaussians."""
        surfaces, gaussians, quads = self._surfaces, self.scene.gaussians, self._gaussian_quads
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
        colors_8bit = np.rint(255 * colors.clip(0, 1)).astype(np.uint8).repeat(4, axis=0)
        return Mesh(vertices, faces[real], colors_8bit, self._quad_instances.repeat(2)[real])


def generate_apartment(seed: int = 0, rooms: int = 4) -> Apartment:
    """The same seed and number of rooms always give the same apartment."""
    return build_apartment(design_apartment(seed, rooms), f"apartment-{rooms}r-{seed}")


def build_apartment(design: Design, name: str) -> Apartment:
    """Bake a design into lit Gaussians and label them."""
    nodes, index_of = build_nodes(design)
    surfaces: list[Surfaces] = []
    splats, quad_instances, gaussian_quads = [], [], []
    for furnished in design.rooms:
        pieces = furnished.pieces
        parts = [furnished.shell, *(p.model.surfaces.transformed(p.model_to_world) for p in pieces)]
        owners = np.array([NO_INSTANCE, *(index_of[piece] for piece in pieces)], np.int32)
        quad_instances.append(owners.repeat([len(part) for part in parts]))
        lights = [light.transformed(p.model_to_world) for p in pieces for light in p.model.lights]
        earlier_quads = sum(map(len, surfaces))
        surfaces.append(joined(parts))
        furniture = quad_instances[-1] != NO_INSTANCE
        gaussians, quads = bake(furnished.room, surfaces[-1], furniture, lights)
        splats.append(gaussians)
        gaussian_quads.append(quads + earlier_quads)

    instances, quads = np.concatenate(quad_instances), np.concatenate(gaussian_quads)
    scene = StoredScene(
        name=name,
        path=Path(name),
        format="generated",
        gaussians=_concatenated(splats),
        up=AXES["+z"],
        metres_per_unit=1.0,
        scale_source="dataset",
        nodes=tuple(nodes),
        instances=instances[quads],
        extra={"dataset": "synth"},
    )
    return Apartment(scene, design.doors, joined(surfaces), instances, quads)


def _concatenated(splats: list[Gaussians]) -> Gaussians:
    names = ("means", "quats", "scales", "opacities", "sh")
    means, quats, scales, opacities, sh = (
        np.concatenate([getattr(splat, name) for splat in splats]) for name in names
    )
    return Gaussians(means, quats, scales, opacities, sh)
