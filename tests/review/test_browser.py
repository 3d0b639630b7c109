"""The four jobs in real Chromium. Every rating here is simulated."""

import re
from contextlib import suppress

import pytest

from scenebench.agents.settings import AgentSettings
from scenebench.evaluation.evaluate import evaluate
from scenebench.evaluation.report.report import report
from scenebench.io.verdicts import reviewed_questions, verdicts_path
from scenebench.models.settings import ModelSettings
from scenebench.review.study_sample import StudyLog
from scenebench.scoring.score import score
from scenebench.scoring.settings import ScoreSettings
from scenebench.tours.folder import open_tour
from scenebench.tours.visibility import read_visibility
from tests.model_server import ModelServer
from tests.review.conftest import BOX, CHAIR, MARKUP, STOOL, rows_of

with suppress(ImportError):
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)

QUICK = ScoreSettings(meteor="stems")


def press(page, *keys):
    """Each key once the page has dealt with the one before, as a person would."""
    for key in keys:
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        page.keyboard.press(key)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def enter(page, text):
    page.keyboard.type(text)
    press(page, "Enter")


def expect_question(page, text):
    expect(page.locator(".asked")).to_contain_text(text)


def expect_no_markup(page):
    expect(page.locator("img[src=x], b:text-is('bold')")).to_have_count(0)


def test_verifying_by_keyboard(page, client, questions):
    page.goto(client.address)
    expect_question(page, "Is there a red chair?")
    expect(page.locator(".tree .marked")).to_contain_text("chair")
    expect(page.locator(f".map .mark[data-id={CHAIR}]")).to_be_visible()
    box = page.locator(f".overlay [data-id={CHAIR}] rect")
    expect(box).to_be_visible()
    frame = int(page.locator("video").evaluate("video => video.currentTime") * 24)
    rows = read_visibility(questions.parent / "tour/mid/visibility.parquet").to_pylist()
    seen = next(row for row in rows if (row["id"], row["frame"]) == (CHAIR, frame))
    assert [int(box.get_attribute(name)) for name in "xy"] == [seen["left"], seen["top"]]

    press(page, "a", "r")
    expect_question(page, "How far apart?")
    press(page, "u")
    expect_question(page, "How many stools?")
    press(page, "e", "Tab")
    enter(page, "a few")
    expect(page.get_by_role("alert")).to_contain_text("Write a plain number")
    press(page, "Control+a")
    enter(page, "2")
    expect_question(page, "How far apart?")
    press(page, "r")
    expect_question(page, f"Which {MARKUP}?")
    expect(page.locator(".answers .key")).to_contain_text(MARKUP)
    expect(page.locator(".tree .marked")).to_contain_text(MARKUP)
    press(page, "j")
    expect(page.locator(".reasoning")).to_contain_text(MARKUP)
    expect_no_markup(page)
    press(page, "j")
    expect(page.get_by_alt_text("The question's picture")).to_have_js_property("naturalWidth", 32)
    press(page, "j")
    expect(page.locator(".player")).to_be_hidden()
    expect(page.locator(".tally")).to_contain_text("3 of 7 reviewed")
    verified = {q.id: q.answer for q in reviewed_questions(questions, verified_only=True)}
    assert verified == {"is": "yes", "many": 2}

    press(page, "/")
    enter(page, "how")
    expect(page.locator(".queue li")).to_have_count(2)
    page.get_by_label("Status").select_option("rejected")
    expect(page.locator(".queue li")).to_have_text([re.compile("How far apart")])
    page.reload()
    expect(page.locator(".card .status")).to_have_text("Rejected")
    page.get_by_label("Source").select_option("a model")
    expect_question(page, "No question passes")


def test_a_verdict_that_was_not_saved_is_not_shown_as_saved(page, client, questions):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(client.address)
    page.route(re.compile("verify/decide"), lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("status")).to_contain_text("Not saved")
    expect_question(page, "Is there a red chair?")
    page.get_by_label("Your name").fill("second")
    press(page, "Enter")
    page.get_by_role("button", name="Reject").click()
    expect_question(page, "How many stools?")
    page.get_by_label("previous question").click()
    expect(page.locator(".card .status")).to_have_text("Rejected")
    saved = [(row["by"], row["verdict"]) for row in rows_of(verdicts_path(questions))]
    assert saved == [("second", "reject")]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_correcting_objects(page, client, questions):
    def nodes():
        return {node.id: node for node in open_tour(questions.parent / "tour").scene().nodes}

    page.goto(client.address)
    expect_question(page, "Is there a red chair?")
    press(page, "o", "e")
    enter(page, "bench")
    expect(page.get_by_role("status")).to_contain_text("2 questions are stale")

    corner, opposite = (page.locator(f"[data-corner='{n}']").bounding_box() for n in (2, 0))
    page.locator("[data-corner='2']").hover()
    page.mouse.down()
    page.mouse.move(*(2 * corner[axis] - opposite[axis] + corner["width"] / 2 for axis in "xy"))
    page.mouse.up()
    press(page, "Enter")
    assert nodes()[CHAIR].label == "bench"
    assert nodes()[CHAIR].box.size == pytest.approx([0.6, 0.6, 0.5], abs=0.03)

    press(page, "j", "d")
    assert STOOL not in nodes()
    press(page, "u", "r")
    enter(page, "0.45")
    assert nodes()[STOOL].box.size[0] == pytest.approx(0.45)
    press(page, "m", "b", "Enter")
    assert STOOL not in nodes()
    press(page, "n")
    enter(page, "vase")
    press(page, "c", "t")
    enter(page, "0.8")
    assert nodes()["1"].label == "vase" and nodes()["1"].box.size == pytest.approx([0.8] * 3)
    expect(page.get_by_role("button", name="Category is complete")).to_be_disabled()
    page.locator(".tree").get_by_role("button", name="box").click()
    page.get_by_label("Attributes").fill("color: blue")
    page.get_by_role("button", name="Save").click()
    press(page, "o")
    assert nodes()[BOX].attributes == {"color": "blue"}
    expect(page.locator(".card .status")).to_have_text("Stale")


