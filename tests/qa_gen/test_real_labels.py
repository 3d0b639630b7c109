"""Labels as InteriorGS and ScanNet++ write them, and scenes as people edit them."""

from dataclasses import replace

import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.io.scenes import read_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.qa_gen.audit.report import audit, check_questions
from scenebench.qa_gen.generate import generate_questions
from tests.io import dataset_folders
from tests.qa_gen.spoiling import edited_tour, moved_to, twinning

AS_INTERIORGS = {
    "bed": "Bed combination",
    "sofa": "multi person sofa",
    "wardrobe": "wardrobe combination",
    "bookshelf": "bookcase combination",
    "coffee table": "teatable",
    "dining table": "the dining table",
    "plant": "fig",
    "counter": "cooking bench",
}


def asked(tour, tmp_path, edit):
    tour = edited_tour(tour, tmp_path / "tour", edit)
    return generate_questions([tour], tmp_path / "q.jsonl").questions


@pytest.mark.parametrize(
    ("label", "spoken", "kind"),
    [
        ("sofa combination", "sofa", "sofa"),
        ("Smoke lampblack machine", "range hood", "range hood"),
        ("the mahjong table", "mahjong table", "table"),
        ("squatting toilets", "squat toilet", "toilet"),
        ("gas stoves", "stove", "stove"),
        ("toy_animals", "stuffed animal", "stuffed animal"),
        ("vaccum cleaner", "vacuum cleaner", "vacuum cleaner"),
        ("office table", "office table", "desk"),
        ("Couch", "Couch", "sofa"),
    ],
)
def test_a_datasets_label_is_known_and_said_in_plain_english(label, spoken, kind):
    vocabulary = read_vocabulary()
    assert vocabulary.spoken(label) == spoken
    assert vocabulary.knows(label) and vocabulary.is_a(label, kind)


def test_interiorgs_labels_give_the_same_keys(tour, questions, tmp_path):
    def translate(scene):
        for node in scene["nodes"]:
            node["label"] = AS_INTERIORGS.get(node["label"], node["label"])

    found = asked(tour, tmp_path, translate)
    assert audit(tmp_path / "q.jsonl")["right"] == len(found) > 0.9 * len(questions)
    words = " ".join(f"{q.question} {q.options} {q.answer} {q.reasoning}" for q in found).lower()
    assert not any(label.lower() in words for label in ("combination", "teatable", "the the"))
    counts = [
        [(q.question, q.answer) for q in s if q.type == "existence"] for s in (found, questions)
    ]
    assert counts[0] == counts[1]


@pytest.mark.parametrize("label", ["{} thing", "{}x", "Stuhl"])
def test_an_unknown_label_spoils_a_count_that_it_may_bear_on(label, tour, questions, tmp_path):
    count = next(q for q in questions if q.type == "object_count" and len(q.objects) > 1)

    def garble(scene):
        node = next(node for node in scene["nodes"] if node["id"] == count.objects[0])
        twin = next(node for node in scene["nodes"] if node["id"] == count.objects[1])
        node["label"], node["box"]["size"] = label.format(node["label"]), twin["box"]["size"]

    assert count.question not in {q.question for q in asked(tour, tmp_path, garble)}
    fewer = moved_to(count, tmp_path / "tour")
    fewer = replace(fewer, answer=count.answer - 1, extra={})
    # The audit goes by words. A likeness in size stops a question from being asked, and no more.
    assert ("unsupported_key" in check_questions([fewer])[count.id].flags) == ("{}" in label)


def test_objects_that_are_listed_twice_are_merged(tour, questions, tmp_path):
    ids = {node.id for node in read_scene(tour.parent / "scene").nodes if node.level == "object"}
    twice = asked(tour, tmp_path, twinning(ids, scale=1))
    assert [(q.question, q.answer) for q in twice] == [(q.question, q.answer) for q in questions]


@pytest.mark.parametrize("new_id", ["{}", "9{}"])
def test_and_in_a_dataset(new_id, tmp_path):
    dataset_folders.write_interiorgs(tmp_path)
    once = [node.id for node in read_scene(tmp_path).nodes if node.level == "object"]
    dataset_folders.edit_json(
        tmp_path / "labels.json",
        lambda rows: rows.extend([r | {"ins_id": new_id.format(r["ins_id"])} for r in rows]),
    )
    scene = read_scene(tmp_path)
    assert [node.id for node in scene.nodes if node.level == "object"] == once
    assert scene.instances.max() < len(once)


def test_american_and_british_spellings_are_one(tour, tmp_path):
    def respell(scene):
        del scene["metres_per_unit"]
        scene["meters_per_unit"] = 0.5
        scene["nodes"][0]["attributes"] = {"colour": "red"}

    scene = read_scene(edited_tour(tour, tmp_path / "one", respell) / "scene.json")
    assert (scene.metres_per_unit, scene.nodes[0].attributes) == (0.5, {"color": "red"})
    both = edited_tour(tour, tmp_path / "both", lambda scene: scene.update(meters_per_unit=0.5))
    with pytest.raises(SceneBenchError, match=r'"meters_per_unit" is 0.5, but "metres_per_unit"'):
        read_scene(both / "scene.json")
