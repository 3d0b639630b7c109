"""Real steps in trainers, and real evaluations in harnesses, each by its card's own command."""

import json
import math
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from scenebench import api

pytestmark = pytest.mark.consumers
ON_CPU = "--use_cpu true --bf16 false --logging_steps 1 --report_to none"
SWIFT_PLUGIN = """# ms-swift has the real vocabulary's ids in its code.
from swift.template.templates.qwen import Qwen2VLTemplate as T
T.image_token_id, T.video_token_id = {image_token_id}, {video_token_id}
"""
RATIONALES, FRAMES = {"frames": 4, "rationales": True, "geometry": True}, {"frames": 2}


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    scene = api.synth(folder / "scene", seed=1, rooms=2)
    tour = api.render_trajectories(
        scene, folder / "tour", api.TourSettings("mid", (256, 192), frames=16)
    )
    settings = api.QuestionSettings(amount=0.5, preset="training")
    return api.generate_questions(tour, folder / "questions.jsonl", settings).path


@pytest.fixture(scope="module")
def episodes(questions):
    oracle = api.AgentSettings("oracle", frames=4, view_width=128)
    run = questions.with_name("oracle")
    api.evaluate(questions, run, oracle, settings=api.RunSettings(limit=12))
    return {"episodes": run}


@pytest.fixture(scope="module")
def model(questions):
    from tests.export.trainers import tiny_qwen3_vl

    texts = [f"{q.question}\n{q.answer}" for q in api.read_questions(questions)]
    return tiny_qwen3_vl(questions.with_name("model"), [*texts, "assistant", "user", "yes", "no"])


@pytest.fixture(scope="module")
def run(questions, tmp_path_factory):
    """Export, move the folder and run its card. Returns the folder above it, and the output."""
    from tests.export.trainers import run_card

    def run(format, settings, *arguments, questions=questions, **names):
        folder = tmp_path_factory.mktemp(format)
        api.export(questions, format, folder / "a", api.ExportSettings(test_share=0, **settings))
        tool, moved = format.replace("grpo", "trl"), (folder / "a").rename(folder / "moved here")
        return folder, run_card(moved, tool, *arguments, **names)

    return run


@pytest.fixture(scope="module")
def tuned(run, model):
    """The model after TRL's SFT. It has learnt the answers' forms, so that some are right."""
    flags = f"{ON_CPU} --max_steps 80 --learning_rate 1e-2 --per_device_train_batch_size 4"
    return run("trl", FRAMES, flags, MODEL=model)[0] / "tuned"


def history(folder, name):
    log = json.loads(next(folder.rglob("trainer_state.json")).read_text())["log_history"]
    values = [step[name] for step in log if name in step]
    assert values and all(map(math.isfinite, values))
    return values


def test_trl_sft_learns(tuned):
    losses = history(tuned, "loss")
    assert sum(losses[-10:]) < sum(losses[:10]) / 2


def test_trl_sft_takes_episodes(run, model, episodes):
    flags = f"{ON_CPU} --max_steps 3 --per_device_train_batch_size 2"
    assert min(history(run("trl", episodes, flags, MODEL=model)[0], "loss")) > 0


def test_trl_grpo_is_rewarded_by_our_scorer(run, tuned):
    flags = f"{ON_CPU} --max_steps 12 --max_completion_length 8"
    folder, _ = run("grpo", FRAMES, flags, MODEL=tuned)
    assert 0 < sum(history(folder, "rewards/answer_reward/mean")) < 12
    assert max(history(folder, "grad_norm")) > 0


def test_llama_factory_takes_awkward_rows(run, model, question_set):
    names = {"MODEL": model, "TEMPLATE": "qwen3_vl_nothink", "questions": question_set}
    flags = "num_train_epochs=1 logging_steps=1 use_cpu=true report_to=none"
    assert len(history(run("llama-factory", {}, flags, **names)[0], "loss")) == 9


