import json
from dataclasses import replace

import pytest

from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question, Reply
from scenebench.io.questions import write_questions, write_replies
from scenebench.models.settings import ModelSettings
from scenebench.scoring.judge import model_family, read_mark
from scenebench.scoring.metrics import mean_relative_accuracy
from scenebench.scoring.protocols import PROTOCOLS, ScoringProtocol
from scenebench.scoring.score import score
from scenebench.scoring.settings import ScoreSettings
from tests.evaluation.simulated import write_run
from tests.model_server import ModelServer

STEMS = ScoreSettings(meteor="stems")


def run_of(folder, kind, pairs, run=None, **fields):
    """A run with one question for each key and reply."""
    asked = [Question(str(n), kind, "?", key, **fields) for n, (key, _) in enumerate(pairs)]
    write_questions(folder / "q.jsonl", asked)
    replies = [
        replace(reply, id=str(n)) if isinstance(reply, Reply) else Reply(str(n), reply)
        for n, (_, reply) in enumerate(pairs)
        if reply is not None
    ]
    return write_run(folder, folder / "q.jsonl", replies[::-1], **(run or {}))


@pytest.mark.parametrize(
    ("key", "number", "expected"),
    [
        *[(5, 4, 0.6), (5, 6, 0.6), (20, 11, 0.1), (10, 9, 0.9), (4, 3, 0.6), (2, 3, 0.1)],
        *[(20, 19, 1), (5, 11, 0), (0, 0, 1), (0, 1, 0), (-4, -3, 0.6)],
    ],
)
def test_mra_at_the_boundaries_of_vsi_bench(key, number, expected):
    assert mean_relative_accuracy(number, key) == expected


def test_always_two_on_vsi_benchs_counts(samples, tmp_path):
    rows = json.loads((samples / "scoring" / "vsibench_scannetpp" / "questions.json").read_text())
    keys = [r["solution"][8:-9] for r in rows if r["original_question_type"] == "object_counting"]
    run = run_of(tmp_path, "number", [(float(key), "2") for key in keys])
    assert score(run).metrics["mra"] == pytest.approx(0.5324, abs=5e-5)


def test_yes_no_metrics_count_an_unreadable_reply_as_wrong(tmp_path):
    pairs = [("yes", "yes")] * 3 + [("yes", "no"), ("yes", "?"), ("no", "yes"), ("no", "no")]
    scores = score(run_of(tmp_path, "yes_no", [*pairs, ("no", "?")]))
    expected = {"accuracy": 4 / 8, "precision": 3 / 4, "recall": 3 / 5, "f1": 2 / 3}
    assert scores.metrics == pytest.approx(expected)
    assert (scores.counts["unreadable"], scores.complete) == (2, True)


def test_both_deltas_include_their_boundary(tmp_path):
    replies = ["0.5 m", "2 m", "80 cm", "125", "49", "0", "-100", "far"]
    metrics = score(run_of(tmp_path, "number", [(100.0, r) for r in replies], unit="cm")).metrics
    assert (metrics["delta_2"], metrics["delta_1.25"]) == (4 / 8, 2 / 8)


def test_the_point_tolerance_is_a_setting(tmp_path):
    run = run_of(tmp_path, "point", [((1.0, 2.0), "(1.3, 2.4)"), ((1.0, 2.0), "(1, 2, 0)")])
    assert score(run).metrics == {"point_accuracy": 0}
    assert score(run, ScoreSettings(point_tolerance=0.5)).metrics == {"point_accuracy": 0.5}


def test_failed_and_missing_replies_leave_a_run_incomplete(tmp_path):
    replies = ["A", Reply("", "", "failed", "503"), None, Reply("", "A", "truncated")]
    scores = score(run_of(tmp_path, "choice", [("A", reply) for reply in replies]))
    statuses = [row["status"] for row in scores.question_rows()]
    assert statuses == ["read", "failed", "missing", "truncated"]
    assert (scores.metrics, scores.complete) == ({"accuracy": 0.25}, False)
    assert "incomplete" in scores.warnings[0]


