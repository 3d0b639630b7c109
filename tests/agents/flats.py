"""A small labelled home whose file is turned and scaled, with a tour, and ways to run on it."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.agents.settings import AgentSettings
from scenebench.agents.think3d import Cloud
from scenebench.core.geometry import Box, Similarity
from scenebench.core.questions import Question
from scenebench.core.scene import Node, StoredScene
from scenebench.evaluation.evaluate import evaluate
from scenebench.io.questions import write_questions
from scenebench.io.scene_json import write_scene
from scenebench.models.settings import ModelSettings
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings
from tests.homes import Home, joined, two_rooms
from tests.model_server import ModelServer

SECRET = "zqxv"
HOME = two_rooms()
CRATES = {  # low and high corners, in metres
    f"{SECRET}-0": ((0.4, 0.3, 0), (0.7, 0.6, 0.6)),
    f"{SECRET}-1": ((2.6, 2.4, 0), (2.9, 2.7, 0.5)),
    f"{SECRET}-2": ((3.2, 0.3, 0), (3.5, 0.6, 0.7)),
    f"{SECRET}-3": ((5.8, 2.3, 0), (6.1, 2.6, 0.6)),
}
# Up is -y and a unit is half a metre, so that a muddle of frames cannot go unnoticed.
HOME_TO_FILE = Similarity(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), np.array([3, 1, -2]), 2)


def film_home(folder):
    parts, nodes = [HOME.gaussians(0.06)], []
    for id, (low, high) in CRATES.items():
        crate = Home()
        crate.add(low, high)
        parts.append(crate.gaussians(0.025))
        box = Box(np.add(low, high) / 2, np.subtract(high, low)).transformed(HOME_TO_FILE)
        nodes.append(Node(id, "object", f"{SECRET} crate", description=SECRET, box=box))
    splat = joined(*parts)
    splat = replace(
        splat,
        means=HOME_TO_FILE.apply(splat.means).astype(np.float32),
        scales=np.ascontiguousarray(2 * splat.scales[:, [0, 2, 1]]),
    )
    instances = np.repeat(np.arange(-1, len(nodes), dtype=np.int32), list(map(len, parts)))
    known = {"up": (0, -1, 0), "metres_per_unit": 0.5, "scale_source": "user"}
    scene = StoredScene(
        "home", Path(), "ply", splat, nodes=tuple(nodes), instances=instances, **known
    )
    write_scene(folder / "scene", scene)
    settings = TourSettings(("mid",), (160, 120), frames=24, backend="cpu")
    render_trajectories(folder / "scene", folder / "tour", settings)
    return folder / "tour"


def question(tour=None, number=0, **fields):
    usual = {"kind": "yes_no", "question": f"Is there a lamp in room {number}?", "answer": "yes"}
    return Question(f"q/{number}", **usual | fields, tour=tour)


def run(folder, questions, script="yes", *, model=None, how=None, overwrite=False, **agent):
    """Returns the summary, the rows of replies.jsonl and the requests that the server got."""
    write_questions(folder / "questions.jsonl", questions)
    settings = AgentSettings(**{"frames": 4, "view_width": 128, "backend": "cpu"} | agent)
    with ModelServer(script) as server:
        called = ModelSettings(**{"model": "openai/test", "retries": 0} | (model or {}))
        summary = evaluate(
            *(folder / "questions.jsonl", folder / "run", settings),
            *(replace(called, base_url=server.url), how),
            overwrite=overwrite,
        )
    return summary, rows_of(folder / "run"), server.requests


def rows_of(run_folder):
    return [json.loads(line) for line in (run_folder / "replies.jsonl").read_text().splitlines()]


def plain_fusion(views):
    """Every pixel's point, by the pinhole formula: what Open3D's fusion is checked against."""
    points, colors = [], []
    for view in views:
        rows, columns = np.nonzero(view.depth_m)
        pixels = np.stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        local = np.linalg.inv(view.K) @ pixels * view.depth_m[rows, columns]
        points.append((local.T - view.world_to_camera[:3, 3]) @ view.world_to_camera[:3, :3])
        colors.append(view.rgb[rows, columns] / 255)
    return Cloud(np.concatenate(points), np.concatenate(colors))
