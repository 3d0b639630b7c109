import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenebench.annotate.boxes import upright_box
from scenebench.annotate.detectors import read_detections
from scenebench.cli.main import scenebench
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Box, Similarity, rotation_about_z
from scenebench.io.questions import read_questions
from scenebench.io.scenes import read_scene
from scenebench.io.splats.ply import write_ply
from scenebench.jobs.config import read_experiment
from scenebench.jobs.experiment import estimate_experiment
from scenebench.spatial.colors import main_color
from scenebench.synth.apartment import generate_apartment
from tests.annotate import paint
from tests.annotate.spoiled import box_iou, f1, label_stripped
from tests.spatial.simple_splats import bare_room, block, joined, moved

THINGS = [
    (*paint.PAINTS[0], "red", (1.4, 1.5, 0), (1.9, 2.0, 0.8)),
    (*paint.PAINTS[1], "green", (2.1, 1.5, 0), (2.6, 2.0, 0.8)),
    (*paint.PAINTS[2], "blue", (0.6, 0.6, 0), (0.85, 0.85, 0.5)),
]
WORLD_TO_FILE = Rotation.from_euler("zx", [25, 90], degrees=True)
ROOM = bare_room((4.0, 3.5, 2.7))


def label(splat, out, *flags, detector="detect"):
    paint.calls.clear()
    words = ["label", splat, "--out", out, "--detector", f"{paint.__name__}:{detector}"]
    return scenebench([*map(str, words), "--views", "24", "--up", "-y", *flags])


@pytest.fixture(scope="module")
def splat(tmp_path_factory):
    """A -Y-up file in half metres, whose first row is unusable."""
    parts = [replace(ROOM[:1], means=np.full((1, 3), np.nan, np.float32)), ROOM]
    for _, rgb, _, low, high in THINGS:
        part = block(low, high, 0.03)
        parts.append(replace(part, sh=part.sh * 0 + np.float32((np.array(rgb) - 0.5) / SH_C0)))
    path = tmp_path_factory.mktemp("label") / "мой дом.ply"
    write_ply(path, moved(joined(*parts), WORLD_TO_FILE, 2.0))
    return path


@pytest.fixture(scope="module")
def finished(splat):
    assert label(splat, splat.parent / "finished") == 0
    return splat.parent / "finished"


@pytest.fixture
def copy(finished, request):
    """Beside the original, since scene.json names the splat by a relative path."""
    return shutil.copytree(finished, finished.with_name(request.node.originalname))


def assert_things_are_found(folder):
    scene = read_scene(folder)
    to_world = Similarity(WORLD_TO_FILE.as_matrix(), scale=2.0).inverse()
    objects = [node.transformed(to_world) for node in scene.nodes if node.level == "object"]
    assert len(objects) == len(THINGS)
    first = len(ROOM)
    for name, _, color, low, high in THINGS:
        box = Box(np.add(low, high) / 2, np.subtract(high, low))
        found = max(objects, key=lambda node: box_iou(node.box, box))
        assert (found.label, found.attributes) == (name, {"color": color})
        assert box_iou(found.box, box) > 0.8
        own = scene.instances[first : (first := first + len(block(low, high, 0.03)))]
        assert np.mean(own == objects.index(found)) > 0.8
    assert np.mean(scene.instances[: len(ROOM)] >= 0) < 0.005


def test_objects_are_found_in_the_files_own_coordinates(finished):
    assert_things_are_found(finished)
    file = json.loads((finished / "scene.json").read_text())
    assert (file["splat"], file["scale_source"]) == ("../мой дом.ply", "assumed")
    levels = [node["level"] for node in file["nodes"]]
    assert set(levels) == {"scene", "room", "area", "group", "object"} and levels.count("room") == 1
    for node in file["nodes"][: len(THINGS)]:
        assert node["labelled_by"] == "tests.annotate.paint:detect"
        assert 0.5 <= node["confidence"] < 1 and node["views"] >= 2


