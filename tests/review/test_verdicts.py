import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPException
from itertools import count
from pathlib import Path

import pytest

from scenebench.agents.settings import AgentSettings
from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.evaluation.evaluate import evaluate
from scenebench.evaluation.settings import RunSettings
from scenebench.export.export import export
from scenebench.export.settings import ExportSettings
from scenebench.io.journal import Journal
from scenebench.io.questions import read_questions, write_questions
from scenebench.io.verdicts import Verdict, Verdicts, reviewed_questions, verdicts_path
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.audit.report import audit
from scenebench.review import catalogue
from scenebench.scoring.score import score
from scenebench.scoring.settings import ScoreSettings
from tests.model_server import ModelServer
from tests.review.conftest import rows_of
from tests.review.serving import Client, Refused, review_command

SAMPLES = Path(__file__).parents[1] / "samples" / "1" / "review"
QUICK = ScoreSettings(meteor="stems")


def reviewed(path, **how):
    return {question.id: question for question in reviewed_questions(path, **how)}


def test_the_first_version_of_the_logs_still_opens():
    left_out = {}
    kept = reviewed(SAMPLES / "questions.jsonl", left_out=left_out)
    assert left_out == {"sofa": "rejected", "lamp": "stale"}
    assert {id: (q.answer, q.extra.get("verified")) for id, q in kept.items()} == {
        "chairs": (4.0, True),
        "rug": ("no", None),
    }


def test_verdicts_are_signed_and_undone_by_entries_of_their_own(client, questions):
    before, other = questions.read_bytes(), Client(client.address, "second")
    client.decide("many", "accept")
    client.decide("far", "edit", answer=3)
    other.decide("is", "reject")
    other.decide("far", "accept")
    assert list(reviewed(questions, verified_only=True)) == ["many", "far"]
    assert reviewed(questions)["far"].answer == 3 and "is" not in reviewed(questions)
    assert not reviewed(questions)["many"].needs_review

    assert [other.post("verify/undo")["id"] for _ in range(2)] == ["far", "is"]
    assert client.post("verify/undo") == {"id": "far", "verdict": "edit", "stands": None}
    with pytest.raises(Refused, match="second has no verdict to undo"):
        other.post("verify/undo")
    assert reviewed(questions)["far"].answer == 2.71 and len(reviewed(questions)) == 7
    rows = rows_of(verdicts_path(questions))
    assert [row["by"] for row in rows] == ["tester"] * 2 + ["second"] * 4 + ["tester"]
    assert all(row["at"].endswith("+00:00") for row in rows) and questions.read_bytes() == before


def test_no_verdict_overrules_an_edit_or_a_rejection_that_was_not_seen(client, questions):
    other, shown = (
        Client(client.address, "second"),
        {id: client.question(id) for id in ("far", "is", "many")},
    )
    other.decide("far", "edit", answer=9)
    other.decide("is", "reject")
    other.decide("many", "accept")
    for id, verdict in (("far", "accept"), ("far", "reject"), ("is", "accept")):
        with pytest.raises(Refused, match=r"409 .*second has just"):
            client.decide(id, verdict, shown[id])
    assert reviewed(questions)["far"].answer == 9 and "is" not in reviewed(questions)
    assert client.decide("many", "reject", shown["many"])["overruled"]["by"] == "second"


def test_an_edit_outlasts_notes_by_hand_and_in_a_renamed_set(client, serve, questions):
    client.decide("far", "edit", answer=9)
    with verdicts_path(questions).open("a") as log:
        log.write('{"id": "far", "verdict": "accept", "note": "Measured."}\n')
    assert reviewed(questions)["far"].answer == 9
    client.decide("pick", "edit", answer="A")
    renamed = serve(path := questions.rename(questions.with_name("renamed.jsonl")))
    renamed.decide("pick", "accept")
    assert reviewed(path)["pick"].answer == "A"
    assert [Client(renamed.address, "TESTER").post("verify/undo")["id"] for _ in "12"] == [
        "pick"
    ] * 2
    assert reviewed(path)["pick"].answer == "B"


def test_a_verdict_follows_the_content_and_not_the_id_or_the_folder(client, questions, tmp_path):
    client.decide("is", "reject")
    client.decide("far", "reject")
    moved = shutil.copytree(questions.parent, tmp_path / "moved") / questions.name
    assert len(reviewed(moved)) == 5

    shown, written = client.question("far"), read_questions(questions)
    write_questions(questions, [replace(q, answer=4.0) if q.id == "far" else q for q in written])
    assert "far" in reviewed(questions) and "is" not in reviewed(questions)
    assert client.question("far")["status"] == "unreviewed"
    with pytest.raises(Refused, match="written again"):
        client.decide("far", "accept", shown)


