import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scenebench import api
from scenebench.tours.folder import sky_up
from scenebench.tours.video import read_frames
from tests.test_stored_files import SAMPLES

STORED = api.TourSettings(("mid",), (160, 120), frames=8)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES / "toolkit", tmp_path / "copy")


def test_a_place_gets_a_sky_and_a_lone_object_only_when_asked(folder):
    place = api.load_scene(folder / "scene").placement
    thing = replace(place, has_floor=False)
    assert sky_up(None, place) == sky_up("sky", thing) == (0, 0, 1)
    assert sky_up(None, thing) is sky_up("black", place) is None


def test_a_tour_begun_on_black_is_finished_on_black(folder):
    (folder / "tour/mid/video.mp4").unlink()
    (folder / "tour/map.png").unlink()  # so that it is planned again, as when a height is added
    assert api.render_trajectories(folder / "scene", folder / "tour", STORED)["sky_up"] is None
    assert (folder / "tour/mid/video.mp4").exists()


def test_stills_can_have_the_sky_of_a_video(folder):
    scene, cameras = folder / "scene", folder / "outside.json"
    looking_up = np.eye(4)[None]
    looking_up[0, 2, 3] = -2.9
    api.write_cameras(cameras, api.Cameras.from_fov(looking_up, 32, 24, 80))
    api.render_camera_path(scene, cameras, folder / "video", api.TourSettings(overlay="none"))
    assert json.loads((folder / "video/tour.json").read_text())["sky_up"] == [0, 0, 1]
    [filmed] = read_frames(folder / "video/video.mp4", [0])

    api.render(scene, cameras, folder / "stills")
    assert not np.asarray(Image.open(folder / "stills/00000.png")).any()
    with pytest.raises(api.SceneBenchError, match="background"):
        api.render(scene, cameras, folder / "stills", background="sky")
    api.render(scene, cameras, folder / "stills", background="sky", overwrite=True)
    np.testing.assert_allclose(Image.open(folder / "stills/00000.png"), filmed, atol=8)
