"""The oracle, rationales, and what an export takes from the scene, on crates in known places."""

import json
import math
import re
from dataclasses import replace

import gymnasium
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from scenebench import api
from tests.agents.flats import CRATES, question, rows_of

FIRST, SECOND, THIRD, _ = CRATES
GAP_M = math.hypot(2.6 - 0.7, 2.4 - 0.6)  # between the first two crates' corners
SIDES = ("left", "right")


@pytest.fixture(scope="module")
def questions(tour, tmp_path_factory):
    gap = {"type": "absolute_distance", "objects": (FIRST, SECOND), "kind": "number", "unit": "m"}
    side = {"type": "relative_direction", "objects": (FIRST, SECOND, THIRD), "kind": "choice"}
    asked = [
        question(tour, 0, **gap, answer=round(GAP_M, 1)),
        question(tour, 1, **side, options=SIDES, answer="B"),
        question(tour, 2, **side, options=SIDES, answer="A"),  # a wrong key
        question(tour, 3),
    ]
    path = tmp_path_factory.mktemp("oracle") / "questions.jsonl"
    api.write_questions(path, [replace(q, video=tour / "mid/video.mp4") for q in asked])
    return path


@pytest.fixture(scope="module")
def run(questions):
    oracle = api.AgentSettings("oracle", frames=8, view_width=160, backend="cpu")
    return api.evaluate(questions, questions.with_name("run"), oracle).folder


def exported(questions, out, format, **settings):
    api.export(questions, format, out, api.ExportSettings(test_share=0, **settings))
    if format == "trl":
        return pq.read_table(out / "data").to_pylist()
    text = next(out.glob("train.json*")).read_text()
    return json.loads(text) if text.startswith("[") else list(map(json.loads, text.splitlines()))


def test_its_calls_measure_the_key_and_earn_the_reward_in_the_environment(questions, run):
    keywords = {"frames": 8, "size": (160, 120), "backend": "cpu"}
    env, said = gymnasium.make("scenebench/Explore-v0", questions=questions, **keywords), {}
    for row in rows_of(run):
        env.reset(options={"id": row["id"]})
        for [call] in (step["calls"] for step in row["steps"]):
            _, reward, ended, _, info = env.step(api.ToolCall.of(call["name"], call["arguments"]))
            said[row["id"], call["name"]] = info.get("feedback", "")
        assert ended and reward == 1
    assert not [words for words in said.values() if words.startswith("Nothing was done")]
    assert float(re.search(r"\d+\.\d+", said["q/0", "distance"])[0]) == pytest.approx(
        GAP_M, rel=0.1
    )
    assert "right" in said["q/1", "bearing"]


@pytest.mark.parametrize("format", ["trl", "llama-factory", "ms-swift"])
def test_episodes_become_conversations_with_every_call_and_picture(
    format, questions, run, tmp_path
):
    rows = exported(questions, tmp_path, format, episodes=run)
    for row, reply in zip(rows, rows_of(run), strict=True):
        turns = [json.loads(turn) if format == "trl" else turn for turn in row["messages"]]
        roles, steps = [turn["role"] for turn in turns], reply["steps"]
        results = [role for role in roles if role in ("tool", "observation", "tool_response")]
        assert roles[0] == "user" and len(results) == len(steps) - 1
        text = json.dumps(turns).replace("\\", "")
        assert re.findall(r'{"name": "(\w+)", "arguments"', text) == [
            step["calls"][0]["name"] for step in steps
        ]
        files = [tmp_path / (name["path"] if format == "trl" else name) for name in row["images"]]
        shown = [run / name for step in steps for name in step["pictures"]]
        assert [file.read_bytes() for file in files] == [file.read_bytes() for file in shown]
        assert len(re.findall('<image>|"type": "image"', text)) == len(files)
        assert "mark" in {tool["function"]["name"] for tool in json.loads(row["tools"])}


def test_an_episode_with_a_wrong_answer_is_left_out(questions, run, tmp_path):
    asked = api.read_questions(questions)
    api.write_questions(tmp_path / "q.jsonl", [*asked[:3], replace(asked[3], answer="no")])
    rows = exported(tmp_path / "q.jsonl", tmp_path / "out", "ms-swift", episodes=run)
    assert [row["id"] for row in rows] == ["q/0", "q/1", "q/2"]


def test_a_rationale_is_worked_out_and_never_argues_for_a_wrong_key(questions, tmp_path):
    rows = exported(questions, tmp_path, "ms-swift", rationales=True)
    gap, side, wrong, plain = (row["messages"][1]["content"] for row in rows)
    assert f"are {math.hypot(2.2, 2.1):.1f} m apart" in gap and gap.endswith("Answer: 2.6")
    assert f"{math.degrees(math.atan2(2.1, 2.2)):.0f} degrees to the right" in side
    assert (wrong, plain) == ("A", "yes")


def test_depth_poses_and_boxes_meet_on_the_crates(questions, tmp_path):
    [row, *_] = exported(questions, tmp_path, "qwen-vl", frames=8, geometry=True)
    geometry, points = json.loads((tmp_path / row["geometry"][0]).read_text()), []
    for frame in geometry["frames"]:
        depth_m = np.asarray(Image.open(tmp_path / frame["depth"])) / 1000
        v, u = np.nonzero(depth_m)
        local = np.linalg.inv(frame["K"]) @ [u + 0.5, v + 0.5, 1 + 0 * u] * depth_m[v, u]
        points.append((np.linalg.inv(frame["world_to_camera"]) @ [*local, 1 + 0 * u])[:3].T)
    points = np.concatenate(points)
    assert len(geometry["frames"]) == 8 and abs(np.percentile(points[:, 2], 1)) < 0.1
    for id in row["object_ids"]:
        box = geometry["boxes"][id]
        assert box["size"] == pytest.approx(np.subtract(*CRATES[id][::-1]), abs=1e-3)
        beyond_m = (
            np.abs((points - box["center"]) @ box["rotation"]) - np.divide(box["size"], 2)
        ).max(1)
        near = beyond_m[(beyond_m < 0.2) & (points[:, 2] > 0.2)]
        assert len(near) > 30 and np.median(np.abs(near)) < 0.04
