"""One question put to one model, with a record of everything that was said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from scenebench.agents.settings import AgentSettings
from scenebench.agents.tools import as_line
from scenebench.core.geometry import Float64
from scenebench.core.questions import Task, answer_form, question_text
from scenebench.core.replies import without_thinking
from scenebench.models.interface import (
    ChatModel,
    Completion,
    Message,
    NoToolsError,
    Picture,
    Schema,
    Tool,
    ToolModel,
    object_schema,
)
from scenebench.models.prompts import Prompt

_CONCLUSION = "\n\nFinal answer:"


@dataclass(frozen=True, eq=False)
class PosedImage:
    """A picture from a known place. Sending it puts that place on the episode's trail."""

    picture: Picture
    world_to_camera: Float64  # [4, 4], in the splat file's coordinates


Part = str | Picture | PosedImage


@dataclass(frozen=True, eq=False)
class Step:
    sent: Message  # what was new in this call
    completion: Completion
    world_to_camera: Float64 | None  # of the newest view that the model had been sent
    action: str | None = None
    feedback: str | None = None
    is_first: bool = False  # of a conversation


class RequestFailedError(Exception):
    """Ends an episode, whose question is left for the next run."""


class Episode:
    def __init__(
        self,
        task: Task,
        model: ChatModel,
        settings: AgentSettings,
        prompts: Mapping[str, Prompt],
        seed: int = 0,
    ) -> None:
        # A tour's folder leads to the scene's labels, so an agent gets pictures and no paths.
        self.task = replace(task, tour=None, video=None, image=None)
        self.settings, self.seed = settings, seed
        self.steps: list[Step] = []
        self.tools: Sequence[Tool] = ()  # that the model was offered
        self._model, self._prompts = model, prompts
        self._history: list[Message] = []
        self._world_to_camera: Float64 | None = None

    @property
    def question(self) -> str:
        """The question's text, with its lettered options."""
        return question_text(self.task)

    def prompt(self, name: str, **values: object) -> str:
        """Return a shipped prompt, or the user's edit of it, filled in."""
        return self._prompts[name].fill(question=self.question, **values)

    def ask(self, *parts: Part, passing: Sequence[Part] = (), schema: Schema | None = None) -> str:
        """Take the next turn of the conversation, and return the model's reply.

        `passing` goes before the parts in this turn only: for what will soon be out of date.
        """
        sent = self._message([*passing, *parts])
        reply = self._call([*self._history, sent], sent, schema)
        self._history += [self._message(parts), Message("assistant", (without_thinking(reply),))]
        return reply

    def offer(
        self, tools: Sequence[Tool], *parts: Part, passing: Sequence[Part] = ()
    ) -> Completion:
        """As `ask`, with tools to call. The feedback given to `note` is sent as their result.

        Raises NoToolsError if the model takes none, or the run's settings forbid them.
        """
        if self.settings.text_actions or not isinstance(self._model, ToolModel):
            raise NoToolsError
        sent = self._message([*passing, *parts])
        reply = self._record(sent, self._model.ask_with_tools([*self._history, sent], tools))
        said = Message("assistant", (without_thinking(reply.text),), reply.calls)
        self._history += [self._message(parts), said]
        self.tools = tools
        return reply

    def answer(self, *parts: Part) -> str:
        """Ask for the answer, after these parts, in the words of the run's strategy."""
        task, strategy = self.task, self.settings.strategy
        form, keys = answer_form(task), '"answer"'
        if strategy == "json" and task.kind == "point":
            form, keys = "the coordinates", '"x" and "y"'
        request = self.prompt(f"answer_{strategy.replace('-', '_')}", form=form, keys=keys)
        reply = self.ask(*parts, request, schema=_schema(task) if strategy == "json" else None)
        if strategy != "two-stage":
            return reply
        # The model carries on from words put in its mouth, which leave room only for an answer.
        begun = (without_thinking(reply) + _CONCLUSION).lstrip()
        messages = [*self._history[:-1], Message("assistant", (begun,))]
        ending = self._call(messages, Message("assistant", (_CONCLUSION.strip(),)), None)
        return f"{begun} {without_thinking(ending)}"

    def forget(self) -> None:
        """Start a fresh conversation. The steps so far stay on record."""
        self._history = []

    def note(self, *, action: str | None, feedback: str | None = None) -> None:
        """Record what the last reply was taken to mean, and what came of it."""
        self.steps[-1] = replace(self.steps[-1], action=action, feedback=feedback)

    def _message(self, parts: Sequence[Part]) -> Message:
        for part in parts:
            if not isinstance(part, Part):
                raise TypeError(f"a model is sent texts, pictures and views, not {type(part)}")
            if isinstance(part, PosedImage):
                self._world_to_camera = part.world_to_camera
        calls = self._history[-1].calls if self._history else ()
        results = tuple(
            (call, "Not done." if index else self.steps[-1].feedback or "Noted.")
            for index, call in enumerate(calls)
        )
        shown = tuple(p.picture if isinstance(p, PosedImage) else p for p in parts)
        return Message("user", shown, results=results)

    def _call(self, messages: Sequence[Message], sent: Message, schema: Schema | None) -> str:
        return self._record(
            sent, self._model.ask(list(map(_as_text, messages)), schema=schema)
        ).text

    def _record(self, sent: Message, completion: Completion) -> Completion:
        self.steps.append(Step(sent, completion, self._world_to_camera, is_first=not self._history))
        if completion.outcome == "failed":
            raise RequestFailedError(completion.error or "the request failed")
        return completion


def _as_text(message: Message) -> Message:
    """Write out any calls and results, for a request that offers no tools."""
    results = (text for _, text in message.results)
    calls = (f"Action: {as_line(call)}" for call in message.calls)
    return Message(message.role, (*results, *message.parts, *calls))


def _schema(task: Task) -> Schema:
    number = {"type": "number"}
    if task.kind == "point":
        return object_schema(x=number, y=number)
    if task.kind == "number":
        return object_schema(answer=number)
    letters = list(ascii_uppercase[: len(task.options) or None])
    allowed = {"yes_no": {"enum": ["yes", "no"]}, "choice": {"enum": letters}}
    return object_schema(answer={"type": "string", **allowed.get(task.kind, {})})
