"""Gaussians that cover triangles, or stand in for points, with no gaps between them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenebench.geometry.arrays import Float64, Int64
from scenebench.scene.gaussians import SH_C0, Gaussians

_BUDGET = 1_000_000  # Gaussians for a coarse mesh; a fine one gets at least one a face
_SPREAD = 0.7  # standard deviation over spacing: about 1% of light passes between four discs
_FLATNESS = 0.05
# Rasterizers leave out the Gaussian that would make a pixel wholly opaque, so 1 leaves specks.
_OPACITY = 0.99


@dataclass(frozen=True, eq=False)
class Discs:
    triangles: Int64  # [N], which triangle each lies on
    weights: Float64  # [N, 3], barycentric
    means: Float64  # [N, 3]
    quats: Float64  # [N, 4]
    scales: Float64  # [N, 3]

    def painted(self, colours: Float64) -> Gaussians:
        return _opaque(self.means, self.quats, self.scales, colours)


def spacing_for(batches: Iterable[Float64]) -> float:
    """The distance between discs that keeps all these triangles, [T, 3, 3], near the budget."""
    area = length = 0.0
    for triangles in batches:
        edges, doubled_areas = _measure(triangles)
        usable = np.isfinite(doubled_areas)
        area += doubled_areas[usable].sum() / 2
        length += edges[usable].max(axis=1).sum()
    # Slivers have no area to speak of, but still take discs all along their length.
    return max(np.sqrt(area / _BUDGET), length / _BUDGET, 1e-30)


def cover(triangles: Float64, spacing: float) -> Discs:
    """Cut each triangle into strips across its longest edge, and each strip into cells."""
    edges, doubled_areas = _measure(triangles)
    kept = np.flatnonzero(
        np.isfinite(doubled_areas) & (doubled_areas > 1e-9 * edges.max(axis=1) ** 2)
    )
    # Corners in the order: start and end of the longest edge, then the apex.
    order = (edges[kept].argmax(axis=1)[:, None] + np.arange(3)) % 3
    start, end, apex = triangles[kept[:, None], order].transpose(1, 0, 2)
    base = edges[kept].max(axis=1)
    height = doubled_areas[kept] / base
    along = (end - start) / base[:, None]
    foot = np.clip(np.einsum("ti,ti->t", apex - start, along) / base, 1e-9, 1 - 1e-9)
    normal = np.cross(along, apex - start) / height[:, None]
    frames = np.stack([along, np.cross(normal, along), normal], axis=2)

    strip_triangle, u, strip_share = _cut(base, spacing)
    rise = np.minimum(u / foot[strip_triangle], (1 - u) / (1 - foot[strip_triangle]))
    strip, v, cell_share = _cut(rise * height[strip_triangle], spacing)
    triangle = strip_triangle[strip]
    apex_weight = v * rise[strip]
    end_weight = u[strip] - apex_weight * foot[triangle]
    weights = np.empty((len(strip), 3))
    in_order = np.stack([1 - end_weight - apex_weight, end_weight, apex_weight], axis=1)
    np.put_along_axis(weights, order[triangle], in_order, axis=1)

    cells = np.stack(
        [base[triangle] * strip_share[strip], height[triangle] * rise[strip] * cell_share], axis=1
    )
    # A triangle that is a single cell fills only half of it.
    cells[(strip_share[strip] == 1) & (cell_share == 1)] *= np.sqrt(0.5)
    quats = (
        np.roll(Rotation.from_matrix(frames).as_quat(), 1, axis=1)
        if len(kept)
        else np.empty((0, 4))
    )
    return Discs(
        triangles=kept[triangle],
        weights=weights,
        means=np.einsum("nc,ncd->nd", weights, triangles[kept[triangle]]),
        quats=quats[triangle],
        scales=_SPREAD * np.c_[cells, _FLATNESS * cells.min(axis=1)],
    )


def balls_at(points: Float64, colours: Float64) -> Gaussians:
    """Round Gaussians as wide as the gaps to their neighbours. Lone points stay small."""
    finite = np.isfinite(points).all(axis=1)
    gaps = np.full(len(points), np.inf)
    if finite.any():
        gaps[finite] = KDTree(points[finite]).query(points[finite], k=[7])[0][:, 0]
    measured = gaps[np.isfinite(gaps) & (gaps > 0)]
    typical = np.median(measured) if len(measured) else 0.01
    # On an evenly sampled surface, the sixth neighbour is about 1.4 spacings away.
    radii = _SPREAD / 1.4 * np.clip(gaps, typical / 10, 4 * typical)
    unturned = np.tile([1.0, 0, 0, 0], (len(points), 1))
    return _opaque(points, unturned, radii[:, None].repeat(3, axis=1), colours)


def _measure(triangles: Float64) -> tuple[Float64, Float64]:
    """The length of the edge that leaves each corner, [T, 3], and twice the area, [T]."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    return np.linalg.norm(edges, axis=2), np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)


def _cut(lengths: Float64, spacing: float) -> tuple[Int64, Float64, Float64]:
    """Equal pieces: which length each is of, and its middle and its size as shares of that."""
    counts = np.maximum(np.rint(lengths / spacing), 1).astype(np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    return owners, (places + 0.5) / counts[owners], 1 / counts[owners]


def _opaque(means: Float64, quats: Float64, scales: Float64, colours: Float64) -> Gaussians:
    arrays = (means, quats, scales, np.full(len(means), _OPACITY), (colours[:, None] - 0.5) / SH_C0)
    means32, quats32, scales32, opacities, sh = (array.astype(np.float32) for array in arrays)
    return Gaussians(means32, quats32, scales32, opacities, sh)
