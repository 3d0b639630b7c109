"""The shapes that everything is made of. Each stands on the origin with its front towards -y."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.geometry import Float64, Similarity, normalized
from scenebench.synth.modelling.surfaces import NO_SOLID, Paint, Solid, Surfaces

SHARP_CELL_M = 0.005
"""Cells shrink to this at a sharp edge, which is what keeps outlines crisp."""
WIDEST_CELL_M = 0.055
"""Wider Gaussians smear across the picture when a camera passes 0.2 m from them."""

_CREASE_RAD = 0.7

# Each face's u and v directions. The front comes first.
_FACE_AXES = np.array(
    [
        [(1, 0, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, 0, 1)],
        [(0, 1, 0), (0, 0, 1)],
        [(0, -1, 0), (0, 0, 1)],
        [(1, 0, 0), (0, 1, 0)],
        [(1, 0, 0), (0, -1, 0)],
    ],
    np.float64,
)


def _quads(grid: Float64) -> Float64:
    """Return the corners, [Q, 2, 2, D], of the cells of a grid, [U, V, D]."""
    quads = np.empty((grid.shape[0] - 1, grid.shape[1] - 1, 2, 2, grid.shape[2]))
    quads[:, :, 0, 0], quads[:, :, 0, 1] = grid[:-1, :-1], grid[:-1, 1:]
    quads[:, :, 1, 0], quads[:, :, 1, 1] = grid[1:, :-1], grid[1:, 1:]
    return quads.reshape(-1, 2, 2, grid.shape[2])


def _pairs(along_u: ArrayLike, along_v: ArrayLike) -> Float64:
    """Return every pair of a value from each, [U, V, 2]."""
    u, v = np.asarray(along_u), np.asarray(along_v)
    pairs = np.empty((len(u), len(v), 2))
    pairs[..., 0], pairs[..., 1] = u[:, None], v
    return pairs


def _uv_ranges(along_u: ArrayLike, along_v: ArrayLike) -> Float64:
    pairs = _pairs(along_u, along_v)
    return np.stack([pairs[:-1, :-1], pairs[1:, 1:]], axis=2).reshape(-1, 2, 2)


def _painted(
    paint: Paint,
    corners: Float64,
    normals: Float64,
    uv: Float64,
    edge_cell_m: Float64,
    widest_cell_m: ArrayLike,
    solid: Solid | None = None,
    two_sided: bool = False,
) -> Surfaces:
    count = len(corners)
    return Surfaces(
        corners,
        normals,
        uv,
        edge_cell_m,
        widest_cell_m=np.full(count, widest_cell_m),
        two_sided=np.full(count, two_sided),
        paint=np.zeros(count, np.int64),
        solid=np.full(count, 0 if solid else NO_SOLID),
        paints=(paint,),
        solids=(solid,) if solid else (),
    )


@cache
def _box_template(steps: int) -> tuple[Float64, Float64, Float64, Float64, Float64]:
    """For each quad of a rounded box: its corners' octants and normals, and its face's axes
    with the side and the angle at which it starts and ends along them."""
    arc = np.linspace(0, np.pi / 4, steps + 1)
    angles, sides = np.r_[-arc[::-1], arc], np.repeat([-1.0, 1.0], steps + 1)
    octants, normals = [], []
    for axes in _FACE_AXES:
        outwards = np.cross(*axes)
        octants.append(_quads(outwards + _pairs(sides, sides) @ axes))
        normals.append(_quads(normalized(outwards + np.tan(_pairs(angles, angles)) @ axes)))
    return (
        np.concatenate(octants),
        np.concatenate(normals),
        np.abs(_FACE_AXES).repeat(len(octants[0]), axis=0),
        np.tile(_uv_ranges(sides, sides), (6, 1, 1)),
        np.tile(_uv_ranges(angles, angles), (6, 1, 1)),
    )


def box(paint: Paint, size: ArrayLike, rounding: float = 0, front: Paint | None = None) -> Surfaces:
    """Return a box with rounded edges. The paint `front` is stretched once over its front."""
    half = np.asarray(size, np.float64) / 2
    rounding = min(rounding, 0.98 * half.min())
    steps = 0 if rounding == 0 else 1 if rounding < 0.03 else 2
    octants, normals, axes, sides, angles = _box_template(steps)
    centre = np.array([0, 0, half[2]])
    face_half = axes @ half  # [Q, 2]
    uv = sides * (face_half[:, None] - rounding) + angles * rounding
    # Splats sort by their centres, so cells much wider than the part is thick let its back show.
    thickness = 2 * (half.sum() - face_half.sum(axis=1))
    surfaces = _painted(
        paint,
        octants * (half - rounding) + normals * rounding + centre,
        normals,
        uv,
        np.full((len(uv), 2), max(_sharp_cell(2 * half.max()), 0.9 * rounding / max(steps, 1))),
        np.where(
            face_half.min(axis=1) < 0.06, WIDEST_CELL_M, np.clip(2 * thickness, 0.04, WIDEST_CELL_M)
        ),
        Solid(Similarity(translation=centre), half, rounding),
    )
    if front is None:
        return surfaces
    in_front = slice(len(uv) // 6)
    uv[in_front] = 0.5 + uv[in_front] / (2 * face_half[in_front, None])
    surfaces.paint[in_front] = 1
    # A picture differs so much from the back that the least of that would show.
    surfaces.widest_cell_m[: len(uv) // 3] = np.clip(1.9 * half[1], 0.018, 0.05)
    return replace(surfaces, paints=(paint, front))


def _sharp_cell(size_m: float) -> float:
    """Return the width of edge cells. Small things are seen from closer, and get finer ones."""
    return SHARP_CELL_M if size_m > 0.35 else 0.7 * SHARP_CELL_M


def _sides(radius: float) -> int:
    """Return how many corners make a circle of this size look round."""
    return 4 * min(max(round(15 * math.sqrt(radius) + 0.3), 2), 12)


def lathe(
    paint: Paint, profile: Sequence[tuple[float, float]], oval: float = 1, shell: bool = False
) -> Surfaces:
    """Spin (radius, z) points, given from the bottom outwards and up, about the z axis.

    `oval` stretches it along y. A `shell` is one thin sheet, seen from both sides.
    """
    points = np.array(profile, np.float64)
    widest = points[:, 0].max()
    sides = _sides(widest)
    turn = np.linspace(0, 2 * np.pi, sides + 1)
    spokes = np.stack([np.cos(turn), np.sin(turn)], axis=-1)

    def spun(pairs: Float64, stretch: float) -> Float64:
        grid = np.empty((sides + 1, len(pairs), 3))
        grid[..., :2] = (spokes * (1, stretch))[:, None] * pairs[:, :1]
        grid[..., 2] = pairs[:, 1]
        return grid

    steps = np.diff(points, axis=0)
    lengths = np.hypot(*steps.T)
    flat = steps[:, ::-1] * (1, -1) / lengths[:, None]
    bends = np.arccos(np.clip((flat[1:] * flat[:-1]).sum(axis=1), -1, 1))
    smooth = (bends < _CREASE_RAD)[:, None]
    starts, ends = flat.copy(), flat.copy()
    starts[1:] += smooth * flat[:-1]
    ends[:-1] += smooth * flat[1:]
    normals = np.stack(
        [_quads(spun(np.r_[at, at[:1]], 1 / oval))[:, :, 0] for at in (starts, ends)], axis=2
    )
    # A flat cell sticks out of a curve, so it is the narrower the more the surface bends.
    sharp = _sharp_cell(2 * widest)
    at_joints = sharp / np.maximum(np.r_[1, bends, 1], 0.05)
    along = np.maximum(np.minimum(at_joints[1:], at_joints[:-1]), sharp)
    around = sharp * sides / np.pi
    low, high = points[:, 1].min(), points[:, 1].max()
    core = points[points[:, 0] > 0, 0].min() * min(oval, 1)
    middle = Similarity(translation=np.array([0, 0, (low + high) / 2]))
    filled = not shell and steps[:, 1].min() >= 0 and high > low
    return _painted(
        paint,
        _quads(spun(points, oval)),
        normalized(normals),
        _uv_ranges(turn * widest, np.r_[0, lengths.cumsum()]),
        _pairs(np.full(sides, around), along).reshape(-1, 2),
        np.clip(2 * (high - low), 0.035, 0.045),
        Solid(middle, np.array([core, core, (high - low) / 2]), cylinder=True) if filled else None,
        shell,
    )


def sheet(paint: Paint, points: Float64, two_sided: bool = True) -> Surfaces:
    """Return a smooth surface through a grid of points, [U, V, 3]."""
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    middles = points[:, points.shape[1] // 2], points[points.shape[0] // 2]
    lengths = [np.linalg.norm(np.diff(line, axis=0), axis=1) for line in middles]
    edges = [np.full(len(steps), WIDEST_CELL_M) for steps in lengths]
    for edge in edges:
        edge[[0, -1]] = 1.4 * SHARP_CELL_M
    return _painted(
        paint,
        _quads(points),
        _quads(normals),
        _uv_ranges(*(np.r_[0, steps.cumsum()] for steps in lengths)),
        _pairs(*edges).reshape(-1, 2),
        WIDEST_CELL_M,
        two_sided=two_sided,
    )


def rectangle(paint: Paint, origin: ArrayLike, axes: ArrayLike, extent: ArrayLike) -> Surfaces:
    """Return the piece `extent`, [[u0, v0], [u1, v1]], of a plane with unit `axes`, [2, 3].

    Pieces of one plane continue each other's texture.
    """
    uv, (along_u, along_v) = np.asarray(extent, np.float64), np.asarray(axes, np.float64)
    corners = _quads(np.asarray(origin) + _pairs(*uv.T) @ np.stack([along_u, along_v]))
    normals = np.tile(np.cross(along_u, along_v), (1, 2, 2, 1))
    edges = np.full((1, 2), 1.4 * SHARP_CELL_M)
    return _painted(paint, corners, normals, uv[None], edges, WIDEST_CELL_M)


def disc(paint: Paint, radius: float) -> Surfaces:
    """A level circle round the origin, cut into strips so that a texture runs straight over it."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, _sides(radius) // 2 + 1)
    halves, ys = radius * np.cos(angles), radius * np.sin(angles)
    corners = _quads(np.stack([np.c_[side * halves, ys, 0 * ys] for side in (-1, 1)]))
    middles = (halves[1:] + halves[:-1]) / 2
    uv = np.stack([np.c_[-middles, ys[:-1]], np.c_[middles, ys[1:]]], axis=1)
    if paint.texture and not paint.texture.repeat_m:
        uv = 0.5 + uv / (2 * radius)
    # The strips at either end meet the rim at a slant, so they are narrow throughout.
    widest = np.maximum(0.6 * WIDEST_CELL_M * middles / radius, 2 * SHARP_CELL_M)
    edges = np.c_[np.full(len(uv), SHARP_CELL_M), widest]
    return _painted(paint, corners, np.tile([0, 0, 1.0], (len(uv), 2, 2, 1)), uv, edges, widest)
