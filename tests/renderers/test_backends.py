"""Choosing a back end, on machines with each fault in turn."""

import contextlib
import importlib
import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from scenebench.core.errors import BackendError
from scenebench.renderers import backends as checks
from scenebench.renderers.backends import open_renderer
from tests.renderers.scenes import cloud

BUILD_LOG = """Error building extension 'gsplat_cuda': [1/26] nvcc -c Adam.cu
FAILED: Adam.cuda.o
nvcc fatal   : Unsupported gpu architecture 'compute_90'
ninja: build stopped: subcommand failed."""


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def driver_answers(monkeypatch, status):
    library = SimpleNamespace(cuInit=lambda _: status)
    monkeypatch.setattr(checks, "ctypes", SimpleNamespace(CDLL=lambda _: library))


def build_fails(monkeypatch):
    import_module = importlib.import_module
    build = raising(RuntimeError(BUILD_LOG))
    monkeypatch.setattr(
        importlib,
        "import_module",
        lambda name: (build if name == "gsplat.cuda._backend" else import_module)(name),
    )


def draws_nothing(monkeypatch):
    monkeypatch.setattr(
        "tests.renderers.gsplat_on_cpu.intersect_offset",
        lambda keys, *shape: keys.new_full(shape, len(keys)).int(),
    )


def no_room_for_the_scene(monkeypatch):
    from scenebench.renderers import cuda as renderer

    monkeypatch.setattr(renderer, "render_one_gaussian", lambda: None)
    monkeypatch.setattr(renderer, "CullingGrid", raising(RuntimeError("CUDA out of memory")))


@pytest.fixture
def machine(gsplat_on_cpu, monkeypatch, tmp_path):
    """A machine on which every step works."""
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "extensions"))
    driver_answers(monkeypatch, 0)
    monkeypatch.setattr("torch.version.cuda", "12.8")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    return monkeypatch


FAULTS = {
    "No NVIDIA driver": (
        logging.INFO,
        lambda patch: patch.setattr(checks.ctypes, "CDLL", raising(OSError())),
    ),
    "No NVIDIA GPU": (logging.INFO, lambda patch: driver_answers(patch, 100)),
    r"needs torch.*scenebench\[cuda\]": (
        logging.INFO,
        lambda patch: patch.setitem(sys.modules, "torch", None),
    ),
    "CUDA error 803.*nvidia-smi": (logging.WARNING, lambda patch: driver_answers(patch, 803)),
    "built without CUDA. Install": (
        logging.WARNING,
        lambda patch: patch.setattr("torch.version.cuda", None),
    ),
    "12.8, cannot use the GPU. Update the driver": (
        logging.WARNING,
        lambda patch: patch.setattr("torch.cuda.is_available", lambda: False),
    ),
    "no nvcc.*CUDA 12.8 toolkit": (
        logging.WARNING,
        lambda patch: patch.setattr(sys.modules["gsplat.cuda._backend"], "_C", None),
    ),
    "Building.*Unsupported gpu architecture.*CUDA_HOME": (logging.WARNING, build_fails),
    "one Gaussian.*image is wrong.*extension cache": (logging.WARNING, draws_nothing),
    "Copying the scene.*out of memory": (logging.WARNING, no_room_for_the_scene),
}


@pytest.mark.parametrize("message", FAULTS)
def test_auto_falls_back_and_cuda_stops(machine, caplog, message):
    level, apply_fault = FAULTS[message]
    apply_fault(machine)
    with pytest.raises(BackendError, match=message) as raised:
        open_renderer(cloud(count=5), backend="cuda")
    assert "\n" not in str(raised.value)

    with caplog.at_level(logging.INFO, "scenebench.renderers.backends"):
        assert open_renderer(cloud(count=5)).name == "cpu"
    (record,) = (record for record in caplog.records if "on the CPU" in record.getMessage())
    assert record.levelno == level and str(raised.value.__cause__) in record.getMessage()


def test_auto_uses_a_working_gpu_and_cpu_does_not(machine):
    assert open_renderer(cloud(count=5)).name == "cuda"
    assert open_renderer(cloud(count=5), backend="cpu").name == "cpu"


def test_workers_build_gsplat_one_at_a_time(machine):
    import_module, events = importlib.import_module, []

    def build_slowly(name):
        if name == "gsplat.cuda._backend":
            events.append("start")
            time.sleep(0.05)
            events.append("end")
        return import_module(name)

    machine.setattr(importlib, "import_module", build_slowly)
    machine.setattr(checks, "redirect_stdout", lambda _: contextlib.nullcontext())  # not per thread
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(lambda _: checks.check_gsplat(), range(3)))
    assert events == ["start", "end"] * 3


def test_a_build_is_loaded_where_no_lock_can_be_made(machine, tmp_path):
    (tmp_path / "extensions").write_text("not a folder")
    assert open_renderer(cloud(count=5), backend="cuda").name == "cuda"


def test_without_a_gpu_torch_is_never_imported(monkeypatch, request):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    program = """
import sys
import scenebench.renderers.options
assert "numpy" not in sys.modules
from scenebench.renderers.backends import open_renderer
from tests.renderers.scenes import cloud
assert open_renderer(cloud(count=5)).name == "cpu" and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=request.config.rootpath)