def test_export_eval_score_and_audit_see_the_same_set(client, questions, tmp_path):
    def ask(out, **how):
        with ModelServer("yes") as server:
            model = ModelSettings("openai/test", base_url=server.url)
            evaluate(questions, tmp_path / out, AgentSettings("blind"), model, RunSettings(**how))
        return len(server.requests)

    def scores(out, settings=QUICK):
        found = score(tmp_path / out, settings)
        return {row["id"]: (row["score"], row["status"]) for row in found.question_rows()}

    def exported(name, **how):
        export(questions, "csv", tmp_path / name, ExportSettings(**how))
        return {q.id: q for q in read_questions(tmp_path / name / "questions.csv")}

    assert ask("run") == 7 and scores("run")["is"] == (1, "read")
    assert "many" not in exported("before")
    client.decide("is", "edit", answer="no")
    client.decide("many", "accept")
    client.decide("far", "edit", question="How far apart are they?")
    client.decide("pick", "reject")

    after = scores("run")
    assert after["is"] == (0, "read") and after["far"] == (0, "missing")
    assert not any("no question asked" in text for text in score(tmp_path / "run", QUICK).warnings)
    assert ask("run") == 1 and scores("run")["far"] == (0, "unreadable")
    assert list(after) == list(exported("all")) == list(audit(questions).findings)
    assert list(after) == ["is", "many", "far", "why", "../up", "blind"]

    verified = exported("verified", verified_only=True)
    assert list(verified) == ["is", "many", "far"] and verified["is"].answer == "no"
    assert list(reviewed(tmp_path / "verified" / "questions.csv", verified_only=True)) == [
        *verified
    ]
    assert ask("few", verified_only=True) == 3 and list(scores("few")) == list(verified)
    assert list(scores("run", replace(QUICK, verified_only=True))) == list(verified)


def test_verified_only_with_nothing_verified_says_so(questions, tmp_path, capsys):
    for command in (["eval", "--agent", "random"], ["export", "--format", "csv"]):
        flags = [str(questions), "--out", str(tmp_path / "out"), "--verified-only"]
        assert scenebench([*command, *flags]) == 2
        assert "7 not verified" in capsys.readouterr().err


def test_a_line_that_was_cut_anywhere_loses_nothing_else(tmp_path):
    path = tmp_path / "log.jsonl"
    first = Journal(path, Verdict).append("tester", {"undo": "x"})
    whole = path.read_bytes()
    Journal(path, Verdict).append(
        "Проверка", {"changes": {"answer": -1.5, "unit": None}, "undo": "\1"}
    )
    line = path.read_bytes().removeprefix(whole)
    for cut in range(len(line) - 1):
        path.write_bytes(whole + line[:cut])
        reader = Journal(path, Verdict)
        assert [entry.entry for entry in reader.read()] == [first]
        last = Journal(path, Verdict).append("tester", {"undo": "x"})
        assert [entry.entry for entry in reader.read()] == [last]


def test_a_log_may_be_written_by_hand_but_a_fault_is_not_passed_over(questions, caplog):
    log = verdicts_path(questions)
    log.write_bytes(b'\xef\xbb\xbf{"id": "is", "Verdict": "Reject"}\r\n\r\n')
    assert "is" not in reviewed(questions)
    log.write_text('{"id": "iss", "verdict": "reject"}')
    assert len(reviewed(questions)) == 7 and "has no question 'iss'" in caplog.text
    for line, message in (
        ('{"id": "is", "verdict": "maybe"}', "line 1.*Use one of accept"),
        ('{"id": "is" "verdict": "reject"}', "line 1 is not one JSON object"),
        ('{"id": "is", "verdict": "edit", "changes": {"answer": 7}}', "line 1.*yes_no"),
        ('{"format": "scenebench.verdict/2"}', "upgrade"),
    ):
        log.write_text(line + "\n")
        with pytest.raises(SceneBenchError, match=message):
            reviewed(questions)


def test_a_verdict_is_acknowledged_only_once_it_is_on_the_disk(client, questions, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(Refused, match=r"cannot be written \(No space"):
        client.decide("is", "accept")


def test_two_servers_of_which_one_is_killed_lose_no_acknowledged_verdict(client, questions):
    shown = {name: client.question("is")[name] for name in ("id", "digest")}
    acknowledged, under_way = [], threading.Event()

    def review(address, by, numbers):
        try:
            for number in numbers:
                Client(address, by).post(
                    "verify/decide", verdict="accept", note=str(number), **shown
                )
                acknowledged.append((by, str(number)))
                if by == "doomed" and number == 20:
                    under_way.set()
        except (OSError, HTTPException):
            assert by.startswith("doomed")

    with review_command(questions) as (process, address), ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(review, address, by, count()) for by in ("doomed", "doomed too")]
        jobs += [pool.submit(review, client.address, by, range(60)) for by in ("third", "fourth")]
        under_way.wait(60)
        process.kill()
        assert [job.result() for job in jobs] and under_way.is_set()
    client.decide("is", "reject")
    history = Verdicts(questions).history(read_questions(questions)[0])
    assert set(acknowledged) <= {(entry.by, entry.note) for entry in history}
    assert len(acknowledged) > 140 and len(client.question("is")["history"]) == len(history)


def test_a_large_set_is_reviewed_while_it_is_read(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "_READ_AT_ONCE", 5)
    may_go_on, read = threading.Event(), catalogue.iter_questions

    def slowly(path):
        for number, question in enumerate(read(path)):
            assert number < 5 or may_go_on.wait(60)
            yield question

    monkeypatch.setattr(catalogue, "iter_questions", slowly)
    path = tmp_path / "questions.jsonl"
    write_questions(path, [Question(f"q{n}", "yes_no", "Is it?", "no") for n in range(40)])
    verdicts_path(path).write_text('{"id": "q39", "verdict": "reject"}')
    client = serve(path)
    client.decide("q1", "accept")
    assert [client.get("verify/view")[name] for name in ("isReading", "listed")] == [True, 5]
    may_go_on.set()
    assert client.question("q39")["status"] == "rejected"
    assert client.get("verify/view", status="unreviewed")["listed"] == 38

    path.write_text(path.read_text() + '{"id": "last"}\n')
    with pytest.raises(Refused, match="line 41"):
        client.get("verify/filters")
