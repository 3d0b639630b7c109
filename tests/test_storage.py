from pathlib import Path

import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path, read_json, relative_path, write_json
from scenebench.core.outputs import staged_folder


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    write_json(tmp_path / "a.json", [1])
    with (
        pytest.raises(SceneBenchError, match="No space"),
        atomic_path(tmp_path / "a.json") as partial,
    ):
        partial.write_text("[2")
        raise OSError(28, "No space left on device")
    assert [file.name for file in tmp_path.iterdir()] == ["a.json"]
    assert read_json(tmp_path / "a.json") == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_reads_alike_in_the_encodings_that_editors_use(tmp_path, encoding):
    (tmp_path / "a.json").write_text('{"label": "стул"}\r\n', encoding=encoding)
    assert read_json(tmp_path / "a.json") == {"label": "стул"}


def test_a_staged_folder_moves_all_of_its_files_or_none(tmp_path):
    def stage(**options):
        with staged_folder(tmp_path, is_ours=lambda _: True, **options) as folder:
            (folder / "new").write_text("1")
            (folder / "old").write_text("2")

    (tmp_path / "old").write_text("mine")
    with pytest.raises(SceneBenchError, match="--overwrite"):
        stage(overwrite=False)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"old": "mine"}
    stage(overwrite=True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"new": "1", "old": "2"}


@pytest.mark.parametrize(("given", "named"), [(".", "../scene"), ("..", ".."), ("a", "../scene/a")])
def test_a_path_is_named_from_another_folder(given, named, tmp_path, monkeypatch):
    (tmp_path / "scene").mkdir()
    monkeypatch.chdir(tmp_path / "scene")
    assert relative_path(Path(given), tmp_path / "tour") == named
