import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import write_json
from scenebench.core.questions import Question, Reply
from scenebench.evaluation.report.report import report
from scenebench.evaluation.settings import PageSettings
from scenebench.io.questions import write_questions
from scenebench.scoring.score import score
from scenebench.scoring.settings import ScoreSettings
from tests.evaluation.simulated import questions, replies, write_run

STEMS = ScoreSettings(meteor="stems", include_unseen=True)
MARKUP = "</script><img src=x onerror=alert(1)>_$&"


def figures(page):
    with page.with_suffix(".csv").open(encoding="utf-8-sig", newline="") as file:
        return {(row["table"], row["run"], row["column"]): row for row in csv.DictReader(file)}


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.S)[1])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    asked = list(questions(scenes=4, each=14))
    write_questions(path := folder / "q.jsonl", asked)
    runs = [
        write_run(
            folder / f"video{seed}",
            path,
            replies(asked, 0.6, seed, frames=(0, 9), input_tokens=100),
            settings={"frames": 2, "seed": seed},
        )
        for seed in (0, 1)
    ]
    runs.append(write_run(folder / "b", path, replies(asked, 0), "blind", notes=[MARKUP]))
    report(runs, folder / "report.html", STEMS)
    return asked, runs, folder / "report.html"


def test_tables_agree_with_scoring_and_with_counting(study):
    asked, runs, page = study
    table, first = figures(page), "video · test, seed 0"
    scores = score(runs[0], STEMS)
    earned = {row["id"]: row["score"] for row in scores.question_rows()}

    def mean(keep):
        return pytest.approx(np.mean([earned[q.id] for q in asked if q.kind != "text" and keep(q)]))

    def value(*key):
        return float(table[key]["value"])

    assert value("Existence", first, "F1") == pytest.approx(scores.metrics["f1"])
    assert value("Reasoning", first, "BLEU-4") == pytest.approx(scores.metrics["bleu_4"])
    assert value("Spatial by type: ScanNet++", first, "Object count") == mean(
        lambda q: (q.dataset, q.type) == ("ScanNet++", "object_count")
    )
    assert value("Depth in the hierarchy", first, "3") == mean(lambda q: q.depth == 3)
    assert value("Attribute kind", first, "Color") == mean(lambda q: q.attribute_kind == "color")
    assert value("Evidence sent: all metrics", first, "Accuracy") == mean(
        lambda q: q.kind != "number" and q.evidence["7"] == (0,)
    )
    assert value("Spatial by type", "Chance", "Relative direction") == pytest.approx(1 / 3)
    assert value("Mean per question", first, "Input tokens") == 100
    assert ("Written by a model", first, "ROUGE-L") in table
    assert ("Written by rule", first, "ROUGE-L") not in table


def test_seeds_and_differences(study):
    _, runs, page = study
    a, b = (score(run, STEMS).metrics["mra"] for run in runs[:2])
    row = figures(page)["Mean over seeds", "video · test, 2 seeds", "MRA"]
    expected = (a + b) / 2, abs(a - b) / 2**0.5
    assert (float(row["value"]), float(row["deviation"])) == pytest.approx(expected)
    row = figures(page)["Differences", "video · test, seed 1 \u2212 video · test, seed 0", "MRA"]
    assert float(row["value"]) == pytest.approx(b - a)


def test_every_form_is_written_and_text_stays_text(study):
    page = study[2]
    assert "<img src=x" not in page.read_text()
    assert not re.search(r'(?:src|href)="(?:https?:)?//', page.read_text())
    assert r"\<img src=x" in page.with_suffix(".md").read_text()
    tables = [line for line in page.with_suffix(".tex").read_text().split("\n") if line[:1] != "%"]
    assert "".join(tables).isascii()
    assert page.with_name("report-figures").joinpath("all-questions.pdf").is_file()


def yes_no_run(folder, name, is_right, scenes=40, each=10, **fields):
    asked = [
        Question(f"{scene}/{n}", "yes_no", "?", "yes", scene=str(scene), **fields)
        for scene in range(scenes)
        for n in range(each)
    ]
    write_questions(folder / "q.jsonl", asked)
    answers = [Reply(q.id, "yes" if is_right(*map(int, q.id.split("/"))) else "no") for q in asked]
    return write_run(folder / name, folder / "q.jsonl", answers, agent=name, model=None)


