import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import look_along
from scenebench.io.cameras import read_cameras, write_cameras

# One camera in each convention: at (2, 0, 1.5), looking along +y with +z up.
OPENGL = [[1, 0, 0, 2], [0, 0, -1, 0], [0, 1, 0, 1.5], [0, 0, 0, 1]]
WORLD_TO_CAMERA = [[1, 0, 0, -2], [0, 0, -1, 1.5], [0, 1, 0, 0], [0, 0, 0, 1]]
K = [[240, 0, 320], [0, 240, 240], [0, 0, 1]]
OURS = {
    "format": "scenebench.cameras/1",
    "width": 640,
    "height": 480,
    "K": K,
    "world_to_camera": [WORLD_TO_CAMERA],
}
PATH = {
    "render_width": 640,
    "render_height": 480,
    "camera_path": [{"camera_to_world": np.ravel(OPENGL).tolist(), "fov": 90, "aspect": 1}],
}
TRANSFORMS = {"w": 640, "h": 480, "fl_x": 240, "frames": [{"transform_matrix": OPENGL}]}
INRIA = {
    "width": 640,
    "height": 480,
    "fx": 240,
    "fy": 240,
    "position": [2, 0, 1.5],
    "rotation": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
}
BLENDER = {"camera_angle_x": 2 * math.atan(320 / 240), "frames": [{"transform_matrix": OPENGL}]}


def read(tmp_path, document, **options):
    (tmp_path / "cameras.json").write_text(json.dumps(document))
    return read_cameras(tmp_path / "cameras.json", **options)


@pytest.mark.parametrize(
    "document",
    [
        OURS,
        {"Width": "640", "HEIGHT": 480.0, "k": [K], "worldToCamera": [WORLD_TO_CAMERA[:3]]},
        PATH,
        TRANSFORMS,
        TRANSFORMS | {"fl_x": 1, "frames": [{"transform_matrix": OPENGL, "fl_x": 240}]},
        [INRIA],
        BLENDER,
    ],
)
def test_every_kind_of_file_gives_the_same_camera(tmp_path, document):
    cameras = read(tmp_path, document, size=(640, 480) if document is BLENDER else (32, 32))
    assert (cameras.width, cameras.height, cameras.fps) == (640, 480, 24)
    assert_allclose(cameras.world_to_camera, [WORLD_TO_CAMERA], atol=1e-12)
    assert_allclose(cameras.K, [K])


@pytest.mark.parametrize("zoom", [1, 2])
def test_cameras_come_back_exactly(tmp_path, zoom):
    poses = look_along(*np.random.default_rng(0).normal(size=(2, 5, 3)))
    cameras = Cameras.from_fov(poses, 321, 200, 70, fps=29.97)
    cameras.K[3, 0, 0] *= zoom
    write_cameras(tmp_path / "a.json", cameras)
    written = json.loads((tmp_path / "a.json").read_text())
    assert list(written) == ["format", "width", "height", "fps", "K", "world_to_camera"]
    assert np.shape(written["K"]) == ((3, 3) if zoom == 1 else (5, 3, 3))
    for name, value in vars(read_cameras(tmp_path / "a.json")).items():
        assert_array_equal(value, getattr(cameras, name))


def test_rounded_poses_are_made_rigid(tmp_path):
    poses = look_along([0, 0, 0], [1, 2, 3])
    found = read(tmp_path, OURS | {"world_to_camera": poses.round(2).tolist()}).world_to_camera[0]
    assert_allclose(found @ found.T, np.eye(4), atol=1e-12)
    assert_allclose(found, poses[0], atol=0.01)


def test_other_sizes_are_fitted_into_the_first(tmp_path, caplog):
    cameras = read(tmp_path, [INRIA, INRIA | {"width": 480, "height": 960}])
    assert_allclose(cameras.K[1], [[120, 0, 320], [0, 120, 240], [0, 0, 1]])
    assert "sizes differ" in caplog.text


def test_distortion_is_mentioned(tmp_path, caplog):
    read(tmp_path, TRANSFORMS | {"k1": 0.1})
    assert "distortion" in caplog.text


def posed(matrix):
    return OURS | {"world_to_camera": [WORLD_TO_CAMERA, np.array(matrix).tolist()]}


@pytest.mark.parametrize(
    ("cause", "document"),
    [
        ("not a camera file", {"nodes": []}),
        ("scenebench.cameras/2", OURS | {"format": "scenebench.cameras/2"}),
        ("0 cameras", OURS | {"world_to_camera": []}),
        ("0 cameras", []),
        ("frame 1.*row by row", posed(np.transpose(WORLD_TO_CAMERA))),
        ("frame 1.*scales", posed(np.diag([2, 2, 2, 1]))),
        ("frame 1.*mirrors", posed(np.diag([1, 1, -1, 1]))),
        (r"\[1\]\[0\]\[0\] is not a finite number", posed(np.full((4, 4), np.nan))),
        ('2 "K" for 1', OURS | {"K": [K, K]}),
        ('"K" is not', OURS | {"K": np.transpose(K).tolist()}),
        ("within 1 to 8192", OURS | {"width": 100_000}),
        ('"fps" is 0', OURS | {"fps": 0}),
        ("fisheye", PATH | {"camera_type": "fisheye"}),
        ("OPENCV_FISHEYE", TRANSFORMS | {"camera_model": "OPENCV_FISHEYE"}),
        ("half turn", BLENDER | {"w": 64, "h": 48, "camera_angle_x": 60}),
        ('"w" is missing', BLENDER),
    ],
)
def test_the_message_names_the_cause(tmp_path, cause, document):
    with pytest.raises(SceneBenchError, match=f"cameras.json.*{cause}"):
        read(tmp_path, document)


def test_real_files(samples):
    path = read_cameras(samples / "cameras/camera_path.json")
    assert (len(path), path.fps, path.width, path.height) == (96, 24, 1920, 1080)
    assert math.degrees(2 * math.atan(540 / path.K[0, 1, 1])) == pytest.approx(50)
    assert (path.world_to_camera[:, 1, 2] < 0).all()  # the picture's down is the world's
    assert len(read_cameras(samples / "cameras/transforms_train.json", size=(80, 80))) == 1
