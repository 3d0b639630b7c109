from pathlib import Path

import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.jobs.scene_lists import find_scenes, is_many


def lay_out(root, *files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


def test_a_root_gives_its_scenes_of_every_kind_in_order(tmp_path, caplog):
    lay_out(
        tmp_path,
        *("0001_8/labels.json", "0001_8/3dgs_compressed.ply", "data/f0a/scans/segments_anno.json"),
        *("ours.v2/scene.json", "a.spz", "b.spz", "README.md", "half-done/occupancy.png"),
        *("tours/.batch/tours.json", ".cache/c.spz"),
    )
    assert is_many([tmp_path])
    assert list(find_scenes([tmp_path])) == ["0001_8", "a", "b", "f0a", "ours.v2"]
    assert caplog.text.endswith(f"{tmp_path / 'half-done'}.\n")


@pytest.mark.parametrize("inside", ["scene.json", "meta.json", "a.spz", "ply/point_cloud_9.ply"])
def test_one_scenes_folder_is_not_a_root(tmp_path, inside):
    lay_out(tmp_path, inside)
    assert not is_many([tmp_path])
    assert not is_many([tmp_path / "nothing"])


def test_a_list_is_read_as_people_save_it(tmp_path):
    lay_out(tmp_path, "splits/my scans/a.spz", "data/f0a/scene.json")
    text = '# mine\r\n"my scans/a.spz" \r\n\r\nf0a\r\ngone.ply\r\nmy scans/a.spz\r\n'
    (tmp_path / "splits/val.txt").write_text(text, encoding="utf-16")
    assert find_scenes([tmp_path / "splits/val.txt"]) == {
        "a": tmp_path / "splits/my scans/a.spz",
        "f0a": tmp_path / "data/f0a",
        "gone": tmp_path / "splits/gone.ply",
    }


def test_scenes_of_one_name_are_told_apart_by_their_folders():
    paths = [Path("/x/a/out/splat.ply"), Path("/x/b/out/splat.ply"), Path("/x/c/scene.json")]
    assert list(find_scenes(paths)) == ["a-out-splat", "b-out-splat", "c"]
    with pytest.raises(SceneBenchError, match="Rename one"):
        find_scenes([Path("/x/a.ply"), Path("/x/a.spz")])
