"""On a model that pycolmap wrote: see make_samples.py."""

import shutil

import pytest
from numpy.testing import assert_allclose

from scenebench.core.errors import SceneBenchError
from scenebench.io.cameras import read_cameras
from scenebench.io.colmap import read_points
from tests.io.make_samples import CLOUD, POSES, SAMPLES

PINHOLE, RADIAL = [[50, 0, 31], [0, 60, 25], [0, 0, 1]], [[70, 0, 32], [0, 70, 24], [0, 0, 1]]


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(SAMPLES / "colmap", tmp_path / "sparse/0")


@pytest.mark.parametrize("name", ["images.txt", "images.bin", "cameras.txt", "", "../.."])
def test_a_model_by_any_of_its_files_or_folders(model, name, caplog):
    cameras = read_cameras(model / name)
    assert_allclose(cameras.world_to_camera, POSES, atol=1e-12)
    assert_allclose(cameras.K, [PINHOLE, RADIAL, PINHOLE])
    assert (cameras.width, cameras.height) == (64, 48)
    assert "distortion" in caplog.text


@pytest.mark.parametrize("name", ["images.txt", "images.bin"])
def test_points(model, name):
    points, colours = read_points(model / name)
    assert_allclose(points, CLOUD.means[:2])
    assert_allclose(colours, [[1, 0, 0.2]] * 2)


def test_text_from_a_script_with_no_lines_of_points(model):
    lines = [line for line in (model / "images.txt").read_text().splitlines() if "jpg" in line]
    (model / "images.txt").write_text("\r\n".join(lines), encoding="utf-16")
    assert_allclose(read_cameras(model / "images.txt").world_to_camera, POSES, atol=1e-12)


@pytest.mark.parametrize(
    ("cause", "name", "change"),
    [
        ("images.bin: truncated", "images.bin", lambda data: data[:-1]),
        ("1,000,000 cameras", "images.bin", lambda data: b"\xff" * 8 + data[8:]),
        ("1,000,000 cameras", "images.txt", lambda data: data.replace(b": 3,", b": 1000001,")),
        ("line 5 is not ID", "images.txt", lambda data: data.replace(b"\n9 ", b"\n9 x")),
        ("unit quaternion", "images.txt", lambda data: data.replace(b"\n8 0", b"\n8 5")),
        ("camera 6, which", "cameras.txt", lambda data: data.replace(b"\n6 ", b"\n7 ")),
        ("FISHEYE cameras", "cameras.txt", lambda d: d.replace(b"RADIAL", b"RADIAL_FISHEYE")),
        ("needs 8 finite", "cameras.txt", lambda data: data.replace(b"PINHOLE", b"OPENCV")),
        ("within 1 to 8192", "cameras.txt", lambda data: data.replace(b" 64 ", b" 9000 ")),
    ],
)
def test_the_message_names_the_cause(model, cause, name, change):
    (model / name).write_bytes(change((model / name).read_bytes()))
    with pytest.raises(SceneBenchError, match=cause):
        read_cameras(model / name)
