"""One writer at a time, and --overwrite replaces only what SceneBench wrote."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import scenebench as sb
from scenebench.core.errors import ForeignFileError, SceneBenchError
from scenebench.core.outputs import sole_writer
from scenebench.io.questions import read_replies, write_questions
from tests.evaluation import simulated
from tests.export.conftest import question_set  # noqa: F401
from tests.jobs import errands


@pytest.fixture
def questions(tmp_path):
    write_questions(tmp_path / "q.jsonl", simulated.questions(2, 5))
    return tmp_path / "q.jsonl"


def test_a_second_run_into_one_folder_is_refused(questions, tmp_path):
    started, go = threading.Event(), threading.Event()

    def slow(messages):
        started.set()
        go.wait(30)
        return "A"

    with ThreadPoolExecutor() as pool:
        first = pool.submit(sb.evaluate, questions, tmp_path / "run", "blind", slow)
        started.wait(30)
        with pytest.raises(SceneBenchError, match="another command is writing here"):
            sb.evaluate(questions, tmp_path / "run", "blind", lambda messages: "B", overwrite=True)
        go.set()
        assert first.result().is_complete
    assert {reply.reply for reply in read_replies(tmp_path / "run/replies.jsonl")} == {"A"}
    assert not list((tmp_path / "run").glob(".*"))


def test_every_command_that_writes_takes_the_lock(questions, tmp_path):
    out = tmp_path / "out"
    commands = [
        lambda: sb.synth(out),
        lambda: sb.render_trajectories("scene", out),
        lambda: sb.render("scene", "cameras", out),
        lambda: sb.label("scene", out),
        lambda: sb.describe("scene", "model", out),
        lambda: sb.export(questions, "csv", out),
        lambda: sb.noregeo(out),
        lambda: sb.generate_questions("tour", out / "q.html"),
        lambda: sb.report("run", out / "q.html"),
        lambda: errands.run(out, ["a"]),
    ]
    with (
        sole_writer(out),
        sole_writer(out / "q.html", is_file=True),
        sole_writer(out / ".batch/errands", is_file=True),
    ):
        for command in commands:
            with pytest.raises(SceneBenchError, match="another command is writing here"):
                command()
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("README.md", lambda q, out: sb.export(q, "csv", out, overwrite=True)),
        ("questions.csv", lambda q, out: sb.export(q, "csv", out, overwrite=True)),
        ("replies.jsonl", lambda q, out: sb.evaluate(q, out, "prior", overwrite=True)),
        ("scene.ply", lambda q, out: sb.synth(out, rooms=1, overwrite=True)),
        *(
            (name, lambda q, out: sb.report(q.parent / "run", out / "r.html", overwrite=True))
            for name in ("r.tex", "r.md", "r.html")
        ),
    ],
)
def test_overwrite_spares_a_users_own_file(name, command, questions, tmp_path):
    sb.evaluate(questions, tmp_path / "run", "prior")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("Months of work.")
    with pytest.raises(ForeignFileError, match=name):
        command(questions, tmp_path / "out")
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["Months of work."]


def test_overwrite_replaces_a_report_of_ours(questions, tmp_path):
    for agent in ("prior", "random"):
        sb.report(
            sb.evaluate(questions, tmp_path / agent, agent), tmp_path / "r.html", overwrite=True
        )
    assert "random" in (tmp_path / "r.tex").read_text()


def test_an_edited_card_is_not_replaced(questions, tmp_path):
    sb.export(questions, "csv", tmp_path / "out")
    sb.export(questions, "hf", tmp_path / "out", overwrite=True)
    (tmp_path / "out/README.md").write_text("Our own words.")
    with pytest.raises(ForeignFileError, match=r"README.md"):
        sb.export(questions, "csv", tmp_path / "out", overwrite=True)


@pytest.mark.parametrize("moved", [[], ["frames"]])
def test_a_killed_export_leaves_nothing_of_an_excluded_scene(moved, question_set, tmp_path):  # noqa: F811
    out, staged = tmp_path / "out", tmp_path / "out/.partial-killed"
    sb.export(question_set, "llava", staged, sb.ExportSettings(frames=2, as_pictures=True))
    for name in moved:
        shutil.move(staged / name, out / name)
    assert list(out.rglob("*.jpg"))
    sb.export(question_set, "llava", out, sb.ExportSettings(frames=2, exclude_scenes=["flat-7"]))
    assert not list(out.rglob("*.jpg")) and not staged.exists()
