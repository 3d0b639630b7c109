import numpy as np

from scenebench.renderers.backends import open_renderer
from scenebench.renderers.reference import ReferenceRenderer
from scenebench.renderers.sky import SkyRenderer, over_sky, to_transmittance
from tests.renderers.scenes import ahead_camera, cloud, draw, regions, views

UP = np.array([0.0, -1.0, 0.0])
K = ahead_camera(160, 120).K[0]


def lit(alpha, up=UP):
    return over_sky(np.zeros((*alpha.shape, 3), np.uint8), to_transmittance(alpha), K, up)


def test_a_window_shows_sky_and_a_dark_half_opaque_chair_stays_dark():
    alpha = np.ones((120, 160))
    alpha[10:40, 10:60], alpha[10:40, 100:150] = 0, 0.5
    picture = lit(alpha)
    red, _, blue = picture[20, 30]
    assert 150 < red < blue
    picture[10:40, 10:60] = 0
    assert not picture.any()


def test_the_sky_fills_the_soft_edge_of_an_opening():
    alpha = np.tile(np.clip((np.arange(160) - 60) / 12, 0, 1), (120, 1))
    np.testing.assert_allclose(lit(alpha), lit(0 * alpha) * (1 - alpha[..., None]), atol=12)


def test_the_sky_turns_with_up_and_is_dim_underfoot():
    upright, upside_down = (lit(np.zeros((120, 160)), up) for up in (UP, -UP))
    assert upright[-1].max() < 100 < upright[0].min()
    np.testing.assert_allclose(upside_down[::-1], upright, atol=2)


def test_the_sky_changes_nothing_but_colours():
    gaussians = cloud(count=100)
    renderer = open_renderer(gaussians, backend="cpu", instances=regions(gaussians))
    sky = SkyRenderer(renderer, UP)
    frames = zip(draw(renderer, views()), draw(sky, views()), sky.render(views()), strict=True)
    for black, whole, plain in frames:
        for name in ("alpha", "depth", "ids"):
            np.testing.assert_array_equal(getattr(whole, name), getattr(black, name))
        assert whole.rgb.mean() > black.rgb.mean()
        np.testing.assert_array_equal(plain.rgb, whole.rgb)
        assert plain.depth is plain.alpha is plain.ids is None


def test_another_back_end_gets_the_same_sky(cpu):
    gaussians, cameras = cloud(count=100), views(count=2, width=67, height=45)
    frames = SkyRenderer(cpu(gaussians), UP).render(cameras)
    expected = SkyRenderer(ReferenceRenderer(gaussians), UP).render(cameras)
    for frame, wanted in zip(frames, expected, strict=True):
        np.testing.assert_allclose(frame.rgb.astype(int), wanted.rgb, atol=3)
