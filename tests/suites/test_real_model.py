import functools
from typing import get_args

import pytest

from scenebench.agents.settings import Strategy
from scenebench.cli.main import scenebench
from scenebench.io.questions import iter_replies
from scenebench.scoring.score import score
from scenebench.suites.noregeo.suite import noregeo
from scenebench.suites.settings import NoReGeoSettings
from tests.suites.test_q_spatial_scenes import made  # noqa: F401

MODEL = "hf/HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.mark.real_model
def test_both_suites_run_under_every_strategy_and_format(made, tmp_path, monkeypatch):  # noqa: F811
    from scenebench.models import local

    monkeypatch.setattr(local, "load_checkpoint", functools.cache(local.load_checkpoint))
    noregeo(tmp_path, NoReGeoSettings(1, ("collinearity",)))
    suites = {"noregeo": (tmp_path, 3), "q-spatial": (made[0] / "out", 1)}
    for name, (folder, count) in suites.items():
        for strategy in get_args(Strategy):
            run = tmp_path / name / strategy
            arguments = ["eval", folder / "questions.jsonl", "--out", run, "--limit", count]
            arguments += ["--model", MODEL, "--image-side", 128, "--max-tokens", 16]
            assert scenebench([*map(str, arguments), "--strategy", strategy]) == 0
            scores = score(run)
            assert scores.complete and scores.method["protocol"] == name
            replies = [(r.outcome, r.reply) for r in iter_replies(run / "replies.jsonl")]
            print(name, strategy, replies, scores.counts["read"])
            if (name, strategy) == ("noregeo", "json"):
                assert scores.counts["read"] == 3

    run = tmp_path / "q-spatial" / "spatial-prompt"
    assert scenebench(["score", str(run), "--judge", MODEL, "--judge-max-tokens", "16"]) == 0
    assert "reference_use" in score(run).metrics
    for name in suites:
        runs = map(str, (tmp_path / name).iterdir())
        assert scenebench(["report", *runs, "--out", str(tmp_path / f"{name}.html")]) == 0
