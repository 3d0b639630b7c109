import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from scenebench.cli.main import COMMANDS, scenebench
from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along
from scenebench.io.cameras import write_cameras


def run(*arguments):
    return scenebench([str(argument) for argument in arguments])


@pytest.fixture
def cameras(tmp_path):
    poses = look_along([(3, 2, 1.5), (1, 1, 1.5)], [(0, -1, 0), (-1, 0, 0)])
    write_cameras(tmp_path / "cameras.json", Cameras.from_fov(poses, 33, 25, 40))
    return tmp_path / "cameras.json"


def test_inspect_prints_json_alone_in_the_files_units(home_ply, capsys):
    assert run("inspect", home_ply, "--json", "--up", "z", "--scale", "1.1") == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["sh_degree"], facts["objects"], facts["up"]) == (0, 0, [0, 0, 1])
    assert facts["gaussians"] > 10_000
    assert (facts["floor"], facts["ceiling"]) == pytest.approx((0, 2.6), abs=0.03)


def test_a_negative_axis_works_as_typed(home_ply, capsys):
    assert run("inspect", home_ply, "--up", "-y", "--json") == 0
    assert json.loads(capsys.readouterr().out)["up"] == [0, -1, 0]


def test_render_writes_pictures_and_the_true_depth_of_a_wall(home_ply, cameras, tmp_path):
    assert run("render", home_ply, "--cameras", cameras, "--out", tmp_path / "out", "--depth") == 0
    for index, distance in enumerate((2, 1)):
        assert Image.open(tmp_path / f"out/0000{index}.png").size == (33, 25)
        depth = np.load(tmp_path / f"out/0000{index}.depth.npy")
        np.testing.assert_allclose(depth, np.full((25, 33), distance), atol=0.01)


def test_render_resumes_but_keeps_pictures_of_other_cameras(home_ply, cameras, tmp_path, capsys):
    command = ("render", home_ply, "--cameras", cameras, "--out", tmp_path / "out")
    assert run(*command) == 0
    (tmp_path / "out/00001.png").unlink()
    assert run(*command) == 0
    assert (tmp_path / "out/00001.png").exists()
    write_cameras(cameras, Cameras.from_fov(look_along((1, 1, 1), (1, 0, 0)), 8, 8, 40))
    assert run(*command) == 2
    assert "a different set of cameras" in capsys.readouterr().err
    assert run(*command, "--overwrite") == 0
    assert [file.name for file in (tmp_path / "out").glob("*.png")] == ["00000.png"]


def test_synth_can_be_rerun_but_keeps_an_edited_scene(tmp_path):
    command = ("synth", "--out", tmp_path, "--rooms", 1)
    assert run(*command) == 0
    assert run(*command) == 0
    (tmp_path / "scene.json").write_text("edited")
    assert run(*command) == 2
    assert (tmp_path / "scene.json").read_text() == "edited"
    assert {file.name for file in tmp_path.iterdir()} == {
        "scene.json",
        "scene.ply",
        "instances.npy",
    }


def test_a_count_of_apartments_is_each_seeds_own(tmp_path):
    assert run("synth", "--out", tmp_path / "many", "--rooms", 1, "--seed", 4, "--count", 2) == 0
    assert run("synth", "--out", tmp_path / "one", "--rooms", 1, "--seed", 5) == 0
    fourth, fifth = sorted(tmp_path.glob("many/apartment-*/scene.ply"))
    assert fourth.read_bytes() != fifth.read_bytes() == (tmp_path / "one/scene.ply").read_bytes()


def test_the_tour_program_is_also_a_command(home_ply, capsys):
    assert run("render-trajectories", home_ply, "--dry-run") == 0
    assert "tours" in capsys.readouterr().out


def test_a_misspelt_command_gets_a_suggestion(capsys):
    assert run("inspct") == 2
    assert "Use inspect." in capsys.readouterr().err


def test_help_loads_nothing_heavy():
    script = f"""
import contextlib, sys
from scenebench.cli.main import render_trajectories, scenebench
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        scenebench([command, "--help"])
with contextlib.suppress(SystemExit):
    render_trajectories(["--help"])
sys.exit(", ".join({{"numpy", "openai", "pydantic", "torch"}} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage:") > len(COMMANDS)
