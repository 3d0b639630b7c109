"""A new format or dataset is one module and one line."""

import sys
from dataclasses import replace
from types import SimpleNamespace

from scenebench.io.scenes import DATASETS, read_scene
from scenebench.io.splats.decoding import Stream
from scenebench.io.splats.reading import FORMATS
from scenebench.jobs.scene_lists import is_scene
from tests.homes import blobs


def test_a_new_format_in_a_new_dataset(tmp_path, monkeypatch):
    splat = SimpleNamespace(
        recognises=lambda path, head: head.startswith(b"DOTS"),
        open_stream=lambda path: Stream(1, 1, iter([blobs([[1, 2, 3]], 0.1)])),
    )
    dataset = SimpleNamespace(read=lambda at, *_: replace(read_scene(at / "a.dots"), name="mine"))
    monkeypatch.setitem(sys.modules, "scenebench.io.splats.my_dots", splat)
    monkeypatch.setitem(FORMATS, "my-dots", ".dots")
    monkeypatch.setitem(sys.modules, "scenebench.io.mine", dataset)
    monkeypatch.setitem(DATASETS, "mine", ("a.dots",))

    (tmp_path / "a.dots").write_text("DOTS")
    scene = read_scene(tmp_path)
    assert (scene.name, scene.format) == ("mine", "my-dots")
    assert scene.gaussians.means.tolist() == [[1, 2, 3]]
    assert is_scene(tmp_path)
