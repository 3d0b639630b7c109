import argparse
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scenebench.core.errors import SceneBenchError
from scenebench.io.splats.reading import read_splat
from tests.io.encoders import C0, random_cloud

torch = pytest.importorskip("torch", reason="checkpoints need the local extra")
CLOUD = random_cloud(40, degree=3)


def gsplat_tensors(rows=slice(None)):
    arrays = {
        "means": CLOUD.means,
        "scales": CLOUD.log_scales,
        "quats": 2 * CLOUD.quats,
        "opacities": np.log(CLOUD.alphas / (1 - CLOUD.alphas)),
        "sh0": CLOUD.sh[:, :1],
        "shN": CLOUD.sh[:, 1:],
    }
    return {name: torch.tensor(array[rows]).float() for name, array in arrays.items()}


def saved(path, state):
    path.parent.mkdir(exist_ok=True)
    torch.save(state, path)
    return path


def nerfstudio_run(folder, higher_terms=15):
    tensors = gsplat_tensors()
    tensors["features_dc"] = tensors.pop("sh0")[:, 0]
    tensors["features_rest"] = tensors.pop("shN")[:, :higher_terms]
    tensors["opacities"] = tensors["opacities"][:, None]
    state = {
        "pipeline": {f"_model.gauss_params.{name}": value for name, value in tensors.items()},
        "schedulers": {"means": {"_last_lr": [np.exp(-9.0)]}},
    }
    saved(folder / "nerfstudio_models/step-000029999.ckpt", state)
    return folder


def assert_same(found, expected):
    for name, array in vars(expected).items():
        assert_allclose(getattr(found, name), array, atol=1e-6)


@pytest.fixture
def exported(tmp_path_factory):
    """The same tensors as gsplat's own exporter writes them."""
    path = tmp_path_factory.mktemp("exported") / "a.ply"
    pytest.importorskip("gsplat").export_splats(**gsplat_tensors(), save_to=str(path))
    return read_splat(path).gaussians


def test_gsplat_gives_the_last_step_from_every_gpu(tmp_path, exported):
    saved(tmp_path / "ckpts/ckpt_6999_rank0.pt", {"splats": gsplat_tensors(slice(3))})
    for rank, rows in enumerate((slice(25), slice(25, None))):
        state = {"step": 29999, "splats": torch.nn.ParameterDict(gsplat_tensors(rows)).state_dict()}
        saved(tmp_path / f"ckpts/ckpt_29999_rank{rank}.pt", state)
    assert_same(read_splat(tmp_path).gaussians, exported)
    (tmp_path / "cfg.yml").write_text("antialiased: true\n")
    assert read_splat(tmp_path).gaussians.antialiased
    (tmp_path / "ckpts/ckpt_29999_rank0.pt").unlink()
    with pytest.raises(SceneBenchError, match=r"rank0\.pt is missing"):
        read_splat(tmp_path)


def test_nerfstudio(tmp_path, exported):
    splat = read_splat(nerfstudio_run(tmp_path))
    assert (splat.format, splat.usual_up) == ("checkpoint", (0, 0, 1))
    assert_same(splat.gaussians, exported)


def test_nerfstudio_at_degree_0_holds_logits_of_colour(tmp_path):
    sh = read_splat(nerfstudio_run(tmp_path, higher_terms=0)).gaussians.sh
    assert_allclose(0.5 + C0 * sh, 1 / (1 + np.exp(-CLOUD.sh[:, :1])), atol=1e-6)


def repeated(count):
    return {name: t[:1].expand(count, *t.shape[1:]) for name, t in gsplat_tensors().items()}


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("more than weights .argparse.Namespace", {"args": argparse.Namespace()}),
        ("lacks shN", {"shN": None}),
        ("appearance network", {"sh0": None, "features": torch.zeros(40, 32)}),
        (r"scales .* shape \[39, 3\]", {"scales": torch.zeros(39, 3)}),
        ("limit of 80,000,000", repeated(80_000_001)),
        ("limit of 200 times", repeated(70_000_000)),
    ],
)
def test_the_message_names_the_cause(tmp_path, cause, change):
    with pytest.raises(SceneBenchError, match=f"a.pt: .*{cause}"):
        read_splat(saved(tmp_path / "a.pt", {"splats": gsplat_tensors() | change}))


def test_another_network_and_no_torch(tmp_path, monkeypatch):
    with pytest.raises(SceneBenchError, match="not a whole one of gsplat"):
        read_splat(saved(tmp_path / "a.pt", {"weight": torch.zeros(3)}))
    nerfstudio_run(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SceneBenchError, match=r"scenebench\[local\]"):
        read_splat(tmp_path)
