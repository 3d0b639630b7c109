import subprocess

import imageio_ffmpeg
import numpy as np
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.core.scene import Capture
from scenebench.tours.render_video import capture_cameras, copy_capture
from scenebench.tours.visibility import read_visibility
from tests.tours.flat_scenes import Slides, blank, objects, panning, read_video, scene_of

POSED = (0, 2, 3, 7, 11, 12, 19)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Twenty frames at an uneven rate, as phones record; frame i has the grey level 12 i."""
    path = tmp_path_factory.mktemp("съёмка") / "rgb.mkv"
    frames = np.repeat(12 * np.arange(20, dtype=np.uint8), 192 * 144 * 3)
    command = [
        *(imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-f", "rawvideo", "-pix_fmt", "rgb24"),
        *("-s", "192x144", "-r", "30", "-i", "-", "-vf", "setpts=N+5*floor(N/4)"),
        *("-fps_mode", "passthrough", "-pix_fmt", "yuv420p", "-crf", "5", path),
    ]
    subprocess.run(command, input=frames.tobytes(), check=True)
    return path


def captured(video, frames=POSED, size=(1920, 1440)):
    return scene_of(objects("a"), capture=Capture(video, frames, panning(frames, *size)))


def film_it(folder, scene, frames=None):
    cameras = capture_cameras(scene, (100, 100), frames)
    slides = Slides([blank(cameras.width, cameras.height) + 1] * len(cameras))
    return copy_capture(folder, scene, slides, (100, 100), frames, "ids", lambda: None)


@pytest.mark.parametrize(("frames", "expected"), [(None, POSED), (99, POSED), (3, (0, 7, 19))])
def test_each_picture_goes_with_its_own_pose(tmp_path, video, frames, expected):
    cameras = film_it(tmp_path, captured(video), frames)
    np.testing.assert_allclose(cameras.world_to_camera[:, 0, 3] * 960, expected)
    for name in ("video.mp4", "video_ids.mp4"):
        greys = np.median(read_video(tmp_path / name), axis=(1, 2, 3))
        np.testing.assert_allclose(greys, 12 * np.array(expected), atol=4)
    assert len(read_visibility(tmp_path / "visibility.parquet")) == len(expected)


@pytest.mark.parametrize(
    ("own", "limit", "expected"),
    [
        ((1920, 1440), (640, 480), (640, 480)),
        ((1920, 1440), (1280, 720), (960, 720)),
        ((1440, 1920), (640, 480), (360, 480)),
        ((1920, 1080), (335, 335), (334, 188)),
    ],
)
def test_cameras_fit_the_size_and_keep_their_field_of_view(tmp_path, own, limit, expected):
    cameras = capture_cameras(captured(tmp_path / "absent.mkv", size=own), limit, None)
    assert (cameras.width, cameras.height) == expected
    np.testing.assert_allclose(cameras.K[0, :2, 2], np.divide(expected, 2))
    assert cameras.K[0, 0, 0] == pytest.approx(cameras.width / 2)


def test_a_video_that_does_not_match_its_poses_is_refused(tmp_path, video):
    for scene, cause in [
        (captured(video, frames=(0, 25)), "has only 20 frames, but frame 25"),
        (captured(tmp_path / "absent.mkv"), "absent.mkv: missing"),
    ]:
        with pytest.raises(SceneBenchError, match=cause):
            film_it(tmp_path, scene)
        assert not list(tmp_path.iterdir())
