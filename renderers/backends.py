"""Choosing a back end, and checking each step that gsplat needs."""

import ctypes
import importlib
import importlib.util
import logging
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path

from filelock import lock_descriptor

from scenebench.core.errors import BackendError, install_command
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Int32
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR, Backend, Quality

logger = logging.getLogger(__name__)

_INSTALL = install_command("cuda")
CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_NO_DEVICE = 34, 100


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
                from scenebench.renderers.cuda import CudaRenderer

                return CudaRenderer(gaussians, instances=instances, near=near)
        except BackendError as error:
            if backend == "cuda":
                raise BackendError(
                    f"--backend cuda cannot run. {error} --backend cpu needs no GPU."
                ) from error
            level = logging.INFO if isinstance(error, CudaAbsentError) else logging.WARNING
            logger.log(level, "Rendering on the CPU. %s", error)
    return CpuRenderer(gaussians, quality=quality, instances=instances, near=near, threads=threads)


class CudaAbsentError(BackendError):
    """There is no GPU, or it is hidden. Unlike a failure, this deserves no warning."""


@contextmanager
def step(action: str, remedy: str) -> Iterator[None]:
    """Turn any failure into a BackendError: torch, gsplat and compilers raise every kind."""
    try:
        yield
    except BackendError:
        raise
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        # A failed build gives its whole log, in which the compiler's first complaint is the cause.
        complaints = [line for line in lines if "error:" in line or "fatal" in line]
        cause = (complaints or lines or [type(error).__name__])[0][:200]
        raise BackendError(f"{action} failed ({cause}). {remedy}") from error


def check_driver() -> None:
    """Ask the driver itself, which takes a millisecond where importing torch takes seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise CudaAbsentError("No NVIDIA driver was found.") from None
    status = driver.cuInit(0)
    if status in (CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_NO_DEVICE):
        raise CudaAbsentError("No NVIDIA GPU is visible to this process.")
    if status:
        raise BackendError(
            f"Starting the NVIDIA driver failed (CUDA error {status}). Check that nvidia-smi works."
        )


def check_torch() -> None:
    for package in ("torch", "gsplat"):
        if importlib.util.find_spec(package) is None:
            raise CudaAbsentError(f"The GPU needs {package}, which `{_INSTALL}` adds.")
    with step("Importing torch", "Reinstall torch."):
        import torch
    if torch.version.cuda is None:
        raise BackendError(
            f"torch {torch.__version__} was built without CUDA. Install a CUDA build of torch."
        )
    if not torch.cuda.is_available():
        raise BackendError(
            f"torch, built for CUDA {torch.version.cuda}, cannot use the GPU. Update the driver, "
            "or install a torch built for the CUDA version that nvidia-smi shows."
        )


@contextmanager
def sole_builder() -> Iterator[None]:
    """Wait for other processes: on loading, gsplat deletes a build that it finds unfinished."""
    from torch.utils.cpp_extension import get_default_build_root

    folder = Path(os.environ.get("TORCH_EXTENSIONS_DIR") or get_default_build_root())
    with ExitStack() as held:
        with suppress(OSError):  # a read-only folder may hold a build, and some disks have no locks
            folder.mkdir(parents=True, exist_ok=True)
            lock_descriptor(held.enter_context((folder / "gsplat.lock").open("ab")).fileno())
        yield


def check_gsplat() -> None:
    import torch

    with step("Importing gsplat", f"Run `{_INSTALL}`."):
        importlib.import_module("gsplat")
    toolkit = f"the CUDA {torch.version.cuda} toolkit, which matches torch, and set CUDA_HOME to it"
    remedy = (
        f"Install {toolkit}; VERBOSE=1 shows the build, and MAX_JOBS=2 makes it use less memory."
    )
    logger.info("Loading gsplat's kernels. The first time, it compiles them, which takes minutes.")
    # torch looks for ninja on PATH, which lacks an environment that was not activated.
    if (scripts := sysconfig.get_path("scripts")) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), scripts])
    # gsplat reports on stdout, which --json keeps for results.
    with step("Building gsplat's kernels", remedy), sole_builder(), redirect_stdout(sys.stderr):
        kernels = importlib.import_module("gsplat.cuda._backend")._C
    if kernels is None:
        raise BackendError(f"gsplat found no nvcc to build its kernels with. Install {toolkit}.")


def check_cuda() -> None:
    """Raise BackendError, naming the step that failed, unless gsplat really renders here."""
    check_driver()
    check_torch()
    check_gsplat()
    remedy = "Delete gsplat_cuda from torch's extension cache, so that it is built for this GPU."
    with step("Rendering one Gaussian with gsplat", remedy):
        from scenebench.renderers.cuda import render_one_gaussian

        render_one_gaussian()
