import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.stats import norm

from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.io.questions import write_questions
from scenebench.training.probe import held_out, train_probe


def test_copies_of_a_figure_are_held_out_together():
    rng = np.random.default_rng(0)
    features, labels = np.repeat(rng.normal(size=(60, 200)), 2, axis=0), np.arange(120) // 2 % 2
    assert held_out(features, labels, np.arange(120), 0).mean() > 0.8  # by memory alone
    assert held_out(features, labels, np.arange(120) // 2, 0).mean() < 0.68


def test_a_probe_finds_what_is_in_the_picture_and_its_control_does_not(tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=56
    )
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "encoder")
    (tmp_path / "encoder" / "preprocessor_config.json").write_text("{}")
    rng, questions = np.random.default_rng(0), []
    for number in range(60):
        picture, is_red = rng.integers(0, 150, (40, 40, 3), np.uint8), number % 2
        picture[..., 0 if is_red else 2] += np.uint8(38 if is_red else 100)  # equally bright
        Image.fromarray(picture).save(path := tmp_path / f"{number}.png")
        options = tuple(rng.permutation(["red", "blue"]).tolist())
        key = "AB"[options.index("red" if is_red else "blue")]
        questions.append(Question(str(number), "choice", "?", key, options, image=path, type="hue"))
    # No picture tells a coin's side, so a probe that saw its test pictures would beat chance.
    tosses = rng.permutation(["A", "B"] * 30).tolist()
    coins = [
        replace(question, id=f"coin {question.id}", type="coin", options=("x", "y"), answer=toss)
        for question, toss in zip(questions, tosses, strict=True)
    ]
    write_questions(tmp_path / "questions.jsonl", questions + coins)

    arguments = ["train", "probe", str(tmp_path / "questions.jsonl"), "--out", str(tmp_path)]
    assert scenebench([*arguments, "--model", f"hf/{tmp_path}/encoder", "--image-side", "42"]) == 0
    tasks = json.loads((tmp_path / "probe.json").read_text())["tasks"]
    coin, task = sorted(tasks, key=lambda task: task["type"])
    assert (task["pictures"], task["accuracy"], task["majority"]) == (60, 1, 0.5)
    assert task["low"] == pytest.approx(60 / (60 + 1.96**2), abs=1e-3)
    assert max(task["shuffled"], task["pixels"], coin["accuracy"]) < 0.68

    write_questions(tmp_path / "few.jsonl", questions[:12])
    with pytest.raises(SceneBenchError, match="10 pictures of each answer"):
        train_probe(tmp_path / "few.jsonl", "unused", tmp_path)


@pytest.mark.parametrize("separation", [0, 1, 2])
def test_held_out_accuracy_is_near_the_bayes_rate_of_two_gaussians(separation):
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    features = rng.normal(size=(600, 40))
    features[:, 0] += separation * labels
    accuracy = held_out(features * np.geomspace(0.01, 100, 40), labels, np.arange(600), 0).mean()
    assert -0.08 < accuracy - norm.cdf(separation / 2) < 0.04
