"""What all providers share: the cache, the limit on calls, names, keys and plug-ins."""

import io
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from PIL import Image

from scenebench.cli.parsing import JudgeFlags, WriterFlags, parse_arguments
from scenebench.core.errors import SceneBenchError
from scenebench.models.interface import Message, encode
from scenebench.models.keys import find_endpoint
from scenebench.models.providers import MOST_FAILURES_IN_A_ROW, open_model
from scenebench.models.settings import ModelSettings
from tests.model_server import ModelServer, chat, error
from tests.models.services import HELLO, PICTURE, connected


def test_a_rerun_pays_nothing_and_a_changed_request_does(tmp_path):
    with ModelServer() as server, ModelServer() as another:
        first = connected("openai", server, cache=tmp_path).ask(HELLO)
        model = connected("openai", server, cache=tmp_path, concurrency=1)
        assert model.ask(HELLO) == replace(first, cached=True) and server.count == 1
        darker = encode(np.zeros((48, 64, 3), np.uint8))
        changed = [
            model.ask(HELLO, schema={"type": "object"}),
            model.ask([Message("user", ("Hello", PICTURE))]),
            model.ask([Message("user", ("Hello", darker))]),
            model.ask([Message("system", ("Hello",))]),
            connected("openai", server, cache=tmp_path, seed=1).ask(HELLO),
            connected("openai", another, cache=tmp_path).ask(HELLO),
        ]
    assert not any(completion.cached for completion in changed)


def test_failures_and_damaged_files_are_asked_again(tmp_path):
    with ModelServer([error(400), chat("ye", "length"), "yes"]) as server:
        model = connected("openai", server, cache=tmp_path)
        assert model.ask(HELLO).outcome == "failed" and not list(tmp_path.iterdir())
        assert [model.ask(HELLO).outcome for _ in range(2)] == ["truncated"] * 2
        next(tmp_path.rglob("*.json")).write_text("")
        assert model.ask(HELLO).text == "yes" and model.ask(HELLO).cached


def test_a_cache_that_cannot_be_written_loses_no_reply(tmp_path, caplog):
    (tmp_path / "file").touch()
    with ModelServer() as server:
        model = connected("openai", server, cache=tmp_path / "file")
        assert [model.ask(HELLO).text for _ in range(2)] == ["yes", "yes"]
    assert caplog.text.count("not being cached") == 1


def test_half_an_emoji_can_be_stored(tmp_path):
    with ModelServer("yes \ud83d") as server:
        assert connected("openai", server, cache=tmp_path).ask(HELLO).text == "yes ?"


def test_calls_fill_the_limit_and_never_pass_it():
    together = threading.Barrier(32, timeout=30)

    def echo(request):
        together.wait()
        return request.text

    with ModelServer(echo, delay_s=0.05) as server, ThreadPoolExecutor(64) as pool:
        model = connected("openai", server, concurrency=32, retries=0)
        texts = [str(number) for number in range(64)]
        replies = pool.map(lambda text: model.ask([Message("user", (text,))]).text, texts)
        assert list(replies) == texts and server.most_at_once == 32


def test_a_service_that_stays_down_stops_the_run():
    with ModelServer(["yes", error(401), error(503)]) as server:
        model = connected("openai", server, retries=0)
        outcomes = [model.ask(HELLO).outcome for _ in range(MOST_FAILURES_IN_A_ROW)]
        assert outcomes[0] == "ok" and set(outcomes[1:]) == {"failed"}
        with pytest.raises(SceneBenchError, match="in a row"):
            model.ask(HELLO)


def test_pictures_are_shrunk_but_not_enlarged():
    small = encode(np.zeros((8, 8, 3), np.uint8))
    with ModelServer() as server:
        connected("openai", server, image_side=32).ask([Message("user", (PICTURE, small))])
    shrunk, unchanged = server.requests[0].pictures
    assert Image.open(io.BytesIO(shrunk)).size == (32, 24) and unchanged == small.data


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "add --model"),
        ("gpt-5", "provider/name"),
        ("antropic/claude", "Did you mean anthropic/claude"),
        ("Qwen/Qwen3-VL-8B", "Did you mean hf/Qwen/Qwen3-VL-8B"),
        ("nowhere.py:Model", "no such file"),
        ("json:Nothing", "has no callable Nothing"),
    ],
)
def test_a_wrong_name_gets_a_remedy(name, message):
    with pytest.raises(SceneBenchError, match=message):
        open_model(ModelSettings(name))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "scenebench.models.anthropic_messages", False)
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(SceneBenchError, match=r"pip install 'scenebench\[api\]'"):
        open_model(ModelSettings("anthropic/claude"))


def test_mistakes_with_keys_do_not_repeat_them(monkeypatch):
    def complaint(**settings):
        with pytest.raises(SceneBenchError) as stop:
            find_endpoint(
                ModelSettings("openai/x", **settings), "openai.com", "OPENAI_URL", "OPENAI_KEY"
            )
        assert "hunter2" not in str(stop.value)
        return str(stop.value)

    assert "Set OPENAI_KEY" in complaint()
    assert "Set OPENAI_OTHER" in complaint(api_key_env="OPENAI_OTHER")
    assert "variable's name" in complaint(api_key_env="sk-hunter2")
    assert "web address" in complaint(base_url="me:hunter2@localhost:8000")
    monkeypatch.setenv("OPENAI_KEY", "hunter2\nmore")
    assert "no key has" in complaint()
    settings = ModelSettings("openai/x", base_url="http://me:hunter2@localhost")
    assert "hunter2" not in f"{settings} {settings.record()}"


def test_each_role_has_its_own_flags():
    @dataclass(frozen=True)
    class Command:
        seed: int = 0
        writer: WriterFlags = field(default_factory=ModelSettings)
        judge: JudgeFlags = field(default_factory=ModelSettings)

    line = "--seed 1 --model a/b --model-seed 2 --judge c/d --judge-base-url http://localhost/v1"
    args = parse_arguments(Command, "test", line.split())
    assert (args.seed, args.writer) == (1, ModelSettings("a/b", seed=2))
    assert pickle.loads(pickle.dumps(args.judge)) == ModelSettings("c/d", "http://localhost/v1")
    with pytest.raises(SceneBenchError, match="concurrency is 0"):
        parse_arguments(Command, "test", ["--judge-concurrency", "0"])


PLUGIN = """
class Parrot:
    def __init__(self, settings):
        self.troubles = [ConnectionError("not yet")]
        self.times = settings.max_tokens

    def ask(self, messages, schema=None):
        if self.troubles:
            raise self.troubles.pop()
        return messages[-1].text * self.times

class Broken:
    def ask(self, messages, schema=None):
        return 1 / 0
"""


def test_a_users_model_gets_retries_and_the_cache(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    settings = ModelSettings(f"{tmp_path}/mine.py:Parrot", max_tokens=2, cache=tmp_path / "cache")
    assert open_model(settings).ask(HELLO).text == "HelloHello"
    assert open_model(settings).ask(HELLO).cached
    (tmp_path / "mine.py").write_text(PLUGIN + "# edited")
    assert not open_model(settings).ask(HELLO).cached


def test_a_fault_in_a_users_package_is_located(tmp_path, monkeypatch):
    (tmp_path / "their_models.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SceneBenchError, match=r"ZeroDivisionError.*their_models.py, line 14"):
        open_model(ModelSettings("their_models:Broken")).ask(HELLO)
