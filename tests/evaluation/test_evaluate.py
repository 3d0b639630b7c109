import json
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace
from unittest import mock

import pytest

from scenebench.agents import inputs, world
from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.evaluation.settings import RunSettings
from scenebench.evaluation.store import RunStore
from scenebench.io.questions import write_questions
from scenebench.io.runs import open_run
from scenebench.scoring.score import score
from tests.agents.flats import question, run
from tests.model_server import ModelServer, chat, error


def several(count, tour=None):
    return [question(tour, number) for number in range(count)]


def copy_of(tour, folder):
    shutil.copytree(tour.parent, folder)
    return folder / "tour"


def command(folder, *flags):
    return ["eval", str(folder / "questions.jsonl"), "--out", str(folder / "run"), *flags]


def test_a_failed_request_is_asked_again_and_nothing_else_is(tmp_path):
    odd = {"1?": error(500, "Out of memory."), "2?": chat("Well", "length")}

    def script(request):
        return next((reply for end, reply in odd.items() if end in request.text), "yes")

    summary, rows, _ = run(tmp_path, several(4), script, agent="blind")
    assert [row.get("outcome") for row in rows] == [None, "failed", "truncated", None]
    [(cause, ids)] = summary.failures.items()
    assert "Out of memory" in cause and ids == ["q/1"] and not score(tmp_path / "run").complete
    summary, rows, [request] = run(tmp_path, several(4), agent="blind")
    assert summary.is_complete and "1?" in request.text and rows[1]["reply"] == "yes"
    assert run(tmp_path, several(4), agent="blind")[1:] == (rows, [])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"frames": 5}, "frames 4, not 5"),
        ({"strategy": "cot"}, 'strategy "standard", not "cot"'),
        ({"agent": "blind"}, 'agent "video", not "blind"'),
        ({"model": {"model": "openai/other"}}, "openai/other"),
        ({"model": {"temperature": 1}}, "temperature 0.0, not 1"),
    ],
)
def test_resuming_with_other_settings_is_refused_by_name(change, named, tmp_path):
    run(tmp_path, several(2))
    with pytest.raises(SceneBenchError, match=named):
        run(tmp_path, several(2), pytest.fail, **change)
    assert run(tmp_path, several(2), "no", overwrite=True, **change)[1][0]["reply"] == "no"


def test_changed_inputs_are_refused_but_new_questions_and_keys_are_not(tour, tmp_path):
    tour = copy_of(tour, tmp_path / "home")
    first, second = several(2, tour)
    run(tmp_path, [first])
    assert len(run(tmp_path, [second, replace(first, answer="no")])[2]) == 1
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert list(record["inputs"]) == ["../home/tour/mid/video.mp4"] and record["versions"]["numpy"]
    with pytest.raises(SceneBenchError, match="q/0 was answered before its wording changed"):
        run(tmp_path, [replace(first, question="Why?")])
    (tmp_path / "answer_standard.txt").write_text("{question} Be brief.")
    with pytest.raises(SceneBenchError, match="a different prompt answer standard"):
        run(tmp_path, [first], prompts=tmp_path)
    shutil.copy(tour / "mid" / "video_ids.mp4", tour / "mid" / "video.mp4")
    with pytest.raises(SceneBenchError, match=r"video\.mp4 changed"):
        run(tmp_path, [first])


def test_a_start_that_finished_nothing_is_in_nobodys_way(tmp_path):
    with pytest.raises(SceneBenchError, match="openai/tset"):
        run(tmp_path, several(30), error(404, "No such model."), model={"model": "openai/tset"})
    assert run(tmp_path, several(30))[0].is_complete


def test_overwriting_leaves_a_users_own_files(tmp_path):
    (own := tmp_path / "run" / "pictures" / "01" / "sofa.jpg").parent.mkdir(parents=True)
    own.touch()
    run(tmp_path, several(1))
    assert run(tmp_path, several(1), overwrite=True)[2] and own.exists()


def test_a_bad_scene_is_recorded_and_the_rest_go_on(tour, tmp_path):
    broken = copy_of(tour, tmp_path / "broken")
    (broken / "mid" / "video.mp4").write_bytes(b"not a video")
    asked = [question(broken, 0), question(tour, 1), question(tmp_path / "gone", 2)]
    summary, rows, _ = run(tmp_path, asked)
    assert [row.get("outcome") for row in rows] == ["failed", None, "failed"]
    assert len(summary.failures) == 2
    shutil.copy(tour / "mid" / "video.mp4", broken / "mid")
    assert run(tmp_path, asked)[0].outcomes["ok"] == 2


def test_a_scene_is_loaded_once_and_each_picture_is_stored_once(tour, tmp_path):
    other = copy_of(tour, tmp_path / "other")
    asked = [question((tour, other)[number % 2], number) for number in range(6)]
    with (
        mock.patch.object(world, "World", wraps=world.World) as loading,
        mock.patch.object(inputs, "read_video_frames", wraps=inputs.read_video_frames) as decoding,
    ):
        _, rows, _ = run(tmp_path, asked, "1", agent="cov", steps=0)
    assert (loading.call_count, decoding.call_count) == (2, 2)
    assert [row["id"] for row in rows] == [one.id for one in asked]
    assert len(list((tmp_path / "run" / "pictures").glob("*/*"))) == 4 + 1 + 1


