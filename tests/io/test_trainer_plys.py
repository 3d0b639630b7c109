"""The PLYs that nerfstudio and Mip-Splatting write."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scenebench.core.errors import SceneBenchError
from scenebench.io.splats.reading import read_splat
from tests.io.encoders import C0, ply_bytes, ply_columns, random_cloud

CLOUD = random_cloud(40)
RGB = 0.5 + C0 * CLOUD.sh[:, 0]


def read(tmp_path, columns):
    (tmp_path / "a.ply").write_bytes(ply_bytes({"vertex": columns}))
    return read_splat(tmp_path / "a.ply").gaussians


def with_rgb(values):
    plain = {name: column for name, column in ply_columns(CLOUD).items() if "f_dc" not in name}
    return plain | dict(zip(("red", "green", "blue"), values.T, strict=True))


@pytest.mark.parametrize("values", [(255 * RGB).astype("u1"), RGB.astype("f4")])
def test_red_green_and_blue_stand_in_for_f_dc(tmp_path, values):
    assert_allclose(0.5 + C0 * read(tmp_path, with_rgb(values)).sh[:, 0], RGB, atol=1 / 255)


def test_f_dc_wins_over_preview_colours(tmp_path):
    columns = with_rgb(np.zeros((40, 3), "u1")) | ply_columns(CLOUD)
    assert_allclose(read(tmp_path, columns).sh, CLOUD.sh, atol=1e-6)


def test_float_colours_up_to_255_are_refused(tmp_path):
    with pytest.raises(SceneBenchError, match="far above 1"):
        read(tmp_path, with_rgb((255 * RGB).astype("f4")))


def test_the_3d_filter_adds_variance_and_keeps_mass(tmp_path):
    filters, scales = np.linspace(0, 0.1, 40, dtype="f4"), np.exp(CLOUD.log_scales)
    fused = read(tmp_path, ply_columns(CLOUD) | {"filter_3D": filters})
    assert_allclose(fused.scales**2, scales**2 + filters[:, None] ** 2, rtol=1e-5)
    assert_allclose(fused.opacities * fused.scales.prod(1), CLOUD.alphas * scales.prod(1), 1e-5)
