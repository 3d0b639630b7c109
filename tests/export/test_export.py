import csv
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from PIL import Image

from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.export.bundle import split_of
from scenebench.export.export import export
from scenebench.export.settings import FORMATS, ExportSettings
from scenebench.io.documents import write_json_lines
from scenebench.io.questions import read_questions, write_questions
from scenebench.io.runs import Run
from scenebench.io.splats.ply import write_ply
from scenebench.scoring.parsing.answers import read_answer
from scenebench.scoring.score import score
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings
from scenebench.tours.video import read_frames
from tests.export.conftest import grey_of
from tests.homes import two_rooms

ALL_TRAIN = ExportSettings(test_share=0)


def written(tmp_path, questions):
    write_questions(tmp_path / "questions.jsonl", questions)
    return tmp_path / "questions.jsonl"


def exported_ids(questions, out, **settings):
    export(questions, "csv", out, ExportSettings(**settings), overwrite=True)
    return [question.id for question in read_questions(out / "questions.csv")]


def in_scene(name, **fields):
    return Question(f"{name}/1", "yes_no", "Is it?", "yes", scene=name, **fields)


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_is_whole_repeatable_and_free_of_local_paths(name, question_set, tmp_path):
    out = tmp_path / "a" / "b" / "out"
    arguments = ["export", str(question_set), "--format", name, "--out", str(out)]
    assert scenebench(arguments) == 0
    assert scenebench(arguments) == 0  # different bytes would need --overwrite
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(out) for path in files)
    for path in files:
        assert str(question_set.parents[1]).encode() not in path.read_bytes(), path
    assert "InteriorGS" in (out / "README.md").read_text("utf-8")
    splits = json.loads((out / "export.json").read_text())["splits"]
    assert sum(split["questions"] for split in splits.values()) >= (7 if name == "grpo" else 8)


