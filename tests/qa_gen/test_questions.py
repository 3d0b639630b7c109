import json
import re
from collections import Counter

import pytest

from scenebench import open_tour, read_visibility, score_reply
from scenebench.cli.main import scenebench
from scenebench.core.questions import sample_frames
from scenebench.io.questions import read_questions
from scenebench.io.vocabulary import read_vocabulary
from scenebench.qa_gen.audit.keys import keyed_option
from scenebench.qa_gen.audit.report import check_questions
from scenebench.qa_gen.audit.scene import AuditScene
from scenebench.qa_gen.generate import generate_questions
from scenebench.qa_gen.reasoning_types import STEPS
from scenebench.qa_gen.settings import QUESTION_TYPES, QuestionSettings
from scenebench.qa_gen.wordings import WORDINGS
from scenebench.qa_gen.words import read_words
from tests.qa_gen.spoiling import edited_tour, forgetting, moved_to


def ask(tour, folder, **settings):
    generate_questions([tour], folder / "q.jsonl", QuestionSettings(**settings))
    return read_questions(folder / "q.jsonl")


def flagged(questions):
    return {id: found.flags for id, found in check_questions(questions).items() if found.flags}


def test_every_type_is_asked_and_right(questions):
    asked = {q.family if q.reasoning else q.type for q in questions}
    assert QUESTION_TYPES.keys() - asked == {"room_connection", "what_changed"}  # see test_twins
    assert flagged(questions) == {}
    for question in questions:
        assert question.depth and question.source == "rule" and not question.needs_review
        assert all(question.evidence[id] for id in question.objects)
        assert question.type in ("reach", "pointing") or not re.search(
            r"\d|overlay", question.question.replace("135 degrees", "")
        )
    assert all(len(set(wordings)) >= 8 for wordings in WORDINGS.values())


def test_reasoning_is_a_program_with_seven_steps_and_a_key_that_the_words_do_not_hold(questions):
    reasoning = [question for question in questions if question.family == "reasoning"]
    assert len({question.type for question in reasoning}) >= 5
    assert {question.kind for question in reasoning} == {"choice", "text"}
    for question in reasoning:
        assert tuple(step.step for step in question.reasoning) == STEPS
        answer = keyed_option(question).lower().rstrip(".")
        assert question.reasoning[-1].text.lower().endswith(f"the answer is {answer}.")
        assert "several_hops" in question.extra["difficulty_causes"]


def test_nothing_that_is_counted_or_asked_yes_or_no_of_is_named_elsewhere(tour, questions):
    scene, vocabulary = open_tour(tour).scene(), read_vocabulary()
    kinds = {node.id: vocabulary.category(node.label) for node in scene.objects}

    def kinds_in(*types):
        return {kinds[id] for q in questions if q.type in types for id in q.objects if id in kinds}

    others = kinds_in(*QUESTION_TYPES.keys() - {"existence", "object_count"})
    groups = kinds_in("existence"), kinds_in("object_count"), others
    assert all(groups) and sum(map(len, groups)) == len(set.union(*groups))


def test_difficulty_follows_from_the_visibility_table(tour, questions):
    seen = read_visibility(tour / "mid/visibility.parquet").to_pylist()
    pixels = {(row["id"], row["frame"]): row["pixels"] for row in seen}
    rooms = AuditScene(open_tour(tour).scene(), read_words())
    for question in (q for q in questions if q.type == "absolute_distance"):
        first, second = question.objects
        causes = question.extra["difficulty_causes"]
        is_apart = rooms.room_of(rooms.nodes[first]) is not rooms.room_of(rooms.nodes[second])
        assert (
            ("rooms_apart" in causes) == is_apart == any(id[0] == "r" for id in question.evidence)
        )
        together = set(question.evidence[first]) & set(question.evidence[second])
        assert not (together and "never_together" in causes)
        if question.difficulty == "hard":
            assert all(pixels[first, frame] >= 800 for frame in question.evidence[first])
    levels = Counter(question.difficulty for question in questions)
    assert levels.keys() == {"easy", "medium", "hard"} and levels["hard"] > 0.4 * len(questions)


