"""The reference against gsplat's own torch code."""

import numpy as np
import pytest

from scenebench.renderers import reference
from tests.renderers.scenes import cloud, views

torch = pytest.importorskip("torch")
plain = pytest.importorskip("gsplat.cuda._torch_impl")


def double(array):
    return torch.tensor(array, dtype=torch.float64)


@pytest.mark.parametrize("antialiased", [False, True])
def test_projection_is_gsplats(antialiased):
    gaussians, camera = cloud(antialiased=antialiased), views(count=1)
    covariances, _ = plain._quat_scale_to_covar_preci(
        double(gaussians.quats), double(gaussians.scales), compute_preci=False
    )
    results = plain._fully_fused_projection(
        *(double(gaussians.means), covariances, double(camera.world_to_camera), double(camera.K)),
        *(camera.width, camera.height),
        calc_compensations=True,
    )
    radii, centres, depths, conics, compensations = (result[0].numpy() for result in results)

    splats = reference.project_gaussians(gaussians, camera)
    rows = splats.rows
    assert set(np.flatnonzero(radii.all(axis=1))) <= set(rows) == set(np.flatnonzero(depths > 0.01))
    np.testing.assert_allclose(splats.centres, centres[rows], rtol=1e-6)
    np.testing.assert_allclose(splats.depths, depths[rows], rtol=1e-6)
    own_conics = np.linalg.inv(splats.covariances).reshape(-1, 4)[:, [0, 1, 3]]
    np.testing.assert_allclose(own_conics, conics[rows], rtol=1e-3, atol=1e-6)
    opacities = gaussians.opacities * (compensations if antialiased else 1)
    np.testing.assert_allclose(splats.opacities, opacities[rows], rtol=1e-4)


@pytest.mark.parametrize("degree", range(4))
def test_harmonics_are_gsplats(degree):
    gaussians = cloud(degree=degree)
    expected = plain._spherical_harmonics(degree, double(gaussians.means), double(gaussians.sh))
    colours = reference.colours(gaussians.sh, gaussians.means)
    np.testing.assert_allclose(colours, (expected + 0.5).clamp(min=0), atol=1e-6)
