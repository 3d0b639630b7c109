"""From an agent's name to an agent.

An agent is a function that returns its reply. It is handed the `episode`, and also the
`footage` and a `camera` if it has parameters of those names. Nothing else is loaded for it.
"""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from scenebench.agents.settings import AgentSettings, Strategy
from scenebench.errors import SceneBenchError
from scenebench.models.prompts import SHIPPED, Prompt, load_prompt
from scenebench.plugins import is_plugin, load_plugin, plugin_digest


@dataclass(frozen=True)
class Entry:
    function: str  # module:name, in this package
    frames: int | None = None  # the default budgets; None where the agent has no use for one
    steps: int | None = None
    strategy: Strategy | None = None  # that the name promises
    is_baseline: bool = False
    check: str | None = None  # a function of the settings, which raises if the agent cannot run


AGENTS = {
    "blind": Entry("blind:blind"),
    "video": Entry("video:video", frames=32),
    "video-cot": Entry("video:video", frames=32, strategy="cot"),
    "panorama": Entry("panorama:panorama"),
    "cov": Entry("cov:cov", frames=16, steps=12),
    "think3d": Entry("think3d:think3d", frames=16, steps=3, check="clouds:check"),
    "surveyor": Entry("surveyor:surveyor", frames=16, steps=20),
    "random": Entry("baselines:random_guess", is_baseline=True),
    "prior": Entry("baselines:prior_guess", is_baseline=True),
}

_NOTES = {
    "think3d": "A variant of Think3D: its point clouds come from depth rendered from the splat at "
    "known poses, which is cleaner than the original's learned reconstruction.",
    "surveyor": "The surveyor measures with depth rendered from the splat, at the scene's scale.",
    "random": "A baseline, not a model: random guesses, made without seeing the scene.",
    "prior": "A baseline, not a model: fixed guesses, made without seeing the scene or the keys.",
}
_PARAMETERS = ("episode", "footage", "camera")


@dataclass(frozen=True)
class Agent:
    function: Callable[..., str]
    takes: frozenset[str]
    settings: AgentSettings  # with the agent's defaults filled in, and None for what it ignores
    prompts: Mapping[str, Prompt]
    is_baseline: bool

    def record(self) -> dict[str, Any]:
        """The settings that decide replies."""
        settings = self.settings
        record: dict[str, Any] = {
            "strategy": None if self.is_baseline else settings.strategy,
            "frames": settings.frames,
            "steps": settings.steps,
            "ids": settings.ids if settings.frames else None,
            "view_width": settings.view_width if "camera" in self.takes else None,
            "depth": settings.depth if settings.agent == "think3d" else None,
        }
        for name in ("agent", "depth"):
            if is_plugin(plugin := getattr(settings, name)):
                record[f"{name}_code_digest"] = plugin_digest(plugin)
        return {name: value for name, value in record.items() if value is not None}

    def notes(self) -> list[str]:
        """What a reader of the scores has to know."""
        settings = self.settings
        notes = [_NOTES[settings.agent]] if settings.agent in _NOTES else []
        if settings.agent == "think3d" and settings.depth != "rendered":
            notes = [f"A variant of Think3D: its point clouds come from {settings.depth}."]
        if settings.ids:
            notes.append("An assisted run: object ids were drawn on the frames.")
        if settings.strategy.startswith("spatial-prompt"):
            notes.append("SpatialPrompt is in SceneBench's own words, not the published ones.")
        return notes


def open_agent(settings: AgentSettings) -> Agent:
    name = settings.agent
    if name in AGENTS:
        entry = AGENTS[name]
        function = load_plugin(f"{__package__}.{entry.function}")
    elif is_plugin(name):
        function = load_plugin(name)
        entry = _own_entry(name, function)
    else:
        likely = difflib.get_close_matches(name.lower(), AGENTS, n=1) or AGENTS
        raise SceneBenchError(
            f"--agent {name} is not an agent. Use {', '.join(likely)}, or my_file.py:my_agent."
        )
    settings = _with_defaults(settings, entry)
    if entry.check:
        load_plugin(f"{__package__}.{entry.check}")(settings)
    names = (path.stem for kind in ("agent", "answer") for path in SHIPPED.glob(f"{kind}_*.txt"))
    prompts = {name: load_prompt(name, settings.prompts) for name in sorted(names)}
    takes = frozenset(inspect.signature(function).parameters).intersection(_PARAMETERS)
    return Agent(function, takes, settings, prompts, entry.is_baseline)


def _own_entry(name: str, function: Callable[..., str]) -> Entry:
    signature = inspect.signature(function)
    takes = {key: None for key in _PARAMETERS if key == "episode" or key in signature.parameters}
    try:
        signature.bind(**takes)
    except TypeError:
        raise SceneBenchError(
            f"{name}: takes ({', '.join(signature.parameters)}). An agent is a function of "
            "episode, and of footage and camera if it wants them. Use those names."
        ) from None
    return Entry(name, frames=16 if "footage" in takes else None, steps=12)


def _with_defaults(settings: AgentSettings, entry: Entry) -> AgentSettings:
    name = settings.agent
    if settings.ids and not entry.frames:
        raise SceneBenchError(f"--agent {name} is shown no video. Leave out --ids.")
    if entry.strategy and settings.strategy not in ("standard", entry.strategy):
        raise SceneBenchError(
            f"--agent {name} has a strategy of its own. For {settings.strategy}, use --agent video."
        )
    return replace(
        settings,
        strategy="standard" if entry.is_baseline else entry.strategy or settings.strategy,
        frames=entry.frames and (settings.frames or entry.frames),
        steps=entry.steps and (entry.steps if settings.steps is None else settings.steps),
    )
