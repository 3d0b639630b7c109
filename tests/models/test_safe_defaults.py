"""Keys stay with their services, and what is not an answer is never taken for one."""

import base64
import json
from dataclasses import replace

import numpy as np
import pytest

import scenebench as sb
from scenebench.core.errors import SceneBenchError
from scenebench.io.questions import read_replies, write_questions
from scenebench.jobs.estimates import answering
from scenebench.models.interface import Message, encode
from scenebench.models.keys import find_endpoint
from scenebench.models.settings import ModelSettings
from scenebench.tours.video import read_frames
from tests.evaluation import simulated
from tests.export.conftest import question_set  # noqa: F401
from tests.model_server import ModelServer, chat
from tests.models.services import HELLO, PROVIDERS, claude, connected, fault, gemini, reply

SECRETS = (
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "GEMINI_API_KEY"),
)
FRAMES = [encode(np.full((48, 64, 3), grey, np.uint8)) for grey in (40, 120, 200)]
SHARED = [Message("user", (*FRAMES[:2], replace(FRAMES[2], ends_shared_frames=True), "Far?"))]


@pytest.fixture
def run(tmp_path):
    write_questions(tmp_path / "q.jsonl", simulated.questions(4, 5))

    def run(server, out="run", limit=None, overwrite=False, provider="openai", **settings):
        url = server.url if provider == "openai" else server.root
        model = ModelSettings(f"{provider}/test", base_url=url, **settings)
        arguments = (tmp_path / "q.jsonl", tmp_path / out, "blind", model, sb.RunSettings(limit))
        return sb.evaluate(*arguments, overwrite=overwrite)

    return run


@pytest.mark.parametrize("provider", PROVIDERS)
def test_another_server_gets_a_key_only_if_it_is_named(provider, monkeypatch):
    for name in SECRETS:
        monkeypatch.setenv(name, "private-0123456789")
    with ModelServer(reply(provider, "yes")) as server:
        connected(provider, server).ask(HELLO)
        connected(provider, server, api_key_env="GEMINI_API_KEY").ask(HELLO)
    assert ["private" in f"{r.path} {r.headers}" for r in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", False),
        ("https://api.openai.com@example.org/v1", False),
    ],
)
def test_the_usual_key_is_for_the_service_itself(url, is_sent, monkeypatch):
    monkeypatch.setenv("KEY", "private-0123456789")
    monkeypatch.setenv("URL", url)
    endpoint = find_endpoint(ModelSettings("openai/test"), "api.openai.com", "URL", "KEY")
    assert endpoint.key.startswith("private") == is_sent


