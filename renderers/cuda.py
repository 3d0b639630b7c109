"""The CUDA back end: gsplat, with culling before it and instance ids from two more passes.

The scene stays on the device, and a thread draws batches while the caller takes earlier ones.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gsplat
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from scenebench.core.cameras import Cameras
from scenebench.core.errors import BackendError
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float64, Int32, Similarity
from scenebench.core.scene import NO_INSTANCE
from scenebench.core.threads import results_ahead
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import NEAR
from scenebench.renderers.reference import BLUR_PX2, FRUSTUM_MARGIN, MIN_ALPHA

CELLS_AN_AXIS = 24
MAX_SIGMAS = float(np.sqrt(-2 * np.log(MIN_ALPHA)))  # beyond this, any Gaussian is below the cut

BITS = 32

Meta = dict[str, Any]
"""What `gsplat.rasterization` returns beside its images, with `packed=True`."""

DEVICE = "cuda"
MAX_BATCH_CAMERAS = 8
MAX_BATCH_PIXELS = 1 << 22
BATCHES_AHEAD = 2

# gsplat's kernels index with 32 bits and wrap round silently. A large GPU has room to get there.
MAX_ELEMENTS = 2**32  # of one array
MAX_PAIRS = 2**31 - 1  # of a tile and a splat


class CullingGrid:
    """A grid over the means, cut at quantiles so that far strays do not coarsen it."""

    def __init__(self, means: Tensor, scales: Tensor) -> None:
        reach = MAX_SIGMAS * scales.amax(dim=1)
        sample = slice(None, None, len(means) // 4096 + 1)
        # Large Gaussians get cells of their own, so as not to widen those of the small ones.
        keys = (reach > 4 * reach[sample].median()).long()
        shares = torch.arange(1, CELLS_AN_AXIS, device=means.device) / CELLS_AN_AXIS
        for coordinates in means.T.contiguous():
            cuts = coordinates[sample].quantile(shares)
            keys = keys * CELLS_AN_AXIS + torch.bucketize(coordinates, cuts)
        used, self._cell_of_row = torch.unique(keys, return_inverse=True)

        extremes = torch.column_stack([means, -means, reach])
        cells = self._cell_of_row[:, None].expand_as(extremes)
        most = extremes.new_zeros(len(used), 7)
        most = most.scatter_reduce(0, cells, extremes, "amax", include_self=False).double()
        self._bounds = torch.column_stack([most, torch.ones_like(most[:, 0])])  # [cells, 8]

    def rows_in_view(self, cameras: Cameras, near: float) -> Tensor:
        """The rows that any of the cameras may see, in the file's order, which breaks ties."""
        planes = torch.from_numpy(_plane_tests(cameras, near)).to(self._bounds.device)
        inside = (planes @ self._bounds.T >= 0).all(dim=1).any(dim=0)
        return inside[self._cell_of_row].nonzero()[:, 0]


def _plane_tests(cameras: Cameras, near: float) -> Float64:
    """Return rows, [F, 5, 8], whose product with a cell's bounds is negative out of view."""
    planes = np.zeros((len(cameras), 5, 4))  # in camera axes, positive inside
    stretch = np.zeros((len(cameras), 5, 1))  # how far a unit of reach can cross each plane
    planes[:, 4] = [0, 0, 1, -near / 2]
    blur_px = MAX_SIGMAS * np.sqrt(BLUR_PX2)
    for axis, size in enumerate((cameras.width, cameras.height)):
        focal, centre = cameras.K[:, axis, axis], cameras.K[:, axis, 2]
        steepest = (np.maximum(centre, size - centre) + FRUSTUM_MARGIN * size) / focal
        for plane, sign, extent_px in ((axis, 1, centre), (axis + 2, -1, size - centre)):
            planes[:, plane, axis] = sign
            planes[:, plane, 2] = (extent_px + blur_px) / focal
            stretch[:, plane, 0] = np.hypot(1, steepest)
    normals, offsets = np.split(planes @ cameras.world_to_camera, [3], axis=2)
    return np.concatenate([normals.clip(min=0), (-normals).clip(min=0), stretch, offsets], axis=2)