def test_an_interrupted_run_resumes(splat, finished, capsys):
    out = finished.with_name("interrupted")
    assert label(splat, out, detector="tiring") == 2
    assert "MemoryError: tired (paint.py" in capsys.readouterr().err
    assert not (out / "scene.json").exists()
    (out / "detections" / "00001.json").write_text('{"format": "scenebench.detec')
    paint.calls[:] = [None] * 6
    words = [splat, "--out", out, "--detector", f"{paint.__name__}:tiring", "--views", 24]
    assert scenebench(["label", *map(str, words), "--up", "-y"]) == 0
    assert len(paint.calls) - 6 == 24 - 4
    assert "only assumed" in capsys.readouterr().err
    assert (out / "instances.npy").read_bytes() == (finished / "instances.npy").read_bytes()


def test_masks_are_kept_with_the_detections(splat, tmp_path):
    assert label(splat, tmp_path, "--scale", "0.5", detector="with_masks") == 0
    assert_things_are_found(tmp_path)
    before = (tmp_path / "scene.json").read_bytes()
    assert label(splat, tmp_path, "--scale", "0.5", "--overwrite", detector="with_masks") == 0
    assert not paint.calls and (tmp_path / "scene.json").read_bytes() == before


def test_other_settings_need_overwrite(splat, copy, capsys):
    assert label(splat, copy, "--min-confidence", "0.99") == 2
    assert "min_confidence 0.5, not 0.99" in capsys.readouterr().err
    assert label(splat, copy, "--classes", "vase, coffee table", "--overwrite", "--json") == 0
    assert json.loads(capsys.readouterr().out)["labels"] == {"vase": 1}


def test_a_later_scale_changes_nothing_else(splat, copy):
    path = copy / "scene.json"
    path.write_text(path.read_text().replace('"vase"', '"urn"'))
    before = json.loads(path.read_text())
    assert label(splat, copy, "--scale", "0.6") == 0
    assert not paint.calls
    assert json.loads(path.read_text()) == before | {"metres_per_unit": 0.6, "scale_source": "user"}


@pytest.mark.parametrize(
    ("detector", "flags", "message"),
    [
        ("inside_out", [], "is not left, top, right and bottom"),
        ("fanciful", [], "no object was found, from 24 detections"),
        ("absent", [], "has no callable absent"),
        ("detect", ["--detector", "yolo"], "hf/ID_OR_FOLDER"),
        ("detect", ["--views", "99999"], "2 to 3000"),
        ("detect", ["--classes", " , "], "--classes takes"),
    ],
)
def test_mistakes(splat, tmp_path, capsys, detector, flags, message):
    assert label(splat, tmp_path, *flags, detector=detector) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "scene.json").exists()


def test_the_scenes_own_files_are_safe(splat, copy, tmp_path, capsys):
    assert label(copy, copy, "--overwrite") == 2
    shutil.copy(splat, tmp_path / "scene.ply")
    assert label(tmp_path / "scene.ply", tmp_path, "--antialiased", "--overwrite") == 2
    assert capsys.readouterr().err.count("is the scene's own folder") == 2


def test_an_object_with_no_room_fails_alone_among_many(splat, tmp_path, capsys):
    (scans := tmp_path / "scans").mkdir()
    shutil.copy(splat, scans / "home.ply")
    write_ply(scans / "crate.ply", block((0, 0, 0), (0.3, 0.3, 0.3), 0.02))
    assert label(scans, tmp_path / "out") == 1
    assert "has no room to look round" in capsys.readouterr().err
    assert_things_are_found(tmp_path / "out" / "home")


def test_an_experiment_labels_first(tmp_path):
    text = "scenes: a.ply\ndescribe: {model: openai/a}\nlabel: {detector: 'my.py:f', classes: a b}"
    (tmp_path / "a.ply").touch()
    (tmp_path / "mine.yaml").write_text(text)
    experiment = read_experiment(tmp_path / "mine.yaml")
    assert list(estimate_experiment(experiment)) == ["label", "describe", "tours"]
    settings, model = experiment.annotators["label"]
    assert (settings.detector, settings.wanted, model) == (f"{tmp_path / 'my.py'}:f", ["a b"], None)