@pytest.mark.parametrize(
    ("provider", "response", "cause"),
    [
        ("openai", chat(""), "is empty"),
        ("openai", chat(None, reasoning_content="It is B."), "only thinking"),
        ("openai", chat("<think>It is B."), "only thinking"),
        ("openai", chat(None, "tool_calls", tool_calls=[{"id": "1"}]), "only tool calls"),
        ("anthropic", claude(" "), "is empty"),
        ("anthropic", claude("Let me look.", "tool_use"), "tool_use"),
        *(
            ("google", gemini("It is", reason), reason)
            for reason in ("OTHER", "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "NO_IMAGE")
        ),
    ],
)
def test_what_is_no_answer_has_a_cause_and_is_asked_again(provider, response, cause, run, tmp_path):
    with ModelServer([response, reply(provider, "B")]) as server:
        settings = {"limit": 1, "provider": provider, "cache": tmp_path / "cache"}
        [failure] = run(server, **settings).failures
        assert cause in failure
        assert run(server, **settings).outcomes["ok"] == 1


@pytest.mark.parametrize("reason", ["LANGUAGE", "IMAGE_PROHIBITED_CONTENT", "ESCALATION"])
def test_geminis_other_refusals(reason):
    with ModelServer(gemini("", reason)) as server:
        assert connected("google", server).ask(HELLO).outcome == "refused"


def test_a_larger_max_tokens_asks_only_what_was_cut_off(run):
    with ModelServer([chat("Well", "length"), chat("Well", "length"), "B"]) as server:
        assert run(server, max_tokens=8).outcomes["truncated"] == 2
        assert run(server, max_tokens=8).outcomes["truncated"] == 2
        assert run(server, max_tokens=64).outcomes["ok"] == 20
        assert server.count == 22
        with pytest.raises(SceneBenchError, match="max_tokens 64, not 8"):
            run(server, max_tokens=8)


def served_by(checkpoint):
    response = chat(checkpoint)
    response.body["model"] = checkpoint
    return response


def test_replies_of_two_checkpoints_are_never_mixed(run, tmp_path):
    with ModelServer(served_by("A")) as server:
        run(server, limit=4, cache=tmp_path / "cache", concurrency=1)
        server.script = served_by("B")
        with pytest.raises(SceneBenchError, match="holds replies from A, but B now serves"):
            run(server)
        assert run(server, "again", cache=tmp_path / "cache", concurrency=1).is_complete
    for out, text in (("run", "A"), ("again", "B")):
        assert {reply.reply for reply in read_replies(tmp_path / out / "replies.jsonl")} == {text}


def test_a_cache_forgets_the_checkpoint_that_was_replaced(tmp_path):
    with ModelServer([served_by("A"), served_by("B")]) as server:
        model = connected("openai", server, cache=tmp_path)
        assert model.ask(HELLO).text == "A"
        with pytest.raises(SceneBenchError, match="has replied as A and as B"):
            model.ask(SHARED)
        assert connected("openai", server, cache=tmp_path).ask(HELLO).text == "B"


def test_the_temperature_that_was_sent_is_recorded(run, tmp_path):
    with ModelServer() as server:
        run(server, limit=1)
    recorded = json.loads((tmp_path / "run/run.json").read_text())["settings"]["temperature"]
    assert recorded == server.requests[0].body["temperature"] == 0


@pytest.mark.parametrize(
    ("message", "most"),
    [
        ("adaptive thinking is not supported on this model", 1),
        ("Too many images: at most 100 images are allowed", 1),
        ("Something that nobody has foreseen", 5),
    ],
)
def test_a_request_that_is_always_rejected_stops_the_run(message, most, run):
    with (
        ModelServer(fault("anthropic", 400, message)) as server,
        pytest.raises(SceneBenchError, match=message),
    ):
        run(server, provider="anthropic", concurrency=1)
    assert server.count == most


def test_a_few_rejected_questions_do_not(run):
    with ModelServer([fault("openai", 400, "Too long.")] * 4 + ["B"]) as server:
        assert run(server, concurrency=1).outcomes["ok"] == 16


def test_shared_frames_come_first_and_are_marked_for_caching(question_set, tmp_path):  # noqa: F811
    with ModelServer(claude("yes")) as server:
        model = ModelSettings("anthropic/test", base_url=server.root, image_side=32)
        summary = sb.evaluate(question_set, tmp_path, sb.AgentSettings("video", frames=3), model)
    marks = [["cache_control" in part for part in request.parts] for request in server.requests]
    assert sorted(mark.index(True) for mark in marks if any(mark)) == [2] * 7
    assert summary.cached_tokens == 6 * len(server.requests)


def test_each_service_reports_its_cached_tokens():
    ours, theirs = chat("yes"), gemini("yes")
    ours.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 7}
    theirs.body["usageMetadata"]["cachedContentTokenCount"] = 7
    for provider, response in (("openai", ours), ("google", theirs)):
        with ModelServer(response) as server:
            assert connected(provider, server).ask(SHARED).cached_tokens == 7


def test_gemini_takes_the_frames_as_a_clip(tmp_path):
    with ModelServer(gemini("yes")) as server:
        connected("google", server, native_video=True, media_resolution="high").ask(SHARED)
    body = server.requests[0].body
    clip, text = body["contents"][0]["parts"]
    assert body["generationConfig"]["mediaResolution"] == "MEDIA_RESOLUTION_HIGH"
    assert (clip["videoMetadata"]["fps"], text["text"]) == (1, "Far?")
    (tmp_path / "clip.mp4").write_bytes(base64.urlsafe_b64decode(clip["inlineData"]["data"]))
    greys = [frame.mean() for frame in read_frames(tmp_path / "clip.mp4", range(3))]
    assert greys == pytest.approx([40, 120, 200], abs=3)


@pytest.mark.parametrize(("options", "each"), [({}, 1120), ({"native_video": True}, 70)])
def test_a_dry_run_knows_what_gemini_charges(options, each):
    model, tours = ModelSettings("google/gemini-3-pro", **options), sb.TourSettings(frames=100)
    few, many = (
        answering(sb.AgentSettings("video", frames=n), model, tours, 1, 1).tokens for n in (1, 33)
    )
    assert many - few == 32 * each