class IdPainter:
    """Finds instance ids with a rasterizer that can only blend, in two passes.

    First each instance gets a random 32-bit code, and the bits are blended as channels. Where one
    instance supplies more than half of a pixel, the channels above a half are exactly its bits, so
    every winner is nominated. Then each tile gives its few nominees a channel each, to find their
    shares.
    """

    def __init__(self, instances: Int32, device: torch.device) -> None:
        ids, numbers = np.unique(np.append(instances, NO_INSTANCE), return_inverse=True)
        drawn = np.random.default_rng(0).choice(2**BITS - 1, len(ids) - 1, replace=False)
        self._codes = torch.tensor(np.append(0, np.sort(drawn) + 1), device=device)
        self._ids = torch.tensor(ids, dtype=torch.int32, device=device)
        self._number_of_row = torch.tensor(numbers[:-1], device=device)
        self._bits = ((self._codes[:, None] >> torch.arange(BITS, device=device)) & 1).float()

    def paint(self, rows: Tensor, meta: Meta) -> Tensor:
        """Return the id images, [F, H, W], of a rasterization of these rows of the splat."""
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
        """Return how much of each pixel its nominee supplies."""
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
    """Return each value's place in `ordered`, and whether it is really there."""
    places = torch.searchsorted(ordered, values).clamp(max=len(ordered) - 1)
    return places, ordered[places] == values


def _blend(meta: Meta, splats: Tensor | slice, channels: Tensor, order: Tensor) -> Tensor:
    """Blend `channels`, a row for each of `splats`. `order` lists those rows tile by tile."""
    pixels = len(meta["isect_offsets"]) * meta["height"] * meta["width"]
    room = MAX_ELEMENTS // max(len(channels), pixels)
    at_once = 1 << (room.bit_length() - 1)  # gsplat pads channels to a power of two
    means, conics, opacities = (meta[name][splats] for name in ("means2d", "conics", "opacities"))
    tiling = [meta[name] for name in ("width", "height", "tile_size", "isect_offsets")]
    parts = [
        gsplat.rasterize_to_pixels(means, conics, part, opacities, *tiling, order, packed=True)[0]
        for part in torch.split(channels, at_once, dim=1)
    ]
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=-1)


class BatchTooLargeError(Exception):
    """gsplat's 32-bit indices would overflow."""


@dataclass(frozen=True, eq=False)
class DeviceFrames:
    """Images that the device may still be drawing."""

    images: dict[str, Tensor]  # by Frame's field names, each [F, H, W, ...]
    drawn: Any  # an event that follows the last kernel


