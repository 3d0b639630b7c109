import json
import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.jobs import local, ray
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import Stage, StageState, UnitRecord, status
from scenebench.models.interface import Message
from scenebench.models.providers import ModelPool
from scenebench.models.serving import ServedModel, ServerProcess
from tests.clusters import why_no_slurm
from tests.jobs.errands import SERVE, run, work

ROOT = Path(__file__).parents[2]
ERRANDS = (sys.executable, "-m", "tests.jobs.errands")


def calls(out, name):
    path = out / f"{name}.calls"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_bad_units_are_recorded_and_only_they_are_retried(tmp_path):
    names = ["a", "bad", "crash", "stumble", "bug", "z"]
    outcome = run(tmp_path, names, workers=2)
    assert outcome.done == ["a", "stumble", "z"]
    assert outcome.failed["bad"] == "It is bad. Mend it."
    assert "KeyError: 'oops' (errands.py" in outcome.failed["bug"]
    assert "worker died" in outcome.failed["crash"]
    assert [file.name for file in (tmp_path / "stumble").iterdir()] == ["result.txt"]
    assert StageState(tmp_path, "errands").read("a").facts == {
        "threads": "1",
        "cores": 1,
        "gpus": "",
    }
    [stage] = status(tmp_path)
    assert (stage.total, stage.done, stage.failed) == (6, 3, outcome.failed)

    (tmp_path / "z/result.txt").unlink()
    run(tmp_path, ["a", "bad", "z"])
    assert [len(calls(tmp_path, name)) for name in ("a", "bad", "z")] == [1, 4, 2]


def test_other_settings_are_refused_by_name_until_overwrite_is_given(tmp_path):
    run(tmp_path, ["bad"], Stage("errands", work, {"fov": 10}))  # finishes nothing
    run(tmp_path, ["a"], Stage("errands", work, {"fov": 80}))
    with pytest.raises(SceneBenchError, match="errands holds results with fov 80, not 60"):
        run(tmp_path, ["a"], Stage("errands", work, {"fov": 60}))
    run(tmp_path, ["a"], Stage("errands", work, {"fov": 60}), overwrite=True)
    assert len(calls(tmp_path, "a")) == 2
    assert "scenebench" in StageState(tmp_path, "errands").read_plan()["versions"]


def test_a_token_budget_holds_back_the_rest_and_counts_earlier_runs(tmp_path):
    names = [f"{number}-pay" for number in range(4)]
    assert run(tmp_path, names, token_budget=150).held == names[2:]
    assert run(tmp_path, names, token_budget=250).held == names[3:]
    assert status(tmp_path)[0].tokens == 300


def test_each_worker_has_a_gpu_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    environments = []
    monkeypatch.setattr(local, "feed", lambda *_, **given: environments.append(given))
    job = type("Job", (), {"wants_gpu": True})
    local.LocalExecutor(BatchSettings()).run(job, range(5), print)
    [given] = environments
    assert [given["environment"](slot) for slot in range(given["workers"])] == [
        {"CUDA_VISIBLE_DEVICES": device} for device in "46"
    ]
    with pytest.raises(SceneBenchError, match="shows 2"):
        local.LocalExecutor(BatchSettings(gpus=3))


def test_gsplat_is_tried_before_any_worker_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    with pytest.raises(SceneBenchError, match="cannot render with gsplat"):
        run(tmp_path, ["a"], Stage("errands", work, backend="cuda"))
    assert not calls(tmp_path, "a")


def test_a_killed_driver_takes_its_workers_and_their_servers_with_it(tmp_path):
    with subprocess.Popen([*ERRANDS, tmp_path, "local", "a", "ask-wait"], cwd=ROOT) as driver:
        try:
            eventually(lambda: (tmp_path / "server").exists() and (tmp_path / "server").read_text())
            url, [stage] = (tmp_path / "server").read_text(), status(tmp_path)
            assert is_listening(url)
            assert (stage.done, stage.running) == (1, {"ask-wait": socket.gethostname()})
        finally:
            driver.kill()
    eventually(lambda: has_ended(calls(tmp_path, "ask-wait")[0]) and not is_listening(url))
    os.utime(StageState(tmp_path, "errands").path("ask-wait"), (0, 0))
    assert list(status(tmp_path)[0].silent) == ["ask-wait"]