def test_a_study_by_keyboard(page, client, questions):
    page.goto(f"{client.address}#study")
    expect(page.get_by_label("Clean items")).to_be_focused()
    press(page, "Enter")
    address = page.get_by_label("Address for guests").input_value()
    items = {item.question: item for item in StudyLog(questions).latest().items}

    page.goto(address)
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    enter(page, "simulated-1")
    expect(page.get_by_role("link")).to_have_text(["Study"])
    for _ in items:
        item = items[page.locator(".asked").text_content()]
        expect(page.locator(".proposed")).to_contain_text(item.answer)
        expect_no_markup(page)
        press(page, "3", "Backspace", "1" if item.control else "5", "4")
    expect(page.locator(".finished")).to_be_visible()

    page.goto(f"{client.address}#study?tab=results")
    expect(page.locator(".notices")).to_contain_text("Simulated")
    expect(page.locator("table").first.locator("tbody tr")).to_have_text(
        [re.compile("Clean100%65.00"), re.compile("Perturbed100%11.00")]
    )


def test_answering_by_keyboard_makes_a_run_and_sends_no_key(page, client, questions, tmp_path):
    received = []
    page.on("response", lambda response: "/api/" in response.url and received.append(response))
    page.goto(client.guest("answer", "").address)
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    enter(page, "../simulated")
    pressed = {"Is th": "y", "Which": "a", "Paral": "0"}
    typed = {"How m": "one", "How f": "270 cm", "Why?": "No reason.", "Where": "(0, 0)"}
    for _ in range(7):
        start = page.locator(".asked").text_content()[:5]
        expect_no_markup(page)
        if start == "How f":
            enter(page, "far")
            expect(page.get_by_role("status")).to_contain_text("cannot be read")
            press(page, "Control+a")
        press(page, pressed[start]) if start in pressed else enter(page, typed[start])
    expect(page.locator(".finished")).to_be_visible()
    sent = " ".join(response.text() for response in received)
    assert "How far apart?" in sent
    for secret in ("2.71", "secretword", "27.25", '"answer":', CHAIR, "Overview"):
        assert secret not in sent

    (run,) = (questions.parent / "runs").iterdir()
    scores = {row["id"]: row["score"] for row in score(run, QUICK).question_rows()}
    assert scores == {"is": 1, "many": 1, "far": 1, "pick": 0, "why": 0, "../up": 0, "blind": 0}
    overview = report([run], tmp_path / "report.html", QUICK).sections[0]
    assert "human · simulated" in [row.label for row in overview.tables[0].rows]


def test_replaying_and_comparing_runs(page, serve, questions, tmp_path):
    questions.write_text("".join(questions.read_text().splitlines(keepends=True)[:2]))
    actions = ["1", f"{MARKUP}\nAction: turn left 90", "Action: move forward 0.3", "yes"]
    for agent, script in (
        (AgentSettings("cov", frames=2, steps=2, view_width=96, backend="cpu"), actions),
        (AgentSettings("video", frames=3), "no"),
    ):
        with ModelServer(script) as server:
            model = ModelSettings("openai/test", base_url=server.url, concurrency=1)
            evaluate(questions, tmp_path / agent.agent, agent, model)
    page.goto(serve(tmp_path / "cov", tmp_path / "video").address)
    explorer, watcher = (page.locator(".episode").nth(n) for n in (0, 1))
    expect(explorer.get_by_label("score 1.00")).to_be_visible()
    expect(watcher.get_by_label("score 0.00")).to_be_visible()
    expect(watcher.locator(".thumbnails img")).to_have_count(3)

    cones = []
    for words in (MARKUP, "move forward 0.3"):
        press(page, "ArrowRight")
        expect(explorer).to_contain_text(words)
        expect_no_markup(page)
        turn = page.locator(".trail > g > .cone").get_attribute("transform")
        cones.append(float(turn.removeprefix("rotate(")[:-1]))
    assert (cones[0] - cones[1]) % 360 == pytest.approx(90, abs=0.2)
    expect(explorer.locator(".large")).to_have_js_property("naturalWidth", 96)
    press(page, "p")
    expect(watcher.get_by_text("Is there a red chair?")).to_be_visible()
    press(page, "j")
    expect_question(page, "How many stools?")
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("previous question").click()
    expect_question(page, "Is there a red chair?")
    page.get_by_label("Show").select_option("differing")
    expect(page.locator(".queue li")).to_have_text([re.compile("red chair")])
