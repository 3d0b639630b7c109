"""CPU equivalents of gsplat's compiled kernels, so that its real Python code can run above them.

Projection and harmonics are gsplat's own torch versions. Tiling and compositing are written here,
sharing nothing with the reference renderer.
"""

import torch
from gsplat.cuda import _torch_impl as plain

CameraModelType, PINHOLE = None, "pinhole"  # gsplat looks both up in the module itself


def _check(*tensors):
    """The real kernels take contiguous float32 alone."""
    assert all(tensor.dtype == torch.float32 and tensor.is_contiguous() for tensor in tensors)


def projection_ewa_3dgs_packed_fwd(
    means, _covars, quats, scales, opacities, viewmats, Ks, width, height, eps2d, near, far,
    _radius_clip, compensate, model,
):  # fmt: skip
    _check(means, quats, scales, opacities, viewmats, Ks)
    covars, _ = plain._quat_scale_to_covar_preci(quats, scales, compute_preci=False)
    results = plain._fully_fused_projection(
        means, covars, viewmats, Ks, width, height, eps2d, near, far, compensate, model
    )
    cameras, rows = ((results[0] > 0).all(dim=-1) & (opacities >= 1 / 255)).nonzero(as_tuple=True)
    packed = [None if result is None else result[cameras, rows] for result in results]
    return None, torch.zeros_like(cameras), cameras, rows, *packed


def spherical_harmonics_fwd(degree, directions, coefficients, _masks):
    _check(directions, coefficients)
    return plain._spherical_harmonics(degree, directions, coefficients)


def intersect_tile(means2d, radii, depths, images, _rows, _count, size, across, down, *_options):
    first, end = ((means2d - radii) / size).floor(), ((means2d + radii) / size).ceil()
    tiles = torch.cartesian_prod(torch.arange(down), torch.arange(across)).flip(1)
    touches = ((first[:, None] <= tiles) & (tiles < end[:, None])).all(dim=-1)
    splats, tile = touches.nonzero(as_tuple=True)
    keys = (images[splats] * len(tiles) + tile) << 32 | depths.view(torch.int32)[splats]
    keys, order = keys.sort(stable=True)
    return touches.sum(dim=1), keys, splats[order].int()


def intersect_offset(keys, count, across, down):
    starts = torch.searchsorted(keys >> 32, torch.arange(count * down * across))
    return starts.int().reshape(count, down, across)


def rasterize_to_pixels_3dgs_fwd(
    means2d, conics, colours, opacities, backgrounds, masks, width, height, size, offsets, splats
):
    _check(means2d, conics, colours, opacities)
    assert backgrounds is None and masks is None
    count, down, across = offsets.shape
    pixels = torch.cartesian_prod(torch.arange(size), torch.arange(size)).flip(1) + 0.5
    values = torch.column_stack([colours, torch.ones(len(colours))])
    tiles = []
    for tile, members in enumerate(splats.long().tensor_split(offsets.flatten()[1:].tolist())):
        corner = size * torch.tensor([tile % across, tile // across % down])
        dx, dy = (means2d[members] - (corner + pixels)[:, None]).unbind(-1)
        a, b, c = conics[members].T
        sigma = (a * dx * dx + c * dy * dy) / 2 + b * dx * dy
        alpha = (opacities[members] * (-sigma).exp()).clamp(max=0.999)
        alpha = torch.where((sigma < 0) | (alpha < 1 / 255), 0, alpha)
        after = (1 - alpha).cumprod(dim=1)
        tiles.append(torch.where(after > 1e-4, after / (1 - alpha) * alpha, 0) @ values[members])
    images = torch.stack(tiles).reshape(count, down, across, size, size, -1).transpose(2, 3)
    images = images.reshape(count, down * size, across * size, -1)[:, :height, :width]
    return images[..., :-1].contiguous(), images[..., -1:].contiguous(), None
