"""Questions about a scene that a model labelled: marks, margins, and what may be exported."""

import json
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import scenebench as sb
from scenebench.qa_gen.audit.report import check_questions
from scenebench.qa_gen.extent import runs_on
from tests.homes import Home
from tests.qa_gen.spoiling import as_labelled, edited_tour, moved_to

WITH_MARKS = {
    *("absolute_distance", "relative_distance", "relative_direction", "appearance_order", "fit"),
    *("camera_object_distance", "camera_object_direction", "viewpoint", "route_planning", "higher"),
}


def higher(context):
    for one, other in context.same_room(2):
        best = max(one, other, key=lambda name: name.box.top)
        yield context.ask([one, other], "Which reaches higher?", best, options=[one, other])


@pytest.fixture(scope="module")
def unsure(tour):
    return {node.id for node in sb.open_tour(tour).scene().objects[::4]}


@pytest.fixture(scope="module")
def labelled(tour, unsure, tmp_path_factory):
    copy = tmp_path_factory.mktemp("marks") / "tour"
    edited_tour(tour, copy, as_labelled(unsure, complete=["bed"]))
    settings = sb.QuestionSettings(types=("spatial", "existence", "reasoning", higher), amount=0.3)
    return sb.generate_questions(copy, copy.parent / "q.jsonl", settings)


@pytest.fixture(scope="module")
def marked(labelled):
    return [question for question in labelled.questions if "marks" in question.extra]


def faults(questions):
    findings = check_questions(questions).values()
    return [set(finding.flags) - {"unverified", "unchecked"} for finding in findings]


def test_every_relation_is_asked_by_marks_and_the_audit_agrees(labelled, marked):
    assert not WITH_MARKS - {question.type for question in marked if not question.needs_review}
    assert list(filter(None, faults(labelled.questions))) == []
    assert len({question.id for question in marked}) == len(marked)
    for question in marked:
        said = re.findall(r" marked (\S+?)\b", " ".join([question.question, *question.options]))
        letters = [mark["label"] for mark in question.extra["marks"]]
        assert letters == list(dict.fromkeys(said)) == list("PQRST"[: len(question.images)])
        assert question.task().video and question.task().images == question.images
        assert ("unmarked picture" in question.question) == bool(question.image)


def test_only_sure_objects_and_names_are_used(labelled, unsure):
    nodes = {node.id: node for node in sb.open_tour(labelled.path.parent / "tour").scene().nodes}
    nouns = set()
    for question in (q for q in labelled.questions if not q.needs_review):
        assert question.family == "spatial" and "room" not in question.type
        words = " ".join([question.question, *question.options])
        things = [nodes[id] for id in question.objects if nodes[id].label != "bed"]
        assert len(things) == len(question.images)
        assert not (things and question.type == "object_size")
        for node in things:
            noun = node.label if node.extra["confidence"] >= 0.95 else "object"
            assert node.id not in unsure and f"{noun} marked" in words
            nouns.add(noun)
        nouns.update(re.findall(r"the bed(?! marked)\b", words))
    assert {"object", "the bed"} < nouns and len(nouns) > 5


def test_a_marked_object_is_plain_before_the_next_appears(marked):
    rows = sb.read_visibility(marked[0].video.with_name("visibility.parquet")).to_pylist()
    asked = [q for q in marked if q.type == "appearance_order" and len(q.images) == 4]
    assert asked
    for question in asked:
        pixels = [
            {r["frame"]: r["pixels"] for r in rows if r["id"] == id} for id in question.objects
        ]
        pixels.sort(key=lambda own: min(frame for frame in own if own[frame] >= 30))
        for own, following in pairwise(pixels):
            appears = min(frame for frame in following if following[frame] >= 30)
            assert max(own[f] for f in own if f < appears) >= np.median(list(own.values()))


def test_no_picture_puts_an_option_beside_the_anchor(labelled, marked):
    rows = sb.read_visibility(marked[0].video.with_name("visibility.parquet")).to_pylist()
    shown = {(row["frame"], row["id"]) for row in rows if row["pixels"] >= 200}
    asked = [q for q in marked if q.type == "relative_distance" and len(q.images) == 5]
    assert asked
    for question in asked:
        (anchor, *options), (own, *theirs) = question.objects, question.extra["frames"]
        assert shown.isdisjoint([*((own, id) for id in options), *((n, anchor) for n in theirs)])


def test_boxes_that_are_off_overturn_no_key(labelled, marked, tour, unsure, tmp_path):
    rng = np.random.default_rng(0)

    def nudged(scene):
        as_labelled(unsure, complete=["bed"])(scene)
        for box in (node["box"] for node in scene["nodes"] if node["level"] == "object"):
            error = np.clip(max(box["size"]) / 10, 0.05, 0.1)
            low, high = error * rng.uniform(-1, 1, (2, 3))
            box["center"] = (box["center"] + np.dot(box["rotation"], (low + high) / 2)).tolist()
            box["size"] = np.maximum(box["size"] + high - low, 0.01).tolist()

    copy = edited_tour(tour, tmp_path / "tour", nudged)
    choices = [moved_to(q, copy) for q in marked if q.kind != "number" and q.type != "higher"]
    assert not any("wrong_key" in flags for flags in faults(choices))
    assert min(q.answer for q in marked if q.type == "absolute_distance") >= 0.7
    assert all(q.answer >= 140 for q in labelled.questions if q.type == "object_size")


