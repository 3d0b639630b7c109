"""A room of blocks, whose true lengths are known, in a file that is not in metres."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.export.export import export
from scenebench.export.settings import ExportSettings
from scenebench.io.cameras import read_cameras
from scenebench.io.questions import read_questions
from scenebench.io.scene_json import write_scene
from scenebench.io.splats.ply import write_ply
from scenebench.renderers.backends import open_renderer
from scenebench.suites.q_spatial_scenes import WORDING, generate_q_spatial
from scenebench.suites.settings import QSpatialSettings
from tests.homes import Home, joined

METRES_PER_UNIT = 0.5
BLOCKS = {
    "cabinet": ((0.8, 3.5, 0.0), (1.8, 3.95, 0.9)),
    "bench": ((2.6, 3.5, 0.0), (3.4, 3.95, 0.5)),
    "shelf": ((2.6, 3.6, 1.3), (3.4, 3.95, 1.7)),
}
TRUTH_CM = {
    ("object_width", "cabinet"): (100, 45),
    ("object_width", "bench"): (80, 45),
    ("object_width", "shelf"): (80, 35),
    ("object_height", "cabinet"): (90,),
    ("object_height", "bench"): (50,),
    ("object_height", "shelf"): (40,),
    ("horizontal_distance", "bench", "cabinet"): (80,),
    ("vertical_distance", "bench", "shelf"): (80,),
    ("direct_distance", "cabinet", "shelf"): (np.hypot(80, 40),),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    parts, nodes = [Home().shell(4, 4).gaussians()], []
    for label, ends in BLOCKS.items():
        (block := Home()).add(*ends)
        parts.append(block.gaussians(0.015))
        low, high = np.array(ends) / METRES_PER_UNIT
        nodes.append(Node(label, "object", label, box=Box((low + high) / 2, high - low)))
    instances = np.repeat(np.arange(-1, 3, dtype=np.int32), [len(part) for part in parts])
    whole = joined(*parts)
    whole = replace(
        whole, means=whole.means / METRES_PER_UNIT, scales=whole.scales / METRES_PER_UNIT
    )
    known = {"up": (0, 0, 1), "metres_per_unit": METRES_PER_UNIT, "scale_source": "user"}
    stored = Home().scene(whole, nodes=tuple(nodes), instances=instances, **known).stored
    write_scene(folder / "scenes" / "blocks", stored)
    generate_q_spatial([folder / "scenes" / "blocks"], folder / "out", QSpatialSettings(views=24))
    return folder, stored, read_questions(folder / "out" / "questions.jsonl")


def test_all_five_categories_have_their_true_lengths(made):
    _, _, questions = made
    assert {question.type for question in questions} == set(WORDING)
    for question in questions:
        truths = TRUTH_CM[question.type, *sorted(question.objects)]
        assert any(question.answer == pytest.approx(truth, rel=0.06) for truth in truths), question
        assert all(f"the {label}" in question.question for label in question.objects)


def test_both_ends_of_a_length_are_seen_on_their_objects(made):
    _, stored, questions = made
    renderer = open_renderer(stored.gaussians, backend="cpu", instances=stored.instances)
    for question in questions:
        camera = read_cameras(question.image.with_suffix(".json"))
        (view,) = renderer.render(camera, depth=True, ids=True)
        for end, owner in zip(question.extra["ends"], question.objects * 2, strict=False):
            x, y, z = camera.K[0] @ camera.world_to_camera[0, :3] @ [*end, 1]
            pixel = int(y / z), int(x / z)
            assert stored.nodes[view.ids[pixel]].id == owner
            assert view.depth[pixel] == pytest.approx(z, abs=0.01)


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_a_picture_is_rendered_again_from_an_export_without_media(made, tmp_path):
    folder, _, questions = made
    lines = (folder / "out" / "questions.jsonl").read_text().splitlines()
    (folder / "out" / "one.jsonl").write_text(lines[0])
    export(folder / "out" / "one.jsonl", "csv", tmp_path, ExportSettings(no_media=True))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["sh", tmp_path / "render.sh", folder / "scenes"]
    subprocess.run(command, env=os.environ | {"PATH": path}, check=True)
    (remade,) = read_questions(tmp_path / "questions.csv")
    assert np.array_equal(Image.open(remade.image), Image.open(questions[0].image))


def test_a_splat_without_labels_is_refused(tmp_path):
    write_ply(tmp_path / "bare.ply", Home().shell(3, 3).gaussians())
    with pytest.raises(SceneBenchError, match="labelled objects"):
        generate_q_spatial([tmp_path / "bare.ply"], tmp_path / "out", QSpatialSettings(views=1))
