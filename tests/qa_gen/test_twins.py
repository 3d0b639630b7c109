"""A home and its twin, from `synth --twins` to pairs, scores and splits."""

import json
import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import scenebench as sb
from scenebench.cli.main import scenebench
from scenebench.core.questions import answer_text
from scenebench.qa_gen.audit.report import check_questions
from scenebench.synth.hierarchy import design_apartment
from scenebench.synth.layout.space import overlap
from tests.qa_gen.spoiling import with_wrong_key

TYPES = (
    *("room_connection", "route_planning", "what_changed"),
    *("absolute_distance", "relative_direction"),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    assert scenebench(["synth", "--out", str(folder / "home"), "--rooms", "3", "--twins"]) == 0
    settings = sb.TourSettings(heights="mid", frames=120, overlay="none", planning="paper")
    names = ("home-twin", "home")
    tours = [sb.render_trajectories(folder / n, folder / "tours" / n, settings) for n in names]
    sb.generate_questions(tours, folder / "q.jsonl", sb.QuestionSettings(types=TYPES, amount=0.5))
    return folder


@pytest.fixture(scope="module")
def asked(folder):
    return sb.read_questions(folder / "q.jsonl")


@pytest.fixture(scope="module")
def pairs(asked):
    found = defaultdict(list)
    for question in (question for question in asked if question.pair):
        found[question.pair].append(question)
    return list(found.values())


@pytest.mark.parametrize("seed", range(3))
def test_a_twin_has_things_moved_added_and_removed_and_none_collide(seed):
    own, twin = (
        {p.number: p for room in design_apartment(seed, 3, twin=twin).rooms for p in room.pieces}
        for twin in (False, True)
    )
    moved = [
        n
        for n in own.keys() & twin.keys()
        if math.dist(own[n].box.center, twin[n].box.center) > 0.1
    ]
    assert own.keys() - twin.keys() and twin.keys() - own.keys() and len(moved) > 3
    for piece in (twin[n] for n in (*moved, *twin.keys() - own.keys())):
        others = (other for other in twin.values() if other not in piece.lineage())
        assert not any(overlap(piece.box, other.box) for other in others)


def test_twins_are_toured_alike(folder):
    own, twin = (sb.open_tour(folder / "tours" / name).cameras() for name in ("home", "home-twin"))
    np.testing.assert_allclose(own.world_to_camera, twin.world_to_camera, atol=0.005)


def test_a_pair_has_the_same_words_and_other_keys(pairs):
    assert len(pairs) >= 5
    for first, second in pairs:
        assert (first.question, first.options) == (second.question, second.options)
        assert first.answer != second.answer and second.scene == f"{first.scene}-twin"


def test_the_audit_agrees_with_every_key_and_no_other(asked):
    assert {question.type for question in asked} == set(TYPES)
    assert not any(finding.flags for finding in check_questions(asked).values())
    wrong = check_questions(list(map(with_wrong_key, asked)))
    assert all("wrong_key" in finding.flags for finding in wrong.values())


def test_rooms_connect_where_the_plan_has_a_doorway(folder, asked):
    scene = sb.load_scene(folder / "home").stored
    nodes, doors = {node.id: node for node in scene.nodes}, design_apartment(0, 3).doors

    def doors_of(id):
        while nodes[id].level != "room":
            id = nodes[id].parent
        return {n for n, door in enumerate(doors) if nodes[id].box.distance_to(door.center) < 0.1}

    for question in (q for q in asked if q.type == "room_connection" and "twin" not in q.scene):
        first, second = map(doors_of, question.objects)
        assert bool(first & second) == (question.answer == "yes")


def test_no_reply_to_the_words_alone_gets_a_pair(pairs):
    questions = [question for pair in pairs for question in pair]

    def pair_accuracy(reply):
        replies = [reply(*pair)[n] for pair in pairs for n in (0, 1)]
        return sb.score_replies(questions, replies).metrics["pair_accuracy"]

    def between(first, second):
        mean = math.sqrt(first.answer * second.answer) if first.unit else first.answer
        return [str(mean)] * 2

    assert pair_accuracy(lambda first, second: [answer_text(first), answer_text(second)]) == 1
    assert pair_accuracy(lambda first, second: [answer_text(first)] * 2) == 0
    assert pair_accuracy(between) == 0
    alone = sb.score_replies(questions[::2], map(answer_text, questions[::2]))
    assert "pair_accuracy" not in alone.metrics


def test_both_videos_pictures_reach_a_model_a_report_and_an_export(folder, asked, tmp_path):
    changes = [question for question in asked if question.type == "what_changed"]
    sb.write_questions(tmp_path / "q.jsonl", changes)
    sb.evaluate(tmp_path / "q.jsonl", tmp_path / "run", "video", lambda m: str(len(m[-1].pictures)))
    assert {reply.reply for reply in sb.read_replies(tmp_path / "run/replies.jsonl")} == {"16"}
    report = sb.report([tmp_path / "run"], tmp_path / "report.html")
    assert "By difficulty" in [section.title for section in report.sections]
    sb.export(tmp_path / "q.jsonl", "csv", tmp_path / "csv")
    copy = sb.read_questions(tmp_path / "csv/questions.csv")[0]
    assert [p.read_bytes() for p in copy.images] == [p.read_bytes() for p in changes[0].images]


def test_twins_stay_in_one_split_and_are_excluded_together(tmp_path):
    names = [f"home {n}{suffix}" for n in range(20) for suffix in ("", "-twin")]
    question = sb.Question("", "yes_no", "Is it?", "yes")
    sb.write_questions(tmp_path / "q.jsonl", (replace(question, id=n, scene=n) for n in names))
    settings = sb.ExportSettings(test_share=0.5, exclude_scenes=["home 0"])
    sb.export(tmp_path / "q.jsonl", "hf", tmp_path / "out", settings)
    splits = json.loads((tmp_path / "out/export.json").read_text())["splits"].values()
    assert sum(len(split["scenes"]) for split in splits) == 38
    for scenes in (split["scenes"] for split in splits):
        assert len(scenes) == 2 * len({name.removesuffix("-twin") for name in scenes})


@pytest.mark.parametrize("images", [3, [1, 2], {"front": "a.png"}])
def test_a_field_of_ones_own_named_images_is_kept(tmp_path, images):
    row = {"id": "q", "kind": "yes_no", "question": "Is it?", "answer": "yes", "images": images}
    (tmp_path / "q.jsonl").write_text(json.dumps(row))
    sb.write_questions(tmp_path / "copy.jsonl", sb.read_questions(tmp_path / "q.jsonl"))
    assert json.loads((tmp_path / "copy.jsonl").read_text())["images"] == images
