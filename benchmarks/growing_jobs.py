"""Jobs that grow in one respect. Each writes its input and returns the command to measure."""

import itertools
import json
import math
from dataclasses import replace
from random import Random

import numpy as np

from scenebench.cli.main import render_trajectories
from scenebench.core.geometry import Box
from scenebench.core.questions import Question
from scenebench.core.scene import Node
from scenebench.io.questions import write_questions
from scenebench.io.scene_json import write_scene
from scenebench.io.splats.ply import write_ply
from tests.homes import Home
from tests.io.dataset_folders import surface_cloud, thing, write_interiorgs

_ROOM_M = 4


def rooms(area_m2):
    """Square rooms with a table each, and a door in every inner wall."""
    count = round(area_m2 / _ROOM_M**2)
    rows = max(n for n in range(1, math.isqrt(count) + 1) if count % n == 0)
    xs, ys = (range(0, _ROOM_M * n, _ROOM_M) for n in (count // rows, rows))
    home = Home().shell(xs.stop, ys.stop)
    for x, y in itertools.product(xs, ys):
        if x:
            home.wall((x, y), (x, y + _ROOM_M), (y + 0.5, y + 1.4))
        if y:
            home.wall((x, y), (x + _ROOM_M, y), (x + 0.5, x + 1.4))
        home.add((x + 2, y + 2, 0), (x + 3, y + 3, 0.75))
    return home


def touring(folder, gaussians, *flags):
    write_ply(folder / "home.ply", gaussians)
    command = ["render-trajectories", folder / "home.ply", "--out", folder / "tour"]
    return [*command, "--heights", "mid", *flags]


def gaussians(folder, count):
    home = rooms(96)
    spacing = 0.08 * math.sqrt(len(home.gaussians()) / count)
    return touring(folder, home.gaussians(spacing), "--frames", 24)


def pixels(folder, count):
    width = 8 * round(math.sqrt(count * 4 / 3) / 8)
    size = f"{width}x{width * 3 // 4}"
    return touring(folder, rooms(32).gaussians(), "--frames", 200, "--size", size)


def frames(folder, count):
    return touring(folder, rooms(32).gaussians(0.16), "--frames", count, "--size", "160x120")


def floor_area(folder, area_m2):
    return touring(folder, rooms(area_m2).gaussians(), "--plan-only")


def _small_boxes(count):
    """Centres on the floor of 96 m²."""
    return np.random.default_rng(0).uniform((0.2, 0.2, 0.03), (11.8, 7.8, 0.03), (count, 3))


def nodes(folder, count):
    objects = tuple(
        Node(str(index), "object", "cup", box=Box(centre, np.full(3, 0.1), np.eye(3)))
        for index, centre in enumerate(_small_boxes(count))
    )
    stored = rooms(96).scene(nodes=objects, up=(0.0, 0.0, 1.0), metres_per_unit=1.0).stored
    write_scene(folder, stored)
    flags = ["--heights", "mid", "--frames", 100]
    return ["render-trajectories", folder, "--out", folder / "tour", *flags]


def _furnished(folder, area_m2):
    """Three objects a room, with labels of their own."""
    home, objects = rooms(area_m2), []
    tables = [low for low, high in home.slabs if high[2] == 0.75]
    names = ("".join(letters) + "ware" for letters in itertools.product("bdfgklmnp", repeat=3))
    for table, offset in itertools.product(tables, [(-1.7, 1.2, 0), (1.3, -1.7, 0), (0, 0, 0.75)]):
        home.add(low := table + offset, low + 0.5)
        box = Box(low + 0.25, np.full(3, 0.5))
        objects.append(Node(str(len(objects)), "object", next(names), box=box))
    known = {"up": (0.0, 0.0, 1.0), "metres_per_unit": 1.0, "scale_source": "user"}
    write_scene(folder, home.scene(home.gaussians(0.12), nodes=tuple(objects), **known).stored)
    return [folder, "--out", folder / "tour", "--heights", "mid"]


def furnished_area(folder, area_m2):
    return ["render-trajectories", *_furnished(folder, area_m2), "--plan-only"]


def questioned_area(folder, area_m2):
    flags = [*_furnished(folder, area_m2), "--frames", area_m2, "--overlay", "none"]
    assert render_trajectories([str(flag) for flag in flags]) == 0
    return ["scenebench", "questions", folder / "tour", "--out", folder / "questions.jsonl"]


def labels(folder, count):
    things = [thing(str(n), "cup", at, (0.1, 0.1, 0.1)) for n, at in enumerate(_small_boxes(count))]
    outline = [(0, 0), (12, 0), (12, 8), (0, 8)]
    write_interiorgs(folder, things, surface_cloud(things, each=300_000 // count), rooms=[outline])
    return ["scenebench", "inspect", folder]


def _questions(folder, count):
    random = Random(0)
    kinds = [
        Question("", "yes_no", "Is there a red chair?", "yes"),
        Question("", "choice", "Which is nearest?", "B", ("the bed", "the lamp")),
        Question("", "number", "How far is the bed from the lamp?", 1.8, unit="m"),
    ]
    with (folder / "replies.jsonl").open("w") as replies:
        for n in range(count):
            reply = ("Yes, there is.", "It is (B).", f"About {random.uniform(1, 3):.3f} m")[n % 3]
            print(json.dumps({"id": str(n), "reply": reply}), file=replies)
    questions = (replace(kinds[n % 3], id=str(n), scene=str(n // 100)) for n in range(count))
    write_questions(folder / "questions.jsonl", questions)
    return folder / "questions.jsonl"


def scored(folder, count):
    files = ["--questions", _questions(folder, count), "--replies", folder / "replies.jsonl"]
    return ["scenebench", "score", *files]


def exported(folder, count):
    flags = ["--format", "csv", "--out", folder / "export"]
    return ["scenebench", "export", _questions(folder, count), *flags]


def asked(folder, count):
    flags = ["--agent", "random", "--out", folder / "run"]
    return ["scenebench", "eval", _questions(folder, count), *flags]


# Each with its usual size.
JOBS = {
    "gaussians": (750_000, gaussians),
    "pixels": (640 * 480, pixels),
    "frames": (1500, frames),
    "floor area": (96, floor_area),
    "furnished area": (96, furnished_area),
    "area to write questions on": (96, questioned_area),
    "nodes": (500, nodes),
    "dataset labels": (500, labels),
    "questions scored": (10_000, scored),
    "questions exported": (10_000, exported),
    "questions asked": (2000, asked),
}