def test_intervals_resample_scenes_and_differences_are_paired(tmp_path):
    # A scene's questions go together, so there are 40 observations and not 400.
    a = yes_no_run(tmp_path, "a", lambda scene, n: scene % 2 and n > 0)
    b = yes_no_run(tmp_path, "b", lambda scene, n: scene % 2 or n == 0)
    report([a, b], tmp_path / "r.html")
    table = figures(tmp_path / "r.html")
    row = table["All questions", "a", "Accuracy"]
    width = 2 * 1.96 * 0.45 / 40**0.5
    assert float(row["high"]) - float(row["low"]) == pytest.approx(width, rel=0.1)
    row = table["Differences", "b \u2212 a", "Accuracy"]
    # Every scene gives the same difference, which leaves that of 400 paired questions.
    reach = 1.966 * (0.1 * 0.9 / 399) ** 0.5
    ends = [float(row[end]) for end in ("low", "value", "high")]
    assert ends == pytest.approx([0.1 - reach, 0.1, 0.1 + reach], abs=1e-4)


def test_a_question_opens_to_its_pictures_and_trail_within_the_size(tmp_path):
    tour = tmp_path / "tour"
    write_json(
        tour / "tour.json", {"floor_plan": {"file_to_pixel": [[10, 0, 0, 5], [0, -10, 0, 50]]}}
    )
    Image.new("RGB", (80, 60)).save(tour / "floor_plan.png")
    run = yes_no_run(tmp_path, "cov", lambda *_: True, scenes=1, each=60, tour=tour)
    at_2_3_facing_y = [[1, 0, 0, -2], [0, 0, -1, 1], [0, 1, 0, -3], [0, 0, 0, 1]]
    answers = []
    for n in range(60):
        noise = np.random.default_rng(n).integers(0, 255, (120, 160, 3), np.uint8)
        Image.fromarray(noise).save(run / f"{n}.png")
        step = {"pictures": [f"{n}.png", "gone.png"], "world_to_camera": at_2_3_facing_y}
        answers.append(replace(Reply(f"0/{n}", MARKUP), steps=(step,)))
    write_run(run, tmp_path / "q.jsonl", answers)
    report([run], page := tmp_path / "r.html", None, PageSettings(max_mb=0.15, show=("0/59",)))

    data = page_data(page)
    first, *_, linked, shown = (question["answers"][0] for question in data["questions"])
    assert (first["reply"], first["trail"]["poses"]) == (MARKUP, [[25, 20, -90]])
    assert data["pictures"][shown["steps"][0]["pictures"][0]].startswith("data:image/jpeg")
    assert data["pictures"][linked["steps"][0]["pictures"][0]] == "./cov/58.png"
    assert page.stat().st_size < 250_000
    assert "All are of one scene" in page.read_text()


def test_the_command_repeats_itself_and_keeps_other_results(tmp_path, capsys):
    a = yes_no_run(tmp_path, "a", lambda scene, n: n % 2, scenes=2)
    for _ in range(2):
        assert scenebench(["report", str(a), "--out", str(tmp_path / "r.html")]) == 0
    assert re.search(r"a +50\.0", capsys.readouterr().out)
    with pytest.raises(SceneBenchError, match="--overwrite"):
        report([yes_no_run(tmp_path, "b", lambda *_: True, scenes=2)], tmp_path / "r.html")


def test_scores_are_shown_against_frames_and_advantages_are_labelled(tmp_path):
    asked = list(questions(scenes=3, each=7))
    write_questions(path := tmp_path / "q.jsonl", asked)
    for frames, skill in ((64, 1), (16, 0), (32, 0.5)):
        settings = {"frames": frames, "geometry": "rendered"}
        folder, answers = tmp_path / f"runs/{frames}", replies(asked, skill)
        write_run(folder, path, answers, "geothinker", "hf/tuned", settings=settings)
    other = {"settings": {"frames": 8}, "scenes_trained_on": ["flat-0"]}
    write_run(tmp_path / "runs/other", path, replies(asked, 1), **other)
    sections = report([tmp_path / "runs"], tmp_path / "report.html", STEMS).sections

    closed, texts = next(s.tables for s in sections if s.title == "Score against frames")
    assert [column.title for column in closed.columns] == ["16", "32", "64"]
    assert [row.label for row in closed.rows] == ["geothinker · tuned (rendered geometry)"]
    marks = [row["score"] for row in score(tmp_path / "runs/32", STEMS).question_rows()]
    middle = np.mean([mark for q, mark in zip(asked, marks, strict=True) if q.kind != "text"])
    assert [cell.value for cell in closed.rows[0].cells[1:]] == pytest.approx([middle, 1])
    assert texts.rows[0].cells[0].value < texts.rows[0].cells[2].value == 1
    assert (tmp_path / "report-figures/frames-shown.pdf").is_file()
    assert "video · test (trained on these scenes)" in (tmp_path / "report.md").read_text()
