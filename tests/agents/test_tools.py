"""Native tool calls, in each service's documented wire format."""

import base64
import json

import jsonschema
import pytest

from scenebench.agents.actions import act, explore
from scenebench.agents.camera import MoveDirection
from scenebench.agents.episode import Episode
from scenebench.agents.settings import AgentSettings
from scenebench.agents.tools import Toolbox, read_actions
from scenebench.models.interface import Completion, ToolCall
from scenebench.models.providers import open_model
from tests.agents.flats import question, run
from tests.agents.test_actions import NUMBER, PROMPTS
from tests.model_server import ModelServer, chat, error
from tests.models.services import KEY_VARIABLES, PICTURE, PROVIDERS, claude, connected, gemini
from tests.models.services import reply as said

SIGNATURE = base64.b64encode(b"signed").decode()


def move(direction: MoveDirection, metres: float):
    """Walk a
    little."""
    return f"Went {direction} {metres}."


def called(provider, name, **arguments):
    if provider == "openai":
        function = {"name": name, "arguments": json.dumps(arguments)}
        return chat(None, "tool_calls", tool_calls=[{"id": "c1", "function": function}])
    if provider == "anthropic":
        response = claude("Next.", "tool_use", thinking=["Hm."])
        call = {"type": "tool_use", "id": "c1", "name": name, "input": arguments}
        response.body["content"].append(call)
        return response
    response = gemini("")
    call = {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": SIGNATURE}
    response.body["candidates"][0]["content"]["parts"] = [call]
    return response


def explored(provider, script, model=None, **settings):
    with ModelServer(script) as server:
        chosen = AgentSettings(**{"steps": 3} | settings)
        episode = Episode(NUMBER, connected(provider, server, **model or {}), chosen, PROMPTS)
        answer = explore(episode, ["Go."], {"move": move}, lambda: [PICTURE])
    return answer, episode.steps, [request.body for request in server.requests]


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for variable in KEY_VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_call_is_carried_out_and_its_result_goes_back_with_the_view(provider):
    script = [
        called(provider, "move", direction="left", metres=1),
        called(provider, "answer", text="2"),
    ]
    answer, steps, (first, second) = explored(provider, script)
    assert (answer, [step.action for step in steps]) == ("2", ["move left 1", "answer"])
    assert "Walk a little." in json.dumps(first["tools"]) and "Action:" not in json.dumps(first)
    if provider == "openai":
        _, call, result, view = second["messages"]
        assert call["tool_calls"][0]["id"] == result["tool_call_id"] == "c1"
        assert result["content"] == "Went left 1.0." and view["content"][0]["type"] == "image_url"
    elif provider == "anthropic":
        _, call, result = (turn["content"] for turn in second["messages"])
        assert [block["type"] for block in call] == ["thinking", "text", "tool_use"]
        assert [block["type"] for block in result] == ["tool_result", "image", "text"]
        assert (call[0]["signature"], result[0]["tool_use_id"]) == ("s", "c1")
    else:
        _, [call], [result], view = (turn["parts"] for turn in second["contents"])
        assert call["thoughtSignature"] == SIGNATURE and "inlineData" in view[0]
        assert result["functionResponse"]["response"] == {"output": "Went left 1.0."}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_when_the_steps_are_spent_the_answer_is_asked_for_with_no_tool_in_sight(provider):
    script = [called(provider, "move", direction="up", metres=0.5), said(provider, "3")]
    answer, _, (_, last) = explored(provider, script, steps=1)
    sent = json.dumps(last)
    assert answer == "3" and "Action: move up 0.5" in sent and "Went up 0.5." in sent
    assert not any(word in sent for word in ('"tools"', "tool_", "function"))


def test_another_strategy_still_asks_in_its_own_words():
    answer, _, requests = explored(
        "openai", [called("openai", "answer", text="1"), "2"], strategy="cot"
    )
    assert answer == "2" and "Final answer" in requests[-1]["messages"][-1]["content"]


def test_every_call_of_a_reply_gets_a_result_though_only_the_first_is_taken():
    both = called("openai", "move", direction="left", metres=1)
    calls = both.body["choices"][0]["message"]["tool_calls"]
    calls.append({"id": "c2", "function": {"name": "move", "arguments": "{broken"}})
    _, _, requests = explored("openai", [both, called("openai", "answer", text="2")])
    results = [turn for turn in requests[1]["messages"] if turn["role"] == "tool"]
    assert [turn["tool_call_id"] for turn in results] == ["c1", "c2"]
    assert "Only your first" in results[0]["content"] and results[1]["content"] == "Not done."


@pytest.mark.parametrize("text_actions", [False, True])
def test_a_server_without_tool_calls_is_told_the_same_tools_as_text(text_actions):
    refusal = error(400, '"auto" tool choice requires --enable-auto-tool-choice')
    script = [refusal] * (not text_actions) + ["Action: move left 1", "Action: answer", "2"]
    answer, steps, requests = explored("openai", script, text_actions=text_actions)
    assert answer == "2" and len(steps) == 3
    assert sum("tools" in request for request in requests) == (not text_actions)
    assert "move forward|backward|left|right|up|down METRES: Walk a little." in steps[0].sent.text


def test_calls_replay_from_the_cache(tmp_path):
    script = [
        called("google", "move", direction="up", metres=1),
        called("google", "answer", text="2"),
    ]
    with ModelServer(script) as server:
        for _ in range(2):
            model = connected("google", server, cache=tmp_path)
            episode = Episode(NUMBER, model, AgentSettings(steps=3), PROMPTS)
            assert explore(episode, [], {"move": move}, tuple) == "2"
    assert server.count == 2 and episode.steps[0].completion.calls[0].signature == SIGNATURE


def test_a_model_of_your_own_is_offered_tools_if_it_takes_them():
    def model(messages, tools=()):
        return Completion("", calls=(ToolCall.of("answer", {"text": len(tools)}),))

    episode = Episode(NUMBER, open_model(model), AgentSettings(steps=1), PROMPTS)
    assert explore(episode, [], {"move": move}, tuple) == "2"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"metres": "2", "direction": "Back"}', "Went backward 2.0."),
        ('{"direction": "up", "metres": 1e-5}', "Went up 1e-05."),
        *(
            (wrong, "Nothing was done. move takes direction (forward or")
            for wrong in (
                *("", "[1]", "{broken", '{"direction": "up"}', '{"direction": 1, "metres": 1}'),
                *(
                    f'{{"direction": "up", "metres": {odd}}}'
                    for odd in ("NaN", "null", "[1]", "true")
                ),
            )
        ),
    ],
)
def test_arguments_are_checked(arguments, expected):
    assert act(Toolbox({"move": move}), ToolCall("move", arguments), tuple)[0].startswith(expected)


def test_a_call_that_a_server_left_in_the_text_is_read():
    [call] = read_actions(
        'So.\n<tool_call>\n{"name": "view", "arguments": {"frame": 2}}\n</tool_call>'
    )
    assert (call.name, call.fields) == ("view", {"frame": 2})


def test_a_run_records_the_surveyors_tools_and_calls(tour, tmp_path):
    arguments = {"name": "a", "across": 500, "down": 500}
    marking = called("openai", "mark")
    marking.body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = arguments
    script = [marking, called("openai", "answer", text="yes")]
    _, [row], _ = run(tmp_path, [question(tour)], script, agent="surveyor")
    tools = {tool["name"]: tool for tool in row["tools"]}
    jsonschema.validate(arguments, tools["mark"]["parameters"])
    assert all(tool["description"].endswith(".") for tool in tools.values())
    assert row["reply"] == "yes" and row["steps"][0]["calls"][0]["arguments"] == arguments
    assert row["steps"][1]["results"][0].startswith("Marked a")
