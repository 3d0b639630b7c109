"""Training tiny VLMs through the command, and evaluating what it writes."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.testing import assert_close

from scenebench.agents.inputs import load_samples, samples_for
from scenebench.agents.registry import open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.cli.main import scenebench
from scenebench.core.files import write_json
from scenebench.core.questions import Question, ReasoningStep, exchange
from scenebench.io.cameras import write_cameras
from scenebench.io.questions import read_questions, write_questions
from scenebench.models.checkpoints import load_checkpoint
from scenebench.models.geothinker.card import Card, read_card
from scenebench.tours.folder import open_tour
from scenebench.training.examples import examples_of, step_examples
from scenebench.training.learner import Learner, rate_at
from scenebench.training.settings import TuningSettings
from tests.agents.flats import CRATES, HOME, HOME_TO_FILE, film_home, rows_of
from tests.homes import Home
from tests.tiny_models import FAMILIES, tiny_encoder, tiny_vlm
from tests.training.trainings import ask, launch, losses, weights_in

QUICK = "--frames 2 --steps 4 --batch 3 --learning-rate 0.01 --fusion-learning-rate 0.01"
STEPS = (ReasoningStep("Look", "It is grey."),)


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    """A folder with a model of each family, an encoder, and questions about noise."""
    folder, rng = tmp_path_factory.mktemp("训练 kit"), np.random.default_rng(0)
    for family in FAMILIES:
        tiny_vlm(folder / family, family, texts=["How far? Answer with one number, in metres."])
    tiny_encoder(folder / "encoder")
    asked = [Question("words", "text", "Why <image>?", "So.", reasoning=STEPS, scene="s0")]
    for n in range(4):
        image = folder / f"{n}.png"
        Image.fromarray(rng.integers(0, 255, (48, 32 * (1 + n % 2), 3), np.uint8)).save(image)
        asked.append(Question(str(n), "number", "How far?", n, (), "m", f"s{n}", image=image))
    write_questions(folder / "q.jsonl", asked)
    return folder


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    return film_home(tmp_path_factory.mktemp("home"))


def command(kit, out, flags="", family="idefics3", geometry=None, questions=None):
    return [
        *("train", "geothinker", str(questions or kit / "q.jsonl"), "--out", str(out)),
        *("--model", f"hf/{kit / family}", "--geometry", geometry or f"hf/{kit}/encoder"),
        *f"--device cpu {QUICK} {flags}".split(),
    ]


def train(kit, out, *arguments, **options):
    """Returns every weight."""
    assert scenebench(command(kit, out, *arguments, **options)) == 0
    return weights_in(out)


def stop_at(monkeypatch, last):
    step = Learner.step

    def interrupted(self, examples):
        if len(self.history) == last:
            monkeypatch.setattr(Learner, "step", step)
            raise KeyboardInterrupt
        step(self, examples)

    monkeypatch.setattr(Learner, "step", interrupted)


@pytest.mark.parametrize(
    ("family", "flags"),
    [
        ("idefics3", "--tune full --precision bf16"),
        ("qwen2_5_vl", "--tune lora --precision bf16 --gradient-checkpointing"),
        ("qwen3_vl", "--tune lora --micro-batch 2"),
    ],
)
def test_a_resumed_training_ends_with_the_same_weights(kit, tmp_path, monkeypatch, family, flags):
    unbroken = train(kit, tmp_path / "unbroken", flags, family)
    stop_at(monkeypatch, 3)
    assert scenebench(command(kit, tmp_path / "broken", f"{flags} --save-every 2", family)) != 0
    assert len(losses(tmp_path / "broken")) == 2
    stop_at(monkeypatch, 0)  # so it cannot pass by starting again
    assert_close(train(kit, tmp_path / "broken", flags, family), unbroken, atol=0, rtol=0)
    assert losses(tmp_path / "broken") == losses(tmp_path / "unbroken")

    base = weights_in(kit / family)
    changed = {k for k in base if not torch.equal(base[k].to(unbroken[k]), unbroken[k])}
    assert changed and not any("vis" in key or "connector" in key for key in changed)
    assert any("embed_tokens" in key for key in changed) == ("full" in flags)
    assert all(unbroken[f"layers.{layer}.gate"] != 0 for layer in range(3))
    assert not {"resume.safetensors", "features"} & {p.name for p in tmp_path.glob("broken/*")}


@pytest.mark.parametrize("family", FAMILIES)
def test_accumulation_and_checkpointing_change_no_gradient(kit, tmp_path, monkeypatch, family):
    gradients, clip = [], torch.nn.utils.clip_grad_norm_

    def recorded(weights, largest):
        gradients.append([weight.grad.clone() for weight in weights])
        return clip(weights, largest)

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", recorded)
    for name, flags in (("whole", "--micro-batch 6"), ("parts", "--gradient-checkpointing")):
        train(kit, tmp_path / name, f"{flags} --steps 2 --batch 6", family)
    assert all(gradient.any() for gradient in gradients[1])  # once the gates have opened
    assert_close(gradients[:2], gradients[2:], atol=1e-5, rtol=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_agree_with_one(kit, tmp_path):
    flags = "--gradient-checkpointing --learning-rate 0.001 --fusion-learning-rate 0.001"
    one = train(kit, tmp_path / "one", flags)
    launch(2, command(kit, tmp_path / "two", flags))
    assert losses(tmp_path / "two") == pytest.approx(losses(tmp_path / "one"), abs=1e-5)
    assert_close(weights_in(tmp_path / "two"), one, atol=2e-5, rtol=0)


def test_the_loss_is_that_of_the_reply_alone(kit, tmp_path):
    asked = read_questions(kit / "q.jsonl")[1:3]
    asked[0] = replace(asked[0], answer=12.5)
    write_questions(tmp_path / "q.jsonl", asked)
    flags = "--steps 1 --batch 2 --micro-batch 2"
    train(kit, tmp_path / "out", flags, "qwen3_vl", "none", tmp_path / "q.jsonl")

    plain, expected = load_checkpoint(str(kit / "qwen3_vl"), "cpu", torch.float32), []
    for question in asked:
        prompt, reply = exchange(question)
        picture = {"type": "image", "image": Image.open(question.image)}
        turns = [
            {"role": "user", "content": [picture, {"type": "text", "text": prompt}]},
            {"role": "assistant", "content": [{"type": "text", "text": reply}]},
        ]
        options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = plain.processor.apply_chat_template(turns, **options)
        labels = inputs["input_ids"].clone()  # ends with a token a character, a stop and a newline
        labels[0, : -len(reply) - 2] = labels[0, -1] = -100
        expected.append(plain.network(**inputs, labels=labels).loss.item())
    assert losses(tmp_path / "out") == pytest.approx([np.mean(expected)], abs=1e-5)


def test_plain_tuning_saves_merged_weights_that_transformers_loads(kit, tmp_path, monkeypatch):
    merged, logits, ids = Learner.merged, [], torch.arange(20, 40)[None]

    def before_merging(self):
        logits.append(self._checkpoint.network(ids).logits)
        return merged(self)

    monkeypatch.setattr(Learner, "merged", before_merging)
    weights = train(kit, tmp_path, geometry="none")
    assert weights.keys() == weights_in(kit / "idefics3").keys()
    tuned, base = (
        transformers.AutoModelForImageTextToText.from_pretrained(folder)(ids).logits
        for folder in (tmp_path, kit / "idefics3")
    )
    assert_close(tuned, logits[0])
    assert (tuned - base).abs().max() > 0.01
    assert transformers.AutoProcessor.from_pretrained(tmp_path).chat_template


def test_geometry_teaches_what_equal_pictures_cannot(kit, tour, tmp_path, capsys):
    """One picture and one camera, in a home at its own scale and at eight times that."""
    image = shutil.copy(kit / "0.png", tmp_path)
    write_cameras(tmp_path / "0.json", open_tour(tour).cameras("mid")[:1])
    manifest = json.loads((tour / "tour.json").read_text())
    write_json(
        tmp_path / "large/tour.json", manifest | {"metres_per_unit": 4, "settings": {"scale": 4}}
    )
    asked = [
        Question(str(key), "number", "How far?", key, scene="home", tour=own, image=Path(image))
        for key, own in ((1, tour), (8, tmp_path / "large"))
    ]
    write_questions(questions := tmp_path / "q.jsonl", asked)
    flags = "--steps 80 --batch 2 --micro-batch 2 --tune full --save-every 80"
    train(kit, tmp_path / "model", flags, geometry="rendered", questions=questions)
    assert ask(questions, tmp_path / "model", tmp_path / "run") == 0
    assert [row["reply"] for row in rows_of(tmp_path / "run")] == ["1", "8"]
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert "more than a video shows" in record["notes"][0]
    assert record["scenes_trained_on"] == ["home"]
    assert "warning: The model was trained on 1 of these" in capsys.readouterr().err

    assert ask(questions, tmp_path / "model", tmp_path / "video", "--agent", "video") == 2
    assert "Use --agent geothinker" in capsys.readouterr().err


def test_rendered_depth_is_in_metres_above_the_floor(tour, tmp_path):
    agent = open_agent(AgentSettings("geothinker", frames=4, backend="cpu"))
    agent = replace(agent, card=Card("rendered", 64))
    task = Question("0", "yes_no", "?", "yes", tour=tour).task()
    (loaded,) = load_samples(samples_for([task], agent, tmp_path), agent)
    home, scene = (
        Home(slabs=[*HOME.slabs, *map(np.array, CRATES.values())]),
        open_tour(tour).scene(),
    )
    world_to_home = (scene.file_to_world @ HOME_TO_FILE).inverse()
    assert len(loaded.footage.frames) == 4
    for depth in (picture.depth for picture in loaded.footage.frames):
        rows, columns = np.nonzero(depth.metres)
        pixels = np.stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        local = np.linalg.inv(depth.K) @ pixels * depth.metres[rows, columns]
        points = (local.T - depth.world_to_camera[:3, 3]) @ depth.world_to_camera[:3, :3]
        assert np.median(home.distance(world_to_home.apply(points[::7]))) < 0.05
        assert np.abs(points[:, 2] - world_to_home.apply(points)[:, 2]).max() < 0.1


def test_holdout_keeps_whole_scenes_back(kit, tmp_path, capsys):
    train(kit, tmp_path / "model", "--holdout 0.5 --steps 1")
    trained = set(read_card(f"hf/{tmp_path}/model").scenes)
    held_out = read_questions(tmp_path / "model/holdout.jsonl")
    assert held_out == [q for q in read_questions(kit / "q.jsonl") if q.scene not in trained]
    assert len(trained) == 2
    assert ask(tmp_path / "model/holdout.jsonl", tmp_path / "model", tmp_path / "run") == 0
    assert "was trained on" not in capsys.readouterr().err

    # Going on from it keeps its fusion, and what it has seen. Its new weights are a new run's.
    before = weights_in(tmp_path / "model")
    options = {"family": tmp_path / "model", "questions": tmp_path / "model/holdout.jsonl"}
    assert_close(train(kit, tmp_path / "more", "--steps 0", **options), before)
    assert read_card(f"hf/{tmp_path}/more").scenes == ("s0", "s1", "s2", "s3")
    train(kit, tmp_path / "model", "--holdout 0.5 --steps 2 --overwrite")
    assert ask(tmp_path / "model/holdout.jsonl", tmp_path / "model", tmp_path / "run") == 2
    assert "a different checkpoint" in capsys.readouterr().err


def test_one_pass_sees_every_question_in_each_of_its_forms():
    reasoned = Question("r", "text", "Why?", "So.", reasoning=STEPS)
    plain = [Question(str(n), "yes_no", "Is it?", "no") for n in range(5)]
    examples = [example for q in (reasoned, *plain) for example in examples_of(q, "")]
    assert [example.reply for example in examples[:3]] == ["So.", exchange(reasoned)[1], "no"]
    seen = [e for step in range(5) for e in step_examples(examples, step, TuningSettings(batch=3))]
    assert set(seen[:7]) == set(seen[7:14]) == set(examples) and seen[:7] != seen[7:14]
    assert [rate_at(step, 103) for step in (0, 3, 4, 103)] == pytest.approx([0.25, 1, 1, 0])


def test_mistakes_cost_no_results(kit, tmp_path, capsys):
    out, weights = tmp_path / "out", train(kit, tmp_path / "out", "--steps 1")
    write_questions(tmp_path / "gone.jsonl", [Question("0", "yes_no", "?", "no", video=out / "v")])
    sample = shutil.copytree(Path(__file__).parents[1] / "samples/1/geothinker", tmp_path / "old")
    for arguments, message in [
        (command(kit, out, "--steps 2"), "holds results with steps 1, not 2"),
        (command(kit, out, "--overwrite --fusion-layers 4"), "Give 0 to 3"),
        (command(kit, out, "--overwrite", geometry="rendered"), 'no "tour" to render depth'),
        (command(kit, out, "--overwrite", geometry="rendred"), "Give rendered, none"),
        (command(kit, out, "--overwrite", geometry=f"hf/{kit}/qwen3_vl/x"), "no folder"),
        (command(kit, out, "--overwrite", family="encoder"), "cannot be loaded"),
        (command(kit, out, "--overwrite", questions=tmp_path / "gone.jsonl"), "cannot be read"),
        (command(kit, out, "--overwrite", family=out), "is the model to start from"),
        (command(kit, out, "--overwrite --holdout 0.9"), "would keep back all 4"),
        (command(kit, out, "--overwrite --verified-only"), "no questions to train on"),
        (command(kit, tmp_path / "new", family=out, geometry="none"), "already fuses geometry"),
        (command(kit, kit / "qwen3_vl"), "is in the way"),
        (command(kit, sample, geometry="none"), 'results with geometry "rendered", not "none"'),
    ]:
        assert scenebench(arguments) == 2
        assert message in capsys.readouterr().err.splitlines()[-1]
    assert scenebench(command(kit, out, "--steps 1")) == 0
    assert "is trained already" in capsys.readouterr().err
    assert_close(weights_in(out), weights, atol=0, rtol=0)
