"""A question type from a user's own function."""

from collections import Counter

import pytest

import scenebench as sb


def written(tour, tmp_path, *types):
    return sb.generate_questions(tour, tmp_path / "q.jsonl", sb.QuestionSettings(types=types))


def test_it_gets_references_evidence_and_balanced_answers(tour, tmp_path):
    def above(context):
        for one, other in context.same_room(2):
            # Nine candidates in ten say yes, which the set must not.
            if (is_above := one.box.top > other.box.top) or context.rng.random() < 0.1:
                yield context.ask([one, other], f"Is {one} higher than {other}?", is_above)

    above.per_scene = 30
    questions = written(tour, tmp_path, above).questions
    answers = Counter(question.answer for question in questions)
    assert len(questions) >= 10 and abs(answers["yes"] - answers["no"]) <= 4
    boxes = {node.id: node.box for node in sb.open_tour(tour).scene().objects}
    seen = {
        (row["id"], row["frame"])
        for row in sb.read_visibility(tour / "mid/visibility.parquet").to_pylist()
    }
    for question in questions:
        one, other = (boxes[id].corners()[:, 2].max() for id in question.objects)
        assert (question.type, question.answer) == ("above", "yes" if one > other else "no")
        assert set(question.objects) <= question.evidence.keys()
        assert all(
            frames and {(id, n) for n in frames} <= seen for id, frames in question.evidence.items()
        )


def test_options_and_numbers_join_the_shipped_types(tour, tmp_path):
    def wider(context):
        for pair in context.same_room(2):
            yield context.ask(
                pair, "Wider?", max(pair, key=lambda one: one.box.size.max()), options=pair
            )

    def height(context):
        for one in context.references:
            yield context.ask([one], f"How high is {one}?", round(100 * one.box.top), unit="cm")

    questions = written(tour, tmp_path, "existence", wider, height).questions
    kinds = {question.type: question.kind for question in questions}
    assert kinds == {"existence": "yes_no", "wider": "choice", "height": "number"}
    assert {question.answer for question in questions if question.type == "wider"} == {"A", "B"}


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda context: ["Is it?"], "yielded a str"),
        (
            lambda context: [context.ask(context.references[:1], "?", "c", options="ab")],
            "exactly one",
        ),
    ],
)
def test_a_mistake_in_it_is_named(tour, tmp_path, function, cause):
    with pytest.raises(sb.SceneBenchError, match=cause):
        written(tour, tmp_path, function)
