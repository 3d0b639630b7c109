import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.core.scene import Node
from scenebench.tours.render_video import render_video
from scenebench.tours.visibility import most_pixels, read_visibility
from tests.tours.flat_scenes import GREY, Slides, blank, objects, panning, read_video, scene_of

IDS = ("007", "18446744073709551617", "椅子 №1", "never seen")
NODES = (Node("kitchen", "room", "kitchen"), *objects(*IDS))
SIZE = (160, 120)


def slide(frame):
    ids = blank(*SIZE)
    ids[100:], ids[10:41, 10:51], ids[50:90, 60 : 100 + frame % 3] = 0, 1, 2
    if frame == 1:
        ids[5, 150] = 3
    return ids


def film_slides(folder, frames, nodes=NODES, overlay="ids", advance=lambda: None):
    cameras = panning(np.zeros(frames), *SIZE)
    render_video(
        folder, scene_of(nodes), Slides(map(slide, range(frames))), cameras, overlay, advance
    )


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_table_keeps_source_ids_and_lists_only_objects(tmp_path):
    film_slides(tmp_path, 300)
    path = tmp_path / "visibility.parquet"
    rows = pq.read_table(path).to_pylist()
    assert len(rows) == 601
    assert rows[-1]["frame"] == 299
    assert rows[4] == {
        "frame": 1,
        "id": "椅子 №1",
        "pixels": 1,
        "u": 150.5,
        "v": 5.5,
        "left": 150,
        "top": 5,
        "right": 151,
        "bottom": 6,
    }
    assert most_pixels(path) == {"007": 31 * 41, "18446744073709551617": 40 * 42, "椅子 №1": 1}


def test_only_the_overlay_video_is_drawn_on(tmp_path):
    folder, calls = tmp_path / "моя квартира", []
    film_slides(folder, 11, advance=lambda: calls.append(None))
    clean, marked = (read_video(folder / name) for name in ("video.mp4", "video_ids.mp4"))
    assert len(clean) == len(marked) == len(calls) == 11
    assert np.abs(clean.astype(int) - GREY).max() < 4
    assert (np.abs(marked[:, 60:80, 70:90].astype(int) - GREY).max(axis=(1, 2, 3)) > 60).all()


def test_files_that_do_not_apply_are_not_left_from_an_earlier_run(tmp_path):
    film_slides(tmp_path, 2)
    film_slides(tmp_path, 2, overlay="none")
    assert names_in(tmp_path) == ["video.mp4", "visibility.parquet"]
    film_slides(tmp_path, 2, nodes=NODES[:1])
    assert names_in(tmp_path) == ["video.mp4"]


def test_the_plain_video_appears_last(tmp_path, monkeypatch):
    renamed, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda old, new: renamed.append(replace(old, new).name))
    film_slides(tmp_path, 2)
    assert renamed[2:] == ["video.mp4"]


def test_an_interruption_leaves_nothing(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        film_slides(tmp_path, 5, advance=interrupt)
    assert names_in(tmp_path) == []


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(frames):
        tracemalloc.start()
        film_slides(tmp_path, frames)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    film_slides(tmp_path, 1)  # loads the fonts
    assert peak(100) < 1.5 * peak(20)


def test_a_video_that_shows_no_object_has_an_empty_table(tmp_path):
    slides, cameras = Slides([blank(*SIZE)] * 2), panning([0, 0], *SIZE)
    render_video(tmp_path, scene_of(NODES), slides, cameras, "boxes", lambda: None)
    assert most_pixels(tmp_path / "visibility.parquet") == {}


def test_an_unusable_table_is_named_with_its_cause(tmp_path):
    path = tmp_path / "visibility.parquet"
    with pytest.raises(SceneBenchError, match=r"visibility\.parquet.*No such file"):
        read_visibility(path)
    film_slides(tmp_path, 2)
    pq.write_table(pq.read_table(path).drop_columns("pixels"), path)
    with pytest.raises(SceneBenchError, match="no column pixels"):
        read_visibility(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(SceneBenchError, match="damaged"):
        read_visibility(path)