class CudaRenderer:
    name = "cuda"

    def __init__(
        self, gaussians: Gaussians, *, instances: Int32 | None = None, near: float = NEAR
    ) -> None:
        # gsplat rotates before it translates, in float32, which is imprecise far from the origin.
        centre = np.median(gaussians.means[:: len(gaussians) // 4096 + 1], axis=0)
        self._file_to_centred = Similarity(translation=-centre.astype(np.float64))
        self._means = torch.tensor(gaussians.means - centre, device=DEVICE)
        self._device = self._means.device
        self._quats = self._upload(gaussians.quats)
        self._scales = self._upload(gaussians.scales)
        self._opacities = self._upload(gaussians.opacities)
        self._sh_degree = gaussians.sh_degree or None  # constant colours need no work a frame
        self._colours = self._upload(gaussians.sh)
        if self._sh_degree is None:
            self._colours = (0.5 + SH_C0 * self._colours[:, 0]).clamp(min=0)
        self._mode = "antialiased" if gaussians.antialiased else "classic"
        self._near = near
        self._cells = CullingGrid(self._means, self._scales)
        if instances is None:
            instances = np.full(len(gaussians), NO_INSTANCE, np.int32)
        self._instances = instances
        self._max_cameras = MAX_BATCH_CAMERAS
        self._runtime = getattr(torch, self._device.type)  # torch.cuda, for streams and events
        self._runtime.synchronize()
        self._transfers = self._runtime.Stream()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="render")

    def render(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[Frame]:
        cameras = cameras.transformed(self._file_to_centred)
        count = np.clip(MAX_BATCH_PIXELS // (cameras.width * cameras.height), 1, MAX_BATCH_CAMERAS)
        jobs = (
            self._worker.submit(self._draw_in_parts, cameras[first : first + count], depth, ids)
            for first in range(0, len(cameras), count)
        )
        for batches in results_ahead(jobs, BATCHES_AHEAD):
            for batch in batches:
                yield from self._download(batch)

    @cached_property
    def _id_painter(self) -> IdPainter:
        return IdPainter(self._instances, self._device)

    def _upload(self, array: ArrayLike) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array, np.float32), device=self._device)

    def _download(self, batch: DeviceFrames) -> list[Frame]:
        """Copy on a stream of its own, so as not to queue behind later batches' kernels."""
        batch.drawn.synchronize()
        with self._runtime.stream(self._transfers):
            images = {name: image.cpu().numpy() for name, image in batch.images.items()}
        return [
            Frame(**{name: image[index] for name, image in images.items()})
            for index in range(len(images["rgb"]))
        ]

    def _draw_in_parts(self, cameras: Cameras, depth: bool, ids: bool) -> list[DeviceFrames]:
        """Draw all the cameras at once if they fit, and otherwise fewer from now on."""
        batches = []
        while len(cameras):
            part = cameras[: self._max_cameras]
            try:
                images = self._draw(part, depth, ids)
            except (torch.cuda.OutOfMemoryError, BatchTooLargeError) as error:
                if len(part) == 1:
                    cause = "The GPU has too little free memory"
                    if isinstance(error, BatchTooLargeError):
                        cause = "gsplat's 32-bit indices are too few"
                    raise BackendError(
                        f"{cause} for one {part.width}x{part.height} frame of this scene. "
                        "Use a smaller --size, or --backend cpu."
                    ) from error
                self._max_cameras = len(part) // 2
                continue
            drawn = self._runtime.Event()
            drawn.record(self._runtime.current_stream(self._device))
            batches.append(DeviceFrames(images, drawn))
            cameras = cameras[len(part) :]
        return batches

    def _draw(self, cameras: Cameras, depth: bool, ids: bool) -> dict[str, Tensor]:
        rows = self._cells.rows_in_view(cameras, self._near)
        if len(rows) == 0:
            rows = rows.new_zeros(1)  # gsplat cannot take an empty scene; it culls this one itself
        if len(cameras) * len(rows) * max(self._colours[0].numel(), 4) > MAX_ELEMENTS:
            raise BatchTooLargeError
        channels, alpha, meta = gsplat.rasterization(
            self._means[rows],
            self._quats[rows],
            self._scales[rows],
            self._opacities[rows],
            self._colours[rows],
            self._upload(cameras.world_to_camera),
            self._upload(cameras.K),
            cameras.width,
            cameras.height,
            near_plane=self._near,
            sh_degree=self._sh_degree,
            packed=True,
            render_mode="RGB+ED" if depth else "RGB",
            rasterize_mode=self._mode,
        )
        if len(meta["flatten_ids"]) > MAX_PAIRS:
            raise BatchTooLargeError
        images = {"rgb": channels[..., :3].clamp(0, 1).mul_(255).round_().to(torch.uint8)}
        if depth:
            images |= {"alpha": alpha[..., 0], "depth": channels[..., 3].contiguous()}
        if ids:
            images["ids"] = self._id_painter.paint(rows, meta)
        return images


def render_one_gaussian() -> None:
    """Raise unless a white Gaussian in front of a camera comes out, with its depth and id."""
    gaussian = Gaussians(
        means=np.array([[0, 0, 2]], np.float32),
        quats=np.array([[1, 0, 0, 0]], np.float32),
        scales=np.ones((1, 3), np.float32),
        opacities=np.ones(1, np.float32),
        sh=np.full((1, 1, 3), 0.5 / SH_C0, np.float32),
    )
    renderer = CudaRenderer(gaussian, instances=np.array([7], np.int32))
    camera = Cameras.from_fov(np.eye(4)[None], 17, 17, 60)
    (frame,) = renderer.render(camera, depth=True, ids=True)
    assert frame.depth is not None and frame.ids is not None
    if not np.allclose([frame.rgb[8, 8, 0], frame.depth[8, 8], frame.ids[8, 8]], [255, 2, 7], 0.01):
        raise RuntimeError("the image is wrong")
