"""Running an agent on questions, and saving each reply with its steps."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from numbers import Real
from pathlib import Path
from typing import Any

from scenebench.agents.camera import VirtualCamera
from scenebench.agents.episode import Episode, RequestFailedError, Step
from scenebench.agents.inputs import EvalSample, LoadedSample, load_samples
from scenebench.agents.oracle import Oracle
from scenebench.agents.registry import Agent, open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import explain, is_plugin
from scenebench.core.questions import Reply
from scenebench.core.threads import map_in_threads
from scenebench.evaluation.store import RunStore
from scenebench.models.interface import (
    ChatModel,
    Completion,
    Message,
    NoToolsError,
    Picture,
    Schema,
    Tool,
    ToolModel,
)
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelSettings


def run_episode(
    loaded: LoadedSample, agent: Agent, model: ChatModel, seed: int, keep: Callable[[Picture], str]
) -> Reply:
    """Run the agent on one question. `keep` stores a picture and returns its name."""
    task, footage = loaded.sample.task, loaded.footage
    camera = loaded.world and VirtualCamera(
        loaded.world, agent.settings.view_width, footage.cameras
    )
    if (question := loaded.sample.question) and loaded.known and camera and task.video:
        steps = agent.settings.steps or 0
        model = Oracle(question, loaded.known, camera, task.video, footage.indices, steps)
    episode = Episode(task, model, agent.settings, agent.prompts, seed)
    handed = {"episode": episode, "footage": footage, "camera": camera}
    try:
        text = agent.function(**{name: handed[name] for name in agent.takes})
    except RequestFailedError as error:
        reply = Reply(task.id, "", "failed", str(error))
    except SceneBenchError:
        raise
    except Exception as error:
        reply = Reply(task.id, "", "failed", f"{agent.settings.agent}: {explain(error)}")
    else:
        if not isinstance(text, str | Real):
            raise SceneBenchError(
                f"{agent.settings.agent}: returned {type(text).__name__}. Return the reply's text."
            )
        reply = Reply(task.id, ("yes" if text else "no") if isinstance(text, bool) else str(text))
        if episode.steps:
            last = episode.steps[-1].completion
            reply = replace(reply, outcome=last.outcome, error=last.error)
        if reply.outcome == "ok" and not reply.reply.strip():
            reply = replace(reply, outcome="failed", error="the reply is empty")
    return with_steps(reply, loaded, episode.steps, episode.tools, keep)


def with_steps(
    reply: Reply,
    loaded: LoadedSample,
    steps: Sequence[Step],
    tools: Sequence[Tool],
    keep: Callable[[Picture], str],
) -> Reply:
    """Return a reply with the record of how it was reached."""
    # By identity, since a video that stands still has frames that are equal.
    sent = {id(picture) for step in steps for picture in step.sent.pictures}
    frames = zip(loaded.footage.indices, loaded.footage.frames, strict=True)
    return replace(
        reply,
        frames=tuple(index for index, picture in frames if id(picture) in sent),
        pictures=len(sent),
        input_tokens=sum(step.completion.input_tokens for step in steps),
        output_tokens=sum(step.completion.output_tokens for step in steps),
        cached_tokens=sum(step.completion.cached_tokens for step in steps),
        steps=tuple(_step_row(step, keep) for step in steps),
        extra={"inputs": loaded.sample.digests}
        | ({"tools": list(map(asdict, tools))} if tools else {}),
    )


def _step_row(step: Step, keep: Callable[[Picture], str]) -> dict[str, Any]:
    completion, pose = step.completion, step.world_to_camera
    optional = {
        "outcome": completion.outcome != "ok" and completion.outcome,
        "reasoning": completion.reasoning,
        "served_by": completion.served_by,
        "world_to_camera": pose is not None and (pose.round(6) + 0.0).tolist(),
        "action": step.action,
        "feedback": step.feedback,
        "calls": [{"name": call.name, "arguments": call.fields} for call in completion.calls],
        "results": [text for _, text in step.sent.results],
        "picture_lines": _picture_lines(step.sent),
        "first": step.is_first,
    }
    return {
        "prompt": step.sent.text,
        "pictures": [keep(picture) for picture in step.sent.pictures],
        "reply": completion.text,
        "input_tokens": completion.input_tokens,
        "output_tokens": completion.output_tokens,
        **{name: value for name, value in optional.items() if value},
    }


def _picture_lines(message: Message) -> list[int]:
    """Return how many lines of the message's text come before each of its pictures."""
    lines = (part.count("\n") + 1 if isinstance(part, str) else 0 for part in message.parts)
    places = zip(accumulate(lines), message.parts, strict=True)
    return [place for place, part in places if isinstance(part, Picture)]


class Answerer:
    """Answers whole scenes into a run's folder, with one model. Several may share a run."""

    def __init__(
        self, out: Path, agent: AgentSettings, model: ModelSettings, models: ModelPool
    ) -> None:
        self._agent, self._settings, self._models = open_agent(agent, model.model), model, models
        self._store = RunStore(out, model.image_side)
        self._explores = "camera" in self._agent.takes
        # With its replies kept, an exploration that was cut short replays for nothing.
        cache = self._store.cache if self._explores else None
        is_policy = not model.model and (self._agent.is_baseline or is_plugin(agent.agent))
        self._model = None if is_policy else models.open(model, cache)

    def answer(
        self, scenes: Iterable[Sequence[EvalSample]], advance: Callable[[], None] = lambda: None
    ) -> None:
        """Save a reply to each question, until the token budget is spent."""
        budget, concurrency, stop = (
            self._models.budget,
            self._settings.concurrency,
            threading.Event(),
        )

        model = _StoppableModel(self._agent.settings.agent, self._model, stop)

        def answer_one(loaded: LoadedSample | Reply) -> bool:
            if stop.is_set() or budget.is_spent:
                return False
            try:
                if isinstance(loaded, LoadedSample):
                    seed, keep = self._settings.seed or 0, self._store.picture_name
                    loaded = run_episode(loaded, self._agent, model, seed, keep)
                self._store.check_served_by(loaded)
                self._store.save(loaded)
            except BaseException:
                stop.set()  # at once, since the next scene may still be loading
                raise
            return True

        loads = (load_samples(scene, self._agent) for scene in scenes if not budget.is_spent)
        # Splats are large, so only two are held. Frames can queue further ahead.
        slack = 0 if self._explores else 2 * concurrency
        with closing(
            map_in_threads(answer_one, loads, concurrency, slack=slack, stop=stop)
        ) as done:
            for _, was_asked in done:
                if was_asked:
                    advance()


@dataclass
class _StoppableModel:
    """Ends an episode at its next request, once the run is stopping."""

    name: str  # of the agent
    model: ChatModel | None
    stop: threading.Event

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        return self._running().ask(messages, schema=schema)

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        if not isinstance(model := self._running(), ToolModel):
            raise NoToolsError
        return model.ask_with_tools(messages, tools)

    def _running(self) -> ChatModel:
        if self.model is None:
            raise SceneBenchError(f"{self.name}: asks a model, and none is named. Add --model.")
        if self.stop.is_set():
            raise RequestFailedError("the run was stopped")
        return self.model
