"""Files as editors, spreadsheets and chats leave them: the clean result, or the cause."""

import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.io.documents import read_document, read_yaml
from scenebench.io.questions import read_questions, read_replies, write_questions_csv
from scenebench.io.records import Positive, Record, Text, parse
from scenebench.io.spelling import as_keyword

ROW = '{"id": "%s", "kind": "yes_no", "question": "Is it // red?", "answer": "yes"}'
A, B = ROW % "a", ROW % "b"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        f"# mine\n{A}\n// checked\n{B} // too\n",
        f"{A},\n{B[:-1]},}}\n",
        f"{A}\r// old Mac\r{B}\r",
        f"[{A},\n{B},]\n",
        f"/* mine */\n[ // two\n{A}, {B}]",
        f"{A}\n{B}".replace("it //", "it\\u00a0//").replace("red?", "\\u001b[32mred?\\u0000"),
        "# ID,Kind,Question,Answer\na,\uff39\uff45\uff53/No,Is it // red?,Yes.\n"
        "\u200bb,yes_no,Is it // red?,y",
    ],
)
def test_questions_read_as_the_clean_ones(saved, text):
    clean = [Question(id, "yes_no", "Is it // red?", "yes") for id in "ab"]
    assert read_questions(saved(text)) == clean


def test_a_reply_stays_as_it_was_written(saved):
    assert read_replies(saved("id,reply\na,1\xa0m \n"))[0].reply == "1\xa0m "


def test_only_a_column_s_own_numbers_tell_its_decimal_mark(saved):
    [question] = read_questions(saved('id,kind,question,answer,objects\na,number,?,1.234,"17,4"'))
    assert (question.answer, question.objects) == (1.234, ("17", "4"))
    with pytest.raises(SceneBenchError, match="a thousand times"):
        read_questions(saved("id;kind;question;answer\n1.1;number;?;1,250\n"))


@given(st.text("0123,.", min_size=1, max_size=6), st.integers(1001, 99_999))
def test_no_text_changes_a_number_beside_it_in_csv(tmp_path_factory, text, thousandths):
    path = tmp_path_factory.mktemp("csv") / "questions.csv"
    questions = [
        Question(text, "text", text, text, extra={"note": text}),
        Question("n", "number", "How far?", thousandths / 1000, extra={"note": 1.234}),
        Question("t", "text", "Which?", "1,5"),
    ]
    write_questions_csv(path, questions)
    assert read_questions(path) == questions


def test_columns_that_differ_only_in_their_marks(saved):
    [reply] = read_replies(saved("id,reply,कि,की,score,Score %\na,b,1,2,3,4\n"))
    assert reply.extra == {"कि": 1, "की": 2, "score": 3, "Score %": 4}
    with pytest.raises(SceneBenchError, match='two columns are named "reply"'):
        read_replies(saved("id,reply,REPLY\na,b,c\n"))


def test_a_json_key_given_twice(saved):
    assert read_document(saved('{"up": "+z", "up": "+z"}')) == {"up": "+z"}
    with pytest.raises(SceneBenchError, match="gives 'up' twice, as '-y' and as"):
        read_document(saved('{"up": "-y", "up": "+z"}'))


def test_a_fault_is_placed_past_any_comments(saved):
    with pytest.raises(SceneBenchError, match="at line 4"):
        read_document(saved('// mine\n{"a": 1, /* b,\nc */\n"d" 2}'))


def test_fields(tmp_path):
    class Fields(Record):
        up: Text | None = None
        metres_per_unit: Positive = 1

    record = parse(Fields, {"#up": "-y", "Metres per unit": "0,05"}, tmp_path)
    assert (record.up, record.metres_per_unit, record.extra) == (None, 0.05, {"#up": "-y"})
    with pytest.raises(SceneBenchError, match=r"'1,500'.*a thousand times"):
        parse(Fields, {"metres_per_unit": "1,500"}, tmp_path)
    hint = tuple[Literal["mid", "spatial-prompt"], ...] | None
    assert as_keyword(["MID.", "Spatial prompt", "x"], hint) == ["mid", "spatial-prompt", "x"]


def test_yaml_merges_and_tabs(saved):
    text = "base: &base {a: 1, b: 2}\nmine:\n  <<: *base\n  b:\t3\n"
    assert read_yaml(saved(text))["mine"] == {"a": "1", "b": "3"}
    with pytest.raises(SceneBenchError, match=r"line 4.*Indent with spaces"):
        read_yaml(saved("a:\n  b:\n    c: 1\n\td: 2\n"))


@pytest.mark.parametrize("read", [read_document, read_questions, read_yaml])
def test_a_markdown_fence_is_quoted_in_the_message(saved, read):
    with pytest.raises(SceneBenchError, match=r"line 1.*```json"):
        read(saved(f"```json\n{A}\n```\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251"])
def test_csv_as_excel_encodes_it(tmp_path, encoding):
    text = "Есть ли красный стул?" if encoding == "cp1251" else "Is the café over 2 m²?"
    (path := tmp_path / "q.csv").write_text(
        f"id;kind;question;answer\n1;yes_no;{text};no", encoding
    )
    if encoding == "cp1251":
        with pytest.raises(SceneBenchError, match="Save it as CSV"):
            read_questions(path)
    else:
        assert read_questions(path)[0].question == text


def test_a_folder_in_place_of_a_file(saved):
    path = saved(json.dumps([]), "questions.jsonl")
    with pytest.raises(SceneBenchError, match=r"this is a folder.*such as .*questions\.jsonl"):
        read_questions(path.parent)
