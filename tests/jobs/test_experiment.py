import json
import os
import shutil
from types import SimpleNamespace

import pytest

from scenebench.cli.main import render_trajectories, scenebench
from scenebench.io.questions import read_questions, read_replies
from scenebench.qa_gen.generate import generate_questions
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.synth.apartment import synth
from tests.jobs.errands import SERVE
from tests.model_server import ModelServer, error

CONFIG = f"""
scenes: scenes
out: out
models:
  served: {{model: openai/test, serve: "{SERVE}"}}
tours: {{heights: mid, size: 160x120, frames: 16, planning: paper, overlay: none}}
questions: {{amount: 0.2}}
eval: {{agents: [{{agent: video, frames: 2}}], models: served}}
judge: served
notes: Only a test.
batch: {{workers: 1}}
"""


def run(*arguments):
    return scenebench([str(argument) for argument in arguments])


def stamps(folder, pattern):
    return {file: file.stat().st_mtime_ns for file in folder.rglob(pattern)}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A run in which the scene `a` was broken."""
    folder = tmp_path_factory.mktemp("experiment")
    synth(folder / "scenes/b", seed=1, rooms=1)
    (folder / "scenes/a").mkdir()
    (folder / "scenes/a/scene.json").write_text("{")
    (folder / "mine.yaml").write_text(CONFIG)
    status = run("run", folder / "mine.yaml")
    questions = (folder / "out/questions.jsonl").read_text()
    report = (folder / "out/report.md").read_text()
    return SimpleNamespace(folder=folder, status=status, questions=questions, report=report)


def mend(first):
    if not (scene := first.folder / "scenes/a").joinpath("scene.ply").exists():
        shutil.rmtree(scene)
        synth(scene, seed=2, rooms=1)


def test_a_bad_scene_is_left_out_of_the_report_which_says_so(first):
    assert first.status == 1
    assert "Only a test." in first.report
    assert "The stage tours lacks a." in first.report


def test_a_mended_scene_joins_without_any_finished_work_being_repeated(first, capsys):
    out = first.folder / "out"
    before = stamps(out, "video.mp4") | stamps(out / "runs/video-served/finished", "*.json")
    mend(first)
    assert run("run", first.folder / "mine.yaml") == 0
    assert before.items() < stamps(out, "*").items()
    questions = (out / "questions.jsonl").read_text()
    assert questions.startswith(first.questions)

    tours, alone = [out / "tours/b", out / "tours/a"], out / "alone.jsonl"
    generate_questions(tours, alone, QuestionSettings(amount=0.2))
    assert alone.read_text().replace("alone.images", "questions.images") == questions
    replies = (out / "runs/video-served/replies.jsonl").read_text()
    assert replies.count("\n") == questions.count("\n")

    capsys.readouterr()
    assert run("status", out, "--json") == 0
    stages = {stage["stage"]: stage for stage in json.loads(capsys.readouterr().out)}
    assert (stages["tours"]["done"], stages["tours"]["failed"]) == (2, {})
    assert stages["eval-video-served"]["tokens"] == 13 * questions.count("\n")


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("frames: 16", "frames: 17", "frames 16, not 17"),
        ("amount: 0.2", "amount: 0.5", "amount 0.2, not 0.5"),
        ("frames: 2", "frames: 3", "frames 2, not 3"),
    ],
)
def test_a_change_to_any_stage_is_refused_at_once(first, capsys, old, new, difference):
    (first.folder / "other.yaml").write_text(CONFIG.replace(old, new))
    assert run("run", first.folder / "other.yaml") == 2
    [line] = capsys.readouterr().err.splitlines()
    assert difference in line


@pytest.mark.usefixtures("in_this_process")
def test_a_set_is_exported_and_tuned_on_and_every_run_is_of_the_held_out_scenes(first, capsys):
    from tests.tiny_models import tiny_vlm

    out, more = first.folder / "out", first.folder / "more.yaml"
    mend(first)
    more.write_text(
        CONFIG.partition("eval:")[0]
        + """
