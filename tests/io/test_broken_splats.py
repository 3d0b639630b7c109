import gzip
import tracemalloc
import zipfile
from random import Random

import numpy as np
import pytest
from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.io.splats.reading import read_splat
from tests.io.damage import SAMPLES, Trials
from tests.io.dataset_folders import edit_json
from tests.io.encoders import (
    FORMATS,
    ply_bytes,
    ply_columns,
    random_cloud,
    spz_bytes,
    write_sog,
)

CLOUD = random_cloud(300, degree=1)
COLUMNS = ply_columns(CLOUD)
PLY = ply_bytes({"vertex": COLUMNS})


def ply_with(**changes):
    return ply_bytes({"vertex": {k: v for k, v in (COLUMNS | changes).items() if v is not None}})


def refusal(path):
    """The message, which must be one line that names the file and must come cheaply."""
    tracemalloc.start()
    with pytest.raises(SceneBenchError) as caught:
        read_splat(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    message = str(caught.value)
    assert path.name in message
    assert "\n" not in message
    assert peak < 20e6
    return message


BROKEN = {
    "empty": ("a.ply", b""),
    "Git LFS pointer": (
        "a.splat",
        b"version https://git-lfs.github.com/spec/v1\noid sha256:0123456\n",
    ),
    "web page": ("a.ply", b"<!DOCTYPE html><title>Sign in</title>"),
    "known format": ("a.ply", b"\x89PNG\r\n"),
    "no end_header": ("a.ply", PLY[:200]),
    "version 1.0": ("a.ply", PLY.replace(b" 1.0", b" 2.0", 1)),
    "no Gaussians": ("a.ply", PLY.replace(b"vertex 300", b"vertex 0")),
    "truncated": ("a.ply", PLY.replace(b"vertex 300", b"vertex 70000000")),
    "lacks opacity, rot_3": ("a.ply", ply_with(opacity=None, rot_3=None)),
    "8 f_rest": ("a.ply", ply_with(f_rest_8=None)),
    "all 300 Gaussians": ("a.ply", ply_with(x=np.full(300, np.nan, "f4"))),
    "logarithms": ("a.ply", ply_with(**{k: np.exp(v) for k, v in COLUMNS.items() if "scale" in k})),
    "logits": ("a.ply", ply_with(opacity=CLOUD.alphas.astype("f4"))),
    "not a Gaussian splat": ("a.ply", ply_bytes({"vertex": {k: COLUMNS[k] for k in "xyz"}})),
    "negative or enormous": ("a.splat", np.random.default_rng(0).bytes(3200)),
    "SPZ version 9": ("a.spz", spz_bytes(CLOUD, 9)),
    "not an SPZ": ("a.ply.gz", gzip.compress(PLY)),
    "limit of 80,000,000": ("a.spz", spz_bytes(CLOUD, 3, count=4_000_000_000)),
    "limit of 200 times": ("a.spz", spz_bytes(CLOUD, 3, count=70_000_000)),
    "do not fit 301": ("a.spz", spz_bytes(CLOUD, 4, count=301)),
    "KSPLAT": ("a.ksplat", bytes(5000)),
    "checkpoint": ("a.pt", b"\x80\x02"),
    "LCC": ("a.lcc", b"{}"),
    "glTF": ("a.gltf", b'{"extensionsUsed": ["KHR_gaussian_splatting"], "mesh'),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_the_message_names_the_cause(tmp_path, cause):
    name, data = BROKEN[cause]
    (tmp_path / name).write_bytes(data)
    assert cause in refusal(tmp_path / name)


def test_a_missing_file(tmp_path):
    assert "No such file" in refusal(tmp_path / "a.ply")


@pytest.mark.parametrize("name", FORMATS)
def test_truncation(tmp_path, name):
    path = FORMATS[name](tmp_path, CLOUD)
    file = path / "quats.webp" if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3 + 1])
    assert "truncated" in refusal(path)


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("version 3", lambda meta: meta.update(version=3)),
        ("does not fit the 5,000", lambda meta: meta.update(count=5000)),
        ("limit of 200 times", lambda meta: meta.update(count=70_000_000)),
        ("outside its folder", lambda meta: meta["quats"].update(files=["../quats.webp"])),
        ("No such file", lambda meta: meta["quats"].update(files=["absent.webp"])),
        ('"codebook" is missing', lambda meta: meta["scales"].pop("codebook")),
    ],
)
def test_faulty_sog(tmp_path, cause, change):
    edit_json(write_sog(tmp_path, CLOUD) / "meta.json", change)
    assert cause in refusal(tmp_path)


def test_a_sog_image_that_is_far_too_large(tmp_path):
    Image.new("L", (3000, 3000)).save(write_sog(tmp_path, CLOUD) / "quats.webp", "PNG")
    assert "3000x3000" in refusal(tmp_path)


def test_archives(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes.txt", "")
    assert "no splat in it" in refusal(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("meta.json", bytes(70 << 20))
    assert "limit of 200 times" in refusal(tmp_path / "a.zip")


def test_real_meshes_are_not_splats(samples):
    for path in (samples / "splats/mesh").iterdir():
        assert "not a Gaussian splat" in refusal(path)


# Seeds at which benchmarks/fuzz_readers.py has found a fault.
FOUND = {"sog 1": [16], "sog-zip": [244], "scene.json": [439, 4250]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_a_message_or_a_usable_result(tmp_path, name):
    trials, seeds = Trials(name, tmp_path), [*range(60), *FOUND.get(name, ())]
    assert sum(trials.is_read(Random(seed)) for seed in seeds) < len(seeds)
