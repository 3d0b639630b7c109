"""Each page's examples are run in order, in a folder of stand-ins, with less work asked of them."""

import functools
import glob
import itertools
import re
import shutil
import urllib.request
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from threading import Thread

import pytest

from scenebench.api import ModelSettings
from scenebench.cli.main import scenebench
from scenebench.review.server import ReviewServer
from scenebench.synth import apartment
from scenebench.tours import write_plan
from tests.docs import stand_ins
from tests.docs.pages import PAGES, blocks, commands
from tests.model_server import ModelServer
from tests.remembered import remembered

OURS = ("scenebench", "render-trajectories")
LAUNCHERS = ("./run", "nohup", "srun", "accelerate")
OTHERS = ("python", "pip", "source", "ssh", "vllm", "hf", "$EDITOR", "install_peers.sh")
RUN_ELSEWHERE = (["./run", "tests"], ["./run", "render-trajectories"], ["scenebench", "demo"])
"""By CI itself, and by .ci/check-install."""

LESS_WORK = {
    "render-trajectories": f"--frames {stand_ins.FRAMES} --heights mid --size 320x240 --workers 1",
    "synth": "--rooms 1 --count 2",
    "label": f"--detector {stand_ins.__name__}:detect --views 8",
    "build": "--no-labels --tour.frames 12 --tour.size 160x120 --questions.types camera_turn",
    "questions": "--amount 0.1",
    "describe": "--views 1 --size 64",
    "eval": "--limit 2 --frames 2 --steps 1 --view-width 64 --max-tokens 4",
    "score": "--meteor stems",
    "report": "--meteor stems",
    "review": "--port 0",
    "run": "--executor local --workers 1",
    "suite q-spatial": "--views 4",
    "suite noregeo": "--tasks collinearity midpoint --problems 20",
    "train probe": "--image-side 42",
    "train geothinker": "--steps 1 --batch 1 --frames 2 --image-side 32",
}
ONLY_IF_GIVEN = ("--count", "--workers")
FEW_TYPES = ["existence", "relative_direction", "camera_turn"]  # the stand-ins have them all


@pytest.fixture(scope="module")
def server():
    with ModelServer("2", keep_requests=False) as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
def each_home_is_made_and_planned_once(memory):
    with pytest.MonkeyPatch.context() as patch:
        generate = functools.cache(apartment.generate_apartment)
        patch.setattr(apartment, "generate_apartment", generate)
        patch.setattr(write_plan, "plan_tours", remembered(write_plan.plan_tours, memory))
        yield


@pytest.fixture(scope="module")
def files(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("stand-ins")
    stand_ins.write_stand_ins(folder, ModelSettings("openai/test", base_url=server.url))
    return folder


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, files, server, tmp_path, monkeypatch):
    stand_ins.linked_copy(files, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: "hub")
    monkeypatch.setattr(ReviewServer, "run", _serve_the_page_once(ReviewServer.run))
    written = set()
    for language, text in blocks(page):
        if language == "python":
            _run_python(text)
        for words in commands(text) if language == "bash" else ():
            _run_command(words, server.url, written)


def _run_python(text):
    if named := re.match(r"# (\w+\.py)", text):
        Path(named[1]).write_text(text)
    exec(re.sub(r'hf/[\w./-]+(?=")', "hf/models/vlm", text), {})


def _run_command(words, url, written):
    if words in RUN_ELSEWHERE:
        return
    if words[0] in LAUNCHERS:
        words = words[next((n for n, word in enumerate(words) if word in OURS), 1) :]
    if words[0] not in OURS:
        assert Path(words[0]).name in OTHERS
        return
    arguments = list(itertools.takewhile(lambda word: word not in (">", "&"), words))
    arguments = _made_small(arguments[arguments[0] == "scenebench" :], url)

    # A stand-in gives way when the page makes the real thing.
    if "--out" in arguments and (out := arguments[arguments.index("--out") + 1]) not in written:
        written.add(out)
        shutil.rmtree(out, ignore_errors=True)
        Path(out).unlink(missing_ok=True)
    with redirect_stdout(StringIO()) as printed:
        assert scenebench(arguments) == 0, words
    if ">" in words:
        file = Path(words[words.index(">") + 1])
        file.unlink(missing_ok=True)
        file.write_text(printed.getvalue())


def _made_small(arguments, url):
    flags = {None: []}
    for word in arguments:
        if word.startswith("--"):
            flags[word] = []
        else:
            found = sorted(glob.glob(word)) if "*" in word else [_stand_in(word, url)]  # noqa: PTH207
            flags[next(reversed(flags))] += found
    command = flags[None]
    if command[0] == "run" and not {"--show", "--dry-run"} & flags.keys():
        command[1] = "small.yaml"  # the presets have tests of their own
    less = LESS_WORK.get(" ".join(command[:2])) or LESS_WORK.get(command[0], "")
    for flag, *values in (option.split() for option in re.split(r" (?=--)", less) if option):
        if flag in flags or flag not in ONLY_IF_GIVEN:
            flags[flag] = values
    if command[0] == "questions" and not {"--types", "--mix"} & flags.keys():
        flags["--types"] = FEW_TYPES
    flags.pop("--segmenter", None)
    if "--camera-path" in flags:
        del flags["--frames"]
    return [word for flag, values in flags.items() for word in (flag, *values) if word]


def _stand_in(word, url):
    if word.startswith("http://"):
        return url
    if word.startswith("hf/") and not Path(word[3:]).exists():
        return "hf/models/encoder" if re.search("dinov2|VGGT-1B", word) else "hf/models/vlm"
    return word


def _serve_the_page_once(run):
    def serve(server):
        thread = Thread(target=run, args=(server,))
        thread.start()
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(server.address()).read()
        finally:
            server.stop()
            thread.join()

    return serve
