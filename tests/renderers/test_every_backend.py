"""What every back end must draw: first against closed forms, then against the reference."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from scenebench.core.geometry import Similarity
from scenebench.core.scene import NO_INSTANCE
from scenebench.renderers.reference import ReferenceRenderer
from tests.renderers.scenes import ahead_camera, assert_alike, cloud, draw, regions, splat, views

CENTRE = (24, 32)  # of ahead_camera()
RED, GREEN, BLUE = np.eye(3)


def layers(backend, opacities, colours=1.0, instances=None, depths=None, **options):
    """Draw wide Gaussians one behind another."""
    depths = depths or range(1, len(opacities) + 1)
    gaussians = splat([[0, 0, depth] for depth in depths], 0.5, opacities, colours)
    instances = None if instances is None else np.array(instances, np.int32)
    return draw(backend(gaussians, instances=instances, **options), ahead_camera())[0]


@pytest.mark.parametrize("antialiased", [False, True])
def test_one_gaussian_has_its_closed_form(backend, antialiased):
    gaussians = replace(splat([[0, 0, 2]], [0.3, 0.05, 1], 0.8, 1.0), antialiased=antialiased)
    (frame,) = draw(backend(gaussians), ahead_camera())
    sharp = (32.5 / 2 * np.array([0.3, 0.05])) ** 2
    peak = 0.8 * np.sqrt(np.prod(sharp / (sharp + 0.3))) if antialiased else 0.8
    dy, dx = np.mgrid[-24:25, -32:33]
    alpha = peak * np.exp(-(dx**2 / (sharp[0] + 0.3) + dy**2 / (sharp[1] + 0.3)) / 2)
    alpha[alpha < 1 / 255] = 0
    np.testing.assert_allclose(frame.alpha, alpha, atol=2e-4)
    np.testing.assert_allclose(frame.rgb[..., 0], 255 * alpha, atol=0.55)
    np.testing.assert_allclose(frame.depth, 2 * (alpha > 0), atol=1e-5)


def test_depth_is_weighted_by_share_and_not_dimmed(backend):
    frame = layers(backend, [0.5, 0.5], depths=[1, 4])
    assert frame.alpha[CENTRE] == pytest.approx(0.75, abs=1e-3)
    assert frame.depth[CENTRE] == pytest.approx((0.5 * 1 + 0.25 * 4) / 0.75, abs=1e-3)


def test_the_gaussian_that_finishes_a_pixel_is_left_out_with_all_behind_it(backend):
    frame = layers(backend, [0.96, 1.0, 0.5], [RED, GREEN, BLUE])
    assert frame.rgb[CENTRE].tolist() == [245, 0, 0]


def test_equal_depths_keep_the_files_order(backend):
    rng = np.random.default_rng(0)
    means = np.column_stack([rng.uniform(-0.1, 0.1, (200, 2)), np.full(200, 2)])
    gaussians = splat(means, rng.uniform(2, 40, (200, 1)), 0.99, [RED] + [BLUE] * 199)
    (frame,) = draw(backend(gaussians), ahead_camera())
    assert frame.rgb[CENTRE][0] > 250


def test_the_near_plane_tests_centres(backend):
    assert layers(backend, [0.8, 0.8], [RED, BLUE], near=1.5).rgb[CENTRE].tolist() == [0, 0, 204]


@pytest.mark.parametrize(
    ("opacities", "instances", "expected"),
    [
        ([0.9, 0.9], [3, 5], 3),
        ([0.2, 0.9], [3, 5], 5),  # haze in front takes nothing
        ([0.9, 0.9], [NO_INSTANCE, 5], NO_INSTANCE),  # a wall hides what is behind it
        ([0.3, 0.5, 0.8], [3, 5, 3], 3),  # 0.3 + 0.28 beats 0.35 in one piece
        ([0.35, 0.5, 0.99], [1, 2, 4], NO_INSTANCE),  # a third each, and no blend of their ids
        ([0.4], [3], NO_INSTANCE),
        ([0.9, 0.9], [2**31 - 1, 0], 2**31 - 1),
        ([0.9], [0], 0),
        ([0.9], None, NO_INSTANCE),
    ],
)
def test_a_pixels_id_supplies_more_than_half_of_it(backend, opacities, instances, expected):
    assert layers(backend, opacities, instances=instances).ids[CENTRE] == expected


def test_an_occlusion_edge_shows_only_the_two_objects(backend):
    behind = np.random.default_rng(0).normal([0, 0, 9], 0.1, (300, 3))
    gaussians = splat([[0, 0, 2], [0, 0, 4], *behind], [[0.4], [50]] + [[1]] * 300, 1.0, 1.0)
    (frame,) = draw(backend(gaussians, instances=np.arange(302, dtype=np.int32)), ahead_camera())
    radius = np.hypot(*np.mgrid[-24:25, -32:33])
    half_opaque = np.sqrt(2 * np.log(2) * (6.5**2 + 0.3))
    clear = np.abs(radius - half_opaque) > 0.05
    np.testing.assert_array_equal(frame.ids[clear], (radius > half_opaque)[clear])


def test_a_view_of_nothing_is_black(backend):
    frame = layers(backend, [0.9], instances=[3], depths=[-5])
    assert not frame.rgb.any() and not frame.alpha.any() and not frame.depth.any()
    assert (frame.ids == NO_INSTANCE).all()


def test_only_what_is_asked_for_is_given(backend):
    renderer, camera = backend(cloud(count=200)), views(count=1)
    (everything,), (plain,) = draw(renderer, camera), renderer.render(camera)
    assert (plain.alpha, plain.depth, plain.ids) == (None, None, None)
    assert plain.rgb.dtype == np.uint8 and plain.rgb.flags.c_contiguous
    assert np.abs(plain.rgb.astype(int) - everything.rgb).max() <= 1
    assert (everything.depth.dtype, everything.ids.dtype) == (np.float32, np.int32)
    assert list(renderer.render(camera[:0])) == []


@functools.cache
def reference_case(degree, antialiased):
    gaussians, cameras = cloud(degree, degree=degree, antialiased=antialiased), views(degree)
    return gaussians, cameras, draw(ReferenceRenderer(gaussians, regions(gaussians)), cameras)


@pytest.mark.parametrize(("degree", "antialiased"), [(0, False), (1, True), (2, False), (3, True)])
def test_agrees_with_the_reference(backend, degree, antialiased):
    gaussians, cameras, expected = reference_case(degree, antialiased)
    assert all(frame.rgb.std() > 10 for frame in expected)
    assert_alike(draw(backend(gaussians, instances=regions(gaussians)), cameras), expected)


@pytest.mark.parametrize(("scale", "shift"), [(0.1, 0), (10, 0), (1, 2**17)])
def test_a_scaled_or_distant_scene_looks_the_same(backend, scale, shift):
    gaussians, cameras = cloud(degree=1), views()
    gaussians = replace(gaussians, means=np.round(gaussians.means * 64) / 64)  # survives the shift
    instances = regions(gaussians)
    expected = draw(backend(gaussians, instances=instances), cameras)
    moved = replace(
        gaussians, means=gaussians.means * scale + shift, scales=gaussians.scales * scale
    )
    cameras = cameras.transformed(Similarity(translation=np.full(3, shift), scale=scale))
    frames = draw(backend(moved, instances=instances, near=0.01 * scale), cameras)
    assert_alike([replace(frame, depth=frame.depth / scale) for frame in frames], expected)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (2, 67), (33, 3)])
def test_tiny_images(backend, width, height):
    gaussians, cameras = cloud(count=300), views().resized(width, height)
    expected = ReferenceRenderer(gaussians).render(cameras)
    for frame, wanted in zip(backend(gaussians).render(cameras), expected, strict=True):
        np.testing.assert_allclose(frame.rgb.astype(int), wanted.rgb, atol=1)
