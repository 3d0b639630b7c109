"""Files that earlier releases wrote. They are never edited or remade, so these values stand."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from scenebench import api
from scenebench.cli.main import scenebench
from scenebench.training.probe import ProbeResult
from tests.model_server import ModelServer

SAMPLES = Path(__file__).with_name("samples") / "1"


@pytest.fixture(autouse=True)
def moved_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "toolkit", tmp_path / "moved"))


def printed_json(capsys, command):
    assert scenebench([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("folder", ["scene", "described"])
def test_a_scene(folder):
    scene = api.load_scene(Path(folder)).stored
    assert (scene.up, scene.metres_per_unit, scene.scale_source) == ((0, 0, 1), 1, "user")
    assert [node.label for node in scene.nodes] == ["study", "cabinet", "cabinet", "箱"]
    cabinet = scene.nodes[1]
    assert (cabinet.parent, cabinet.attributes["color"]) == ("room", "red")
    assert cabinet.attributes.get("material") == ("wood" if folder == "described" else None)
    np.testing.assert_allclose(cabinet.box.size, (0.6, 0.6, 1))
    own = scene.gaussians.means[scene.instances == 1]
    np.testing.assert_allclose([own.min(0), own.max(0)], [(0.1, 0.1, 0), (0.7, 0.7, 1)], atol=1e-6)


def test_a_tour(capsys):
    cameras = api.read_cameras(Path("tour/mid/cameras.json"))
    assert (len(cameras), cameras.width, cameras.height, cameras.fps) == (8, 160, 120, 24)
    seen = api.read_visibility(Path("tour/mid/visibility.parquet")).to_pylist()
    assert {row["frame"] for row in seen if row["id"] == "2"} >= {4, 5, 6}
    api.generate_questions([Path("tour")], Path("new.jsonl"))
    assert api.audit(Path("new.jsonl")).passed
    [stage] = printed_json(capsys, "status tour")
    assert (stage["stage"], stage["done"], stage["total"]) == ("tours", 1, 1)


@pytest.mark.parametrize("path", ["questions.jsonl", "export/questions.csv"])
def test_questions(path):
    questions = {question.id: question for question in api.read_questions(Path(path))}
    assert len(questions) == 10
    distance = questions["study/73e5133218"]
    assert (distance.answer, distance.unit, distance.objects) == (2.2, "m", ("1", "2"))
    assert distance.video.is_file()
    assert questions["study/37b29196b9"].options == ("left", "right")
    assert questions["own/point"].answer == (1.8, 1.8)


def test_an_audit_says_no_less_than_it_did(capsys):
    then = json.loads(Path("audit.json").read_text())
    now = printed_json(capsys, "audit questions.jsonl")
    assert then.keys() <= now.keys()
    assert then["counts"].items() <= now["counts"].items()
    assert (now["right"], now["counts"]["unchecked"]) == (7, 3)


def test_a_run_and_its_judges_marks(capsys):
    metrics = printed_json(capsys, "score run --meteor stems --include-unseen")["metrics"]
    assert (metrics["accuracy"], metrics["recall"], metrics["judge"]) == (0.4, 1, 4)
    assert scenebench(["report", "run", "--out", "report.html", "--meteor", "stems"]) == 0
    assert "Is there a red cabinet?" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("render-trajectories scene --out tour --heights mid --size 160x120 --frames 8", "*/*.mp4"),
        ("render scene --cameras cameras.json --out render --depth", "0*"),
        ("describe scene --out described --only 1 --stages objects --views 1 --size 64", "*/0*"),
        ("eval questions.jsonl --out run --frames 1 --image-side 32", "finished/*/*"),
    ],
    ids=["tour", "render", "describe", "eval"],
)
def test_finished_work_is_not_done_again(command, kept):
    words = command.split()
    files = list(Path(words[words.index("--out") + 1]).glob(kept))
    before = [file.stat().st_mtime_ns for file in files]
    with ModelServer() as server:
        model = ["--model", "openai/scripted", "--base-url", server.url]
        assert scenebench(words + model * (words[0] in ("describe", "eval"))) == 0
    assert files and server.count == 0
    assert [file.stat().st_mtime_ns for file in files] == before


def test_a_probes_results_say_no_less_than_they_did():
    [task] = json.loads(Path("probe.json").read_text())["tasks"]
    assert asdict(ProbeResult(**task)).items() >= task.items()


def test_an_export_is_replaced_whole():
    api.export(Path("questions.jsonl"), "llava", Path("export"), overwrite=True)
    assert not Path("export/questions.csv").exists()