def test_shipped_scoring_agrees_with_ours_where_scenebench_is_not_installed(
    question_set, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")  # METEOR's Java takes seconds to start, and has its own tests
    replies = {
        "yes": "Yes, there is.",
        "no": "Yes",
        "pick": "<think>A?</think>The answer is (B).",
        "far": "About 6 feet",
        "late": "four",
        "why": "Answer: because it is near a chair",
        "what": "",
        "../../up": '{"x": -1, "y": 2.5}',
        "blind": "I cannot tell",
    }
    export(question_set, "lmms-eval", tmp_path / "out", ALL_TRAIN)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    harness = """
import json, runpy, sys
sys.modules["scenebench"] = None
utils, replies = runpy.run_path("moved/utils.py"), json.loads(sys.argv[1])
docs = [json.loads(line) for line in open("moved/train.jsonl", encoding="utf-8")]
assert [len(utils["to_visual"](doc)) for doc in docs] == [1] * 8 + [0]
kept = [utils["keep_reply"](doc, [replies[doc["id"]]]) for doc in docs]
print(json.dumps({name: utils["__getattr__"](f"total_{n}")([k[name] for k in kept])
                  for n, name in enumerate(kept[0])}))
"""
    command = [sys.executable, "-c", harness, json.dumps(replies)]
    theirs = json.loads(subprocess.check_output(command, cwd=tmp_path))
    write_json_lines(moved / "r.jsonl", ({"id": id, "reply": text} for id, text in replies.items()))
    ours = score(Run(question_set, moved / "r.jsonl")).metrics
    assert {name: theirs[name] for name in ours} == ours
    assert (ours["accuracy"], theirs["type_existence"]) == (0.5, 0.5)


@pytest.mark.parametrize("frames, as_pictures", [(None, False), (4, False), (4, True)])
@pytest.mark.parametrize("name", ["llama-factory", "llava", "qwen-vl", "ms-swift"])
def test_training_rows_have_one_mark_for_each_file(
    name, frames, as_pictures, question_set, tmp_path
):
    export(
        question_set, name, tmp_path, ExportSettings(frames, test_share=0, as_pictures=as_pictures)
    )
    text = next(tmp_path.glob("train.json*")).read_text("utf-8")
    for row in map(json.loads, text.splitlines()) if name == "ms-swift" else json.loads(text):
        asked, reply = (
            turn.get("content") or turn["value"]
            for turn in row.get("messages") or row["conversations"]
        )
        values = [row[key] for key in ("video", "videos", "image", "images") if key in row]
        files = [f for value in values for f in ([value] if isinstance(value, str) else value)]
        assert asked.count("<video>") + asked.count("<image>") == len(files)
        assert all((tmp_path / file).is_file() for file in files)
        if row["id"] == "why":
            assert asked.startswith("<image>" if as_pictures or name == "llava" else "<video>")
            assert reply.startswith("Overview: A kitchen.\nDetail: A kettle.\n")
            assert read_answer(Question("", "text", "", ""), reply) == "It is near the chair."


def test_frames_are_the_samplers_and_questions_that_they_miss_stay_out(question_set, tmp_path):
    ids = exported_ids(question_set, tmp_path, frames=4)
    assert "late" not in ids and "far" in ids
    greys = [np.mean(Image.open(path)) for path in sorted(tmp_path.glob("frames/*/*.jpg"))]
    assert greys == pytest.approx([grey_of(frame) for frame in (5, 15, 25, 35)], abs=2)
    assert "late" in exported_ids(question_set, tmp_path, frames=40)


def test_trainers_get_the_sampled_frames_as_a_video(question_set, tmp_path):
    export(question_set, "qwen-vl", tmp_path, ExportSettings(frames=4))
    [clip] = tmp_path.glob("videos/*")
    assert imageio_ffmpeg.count_frames_and_secs(clip) == (4, pytest.approx(2, abs=0.5))
    greys = [rgb.mean() for rgb in read_frames(clip, range(4))]
    assert greys == pytest.approx([grey_of(frame) for frame in (5, 15, 25, 35)], abs=2)


def test_the_shipped_reward_scores_trls_completions_without_scenebench(question_set, tmp_path):
    left_out = export(question_set, "grpo", tmp_path, ALL_TRAIN).manifest["left_out"]
    rows = {row["id"]: row for row in pq.read_table(tmp_path / "data").to_pylist()}
    assert not {"why", "what"} & rows.keys() and 2 in left_out.values()
    assert "1.8" not in "".join(rows["far"]["prompt"])
    cases = [
        ("pick", "<think>A?</think>Answer: B", 1),
        ("pick", "A or B", 0),
        ("yes", [{"role": "assistant", "content": "No"}, {"role": "tool", "content": "yes"}], 0),
        ("yes", [{"role": "assistant", "content": [{"type": "text", "text": "Yes."}]}], 1),
        ("yes", [{"role": "assistant", "content": None}], 0),
        ("far", "About 200 cm", 0.8),  # 11% off passes 8 of MRA's 10 thresholds
    ]
    ids, completions, expected = zip(*cases, strict=True)
    batch = {"completions": completions, "record": [rows[id]["record"] for id in ids], "id": ids}
    trainer = """
import json, sys
sys.modules["scenebench"] = None
from reward import answer_reward
print(json.dumps(answer_reward(prompts=None, **json.loads(sys.argv[1]))))
"""
    command = [sys.executable, "-c", trainer, json.dumps(batch)]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == pytest.approx(expected)


def test_csv_reads_back_and_holds_no_formula(question_set, tmp_path):
    export(question_set, "csv", tmp_path)
    with (tmp_path / "questions.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))]
    pairs = zip(
        read_questions(question_set), read_questions(tmp_path / "questions.csv"), strict=True
    )
    for old, new in pairs:
        assert replace(new, video=old.video, image=old.image, extra={}) == old
        for before, after in ((old.video, new.video), (old.image, new.image)):
            assert before is None or before.read_bytes() == after.read_bytes()


def test_the_hf_card_names_its_parquet_files(question_set, tmp_path):
    export(question_set, "hf", tmp_path, ALL_TRAIN)
    front = yaml.safe_load((tmp_path / "README.md").read_text("utf-8").split("---")[1])
    (entry,) = front["configs"][0]["data_files"]
    rows = {row["id"]: row for row in pq.read_table(tmp_path / entry["path"]).to_pylist()}
    assert (rows["far"]["answer"], rows["why"]["references"][1]) == ("1.8", "Tea.")
    assert rows["why"]["reasoning"][0] == {"step": "Overview", "text": "A kitchen.", "nodes": ["1"]}


def test_splits_have_their_shares_and_do_not_move():
    questions = [in_scene(f"flat-{number}") for number in range(2000)]
    plain = [split_of(question, ExportSettings()) for question in questions]
    three = [split_of(question, ExportSettings(validation_share=0.1)) for question in questions]
    assert plain.count("test") / 2000 == pytest.approx(0.2, abs=0.03)
    assert three.count("validation") / 2000 == pytest.approx(0.1, abs=0.03)
    assert [split == "test" for split in plain] == [split == "test" for split in three]
    # Pinned: a release that changed the hash would move people's test scenes into training.
    assert [n for n in range(40) if plain[n] == "test"] == [13, 23, 27, 29, 36, 39]


def test_a_published_benchmark_is_never_training_data():
    assert split_of(in_scene("a", dataset="VSI-Bench"), ALL_TRAIN) == "test"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "\ufeffB\r\n\r\nzz\r\n"),
        ("list.json", '["b"]'),
        ("vsi.jsonl", '{"scene_name": "b", "question": "?"}\n'),
        ("set.csv", "Question;Scene\nWhy?;b\n"),
    ],
)
def test_scenes_are_excluded_by_a_file(name, text, tmp_path):
    (tmp_path / name).write_text(text, "utf-8")
    questions = written(tmp_path, map(in_scene, "abc"))
    ids = exported_ids(questions, tmp_path / "out", exclude_scenes=(str(tmp_path / name), "c"))
    assert ids == ["a/1"]


