"""A question file in, a run's folder out."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scenebench.agents.settings import AgentSettings
from scenebench.agents.table import Agent, open_agent
from scenebench.errors import SceneBenchError
from scenebench.formats.questions import iter_questions
from scenebench.formats.replies import write_replies
from scenebench.formats.runs import REPLIES_FILE, RUN_FILE
from scenebench.models.settings import ModelSettings
from scenebench.progress import Progress, silent
from scenebench.records.frames import sample_frames
from scenebench.records.reply import Reply
from scenebench.runs.inputs import Item, by_scene, items_for
from scenebench.runs.record import check_unchanged, is_resumed, job_of, run_record
from scenebench.runs.settings import RunSettings
from scenebench.runs.store import RunStore
from scenebench.runs.worker import Answerer, Worker
from scenebench.storage import write_json

logger = logging.getLogger(__name__)

_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class Summary:
    """Of the whole run, with what earlier calls finished."""

    questions: int
    outcomes: dict[str, int]  # ok, refused, truncated, failed and unasked
    failures: dict[str, list[str]]  # each cause, with the ids of its questions
    input_tokens: int
    output_tokens: int

    @property
    def is_complete(self) -> bool:
        return not (self.outcomes["failed"] or self.outcomes["unasked"])


def evaluate(
    questions: Path | str,
    out: Path | str,
    agent: AgentSettings | None = None,
    model: ModelSettings | None = None,
    settings: RunSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    make_worker: Callable[[Path, AgentSettings, ModelSettings], Answerer] = Worker,
) -> Summary:
    """Have an agent answer the questions, and write `run.json` and `replies.jsonl` in `out`.

    Calling it again asks what failed or was never asked, and nothing else.
    """
    questions, out = Path(questions), Path(out)
    agent, model = agent or AgentSettings(), model or ModelSettings()
    settings, opened, store = settings or RunSettings(), open_agent(agent), RunStore(out)
    items = _read_items(questions, opened, model)
    job = job_of(opened, model)
    resumed = is_resumed(store, job, overwrite=overwrite)

    finished, spent = set(), 0
    for item in items if resumed else ():
        if reply := store.finished(item.task.id):
            check_unchanged(item, reply, out)
            finished.add(reply.id)
            spent += reply.input_tokens + reply.output_tokens
    chosen = set(sample_frames(len(items), settings.limit))
    asked = [item for n, item in enumerate(items) if n in chosen or item.task.id in finished]
    left = [item for item in asked if item.task.id not in finished]
    if finished:
        logger.info("Resuming: %d of %d questions are finished.", len(finished), len(asked))

    # Whatever can go wrong with the model does so before any earlier result is removed.
    worker = make_worker(out, agent, model) if left else None
    if not resumed:
        store.clear()
    record = run_record(job, opened, questions, out, asked)
    if len(asked) < len(items):
        record["question_ids_asked"] = [item.task.id for item in asked]
    write_json(out / RUN_FILE, record)
    try:
        if worker:
            tokens_left = (settings.token_budget or math.inf) - spent
            worker.answer(by_scene(left), tokens_left, progress("questions", len(left)))
    finally:
        summary = merge(store, asked)
    _report(summary, out)
    return summary


def merge(store: RunStore, items: Sequence[Item]) -> Summary:
    """Gather what any workers have saved into `replies.jsonl`, in the order of the questions."""
    outcomes = dict.fromkeys(("ok", "refused", "truncated", "failed", "unasked"), 0)
    failures: dict[str, list[str]] = {}
    tokens: Counter[str] = Counter()

    def replies() -> Iterator[Reply]:
        for item in items:
            reply = store.newest(item.task.id)
            outcomes[reply.outcome if reply else "unasked"] += 1
            if reply:
                tokens.update(sent=reply.input_tokens, received=reply.output_tokens)
                if reply.outcome == "failed":
                    failures.setdefault(reply.error or "", []).append(reply.id)
                yield reply

    write_replies(store.folder / REPLIES_FILE, replies())
    return Summary(len(items), outcomes, failures, tokens["sent"], tokens["received"])


def _read_items(questions: Path, agent: Agent, model: ModelSettings) -> list[Item]:
    if agent.is_baseline and model.model:
        raise SceneBenchError(
            f"--agent {agent.settings.agent} is a baseline that asks no model. Leave out --model."
        )
    items = items_for((q.task() for q in iter_questions(questions)), agent, questions)
    if not items:
        raise SceneBenchError(
            f"{questions}: has no questions. Write some with scenebench questions."
        )
    # One bad scene is skipped, but when all are bad the question file has most likely been moved.
    missing = [next((k for k, digest in i.digests.items() if not digest), None) for i in items]
    if all(missing):
        name = str(missing[0])
        remedy = "Correct the path, which is relative to the question file."
        if agent.settings.ids and name == "video":
            remedy = "Leave out --ids, or film a scene that has objects with --overlay ids."
        raise SceneBenchError(
            f"{questions}: the {name} {getattr(items[0].task, name)} cannot be read. {remedy}"
        )
    return items


def _report(summary: Summary, out: Path) -> None:
    counts = ", ".join(f"{count:,} {name}" for name, count in summary.outcomes.items() if count)
    tokens = f"{summary.input_tokens:,} tokens in and {summary.output_tokens:,} out"
    logger.info("%s: %s; %s.", out / REPLIES_FILE, counts, tokens)
    causes = sorted(summary.failures.items(), key=lambda cause: -len(cause[1]))
    for cause, ids in causes[:_CAUSES_SHOWN]:
        logger.warning("%d failed, such as %s: %s", len(ids), ids[0], cause)
    if summary.failures:
        logger.warning("The run is incomplete. The same command asks only what is missing.")
    if summary.outcomes["unasked"]:
        logger.warning("The token budget is spent. Run again with a larger --token-budget.")
    if summary.outcomes["truncated"]:
        logger.warning("Truncated replies are not answers. A larger --max-tokens avoids them.")
