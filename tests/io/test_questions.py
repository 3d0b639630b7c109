import csv
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question, ReasoningStep, Reply
from scenebench.io.questions import (
    question_from_row,
    question_row,
    read_questions,
    read_replies,
    write_questions,
    write_questions_csv,
    write_replies,
)
from scenebench.io.runs import open_run

QUESTION_TYPES = {"jsonl": write_questions, "csv": write_questions_csv}


def examples(folder):
    return [
        Question(
            "flat/0042",
            "number",
            "How far is the café chair from the sofa?",
            1.8,
            unit="m",
            tour=folder / "tours" / "a flat",
            video=folder / "tours" / "a flat" / "mid" / "video.mp4",
            objects=("17", "4"),
            evidence={"17": (12, 13), "4": (40,)},
            frame_budgets=(32, 64),
            depth=0,
            reasoning=(ReasoningStep("Overview", 'A "room",\nlit.', ("r1",)),),
            needs_review=True,
            extra={"mine": {"a": [1, None]}, "code": "007", "n": "12", "none": None},
        ),
        Question("007", "yes_no", "=1+1?", "no"),
        Question("c", "choice", "Which?", "B", options=("left, then right", "2")),
        Question("p", "point", "Where?", (-1.5, 2.0)),
        Question("n", "number", "-How much?", -1.234),
        Question("t", "text", "Why?", ("One.", "Two.")),
        Question("u", "text", "'=Why?", '["not a list"]'),
        Question("v", "text", "@Why?", "1.50"),
    ]