def test_as_many_questions_as_asked_for_are_in_flight(tmp_path):
    together = threading.Barrier(32, timeout=30)
    summary, _, _ = run(
        tmp_path, several(96), lambda _: str(together.wait()), model={"concurrency": 32}
    )
    assert summary.is_complete


def test_a_token_budget_stops_cleanly_and_counts_across_reruns(tmp_path):
    def within(budget):
        return run(tmp_path, several(9), model={"concurrency": 1}, how=RunSettings(None, budget))

    summary, rows, _ = within(30)  # each call is 13 tokens
    assert (len(rows), summary.outcomes["unasked"], summary.is_complete) == (3, 6, False)
    assert not within(30)[2]
    assert len(within(1000)[2]) == 6


def test_a_limited_run_is_complete_and_can_be_extended(tmp_path):
    run(tmp_path, several(10), how=RunSettings(limit=2))
    assert open_run(tmp_path / "run").question_ids_asked == {"q/0", "q/3"}
    assert score(tmp_path / "run").complete
    assert len(run(tmp_path, several(10))[2]) == 8
    assert open_run(tmp_path / "run").question_ids_asked is None


def test_killing_a_run_and_rerunning_gives_the_unbroken_result(tour, tmp_path):
    write_questions(tmp_path / "questions.jsonl", several(8, tour))
    stops = [(2, signal.SIGKILL), (9, signal.SIGINT), (8, signal.SIGKILL)]
    alarm = {"after": -1}

    def script(request):
        alarm["after"] -= 1
        if alarm["after"] == 0:
            process.send_signal(alarm["signal"])
        return f"Action: turn left {sum(request.data) % 90}"

    def rooms(requests):
        return Counter(f"q/{r.text.partition('in room ')[2][0]}" for r in requests)

    with ModelServer(script) as server:
        flags = ["--agent", "cov", "--model", "openai/test", "--base-url", server.url]
        flags += ["--frames", "2", "--steps", "2", "--view-width", "64", "--concurrency", "3"]
        arguments = command(tmp_path, *flags, "--backend", "cpu")
        assert scenebench(arguments) == 0
        (tmp_path / "run").rename(tmp_path / "unbroken")
        # A shell's background job, as these tests may be, inherits an ignored SIGINT.
        program = (
            "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
            "from scenebench.cli.main import scenebench; sys.exit(scenebench())"
        )
        store = RunStore(tmp_path / "run")
        for alarm["after"], alarm["signal"] in stops:
            finished = {one.id for one in several(8) if store.finished(one.id)}
            server.requests.clear()
            process = subprocess.Popen([sys.executable, "-c", program, *arguments])
            assert process.wait(120) in (-signal.SIGKILL, 130)
            assert not finished & rooms(server.requests).keys()
        finished = {one.id for one in several(8) if store.finished(one.id)}
        server.requests.clear()
        assert scenebench(arguments) == 0
        assert 0 < len(finished) < 8 and not finished & rooms(server.requests).keys()
    for name in ("replies.jsonl", "run.json"):
        assert (tmp_path / "run" / name).read_text() == (tmp_path / "unbroken" / name).read_text()


def test_the_exit_status_and_summary_say_what_failed(tmp_path, capsys):
    write_questions(tmp_path / "questions.jsonl", several(3))
    with ModelServer(["yes", error(500, "Overloaded."), "yes"]) as server:
        flags = ["--model", "openai/test", "--base-url", server.url, "--retries", "0", "--json"]
        assert scenebench(command(tmp_path, *flags, "--executor", "local")) == 1
        printed = capsys.readouterr()
        assert json.loads(printed.out)["outcomes"]["failed"] == 1 and "Overloaded" in printed.err
        assert scenebench(command(tmp_path, *flags)) == 0


def misnamed(task):
    return "yes"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--agent surveyer", "Use surveyor"),
        ("--agent blind", "add --model"),
        ("--agent prior --model openai/x", "Leave out --model"),
        ("--agent blind --ids", "Leave out --ids"),
        ("--agent video-cot --strategy json", "use --agent video"),
        ("--frames 0", "--frames cannot be 0"),
        ("--agent cov", 'no "tour"'),
        ("--agent video", "gone.png cannot be read"),
        (f"--agent {__name__}:misnamed", "An agent is a function of episode"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(flags, words, tmp_path, capsys):
    write_questions(tmp_path / "questions.jsonl", [question(image=tmp_path / "gone.png")])
    assert scenebench(command(tmp_path, *flags.split())) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert words in line and not (tmp_path / "run").exists()


@pytest.mark.parametrize("flags", [(), ("--workers", "1")])
def test_a_token_budget_means_the_same_with_and_without_workers(tmp_path, flags):
    write_questions(tmp_path / "q.jsonl", several(8))
    with ModelServer() as server:
        command = [
            "eval",
            str(tmp_path / "q.jsonl"),
            "--out",
            str(tmp_path / "run"),
            "--agent",
            "blind",
        ]
        command += ["--model", "openai/test", "--base-url", server.url, "--concurrency", "1"]
        assert scenebench([*command, "--token-budget", "20"]) == 1
        assert server.count == 2  # of 13 tokens each
        assert scenebench([*command, "--token-budget", "50", *flags]) == 1
        assert server.count == 4
