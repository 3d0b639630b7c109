"""The scene stays on the device; a thread draws batches while the caller takes earlier ones."""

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

from scenebench.errors import BackendError
from scenebench.geometry.arrays import Int32
from scenebench.geometry.transforms import Similarity
from scenebench.renderers.ahead import results_ahead
from scenebench.renderers.cuda.cells import Cells
from scenebench.renderers.cuda.ids import IdPainter
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import NEAR
from scenebench.scene.cameras import Cameras
from scenebench.scene.gaussians import SH_C0, Gaussians
from scenebench.scene.nodes import NO_INSTANCE

DEVICE = "cuda"
MAX_BATCH_CAMERAS = 8
MAX_BATCH_PIXELS = 1 << 22
BATCHES_AHEAD = 2


@dataclass(frozen=True, eq=False)
class Batch:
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
        self._cells = Cells(self._means, self._scales)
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

    def _download(self, batch: Batch) -> list[Frame]:
        """Copy on a stream of its own, so as not to queue behind later batches' kernels."""
        batch.drawn.synchronize()
        with self._runtime.stream(self._transfers):
            images = {name: image.cpu().numpy() for name, image in batch.images.items()}
        return [
            Frame(**{name: image[index] for name, image in images.items()})
            for index in range(len(images["rgb"]))
        ]

    def _draw_in_parts(self, cameras: Cameras, depth: bool, ids: bool) -> list[Batch]:
        """Draw all the cameras at once if memory allows, and otherwise fewer from now on."""
        batches = []
        while len(cameras):
            part = cameras[: self._max_cameras]
            try:
                images = self._draw(part, depth, ids)
            except torch.cuda.OutOfMemoryError as error:
                if len(part) == 1:
                    raise BackendError(
                        f"The GPU has too little free memory for one {part.width}x{part.height} "
                        "frame of this scene. Use a smaller --size, or --backend cpu."
                    ) from error
                self._max_cameras = len(part) // 2
                continue
            drawn = self._runtime.Event()
            drawn.record(self._runtime.current_stream(self._device))
            batches.append(Batch(images, drawn))
            cameras = cameras[len(part) :]
        return batches

    def _draw(self, cameras: Cameras, depth: bool, ids: bool) -> dict[str, Tensor]:
        rows = self._cells.rows_in_view(cameras, self._near)
        if len(rows) == 0:
            rows = rows.new_zeros(1)  # gsplat cannot take an empty scene; it culls this one itself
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
