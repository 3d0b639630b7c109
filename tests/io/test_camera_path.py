import numpy as np
import pytest
from numpy.testing import assert_allclose

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import look_along
from scenebench.io.cameras import write_cameras
from scenebench.tours.camera_path import cameras_for_video
from scenebench.tours.settings import TourSettings


def walk(times_s, heights=0.0):
    """Half a metre and one radian a second, which passes a half turn."""
    eyes = np.c_[0.5 * times_s, 0 * times_s, 0 * times_s + heights]
    return look_along(eyes, np.c_[np.cos(times_s), np.sin(times_s), 0 * times_s])


def fitted(tmp_path, poses, file_fps=5, **settings):
    write_cameras(tmp_path / "a.json", Cameras.from_fov(poses, 64, 48, 80, file_fps))
    return cameras_for_video(tmp_path / "a.json", TourSettings(**settings))


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_another_rate_keeps_the_duration_and_the_motion(tmp_path, fps):
    cameras = fitted(tmp_path, walk(np.arange(20) / 5), fps=fps)
    assert (len(cameras), cameras.fps) == (4 * fps, fps)
    times_s = np.minimum(np.arange(4 * fps) / fps, 3.8)
    assert_allclose(cameras.world_to_camera, walk(times_s), atol=1e-9)


def test_a_cut_stays_a_cut(tmp_path):
    cameras = fitted(tmp_path, walk(np.arange(20) / 5, np.repeat([0, 3], 10)), fps=30)
    assert_allclose(cameras.eyes[:, 2], np.repeat([0, 3], 60), atol=1e-9)


def test_frames_still_span_the_whole_path(tmp_path):
    cameras = fitted(tmp_path, walk(np.arange(20) / 5), fps=30, frames=3)
    assert_allclose(cameras.world_to_camera, walk(np.array([0, 1.9, 3.8])), atol=1e-9)


def test_one_camera_and_too_many(tmp_path):
    assert len(fitted(tmp_path, walk(np.zeros(1)), fps=30)) == 6
    with pytest.raises(SceneBenchError, match="limit of 1,000,000 frames"):
        fitted(tmp_path, walk(np.zeros(1)), file_fps=1e-5, fps=30)
