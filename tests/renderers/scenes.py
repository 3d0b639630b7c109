"""Generated splats and cameras, and ways of comparing their images."""

import numpy as np
from scipy.spatial.transform import Rotation

from scenebench.core.cameras import Cameras
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import normalized, poses_at


def splat(means, scales, opacities, colours, quats=(1, 0, 0, 0)):
    """Gaussians of constant colour. All but `means` may be one value for every row."""

    def rows(values, *shape):
        return np.array(np.broadcast_to(values, (len(means), *shape)), np.float32)

    sh = rows((np.asarray(colours) - 0.5) / SH_C0, 3)[:, None]
    return Gaussians(rows(means, 3), rows(quats, 4), rows(scales, 3), rows(opacities), sh)


def cloud(seed=0, count=1500, degree=0, antialiased=False, size=0.12):
    """Gaussians of every shape round the origin, some too faint to show and some fully opaque."""
    rng = np.random.default_rng(seed)
    sh = rng.normal(0, 0.3, (count, (degree + 1) ** 2, 3))
    sh[:, 0] = rng.normal(0, 1, (count, 3))
    arrays = (
        rng.uniform(-3, 3, (count, 3)),
        normalized(rng.normal(size=(count, 4))),
        size * np.exp(rng.normal(-0.5, 0.9, (count, 3))),
        rng.uniform(-0.1, 1.2, count).clip(0, 1),
        sh,
    )
    return Gaussians(*(array.astype(np.float32) for array in arrays), antialiased=antialiased)


def regions(gaussians):
    """An instance for each 1.5-unit cube, with gaps in the ids, and none for a fifth of them."""
    cube = np.floor(gaussians.means / 1.5).astype(int) % 5 @ [1, 5, 25]
    return np.where(cube % 5 == 0, -1, cube * 1000).astype(np.int32)


def views(seed=0, count=2, width=83, height=61):
    """Cameras inside a cloud, turned any way, each with its own uneven, off-centre intrinsics."""
    rng = np.random.default_rng(seed)
    rotations = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    K = np.tile(np.eye(3), (count, 1, 1))
    K[:, [0, 1], [0, 1]] = rng.uniform(0.5, 1.1, (count, 2)) * width
    K[:, :2, 2] = rng.uniform(0.3, 0.7, (count, 2)) * [width, height]
    return Cameras(poses_at(rotations, rng.uniform(-1, 1, (count, 3))), K, width, height)


def ahead_camera(width=65, height=49):
    """At the origin, looking along +Z, with a pixel's centre on its axis."""
    return Cameras.from_fov(np.eye(4)[None], width, height, 90)


def draw(renderer, cameras):
    return list(renderer.render(cameras, depth=True, ids=True))


def psnr(image, expected):
    error = np.mean((np.asarray(image, float) - expected) ** 2)
    return 10 * np.log10(255**2 / max(error, 1e-12))


def assert_alike(frames, expected_frames):
    """The alpha cut, the stop and depth ties are steps, so a few pixels may always differ."""
    for frame, expected in zip(frames, expected_frames, strict=True):
        assert psnr(frame.rgb, expected.rgb) >= 60
        assert np.quantile(np.abs(frame.alpha - expected.alpha), 0.99) < 1e-3
        assert np.isclose(frame.depth, expected.depth, rtol=1e-3, atol=0).mean() >= 0.99
        assert (frame.ids == expected.ids).mean() >= 0.998


def assert_identical(frames, expected_frames):
    for frame, expected in zip(frames, expected_frames, strict=True):
        for name in ("rgb", "alpha", "depth", "ids"):
            np.testing.assert_array_equal(
                getattr(frame, name), getattr(expected, name), strict=True
            )
