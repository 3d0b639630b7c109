import json
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import answer_text
from scenebench.export.export import export
from scenebench.io.documents import write_json_lines
from scenebench.io.questions import read_questions
from scenebench.suites.vsi_bench import vsi_bench
from tests.suites.replies import scored

SIDES = ["A. left", "B. right"]
ROWS = [
    {
        "id": number,
        "dataset": "scannet" if number else "arkitscenes",
        "scene_name": "scene0011_00" if number else "41069025",
        "question_type": name,
        "question": f"Question {number}?",
        "ground_truth": key,
        "options": options,
    }
    for number, (name, key, options) in enumerate(
        [
            ("object_counting", "4", None),
            ("object_rel_direction_easy", "A", SIDES),
            ("object_rel_direction_hard", "B", SIDES),
            ("object_rel_direction_hard", "B", SIDES),
            ("object_abs_distance", "2.5", None),
        ]
    )
]


@pytest.fixture
def copy(tmp_path):
    """The published layout, with made-up questions."""
    for row in ROWS:
        (tmp_path / "copy" / row["dataset"]).mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / row["dataset"] / f"{row['scene_name']}.mp4").touch()
    write_json_lines(tmp_path / "copy" / "test.jsonl", ROWS)
    return tmp_path / "copy"


def test_both_published_tables_load_with_their_videos(copy, tmp_path):
    assert scenebench(["suite", "vsi-bench", "--source", str(copy), "--out", str(tmp_path)]) == 0
    questions = read_questions(tmp_path / "questions.jsonl")
    assert questions[0].video == copy / "arkitscenes" / "41069025.mp4"
    assert (questions[1].options, questions[4].answer, questions[4].unit) == (
        ("left", "right"),
        2.5,
        "m",
    )
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "test.parquet")
    assert vsi_bench(tmp_path / "again", tmp_path / "test.parquet", copy) == questions


def test_missing_videos_are_never_passed_over_in_silence(copy, tmp_path, caplog):
    (copy / "arkitscenes" / "41069025.mp4").unlink()
    assert len(vsi_bench(tmp_path, copy)) == 4
    assert "cannot be compared" in caplog.text
    with pytest.raises(SceneBenchError, match="nor is any other video"):
        vsi_bench(tmp_path / "other", copy, tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("count", "letter", "distance", "expected"),
    [
        ("4. There are four.", "a.", "2.5", (1 + 0.5 + 1) / 3),
        ("3", "B", "nan", (0.6 + 0.5 + 0) / 3),
        ("four", "(A)", "2.5m", 2 / 3),
        ("The answer is 4", "left", " 2.5", 2 / 3),
    ],
)
def test_the_first_word_or_number_counts_and_directions_are_one_type(
    count, letter, distance, expected, copy, tmp_path
):
    vsi_bench(tmp_path, copy)
    replies = {"0": count, "4": distance}
    scores = scored(tmp_path / "questions.jsonl", tmp_path, lambda q: replies.get(q.id, letter))
    assert scores.metrics["vsi_bench"] == pytest.approx(expected)


def test_an_export_keeps_the_protocol(copy, tmp_path):
    vsi_bench(tmp_path, copy)
    export(tmp_path / "questions.jsonl", "lmms-eval", tmp_path / "out")
    harness = """
import json, sys
sys.modules["scenebench"] = None
from scenebench_scoring.export.shipped.scoring import metrics_of
answers = [(json.loads(line)["record"], "A", "ok") for line in open("test.jsonl")]
print(metrics_of(answers)["vsi_bench"])
"""
    printed = subprocess.check_output([sys.executable, "-c", harness], cwd=tmp_path / "out")
    assert float(printed) == pytest.approx(0.5 / 3)


def test_real_questions_score_as_an_independent_computation_does(samples, tmp_path):
    source = samples / "scoring" / "vsibench_scannetpp" / "questions.json"
    assert len(vsi_bench(tmp_path, source)) == 1458
    questions = tmp_path / "questions.jsonl"
    metrics = scored(questions, tmp_path, answer_text).metrics
    assert {metrics[name] for name in ("vsi_bench", "accuracy", "mra")} == {1}

    for letter, number in (("A", 2), ("C", 90), ("B", 1.4)):
        earned = defaultdict(list)
        for row in json.loads(source.read_text()):
            key = row["solution"][len("<answer>") : -len("</answer>")]
            if row["options"]:
                mark = key == letter
            else:
                mark = np.mean(
                    abs(number - float(key)) / float(key) <= 1 - np.linspace(0.5, 0.95, 10)
                )
            earned[row["original_question_type"]].append(mark)
        means = {name: fmean(marks) for name, marks in earned.items()}
        direction = fmean(
            means.pop(f"object_rel_direction_{n}") for n in ("easy", "medium", "hard")
        )
        replies = {"choice": letter, "number": str(number)}
        metrics = scored(questions, tmp_path, lambda q, replies=replies: replies[q.kind]).metrics
        assert len(means) == 7
        assert metrics["vsi_bench"] == pytest.approx(fmean([direction, *means.values()]))
        assert {name: metrics[name] for name in means} == pytest.approx(means)
        assert number != 2 or round(100 * metrics["object_counting"], 2) == 53.24