def test_only_the_questions_asked_are_scored(tmp_path):
    run = run_of(tmp_path, "choice", [("A", "A"), ("B", None)], {"question_ids_asked": ["0"]})
    assert (score(run).metrics, score(run).complete) == ({"accuracy": 1}, True)
    write_replies(run / "replies.jsonl", [Reply("other", "A")])
    with pytest.raises(SceneBenchError, match="none of its ids"):
        score(run)


def test_texts_are_compared_by_their_final_answer(tmp_path):
    run = run_of(tmp_path, "text", [(("An office.", "A study."), "I see a desk.\nAnswer: a study")])
    assert score(run, STEMS).metrics["rouge_l"] == 1
    assert score(run, replace(STEMS, whole_reply=True)).metrics["rouge_l"] < 0.7
    assert "stem" in score(run, STEMS).method["meteor"]


def test_questions_may_name_a_protocol(tmp_path, monkeypatch):
    strict = ScoringProtocol(
        read=lambda question, reply, settings: reply.reply,
        total=lambda score_table: {"percent": 100 * score_table.metrics()["accuracy"]},
    )
    monkeypatch.setitem(PROTOCOLS, "strict", strict)
    run = run_of(tmp_path, "choice", [("A", "A"), ("A", "(A)")], extra={"protocol": "strict"})
    assert score(run).metrics == {"percent": 50}
    assert score(run, ScoreSettings(protocol="scenebench")).metrics == {"accuracy": 1}


def test_the_judges_marks_are_kept_until_an_answer_changes(tmp_path):
    pairs = [("An office.", reply) for reply in ("good", "poor", "odd", "")]
    run = run_of(tmp_path, "text", pairs, {"model": "hf/Qwen/Qwen3-VL"}, source="google/gemini-3")
    verdicts = {'"good"': {"mark": 5}, '"poor"': "Mark: 2", '"odd"': "Hard to say."}
    with ModelServer(lambda r: next(v for k, v in verdicts.items() if k in r.text)) as server:
        judge = ModelSettings("openai/Qwen/Qwen3-32B", base_url=server.url)
        scores = score(run, STEMS, judge=judge)
        score(run, STEMS, judge=judge)
        assert server.count == 3
    assert scores.metrics["judge"] == score(run, STEMS).metrics["judge"] == pytest.approx(8 / 3)
    assert [row["score"] for row in scores.question_rows()][:2] == [1, 0.25]
    unmarked, kinship = scores.warnings[:2]
    assert "1 of 4" in unmarked
    assert "which answered" in kinship
    run_of(tmp_path, "text", [("An office.", "changed"), *pairs[1:]])
    assert score(run, STEMS).metrics["judge"] == 1.5


def test_marks_and_families():
    replies = ["4", "<think>2?</think> **Score:** 4/5", '{"mark": "4"}', "4/10", "3 or 4", "7", ""]
    assert [*map(read_mark, replies)] == [4, 4, 4, None, None, None, None]
    assert model_family("openai/google/gemma-3") == model_family("google/gemini-3-flash")
    assert model_family("openai/Qwen3-32B") != model_family("openai/gpt-5")


def test_the_command(tmp_path, capsys):
    run = run_of(tmp_path, "number", [(2.0, "200 cm"), (2.0, "?")], unit="m")
    files = ["--questions", str(run / "q.jsonl"), "--replies", str(run / "replies.jsonl")]
    assert scenebench(["score", *files, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["metrics"] == {"mra": 0.5, "delta_2": 0.5, "delta_1.25": 0.5}
    rows = [(row["id"], row["parsed"], row["score"]) for row in printed["questions"]]
    assert rows == [("0", 2, 1), ("1", None, 0)]
    assert scenebench(["score", str(run)]) == 0
    assert "1 read, 1 unreadable" in capsys.readouterr().out
    assert scenebench(["score", *files[:2]]) == 2


@pytest.mark.real_model
def test_a_real_model_can_be_the_judge(tmp_path):
    run = run_of(tmp_path, "text", [("An office.", "It is an office."), ("An office.", "A pool.")])
    judge = ModelSettings("hf/HuggingFaceTB/SmolVLM-256M-Instruct", max_tokens=24)
    scores = score(run, STEMS, judge=judge)
    assert 1 <= scores.metrics["judge"] <= 5
    assert not scores.warnings
