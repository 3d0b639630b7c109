import shutil
import tempfile
import zipfile

import pytest
from numpy.testing import assert_array_equal

from scenebench.core.errors import SceneBenchError
from scenebench.io.splats.reading import read_splat, splat_in
from tests.io.encoders import FORMATS, ply_bytes, ply_columns, random_cloud
from tests.io.test_ksplat_and_gltf import Gltf

CLOUD = random_cloud(40)
PLY = ply_bytes({"vertex": ply_columns(CLOUD)})
POINTS = ply_bytes({"vertex": {name: ply_columns(CLOUD)[name] for name in "xyz"}})


@pytest.fixture(autouse=True)
def nothing_is_left_unpacked(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("unpacked")))
    yield
    assert not list(folder.iterdir())


def zipped(folder, members):
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return folder / "a.zip"


@pytest.mark.parametrize("name", ["compressed-ply", "splat", "spz 4", "sog 2", "sog-zip", "gltf"])
def test_a_zipped_splat_is_that_splat(tmp_path, name):
    (inner := tmp_path / "packed/my scan").mkdir(parents=True)
    path = Gltf(inner).write() if name == "gltf" else FORMATS[name](inner, CLOUD)
    shutil.make_archive(tmp_path / "a", "zip", inner.parent)
    assert_array_equal(read_splat(tmp_path / "a.zip").gaussians.sh, read_splat(path).gaussians.sh)


def test_of_a_training_folder_the_last_step_is_read(tmp_path):
    members = {
        "run/input.ply": POINTS,
        "run/point_cloud/iteration_7000/point_cloud.ply": PLY[:-9],
        "run/point_cloud/iteration_30000/point_cloud.ply": PLY,
        "__MACOSX/run/._scan.spz": "",
    }
    splat = read_splat(zipped(tmp_path, members))
    assert (splat.format, splat.path.name, len(splat.gaussians)) == ("zip", "a.zip", 40)


def test_in_a_folder_an_archive_counts_only_without_a_splat_beside_it(tmp_path):
    (tmp_path / "points.ply").write_bytes(POINTS)
    (tmp_path / "weights.pt").write_bytes(b"other")
    assert zipped(tmp_path, {"a.ply": PLY}) == splat_in(tmp_path)
    assert FORMATS["ply"](tmp_path, CLOUD) == splat_in(tmp_path)


@pytest.mark.parametrize(
    ("cause", "members"),
    [
        (": holds 2 splats", {"a.ply": PLY, "b.ply": PLY}),
        (".b.ply: truncated", {"b.ply": PLY[:-9]}),
        (": .* no splat in it", {"a.ply": POINTS}),
        (": .* leads outside", {"../a.ply": PLY}),
        (": .* limit of 80,000,000", {"a.ply": PLY.replace(b"vertex 40", b"vertex 80000001")}),
    ],
)
def test_the_message_names_the_archive_and_the_cause(tmp_path, cause, members):
    with pytest.raises(SceneBenchError, match=f"a.zip{cause}"):
        read_splat(zipped(tmp_path, members))
