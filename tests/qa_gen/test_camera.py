"""Camera questions on a bare splat, against the audit and the cameras' own axes."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import scenebench as sb
from scenebench.core.errors import OutdatedError, SceneBenchError
from scenebench.qa_gen.audit.report import check_questions
from scenebench.qa_gen.camera.wordings import WORDINGS
from scenebench.qa_gen.settings import CAMERA_TYPES
from tests.io.dataset_folders import edit_json
from tests.qa_gen.spoiling import with_wrong_key


@pytest.fixture(scope="module")
def bare(tour, tmp_path_factory):
    """A tour of the shared scene's splat alone."""
    folder = tmp_path_factory.mktemp("camera")
    shutil.copy(tour.parent / "scene/scene.ply", folder / "home.ply")
    settings = sb.TourSettings(heights=("mid",), size=(320, 240), frames=60, planning="paper")
    options = sb.SceneOptions(up="+z", scale=1)
    sb.render_trajectories(folder / "home.ply", folder / "tour", settings, options=options)
    sb.generate_questions(folder / "tour", folder / "q.jsonl", sb.QuestionSettings(amount=0.1))
    return folder


@pytest.fixture(scope="module")
def asked(bare):
    return sb.read_questions(bare / "q.jsonl")


def key(question):
    return question.options["ABCD".index(question.answer)]


def test_a_bare_splat_gives_every_type_and_the_audit_agrees(bare, asked):
    assert Counter(question.type for question in asked).keys() == CAMERA_TYPES.keys()
    assert all(len(set(WORDINGS[name])) >= 8 for name in CAMERA_TYPES)
    assert sb.audit(bare / "q.jsonl")["right"] == len(asked)
    wrong = [
        replace(q, answer=1.2 * q.answer + 0.1) if q.unit else with_wrong_key(q) for q in asked
    ]
    assert all("wrong_key" in finding.flags for finding in check_questions(wrong).values())


def test_left_is_the_side_to_which_the_first_view_sees_the_second_look(bare, asked):
    poses = sb.open_tour(bare / "tour").cameras().world_to_camera
    for question in (q for q in asked if q.type in ("camera_turn", "camera_move")):
        first, second = poses[question.extra["frames"]]
        column = 2 if question.type == "camera_turn" else 3
        x, _, z = (first @ np.linalg.inv(second))[:3, column]  # OpenCV: x right, z ahead
        if "left" in key(question) or "right" in key(question):
            assert (x < 0) == ("left" in key(question)) and abs(x) > 0.3
        else:
            assert (z < 0) == (key(question) == "behind") and abs(z) > abs(x)


def test_marks_are_ringed_where_they_are_said_to_be(asked):
    for question in (q for q in asked if q.type == "nearer_point"):
        picture = np.asarray(Image.open(question.image), int)
        for mark in question.extra["marks"]:
            assert f"point {mark['label']}" in question.options
            red, green, _ = picture[round(2 * mark["v"]) + 8, round(2 * mark["u"])]
            assert red - green > 100


def test_the_picture_alone_reaches_a_model_and_an_export(bare, asked, tmp_path):
    def count(messages):
        return str(len(messages[-1].pictures))

    sb.evaluate(bare / "q.jsonl", tmp_path / "run", "video", count)
    assert {reply.id: reply.reply for reply in sb.read_replies(tmp_path / "run/replies.jsonl")} == {
        question.id: "2" if question.type == "route_map" else "1" for question in asked
    }
    sb.export(bare / "q.jsonl", "qwen-vl", tmp_path / "out", sb.ExportSettings(test_share=1))
    rows = json.loads((tmp_path / "out/test.json").read_text())
    assert len(rows) == len(asked) and not any("video" in row for row in rows)
    assert (tmp_path / "out" / rows[0]["image"][0]).read_bytes() == asked[0].image.read_bytes()


def test_what_is_not_known_is_not_asked(bare, asked, tmp_path):
    copy = shutil.copytree(bare, tmp_path / "copy")
    edit_json(copy / "tour/tour.json", lambda tour: tour.update(scale_source="assumed"))
    edit_json(copy / "tour/tour.json", lambda tour: tour["world"].update(up_in_doubt=True))
    with pytest.raises(OutdatedError):
        sb.export(copy / "q.jsonl", "csv", tmp_path / "out")
    settings = sb.QuestionSettings(types=["camera_turn", "camera_distance"])
    with pytest.raises(SceneBenchError, match="no question could be asked"):
        sb.generate_questions(copy / "tour", copy / "new.jsonl", settings)
    with pytest.raises(SceneBenchError, match="without labelled objects"):
        sb.generate_questions(
            copy / "tour", copy / "new.jsonl", replace(settings, types="existence")
        )
