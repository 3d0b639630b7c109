"""The CPU back end: shares frames, or bands of one frame, among threads that run the C++ kernel."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import _scenebench_raster as kernel
import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Int32, UInt8
from scenebench.core.threads import results_ahead
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import NEAR, Quality

INSTRUCTION_SETS: tuple[str, ...] = tuple(kernel.INSTRUCTION_SETS)
"""Those of avx512, avx2 and portable that this processor has, fastest first."""

MAX_BAND_PIXELS = 1 << 18  # keeps a thread's working memory near its cache
# The kernel's copy of a scene is whole if it is within either limit. Otherwise it holds what was
# seen last, in half of that.
_PACKED_BYTES = 200_000_000
_PACKED_SHARE = 0.3  # of the arrays, which is a whole copy with harmonics of degree 3
_BYTES_PER_PACKED = 64


def usable_cores() -> int:
    """Return the number of cores that this process may use: on a cluster, not the node's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _room_for_copy(gaussians: Gaussians) -> int:
    limit = max(_PACKED_BYTES, int(_PACKED_SHARE * gaussians.nbytes))
    return limit if _BYTES_PER_PACKED * len(gaussians) <= limit else limit // 2


class CpuRenderer:
    """Renders with the C++ kernel. Its images do not depend on the number of threads."""

    name = "cpu"

    def __init__(
        self,
        gaussians: Gaussians,
        *,
        quality: Quality = "exact",
        instances: Int32 | None = None,
        near: float = NEAR,
        threads: int | None = None,
        instruction_set: str = INSTRUCTION_SETS[0],
        packed_bytes: int | None = None,
    ) -> None:
        self._rasterizer = kernel.Rasterizer(
            gaussians.means,
            gaussians.quats,
            gaussians.scales,
            gaussians.opacities,
            gaussians.sh,
            instances,
            gaussians.antialiased,
            instruction_set,
            packed_bytes or _room_for_copy(gaussians),
        )
        self._fast = quality == "fast"
        self._near = near
        self._threads = threads or usable_cores()
        # The threads last as long as the renderer, and each keeps its working memory.
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="render")

    def render(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[Frame]:
        return (frame for frame, _ in self.render_with_transmittance(cameras, depth=depth, ids=ids))

    def render_with_transmittance(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[tuple[Frame, UInt8]]:
        """Yield each frame with how much of the background it lets through, [H, W], out of 255."""
        size = (cameras.height, cameras.width)
        bands = self._bands(cameras)

        def draw(
            index: int, frame: Frame, clear: UInt8, band: tuple[int, int]
        ) -> tuple[Frame, UInt8]:
            view = (cameras.world_to_camera[index], cameras.K[index], self._near, self._fast)
            images = (frame.rgb, frame.alpha, frame.depth, frame.ids, clear)
            self._rasterizer.render(*view, *band, *images)
            return frame, clear

        def jobs() -> Iterator[Future[tuple[Frame, UInt8]]]:
            for index in range(len(cameras)):
                frame = Frame(
                    rgb=np.empty((*size, 3), np.uint8),
                    alpha=np.empty(size, np.float32) if depth else None,
                    depth=np.empty(size, np.float32) if depth else None,
                    ids=np.empty(size, np.int32) if ids else None,
                )
                clear = np.empty(size, np.uint8)
                yield from (self._pool.submit(draw, index, frame, clear, band) for band in bands)

        queued = 2 * self._threads + 8  # enough to stay busy while the caller waits on an encoder
        for done, drawn in enumerate(results_ahead(jobs(), queued), start=1):
            if done % len(bands) == 0:
                yield drawn

    def _bands(self, cameras: Cameras) -> list[tuple[int, int]]:
        """Return ranges of rows. Whole frames are cheapest, so cut only to keep threads busy."""
        count = math.ceil(cameras.width * cameras.height / MAX_BAND_PIXELS)
        if 0 < len(cameras) < self._threads:
            count = max(count, math.ceil(2 * self._threads / len(cameras)))
        rows = math.ceil(cameras.height / count / kernel.TILE_SIZE) * kernel.TILE_SIZE
        return [(top, min(top + rows, cameras.height)) for top in range(0, cameras.height, rows)]