export: {format: ms-swift, test_share: 0, rationales: true}
train: {model: base, geometry: none, steps: 1, batch: 1, frames: 1, image_side: 32}
eval: {agents: [prior, {agent: geothinker, frames: 1}], models: tuned, limit: 2}
batch: {workers: 1}
"""
    )
    base = (
        f"models:\n  base: {{model: '{tiny_vlm(first.folder / 'vlm', layers=1)}', max_tokens: 2}}"
    )
    more.write_text(more.read_text().replace("models:", base, 1))
    assert run("run", more) == 0, capsys.readouterr().err
    [trained] = json.loads((out / "tuned/geothinker.json").read_text())["scenes"]
    held_out = {q.id for q in read_questions(out / "questions.jsonl") if q.scene != trained}
    for name in ("prior", "geothinker-tuned"):
        assert {r.id for r in read_replies(out / "runs" / name / "replies.jsonl")} < held_out
    assert "fine-tuning held out" in (out / "report.md").read_text()

    # The workings rely on the order in which each type lists its objects.
    lines = (out / "export/ms-swift/train.jsonl").read_text().splitlines()
    replies = {row["id"]: row["messages"][1]["content"] for row in map(json.loads, lines)}
    types = {"absolute_distance", "relative_distance", "relative_direction", "viewpoint"}
    asked = [q for q in read_questions(out / "questions.jsonl") if q.type in types]
    assert {q.type for q in asked} == types and all("Working:" in replies[q.id] for q in asked)

    before = stamps(out / "tuned", "*") | stamps(out / "export", "*")
    assert run("run", more) == 0
    assert before.items() < stamps(out, "*").items()


def test_render_trajectories_takes_a_list_and_says_what_failed(first, tmp_path, capsys):
    shutil.copytree(first.folder / "scenes/b", tmp_path / "good", copy_function=os.link)
    (tmp_path / "list.txt").write_text("good\ngone.ply\n")
    flags = ["--out", tmp_path / "tours", "--heights", "mid", "--planning", "paper", "--plan-only"]
    assert render_trajectories(list(map(str, [tmp_path / "list.txt", *flags]))) == 1
    assert (tmp_path / "tours/good/mid/cameras.json").exists()
    words = capsys.readouterr().err
    assert "tours: 1 done, 1 failed" in words
    assert f"gone: {tmp_path / 'gone.ply'}" in words
    assert "retries only what failed" in words


def test_workers_describe_write_and_answer_as_one_process_does(first, tmp_path):
    tour, scene = first.folder / "out/tours/b", first.folder / "scenes/b"
    label = json.loads((scene / "scene.json").read_text())["nodes"][-1]["id"]
    requests = []
    with ModelServer(lambda request: {"description": f"One of {len(request.data)}."}) as server:
        model = ("--model", "openai/test", "--base-url", server.url)
        for folder, flags in ((tmp_path / "here", ()), (tmp_path / "there", ("--workers", 1))):
            questions = folder / "q.jsonl"
            writing = ("--types", "existence", "--model-requests", 2, "--out", questions)
            describing = ("--only", label, "--size", 64, "--out", folder / "described")
            assert run("describe", scene, *describing, *model, *flags) == 0
            assert run("questions", tour, *writing, *model, *flags) == 0
            asking = ("--agent", "blind", "--out", folder / "run")
            assert run("eval", questions, *asking, *model, *flags) == 0
            requests.append(server.count - sum(requests))
    assert requests[0] == requests[1]
    for name in ("described/scene.json", "q.jsonl", "run/replies.jsonl"):
        assert (tmp_path / "here" / name).read_text() == (tmp_path / "there" / name).read_text()


@pytest.mark.parametrize(("answer", "state"), [("Red.", "ok"), (error(404, "No model."), "broken")])
def test_the_doctor_tries_the_renderer_ffmpeg_and_a_model(capsys, answer, state):
    with ModelServer(answer) as server:
        status = run("doctor", "--json", "--model", "openai/test", "--base-url", server.url)
    found = {finding["name"]: finding["state"] for finding in json.loads(capsys.readouterr().out)}
    assert (found["cpu back end"], found["ffmpeg"], found["model"]) == ("ok", "ok", state)
    assert status == (state == "broken")
    assert len(server.requests[0].pictures) == 1
