"""Choosing a back end."""

import logging

from scenebench.errors import BackendError
from scenebench.geometry.arrays import Int32
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.cuda.checks import CudaAbsentError, check_cuda, step
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR, Backend, Quality
from scenebench.scene.gaussians import Gaussians

logger = logging.getLogger(__name__)


def open_renderer(
    gaussians: Gaussians,
    *,
    backend: Backend = "auto",
    quality: Quality = "exact",
    instances: Int32 | None = None,
    near: float = NEAR,
    threads: int | None = None,
) -> Renderer:
    """Prepare a splat for rendering.

    Args:
        gaussians: The splat. Its `antialiased` selects gsplat's mode.
        backend: `auto` falls back to the CPU and says why; `cuda` raises BackendError instead.
        quality: For the CPU; gsplat is always exact.
        instances: [N], each Gaussian's id in the id image, or NO_INSTANCE.
        near: Gaussians whose centre is nearer than this, in the file's units, are left out.
        threads: For the CPU; by default, one for each core that this process may use.
    """
    if backend != "cpu":
        try:
            check_cuda()
            with step("Copying the scene to the GPU", "Free some of its memory."):
                from scenebench.renderers.cuda.renderer import CudaRenderer

                return CudaRenderer(gaussians, instances=instances, near=near)
        except BackendError as error:
            if backend == "cuda":
                raise BackendError(
                    f"--backend cuda cannot run. {error} --backend cpu needs no GPU."
                ) from error
            level = logging.INFO if isinstance(error, CudaAbsentError) else logging.WARNING
            logger.log(level, "Rendering on the CPU. %s", error)
    return CpuRenderer(gaussians, quality=quality, instances=instances, near=near, threads=threads)