def test_the_audit_finds_planted_faults(marked, unsure, tmp_path):
    question = next(q for q in marked if q.type == "absolute_distance" and len(q.images) == 2)
    question = moved_to(question, question.tour)
    first, second = question.extra["marks"]
    left, top, right, bottom = first["bounds"]
    bare = next(q.image for q in marked if q.image)
    with Image.open(question.images[0]) as picture:
        picture.convert("L").convert("RGB").save(tmp_path / "grey.png")

    def with_marks(*marks, **fields):
        return replace(question, extra={**question.extra, "marks": list(marks)}, **fields)

    swapped = with_marks(
        second | {"label": "P"}, first | {"label": "Q"}, images=question.images[::-1]
    )
    planted = [
        with_marks(first | {"frame": (first["frame"] + 36) % 72}, second),
        with_marks(first | {"u": left - 30 if left > 30 else right + 30}, second),
        with_marks(first | {"bounds": [left, top, (left + right) // 2, bottom]}, second),
        with_marks(first | {"bounds": [left - 90, top - 90, right + 90, bottom + 90]}, second),
        with_marks(first | {"frame": 9999}, second),
        with_marks(first),
        with_marks({"label": "P"}, second),
        with_marks(),
        replace(question, images=question.images[::-1]),
        replace(question, images=question.images[:1]),
        replace(question, images=(bare, question.images[1])),
        replace(question, images=(tmp_path / "grey.png", question.images[1])),
        replace(question, question=re.sub(r"\w+ marked P", "giraffe marked P", question.question)),
    ]
    numbered = (replace(one, id=str(n)) for n, one in enumerate([question, swapped, *planted]))
    sound, other_things, *found = faults(list(numbered))
    assert not sound and other_things & {"wrong_mark", "wrong_objects"}
    assert found == [{"wrong_mark"}] * len(planted)


def test_the_audit_finds_a_doubtful_object_and_words_that_may_fit_another(labelled, tour, tmp_path):
    by_words = next(q for q in labelled.questions if re.search(r"the bed\b(?! marked)", q.question))
    by_mark = next(q for q in labelled.questions if q.unit and len(q.images) == 2)
    copy = edited_tour(tour, tmp_path / "tour", as_labelled(unsure=by_mark.objects))
    one, other = faults([moved_to(by_words, copy), moved_to(by_mark, copy)])
    assert "ambiguous_reference" in one and "unsupported_key" in other


def test_the_export_has_the_pictures_and_the_card_names_the_models(labelled, tmp_path):
    sb.export(labelled, "llama-factory", tmp_path, sb.ExportSettings(test_share=0))
    [table] = (path for path in tmp_path.glob("*train*.json*"))
    rows = json.loads(table.read_text())
    sure = [question for question in labelled.questions if not question.needs_review]
    assert [len(row["images"]) for row in rows] == [len(q.pictures) for q in sure]
    assert all(row["videos"] for row in rows) and len(sure) < len(labelled.questions)
    card = (tmp_path / "README.md").read_text()
    assert "model-labelled" in card and "| hf/a/finder, namer | estimated at 1 " in card
    assert "from 0.96 to 1.03" in card


def test_an_earlier_detectors_objects_and_sets_wait_for_review(tour, questions, tmp_path):
    def detected(scene):
        for node in scene["nodes"]:
            node |= {"labelled_by": "a detector", "confidence": 1.0}

    copy = edited_tour(tour, tmp_path / "tour", detected)
    with pytest.raises(sb.SceneBenchError, match="not sure enough"):
        sb.generate_questions(
            copy, tmp_path / "q.jsonl", sb.QuestionSettings(types="absolute_distance")
        )
    old = [replace(moved_to(q, copy), needs_review=q.type == "object_count") for q in questions]
    sb.write_questions(tmp_path / "old.jsonl", old)
    for _ in ("with the scene", "without it"):
        with pytest.raises(sb.SceneBenchError, match=f"{len(old)} in need of review"):
            sb.export(tmp_path / "old.jsonl", "csv", tmp_path / "export")
        manifest = json.loads((copy / "tour.json").read_text())
        gone = {"scene": "gone", "scene_from_here": "gone"}
        (copy / "tour.json").write_text(json.dumps(manifest | gone))


@pytest.mark.parametrize(
    ("low", "high", "is_part"),
    [
        ((2.0, 1.0, 0), (3.0, 2.6, 0.55), True),  # the foot of the bed
        ((1.0, 1.0, 0), (3.0, 2.6, 0.55), False),  # all of it, with its head at the wall
    ],
)
def test_a_box_that_holds_part_of_a_bed_runs_on_and_a_wall_is_no_part(low, high, is_part):
    home = Home()
    home.cover(0, 0, 4, 4)
    home.add((0.6, 0, 0), (1.0, 4, 2.6))
    home.add((1.0, 1.0, 0), (3.0, 2.6, 0.55))
    wall = np.random.default_rng(0).uniform((0.6, 0, 0), (1.0, 4, 2.6), (20_000, 3))
    points = np.vstack([home.gaussians(0.05).means, wall])
    box = sb.Box(np.add(low, high) / 2, np.subtract(high, low), np.eye(3))
    assert runs_on(box, points) == is_part
