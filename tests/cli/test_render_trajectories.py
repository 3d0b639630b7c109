import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from scenebench.cli.main import render_trajectories
from scenebench.core.geometry import Similarity
from scenebench.io.cameras import read_cameras, write_cameras
from scenebench.io.splats.ply import write_ply
from scenebench.tours.folder import open_tour
from scenebench.tours.video import frame_count, read_frames, video_size
from tests.homes import two_rooms

SMALL = ("--size", "64x48", "--frames", "12", "--up", "+z")


def run(*arguments):
    return render_trajectories([str(argument) for argument in arguments])


def manifest(folder):
    return json.loads((folder / "tour.json").read_text(encoding="utf-8"))


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("video.mp4")}


@pytest.fixture(scope="module")
def finished(home_ply, tmp_path_factory):
    out = tmp_path_factory.mktemp("tours") / "home"
    assert run(home_ply, "--out", out, *SMALL) == 0
    return out


@pytest.fixture
def tour(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "home")


def test_a_splat_becomes_three_videos_with_cameras_and_a_map(finished, home_ply):
    facts = manifest(finished)
    assert facts["scene"] == str(home_ply)
    assert (facts["up"], facts["metres_per_unit"]) == ([0, 0, 1], 1)
    assert (facts["up_source"], facts["scale_source"]) == ("user", "assumed")
    assert Image.open(finished / "map.png").width > 1000
    for name in ("floor", "mid", "flying"):
        entry, video = facts["trajectories"][name], finished / name / "video.mp4"
        cameras = read_cameras(finished / name / "cameras.json")
        assert entry["frames"] == len(cameras) == frame_count(video) == 12
        assert video_size(video) == (cameras.width, cameras.height) == (64, 48)
        assert 0.2 <= entry["min_clearance_m"] <= two_rooms().distance(cameras.eyes).min()
        assert entry["length_m"] > 4
        assert 0.5 < entry["coverage"] <= 1
        assert not (finished / name / "video_ids.mp4").exists()


def test_the_floor_plan_shows_walls_where_its_transform_puts_them(finished):
    plan = open_tour(finished).floor_plan()
    shade = np.asarray(Image.open(plan.image).convert("L"))
    wall, floor = plan.pixels(np.array([(4, 2.6, 1), (3, 1.5, 1)])).astype(int)
    assert shade[wall[1], wall[0] - 1 : wall[0] + 2].min() < 80
    assert shade[floor[1], floor[0]] > 200


def test_a_tour_finds_its_scene_after_both_have_moved(home_ply, tmp_path):
    (tmp_path / "a").mkdir()
    scene = shutil.copy(home_ply, tmp_path / "a")
    assert run(scene, "--out", tmp_path / "a/tour", "--plan-only", "--heights", "mid", *SMALL) == 0
    (tmp_path / "a").rename(tmp_path / "b")
    moved = open_tour(tmp_path / "b/tour")
    assert moved.scene().stored.path.parent == tmp_path / "b"


def test_a_turned_scaled_and_distant_home_is_toured_upright_in_its_own_coordinates(tmp_path):
    home, turn = two_rooms(), Rotation.from_rotvec([1.1, -0.7, 2.0])
    world_to_file = Similarity(turn.as_matrix(), np.array([9000.0, -4000.0, 700.0]), 10.0)
    level = home.gaussians()
    moved = replace(
        level,
        means=world_to_file.apply(level.means).astype("f4"),
        quats=np.tile(turn.as_quat(scalar_first=True), (len(level), 1)).astype("f4"),
        scales=10 * level.scales,
    )
    write_ply(tmp_path / "moved.ply", moved)
    up = [f"{part:.6f}" for part in turn.apply([0, 0, 1])]
    assert run(tmp_path / "moved.ply", "--out", tmp_path, "--plan-only", "--up", *up) == 0
    assert manifest(tmp_path)["metres_per_unit"] == pytest.approx(0.1, rel=0.1)
    assert not list(tmp_path.rglob("*.mp4"))
    for name in ("floor", "mid", "flying"):
        cameras = read_cameras(tmp_path / name / "cameras.json")
        cameras = cameras.transformed(world_to_file.inverse())
        rotations = cameras.world_to_camera[:, :3, :3]
        turns = Rotation.from_matrix(rotations[1:] @ rotations[:-1].transpose(0, 2, 1))
        assert home.distance(cameras.eyes).min() >= 0.2
        assert all(home.rooms_entered(cameras.eyes))
        assert np.degrees(turns.magnitude()).max() * cameras.fps <= 90
        assert abs(rotations[:, 0, 2]).max() < 1e-4
        assert rotations[:, 1, 2].max() < -0.8


def test_rerunning_films_only_what_is_missing(tour, home_ply):
    (tour / "floor/video.mp4").unlink()
    before = stamps(tour)
    assert run(home_ply, "--out", tour, *SMALL) == 0
    assert before.items() < stamps(tour).items()


def test_a_tour_of_a_bare_splat_says_how_to_get_ids(tour, home_ply, capsys):
    assert run(home_ply, "--out", tour, *SMALL) == 0
    assert f"scenebench label '{home_ply}' --out" in capsys.readouterr().err


