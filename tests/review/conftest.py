import json
import os
import shutil
import threading
from contextlib import nullcontext
from importlib.util import find_spec

import pytest
from PIL import Image

from scenebench.core.questions import Question, ReasoningStep
from scenebench.io.questions import write_questions
from scenebench.qa_gen.generate import generate_questions
from scenebench.review import auditing
from scenebench.review.auditing import Auditor
from scenebench.review.server import ReviewServer
from scenebench.tours.visibility import read_visibility
from tests.agents.flats import CRATES, film_home
from tests.io.dataset_folders import edit_json
from tests.review.furnished import SETTINGS, tour_furnished
from tests.review.serving import Client, chromium, chromium_path

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
BOX, CHAIR, STOOL, FAR = CRATES
START_AUDIT = Auditor.start


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """Four things in one room, in a file whose up is -y and whose unit is half a metre."""
    folder = film_home(tmp_path_factory.mktemp("filmed")).parent
    scene = json.loads((folder / "scene" / "scene.json").read_text())
    for node, label in zip(scene["nodes"], ("box", "chair", "stool", MARKUP), strict=True):
        node |= {"label": label, "parent": "hall", "attributes": {"color": "red"}}
    scene["nodes"].append({"id": "hall", "level": "room", "label": "hall"})
    (folder / "scene" / "scene.json").write_text(json.dumps(scene))
    return folder


@pytest.fixture
def questions(filmed, tmp_path):
    """A set with every kind of answer, and with a video, a picture or neither."""
    folder = shutil.copytree(filmed, tmp_path / "мой набор")
    video = folder / "tour" / "mid" / "video.mp4"
    rows = read_visibility(video.with_name("visibility.parquet")).to_pylist()
    Image.new("RGB", (32, 32), "red").save(folder / "shot.png")

    def about(*ids):
        seen = {id: tuple(row["frame"] for row in rows if row["id"] == id) for id in ids}
        where = {"scene": "home", "tour": folder / "tour", "video": video}
        return where | {"objects": ids, "evidence": seen}

    steps = (ReasoningStep("Overview", MARKUP, ("hall",)),)
    asked = [
        Question("is", "yes_no", "Is there a red chair?", "yes", type="existence", **about(CHAIR)),
        Question("many", "number", "How many stools?", 1.0, needs_review=True, **about(STOOL)),
        Question("far", "number", "How far apart?", 2.71, unit="m", **about(BOX, CHAIR)),
        Question("pick", "choice", f"Which {MARKUP}?", "B", ("this", MARKUP), **about(FAR)),
        Question("why", "text", "Why?", "Because of secretword.", reasoning=steps, **about(BOX)),
        Question("../up", "point", "Where?", (-1.5, 27.25), image=folder / "shot.png"),
        Question("blind", "choice", "Parallel?", "A", ("always", "never"), source="a model"),
    ]
    write_questions(folder / "questions.jsonl", asked)
    return folder / "questions.jsonl"


@pytest.fixture
def serve(monkeypatch):
    """Starts a server in this process, without the audit, whose own process is costly."""
    monkeypatch.setattr(Auditor, "start", lambda self, first: None)
    running = {}

    def start(*paths, **where):
        server = ReviewServer(paths, **where)
        running[server] = threading.Thread(target=server.run, daemon=True)
        running[server].start()
        return Client(server.address())

    yield start
    for server, thread in running.items():
        server.stop()
        thread.join()


@pytest.fixture
def audited(serve, monkeypatch):
    """As `serve`, with the audit in a thread."""
    monkeypatch.setattr(Auditor, "start", START_AUDIT)
    monkeypatch.setattr(auditing, "worker", lambda: nullcontext(auditing.audit_tour))
    monkeypatch.setattr(auditing, "_IDLE_S", 0)
    return serve


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """Generated questions on two scenes, which are one home under two names."""
    folder = tmp_path_factory.mktemp("generated")
    tour_furnished(folder, "first")
    shutil.copytree(folder / "first", folder / "second")
    for file in ("scene/scene.json", "tour/tour.json"):
        edit_json(folder / "second" / file, lambda fields: fields.update(name="second"))
    generate_questions(tours_of(folder / "set.jsonl"), folder / "set.jsonl", SETTINGS)
    return folder


@pytest.fixture
def two_scenes(generated, tmp_path):
    return shutil.copytree(generated, tmp_path / "work") / "set.jsonl"


def tours_of(path):
    return [path.parent / name / "tour" for name in ("first", "second")]


@pytest.fixture(scope="module")  # while it is open, this thread can run no other event loop
def tab():
    if chromium_path() is None or not find_spec("playwright"):
        give_up = pytest.fail if os.environ.get("SCENEBENCH_REQUIRE_BROWSER") else pytest.skip
        give_up("these tests need Playwright, and Chromium on PATH")
    with chromium() as browser:
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page.on("dialog", lambda dialog: (faults.append(dialog.type), dialog.accept()))
        yield page, faults


@pytest.fixture
def page(tab):
    """It fails a test on any script error, broken policy, unsaved input or foreign request."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    yield page
    page.unroute_all()
    page.evaluate("localStorage.clear(), sessionStorage.clear()")  # a port may come up again
    page.goto("about:blank")
    assert not faults


@pytest.fixture
def client(serve, questions):
    return serve(questions)


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
