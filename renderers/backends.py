"""Choosing a back end."""

from scenebench.errors import BackendError
from scenebench.geometry.arrays import Int32
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR, Backend, Quality
from scenebench.scene.gaussians import Gaussians


def open_renderer(
    gaussians: Gaussians,
    *,
    backend: Backend = "auto",
    quality: Quality = "exact",
    instances: Int32 | None = None,
    near: float = NEAR,
    threads: int | None = None,
) -> Renderer:
    """Prepare a splat for rendering."""
    if backend == "cuda":
        raise BackendError("No CUDA device can be used. Use --backend cpu.")
    return CpuRenderer(gaussians, quality=quality, instances=instances, near=near, threads=threads)
