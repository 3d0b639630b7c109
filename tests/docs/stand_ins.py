"""Small stand-ins for the files and models that the manual's examples name."""

import io
import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from scenebench import api
from scenebench.io.documents import write_json_lines
from tests.annotate.spoiled import SpoiledDetector
from tests.io.dataset_folders import write_interiorgs
from tests.io.encoders import random_cloud, write_zipped_sog
from tests.io.test_cameras import OURS, PATH
from tests.io.test_ros_map import FIELDS
from tests.suites.test_q_spatial import row as q_spatial_row
from tests.suites.test_vsi_bench import ROWS as VSI_ROWS
from tests.tiny_models import tiny_encoder, tiny_vlm

FRAMES = 32
_EXPERIMENT = """
out: experiment
scenes: [InteriorGS]
tours: {heights: [mid], size: 64x48, frames: 2}
"""

detect = None  # a function once the files are written


def write_stand_ins(folder, model):
    _scenes(folder)
    _questions_and_runs(folder, model)
    _published_suites(folder)
    tiny_vlm(folder / "models/vlm", layers=2)
    tiny_encoder(folder / "models/encoder")
    (folder / "mine.yaml").write_text(_EXPERIMENT)
    (folder / "small.yaml").write_text(_EXPERIMENT)


def linked_copy(source, target):
    shutil.copytree(source, target, copy_function=os.link, dirs_exist_ok=True)


def _scenes(folder):
    global detect
    detect = SpoiledDetector(api.synth(folder / "flat", rooms=1))
    os.link(folder / "flat/scene.ply", folder / "scene.ply")
    write_zipped_sog(folder, random_cloud())
    write_interiorgs(folder / "InteriorGS/0001_839920")
    (folder / "cameras.json").write_text(json.dumps(OURS))
    (folder / "camera_path.json").write_text(json.dumps(PATH))
    room = np.pad(np.full((8, 10), 254, np.uint8), 1)
    Image.fromarray(room).save(folder / FIELDS["image"])
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in FIELDS.items()))


def _questions_and_runs(folder, model):
    settings = api.TourSettings(heights=("mid",), frames=FRAMES)
    api.render_trajectories(folder / "flat", folder / "tour", settings)
    linked_copy(folder / "tour", folder / "tours/flat")
    manifest = json.loads((folder / "tour/tour.json").read_text())
    (folder / "tours/flat/tour.json").unlink()
    manifest["scene_from_here"] = "../../flat"
    (folder / "tours/flat/tour.json").write_text(json.dumps(manifest))

    questions = folder / "questions.jsonl"
    api.generate_questions([folder / "tour"], questions, api.QuestionSettings(amount=0.2))
    for name in ("blind", "video", "cov"):
        agent = api.AgentSettings(agent=name, frames=2, steps=1, view_width=64)
        api.evaluate(questions, folder / "runs" / name, agent, model, api.RunSettings(limit=4))
    read = api.read_questions(questions)
    of_two_scenes = [replace(question, scene="ab"[n % 2]) for n, question in enumerate(read)]
    api.write_questions(folder / "set.jsonl", of_two_scenes)
    rows = (f"{question.id},yes\n" for question in read)
    (folder / "replies.csv").write_text("id,reply\n" + "".join(rows))


def _published_suites(folder):
    Image.new("RGB", (8, 8), "red").save(jpeg := io.BytesIO(), "JPEG")
    frame = folder / "scannet/frames/scene0015_00/color/200.jpg"
    frame.parent.mkdir(parents=True)
    frame.write_bytes(jpeg.getvalue())
    splits = {
        "scannet": q_spatial_row("scene0015_00/color/200.jpg", 1.2, "meter"),
        "plus": q_spatial_row("IMG_1.jpeg", 96.0, "centimeter", jpeg.getvalue()),
    }
    (folder / "hub/data").mkdir(parents=True)
    for split, row in splits.items():
        row["image_path"] = f"QSpatial_{split}/images/{row['image_path']}"
        table = folder / f"hub/data/QSpatial_{split}-00000-of-00001.parquet"
        pq.write_table(pa.Table.from_pylist([row]), table)

    write_json_lines(folder / "hub/test.jsonl", VSI_ROWS)
    for dataset, scene in {(row["dataset"], row["scene_name"]) for row in VSI_ROWS}:
        (folder / "vsi-videos" / dataset).mkdir(parents=True)
        os.link(folder / "tour/mid/video.mp4", folder / "vsi-videos" / dataset / f"{scene}.mp4")
    write_json_lines(folder / "vsi/questions.jsonl", VSI_ROWS)
