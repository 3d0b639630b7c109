"""Every stage, in a folder and on a scene whose names are as awkward as real ones get."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scenebench.cli.main import render_trajectories, scenebench
from scenebench.core.geometry import Box
from scenebench.core.questions import Question
from scenebench.core.scene import Node
from scenebench.export.settings import FORMATS
from scenebench.io.questions import read_questions, write_questions
from scenebench.io.scene_json import write_scene
from scenebench.io.scenes import read_scene
from scenebench.tours.overlays.tags import set_text
from scenebench.tours.visibility import most_pixels
from tests.homes import Home
from tests.model_server import ModelServer

FOLDER = 'мои сканы 房间 [1] #2 50%d it\'s "so" $HOME; a: b?'
ESCAPE = "../../../逃"
LABELS = {
    ESCAPE: "../../стул",
    "=1+1": "=SUM(A1)",
    "كرسي 3": "طاولة",
    "कुर्सी": "मेज़",
    "เก้าอี้": "стол",
    "🪑": "沙发",
}


def run(*words):
    assert scenebench([str(word) for word in words]) == 0


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """It lies deep, so that a name which leads out of it would still be found."""
    root = tmp_path_factory.mktemp("awkward") / "a" / "b" / "c" / FOLDER
    home, nodes = Home().shell(5, 4), []
    for index, (id, label) in enumerate(LABELS.items()):
        low = np.array([0.4 + 1.7 * (index % 3), 0.2 + 3.1 * (index // 3), 0])
        size = np.array([0.4 + 0.1 * index, 0.5, 0.9])
        home.add(low, low + size)
        nodes.append(Node(id, "object", label, box=Box(low + size / 2, size)))
    known = {"up": (0.0, 0.0, 1.0), "metres_per_unit": 1.0, "scale_source": "user"}
    stored = home.scene(nodes=tuple(nodes), **known).stored
    write_scene(root / "scene", replace(stored, name=ESCAPE))
    flags = ["--out", str(root / "tour"), "--heights", "mid", "--frames", "24", "--size", "480x360"]
    assert render_trajectories([str(root / "scene"), *flags]) == 0

    run("questions", root / "tour", "--out", root / "written.jsonl")
    written = read_questions(root / "written.jsonl")[:3]
    typed = Question(ESCAPE, "text", "=cmd|' /C calc'!A0", "-2+3", video=written[0].video)
    write_questions(root / "вопросы.jsonl", [*written, replace(typed, type="@x", family=ESCAPE)])
    return root


@pytest.fixture
def out(root, request):
    """A command's --out, outside which it may write nothing."""
    out = root / re.sub(r"\W", " ", request.node.name)
    before = set(root.parents[3].rglob("*"))
    yield out
    assert all(path.is_relative_to(out) for path in set(root.parents[3].rglob("*")) - before)


def formulas_in(folder):
    cells = []
    for path in folder.rglob("*.[ct]sv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t")
            cells += [cell for row in rows for cell in row]
    return [cell for cell in cells if re.match(r"[=+@\t\r]|-(?![\d.e-]+$)", cell)]


def test_ids_reach_the_tour_unchanged(root):
    assert most_pixels(root / "tour/mid/visibility.parquet").keys() == LABELS.keys()
    assert {path.name for path in root.parent.iterdir()} == {FOLDER}


@pytest.mark.parametrize("name", FORMATS)
def test_export(root, out, name):
    frames = ["--frames", "32"] if name == "vlmevalkit" else []
    flags = ["--format", name, "--out", out, "--include-unreviewed", *frames]
    run("export", root / "вопросы.jsonl", *flags)
    assert not formulas_in(out)
    if name == "csv":
        sent, back = (read_questions(p) for p in (root / "вопросы.jsonl", out / "questions.csv"))
        assert [(q.id, q.question, q.answer, q.objects) for q in back] == [
            (q.id, q.question, q.answer, q.objects) for q in sent
        ]
        assert all(question.video.is_file() for question in back)


def test_asking_scoring_and_reporting(root, out, capsys):
    with ModelServer("=yes") as server:
        model = ["--model", "openai/test", "--base-url", server.url, "--frames", "2"]
        run("eval", root / "вопросы.jsonl", "--agent", "video", *model, "--out", out / "+прогон")
    capsys.readouterr()
    run("score", out / "+прогон", "--json", "--meteor", "stems")
    assert ESCAPE in [row["id"] for row in json.loads(capsys.readouterr().out)["questions"]]

    page = out / "отчёт #1.html"
    run("report", out / "+прогон", "--out", page, "--meteor", "stems")
    assert not formulas_in(out)
    assert "data:image/" in page.read_text("utf-8")  # the frames, found through the run's paths


def test_a_mesh_finds_its_texture(out, monkeypatch):
    monkeypatch.setattr("scenebench.io.meshes._BUDGET", 500)
    out.mkdir()
    Image.fromarray(np.uint8([[[255, 0, 0], [0, 0, 255]]] * 3)).save(out / "дуб 1.png")
    (out / "стол 1.mtl").write_text("newmtl oak\nmap_Kd дуб 1.png\n", "utf-8")
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
    text = f"mtllib стол 1.mtl\nusemtl oak\n{corners}f 1/1 2/2 3/3\n"
    (out / "стол 1.obj").write_text(text, "utf-8")
    reds = read_scene(out / "стол 1.obj").gaussians.sh[:, 0, 0]
    assert reds.min() < -1 < 1 < reds.max()


@pytest.mark.parametrize("joined", ["👩\u200d🔬", "می\u200cرود"])
def test_a_joiner_is_not_spelled_out(joined):
    apart = re.sub("[\u200c\u200d]", " ", joined)
    assert set_text(joined, 20, 999).shape[1] <= set_text(apart, 20, 999).shape[1]


def test_a_line_never_breaks_inside_a_letter():
    letter = set_text("กี้", 20, 999)
    assert set_text("กี้กี้", 20, letter.shape[1] + 2).shape == (2 * len(letter) + 5, letter.shape[1])