def test_a_plan_is_filmed_later_and_heights_are_added(finished, home_ply, tmp_path):
    assert run(home_ply, "--out", tmp_path, "--plan-only", "--heights", "mid", *SMALL) == 0
    assert run(home_ply, "--out", tmp_path, "--heights", "flying", *SMALL) == 0
    assert set(manifest(tmp_path)["trajectories"]) == {"mid", "flying"}
    assert list(stamps(tmp_path)) == [tmp_path / "flying/video.mp4"]
    for name in ("mid/cameras.json", "flying/cameras.json"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()


def test_adding_a_height_keeps_cameras_that_another_release_planned(home_ply, tmp_path):
    assert run(home_ply, "--out", tmp_path, "--plan-only", "--heights", "mid", *SMALL) == 0
    path = tmp_path / "mid/cameras.json"
    write_cameras(path, read_cameras(path)[::-1])
    before = path.read_bytes(), manifest(tmp_path)["trajectories"]["mid"]
    assert run(home_ply, "--out", tmp_path, "--plan-only", "--heights", "floor", *SMALL) == 0
    assert (path.read_bytes(), manifest(tmp_path)["trajectories"]["mid"]) == before


def test_other_settings_are_refused_by_name_until_overwrite_is_given(tour, home_ply, capsys):
    before, other = stamps(tour), (home_ply, "--out", tour, *SMALL, "--fov", "60")
    assert run(*other) == 2
    assert "fov 80.0, not 60.0" in capsys.readouterr().err
    assert stamps(tour) == before
    assert run(*other, "--overwrite", "--heights", "mid") == 0
    assert [path for path, stamp in stamps(tour).items() if stamp != before[path]] == [
        tour / "mid/video.mp4"
    ]


def test_another_scene_or_a_strangers_video_is_not_overwritten(tour, tmp_path, capsys):
    write_ply(tmp_path / "other.ply", two_rooms(door=(0.5, 1.4)).gaussians())
    assert run(tmp_path / "other.ply", "--out", tour, *SMALL) == 2
    assert "a different scene" in capsys.readouterr().err
    (tour / "tour.json").unlink()
    assert run(tmp_path / "other.ply", "--out", tour, *SMALL, "--overwrite") == 2
    assert "is in the way" in capsys.readouterr().err


def test_saved_cameras_give_the_same_video_again(finished, home_ply, tmp_path):
    assert run(home_ply, "--camera-path", finished / "mid/cameras.json", "--out", tmp_path) == 0
    again, first = (
        list(read_frames(f / "video.mp4", range(12))) for f in (tmp_path, finished / "mid")
    )
    np.testing.assert_array_equal(again, first)
    assert np.std(first) > 10


def test_a_nerfstudio_path_that_misses_the_scene_is_filmed_with_a_warning(
    home_ply, tmp_path, capsys
):
    away = {"camera_to_world": [1, 0, 0, 0, 0, 0, -1, 50, 0, 1, 0, 1.5, 0, 0, 0, 1], "fov": 60}
    path = {"render_width": 33, "render_height": 24, "seconds": 1, "camera_path": [away] * 3}
    (tmp_path / "path.json").write_text(json.dumps(path))
    assert run(home_ply, "--camera-path", tmp_path / "path.json", "--out", tmp_path / "out") == 0
    assert video_size(tmp_path / "out/video.mp4") == (34, 24)
    assert "see nothing of the splat" in capsys.readouterr().err


def test_a_ros_map_replaces_the_splats_free_space(home_ply, tmp_path):
    image = np.zeros((60, 130), np.uint8)
    image[4:36, 4:76] = 254  # the upper left of the first room
    Image.fromarray(image).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    out = tmp_path / "out"
    assert run(home_ply, "--occupancy", tmp_path / "map.yaml", "--out", out, "--plan-only") == 0
    eyes = read_cameras(out / "mid/cameras.json").eyes
    assert ((eyes[:, :2] >= (0.4, 1.4)) & (eyes[:, :2] <= (3.6, 2.6))).all()


def test_flags_override_a_preset(home_ply, tmp_path):
    flags = ("--preset", "quick", "--fps", "5", "--plan-only", "--up", "+z")
    assert run(home_ply, "--out", tmp_path, *flags) == 0
    facts = manifest(tmp_path)
    assert list(facts["trajectories"]) == ["mid"]
    assert (facts["settings"]["size"], facts["settings"]["fps"]) == ([320, 240], 5)


def test_a_misspelt_preset_key_gets_a_suggestion(home_ply, tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("hieghts: [mid]\n")
    assert run(home_ply, "--preset", tmp_path / "mine.yaml") == 2
    assert "Did you mean heights?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--size", "640"], "640x480"),
        (["--size", "90000x480"], "8,192"),
        (["--frames", "0"], "--frames"),
        (["--frames", "many"], "--frames"),
        (["--fov", "nan"], "--fov"),
        (["--up", "sideways"], "not a direction"),
        (["--up", "0,0,0"], "not a direction"),
        (["--scale", "-1"], "--scale"),
        (["--heights", "roof"], "roof"),
        (["--heigths", "mid"], "--heigths"),
        (["--occupancy", "nowhere.yaml"], "nowhere.yaml"),
        (["--preset", "nope"], "paper, quick"),
        (["--camera-path", "a.json", "--plan-only"], "--plan-only"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(home_ply, tmp_path, capsys, flags, cause):
    assert run(home_ply, "--out", tmp_path / "out", *flags) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_with_no_scene_a_generated_apartment_is_toured_with_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("--size", "160x120", "--frames", "120", "--heights", "mid") == 0
    out = tmp_path / "tours/apartment-0"
    facts = manifest(out)
    assert frame_count(out / "mid/video_ids.mp4") == 120
    assert facts["objects_seen"] > 0.85
    objects = open_tour(out).scene().objects
    assert len(facts["objects_missed"]) == round((1 - facts["objects_seen"]) * len(objects))
