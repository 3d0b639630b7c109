"""Every rating here is simulated."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from sklearn.metrics import cohen_kappa_score

from scenebench.agents.settings import AgentSettings
from scenebench.cli.main import scenebench
from scenebench.core.questions import Question
from scenebench.evaluation.evaluate import evaluate
from scenebench.io.questions import write_questions
from scenebench.models.settings import ModelSettings
from scenebench.review.study_results import judge_agreement, ordinal_alpha, results
from scenebench.review.study_sample import Study, StudyItem, StudyLog, draw
from scenebench.scoring.score import score
from scenebench.scoring.settings import ScoreSettings
from tests.model_server import ModelServer
from tests.review.serving import Refused
from tests.review.test_verdicts import SAMPLES


def many_questions(scenes, each):
    forms = [
        ("yes_no", "yes", (), None),
        ("choice", "B", ("left", "right", "behind"), None),
        ("number", 2.0, (), None),
        ("number", 1.8, (), "m"),
        ("number", 45.0, (), "cm"),
        ("text", None, (), None),
    ]
    return [
        Question(
            *(f"q{n}", kind, f"Question {n}?", answer or f"Reason{n}", options, unit),
            scene=f"scene-{n // each}",
            video=Path(f"scene-{n // each}.mp4"),
        )
        for n in range(scenes * each)
        for kind, answer, options, unit in [forms[n % len(forms)]]
    ]


def rate_all(rater, items, opinion, **subject):
    """`opinion` is told what no browser is: the item as the log has it."""
    by_question, views = {item.question: item for item in items}, []
    for _ in items:
        views.append(view := rater.get("study/view", **subject))
        accuracy, relevance = opinion(by_question[view["item"]["question"]])
        given = {"accuracy": accuracy, "relevance": relevance}
        rater.post("study/rate", study=view["study"], at=view["at"], **given, **subject)
    return views


def test_the_first_version_of_the_log_still_opens():
    study = StudyLog(SAMPLES / "questions.jsonl").latest()
    assert [(item.answer, item.control) for item in study.items] == [
        ("4", None),
        ("yes", "wrong_answer"),
    ]
    assert study.ratings == {"simulated-1": {1: {"accuracy": 2, "relevance": 5}}}


def test_alpha_is_that_of_krippendorffs_worked_example():
    """Computing Krippendorff's Alpha-Reliability (2011): four observers, twelve units."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[int(mark) for mark in unit if mark != "."] for unit in zip(*observers, strict=True)]
    assert ordinal_alpha(units) == pytest.approx(0.815, abs=5e-4)
    assert ordinal_alpha([[1, 1], [4, 4]]) == 1
    assert ordinal_alpha([[3, 3], [3, 3]]) is None and ordinal_alpha([[1], [2]]) is None


def test_the_judges_agreement_matches_other_implementations():
    marks, people = [1, 2, 3, 4, 5], [2, 1, 3, 5, 4]
    found = judge_agreement(marks, [[rating] for rating in people])
    assert found["spearman"] == pytest.approx(1 - 6 * 4 / (5 * 24))
    assert found["weighted_kappa"] == pytest.approx(
        cohen_kappa_score(marks, people, weights="quadratic")
    )
    assert (found["exact"], found["within_one"]) == (0.2, 1)
    assert judge_agreement([5, 5], [[5], [5]])["spearman"] is None


