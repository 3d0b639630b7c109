"""The CUDA back end's batching, culling and overlap. Its images are in test_every_backend.py."""

import sys
import threading

import numpy as np
import pytest

from scenebench.core.errors import BackendError
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.reference import ReferenceRenderer
from tests.renderers.scenes import assert_alike, cloud, draw, regions, views

torch = pytest.importorskip("torch")
gsplat = pytest.importorskip("gsplat")


@pytest.fixture(params=["gsplat_on_cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda(request):
    return request.getfixturevalue(request.param)


def before_rasterization(monkeypatch, hook):
    """Call hook(Gaussian count, camera count) before each call of gsplat."""
    rasterization = gsplat.rasterization

    def hooked(*arguments, **options):
        hook(len(arguments[0]), len(arguments[5]))
        return rasterization(*arguments, **options)

    monkeypatch.setattr(gsplat, "rasterization", hooked)


def test_frames_come_in_order_from_batches(cuda, monkeypatch):
    gaussians, cameras, sizes = cloud(count=400), views(count=27, width=48, height=40), []
    before_rasterization(monkeypatch, lambda _, count: sizes.append(count))
    frames = draw(cuda(gaussians, instances=regions(gaussians)), cameras)
    assert sizes == [8, 8, 8, 3]
    assert_alike(frames, draw(CpuRenderer(gaussians, instances=regions(gaussians)), cameras))


def test_later_batches_are_drawn_while_the_caller_is_busy_but_only_two(cuda, monkeypatch):
    calls = threading.Semaphore(0)
    before_rasterization(monkeypatch, lambda *_: calls.release())
    renderer = cuda(cloud(count=50))
    frames = renderer.render(views(count=80, width=16, height=16))
    next(frames)
    assert all(calls.acquire(timeout=60) for _ in range(3))
    renderer._worker.shutdown()
    assert not calls.acquire(blocking=False)


def test_a_batch_is_delivered_while_the_next_is_being_drawn(cuda, monkeypatch):
    delivered, waits = threading.Event(), []
    before_rasterization(monkeypatch, lambda *_: waits.append(not waits or delivered.wait(60)))
    frames = cuda(cloud(count=50)).render(views(count=16, width=16, height=16))
    for _ in range(8):
        next(frames)
    delivered.set()
    assert len(list(frames)) == 8 and waits == [True, True]


def test_most_of_a_scene_never_reaches_gsplat(cuda, monkeypatch):
    gaussians, camera, counts = cloud(count=20_000, size=0.02), views(count=1), []
    before_rasterization(monkeypatch, lambda count, _: counts.append(count))
    instances = np.arange(20_000, dtype=np.int32)
    frames = draw(cuda(gaussians, instances=instances), camera)
    assert counts[0] < 7_000
    assert_alike(frames, draw(ReferenceRenderer(gaussians, instances), camera))


def test_batches_are_halved_until_they_fit_in_memory(cuda, monkeypatch):
    gaussians, cameras, sizes, room = cloud(count=400), views(count=11), [], 2

    def allocate(_, count):
        sizes.append(count)
        if count > room:
            raise torch.cuda.OutOfMemoryError

    before_rasterization(monkeypatch, allocate)
    renderer = cuda(gaussians)
    assert_alike(draw(renderer, cameras), draw(CpuRenderer(gaussians), cameras))
    assert sizes == [8, 4, 2, 2, 2, 2, 2, 1]
    room = 0
    with pytest.raises(BackendError, match=r"too little free memory.*--backend cpu"):
        draw(renderer, cameras)
    renderer._worker.shutdown()


@pytest.mark.parametrize("degree", [0, 3])
def test_no_kernel_is_given_more_than_it_can_index(gsplat_on_cpu, monkeypatch, degree):
    """The limit is lowered from 2**32, to where a small scene reaches it."""
    gaussians, cameras, limit = cloud(count=400, degree=degree), views(1, 4, 32, 32), 20_000
    instances, sizes = np.arange(400, dtype=np.int32), []
    kernels = sys.modules["gsplat.cuda._backend"]._C
    for name in ("rasterize_to_pixels_3dgs_fwd", "spherical_harmonics_fwd"):

        def measured(*arguments, kernel=getattr(kernels, name)):  # noqa: B008
            results = kernel(*arguments)
            arrays = (*arguments, *(results if isinstance(results, tuple) else [results]))
            sizes.extend(array.numel() for array in arrays if torch.is_tensor(array))
            return results

        monkeypatch.setattr(kernels, name, measured)
    expected = draw(gsplat_on_cpu(gaussians, instances=instances), cameras)
    assert max(sizes) > limit
    sizes.clear()
    monkeypatch.setattr("scenebench.renderers.cuda.MAX_ELEMENTS", limit)
    assert_alike(draw(gsplat_on_cpu(gaussians, instances=instances), cameras), expected)
    assert max(sizes) <= limit


def test_batches_are_halved_until_their_pairs_can_be_indexed(gsplat_on_cpu, monkeypatch):
    gaussians, cameras, sizes = cloud(count=400), views(count=1, width=32, height=32)[[0] * 4], []
    rasterization, pairs = gsplat.rasterization, []

    def counted(*arguments, **options):
        *images, meta = rasterization(*arguments, **options)
        sizes.append(len(arguments[5]))
        pairs.append(len(meta["flatten_ids"]))
        return *images, meta

    monkeypatch.setattr(gsplat, "rasterization", counted)
    expected = draw(gsplat_on_cpu(gaussians), cameras)
    monkeypatch.setattr("scenebench.renderers.cuda.MAX_PAIRS", pairs[0] - 1)
    assert_alike(draw(gsplat_on_cpu(gaussians), cameras), expected)
    assert sizes == [4, 4, 2, 2]
    monkeypatch.setattr("scenebench.renderers.cuda.MAX_PAIRS", 1)
    with pytest.raises(BackendError, match=r"32-bit indices.*--backend cpu"):
        draw(gsplat_on_cpu(gaussians), cameras)
