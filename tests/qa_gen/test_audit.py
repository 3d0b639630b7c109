import json
from dataclasses import replace
from random import Random

from scenebench.cli.main import scenebench
from scenebench.core.questions import Question
from scenebench.io.questions import write_questions
from scenebench.qa_gen.audit.report import check_questions
from scenebench.qa_gen.audit.shortcuts import measure_shortcuts
from tests.qa_gen.spoiling import edited_tour, moved_to, twinning, with_wrong_key


def flags(questions):
    found = [set(finding.flags) for finding in check_questions(list(questions)).values()]
    assert found
    return found


def of_type(questions, *types):
    return [question for question in questions if question.type in types]


def test_every_wrong_key_is_found(questions):
    assert all("wrong_key" in found for found in flags(map(with_wrong_key, questions)))


def test_edits_to_words_options_and_objects_are_found(questions):
    nearest = of_type(questions, "relative_distance")
    turned = [
        replace(q, options=(*q.options[1:], q.options[0]))
        for q in nearest + of_type(questions, "relative_direction")
    ]
    assert all("wrong_key" in found for found in flags(turned))
    swaps = {
        "closest to": "farthest from",
        "nearest to": "farthest from",
        "centimetres": "metres",
        "longest": "shortest",
    }
    for old, new in swaps.items():
        edited = [
            replace(q, question=q.question.replace(old, new))
            for q in questions
            if old in q.question and q.family == "spatial"
        ]
        assert all("wrong_key" in found for found in flags(edited))
    reversed_ = [replace(question, objects=question.objects[::-1]) for question in nearest]
    assert all(found == {"wrong_objects"} for found in flags(reversed_))


def test_a_twin_makes_a_reference_ambiguous(tour, questions, tmp_path):
    named = of_type(questions, "object_size", "absolute_distance", "relative_direction")
    copy = edited_tour(tour, tmp_path / "tour", twinning({q.objects[0] for q in named}))
    assert all("ambiguous_reference" in found for found in flags(moved_to(q, copy) for q in named))


def test_unseen_evidence_is_found(tour, questions, tmp_path):
    copy = edited_tour(tour, tmp_path / "tour", hidden={q.objects[0] for q in questions})
    bare = [replace(moved_to(q, copy), evidence={}, frame_budgets=(), extra={}) for q in questions]
    assert all("unseen_evidence" in found for found in flags(bare))
    elsewhere = [
        replace(q, evidence={id: tuple(range(72)) for id in q.evidence}) for q in questions
    ]
    assert all("unseen_evidence" in found for found in flags(elsewhere))


def test_forgotten_and_model_written_attributes(tour, questions, tmp_path):
    def forget(scene):
        for node in scene["nodes"]:
            node.pop("attributes", None)

    def attribute_to_a_model(scene):
        for node in scene["nodes"]:
            node["described_by"] = "a model"

    noes = [question for question in of_type(questions, "existence") if question.answer == "no"]
    copy = edited_tour(tour, tmp_path / "forgotten", forget)
    assert all(
        found == {"unsupported_key", "stale"} for found in flags(moved_to(q, copy) for q in noes)
    )
    copy = edited_tour(tour, tmp_path / "described", attribute_to_a_model)
    for finding in check_questions([moved_to(question, copy) for question in noes]).values():
        assert (
            set(finding.flags) == {"unverified"} and not finding.is_right and not finding.is_faulty
        )


def test_rows_that_cannot_be_read(questions):
    reworded = [
        replace(q, question="What is the gap?") for q in of_type(questions, "absolute_distance")
    ]
    assert all(found == {"unchecked"} for found in flags(reworded))
    assert all("wrong_key" in found for found in flags(map(with_wrong_key, reworded)))
    assert flags([Question("q", "yes_no", "Is there a red chair?", "yes")]) == [{"unchecked"}]


def test_the_command_on_rows_with_few_fields(questions, tmp_path, capsys):
    plain = [question for question in questions if not question.image]
    bare = [Question(q.id, q.kind, q.question, q.answer, q.options, tour=q.tour) for q in plain]
    write_questions(tmp_path / "q.jsonl", bare)
    assert scenebench(["audit", str(tmp_path / "q.jsonl"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["right"] == len(bare)
    write_questions(tmp_path / "q.jsonl", [with_wrong_key(bare[0]), *bare[1:]])
    assert scenebench(["audit", str(tmp_path / "q.jsonl")]) == 1
    assert bare[0].id in capsys.readouterr().out


def test_the_text_only_model_finds_planted_shortcuts():
    rng, things, made = Random(0), ["chair", "sofa", "vase", "rug", "lamp", "bed"], []

    def add(type, kind, question, answer, options=()):
        scene = f"scene {len(made) // 50}"
        made.append(
            Question(str(len(made)), kind, question, answer, tuple(options), scene=scene, type=type)
        )

    for _ in range(200):
        index, color = rng.randrange(6), rng.randrange(2)
        question = f"Is there a {('red', 'blue')[color]} {things[index]}?"
        add(
            "pairing", "yes_no", question, ("yes", "no")[(index + color) % 2]
        )  # no word tells alone
        add("fair", "yes_no", question, rng.choice(["yes", "no"]))
        add("size", "number", f"How long is the {things[index]}?", 20 * 2**index)
        options = rng.sample(things, 4)
        letter = "ABCD"[options.index(min(options))]
        add("option", "choice", "Which of these is closest to the door?", letter, options)
        add("position", "choice", "Which of these is closest to the door?", "C", options)
    found = measure_shortcuts(made)
    assert all(found[name].text_only > 0.9 for name in ("pairing", "size", "option", "position"))
    assert all(found[name].best_constant < 0.6 for name in ("pairing", "size"))
    assert found["position"].best_position == 1
    assert found["fair"].text_only_interval[0] < 0.53
