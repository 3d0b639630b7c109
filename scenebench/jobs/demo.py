"""Every stage in a row on a generated apartment, with no data, model or network."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenebench.agents.settings import AgentSettings
from scenebench.core.files import write_json
from scenebench.core.results import Progress, Result, silent
from scenebench.evaluation.evaluate import evaluate
from scenebench.evaluation.report.report import Report, report
from scenebench.export.export import export
from scenebench.export.settings import ExportSettings
from scenebench.qa_gen.audit.report import Audit, audit
from scenebench.qa_gen.generate import generate_questions
from scenebench.scoring.settings import ScoreSettings
from scenebench.synth.apartment import synth
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings

logger = logging.getLogger(__name__)

_BASELINES = ("random", "prior")


@dataclass(frozen=True, repr=False)
class Demo(Result):
    questions: Path
    audit: Audit
    report: Report

    def summary(self) -> dict[str, Any]:
        return {"questions": str(self.questions), "report": str(self.report.path)}


def demo(
    out: Path | str = "demo", *, seed: int = 0, overwrite: bool = False, progress: Progress = silent
) -> Demo:
    """Run every stage on a generated apartment, with no data, model or network."""
    out = Path(out)
    scene, tour, questions = out / "scene", out / "tour", out / "questions.jsonl"
    logger.info("1/7 Generating an apartment in %s", scene)
    synth(scene, seed=seed, overwrite=overwrite)

    logger.info("2/7 Rendering a tour of it in %s", tour)
    settings = TourSettings(heights=("mid",), frames=600, fps=12, seed=seed)
    render_trajectories(scene, tour, settings, overwrite=overwrite, progress=progress)

    logger.info("3/7 Writing questions to %s", questions)
    generate_questions([tour], questions, overwrite=overwrite)

    logger.info("4/7 Auditing them")
    audited = audit(questions)
    write_json(out / "audit.json", audited.summary())

    logger.info("5/7 Answering them with two baselines that guess, and use no model")
    runs = [out / "runs" / name for name in _BASELINES]
    for run in runs:
        evaluate(questions, run, AgentSettings(agent=run.name), overwrite=overwrite)

    logger.info("6/7 Writing the report")
    page = out / "report.html"
    # The original METEOR takes longer to start than the rest of the report takes to make.
    written = report(runs, page, ScoreSettings(meteor="stems"), overwrite=overwrite)

    logger.info("7/7 Exporting the questions for lmms-eval to %s", out / "export")
    export(
        questions, "lmms-eval", out / "export", ExportSettings(test_share=1), overwrite=overwrite
    )
    return Demo(questions, audited, written)
