"""The specification of every back end: gsplat's maths, one Gaussian at a time, in float64."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float64, Int32, Int64, normalized, rotations_from_quats
from scenebench.core.scene import NO_INSTANCE
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import NEAR

MIN_ALPHA = 1 / 255
MAX_ALPHA = 0.999
MIN_TRANSMITTANCE = 1e-4
BLUR_PX2 = 0.3
FRUSTUM_MARGIN = 0.15  # of the image's size

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Splats:
    """Gaussians on an image, front to back."""

    rows: Int64  # [M], into the scene's arrays
    centres: Float64  # [M, 2], pixels
    covariances: Float64  # [M, 2, 2], with the blur
    opacities: Float64  # [M]
    depths: Float64  # [M]


def project_gaussians(gaussians: Gaussians, camera: Cameras, near: float = NEAR) -> Splats:
    """Project through the first of `camera`'s views."""
    rotation, translation = camera.world_to_camera[0, :3, :3], camera.world_to_camera[0, :3, 3]
    focal, principal = camera.K[0].diagonal()[:2], camera.K[0, :2, 2]
    size = np.array([camera.width, camera.height])
    points = gaussians.means @ rotation.T + translation
    rows = np.argsort(points[:, 2].astype(np.float32), kind="stable")
    rows = rows[points[rows, 2] >= near]
    depths = points[rows, 2]
    slopes = points[rows, :2] / depths[:, None]

    margin = FRUSTUM_MARGIN * size
    held = np.clip(slopes, (-principal - margin) / focal, (size - principal + margin) / focal)
    jacobians = np.concatenate([np.tile(np.eye(2), (len(rows), 1, 1)), -held[..., None]], axis=2)
    jacobians *= focal[:, None] / depths[:, None, None]
    axes = rotations_from_quats(gaussians.quats[rows]) * gaussians.scales[rows, None, :]
    on_image = jacobians @ rotation @ axes
    sharp = on_image @ on_image.transpose(0, 2, 1)
    blurred = sharp + BLUR_PX2 * np.eye(2)

    opacities = gaussians.opacities[rows].astype(np.float64)
    if gaussians.antialiased:
        opacities *= np.sqrt(np.maximum(np.linalg.det(sharp) / np.linalg.det(blurred), 0))
    return Splats(rows, slopes * focal + principal, blurred, opacities, depths)


def colours(sh: Float64, directions: Float64) -> Float64:
    """Return the colours, [M, 3], of SH coefficients, [M, K, 3], seen along these directions."""
    x, y, z = normalized(directions).T
    basis = [
        np.full_like(x, SH_C0),
        *(-0.48860251 * y, 0.48860251 * z, -0.48860251 * x),
        *(1.09254843 * x * y, -1.09254843 * y * z, 0.31539157 * (3 * z * z - 1)),
        *(-1.09254843 * x * z, 0.54627422 * (x * x - y * y)),
        *(-0.59004359 * y * (3 * x * x - y * y), 2.89061144 * x * y * z),
        *(-0.45704580 * y * (5 * z * z - 1), 0.37317633 * z * (5 * z * z - 3)),
        *(-0.45704580 * x * (5 * z * z - 1), 1.44530572 * z * (x * x - y * y)),
        -0.59004359 * x * (x * x - 3 * y * y),
    ]
    return np.maximum(np.einsum("km,mkc->mc", basis[: sh.shape[1]], sh) + 0.5, 0)


def weights(splats: Splats, width: int, height: int) -> Iterator[tuple[int, Window, Float64]]:
    """Yield, front to back, a splat's index, a window of the image and its share of each pixel."""
    transmittance = np.ones((height, width))  # 0 once a pixel is finished
    sigmas2 = 2 * np.log(np.maximum(splats.opacities / MIN_ALPHA, 1))
    reach = np.sqrt(sigmas2[:, None] * splats.covariances.diagonal(axis1=1, axis2=2))
    low = np.clip(np.floor(splats.centres - reach), 0, [width, height]).astype(int)
    high = np.clip(np.ceil(splats.centres + reach), 0, [width, height]).astype(int)
    conics = np.linalg.inv(splats.covariances)
    for index in np.flatnonzero((low < high).all(axis=1)).tolist():
        (left, top), (right, bottom) = low[index], high[index]
        window = np.s_[top:bottom, left:right]
        before = transmittance[window]
        if not before.any():
            continue
        dx = np.arange(left, right) + 0.5 - splats.centres[index, 0]
        dy = np.arange(top, bottom)[:, None] + 0.5 - splats.centres[index, 1]
        (a, b), (_, c) = conics[index]
        sigma = (a * dx * dx + c * dy * dy) / 2 + b * dx * dy
        alpha = np.minimum(splats.opacities[index] * np.exp(-sigma), MAX_ALPHA)
        alpha[alpha < MIN_ALPHA] = 0
        after = before * (1 - alpha)
        goes_on = after > MIN_TRANSMITTANCE  # the splat that finishes a pixel is left out
        yield index, window, before * alpha * goes_on
        transmittance[window] = after * goes_on


def majority(splats: Splats, instances: Int32, width: int, height: int) -> Int32:
    """Return for each pixel the instance that supplies over half of it, or NO_INSTANCE."""
    shares: dict[int, list[tuple[Window, Float64]]] = {}
    for index, window, weight in weights(splats, width, height):
        shares.setdefault(int(instances[splats.rows[index]]), []).append((window, weight))
    ids = np.full((height, width), NO_INSTANCE, np.int32)
    for instance, parts in shares.items():
        total = np.zeros((height, width))
        for window, weight in parts:
            total[window] += weight
        ids[total > 0.5] = instance
    return ids


@dataclass(frozen=True, eq=False)
class ReferenceRenderer:
    """The slow, readable renderer that the others are tested against."""

    gaussians: Gaussians
    instances: Int32 | None = None
    near: float = NEAR
    name: str = "reference"

    def render(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[Frame]:
        for index in range(len(cameras)):
            yield self._frame(cameras[index : index + 1], depth, ids)

    def _frame(self, camera: Cameras, depth: bool, ids: bool) -> Frame:
        width, height = camera.width, camera.height
        splats = project_gaussians(self.gaussians, camera, self.near)
        directions = self.gaussians.means[splats.rows] - camera.eyes
        rgb = colours(self.gaussians.sh[splats.rows].astype(np.float64), directions)
        values = np.column_stack([rgb, np.ones(len(rgb)), splats.depths])
        sums = np.zeros((5, height, width))
        for index, window, weight in weights(splats, width, height):
            sums[:, *window] += values[index, :, None, None] * weight
        alpha = sums[3]
        instances = self.instances
        if instances is None:
            instances = np.full(len(self.gaussians), NO_INSTANCE, np.int32)
        return Frame(
            rgb=np.rint(np.dstack(tuple(sums[:3])).clip(0, 1) * 255).astype(np.uint8),
            alpha=alpha.astype(np.float32) if depth else None,
            depth=(sums[4] / np.maximum(alpha, 1e-10)).astype(np.float32) if depth else None,
            ids=majority(splats, instances, width, height) if ids else None,
        )
