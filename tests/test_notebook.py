"""The toolkit as a notebook uses it: strings for paths, functions for parts, results that print."""

import json
import urllib.request

import numpy as np
import pytest
from PIL import Image

import scenebench as sb

ASKED = [sb.Question(str(n), "number", "How far?", 2.0 + n, unit="m") for n in range(4)]


@pytest.fixture
def questions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sb.write_questions("q.jsonl", ASKED)
    return "q.jsonl"


class Says:
    def __init__(self, text):
        self.text, self.calls = text, 0

    def ask(self, messages):
        self.calls += 1
        return self.text


@pytest.mark.parametrize(
    ("agent", "model"),
    [
        ("blind", lambda messages: "2"),
        ("blind", Says("2")),
        ("prior", None),
        (lambda episode: 2, None),
    ],
)
def test_agents_and_models_are_names_functions_or_objects(questions, agent, model):
    run = sb.evaluate(questions, "run", agent, model)
    assert [reply.reply for reply in sb.read_replies("run/replies.jsonl")] == ["2"] * 4
    # Relative errors of 0, 1/3, 1/2 and 3/5 pass 10, 4, 1 and 0 of the ten thresholds.
    assert sb.score(run).metrics["mra"] == pytest.approx(15 / 40)
    assert "mra" in repr(sb.score("run")).lower() and sb.report(run, "r.html").path.is_file()


def test_the_same_object_resumes_and_another_is_refused(questions):
    sb.evaluate(questions, "run", "blind", model := Says("2"), sb.RunSettings(limit=2))
    sb.evaluate(questions, "run", "blind", model)
    assert model.calls == 4
    with pytest.raises(sb.OutputExistsError, match="a different model code"):
        sb.evaluate(questions, "run", "blind", Says("3"))
    sb.evaluate(questions, "other", "blind", lambda messages: "2")
    with pytest.raises(sb.OutputExistsError):
        sb.evaluate(questions, "other", "blind", lambda messages: "3")


def test_an_agent_that_asks_needs_a_model(questions):
    with pytest.raises(sb.SceneBenchError, match="Add --model"):
        sb.evaluate(questions, "run", lambda episode: episode.answer())
    with pytest.raises(sb.SceneBenchError, match="neither a name nor a function"):
        sb.evaluate(questions, "run", 3)


def test_replies_are_scored_in_memory():
    assert sb.score_reply(ASKED[0], "About 250 cm.") == 0.6  # an error of a quarter
    scores = sb.score_replies(ASKED, ["2", "3", "no idea", "5 m"])
    assert (scores.metrics["mra"], scores.counts["unreadable"]) == (0.75, 1)


def test_a_result_shows_text_as_text(questions):
    def failing(episode):
        raise ValueError("<script>")

    page = sb.evaluate(questions, "run", failing)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_the_review_page_is_served_in_the_background(questions):
    server = sb.review(questions, port=0)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"<html" in direct.open(server.address()).read()
    server.stop()


def test_a_format_of_ones_own_gets_splits_media_and_a_card(tmp_path):
    def lines(bundle):
        rows = [(item.prompt, item.answer, item.images, item.split) for item in bundle.items]
        (bundle.folder / "rows.json").write_text(json.dumps(rows))
        return "Read rows.json."

    Image.new("RGBA", (4, 4)).save(tmp_path / "clear.png")
    sb.write_questions(
        tmp_path / "q.jsonl",
        [sb.Question("a", "yes_no", "Red?", "no", image=tmp_path / "clear.png")],
    )
    out = sb.export(
        tmp_path / "q.jsonl", lines, str(tmp_path / "out"), sb.ExportSettings(test_share=1)
    )
    [(prompt, answer, [image], split)] = json.loads((out.folder / "rows.json").read_text())
    assert (prompt, answer, split, out.splits) == (
        "Red?\nAnswer with yes or no.",
        "no",
        "test",
        {"test": 1},
    )
    assert Image.open(out.folder / image).convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert "Read rows.json." in (out.folder / "README.md").read_text()


def test_pixels_and_points_are_inverses():
    cameras = sb.Cameras.from_fov(np.eye(4)[None], 200, 100, 90)
    pixels, depth = sb.project(cameras.projections, [(1, 0.5, 2), (0, 0, -1)])
    assert pixels[0, 0] == pytest.approx((150, 75)) and depth.tolist() == [[2, -1]]
    assert sb.unproject(cameras.projections[0], [(150, 75)], [2])[0] == pytest.approx((1, 0.5, 2))
    assert cameras.sees([(1, 0.5, 2), (0, 0, -1), (3, 0, 2)]).tolist() == [[True, False, False]]
