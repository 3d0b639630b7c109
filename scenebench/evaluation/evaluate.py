"""A question file in, a run's folder out."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from scenebench.agents.inputs import EvalSample, by_scene, samples_for
from scenebench.agents.registry import Agent, open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import write_json
from scenebench.core.outputs import locks_out
from scenebench.core.plugins import name_of
from scenebench.core.questions import Question, Reply
from scenebench.core.replies import without_thinking
from scenebench.core.results import Progress, Result, silent
from scenebench.evaluation.episodes import Answerer
from scenebench.evaluation.sampling import even_order
from scenebench.evaluation.settings import RunSettings
from scenebench.evaluation.store import (
    RunStore,
    check_unchanged,
    is_resumed,
    job_of,
    run_record,
    stored_settings,
)
from scenebench.io.questions import write_replies
from scenebench.io.runs import REPLIES_FILE, RUN_FILE, is_to_other_wording
from scenebench.io.verdicts import Verdicts, is_verified, reasons_text, reviewed_questions
from scenebench.models.cache import TokenBudget
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelLike, ModelSettings, as_model_settings

logger = logging.getLogger(__name__)

_CAUSES_SHOWN = 5


@dataclass(frozen=True, repr=False)
class RunSummary(Result):
    """How a run stands, with what earlier calls finished. `score` and `report` take it."""

    questions: int
    outcomes: dict[str, int]  # ok, refused, truncated, failed and unasked
    failures: dict[str, list[str]]  # each cause, with the ids of its questions
    input_tokens: int
    output_tokens: int
    folder: Path
    cached_tokens: int = 0  # of the input, that the service read from its prompt cache

    def __fspath__(self) -> str:
        return str(self.folder)

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "folder"}

    @property
    def is_complete(self) -> bool:
        return not (self.outcomes["failed"] or self.outcomes["unasked"])


@locks_out()
def evaluate(
    questions: Path | str,
    out: Path | str,
    agent: AgentSettings | str | Callable[..., object] | None = None,
    model: ModelLike | None = None,
    settings: RunSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> RunSummary:
    """Have an agent answer the questions, and write `run.json` and `replies.jsonl` in `out`.

    Calling it again asks what failed, was never asked or was reworded in review, and with a
    larger `max_tokens` what was cut off.

    Args:
        agent: Its settings, its name, or a function of `episode`, `footage` and `camera`.
        model: Its settings, its name, a function of the messages, or an object with `ask`.
            Baselines, and agents of your own that ask none, need no model.
    """
    if not isinstance(agent, AgentSettings):
        agent = AgentSettings(name_of(agent or "video"))
    model, settings, models = as_model_settings(model), settings or RunSettings(), ModelPool()
    run = PendingRun(Path(questions), Path(out), agent, model, settings, overwrite)
    models.budget = TokenBudget(settings.token_budget, run.tokens_used)
    # Whatever can go wrong with the model does so before any earlier result is removed.
    answerer = Answerer(Path(out), agent, model, models) if run.left else None
    with run.started():
        if answerer:
            answerer.answer(by_scene(run.left), progress("questions", len(run.left)))
    return run.summary


class PendingRun:
    """What a run has left to ask. Nothing is written until `started`."""

    summary: RunSummary

    def __init__(
        self,
        questions: Path,
        out: Path,
        agent: AgentSettings | Agent,
        model: ModelSettings,
        settings: RunSettings,
        overwrite: bool,
    ) -> None:
        self.agent = agent if isinstance(agent, Agent) else open_agent(agent, model.model)
        self._store = RunStore(out)
        samples, wanted = _read_samples(questions, self.agent, model, settings)
        job, verdicts = job_of(self.agent, model), Verdicts(questions)
        self._is_resumed = is_resumed(self._store, self.agent, model, overwrite=overwrite)
        has_more_room = model.max_tokens > stored_settings(out).get("max_tokens", math.inf)
        finished, self._to_repeat, self.tokens_used = set(), [], 0
        for sample in samples if self._is_resumed else ():
            if not (reply := self._store.finished(sample.task.id)):
                continue
            is_reworded = verdicts.was_edited(reply.id) and is_to_other_wording(reply, sample.task)
            is_empty = reply.outcome == "ok" and not without_thinking(reply.reply)
            if is_reworded or is_empty or (has_more_room and _was_cut_off(reply)):
                self._to_repeat.append(reply.id)
            else:
                check_unchanged(sample, reply, out)
                finished.add(reply.id)
                self.tokens_used += reply.input_tokens + reply.output_tokens
        chosen = finished.union(self._to_repeat)
        more = (question.id for question in even_order(wanted) if question.id not in chosen)
        if settings.limit is None:
            chosen.update(question.id for question in wanted)
        else:
            chosen.update(list(islice(more, max(0, settings.limit - len(chosen)))))
        self._asked = [sample for sample in samples if sample.task.id in chosen]
        self.left = [sample for sample in self._asked if sample.task.id not in finished]
        if finished:
            logger.info(
                "Resuming: %d of %d questions are finished.", len(finished), len(self._asked)
            )
        if self._to_repeat:
            logger.info(
                "%d were reworded in review, empty or cut off, and are asked again.",
                len(self._to_repeat),
            )
        self._record = run_record(job, self.agent, questions, out, self._asked)
        if len(self._asked) < len(samples):
            self._record["question_ids_asked"] = [sample.task.id for sample in self._asked]

    @contextmanager
    def started(self) -> Iterator[None]:
        """Write run.json. However the block ends, gather the saved replies and set `summary`."""
        if not self._is_resumed:
            self._store.clear()
        for id in self._to_repeat:
            self._store.forget(id)
        write_json(self._store.folder / RUN_FILE, self._record)
        try:
            yield
        finally:
            self.summary = self.gather()
        _report(self.summary, self._store.folder, has_budget=self.agent.settings.agent != "mcp")

    def gather(self) -> RunSummary:
        """Write replies.jsonl from the replies that are saved."""
        outcomes = dict.fromkeys(("ok", "refused", "truncated", "failed", "unasked"), 0)
        failures: dict[str, list[str]] = {}
        tokens, out = Counter[str](), self._store.folder

        def replies() -> Iterator[Reply]:
            for sample in self._asked:
                reply = self._store.newest(sample.task.id)
                outcomes[reply.outcome if reply else "unasked"] += 1
                if reply:
                    tokens.update(sent=reply.input_tokens, received=reply.output_tokens)
                    tokens.update(cached=reply.cached_tokens)
                    if reply.outcome == "failed":
                        failures.setdefault(reply.error or "", []).append(reply.id)
                    yield reply

        write_replies(out / REPLIES_FILE, replies())
        return RunSummary(
            len(self._asked),
            outcomes,
            failures,
            tokens["sent"],
            tokens["received"],
            out,
            tokens["cached"],
        )


def _was_cut_off(reply: Reply) -> bool:
    return "truncated" in (reply.outcome, *(step.get("outcome") for step in reply.steps))


def _read_samples(
    questions: Path, agent: Agent, model: ModelSettings, settings: RunSettings
) -> tuple[list[EvalSample], list[Question]]:
    """Return the reviewed set, and those of its questions that the settings allow to be asked."""
    if agent.is_baseline and model.model:
        raise SceneBenchError(
            f"--agent {agent.settings.agent} is a baseline that asks no model. Leave out --model."
        )
    tasks, wanted, left_out = [], [], dict[str, str]()
    for question in reviewed_questions(questions, left_out=left_out):
        tasks.append(question.task())
        if settings.verified_only and not is_verified(question):
            left_out[question.id] = "not verified"
        else:
            wanted.append(question)
    if left_out and not wanted:
        raise SceneBenchError(
            f"{questions}: no question is left to ask: {reasons_text(left_out)}. "
            "Accept some in scenebench review."
        )
    if left_out:
        logger.info("Left out: %s.", reasons_text(left_out))
    samples = samples_for(tasks, agent, questions)
    if agent.entry.is_oracle:
        by_id = {question.id: question for question in wanted}
        samples = [replace(sample, question=by_id.get(sample.task.id)) for sample in samples]
    if not samples:
        raise SceneBenchError(
            f"{questions}: has no questions. Write some with scenebench questions."
        )
    # One bad scene is skipped, but when all are bad the question file has most likely been moved.
    missing = [next((k for k, digest in i.digests.items() if not digest), None) for i in samples]
    if all(missing):
        name = str(missing[0])
        remedy = "Correct the path, which is relative to the question file."
        if agent.settings.ids and name == "video":
            remedy = "Leave out --ids, or tour a scene that has objects with --overlay ids."
        raise SceneBenchError(
            f"{questions}: the {name} {samples[0].task.files[name]} cannot be read. {remedy}"
        )
    return samples, wanted


def _report(summary: RunSummary, out: Path, *, has_budget: bool) -> None:
    counts = ", ".join(f"{count:,} {name}" for name, count in summary.outcomes.items() if count)
    tokens = f"{summary.input_tokens:,} tokens in and {summary.output_tokens:,} out"
    if summary.cached_tokens:
        tokens += f", with {summary.cached_tokens:,} read from the service's prompt cache"
    logger.info("%s: %s; %s.", out / REPLIES_FILE, counts, tokens)
    causes = sorted(summary.failures.items(), key=lambda cause: -len(cause[1]))
    for cause, ids in causes[:_CAUSES_SHOWN]:
        logger.warning("%d failed, such as %s: %s", len(ids), ids[0], cause)
    if summary.failures:
        logger.warning("The run is incomplete. The same command asks only what is missing.")
    if summary.outcomes["unasked"] and has_budget:
        logger.warning("The token budget is spent. Run again with a larger --token-budget.")
    if summary.outcomes["truncated"]:
        logger.warning(
            "Truncated replies are not answers. The same command with a larger --max-tokens asks "
            "only those again."
        )
