"""The real SmolVLM is trained, killed, resumed and evaluated. Run with -m real_model -s."""

import subprocess
import time

import pytest
from torch.testing import assert_close

from scenebench.core.questions import Question
from scenebench.io.questions import write_questions
from tests.agents.flats import film_home, rows_of
from tests.training.trainings import PROGRAM, ask, launch, losses, weights_in

pytestmark = pytest.mark.real_model

LENGTHS = {"How wide is a crate?": 0.3, "How high is the ceiling?": 2.6}


def test_smolvlm_learns_survives_a_kill_and_agrees_across_processes(tmp_path):
    tour, questions = film_home(tmp_path), tmp_path / "q.jsonl"
    asked = [Question(q, "number", q, key, unit="m", tour=tour) for q, key in LENGTHS.items()]
    write_questions(questions, asked)
    flags = "--model hf/HuggingFaceTB/SmolVLM-256M-Instruct --geometry rendered --device cpu"
    flags += " --frames 2 --image-side 128 --batch 2 --steps 12 --save-every 4"
    flags += " --learning-rate 5e-4 --fusion-learning-rate 5e-4"
    unbroken, killed, shared = (tmp_path / name for name in ("unbroken", "killed", "shared"))
    training = ["train", "geothinker", str(questions), *flags.split(), "--out"]

    subprocess.run([*PROGRAM, *training, unbroken], check=True)
    print("losses:", losses(unbroken))
    assert losses(unbroken)[-1] < losses(unbroken)[0] / 2

    with subprocess.Popen([*PROGRAM, *training, killed]) as process:
        while process.poll() is None and not (killed / "losses.csv").exists():
            time.sleep(0.1)
        process.kill()
    again = subprocess.run([*PROGRAM, *training, killed], capture_output=True, text=True)
    assert "Resuming after step 4." in again.stderr
    weights = weights_in(unbroken)
    assert_close(weights_in(killed), weights, atol=0, rtol=0)

    assert ask(questions, killed, tmp_path / "run", "--frames", "2", "--max-tokens", "8") == 0
    assert [row["reply"] for row in rows_of(tmp_path / "run")] == list(map(str, LENGTHS.values()))

    launch(2, [*training, str(shared)])
    gaps = [(tensor - weights[name]).abs().max() for name, tensor in weights_in(shared).items()]
    print("two processes differ from one by at most", max(gaps).item())
    assert losses(shared) == pytest.approx(losses(unbroken), abs=1e-3)
