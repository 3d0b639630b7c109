"""Exports in the tools that they are for. `./run consumers` installs those and runs this."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from scenebench.core.questions import Question
from scenebench.export.export import export
from scenebench.export.settings import ExportSettings
from scenebench.scoring.score import score_replies
from scenebench.scoring.settings import ScoreSettings

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "export_consumers.py"


@pytest.mark.consumers
@pytest.mark.parametrize("name", ["hf", "lmms-eval", "inspect", "vlmevalkit"])
def test_the_real_consumer_loads_a_moved_export(name, question_set, tmp_path):
    subprocess.run([sys.executable, SCRIPT, question_set, name], check=True, cwd=tmp_path)


@pytest.mark.consumers
@pytest.mark.parametrize("name", ["hf", "trl"])
def test_datasets_does_not_give_an_earlier_export_from_its_cache(name, question_set, tmp_path):
    from datasets import load_dataset

    for excluded in ((), ("flat-7",)):
        settings = ExportSettings(test_share=0, exclude_scenes=excluded)
        written = export(question_set, name, tmp_path / "out", settings, overwrite=True)
        loaded = load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
        assert loaded.num_rows == written.splits


@pytest.mark.consumers
def test_the_vsi_bench_protocol_scores_as_lmms_eval_does():
    from lmms_eval.tasks.vsibench import utils

    words = "3 2.5 -1 12. four twenty-one a hundred and six thousand m, about B (A) a. It\nis 1,200"
    rng, kinds = random.Random(0), [*utils.NA_QUESTION_TYPES, *utils.MCA_QUESTION_TYPES]
    questions, replies, theirs = [], [], []
    for number in range(3000):
        kind, reply = (
            rng.choice(kinds),
            " ".join(rng.choices(words.split(" "), k=rng.randint(1, 5))),
        )
        is_choice = kind in utils.MCA_QUESTION_TYPES
        key = rng.choice("AB") if is_choice else rng.choice([2.5, 3.0, 4.0, 21.0, 106.0])
        row = {"question_type": kind, "ground_truth": str(key)}
        theirs.append(utils.vsibench_process_results(row, [reply])["vsibench_overall"])
        form = ("choice", "?", key, ("left", "right")) if is_choice else ("number", "?", key)
        questions.append(Question(str(number), *form, type=kind))
        replies.append(reply)
    ours = score_replies(questions, replies, ScoreSettings(protocol="vsi-bench"))
    expected = [row.get("accuracy", row.get("MRA:.5:.95:.05")) for row in theirs]
    assert ours.score_table.scores.tolist() == pytest.approx(expected)
    assert ours.metrics["vsi_bench"] == pytest.approx(
        utils.vsibench_aggregate_overall(theirs), abs=1e-5
    )
