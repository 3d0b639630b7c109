import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.core.questions import Task
from scenebench.scoring.parsing.answers import read_answer

SIDES = ("left", "right", "front-left", "back")
THINGS = ("the red chair", "the lamp", "the sofa")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("b", "B"),
        ("**(c)**", "C"),
        ("D. back", "D"),
        ("It is on your front left.", "C"),
        ("It is to the right, not the left.", "B"),
        ("A lamp stands there, so the answer is B.", "B"),
        ("A chair is in the way.", None),
        ("<think>A, or maybe B</think>\nD", "D"),
        ("<think>The answer is A", None),
        ('```json\n{"reason": "not A", "answer": "C"}\n```', "C"),
        ("{'answer': 'back'}", "D"),
        (r"A is wrong. $\boxed{\text{B}}$", "B"),
        ("<answer>d</answer>", "D"),
        ("At first A seemed likely.\n**Final answer:**\nB\nExplanation: A is too far.", "B"),
        ("The answer is A. Wait, no: the answer is C.", "C"),
        ("A. left\nB. right\nC. front-left\nD. back", None),
        ("A. left\nB. right\nC. front-left\nD. back\n\nB. right", "B"),
        ("Option A is incorrect. Option D is correct.", "D"),
        ("The answer is A or B.", None),
        ("It could be on the left.\nAnswer: I cannot tell.", None),
        ("I think it's C because A is too far.", "C"),
        ("答案是B", "B"),
        ("\x1b[32mB\x1b[0m", "B"),
        ("E", None),
    ],
)
def test_choices(reply, expected):
    assert read_answer(Task("q", "choice", "Where?", SIDES), reply) == expected


def test_an_option_is_known_by_its_words():
    task = Task("q", "choice", "Which is nearest?", THINGS)
    assert read_answer(task, "The lamp is closer than the sofa.") == "B"
    assert read_answer(task, "The closest to the bed is the red chair.") == "A"
    assert read_answer(Task("q", "choice", "?", ("3", "2")), "I count two.") == "B"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Yes.", "yes"),
        ("**No**, there is only a blue one.", "no"),
        ("Yes, and there is no doubt about it.", "yes"),
        ("No red chair is visible.", "no"),
        ("There is a red chair by the window.", "yes"),
        ("I don't see one.", "no"),
        ("There is no sofa in the hall. In the lounge there is one, so yes.", "yes"),
        ("Yes... wait, no.", "no"),
        ('{"answer": false}', "no"),
        ("I cannot tell from these frames.", None),
        ("No idea.", None),
        ("Yes or no", None),
        ("Nobody knows", None),
    ],
)
def test_yes_and_no(reply, expected):
    assert read_answer(Task("q", "yes_no", "Is there a red chair?"), reply) == expected


@pytest.mark.parametrize(
    ("reply", "metres"),
    [
        ("1.8", 1.8),
        ("about 180cm", 1.8),
        ("1,8 m", 1.8),
        ("1,200 mm", 1.2),
        (".5 metres", 0.5),
        ("1e-2 m", 0.01),
        ("1 1/2 yards", 1.3716),
        ("two and a half metres", 2.5),
        ("half a meter", 0.5),
        ("one hundred and twenty-five centimetres", 1.25),
        ("one point five", 1.5),
        ("5 ft 6 in", 1.6764),
        ("5'6\"", 1.6764),
        ("five feet and six inches", 1.6764),
        ("1 m 20 cm", 1.2),
        ("10-20 cm", 0.15),
        ("between 50 cm and 1 m", 0.75),
        ("2 ± 0.5 m", 2),
        ("3 feet (0.9 m)", 0.9144),
        ("A door is typically 2 m tall. The gap is half of that, so about 1 m.", 1),
        ("The distance is 1.5 m. The chair is 0.5 m wide.", 1.5),
        ("In frame 12, object 4 is 2 m away.", 2),
        ("3 x 0.4 m = 1.2 m", 1.2),
        (r"\boxed{\frac{3}{2}\,\text{m}}", 1.5),
        ('{"answer": 120, "unit": "cm"}', 1.2),
        (r"A tile is 30 cm. \scalar{1} \distance_unit{meter}", 1),
        (r"\scalar{10-20} \distance_unit{ inches. }", 0.381),
        (r"\scalar{5 ft 6} \distance_unit{inches}", 1.6764),
        (r"\scalar{40} \distance_unit{\text{cm}} as in \scalar{x} \distance_unit{unit}", 0.4),
        (r"\scalar{120} \distance_unit{pixels}", None),
        (r"\scalar{2} \distance_unit{cubits}", None),
        ("It is 350 pixels.", None),
        ("I cannot tell from 16 frames.", None),
    ],
)
def test_lengths(reply, metres):
    read = read_answer(Task("q", "number", "How far is the chair from the sofa?", unit="m"), reply)
    assert read == (metres and pytest.approx(metres))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Three.", 3),
        ("There are 3 chairs: 2 in the kitchen and one by the bed.", 3),
        ("1. A chair by the desk\n2. A chair by the bed\nSo there are two chairs.", 2),
        ("I see 2 in the hall and 3 in the lounge, 5 in total.", 5),
        ("The one in frame 7 is hidden, but I count 4 chairs.", 4),
        ("There are no chairs.", 0),
        ("a dozen", 12),
        ("-2.5", -2.5),
        ("Several.", None),
    ],
)
def test_plain_numbers(reply, expected):
    assert read_answer(Task("q", "number", "How many chairs are there?"), reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "(1.5, -2)",
        "1.5, -2",
        "{'x': 1.5, 'y': -2}",
        '{"y": -2, "x": "1.5"}',
        '{"answer": [1.5, -2]}',
        "From (0, 0) and (3, -4) the middle is x = 3/2 and y = \u22122.",
        r"\boxed{\left(\frac{3}{2}, -2\right)}",
    ],
)
def test_points(reply):
    assert read_answer(Task("q", "point", "Where?"), reply) == (1.5, -2)


def test_a_text_is_its_final_answer():
    task = Task("q", "text", "Why?")
    assert read_answer(task, "I see a desk.\n\nAnswer: It is 2.5 m wide.") == "It is 2.5 m wide."
    assert read_answer(task, "<think>Hmm.</think>An office.</s>") == "An office."


PIECES = [*"0123456789.,-/ (){}[]\n'\":*AB½√", "1e999", " m", " ft", "answer", r"\boxed", "two "]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_any_reply_is_read_or_unreadable(reply):
    for kind in ("yes_no", "choice", "number", "point", "text"):
        json.dumps(read_answer(Task("q", kind, "?", ("1", "", "(b"), "m"), reply), allow_nan=False)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_real_choices_agree_with_the_published_extraction(samples):
    named = [row for row in rows(samples / "replies" / "choices.jsonl") if row["expected"]]
    read = [read_answer(Task("", "choice", "", r["options"] or ()), r["reply"]) for r in named]
    assert sum(a == r["expected"] for a, r in zip(read, named, strict=True)) >= 0.97 * len(named)


def test_real_lengths_agree_with_the_published_extraction(samples):
    given = [row for row in rows(samples / "replies" / "lengths.jsonl") if "metres" in row]
    read = [read_answer(Task("", "number", r["question"], unit="m"), r["reply"]) for r in given]
    close = [a == pytest.approx(r["metres"], rel=0.05) for a, r in zip(read, given, strict=True)]
    assert sum(close) >= 0.9 * len(given)