def test_a_missing_list_of_scenes_is_not_taken_for_a_name(question_set, tmp_path):
    with pytest.raises(SceneBenchError, match="cannot be read"):
        exported_ids(question_set, tmp_path, exclude_scenes=("held-out.txt",))


def test_overwriting_removes_the_media_of_a_scene_now_excluded(question_set, tmp_path):
    exported_ids(question_set, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SceneBenchError, match="--overwrite"):
        export(question_set, "csv", tmp_path, ExportSettings(exclude_scenes=("flat-7",)))
    assert list(tmp_path.glob("videos/*"))
    exported_ids(question_set, tmp_path, exclude_scenes=("flat-7",))
    assert not list(tmp_path.glob("videos/*")) and (tmp_path / "notes.txt").exists()


def test_questions_that_need_review_stay_out_unless_asked_for(tmp_path):
    questions = written(tmp_path, [in_scene("a"), in_scene("b", needs_review=True)])
    assert exported_ids(questions, tmp_path / "out") == ["a/1"]
    assert exported_ids(questions, tmp_path / "out", include_unreviewed=True) == ["a/1", "b/1"]
    with pytest.raises(SceneBenchError, match="--include-unreviewed"):
        exported_ids(questions, tmp_path / "out", exclude_scenes=("a",))


def test_media_with_like_names_are_kept_apart(tmp_path):
    for number, folder in enumerate("abc"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.png").write_bytes(bytes([number]))
    scenes = zip(("A/b", "a b", "a\\B"), "abc", strict=True)
    questions = [in_scene(scene, image=tmp_path / folder / "x.png") for scene, folder in scenes]
    export(written(tmp_path, questions), "csv", tmp_path / "out")
    back = read_questions(tmp_path / "out" / "questions.csv")
    assert [question.image.read_bytes() for question in back] == [b"\0", b"\1", b"\2"]
    assert len({question.image.name.lower() for question in back}) == 3


@pytest.mark.parametrize(("name", "cause"), [("gone.mp4", "not there"), ("key.pem", "none of")])
def test_only_media_that_exist_are_shipped(name, cause, tmp_path):
    (tmp_path / "key.pem").touch()
    with pytest.raises(SceneBenchError, match=cause):
        export(written(tmp_path, [in_scene("a", video=tmp_path / name)]), "hf", tmp_path / "out")
    assert not list((tmp_path / "out").rglob("*"))


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_the_render_script_remakes_the_media_from_moved_scenes(tmp_path):

    scene, tour = tmp_path / "scenes" / "it's $HOME.ply", tmp_path / "tour"
    write_ply(scene, two_rooms().gaussians())
    render_trajectories(scene, tour, TourSettings(("mid",), (64, 48), frames=4))
    video = tour / "mid" / "video.mp4"
    questions = written(tmp_path, [in_scene("a", tour=tour, video=video)])
    for name, frames in (("whole", None), ("stills", 2)):
        export(questions, "csv", tmp_path / name, ExportSettings(frames, no_media=True))
        assert not [
            path for path in (tmp_path / name).rglob("*") if path.suffix in (".mp4", ".png")
        ]
    (tmp_path / "scenes").rename(tmp_path / "their copy")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in ("whole", "stills"):
        command = ["sh", f"{name}/render.sh", "their copy"]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)

    original = np.array(list(read_frames(video, range(4))), float)
    (whole,) = read_questions(tmp_path / "whole" / "questions.csv")
    assert np.abs(list(read_frames(whole.video, range(4))) - original).mean() < 0.5
    (stills,) = read_questions(tmp_path / "stills" / "questions.csv")
    remade = np.array([Image.open(tmp_path / "stills" / name) for name in stills.extra["frames"]])
    assert np.abs(remade - original[[1, 3]]).mean() < 6


def test_what_trainers_and_harnesses_need_to_be_told(question_set, tmp_path):
    def exported(format, **settings):
        export(question_set, format, tmp_path / format, ExportSettings(test_share=0, **settings))
        return tmp_path / format

    card = (exported("llama-factory", frames=32, as_pictures=True) / "README.md").read_text()
    assert int(re.search(r"cutoff_len: (\d+)", card)[1]) > 32 * (23 * 18 + 2)  # 640x480, in Qwen
    assert "Non-commercial research only. It may not be redistributed." in card
    for format, kind in (("qwen-vl", list), ("llava", str)):
        rows = json.loads((exported(format) / "train.json").read_text())
        assert [type(row["image"]) for row in rows if "image" in row] == [kind]
    assert (exported("vlmevalkit") / "scenebench_train_openended.tsv").exists()
