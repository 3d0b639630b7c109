import functools
import sys
from types import SimpleNamespace

import pytest

from scenebench.core.errors import BackendError
from scenebench.renderers.backends import check_cuda
from scenebench.renderers.cpu import INSTRUCTION_SETS, CpuRenderer
from scenebench.renderers.reference import ReferenceRenderer

pytest.register_assert_rewrite("tests.renderers.scenes")


@pytest.fixture
def gsplat_on_cpu(monkeypatch):
    """The CUDA renderer's class, running on CPU tensors through gsplat's real functions."""
    pytest.importorskip("gsplat")
    from scenebench.renderers import cuda as renderer
    from tests.renderers import gsplat_on_cpu as kernels

    monkeypatch.setitem(sys.modules, "gsplat.cuda._backend", SimpleNamespace(_C=kernels))
    monkeypatch.setattr(renderer, "DEVICE", "cpu")
    return renderer.CudaRenderer


@pytest.fixture(scope="session")
def gpu():
    """The CUDA renderer's class, on a real GPU."""
    try:
        check_cuda()
    except BackendError as error:
        pytest.skip(str(error))
    from scenebench.renderers.cuda import CudaRenderer

    return CudaRenderer


@pytest.fixture(params=["avx512", "avx2", "portable"])
def cpu(request):
    """The CPU renderer's class, once for each instruction set."""
    return _cpu(request.param)


def _cpu(instruction_set):
    if instruction_set not in INSTRUCTION_SETS:
        pytest.skip(f"this processor has no {instruction_set}")
    return functools.partial(CpuRenderer, instruction_set=instruction_set)


@pytest.fixture(
    params=[
        *("reference", "avx512", "avx2", "portable", "gsplat_on_cpu"),
        pytest.param("gpu", marks=pytest.mark.gpu),
    ]
)
def backend(request):
    """Each renderer's class in turn."""
    if request.param == "reference":
        return ReferenceRenderer
    if request.param in ("gsplat_on_cpu", "gpu"):
        return request.getfixturevalue(request.param)
    return _cpu(request.param)