def test_a_mix_holds_and_training_asks_what_could_be_guessed(tour, tmp_path):
    mix = {"object_size": 1, "absolute_distance": 2}
    mixed = Counter(q.type for q in ask(tour, tmp_path / "mix", mix=mix, amount=10))
    assert abs(mixed["absolute_distance"] - 2 * mixed["object_size"]) <= 1 < mixed["object_size"]
    types = ("object_size", "existence")
    training = ask(tour, tmp_path / "training", types=types, amount=10, preset="training")
    assert sum(q.type == "object_size" for q in training) > 3 * mixed["object_size"]
    assert flagged(training) == {}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--types room_sise", "room_size"),
        ("--mix room_sise=1", "room_size"),
        ("--mix fit", "TYPE=SHARE"),
        ("--mix fit=0", "above 0"),
        ("--mix fit=1 --types fit", "Leave out --types"),
    ],
)
def test_a_mistyped_type_or_mix_is_refused_before_any_tour_is_read(flags, message, capsys):
    assert scenebench(["questions", "nowhere", "--out", "q.jsonl", *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_pointing_is_right_anywhere_on_the_object_and_nowhere_else(questions):
    for question in (q for q in questions if q.type == "pointing"):
        left, top, right, bottom = question.extra["region"]
        assert score_reply(question, f"({left + 1}, {bottom - 1})") == 1
        assert score_reply(question, f"({right + 5}, {top + 1})") == 0


def test_one_scene_is_balanced(questions):
    for kind in ("existence", "relative_distance"):
        tally = Counter(question.answer for question in questions if question.type == kind)
        assert len(tally) == (2 if kind == "existence" else 4)
        assert max(tally.values()) - tally.total() / len(tally) <= 0.8 * tally.total() ** 0.5


def test_the_command_repeats_itself_and_keeps_other_results(tour, questions, tmp_path, capsys):
    command = ["questions", str(tour), "--out", str(tmp_path / "q.jsonl"), "--types", "existence"]
    assert scenebench(command) == scenebench(command) == 0
    assert "rejected: " in capsys.readouterr().out
    ids = [question.id for question in read_questions(tmp_path / "q.jsonl")]
    assert ids == [question.id for question in questions if question.type == "existence"]
    assert scenebench([*command, "--seed", "1"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert scenebench([*command, "colour"]) == 2


def test_a_frame_budget(tour, tmp_path):
    questions, sampled = ask(tour, tmp_path, frames=16), set(sample_frames(72, 16))
    assert all(16 in question.frame_budgets for question in questions)
    assert all(sampled & set(frames) for q in questions for frames in q.evidence.values())


def test_unknown_attributes_make_no_key_wrong(tour, tmp_path):
    questions = ask(edited_tour(tour, tmp_path / "tour", forgetting(0.3)), tmp_path)
    findings = check_questions([moved_to(question, tour) for question in questions])
    assert {flag for finding in findings.values() for flag in finding.flags} <= {"stale"}


def test_nothing_is_asked_of_unseen_objects(tour, questions, tmp_path):
    hidden = {q.objects[0] for q in questions if q.type == "object_count" or q.answer == "no"}
    fewer = ask(edited_tour(tour, tmp_path / "tour", hidden=hidden), tmp_path)
    assert flagged(fewer) == {}
    assert not any(hidden.intersection(question.evidence) for question in fewer)


def test_detected_objects_and_an_assumed_scale(tour, questions, tmp_path, caplog):
    complete = "chair"

    def detected(scene):
        scene |= {"scale_source": "assumed", "complete_categories": [complete]}
        for node in scene["nodes"]:
            node["labelled_by"] = "a detector"

    copy = edited_tour(tour, tmp_path / "tour", detected)
    manifest = json.loads((copy / "tour.json").read_text())
    (copy / "tour.json").write_text(json.dumps(manifest | {"scale_source": "assumed"}))
    asked = ask(copy, tmp_path, types=("existence", "spatial"))
    assert not any(question.unit for question in asked)
    assert "only assumed" in caplog.text and "needs_review" in caplog.text
    for question in asked:
        if question.type in ("existence", "object_count"):
            assert question.needs_review == (complete not in question.question)
        elif not question.needs_review:
            assert complete in " ".join([question.question, *question.options])
    lengths = [moved_to(question, copy) for question in questions if question.unit]
    assert all("unsupported_key" in finding.flags for finding in check_questions(lengths).values())


def test_directions_cross_rooms_when_no_room_gives_any(tour, tmp_path):
    def a_room_each(scene):
        for node in [node for node in scene["nodes"] if node["level"] == "object"]:
            node["parent"] = f"room of {node['id']}"
            scene["nodes"].append({"id": node["parent"], "level": "room"})

    copy = edited_tour(tour, tmp_path / "tour", a_room_each)
    asked = ask(copy, tmp_path, types="relative_direction")
    assert len(asked) > 10 and flagged(asked) == {}


def test_loose_boxes_are_not_measured(tour, tmp_path):
    def inflate(scene):
        for node in scene["nodes"]:
            node["box"]["size"] = [side + 0.5 for side in node["box"]["size"]]

    settings = QuestionSettings(types=("absolute_distance", "object_count"))
    copy = edited_tour(tour, tmp_path / "tour", inflate)
    assert (
        generate_questions([copy], tmp_path / "q.jsonl", settings).types["absolute_distance"].asked
        == 0
    )


@pytest.mark.parametrize(
    ("missing", "remedy"), [("video.mp4", "--plan-only"), ("visibility.parquet", "label")]
)
def test_an_unfit_tour(tour, tmp_path, capsys, missing, remedy):
    copy = edited_tour(tour, tmp_path / "tour")
    (copy / "mid" / missing).unlink()
    assert scenebench(["questions", str(copy), "--out", str(tmp_path / "q.jsonl")]) == 2
    assert remedy in capsys.readouterr().err


def test_labels_with_vowel_marks(tour, tmp_path):
    def translate(scene):
        for node in scene["nodes"]:
            node["label"] = {"sofa": "सोफ़ा", "coffee table": "โต๊ะ"}.get(
                node["label"], node["label"]
            )

    asked = ask(
        edited_tour(tour, tmp_path / "tour", translate),
        tmp_path,
        types="absolute_distance",
        amount=5,
    )
    about = [q for q in asked if q.family == "spatial" and {"ो", "๊"} & set(q.question)]
    assert {"ो", "๊"} <= set("".join(q.question for q in about))
    assert flagged(about) == {}


def test_numbered_labels_are_explained(tour, tmp_path, capsys):
    def number(scene):
        for node in scene["nodes"]:
            node["label"] = f"thing_{node['id']}7"

    copy = edited_tour(tour, tmp_path / "tour", number)
    assert scenebench(["questions", str(copy), "--out", str(tmp_path / "q.jsonl")]) == 2
    assert "plain words" in capsys.readouterr().err
