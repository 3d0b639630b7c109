"""Cameras end up in the splat's own frame, or are not used."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Similarity, look_along
from scenebench.io.cameras import read_cameras
from scenebench.io.scene_json import write_scene
from scenebench.io.scenes import read_scene
from tests.io.dataset_folders import write_json
from tests.io.encoders import C0, ply_bytes, ply_columns, random_cloud

RANDOM = np.random.default_rng(0)
CLOUD = random_cloud(3000)
# The faces of a box, which only their colours tell from the box turned about.
ROOM = CLOUD.means / abs(CLOUD.means).max(axis=1, keepdims=True) * [3, 2, 1.2] + [1, 2, 3]
POINTS = ROOM[:300] + RANDOM.normal(0, 0.01, (300, 3))
RGB = np.rint(255 * (0.5 + C0 * CLOUD.sh[:300, 0])).astype("u1")
EYES = RANDOM.uniform(-1, 1, (5, 3)) + np.array([1, 2, 3])
CAMERAS = Cameras.from_fov(look_along(EYES, RANDOM.normal(size=(5, 3))), 64, 48, 90)
TURN = Rotation.from_rotvec([0.4, -1, 2]).as_matrix()
MOVED = Similarity(TURN, 0.25 * np.array([1.0, -2, 0.5]), 0.25)
DATAPARSER = {"transform": np.c_[TURN, [1, -2, 0.5]].tolist(), "scale": 0.25}
APPLIED = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]])
UNMOVED = Similarity()


def write_splat(path, frame=UNMOVED, comments=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = ply_columns(replace(CLOUD, means=frame.apply(ROOM)))
    path.write_bytes(ply_bytes({"vertex": columns}, comments=comments))
    return path


def write_points(path, points):
    columns = [*points.astype("f4").T, *RGB.T]
    names = ("x", "y", "z", "red", "green", "blue")
    path.write_bytes(ply_bytes({"vertex": dict(zip(names, columns, strict=True))}))


def write_colmap(folder):
    (model := folder / "sparse/0").mkdir(parents=True)
    (model / "cameras.txt").write_text("1 OPENCV_FISHEYE 9000 6000 4000 4000 4500 3000 0 0 0 0\n")
    with (model / "images.txt").open("w") as file:
        for index, pose in enumerate(CAMERAS.world_to_camera):
            wxyz = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)
            print(index, *wxyz, *pose[:3, 3], 1, f"{index}.jpg\n", file=file)
    np.savetxt(model / "points3D.txt", np.c_[np.arange(300), POINTS, RGB, np.zeros(300)], "%g")


def write_transforms(folder, applied=APPLIED, **fields):
    """As ns-process-data writes it: OpenGL axes, in COLMAP's frame turned by `applied`."""
    folder.mkdir(exist_ok=True)
    poses = applied @ np.linalg.inv(CAMERAS.world_to_camera) * [1, -1, -1, 1]
    frames = [{"transform_matrix": pose.tolist()} for pose in poses]
    fields = {"applied_transform": applied.tolist()} | fields
    write_json(
        folder / "transforms.json", {"w": 64, "h": 48, "fl_x": 32, "frames": frames} | fields
    )
    write_points(folder / "sparse_pc.ply", POINTS @ applied[:, :3].T)
    return folder / "transforms.json"


def write_inria_cameras(folder):
    lens = {"width": 64, "height": 48, "fx": 32, "fy": 32}
    poses = np.linalg.inv(CAMERAS.world_to_camera)
    entries = [{"position": p[:3, 3].tolist(), "rotation": p[:3, :3].tolist()} for p in poses]
    write_json(folder / "cameras.json", [lens | entry for entry in entries])


def assert_in_frame(cameras, frame=UNMOVED, tolerance=1e-4):
    assert_allclose(cameras.eyes, frame.apply(EYES), atol=tolerance)
    assert_allclose(cameras.forwards, CAMERAS.forwards @ frame.rotation.T, atol=tolerance)


def found(path):
    return read_scene(path).training_cameras


def test_a_dataparser_file_beside_the_cameras_or_the_scene_moves_them(tmp_path):
    transforms, splat = write_transforms(tmp_path / "data"), write_splat(tmp_path / "run/a.ply")
    assert_in_frame(read_cameras(transforms, scene=splat), Similarity(APPLIED[:, :3]))
    write_json(tmp_path / "run/dataparser_transforms.json", DATAPARSER)
    assert_in_frame(read_cameras(transforms, scene=splat), MOVED)
    assert_in_frame(read_cameras(write_transforms(tmp_path / "run")), MOVED)


