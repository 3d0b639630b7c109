"""Gaussians under an affine map, as a glTF node places them."""

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import normalized, rotations_from_quats
from scenebench.scene.gaussians import Gaussians


def placed(block: Gaussians, local_to_parent: Float64) -> Gaussians:
    """Map centres, shapes and view-dependent colour by a [4, 4] matrix. Bad rows stay bad."""
    from scipy.spatial.transform import Rotation

    linear = local_to_parent[:3, :3]
    left, stretches, right = np.linalg.svd(linear)
    turn = left @ right  # may mirror
    quats = normalized(block.quats).astype(np.float32)
    usable = np.asarray(np.isfinite(np.hstack([quats, block.scales])).all(axis=1))
    usable &= quats.any(axis=1) & (block.scales >= 0).all(axis=1)
    quats[~usable] = (1, 0, 0, 0)
    axes = rotations_from_quats(quats).astype(np.float64)
    if stretches[0] - stretches[2] <= 1e-6 * stretches[0]:
        axes, scales = turn @ axes, block.scales * stretches[0]
    else:
        sized = axes * np.where(usable[:, None], block.scales, 1)[:, None]
        axes, scales, _ = np.linalg.svd(linear @ sized)
    # An ellipsoid is its own mirror image through its centre.
    axes *= np.sign(np.linalg.det(axes))[:, None, None]
    quats = np.roll(Rotation.from_matrix(axes).as_quat(), 1, axis=1).astype(np.float32)
    quats[~usable] = np.nan
    return Gaussians(
        means=(block.means @ linear.T + local_to_parent[:3, 3]).astype(np.float32),
        quats=quats,
        scales=scales.astype(np.float32),
        opacities=block.opacities,
        sh=_sh_turn(turn, block.sh.shape[1]).astype(np.float32) @ block.sh,
    )


def _sh_turn(turn: Float64, terms: int) -> Float64:
    """[terms, terms]. Turning keeps a function within its degree, so the fit is exact."""
    directions = normalized(np.random.default_rng(0).normal(size=(64, 3)))
    after, before = _sh_basis(directions)[:, :terms], _sh_basis(directions @ turn)[:, :terms]
    return np.linalg.lstsq(after, before)[0].astype(np.float64)


def _sh_basis(directions: Float64) -> Float64:
    """[N, 16], in the order and with the signs of splat trainers, up to one common factor."""
    x, y, z = directions.T
    polynomials = (
        *(np.ones_like(x), -y, z, -x),
        *(x * y, -y * z, 3 * z * z - 1, -x * z, x * x - y * y),
        *(y * (y * y - 3 * x * x), x * y * z, y * (1 - 5 * z * z), z * (5 * z * z - 3)),
        *(x * (1 - 5 * z * z), z * (x * x - y * y), x * (3 * y * y - x * x)),
    )
    squares = (8, 24, 24, 24, 120, 120, 10, 120, 30, 35, 840, 21, 14, 21, 210, 35)
    return np.stack(polynomials, axis=1) * np.sqrt(squares)
