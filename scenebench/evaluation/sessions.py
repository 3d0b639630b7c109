"""A scene, or a set of questions, for an assistant that runs its own loop and calls our tools."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from scenebench.agents.actions import act
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.episode import Episode, Part
from scenebench.agents.inputs import LoadedSample, by_scene, load_samples
from scenebench.agents.registry import open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.agents.surveyor import (
    SURVEYING_TOOLS,
    SurveyDisplay,
    survey_opening,
    surveying_tools,
)
from scenebench.agents.tools import ANSWER, Toolbox, answer_in, as_line
from scenebench.agents.world import World
from scenebench.core.questions import Reply, answer_form
from scenebench.evaluation.episodes import with_steps
from scenebench.evaluation.evaluate import PendingRun
from scenebench.evaluation.settings import RunSettings
from scenebench.evaluation.store import RunStore
from scenebench.models.interface import Completion, Message, Schema, Tool, ToolCall, object_schema
from scenebench.models.settings import ModelSettings

_NEXT = Tool("next_question", "Start on the next question, or see this one again.", object_schema())
_NOTE = (
    "An assistant answered over MCP, with the surveyor's tools. Its own prompts, tools and memory "
    "of earlier questions are not recorded, and neither are its tokens."
)


@dataclass(frozen=True)
class ToolResult:
    parts: Sequence[Part]
    is_error: bool = False


def _declared(*left_out: str) -> list[Tool]:
    """Return the tools, which are known before any scene is loaded."""
    of_camera = {name: getattr(VirtualCamera, name) for name in SURVEYING_TOOLS}
    toolbox = Toolbox({"look": SurveyDisplay.look, "map": SurveyDisplay.map} | of_camera)
    return [tool for tool in toolbox.tools if tool.name not in left_out]


def _use(display: SurveyDisplay, call: ToolCall) -> ToolResult:
    toolbox = Toolbox({"look": display.look, "map": display.map, **surveying_tools(display.camera)})
    feedback, shown = act(toolbox, call, display.show)
    return ToolResult([feedback, *shown], is_error=feedback.startswith("Nothing was done"))


class SceneSession:
    """Free exploration. The scene's free space is worked out at the first call."""

    instructions = (
        "You control a camera in a 3D scene. Lengths are in metres. Start with look and map. To "
        "measure, mark points in your view, and then ask for their distance or bearing."
    )

    def __init__(self, open_world: Callable[[], World], view_width: int) -> None:
        self.tools, self._open_world, self._width = _declared("view"), open_world, view_width

    @cached_property
    def _display(self) -> SurveyDisplay:
        return SurveyDisplay(VirtualCamera(self._open_world(), self._width))

    def call(self, call: ToolCall) -> ToolResult:
        return _use(self._display, call)


class _Relay:
    """Stands for the assistant in an `Episode`, which then keeps the record."""

    name, call = "mcp", ToolCall("")

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        return Completion("", calls=(self.call,))

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        return self.ask(messages)


@dataclass
class _OpenQuestion:
    loaded: LoadedSample
    episode: Episode
    display: SurveyDisplay
    opening: Sequence[Part]
    shown: Sequence[Part]  # since the last call


class QuestionSession:
    """One question after another, saved as an ordinary run. No key or score is ever sent."""

    instructions = (
        "You answer questions about 3D scenes by moving a camera in them. Call next_question, "
        "explore, and call answer. Go on until no question is left."
    )

    def __init__(
        self,
        questions: Path,
        out: Path,
        assistant: str,
        settings: AgentSettings,
        how: RunSettings,
        *,
        overwrite: bool = False,
    ) -> None:
        agent = open_agent(replace(settings, agent="surveyor"))
        self._agent = replace(
            agent,
            settings=replace(agent.settings, agent="mcp"),
            entry=replace(agent.entry, note=_NOTE),
        )
        self.run = PendingRun(questions, out, self._agent, ModelSettings(assistant), how, overwrite)
        self.tools = [_NEXT, *_declared(), ANSWER]
        self._store, self._relay, self._left = RunStore(out), _Relay(), len(self.run.left)
        self._waiting = self._load()
        self._open: _OpenQuestion | None = None

    def call(self, call: ToolCall) -> ToolResult:
        if call.name == _NEXT.name:
            self._open = self._open or next(self._waiting, None)
            return ToolResult(self._open.opening if self._open else ["No question is left."])
        if (current := self._open) is None:
            return ToolResult([f"No question is open. Call {_NEXT.name}."], is_error=True)
        episode, is_answer = current.episode, call.name == ANSWER.name
        steps_left = (episode.settings.steps or 0) - len(episode.steps)
        if not (answer_in(call) if is_answer else steps_left):
            spent = "" if is_answer else "Your steps are spent. "
            return ToolResult([f"{spent}Call answer with {answer_form(episode.task)}."], True)
        self._relay.call = call
        episode.offer(self.tools[1:], *current.shown)
        if is_answer:
            episode.note(action=ANSWER.name)
            reply, keep = Reply(episode.task.id, answer_in(call)), self._store.picture_name
            self._save(with_steps(reply, current.loaded, episode.steps, episode.tools, keep))
            self._open = None
            return ToolResult([f"Saved. Questions left: {self._left}."])
        result = _use(current.display, call)
        feedback, *shown = result.parts
        episode.note(action=as_line(call), feedback=str(feedback))
        current.shown = [*shown, f"Steps left: {steps_left - 1}."]
        return replace(result, parts=[feedback, *current.shown])

    def _load(self) -> Iterator[_OpenQuestion]:
        settings = self._agent.settings
        for samples in by_scene(self.run.left):
            for loaded in load_samples(samples, self._agent):
                if isinstance(loaded, Reply):  # its files cannot be read
                    self._save(loaded)
                    continue
                assert loaded.world
                task, footage = loaded.sample.task, loaded.footage
                episode = Episode(task, self._relay, settings, self._agent.prompts)
                display = SurveyDisplay(
                    VirtualCamera(loaded.world, settings.view_width, footage.cameras)
                )
                request = f"Within {settings.steps} steps, call answer with {answer_form(task)}."
                opening = [*survey_opening(episode, footage, display), *display.map(), request]
                yield _OpenQuestion(loaded, episode, display, opening, opening)

    def _save(self, reply: Reply) -> None:
        self._store.save(reply)
        self._left -= 1
        self.run.gather()  # now, since a client may stop its server by killing it
