import re

import pytest

from scenebench.io.questions import read_questions
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.audit.report import check_questions
from scenebench.qa_gen.generate import generate_questions
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.tours.folder import open_tour
from tests.model_server import ModelServer, chat, error


def run(tour, folder, script, **settings):
    settings = QuestionSettings(model_frames=2, **settings)
    with ModelServer(script) as server:
        model = ModelSettings("openai/writer", server.url, retries=0)
        yields = generate_questions([tour], folder / "q.jsonl", settings, model=model)
    written = [q for q in read_questions(folder / "q.jsonl") if q.source != "rule"]
    reasons = {
        reason for tally in yields.types.values() for reason in tally.rejected if "model" in reason
    }
    return written, reasons, server


def reads_colours(request):
    """Proposes the first colour that it is told of, whether or not that will do."""
    found = re.search(r"color: (\w+)", request.text)
    trait = {"kind": "color", "value": found[1] if found else "sparkly"}
    is_existence = "yes" in request.schema["properties"]
    return {"yes": trait, "no": {"kind": "color", "value": "green"}} if is_existence else trait


def test_attributes_are_checked_before_they_are_used(tour, tmp_path):
    # For training, since a benchmark never names what it counts.
    types = ("existence", "object_count", "absolute_distance", "reasoning")
    written, reasons, server = run(tour, tmp_path, reads_colours, types=types, preset="training")
    assert set(types[:3]) == {q.type for q in written if q.family != "reasoning"}
    assert not any(finding.flags for finding in check_questions(written).values())
    assert "model: the expression does not fit the object alone" in reasons
    assert {len(request.pictures) for request in server.requests} == {0, 1, 2}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("A room with a view.", "the reply is not JSON"),
        (
            {"kind": [], "value": 3, "yes": "no", "question": {}},
            "not an attribute that can be asked about",
        ),
        (chat('{"kind": "color", "value": "red"}', "length"), "the reply was truncated"),
        (error(500), "the request failed"),
    ],
)
def test_nonsense_is_counted_and_not_written(tour, tmp_path, reply, reason):
    types = ("existence", "reasoning")
    written, reasons, _ = run(tour, tmp_path, reply, model_requests=2, types=types)
    assert not written and f"model: {reason}" in reasons


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"answer": "On the turquoise sofa."}, "describes something"),
        ({"answer": "On the sofa, which is object 4."}, "ids or frames"),
        ({"answer": 'On the sofa that reads "SIT".'}, "quotes words"),
        ({"inference": {"text": "It is long enough to lie on.", "nodes": ["x9"]}}, "not tied"),
        ({"inference": None}, "missing"),
        (
            {"area_inspection": {"text": "Look at the place for sitting.", "nodes": ["r2"]}},
            "hierarchy",
        ),
    ],
)
def test_reasoning_is_checked(tour, tmp_path, change, reason):
    sofa = next(node for node in open_tour(tour).scene().objects if node.label == "sofa")
    steps = {
        "scene_overview": ("This is a small home.", "scene"),
        "area_inspection": ("Look at the place for sitting.", sofa.parent),
        "target_identification": ("There is a sofa there.", sofa.id),
        "adjacent_observation": ("Nothing around it is as soft.", sofa.parent),
        "fine_detail_observation": ("It has a long seat.", sofa.id),
        "inference": ("It is long enough to lie on.", sofa.id),
        "synthesis": ("So a guest could sleep on it.", sofa.id),
    }
    reply = {key: {"text": text, "nodes": [node]} for key, (text, node) in steps.items()}
    reply |= {
        "question": "Where could an overnight guest sleep?",
        "answer": "On the sofa.",
    } | change
    written, reasons, _ = run(tour, tmp_path, reply, model_requests=1, types=("reasoning",))
    if reason:
        assert not written and any(reason in found for found in reasons)
    else:
        [finding] = check_questions(written).values()
        assert written[0].objects == (sofa.id,) and set(finding.flags) == {"unverified"}
