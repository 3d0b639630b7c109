"""Instance ids from a rasterizer that can only blend, in two passes over one projection and sort.

First each instance gets a random 32-bit code, and the bits are blended as channels. Where one
instance supplies more than half of a pixel, the channels above a half are exactly its bits, so
every winner is nominated. Then each tile gives its few nominees a channel each, to find their
shares.
"""

from typing import Any

import gsplat
import numpy as np
import torch
from torch import Tensor

from scenebench.geometry.arrays import Int32
from scenebench.scene.nodes import NO_INSTANCE

BITS = 32

Meta = dict[str, Any]
"""What `gsplat.rasterization` returns beside its images, with `packed=True`."""


class IdPainter:
    """Instances are numbered from 1 here; 0 is no instance, whose code is that of empty space."""

    def __init__(self, instances: Int32, device: torch.device) -> None:
        ids, numbers = np.unique(np.append(instances, NO_INSTANCE), return_inverse=True)
        drawn = np.random.default_rng(0).choice(2**BITS - 1, len(ids) - 1, replace=False)
        self._codes = torch.tensor(np.append(0, np.sort(drawn) + 1), device=device)
        self._ids = torch.tensor(ids, dtype=torch.int32, device=device)
        self._number_of_row = torch.tensor(numbers[:-1], device=device)
        self._bits = ((self._codes[:, None] >> torch.arange(BITS, device=device)) & 1).float()

    def paint(self, rows: Tensor, meta: Meta) -> Tensor:
        """The id images, [F, H, W], of a rasterization of these rows of the splat."""
        numbers = self._number_of_row[rows[meta["gaussian_ids"]]]
        nominees = self._nominate(numbers, meta)
        return self._ids[nominees * (self._shares(nominees, numbers, meta) > 0.5)]

    def _nominate(self, numbers: Tensor, meta: Meta) -> Tensor:
        blended = _blend(meta, slice(None), self._bits[numbers], meta["flatten_ids"])
        bits = (blended > 0.5).view(torch.uint8).reshape(*blended.shape[:-1], -1, 8)
        bits = bits << torch.arange(8, dtype=torch.uint8, device=bits.device)
        codes = bits.sum(dim=-1, dtype=torch.uint8).view(torch.int32)[..., 0].long() % 2**BITS
        places, is_code = _find(self._codes, codes)
        return places * is_code

    def _shares(self, nominees: Tensor, numbers: Tensor, meta: Meta) -> Tensor:
        """How much of each pixel its nominee supplies."""
        # A key is a tile and an instance. gsplat lists (tile, splat) pairs tile by tile.
        starts, splats, span = meta["isect_offsets"], meta["flatten_ids"], len(self._ids)
        tiles = torch.arange(starts.numel(), device=starts.device).view_as(starts)
        for axis in (1, 2):
            tiles = tiles.repeat_interleave(meta["tile_size"], dim=axis)
        pixel_keys = tiles[:, : meta["height"], : meta["width"]] * span + nominees
        keys, key_of_pixel = torch.unique(pixel_keys, return_inverse=True)
        first_in_tile = torch.searchsorted(keys, keys // span * span)
        channel_of_key = torch.arange(len(keys), device=keys.device) - first_in_tile

        pairs = torch.arange(len(splats), dtype=torch.int32, device=keys.device)
        pair_tiles = torch.searchsorted(starts.flatten(), pairs, right=True) - 1
        key_of_pair, is_nominee = _find(keys, pair_tiles * span + numbers[splats])
        channels = self._bits.new_zeros(len(pairs), int(channel_of_key.max()) + 1)
        channels.scatter_(1, channel_of_key[key_of_pair, None], is_nominee[:, None].float())
        blended = _blend(meta, splats, channels, pairs)
        return blended.gather(3, channel_of_key[key_of_pixel][..., None])[..., 0]


def _find(ordered: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Each value's place in `ordered`, and whether it is really there."""
    places = torch.searchsorted(ordered, values).clamp(max=len(ordered) - 1)
    return places, ordered[places] == values


def _blend(meta: Meta, splats: Tensor | slice, channels: Tensor, order: Tensor) -> Tensor:
    """Blend `channels`, a row for each of `splats`. `order` lists those rows tile by tile."""
    blended, _ = gsplat.rasterize_to_pixels(
        meta["means2d"][splats],
        meta["conics"][splats],
        channels,
        meta["opacities"][splats],
        meta["width"],
        meta["height"],
        meta["tile_size"],
        meta["isect_offsets"],
        order,
        packed=True,
    )
    return blended
