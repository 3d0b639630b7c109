import subprocess
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.tours.video import frame_count, read_frames, video_writer

COLOURS = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0], [255, 255, 255], [200, 120, 40]]


def write(path, frames, fps=24):
    height, width, _ = frames[0].shape
    with video_writer(path, width, height, fps) as video:
        for frame in frames:
            video.write(frame)
    return path


def plain(colour, width=64, height=48):
    return np.full((height, width, 3), colour, np.uint8)


def read_with_ffmpeg(path):
    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return [np.frombuffer(data, np.uint8).reshape(height, width, 3) for data in reader]


def read_with_opencv(path):
    capture = cv2.VideoCapture(str(path))
    return [capture.read()[1][..., ::-1] for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))]


@pytest.mark.parametrize("read", [read_with_ffmpeg, read_with_opencv])
@pytest.mark.parametrize("size", [(2, 2), (70, 50), (1280, 720)])
def test_colours_order_and_size_survive(tmp_path, read, size):
    frames = [plain(colour, *size) for colour in COLOURS]
    decoded = read(write(tmp_path / "a.mp4", frames))
    np.testing.assert_allclose(np.array(decoded, np.int16), frames, atol=4)


def test_detail_survives_in_frames_that_are_views(tmp_path):
    noise = np.random.default_rng(0).uniform(0, 255, (12, 20, 3)).astype(np.uint8)
    picture = cv2.resize(noise, (400, 240), interpolation=cv2.INTER_CUBIC)
    frames = [picture[:, shift : shift + 320, ::-1] for shift in range(0, 60, 3)]
    decoded = read_with_ffmpeg(write(tmp_path / "a.mp4", frames))
    assert min(map(cv2.PSNR, decoded, map(np.ascontiguousarray, frames))) > 35


def test_the_file_is_what_browsers_play_and_seek_in(tmp_path):
    path = write(tmp_path / "a.mp4", [plain(level) for level in range(100)], fps=29.97)
    data = path.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", path, "-vf", "showinfo", "-f", "null", "-"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    for wanted in ("h264 (High)", "yuv420p(tv, smpte170m/bt709/iec61966-2-1", "29.97 fps"):
        assert wanted in report
    assert report.count("iskey:1") == 3


@pytest.mark.parametrize("name", ["-a.mp4", "scan 12:30 é %d.mp4"])
def test_any_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(Path(name), [plain(9)])
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_interrupted_video_leaves_the_old_one_and_nothing_else(tmp_path):
    path = write(tmp_path / "a.mp4", [plain(9)])
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), video_writer(path, 64, 48, 24) as video:
        video.write(plain(200))
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_an_odd_size_is_refused_before_any_frame(tmp_path):
    with pytest.raises(SceneBenchError, match=r"not 641x480\. Use 642x480"):
        video_writer(tmp_path / "a.mp4", 641, 480, 24).__enter__()


def test_a_frame_of_another_size_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not uint8"):
        write(tmp_path / "a.mp4", [plain(0), plain(0, 48, 64)])


def test_a_video_needs_a_frame(tmp_path):
    with (
        pytest.raises(SceneBenchError, match="no frames"),
        video_writer(tmp_path / "a.mp4", 2, 2, 1),
    ):
        pass
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("count", [1, 2000])
def test_the_encoders_own_complaint_is_reported(tmp_path, monkeypatch, count):
    monkeypatch.setattr("scenebench.tours.video.ENCODER", ("-preset", "unheard-of"))
    with pytest.raises(SceneBenchError, match=r"a\.mp4: ffmpeg failed \(.*unheard-of") as raised:
        write(tmp_path / "a.mp4", [plain(0)] * count)
    assert "\n" not in str(raised.value) and list(tmp_path.iterdir()) == []


def test_a_missing_ffmpeg_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(tmp_path / "absent"))
    with pytest.raises(SceneBenchError, match="ffmpeg cannot be started"):
        write(tmp_path / "a.mp4", [plain(0)])


def test_an_unwritable_place_is_reported(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SceneBenchError, match="cannot be written"):
        write(tmp_path / "file" / "a.mp4", [plain(0)])


def test_a_clip_cut_by_stream_copy_has_only_the_frames_that_are_shown(tmp_path):
    with video_writer(tmp_path / "whole.mp4", 64, 48, 24) as video:
        for frame in range(72):
            video.write(np.full((48, 64, 3), 3 * frame, np.uint8))
    words = ["-ss", "0.5", "-i", tmp_path / "whole.mp4", "-c", "copy", tmp_path / "cut.mp4"]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *words], check=True)
    assert frame_count(tmp_path / "cut.mp4") == 60
    greys = [frame.mean() for frame in read_frames(tmp_path / "cut.mp4", [0, 59])]
    assert greys == pytest.approx([3 * 12, 3 * 71], abs=2)
