import json

import numpy as np
import pytest

from scenebench.cli.main import scenebench
from scenebench.core.scene import Node
from scenebench.io.corrections import Correction, Corrections, corrected_labels
from scenebench.io.scenes import load_scene
from scenebench.io.verdicts import reviewed_questions
from scenebench.tours.folder import open_tour
from tests.agents.flats import CRATES, HOME_TO_FILE
from tests.review.conftest import BOX, CHAIR, FAR, STOOL
from tests.review.serving import Refused
from tests.review.test_verdicts import SAMPLES


def correct(client, action, **fields):
    return client.post("scene/correct", question="is", action=action, **fields)


def shown_box(client, id, question="is"):
    nodes = client.get("scene/view", question=question)["nodes"]
    return next(node["box"] for node in nodes if node["id"] == id)


def stale(questions):
    left_out = {}
    list(reviewed_questions(questions, left_out=left_out))
    return set(left_out)


def owned(scene):
    counts = np.bincount(scene.stored.instances + 1, minlength=len(scene.nodes) + 1)[1:]
    return {node.id: count for node, count in zip(scene.nodes, counts, strict=True)}


def test_the_first_version_of_the_log_still_opens():
    nodes = [Node(id, "object", "thing") for id in "1234"]
    labels = corrected_labels(nodes, Corrections(SAMPLES / "tour").in_force())
    assert {id: node.label for id, node in labels.nodes.items()} == {
        "1": "floor lamp",
        "2": "thing",
        "5": "vase",
    }
    assert labels.nodes["5"].box.size.tolist() == [0.2, 0.2, 0.4] and labels.heirs == {"4": "2"}
    assert (labels.metres_per_unit, labels.complete) == (0.8, ["vase"])


@pytest.mark.parametrize(
    ("action", "fields", "expected"),
    [
        ("change", {"id": STOOL, "description": "Wobbly."}, {"many"}),
        ("change", {"id": STOOL, "label": "vase"}, {"many", "is"}),  # which might have been a chair
        ("change", {"id": FAR, "label": "armchair"}, {"pick", "is", "why"}),  # a chair too
        (
            "add",
            {"label": "stool", "box": {"center": [0] * 3, "size": [1] * 3, "yaw": 0}},
            {"many", "is"},  # some would call it a chair
        ),
        ("delete", {"id": BOX}, {"far", "why"}),
        ("merge", {"id": FAR, "into": BOX}, {"pick", "far", "why"}),
        ("scale", {"id": BOX, "metres": 1}, {"far"}),
        ("complete", {"id": CHAIR}, set()),
    ],
)
def test_without_the_audit_only_dependent_questions_go_stale(
    client, questions, action, fields, expected
):
    correct(client, action, **fields)
    assert client.post("scene/check", question="is") == {"stale": len(expected)}
    assert stale(questions) == expected
    client.post("scene/undo", question="is")
    assert not stale(questions)


@pytest.mark.parametrize(
    ("label", "asked"),
    [
        ("photo frame", "How wide is the picture that shows a tree?"),
        ("pair of shoes", "Is there a pair of grey shoes?"),
        ("wall shelf", "How many wall shelves are there?"),
        ("sofa", "Is there a Couch?"),
    ],
)
def test_a_new_object_outdates_whatever_might_mean_it(client, questions, label, asked):
    client.decide("many", "edit", question=asked)
    correct(client, "add", label=label, box=shown_box(client, BOX))
    assert stale(questions) == {"many"}


def test_a_stale_question_can_be_accepted_until_the_scene_changes_again(client, questions):
    client.decide("why", "accept")
    correct(client, "change", id=BOX, label="crate")
    assert "changed the label" in client.question("why")["staleBecause"]
    client.decide("why", "accept")
    assert stale(questions) == {"far"}
    client.post("scene/undo", question="is")
    assert stale(questions) == {"why"}


def test_corrections_reach_the_scene_and_leave_its_files_alone(client, questions, tmp_path):
    tour, scene_json = open_tour(questions.parent / "tour"), questions.parent / "scene/scene.json"
    before, written = owned(tour.scene()), scene_json.read_bytes()
    stool, far = shown_box(client, STOOL), shown_box(client, FAR)
    assert stool["size"] == pytest.approx([0.3, 0.3, 0.7], abs=1e-6)

    correct(client, "merge", id=BOX, into=CHAIR)
    correct(client, "change", id=STOOL, box=stool | {"size": [0.3, 0.3, 0.35]})
    correct(client, "delete", id=FAR)
    added = correct(client, "add", label="vase", box=far, parent="hall")["id"]
    correct(client, "complete", id=added)
    correct(client, "scale", id=added, side=2, metres=1.2)
    with pytest.raises(Refused, match="has been deleted or merged"):
        correct(client, "delete", id=FAR)

    scene = tour.scene()
    now, stored = owned(scene), {node.id: node for node in scene.stored.nodes}
    assert now[CHAIR] == before[CHAIR] + before[BOX]
    assert 0.3 < now[STOOL] / before[STOOL] < 0.6 and now[added] > 0.8 * before[FAR]
    centre = HOME_TO_FILE.apply(np.mean(CRATES[FAR], axis=0))
    assert stored[added].box.center == pytest.approx(centre, abs=1e-6)
    assert sorted(stored[CHAIR].box.size / 2) == pytest.approx([0.6, 2.4, 2.5])
    assert scene.placement.metres_per_unit == pytest.approx(1.0)
    assert scene.nodes[-1].box.size[2] == pytest.approx(1.2)
    assert scene.stored.extra["complete_categories"] == ["vase"]
    assert scene_json.read_bytes() == written

    assert scenebench(["review", str(questions), "--save-scenes", str(tmp_path / "new")]) == 0
    saved = load_scene(tmp_path / "new" / "tour")
    assert owned(saved) == now and saved.placement.metres_per_unit == pytest.approx(1.0)
    assert scenebench(["review", str(questions), "--save-scenes", str(tmp_path / "new")]) == 2

    manifest = json.loads((tour.folder / "tour.json").read_text()) | {
        "scene_digest": "another scene"
    }
    (tour.folder / "tour.json").write_text(json.dumps(manifest))
    assert owned(open_tour(tour.folder).scene()) == before


def test_merging_a_holder_into_what_it_holds_makes_no_cycle():
    chain = {"room": None, "desk": "room", "tray": "desk", "cup": "tray"}
    nodes = [Node(id, "object", id, parent) for id, parent in chain.items()]
    entry = Correction(entry="x", action="merge", id="desk", into="cup")
    parents = {id: node.parent for id, node in corrected_labels(nodes, [entry]).nodes.items()}
    assert parents == {"room": None, "tray": "cup", "cup": "room"}
