"""A Gaussian splat, ready to render."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from scenebench.core.geometry import Bool, Float32, Int64

SH_C0 = 0.28209479177387814
"""The constant spherical harmonic: base colour is `0.5 + SH_C0 * sh[:, 0]`."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Finite, activated values in the axes and units of the file that they came from."""

    means: Float32  # [N, 3]
    quats: Float32  # [N, 4], unit length, w x y z
    scales: Float32  # [N, 3], standard deviations
    opacities: Float32  # [N], 0 to 1
    sh: Float32  # [N, K, 3], K = 1, 4, 9 or 16
    antialiased: bool = False  # trained with gsplat's antialiased mode

    def __post_init__(self) -> None:
        count = len(self.means)
        shapes = (self.means.shape, self.quats.shape, self.scales.shape, self.opacities.shape)
        sh_shapes = [(count, terms, 3) for terms in (1, 4, 9, 16)]
        if shapes != ((count, 3), (count, 4), (count, 3), (count,)):
            raise ValueError(f"means, quats, scales and opacities have shapes {shapes}")
        if self.sh.shape not in sh_shapes:
            raise ValueError(f"sh has shape {self.sh.shape}, not one of {sh_shapes}")

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, rows: slice | Bool | Int64) -> Gaussians:
        return replace(
            self,
            means=self.means[rows],
            quats=self.quats[rows],
            scales=self.scales[rows],
            opacities=self.opacities[rows],
            sh=self.sh[rows],
        )

    @property
    def nbytes(self) -> int:
        arrays = (self.means, self.quats, self.scales, self.opacities, self.sh)
        return sum(array.nbytes for array in arrays)

    @property
    def sh_degree(self) -> int:
        return math.isqrt(self.sh.shape[1]) - 1

    def __repr__(self) -> str:
        return f"Gaussians({len(self):,} of SH degree {self.sh_degree})"
