from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along
from scenebench.io.splats.reading import read_splat
from scenebench.renderers.cpu import INSTRUCTION_SETS, CpuRenderer
from scenebench.renderers.reference import ReferenceRenderer
from tests.renderers.scenes import (
    ahead_camera,
    assert_alike,
    assert_identical,
    cloud,
    draw,
    psnr,
    regions,
    splat,
    views,
)


@pytest.fixture(scope="module")
def dense():
    """Enough Gaussians for several slabs of depth, and for many batches in a tile."""
    gaussians = cloud(count=250_000, degree=1, size=0.012)
    return gaussians, regions(gaussians), views(count=1, width=150, height=131)


@pytest.fixture(scope="module")
def dense_frames(dense):
    gaussians, instances, camera = dense
    return draw(ReferenceRenderer(gaussians, instances), camera)


def test_a_dense_scene_agrees_with_the_reference(cpu, dense, dense_frames):
    gaussians, instances, camera = dense
    assert_alike(draw(cpu(gaussians, instances=instances), camera), dense_frames)


def test_fast_quality_stays_close(cpu, dense, dense_frames):
    gaussians, instances, camera = dense
    (frame,) = draw(cpu(gaussians, instances=instances, quality="fast"), camera)
    (expected,) = dense_frames
    assert psnr(frame.rgb, expected.rgb) >= 50
    assert np.quantile(np.abs(frame.depth / expected.depth - 1), 0.99) < 0.02
    assert np.quantile(np.abs(frame.alpha - expected.alpha), 0.99) < 0.01
    assert (frame.ids == expected.ids).mean() > 0.99


@pytest.mark.parametrize("quality", ["exact", "fast"])
def test_images_do_not_depend_on_threads_or_on_earlier_frames(cpu, dense, quality):
    gaussians, instances, _ = dense
    cameras = views(count=4, width=150, height=131)
    expected = draw(cpu(gaussians, instances=instances, quality=quality, threads=1), cameras)
    for threads in (2, 7):
        renderer = cpu(gaussians, instances=instances, quality=quality, threads=threads)
        draw(renderer, views(seed=1, width=200, height=40))
        assert_identical(draw(renderer, cameras), expected)
        assert_identical(draw(renderer, cameras[2:3]), expected[2:3])


@pytest.mark.parametrize("packed_bytes", [1, 2_000_000, 15_000_000])  # of 16 MB
def test_images_do_not_depend_on_how_much_of_the_scene_is_kept_packed(dense, packed_bytes):
    gaussians, instances, _ = dense
    gaussians, instances = gaussians[5:], instances[5:]  # the last chunk is not full
    cameras = views(count=4, width=64, height=48)
    expected = draw(CpuRenderer(gaussians, instances=instances), cameras)
    # The renderer alone holds these copies.
    renderer = CpuRenderer(
        gaussians[np.arange(len(gaussians))],
        instances=instances.copy(),
        threads=3,
        packed_bytes=packed_bytes,
    )
    for _ in range(2):
        assert_identical(draw(renderer, cameras), expected)


@given(
    seed=st.integers(0, 10**6),
    count=st.integers(0, 300),
    size=st.sampled_from([0.002, 0.05, 0.5]),
    width=st.integers(24, 100),
    height=st.integers(24, 100),
    antialiased=st.booleans(),
)
def test_culling_never_loses_a_gaussian(seed, count, size, width, height, antialiased):
    gaussians = cloud(seed, count, seed % 4, antialiased, size)
    camera = views(seed, 1, width, height)
    (expected,) = ReferenceRenderer(gaussians).render(camera)
    for instruction_set in INSTRUCTION_SETS:
        (frame,) = CpuRenderer(gaussians, instruction_set=instruction_set).render(camera)
        assert psnr(frame.rgb, expected.rgb) >= 60


def test_long_thin_gaussians_keep_their_shape(cpu):
    gaussians = cloud(count=60)
    gaussians = replace(gaussians, scales=np.tile(np.float32([30, 1e-4, 0]), (60, 1)))
    cameras = views(width=200, height=150)
    assert_alike(draw(cpu(gaussians), cameras), draw(ReferenceRenderer(gaussians), cameras))


@pytest.mark.parametrize(
    ("mean", "scale"), [([3e38, 0, 1], 1), ([0, -3e38, 3e38], 1), ([0, 0, 1], 3e38), ([0, 0, 0], 0)]
)
def test_an_extreme_gaussian_does_not_spoil_the_others(cpu, mean, scale):
    ordinary = splat([[0, 0, 2]], 0.3, 0.8, 1.0)
    both = splat([[0, 0, 2], mean], [[0.3], [scale]], 0.8, 1.0)
    assert_identical(draw(cpu(both), ahead_camera()), draw(cpu(ordinary), ahead_camera()))


def test_an_instance_for_every_gaussian(cpu):
    gaussians, cameras = cloud(count=20_000, size=0.03), views(count=1)
    instances = np.arange(20_000, dtype=np.int32)
    expected = draw(ReferenceRenderer(gaussians, instances), cameras)
    assert len(np.unique(expected[0].ids)) > 20
    assert_alike(draw(cpu(gaussians, instances=instances), cameras), expected)


def test_arrays_need_not_be_contiguous():
    every_other, cameras = cloud(degree=2)[::2], views()
    copied = every_other[np.arange(len(every_other))]
    assert_identical(draw(CpuRenderer(every_other), cameras), draw(CpuRenderer(copied), cameras))


def test_instances_of_another_length_are_refused():
    with pytest.raises(ValueError, match="one row for each Gaussian"):
        CpuRenderer(cloud(count=10), instances=np.zeros(9, np.int32))


def test_only_a_few_frames_are_drawn_ahead(monkeypatch):
    renderer, started = CpuRenderer(cloud(count=10), threads=2), []
    submit = renderer._pool.submit
    monkeypatch.setattr(renderer._pool, "submit", lambda *job: started.append(1) or submit(*job))
    next(renderer.render(views(count=1000)))
    assert len(started) <= 20


@pytest.mark.parametrize(
    ("name", "eye", "forward"),
    [("flat", [-1, -3.5, 0.8], [0.98, 0.2, 0]), ("train/train-1000.ply", [0, -8, 0], [0, 1, 0])],
)
def test_real_splats_agree_with_the_reference(samples, name, eye, forward):
    gaussians = read_splat(samples / "splats" / name).gaussians
    camera = Cameras.from_fov(look_along(eye, forward), 160, 120, 80)
    (expected,) = ReferenceRenderer(gaussians).render(camera)
    assert expected.rgb.std() > 5
    for instruction_set in INSTRUCTION_SETS:
        for quality, least in (("exact", 60), ("fast", 50)):
            renderer = CpuRenderer(gaussians, quality=quality, instruction_set=instruction_set)
            assert psnr(next(renderer.render(camera)).rgb, expected.rgb) >= least