def test_an_entry_left_empty_by_a_power_cut_counts_as_absent(tmp_path):
    state = StageState(tmp_path, "errands")
    state.write(UnitRecord("a", "done"))
    state.path("a").write_text("")
    assert state.read("a") is None


def test_a_served_models_replies_are_found_again_without_its_server(tmp_path):
    model, question = ServedModel("openai/test", serve=SERVE), [Message("user", ("Well?",))]
    first = ModelPool(ServerProcess(tmp_path, slot=0))
    try:
        reply = first.open(model, default_cache=tmp_path / "cache").ask(question)
        url = first.server.ready(model).base_url
    finally:
        first.server.close()
    assert (reply.outcome, first.budget.used, is_listening(url)) == ("ok", 13, False)
    second, broken = (
        ModelPool(ServerProcess(tmp_path, 1)),
        ServedModel("openai/test", serve="#{port}"),
    )
    assert second.open(broken, default_cache=tmp_path / "cache").ask(question).text == reply.text
    assert second.budget.used == 0


@pytest.mark.parametrize(
    ("command", "cause"), [("exit 3 #{port}", "status 3"), ("exec sleep {port}", "did not answer")]
)
def test_a_server_that_does_not_come_up_is_explained_and_stopped(tmp_path, command, cause):
    before = set(psutil.Process().children())
    with pytest.raises(SceneBenchError, match=cause):
        ServerProcess(tmp_path).ready(ServedModel("openai/test", serve=command, serve_minutes=0.02))
    assert set(psutil.Process().children()) <= before


def on_cluster(cluster, executor, out, *names):
    command = [sys.executable, "-m", "tests.clusters", cluster, *ERRANDS, out, executor, *names]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.skipif(not find_spec("ray"), reason="needs the cluster extra")
def test_ray_starts_by_itself_and_replaces_a_dead_actor(tmp_path):
    outcome = on_cluster("local", "ray", tmp_path, "a", "stumble", "bad")
    assert (outcome["done"], list(outcome["failed"])) == (["a", "stumble"], ["bad"])


@pytest.mark.skipif(not find_spec("submitit"), reason="needs the cluster extra")
@pytest.mark.skipif(bool(why_no_slurm()), reason=str(why_no_slurm()))
def test_a_requeued_slurm_job_skips_what_it_did_and_serves_its_model_again(tmp_path):
    outcome = on_cluster("slurm", "slurm", tmp_path, "a", "ask-requeue", "stumble", "bad")
    assert (outcome["done"], list(outcome["failed"])) == (["a", "ask-requeue", "stumble"], ["bad"])
    assert [len(calls(tmp_path, name)) for name in ("a", "ask-requeue")] == [1, 2]
    logs = "".join(log.read_text() for log in (tmp_path / ".batch/logs").glob("*.out"))
    assert "Requeued job" in logs


def test_a_folder_whose_name_slurm_would_take_for_a_pattern(tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    monkeypatch.setattr("shutil.which", lambda program: program)
    with pytest.raises(SceneBenchError, match="Slurm reads the %"):
        run(tmp_path / "my%20scans", ["a"], executor="slurm")


def test_ray_hides_the_gpus_from_a_worker_that_gets_none(monkeypatch):
    monkeypatch.setattr(ray, "_nodes", lambda: [(8, 2)])
    environments = []
    monkeypatch.setattr(ray, "feed", lambda *_, **given: environments.append(given["environment"]))
    for gpus in (0, 1):
        job = type("Job", (), {"wants_gpu": True})
        ray.RayExecutor(BatchSettings(gpus=gpus), {}).run(job, [], print)
    assert [of(0).get("CUDA_VISIBLE_DEVICES") for of in environments] == ["", None]
