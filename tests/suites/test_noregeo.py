import json
import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from sympy import Rational, simplify

from scenebench.cli.main import scenebench
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import answer_text
from scenebench.io.questions import read_questions
from scenebench.suites.noregeo.suite import draw, noregeo
from scenebench.suites.noregeo.tasks import TASKS, problems
from scenebench.suites.settings import NoReGeoSettings
from tests.suites.replies import scored
from tests.suites.solver import solve


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    out = tmp_path_factory.mktemp("noregeo")
    noregeo(out, NoReGeoSettings(formats=("text",)))
    return read_questions(out / "questions.jsonl")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    out = tmp_path_factory.mktemp("sample")
    assert scenebench(["suite", "noregeo", "--out", str(out), "--problems", "2"]) == 0
    return out / "questions.jsonl"


def coordinates(question):
    return np.array(re.findall(r"\((-?\d+), (-?\d+)\)", question.question), int)


def test_an_independent_solver_agrees_with_all_2500_keys(everything):
    assert set(Counter(question.type for question in everything).values()) == {100}
    assert len({question.question for question in everything}) == 2500
    for question in everything:
        truth = solve(question.question)
        if question.kind == "choice":
            assert question.options["ABC".index(question.answer)] == truth, question
        elif question.kind == "point":
            errors = (t - Rational(k) for t, k in zip(truth, question.answer, strict=True))
            assert all(error == 0 or simplify(error) == 0 for error in errors), question
        else:
            assert abs(truth.evalf(20) - question.answer) < 1e-9, question


def test_classes_are_balanced_and_no_other_key_is_common(everything):
    for name in TASKS:
        own = [question for question in everything if question.type == name]
        counts = Counter(question.answer for question in own).values()
        if own[0].kind == "choice":
            assert len(counts) == len(own[0].options) and max(counts) - min(counts) <= 1
        else:
            assert max(counts) <= 8, name


def test_no_problem_is_crowded_or_borderline(everything):
    for question in everything:
        points = coordinates(question)
        assert np.abs(points).max() <= 9
        assert min(np.linalg.norm(p - q) for p, q in combinations(points, 2)) >= 2
        exact_deg = {"parallel_lines": 0, "collinearity": 0, "perpendicular": 90, "right_angle": 90}
        if question.type in exact_deg and question.answer == "B":
            u, v = points[1] - points[0], points[-1] - points[-2]
            cosine = abs(u @ v) / np.linalg.norm(u) / np.linalg.norm(v)
            assert abs(np.degrees(np.arccos(cosine)) - exact_deg[question.type]) >= 15 - 1e-9


def test_pictures_show_each_point_where_the_axes_say(sample):
    questions = read_questions(sample)
    assert Counter(question.family for question in questions) == {
        f"noregeo_{form}": 50 for form in ("text", "dots", "full")
    }
    for text, dots, full in zip(*(questions[n::3] for n in range(3)), strict=True):
        assert text.image is None and text.answer == dots.answer == full.answer
        sparse, drawn = (np.array(Image.open(question.image)) for question in (dots, full))
        assert (drawn < 100).sum() > (sparse < 100).sum()
        # The grid is found in the picture, as the rows and columns that are nowhere white.
        xs, ys = (np.flatnonzero((sparse < 255).mean(axis=axis) > 0.8) for axis in (0, 1))
        assert len(xs) == len(ys) == 21
        is_dot = np.array(
            [[sparse[y - 3 : y + 4, x - 3 : x + 4].max() == 0 for y in ys] for x in xs]
        )
        found = {(x - 10, 10 - y) for x, y in np.argwhere(is_dot)}
        assert found == set(map(tuple, coordinates(text)))


@pytest.mark.parametrize("name", TASKS)
def test_a_drawing_does_not_depend_on_the_key(name):
    (problem,) = problems(name, 1, seed=3)
    blank = replace(problem, answer="", question="")
    assert np.array_equal(draw(problem, with_lines=True), draw(blank, with_lines=True))


def test_the_seed_decides_and_more_problems_extend_fewer():
    assert (
        problems("symmetry", 9, 0)[:4] == problems("symmetry", 4, 0) != problems("symmetry", 4, 1)
    )


def test_coordinates_can_be_left_to_the_picture(tmp_path):
    settings = NoReGeoSettings(1, ("midpoint",), hide_coordinates=True)
    assert [len(coordinates(question)) for question in noregeo(tmp_path, settings)] == [2, 0, 0]
    with pytest.raises(SceneBenchError, match="Use midpoint"):
        noregeo(tmp_path, replace(settings, tasks=("midpiont",)))


def test_json_answers_are_right_or_wrong_in_each_format(sample, tmp_path):
    def reply(question):
        is_right = question.family != "noregeo_dots"
        if question.kind == "point":
            x, y = question.answer
            return json.dumps({"x": x + 0.5 * (not is_right), "y": y})
        if question.kind == "number":  # 3% off earns an MRA of 1, and nothing here
            return json.dumps({"answer": round(question.answer * (1 if is_right else 1.03), 2)})
        wrong = "B" if question.answer == "A" else "A"
        return json.dumps({"answer": answer_text(question) if is_right else wrong})

    scores = scored(sample, tmp_path, reply)
    assert [scores.metrics[f"noregeo_{form}"] for form in ("text", "dots", "full")] == [1, 0, 1]
    assert scores.metrics["noregeo"] == scores.score_table.scores.mean() == pytest.approx(2 / 3)