@pytest.mark.parametrize("rows", ["videos", "episodes"])
@pytest.mark.parametrize("format", ["llama-factory", "ms-swift"])
def test_a_trainer_takes_steps(format, rows, run, model, episodes):
    settings = RATIONALES if rows == "videos" else episodes
    config = json.loads((model / "config.json").read_text())
    if format == "llama-factory":
        flags = "max_steps=3 logging_steps=1 use_cpu=true report_to=none"
        folder, said = run(format, settings, flags, MODEL=model, TEMPLATE="qwen3_vl_nothink")
    else:
        flags = f"{ON_CPU} --max_steps 3 --gradient_accumulation_steps 2 --model_type qwen3_vl"
        (plugin := model.with_name("plugin.py")).write_text(SWIFT_PLUGIN.format(**config))
        flags += f" --torch_dtype float32 --external_plugins {plugin}"
        folder, said = run(format, settings, flags, MODEL=model)
    assert min(history(folder, "loss")) > 0
    labels = said.rpartition("labels:" if format == "llama-factory" else "[LABELS]")[2]
    if rows == "videos":  # each prints a row as its model gets it
        assert "<|video_pad|>" * 2 in said or f"|>[{config['video_token_id']} * " in said
    else:
        assert '<tool_call>\n{"name": "answer"' in labels and "<tool_response>" not in labels


def assert_scored_as_we_do(theirs, replies, questions):
    asked = [question for question in api.read_questions(questions) if question.id in replies]
    ours = api.score_replies(asked, [replies[question.id] for question in asked]).metrics
    assert len(asked) == 40 and ours["accuracy"] > 0
    assert {name: theirs[name] for name in ours} == pytest.approx(ours)


def test_lmms_eval_evaluates_a_model_on_videos(run, tuned, questions):
    flags = f"--model_args pretrained={tuned},device=cpu,device_map=cpu,max_num_frames=4"
    flags += " --limit 40 --gen_kwargs max_new_tokens=8 --log_samples --output_path ../results"
    folder, _ = run("lmms-eval", {}, flags, MODEL="qwen3_vl")
    results = json.loads(next(folder.rglob("*results.json")).read_text())["results"]["scenebench"]
    lines = next(folder.glob("results/**/*samples*.jsonl")).read_text().splitlines()
    kept = [json.loads(line)["accuracy"] for line in lines]
    replies = {json.loads(one["record"])["id"]: one["reply"] for one in kept}
    theirs = {name.removesuffix(",none"): value for name, value in results.items()}
    assert_scored_as_we_do(theirs, replies, questions)


@contextmanager
def served(model):
    """inspect's own transformers provider takes no pictures, so the model is put behind HTTP."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(model)]
    with subprocess.Popen([*command, "--host", address[0], "--port", str(address[1])]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.5)
            assert server.poll() is None
            yield f"http://127.0.0.1:{address[1]}/v1"
        finally:
            server.terminate()


def test_inspect_evaluates_a_model_on_frames(run, tuned, questions):
    from inspect_ai.log import read_eval_log

    flags = "--limit 40 --max-tokens 8 --max-connections 1 --max-retries 0 --log-dir ../logs"
    with served(tuned) as url:
        env = {"LOCAL_BASE_URL": url, "LOCAL_API_KEY": "none"}
        folder, _ = run("inspect", {"frames": 4}, flags, env, MODEL=f"openai-api/local/{tuned}")
    log = read_eval_log(next(folder.glob("logs/*")))
    assert log.status == "success", log.error
    theirs = {name: m.value for score in log.results.scores for name, m in score.metrics.items()}
    answered = {s.id: next(iter(s.scores.values())).metadata["answered"] for s in log.samples}
    replies = {id: api.Reply(id, text, outcome) for id, (_, text, outcome) in answered.items()}
    assert_scored_as_we_do(theirs, replies, questions)
