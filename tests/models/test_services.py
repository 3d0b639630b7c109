"""The hosted adapters, through their real SDKs, against a server on loopback."""

import base64
import logging
import socket
import threading
import time
import traceback
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.models.interface import Completion, Message, encode, object_schema
from tests.model_server import HANG_UP, ModelServer, Response, chat, error
from tests.models.services import (
    HELLO,
    KEY_VARIABLES,
    PICTURE,
    PROVIDERS,
    claude,
    connected,
    fault,
    gemini,
    reply,
)

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
BLOCKED = ("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "IMAGE_SAFETY", "BLOCKLIST", "SPII")
SCHEMA = object_schema(answer={"type": "string", "maxLength": 9})
DIAGRAM = encode(np.zeros((8, 8, 3), np.uint8), lossless=True)
CONVERSATION = [Message("system", ("Be brief.",)), Message("user", (PICTURE, "é?", DIAGRAM))]


@pytest.fixture(scope="module")
def shared_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def serve(shared_server):
    def scripted(script):
        shared_server.script, shared_server.requests, shared_server.count = script, [], 0
        return shared_server

    return scripted


def sent(provider, serve, messages=CONVERSATION, **settings):
    server = serve(reply(provider, "yes"))
    connected(provider, server, **settings).ask(messages, schema=SCHEMA)
    return server.requests[0]


def test_request_to_a_compatible_server(serve):
    request = sent("openai", serve, seed=7, thinking="off", max_tokens=50)
    assert request.path == "/v1/chat/completions"
    assert request.pictures == [PICTURE.data, DIAGRAM.data]
    assert request.parts[3]["image_url"]["url"].startswith("data:image/png;base64,")
    assert request.text == "Be brief.\né?"
    held = {"name": "reply", "schema": SCHEMA, "strict": True}
    assert request.body | {"messages": None} == {
        "model": "test",
        "messages": None,
        "max_tokens": 50,
        "temperature": 0,
        "seed": 7,
        "reasoning_effort": "none",
        "chat_template_kwargs": {"enable_thinking": False},
        "response_format": {"type": "json_schema", "json_schema": held},
    }


def test_request_to_openai_itself_has_only_what_was_set(serve, monkeypatch):
    monkeypatch.setattr("scenebench.models.settings._OPENAI_HOSTS", ("127.0.0.1",))
    body = sent("openai", serve, thinking="low").body
    assert body.keys() - {"model", "messages", "response_format"} == {
        "max_completion_tokens",
        "reasoning_effort",
    }


def test_an_open_schema_is_not_called_strict(serve):
    server = serve("{}")
    connected("openai", server).ask(HELLO, schema=object_schema(inner={"type": "object"}))
    assert server.requests[0].body["response_format"]["json_schema"]["strict"] is False


def test_request_to_anthropic(serve):
    body = sent("anthropic", serve, temperature=0.5, thinking="low", max_tokens=60_000).body
    assert (body["system"], body["temperature"], body["max_tokens"]) == ("Be brief.", 0.5, 60_000)
    [turn] = body["messages"]
    assert [part["type"] for part in turn["content"]] == ["image", "text", "image"]
    assert base64.b64decode(turn["content"][0]["source"]["data"]) == PICTURE.data
    assert body["thinking"] == {"type": "adaptive"} and body["output_config"]["effort"] == "low"
    assert "maxLength" not in body["output_config"]["format"]["schema"]["properties"]["answer"]


def test_request_to_gemini(serve):
    request = sent("google", serve, seed=7, thinking="high")
    assert request.path.endswith("/models/test:generateContent")
    assert request.body["systemInstruction"]["parts"] == [{"text": "Be brief."}]
    [turn] = request.body["contents"]
    assert base64.urlsafe_b64decode(turn["parts"][0]["inlineData"]["data"]) == PICTURE.data
    config = request.body["generationConfig"]
    assert (config["seed"], config["responseJsonSchema"]) == (7, SCHEMA)
    assert list(config["thinkingConfig"].values()) == ["HIGH"] and "temperature" not in config


@each_provider
def test_a_reply_to_continue_is_followed_by_a_request_to_do_so(provider, serve):
    body = sent(provider, serve, [*HELLO, Message("assistant", ("It is",))]).body
    turns = body.get("messages") or body["contents"]
    assert len(turns) == 3 and turns[-1]["role"] == "user" and "Carry on" in str(turns[-1])


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        ("openai", chat("yes", reasoning="hm")),
        ("openai", chat([{"type": "text", "text": "yes"}], "eos", reasoning_content="hm")),
        ("anthropic", claude("yes", thinking=["hm"])),
        ("google", gemini("yes", thinking=["hm"])),
    ],
)
def test_text_thinking_and_tokens(provider, response, serve):
    expected = Completion("yes", "ok", None, 10, 3, reasoning="hm", served_by="test-1")
    assert connected(provider, serve(response)).ask(HELLO) == replace(
        expected, cached_tokens=6 * (provider == "anthropic")
    )


@pytest.mark.parametrize(
    ("provider", "response", "outcome"),
    [
        ("openai", chat(None, "length", reasoning="The answer is B"), "truncated"),
        ("openai", chat(None, refusal="I can't."), "refused"),
        ("openai", chat("", "content_filter"), "refused"),
        ("openai", error(400, code="content_policy_violation"), "refused"),
        ("anthropic", claude("", "max_tokens"), "truncated"),
        ("anthropic", claude("", "model_context_window_exceeded"), "truncated"),
        ("anthropic", claude("", "refusal", stop_details={"type": "refusal"}), "refused"),
        ("google", gemini("", "MAX_TOKENS"), "truncated"),
        ("google", Response({"promptFeedback": {"blockReason": "OTHER"}}), "refused"),
        *[
            ("google", Response({"candidates": [{"finishReason": reason}]}), "refused")
            for reason in BLOCKED
        ],
    ],
)
def test_refusal_and_truncation_are_outcomes(provider, response, outcome, serve):
    server = serve(response)
    completion = connected(provider, server).ask(HELLO)
    assert (completion.outcome, completion.text, server.count) == (outcome, "", 1)
    assert completion.error


