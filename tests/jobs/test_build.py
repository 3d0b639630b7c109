"""`scenebench build`, on a small room with painted blocks."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import scenebench as sb
from scenebench.cli.main import scenebench
from scenebench.core.gaussians import SH_C0
from tests.annotate import paint
from tests.homes import Home, joined
from tests.spatial.simple_splats import block

SMALL = "--up z --scale 1 --tour.size 240x180 --tour.frames 16 --tour.planning paper --json"
SMALL += " --questions.types camera_turn camera_distance --questions.amount 0.2"
PAINTED = ("--label.detector", f"{paint.__name__}:detect", "--label.views", "8")


@pytest.fixture
def build(capsys):
    def run(scene, out, *flags):
        paint.calls.clear()
        status = scenebench(["build", str(scene), "--out", str(out), *SMALL.split(), *flags])
        printed = capsys.readouterr()
        return status, json.loads(printed.out or "null"), printed.err

    return run


@pytest.fixture(scope="module")
def splat(tmp_path_factory):
    room = Home().shell(4, 3.5).gaussians(0.14)
    greys = np.random.default_rng(0).uniform(-1.5, 1.5, (len(room), 1, 1)).repeat(3, axis=2)
    parts = [replace(room, sh=np.float32(greys))]
    for (_, rgb), x in zip(paint.PAINTS, (0.5, 1.6, 2.7), strict=True):
        part = block((x, 0.3, 0), (x + 0.5, 0.8, 0.8), 0.04)
        parts.append(replace(part, sh=part.sh * 0 + np.float32((np.array(rgb) - 0.5) / SH_C0)))
    path = tmp_path_factory.mktemp("build") / "my room.ply"
    sb.write_ply(path, joined(*parts))
    return path


def times(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def exported(out):
    tables = (out / "export").rglob("*.parquet")
    return [id for table in tables for id in pq.read_table(table)["id"].to_pylist()]


def test_a_bare_splat_is_labelled_and_exported_and_a_rerun_does_what_is_missing(
    splat, build, tmp_path
):
    status, counts, said = build(splat, tmp_path, *PAINTED)
    ids = [question.id for question in sb.read_questions(tmp_path / "questions.jsonl")]
    assert (status, counts["asked"], counts["exported"]) == (0, len(ids), len(ids))
    assert sorted(exported(tmp_path)) == sorted(ids) and "mid: 16/16" in said
    assert sb.open_tour(tmp_path / "tour").scene_path() == tmp_path / "scene"
    assert sb.load_scene(tmp_path / "scene").objects
    assert json.loads((tmp_path / "audit.json").read_text())["passed"]
    assert "model-labelled" in (tmp_path / "export/README.md").read_text()

    before = times(tmp_path)
    assert build(splat, tmp_path, *PAINTED)[:2] == (0, counts) and times(tmp_path) == before
    for changed in (["--format", "csv"], ["--questions.seed", "1"], ["--scale", "2"]):
        status, _, said = build(splat, tmp_path, *PAINTED, *changed)
        assert status == 2 and "--overwrite" in said and times(tmp_path) == before

    shutil.rmtree(tmp_path / "export")
    (tmp_path / "tour/mid/video.mp4").unlink()
    assert build(splat, tmp_path, *PAINTED)[:2] == (0, counts) and not paint.calls
    assert sorted(exported(tmp_path)) == sorted(ids)


def test_without_the_extra_it_asks_what_needs_no_labels_and_exports_no_fault(
    splat, build, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "transformers", None)
    status, counts, said = build(splat, tmp_path)
    assert status == 0 and counts["exported"] and not (tmp_path / "scene").exists()
    assert "scenebench[local]" in said and "distances" in said

    path = tmp_path / "questions.jsonl"
    questions = sb.read_questions(path)
    wrong = next(question for question in questions if question.unit)
    sb.write_questions(path, [replace(q, answer=99.0) if q is wrong else q for q in questions])
    status, counts, said = build(splat, tmp_path, "--overwrite")
    assert (status, counts["faulty"]) == (0, 1) and "scenebench[local]" in said
    assert set(exported(tmp_path)) == {q.id for q in questions} - {wrong.id}

    status, _, said = build(splat, tmp_path, "--overwrite", *PAINTED)
    assert status == 0 and "scenebench[local]" not in said and paint.calls
    assert sb.open_tour(tmp_path / "tour").scene().objects


def test_of_many_scenes_only_the_bare_are_labelled_and_a_broken_one_is_left_out(
    splat, build, tmp_path
):
    scenes, out = tmp_path / "scenes", tmp_path / "out"
    (scenes / "known").mkdir(parents=True)
    shutil.copy(splat, scenes / "bare.ply")
    shutil.copy(splat, scenes / "known/scene.ply")
    (scenes / "broken.ply").write_bytes(splat.read_bytes()[:900])
    box = {"center": [0.75, 0.55, 0.4], "size": [0.5, 0.5, 0.8]}
    nodes = [{"id": "1", "level": "object", "label": "chair", "box": box}]
    (scenes / "known/scene.json").write_text(json.dumps({"splat": "scene.ply", "nodes": nodes}))

    status, counts, _ = build(scenes, out, *PAINTED, "--workers", "1")
    assert status == 1 and list(counts["failed"]["label"]) == ["broken"]
    assert [folder.name for folder in (out / "scene").iterdir()] == ["bare"]
    assert sb.open_tour(out / "tour/known").scene_path() == scenes / "known"
    assert {id.partition("/")[0] for id in exported(out)} == {"bare", "known"}


def test_mistakes_are_one_line_and_leave_nothing(splat, build, tmp_path):
    for scene, flags in ((tmp_path / "absent.ply", ()), (splat, ("--format", "xlsx"))):
        status, _, said = build(scene, tmp_path / "out", *flags)
        assert status == 2 and said.count("\n") == 1 and not times(tmp_path)
    with pytest.raises(sb.SceneBenchError, match="No scene is named"):
        sb.build([], tmp_path / "out")