def test_an_old_transforms_file_that_does_not_say_what_was_applied(tmp_path):
    once = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]])
    write_colmap(tmp_path / "colmap")
    write_json(tmp_path / "dataparser_transforms.json", DATAPARSER)
    assert_in_frame(read_cameras(write_transforms(tmp_path, once, applied_transform=None)), MOVED)


def test_the_inria_trainers_folder_and_a_scene_saved_from_it(tmp_path):
    splat = write_splat(tmp_path / "run/point_cloud/iteration_7/point_cloud.ply")
    assert found(splat) is None
    write_inria_cameras(tmp_path / "run")
    assert_in_frame(found(splat))
    write_scene(tmp_path / "saved", read_scene(tmp_path / "run"))
    assert_in_frame(found(tmp_path / "saved"))


def test_a_copy_beside_cameras_needs_points_to_vouch_for_it(tmp_path):
    write_inria_cameras(tmp_path)
    assert found(write_splat(tmp_path / "a.ply")) is None
    write_points(tmp_path / "input.ply", POINTS)
    assert_in_frame(found(tmp_path / "a.ply"))


def test_a_nerfstudio_run_names_its_data(tmp_path):
    splat = write_splat(tmp_path / "outputs/run/splat.ply", MOVED, ["Vertical Axis: z"])
    path = "!!python/object/apply:pathlib.PosixPath"
    (splat.parent / "config.yml").write_text(f"a:\n  data: &id003 {path}\n  - '7'\n  b: 1\n")
    write_transforms(tmp_path / "7")
    assert found(splat) is None
    write_json(splat.parent / "dataparser_transforms.json", DATAPARSER)
    assert_in_frame(found(splat), MOVED)
    assert found(write_splat(splat.with_name("edited.ply"))) is None


@pytest.mark.parametrize("frame", [MOVED, Similarity(APPLIED[:, :3])])
def test_points_choose_between_nerfstudios_two_frames(tmp_path, frame):
    write_transforms(tmp_path, ply_file_path="sparse_pc.ply")
    write_json(tmp_path / "dataparser_transforms.json", DATAPARSER)
    assert_in_frame(found(write_splat(tmp_path / "a.ply", frame)), frame)


def test_colmap_with_any_lens(tmp_path):
    write_colmap(tmp_path)
    cameras = found(write_splat(tmp_path / "a.ply"))
    assert_in_frame(cameras)
    assert cameras.width <= 8192


@pytest.mark.parametrize(
    "frame",
    [
        MOVED,
        Similarity(translation=np.array([0.3, 0, 0])),
        Similarity(scale=1.1),
        Similarity(np.diag([1.0, -1, -1]), np.array([0.0, 4, 6])),  # the same box, upside down
    ],
)
def test_a_splat_that_was_moved_gets_no_cameras(tmp_path, frame):
    write_colmap(tmp_path)
    assert found(write_splat(tmp_path / "a.ply", frame)) is None


def test_gsplats_normalised_frame_is_worked_out_again(tmp_path):
    # By the steps of gsplat's examples/datasets/normalize.py, for these cameras and points.
    matrix = np.array(
        [
            [0.55087, -0.01129, -0.0109, -0.29155],
            [0.01108, 0.55088, -0.01055, -1.05368],
            [0.01111, 0.01033, 0.55089, -1.70692],
        ]
    )
    scale = np.linalg.norm(matrix[0, :3])
    frame = Similarity(matrix[:, :3] / scale, matrix[:, 3], scale)
    write_colmap(tmp_path / "data")
    write_splat(tmp_path / "results/ply/point_cloud_6999.ply", frame)
    (tmp_path / "results/cfg.yml").write_text("data_dir: data\n")
    assert_in_frame(found(tmp_path / "results"), frame, tolerance=1e-3)


def test_faulty_cameras_cost_only_themselves(tmp_path, caplog):
    (tmp_path / "cameras.json").write_text("[{")
    assert found(write_splat(tmp_path / "a.ply")) is None
    assert "without these training cameras" in caplog.text