@each_provider
def test_passing_faults_are_retried_in_one_layer(provider, serve, waits):
    faults = [fault(provider, status) for status in (408, 409, 429, 500, 502, 503, 504, 529)]
    page = {"Content-Type": "text/html"}
    faults += [HANG_UP, Response(b"<html>", 502, page), Response(b"<html>", 200, page)]
    faults += [Response(b'{"cut'), Response({"error": {"message": "busy"}}), Response([])]
    server = serve([*faults, reply(provider, "yes")])
    assert connected(provider, server, retries=len(faults)).ask(HELLO).text == "yes"
    assert server.count == len(waits) + 1 == len(faults) + 1
    assert waits[0] <= 0.5 and all(4 <= wait <= 8 for wait in waits[4:])


def test_a_reply_that_broke_its_schema_or_was_aborted_is_retried(serve):
    server = serve([claude("{", "schema_enforcement_failed"), claude("{}")])
    assert connected("anthropic", server).ask(HELLO).text == "{}"
    assert connected("openai", serve([chat("ye", "abort"), "yes"])).ask(HELLO).text == "yes"


@each_provider
def test_retry_after_is_honoured(provider, serve, waits):
    date = formatdate(time.time() + 300, usegmt=True)
    headers = [{"Retry-After": 150}, {"retry-after-ms": 20}, {"Retry-After": date}]
    headers += [{"Retry-After": "soon"}, {"Retry-After": 86400}]
    server = serve([fault(provider, 429, headers=h) for h in headers])
    assert connected(provider, server, retries=9).ask(HELLO).outcome == "failed"
    assert server.count == 5
    assert 150 <= waits[0] <= 165 and 0.02 <= waits[1] <= 0.022 and 240 < waits[2] <= 330
    assert waits[3] <= 4


def test_gemini_gives_its_delay_in_the_body(serve, waits):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}]
    server = serve([error(429, code=429, details=details), gemini("yes")])
    assert connected("google", server).ask(HELLO).text == "yes"
    assert 37 <= waits[0] < 41


@each_provider
def test_a_bad_request_fails_at_once(provider, serve):
    server = serve([fault(provider, status, "A picture is damaged.") for status in (400, 413, 422)])
    model = connected(provider, server)
    for count, status in enumerate((400, 413, 422), 1):
        completion = model.ask(HELLO)
        assert (completion.outcome, server.count) == ("failed", count)
        assert f"HTTP {status}" in completion.error and "damaged" in completion.error


@each_provider
def test_a_mistake_that_every_request_would_repeat_stops_the_run(provider, serve):
    cases = [
        (401, "", "Check the key"),
        (403, "", "Check the key"),
        (404, "", "model's name"),
        (402, "", "credit"),
        (429, "insufficient_quota", "credit"),
        (400, "Your credit balance is too low", "credit"),
        (400, "API key not valid. Please pass a valid API key.", "Check the key"),
        (400, "unsupported_value: temperature", "Leave that setting out"),
    ]
    server = serve([fault(provider, status, message) for status, message, _ in cases])
    model = connected(provider, server)
    for *_, remedy in cases:
        with pytest.raises(SceneBenchError, match=remedy):
            model.ask(HELLO)
    assert server.count == len(cases)


@each_provider
def test_a_slow_server_times_out(provider):
    release = threading.Event()
    with ModelServer(lambda _: release.wait(20) and HANG_UP) as server:
        completion = connected(provider, server, timeout=0.3, retries=0).ask(HELLO)
        release.set()
    assert completion.outcome == "failed" and "Timeout" in completion.error


@each_provider
def test_a_server_that_is_not_up_is_named(provider):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        server = SimpleNamespace(url=url, root=url)
        with pytest.raises(SceneBenchError, match="server is up"):
            connected(provider, server).ask(HELLO)


@each_provider
def test_keys_reach_the_server_and_nothing_else(provider, serve, monkeypatch, caplog, tmp_path):
    secrets = [f"{provider}-{word}-0123456789" for word in ("key", "password", "query", "in-path")]
    key, password, query, in_path = secrets
    monkeypatch.setenv(KEY_VARIABLES[provider], f" {key}\n")
    caplog.set_level(logging.DEBUG)
    echo = " ".join(secrets)
    faults = [fault(provider, status, echo) for status in (401, 500, 400)]
    server = serve([*faults, reply(provider, echo)])
    url = f"{server.root}/{in_path}/v1?token={query}"
    model = connected(
        provider, server, base_url=url, cache=tmp_path, api_key_env=KEY_VARIABLES[provider]
    )
    with pytest.raises(SceneBenchError) as stop:
        model.ask(HELLO)
    seen = [*traceback.format_exception(stop.value), model.ask(HELLO), model.ask(HELLO)]
    assert key in str(server.requests[0].headers)
    assert in_path in server.requests[0].path and query in server.requests[0].path

    url = server.url.replace("//", f"//me:{password}@")
    seen.append(connected(provider, server, base_url=url).ask(HELLO))
    login = base64.b64encode(f"me:{password}".encode()).decode()
    assert server.requests[-1].headers["authorization"] == f"Basic {login}"
    assert password not in str(seen[-1])

    [file] = tmp_path.rglob("*.json")
    everything = f"{seen} {caplog.text} {file.read_text()}"
    assert not [secret for secret in (key, query, in_path, login) if secret in everything]