def test_the_test_counts_items_and_not_ratings():
    """Three items above three others have an exact two-sided p of 2 in 20, whoever rated them."""
    items = [
        StudyItem(id="q", question="?", answer="a", control="wrong_answer" if n < 3 else None)
        for n in range(6)
    ]
    pairs = [(1, 1), (1, 2), (2, 2), (4, 4), (4, 5), (5, 5)]
    ratings = {
        f"simulated-{rater}": {
            n: {"accuracy": pair[rater % 2], "relevance": 5} for n, pair in enumerate(pairs)
        }
        for rater in range(10)
    }
    scales = results(Study("s", items, ratings), None, attentive_only=False)["scales"]
    perturbed = scales["accuracy"]["groups"]["perturbed"]
    assert perturbed["p"] == pytest.approx(0.1) and perturbed["clean_rated_higher"] == 1
    assert perturbed["counts"] == [15, 15, 0, 0, 0] and perturbed["mean"] == 1.5
    assert scales["relevance"]["groups"]["perturbed"]["p"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_is_even_over_scenes_and_its_controls_are_plainly_wrong(seed):
    questions = many_questions(30, 24)
    scenes = [range(start, start + 24) for start in range(0, len(questions), 24)]
    drawn = draw(scenes, questions.__getitem__, 100, 30, 10, Random(seed))
    keys = {question.id: question.answer for question in questions}
    assert list(Counter(each.shown.scene for each in drawn).values()) == [13] * 10
    assert len({each.shown.id for each in drawn}) == 130
    controls = Counter(each.control for each in drawn)
    assert controls[None] == 100 and controls["wrong_scene"] >= 8
    for shown, seen, control in drawn:
        assert (shown.scene != seen.scene) == (control == "wrong_scene")
        assert (shown.answer != keys[shown.id]) == (control == "wrong_answer")
        if control == "wrong_answer" and shown.unit:
            assert not 0.5 < shown.answer / keys[shown.id] < 2
            assert shown.answer == round(shown.answer, 1 if shown.unit == "m" else 0)
    questions[::2] = [replace(question, extra={"frames": [0]}) for question in questions[::2]]
    drawn = draw(scenes, questions.__getitem__, 100, 30, 2, Random(seed))
    swapped = [each for each in drawn if each.control == "wrong_scene"]
    assert len(drawn) == 130 and swapped
    assert not any(each.shown.extra or each.seen.extra for each in swapped)


def test_a_study_tells_careful_raters_from_a_careless_one(serve, tmp_path, capsys):
    write_questions(path := tmp_path / "questions.jsonl", many_questions(3, 12))
    client = serve(path)
    client.decide("q0", "reject")
    client.post("study/start", clean=100, controls=50, scenes=10)
    items = StudyLog(path).latest().items
    assert len(items) == 35 and sum(bool(item.control) for item in items) == 12

    def careful(item):
        return (1 if item.control else 5), (1 if item.control == "wrong_scene" else 4)

    first = rate_all(client.guest("study", "simulated-1"), items, careful)
    second = rate_all(client.guest("study", "simulated-2"), items, careful)
    rate_all(client.guest("study", "simulated-3"), items, lambda item: (5, 5))
    assert [view["item"] for view in first] != [view["item"] for view in second]
    assert {(*view, *view["item"]) for view in first} == {
        (
            *("study", "at", "number", "total", "done", "item", "media", "ratings"),
            *("question", "answer", "options", "point", "start_s"),
        )
    }

    assert scenebench(["review", str(path), "--results"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [rater["misses_controls"] for rater in found["raters"]] == [False, False, True]
    assert found["simulated"] and found["scales"]["accuracy"]["alpha"] < 0.6
    scales = client.get("study/results", attentive_only=True)["scales"]
    assert (
        scales["accuracy"]["alpha"] == 1 and scales["accuracy"]["groups"]["perturbed"]["p"] < 1e-6
    )
    assert [scales["relevance"]["groups"][g]["mean"] for g in ("clean", "wrong_scene")] == [4, 1]
    assert client.raw(f"/{client.token}/api/study/plot.pdf")[2].startswith(b"%PDF")

    client.post("study/start", clean=5, controls=0, scenes=1, replaces=first[0]["study"])
    assert client.get("study/results")["raters"] == []
    with pytest.raises(Refused, match="new sample"):
        client.post("study/rate", study=first[0]["study"], at=0, accuracy=5, relevance=5)


def test_rating_a_runs_answers_gives_the_judges_agreement(serve, tmp_path):
    questions = [Question(f"q{n}", "text", f"Question {n}?", "The secretword.") for n in range(10)]
    write_questions(path := tmp_path / "questions.jsonl", questions)

    def number(text):
        return int(text.partition("Question ")[2][0])

    def script(request):
        n = number(request.text)
        return {"mark": 1 + n % 5} if request.schema else f"Guess{n}"

    with ModelServer(script) as server:
        model = ModelSettings("openai/test", base_url=server.url)
        evaluate(path, tmp_path / "run", AgentSettings("blind"), model)
        score(tmp_path / "run", ScoreSettings(meteor="stems"), judge=model)
    client = serve(tmp_path / "run")
    run = client.get("study/subjects")[0]["run"]
    client.post("study/start", run=run, clean=8, controls=2, scenes=1)
    items = StudyLog(tmp_path / "run" / "replies.jsonl").latest().items

    def opinion(item):
        return (1 if item.control else 1 + number(item.question) % 5), 5

    views = rate_all(client.guest("study", "simulated-1"), items, opinion, run=run)
    assert "secretword" not in str(views) and all("Guess" in v["item"]["answer"] for v in views)
    judge = client.get("study/results", run=run)["judge"]
    assert (judge["model"], judge["answers"], judge["exact"]) == ("openai/test", 8, 1)
    assert judge["weighted_kappa"] == 1
