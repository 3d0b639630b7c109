import numpy as np
import pytest
from scipy.special import expit

from scenebench.core.questions import Question
from scenebench.evaluation.report.reference_use import (
    DISTANCE,
    REFERENCE,
    NoEstimateError,
    contingency,
    rank_correlation,
    regression,
)
from scenebench.evaluation.report.report import report
from scenebench.io.questions import write_questions
from scenebench.models.settings import ModelSettings
from scenebench.scoring.score import score
from tests.suites.replies import run_of

PAPER = (45, 9, 114, 63)
JUDGE = """
import json
from scenebench.models.interface import Completion

class Judge:
    def ask(self, messages, *, schema=None):
        return Completion(json.dumps({"uses_reference": "the zebra" in messages[0].text}))
"""


def outcomes(counts):
    return np.repeat([True, True, False, False], counts), np.repeat([True, False] * 2, counts)


def test_the_papers_table_gives_its_odds_ratio():
    used, right = outcomes(PAPER)
    odds = contingency(used, right).odds_ratio()
    assert (odds.value, *odds.interval) == pytest.approx((2.763158, 1.2679, 6.0218), abs=1e-4)
    assert odds.p == pytest.approx(0.01123, abs=1e-5)
    (fit,) = regression(used, right, ["one"] * 231, np.full(231, 50.0)).values()
    assert (fit.value, fit.standard_error, fit.p) == pytest.approx(
        (1.016374, 0.397465, 0.01055), abs=1e-5
    )


def test_planted_coefficients_are_recovered_with_honest_intervals():
    rng, planted = np.random.default_rng(0), {REFERENCE: 1.0, "from plus": -0.5, DISTANCE: 0.004}
    fits = []
    for _ in range(60):
        is_plus, truth_cm = rng.random(1000) < 0.4, rng.uniform(10, 300, 1000)
        used = rng.random(1000) < np.where(is_plus, 0.6, 0.2)  # so the raw odds ratio is wrong
        odds = np.column_stack([used, is_plus, truth_cm]) @ list(planted.values()) - 0.5
        right = rng.random(1000) < expit(odds)
        fits.append(regression(used, right, np.where(is_plus, "plus", "scannet"), truth_cm))
    for name, truth in planted.items():
        assert np.mean([fit[name].value for fit in fits]) == pytest.approx(truth, rel=0.1)
        assert sum(fit[name].interval[0] < truth < fit[name].interval[1] for fit in fits) >= 52


def test_data_that_settle_nothing_get_a_message():
    with pytest.raises(NoEstimateError, match="no reply is wrong with a reference object"):
        contingency(*outcomes((5, 0, 3, 4))).odds_ratio()
    used, right = outcomes(PAPER)
    lengths, one = np.linspace(10, 20, 231), ["one"] * 231
    with pytest.raises(NoEstimateError, match="perfectly"):
        regression(used, right, one, lengths + 100 * right)
    with pytest.raises(NoEstimateError, match="perfectly"):  # one split has only right replies
        regression(used, right, ["easy"] * 10 + one[10:], lengths % 1)
    with pytest.raises(NoEstimateError, match="told apart"):
        regression(used, right, np.where(used, "a", "b"), lengths)
    with pytest.raises(NoEstimateError, match="same frequency"):
        rank_correlation([0, 0, 0], [0.1, 0.2, 0.3])


def test_rank_correlation_has_its_closed_form_and_an_exact_p():
    assert rank_correlation([1, 2, 3, 4, 5], [10, 30, 20, 90, 50]).value == pytest.approx(0.8)
    assert rank_correlation([1, 2, 3], [4, 5, 9]).p == pytest.approx(2 / 6)


def test_judged_runs_give_the_report_its_section(tmp_path):
    fields = {
        "unit": "cm",
        "family": "q_spatial",
        "type": "width",
        "extra": {"protocol": "q-spatial"},
    }
    questions = [
        Question(str(n), "number", "How wide?", 90.0 + n % 7, **fields) for n in range(231)
    ]
    write_questions(tmp_path / "questions.jsonl", questions)
    (tmp_path / "judge.py").write_text(JUDGE)
    runs = []
    for name, counts in {
        "paper": PAPER,
        "never": (0, 0, 31, 200),
        "keen": (190, 10, 21, 10),
    }.items():
        used, right = outcomes(counts)
        texts = [
            f"{'By the zebra, ' * u}{1 if r else 9} m"
            for u, r in zip(used.tolist(), right, strict=True)
        ]
        run = run_of(tmp_path / "questions.jsonl", tmp_path / name, lambda q, t=texts: t[int(q.id)])
        scores = score(run, judge=ModelSettings(f"{tmp_path}/judge.py:Judge"))
        assert scores.metrics["reference_use"] == pytest.approx(used.mean())
        runs.append(run)

    sections = report(runs, tmp_path / "report.html").sections
    (section,) = [section for section in sections if section.title == "Reference objects"]
    shown = {
        (table.title, row.label): [text for text, _, _ in cells]
        for table in section.tables
        for row, cells in table.texts()
    }
    assert shown["Replies by reference use", "paper"] == ["45", "9", "114", "63"]
    assert shown["Success by reference use", "paper"] == ["23.4", "83.3", "64.4", "2.76", "0.0112"]
    assert shown["Success by reference use", "never"][1::2] == ["\u2013", "\u2013"]
    assert "never: no odds ratio, because no reply is right with a" in section.text
    assert shown["Across runs", "all questions"][1] == "1.00"

    # A reply that has changed is no longer counted by its old mark.
    changed = run_of(tmp_path / "questions.jsonl", tmp_path / "paper", lambda _: "2 m")
    assert "reference_use" not in score(changed).metrics
