"""Samples, headline figures, comparisons and intervals."""

import csv
import random
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy import stats

import scenebench as sb
from scenebench.core.questions import Reply, answer_text
from scenebench.evaluation.sampling import even_order
from scenebench.io.questions import read_replies, write_questions
from scenebench.scoring.intervals import combined, estimate
from scenebench.scoring.metrics import Metric
from tests.evaluation import simulated

STEMS = sb.ScoreSettings(meteor="stems")


def test_a_sample_is_even_whatever_the_files_order():
    questions = list(simulated.questions(7, 70))  # a stride of 49 or 70 meets one type alone
    first = list(islice(even_order(questions), 49))
    assert len({q.scene for q in first[:7]}) == 7 and len({q.type for q in first[:7]}) == 6
    assert set(Counter(q.scene for q in first).values()) == {7}
    assert sorted(Counter(q.type for q in first).values()) == pytest.approx([7] * 5 + [14], abs=1)
    random.Random(0).shuffle(questions)
    assert list(islice(even_order(questions), 49)) == first


def test_each_sample_is_inside_the_next(tmp_path):
    write_questions(tmp_path / "q.jsonl", simulated.questions(5, 21))
    asked = []
    for out, limit in (("a", 10), ("a", 20), ("b", 20)):
        sb.evaluate(tmp_path / "q.jsonl", tmp_path / out, "prior", None, sb.RunSettings(limit))
        asked.append({reply.id for reply in read_replies(tmp_path / out / "replies.jsonl")})
    assert asked[0] < asked[1] == asked[2] and len(asked[1]) == 20


def test_the_headline_leaves_out_what_says_nothing_of_the_model():
    questions = [q for q in simulated.questions(1, 28) if q.kind == "yes_no"]
    questions[0] = replace(questions[0], needs_review=True)
    seen = [q.evidence["7"][0] < 2 and not q.needs_review for q in questions]
    replies = [
        Reply(q.id, answer_text(q) if right else "Who knows?", frames=(0, 1), pictures=2)
        for q, right in zip(questions, seen, strict=True)
    ]
    scores = sb.score_replies(questions, replies)
    assert (scores.metrics["accuracy"], scores.n["accuracy"]) == (1, sum(seen))
    assert (
        sorted(scores.left_out.values()) == [1, 4] and "leave out 1 in need" in scores.warnings[0]
    )
    every = sb.ScoreSettings(include_unreviewed=True, include_unseen=True)
    assert sb.score_replies(questions, replies, every).metrics["accuracy"] == sum(seen) / 8
    exploring = [replace(reply, pictures=5) for reply in replies]
    assert sb.score_replies(questions, exploring).n["accuracy"] == 7


def report(tmp_path, asked_by_run):
    """Each run is asked the first few questions of every scene, and has its own skill."""
    questions = list(simulated.questions(3, 70))
    write_questions(tmp_path / "q.jsonl", questions)
    for name, (count, skill) in asked_by_run.items():
        asked = [question for question in questions if int(question.id[-4:]) < count]
        simulated.write_run(
            *(tmp_path / "runs" / name, tmp_path / "q.jsonl", simulated.replies(asked, skill)),
            model=name,
            question_ids_asked=[question.id for question in asked],
        )
    sb.report(tmp_path / "runs", tmp_path / "r.html", STEMS)
    with (tmp_path / "r.csv").open(encoding="utf-8-sig") as file:
        return {(r["table"], r["run"].split()[-1], r["column"]): r for r in csv.DictReader(file)}


def test_runs_are_compared_on_shared_questions_with_n_everywhere(tmp_path):
    figures = report(tmp_path, {"long": (70, 0.5), "short": (35, 1)})
    assert {
        figures["All questions", run, "Accuracy"]["questions"] for run in ("long", "short")
    } == {"45"}
    own = figures["Each run on its own questions: not comparable", "long", "Accuracy"]
    assert own["questions"] == "90"
    for suffix, best in ((".md", "**100.0**"), (".tex", r"\textbf{100.0}"), (".html", "<b>100.0")):
        text = (tmp_path / "r").with_suffix(suffix).read_text()
        assert "n=45" in text and best in text

    main = {
        c: float(r["value"])
        for (t, run, c), r in figures.items()
        if (t, run) == ("Existence and spatial", "long")
    }
    average = main.pop("Average")
    assert list(main) == ["Existence", "Absolute distance", "Object count", "Relative direction"]
    assert average == pytest.approx(np.mean(list(main.values())))


def test_a_few_questions_crown_no_winner(tmp_path):
    report(tmp_path, {"poor": (70, 0), "lucky": (3, 1)})
    assert "**" not in (tmp_path / "r.md").read_text()


@pytest.mark.parametrize("scenes", [2, 3, 5, 20])
@pytest.mark.parametrize("spread", [0, 0.25])
def test_intervals_cover_the_truth(scenes, spread):
    """Scenes of uneven size differ in difficulty, and in which of two equal models they suit."""
    rng, trials, covered, false_alarms = np.random.default_rng(0), 400, 0, 0
    for _ in range(trials):
        owners = np.repeat(np.arange(scenes), rng.integers(10, 60, scenes))
        chances = 0.5 + rng.normal(0, spread / 2, (2, scenes)).clip(-0.5, 0.5)[:, owners]
        first, second = (
            estimate(Metric("score"), right[:, None].astype(float), np.arange(len(owners)))
            for right in rng.random(chances.shape) < chances
        )
        low, high = first.interval(owners)
        assert high > low
        covered += low <= 0.5 <= high
        low, high = combined([first, second], (-1, 1)).interval(owners, (-1, 1))
        false_alarms += not low <= 0 <= high
    assert covered / trials >= 0.925 and false_alarms / trials <= 0.075
    assert scenes < 20 or covered / trials < 0.99


def test_equal_scenes_give_students_interval_of_their_means():
    rng = np.random.default_rng(0)
    scores = (rng.uniform(0.3, 0.7, (8, 1)) + rng.uniform(-0.1, 0.1, (8, 50))).ravel()
    means = scores.reshape(8, 50).mean(axis=1)
    found = estimate(Metric("score"), scores[:, None], np.arange(400)).interval(
        np.arange(400) // 50
    )
    assert found == pytest.approx(stats.t.interval(0.95, 7, means.mean(), stats.sem(means)))


def test_a_perfect_score_is_not_certain():
    low, high = estimate(Metric("score"), np.ones((40, 1)), np.arange(40)).interval(
        np.arange(40) % 2
    )
    assert high == 1 and low == pytest.approx(stats.binomtest(40, 40).proportion_ci().low, abs=0.01)
