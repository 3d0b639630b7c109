"""An inspect_ai task over this folder's questions."""

from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import SampleScore, Score, Target, metric, scorer
from inspect_ai.solver import TaskState, generate

from scenebench.core.questions import Outcome
from scenebench.export.shipped.scoring import Answered, metrics_of, score_of

_OUTCOMES: dict[str, Outcome] = {
    "max_tokens": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
}


@metric(scores="unreduced")
def scenebench_metrics() -> Any:
    def total(scores: list[SampleScore]) -> dict[str, float]:
        ordered = sorted(scores, key=lambda sample: str(sample.sample_id))
        return metrics_of([tuple(sample.score.metadata["answered"]) for sample in ordered])

    return total


@scorer(metrics=[scenebench_metrics()])
def scenebench_scorer() -> Any:
    async def score(state: TaskState, target: Target) -> Score:
        output = state.output
        outcome = _OUTCOMES.get(output.stop_reason, "ok") if output.choices else "failed"
        answered: Answered = (state.metadata["record"], output.completion, outcome)
        return Score(
            value=score_of(answered), answer=output.completion, metadata={"answered": answered}
        )

    return score


@task
def scenebench(split: str | None = None) -> Task:
    """Return every question, or those of one split."""
    samples = json_dataset(str(Path(__file__).with_name("samples.jsonl")))
    if split:
        samples = samples.filter(lambda sample: sample.metadata["split"] == split)
    return Task(dataset=samples, solver=generate(), scorer=scenebench_scorer())