def test_from_a_stripped_apartment_to_an_export(tmp_path, monkeypatch):
    counts = label_stripped(generate_apartment(seed=100, rooms=2).scene, tmp_path)
    assert f1(counts, "at_25") >= 0.9 and f1(counts, "at_50") >= 0.75
    assert (counts["right_rooms"], counts["chairs_merged"]) == (1, 0)

    monkeypatch.chdir(tmp_path)
    tour = "render-trajectories labelled --out tour --heights mid --frames 48 --overlay none"
    for command in (
        tour,
        "questions tour --out q.jsonl --amount 0.1",
        "export q.jsonl --format csv --out csv",
    ):
        assert scenebench(command.split()) == 0
    questions = read_questions(tmp_path / "q.jsonl")
    assert any(question.family == "camera" for question in questions)
    doubtful = [q for q in questions if q.type in ("existence", "object_count")]
    assert doubtful and all(q.needs_review for q in doubtful)
    exported = "".join(path.read_text() for path in (tmp_path / "csv").rglob("*.csv"))
    assert [q.id in exported for q in questions] == [not q.needs_review for q in questions]

    assert any(q.unit == "m" for q in questions)
    scene = read_scene(tmp_path / "labelled")
    assert (scene.scale_source, scene.metres_per_unit) == ("estimated", pytest.approx(1, abs=0.05))

    command = "label bare.ply --out labelled --detector tests.annotate.spoiled:detect --scale 1.2"
    assert scenebench(command.split()) == 0
    scene = read_scene(tmp_path / "labelled")
    assert (scene.scale_source, scene.metres_per_unit) == ("user", 1.2)
    assert "scale_estimate" not in scene.extra


@pytest.mark.parametrize("yaw", [0.0, 0.3, -0.6])
def test_a_box_from_two_sides_of_a_cupboard(yaw):
    along, up = np.random.default_rng(0).random((2, 2000))
    sides = np.c_[np.minimum(1.6 * along, 1.0), np.maximum(1.6 * along - 1, 0), 2 * up]
    turn = rotation_about_z(yaw)
    truth = Box(turn @ [0.5, 0.3, 1], np.array([1, 0.6, 2]), turn)
    assert box_iou(upright_box(sides @ turn.T), truth) > 0.9


def test_a_colour_is_named_only_where_it_is_plain():
    navy_and_lime = np.float32([[0, 0, 0.5], [0, 1, 0]])
    assert main_color(navy_and_lime, np.float32([3, 1])) == "blue"
    assert main_color(navy_and_lime, np.float32([1, 1])) is None
    assert main_color(np.float32([[0, 0.5, 0.5]]), np.float32([1])) is None  # teal


def test_version_1_files():
    folder = Path(__file__).parents[1] / "samples" / "1" / "label"
    chair, vase = read_detections(folder / "detections" / "00000.json", "5f1c0a9e7b3d2c48")
    assert (chair.label, chair.score, chair.box, chair.mask) == ("chair", 0.75, (0, 1, 4, 3), None)
    assert vase.mask.tolist() == [[0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]]
    assert read_detections(folder / "detections" / "00000.json", "another") is None


def test_a_version_1_record_is_resumed(splat, copy, capsys):
    sample = json.loads((Path(__file__).parents[1] / "samples/1/label/label.json").read_text())
    digest = json.loads((copy / "label.json").read_text())["scene_digest"]
    (copy / "label.json").write_text(json.dumps(sample | {"scene_digest": digest}))
    assert label(splat, copy, "--classes", "chair", "vase", "--json") == 0
    assert json.loads(capsys.readouterr().out)["labels"] == {"chair": 2, "vase": 1}
    assert not paint.calls


def test_overwrite_never_erases_edits(splat, copy):
    path = copy / "scene.json"
    path.write_text(path.read_text().replace('"vase"', '"urn"'))
    assert label(splat, copy, "--scale", "0.6", "--overwrite") == 0
    assert '"urn"' in path.read_text() and '"metres_per_unit": 0.6' in path.read_text()
    assert label(splat, copy, "--min-confidence", "0.4", "--overwrite") == 0
    assert '"urn"' in (copy / "scene.earlier-1.json").read_text()
