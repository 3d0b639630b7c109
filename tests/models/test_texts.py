"""Prompts going out, and JSON coming back."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.core.errors import SceneBenchError
from scenebench.models.interface import read_object
from scenebench.models.prompts import load_prompt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Sure!\n```json\n{"a": {"b": 1}}\n```\nDone {really}.', {"a": {"b": 1}}),
        ('<think>{"a": 0}</think>{"a": 1}', {"a": 1}),
        ('{"a": 0} maybe</think>\nNo idea.', None),
        ('<think>{"a": 0}', None),
        ('Like {"a": "..."}, so: {"a": "two\nlines"}', {"a": "two\nlines"}),
        ('{"a": {"b": 1}, "c": "cut of', None),
        ('{"a":' * 50_000, None),
        ("[1, 2]", None),
    ],
    ids=range(8),
)
def test_reading_an_object(text, expected):
    assert read_object(text) == expected


@given(st.dictionaries(st.text(), st.text() | st.integers()), st.text("ab{ \n`"))
def test_any_object_is_found_after_prose(value, prose):
    assert read_object(f"{prose}: {json.dumps(value)}") == value


def test_an_edited_prompt_needs_no_escaping(tmp_path):
    text = 'The { label }:\r\n{"a": 1} \\boxed{answer}\r\n'
    (tmp_path / "describe_objects.txt").write_bytes(text.encode("utf-16"))
    filled = load_prompt("describe_objects", tmp_path).fill(label="{label}", unused=1)
    assert filled == 'The {label}:\n{"a": 1} \\boxed{answer}'
    assert load_prompt("describe_rooms", tmp_path) == load_prompt("describe_rooms")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("describe_objects.txt", "A {lable}", r"\{lable\} is not a placeholder.*\{label\}"),
        ("describe_objects.txt", " \n", "is empty"),
        ("describe_object.txt", "A", "Rename it describe_objects.txt"),
        ("notes.md", "A", "holds no prompt"),
    ],
)
def test_mistakes_in_prompts(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(SceneBenchError, match=message):
        load_prompt("describe_objects", tmp_path)