def saved(folder, text, name="file.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize("suffix", QUESTION_TYPES)
def test_questions_read_back_the_same(tmp_path, suffix):
    path = tmp_path / "sets" / f"questions.{suffix}"
    QUESTION_TYPES[suffix](path, examples(tmp_path))
    assert read_questions(path) == examples(tmp_path)


def test_a_row_has_relative_paths_and_no_empty_fields(tmp_path):
    question = replace(examples(tmp_path)[1], tour=tmp_path / "tours" / "a")
    row = question_row(question, tmp_path / "sets")
    assert row == {
        "format": "scenebench.question/1",
        "id": "007",
        "kind": "yes_no",
        "question": "=1+1?",
        "answer": "no",
        "tour": "../tours/a",
    }
    assert question_from_row(row, tmp_path / "sets") == question


texts = st.text("=+-@'\"[],;\t\n 1.é\u2028a", min_size=1).map(str.strip).filter(bool)


@given(texts, texts, texts, texts)
def test_any_text_survives_csv_and_no_cell_is_a_formula(tmp_path_factory, a, b, c, d):
    path = tmp_path_factory.mktemp("csv") / "questions.csv"
    questions = [Question(a, "text", b, c, extra={"note": d})]
    write_questions_csv(path, questions)
    assert read_questions(path) == questions
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not [c for row in csv.reader(file) for c in row if c.startswith(tuple("=+-@\t\r"))]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_european_spreadsheet(tmp_path, encoding):
    text = (
        "My questions;;;;\r\n\r\nID;Kind;QUESTION;Answer;Options;Needs Review\r\n"
        "1;Number;Café?;1,8;;FALSE\r\n;;;;\r\n2;number;Far?;1.250,5\r\n3;number;Near?;1,250\r\n"
        "4;Yes/No;Is it?;TRUE;;TRUE\r\n5;choice;Which?; b ;left | right\r\n"
        "6;choice;Which?;Right;['left', 'right']\r\n7;point;Where?;\"(1,5; 2)\"\r\n"
    )
    questions = read_questions(saved(tmp_path, text.encode(encoding)))
    assert [q.answer for q in questions] == [1.8, 1250.5, 1.25, "yes", "B", "B", (1.5, 2)]
    assert (questions[0].question, questions[3].needs_review) == ("Café?", True)
    assert questions[4].options == questions[5].options == ("left", "right")


def test_a_json_array_with_numbers_for_ids(tmp_path):
    rows = [{"Id": 3.0, "kind": "number", "question": "?", "answer": "2", "objects": [4]}]
    path = saved(tmp_path, json.dumps(rows, indent=2), "questions.json")
    assert read_questions(path) == [Question("3", "number", "?", 2.0, objects=("4",))]


GOOD = '{"id": "a", "kind": "yes_no", "question": "?", "answer": "yes"}\n'
CHOICE = '{"id": "b", "kind": "choice", "question": "?", "options": ["2", "1"], "answer": "%s"}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "\n" + GOOD, "line 3: the id 'a' is also on line 1"),
        (GOOD + CHOICE % "C", "line 2: .*'C' is not the letter of an option.*A to B"),
        (CHOICE % "1", "line 1: .*not the letter of an option"),
        (GOOD + GOOD[:30], "line 2: the last line is cut short"),
        (GOOD[:30] + "\n" + GOOD, "line 1: not valid JSON"),
        (GOOD.replace("yes_no", "essay"), "line 1: \"kind\" is 'essay'.*yes_no"),
        (GOOD.replace('"yes"', "null"), 'line 1: "answer" is missing'),
        (GOOD.replace("yes_no", "number").replace('"yes"', "NaN"), "not a finite number"),
        (GOOD.replace("{", '{"format": "scenebench.question/2", '), "upgrade"),
        (GOOD.replace("{", '{"depth": "deep", '), "line 1: \"depth\" 'deep' is not a number"),
        ("id;kind;question;answer\na;number;?;1,250\n", "line 2: .*1.250 or a thousand times"),
        ("id,kind,question,answer\na,number,?,1,8\n", "line 2: 5 cells under 4"),
        ('id,kind,question,answer\na,text,?,"So\nb,text,?,No\n', "line 2: .*never closed"),
        ("id,kind,question\na,text,?\n", "the column answer"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(SceneBenchError, match=f"file.csv: .*{message}"):
        read_questions(saved(tmp_path, text))


def test_replies_read_back_the_same(tmp_path):
    replies = [
        Reply("a", " B\u2028\n", frames=(1, 2), steps=({"pictures": ["p/0.jpg"]},), extra={"s": 1}),
        Reply("b", "", "failed", "timed out"),
        Reply("c", ""),
        Reply("d", "\n"),
    ]
    write_replies(tmp_path / "replies.jsonl", replies)
    assert read_replies(tmp_path / "replies.jsonl") == replies
    assert len((tmp_path / "replies.jsonl").read_text().splitlines()) == 4


def test_replies_from_other_tools(tmp_path):
    rows = [{"id": 1, "reply": 1.8}, {"id": 2, "reply": {"x": 1}}, {"id": 3, "error": "429"}]
    replies = read_replies(saved(tmp_path, json.dumps(rows)))
    assert replies == [Reply("1", "1.8"), Reply("2", '{"x": 1}'), Reply("3", "", "failed", "429")]
    assert read_replies(saved(tmp_path, "ID;Reply\n1;1,8\n2;\n")) == [
        Reply("1", "1,8"),
        Reply("2", ""),
    ]
    with pytest.raises(SceneBenchError, match='line 1: "reply" is missing'):
        read_replies(saved(tmp_path, '{"id": 1, "prediction": "A"}\n'))


def test_a_run_folder(tmp_path):
    with pytest.raises(SceneBenchError, match="not a run"):
        open_run(tmp_path)
    saved(tmp_path, GOOD, "q.jsonl")
    fields = {"questions": "q.jsonl", "question_ids_asked": ["a"], "agent": "blind", "host": "x"}
    saved(tmp_path, json.dumps(fields), "run.json")
    run = open_run(tmp_path)
    assert (run.questions, run.question_ids_asked) == (tmp_path / "q.jsonl", {"a"})
    assert (run.agent, run.model, run.extra) == ("blind", None, {"host": "x"})
