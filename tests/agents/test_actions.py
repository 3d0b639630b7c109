import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.agents.actions import explore
from scenebench.agents.camera import MoveDirection
from scenebench.agents.cov import chosen_frames
from scenebench.agents.episode import Episode
from scenebench.agents.registry import open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.core.questions import prompt
from scenebench.models.interface import Completion
from scenebench.scoring.parsing.answers import read_answer
from tests.agents.flats import question

PROMPTS = open_agent(AgentSettings("blind")).prompts
NUMBER = question(kind="number", unit="m", question="How far?", answer=1.0).task()


class Scripted:
    name = "scripted"

    def __init__(self, *replies):
        self.replies, self.calls = list(replies), []

    def ask(self, messages, *, schema=None):
        self.calls.append((list(messages), schema))
        return Completion(self.replies.pop(0))


def one_step(reply):
    done = []

    def move(direction: MoveDirection, metres: float):
        done.append((direction, metres))
        return "Moved."

    def view(frame: int):
        done.append(frame)
        return "There."

    episode = Episode(NUMBER, Scripted(reply, "2"), AgentSettings(steps=1), PROMPTS)
    assert explore(episode, ["Go."], {"move": move, "view": view}, tuple) == "2"
    return done, episode.steps[0]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Action: move forward 1.5", ("forward", 1.5)),
        ("I am not done, and cannot answer yet.\n**Action:** `move left .5 m`.", ("left", 0.5)),
        ("<think>Action: view 1</think>ACTION: Move(back, 2m)", ("backward", 2)),
        ("The light switch is hidden. Action: move right by 1 metre", ("right", 1)),
        ("Let me look.\n```\nview 3\n```", 3),
        ("Action:\nview frame 12", 12),
        ("Action: move direction=up, metres=1", ("up", 1)),
        ("Action: view 2\nAction: move left 1\nAction: answer", 2),
    ],
)
def test_actions_are_read_as_models_write_them(reply, expected):
    assert one_step(reply)[0] == [expected]


@pytest.mark.parametrize(
    "reply",
    ["", "yes", "I cannot answer yet", "Action: move sideways 1", "move left 50 cm", "view 1.5"],
)
def test_a_malformed_action_does_nothing_and_is_corrected(reply):
    done, step = one_step(reply)
    assert not done and step.feedback.startswith("Nothing was done.") and "Action:" in step.feedback


@pytest.mark.parametrize("reply", ["Action: answer", "Answer: 2 m", "So.\n**Final answer:** 2"])
def test_the_model_can_stop(reply):
    assert one_step(reply)[1].action == "answer"


@given(st.sampled_from(["", "Action: ", "Action: move left ", "view "]), st.text(max_size=30))
def test_no_reply_loses_the_question(start, rest):
    one_step(start + rest)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("3, 1, 3, 99, 0, 7", [3, 1, 7]),
        ("Frame 2 has 2 chairs.\nBest: [4, 9 and 16]", [4, 9, 16]),
        ("1. Frame 8 shows it\n2. Frame 5 too", [8, 5]),
        ("1 2 3 4 5 6 7", [1, 2, 3, 4, 5]),
        ("None of them.", []),
    ],
)
def test_chosen_frames(reply, expected):
    assert chosen_frames(reply, 16) == expected


def answered(task, strategy, *replies):
    model = Scripted(*replies)
    return Episode(task, model, AgentSettings(strategy=strategy), PROMPTS).answer(), model.calls


def test_the_standard_words_are_those_of_exports_and_training():
    task = question(kind="choice", options=("red", "{blue}"), answer="A").task()
    [([message], schema)] = answered(task, "standard", "A")[1]
    assert (message.text, schema) == (prompt(task), None)


def test_each_strategy_asks_the_question_in_its_own_words():
    strategies = ["standard", "cot", "spatial-prompt", "spatial-prompt-steps", "two-stage", "json"]
    texts = {answered(NUMBER, name, "1", "1")[1][0][0][0].text for name in strategies}
    assert len(texts) == 6
    assert all(text.startswith("How far?") and "in metres" in text for text in texts)


def test_two_stage_continues_the_first_reply_into_one_that_can_be_read():
    reply, calls = answered(NUMBER, "two-stage", "A door is 0.8 m wide, and 3 fit.", " 2.4")
    assert [message.role for message in calls[1][0]] == ["user", "assistant"]
    assert calls[1][0][-1].text.endswith("3 fit.\n\nFinal answer:")
    assert read_answer(NUMBER, reply) == 2.4


@pytest.mark.parametrize(
    ("fields", "properties"),
    [
        ({}, {"answer": {"type": "string", "enum": ["yes", "no"]}}),
        (
            {"kind": "choice", "options": ("p", "q")},
            {"answer": {"type": "string", "enum": ["A", "B"]}},
        ),
        ({"kind": "number"}, {"answer": {"type": "number"}}),
        ({"kind": "point"}, {"x": {"type": "number"}, "y": {"type": "number"}}),
        ({"kind": "text"}, {"answer": {"type": "string"}}),
    ],
)
def test_json_sends_a_schema_for_the_kind(fields, properties):
    [([message], schema)] = answered(question(**fields).task(), "json", "{}")[1]
    assert schema["properties"] == properties
    assert all(json.dumps(key) in message.text for key in properties)
