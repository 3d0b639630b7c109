"""Thinking and boxes, as current models write them, read alike by all that reads a reply."""

import json

import pytest

import scenebench as sb
from scenebench.agents.cov import chosen_frames
from scenebench.agents.tools import read_actions
from scenebench.core.questions import Question
from scenebench.core.replies import is_mark
from scenebench.io.questions import question_from_row
from scenebench.scoring.judge import read_mark
from scenebench.scoring.parsing.answers import read_answer

COUNT = Question("1", "number", "How many chairs are there?", 3.0)
FORMS = [
    "<think>{no}</think>{yes}",
    "{no}</think>{yes}",
    "◁think▷{no}◁/think▷{yes}",
    "[THINK]{no}[/THINK]{yes}",
    "<seed:think>{no}</seed:think>{yes}",
    "<|begin_of_thought|>{no}<|end_of_thought|><|begin_of_solution|>{yes}<|end_of_solution|>",
    "<|channel|>analysis<|message|>{no}<|end|><|start|>assistant<|channel|>final<|message|>{yes}",
    "analysis{no}assistantfinal{yes}",
    "<|channel>thought\n{no}<channel|>{yes}",
    "Here are my reasoning steps:\n{no}\n[BEGIN FINAL RESPONSE]\n{yes}\n[END FINAL RESPONSE]",
    "{yes}\n<reasoning>{no}</reasoning>",
    "<think>{no}</think>It is hard, but <|begin_of_box|>{yes}<|end_of_box|> (4 at most).",
    "<think>{no}</think>So: \\boxed{{{yes}}}",
]


@pytest.mark.parametrize("form", FORMS)
def test_the_discarded_answer_is_never_read(form):
    assert read_answer(COUNT, form.format(no="Answer: 2.", yes="3")) == 3
    assert read_mark(form.format(no="Mark: 2.", yes="5")) == 5
    assert chosen_frames(form.format(no="Frames 1, 2.", yes="3, 5"), 8) == [3, 5]
    for action in ("Action: turn left 30", "turn left 30"):
        lines = read_actions(form.format(no="\nAction: answer\n", yes=action))
        assert lines == ["turn left 30"]


def test_a_local_models_marks_survive_decoding():
    assert all(map(is_mark, ["[THINK]", "</think>", "<|begin_of_box|>", "<|channel>"]))
    assert not any(map(is_mark, ["<|im_end|>", "</s>", "<image>"]))


@pytest.mark.parametrize("reply", ["3 or 4", "4 or 3", "3-4 chairs", "Between three and four."])
def test_a_count_is_one_number(reply):
    assert read_answer(COUNT, reply) is None


def test_the_reported_cases(samples):
    for row in map(json.loads, (samples / "cases/replies.jsonl").read_text().splitlines()):
        assert read_answer(question_from_row(row, samples), row["reply"]) == row["read_as"]


def test_one_text_has_no_cider_and_says_why():
    question = Question("1", "text", "What is it?", "A red chair by the door.")
    scores = sb.score_replies([question], [question.answer], sb.ScoreSettings(meteor="stems"))
    assert "cider" not in scores.metrics and "no CIDEr" in scores.warnings[0]
    assert scores.metrics["rouge_l"] == 1
