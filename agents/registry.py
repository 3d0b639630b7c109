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
from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import is_plugin, load_plugin, plugin_digest
from scenebench.models.geothinker.card import NONE, RENDERED, Card, read_card
from scenebench.models.prompts import SHIPPED, Prompt, load_prompt


@dataclass(frozen=True)
class AgentSpec:
    function: str  # module:name, in this package
    frames: int | None = None  # the default budgets; None where the agent has no use for one
    steps: int | None = None
    strategy: Strategy | None = None  # that the name promises
    is_baseline: bool = False
    check: str | None = None  # a function of the settings, which raises if the agent cannot run
    sends_depth: bool = False  # with its pictures, to a model that was trained on rendered depth
    note: str | None = None  # for the report
    is_oracle: bool = False  # a model that knows the labels and the key answers for it


AGENTS = {
    "blind": AgentSpec("single_turn:blind"),
    "video": AgentSpec("single_turn:video", frames=32),
    "video-cot": AgentSpec("single_turn:video", frames=32, strategy="cot"),
    "panorama": AgentSpec("panorama:panorama"),
    "cov": AgentSpec("cov:cov", frames=16, steps=12),
    "think3d": AgentSpec("think3d:think3d", frames=16, steps=3, check="think3d:check"),
    "surveyor": AgentSpec(
        "surveyor:surveyor",
        frames=16,
        steps=20,
        note="The surveyor measures with depth rendered from the splat, at the scene's scale.",
    ),
    "geothinker": AgentSpec("single_turn:geothinker", frames=32, sends_depth=True),
    "random": AgentSpec(
        "single_turn:random_guess",
        is_baseline=True,
        note="A baseline, not a model: random guesses, made without seeing the scene.",
    ),
    "prior": AgentSpec(
        "single_turn:prior_guess",
        is_baseline=True,
        note="A baseline, not a model: fixed guesses, made without seeing the scene or the keys.",
    ),
    "oracle": AgentSpec(
        "surveyor:surveyor",
        frames=16,
        steps=20,
        is_baseline=True,
        is_oracle=True,
        note="An oracle, not a model: it is told where the evidence is, and the key.",
    ),
}

_RENDERED_CLOUDS = (
    "depth rendered from the splat at known poses, which is cleaner than the original's learned "
    "reconstruction"
)
_RENDERED_GEOMETRY = (
    "Its geometry is depth rendered from the splat, with the cameras' true poses and the scene's "
    "scale. That is more than a video shows, and more than the original GeoThinker gets."
)
_PARAMETERS = ("episode", "footage", "camera")


@dataclass(frozen=True)
class Agent:
    function: Callable[..., object]
    takes: frozenset[str]
    settings: AgentSettings  # with the agent's defaults filled in, and None for what it ignores
    prompts: Mapping[str, Prompt]
    entry: AgentSpec
    card: Card | None  # of its model, if that is a GeoThinker checkpoint

    @property
    def is_baseline(self) -> bool:
        return self.entry.is_baseline

    @property
    def needs_depth(self) -> bool:
        return self.entry.sends_depth and self.card is not None and self.card.geometry == RENDERED

    @property
    def needs_scene(self) -> bool:
        return "camera" in self.takes or self.needs_depth

    def record(self) -> dict[str, Any]:
        """Return the settings that decide replies."""
        settings = self.settings
        record: dict[str, Any] = {
            "strategy": None if self.is_baseline else settings.strategy,
            "frames": settings.frames,
            "steps": settings.steps,
            "ids": settings.ids if settings.frames else None,
            "view_width": settings.view_width if "camera" in self.takes else None,
            "text_actions": ("camera" in self.takes and settings.text_actions) or None,
            "depth": settings.depth if settings.agent == "think3d" else None,
            "geometry": self.card and self.card.geometry,
            "checkpoint_digest": self.card and self.card.digest,
        }
        for name in ("agent", "depth"):
            if is_plugin(plugin := getattr(settings, name)):
                record[f"{name}_code_digest"] = plugin_digest(plugin)
        return {name: value for name, value in record.items() if value is not None}

    def notes(self) -> list[str]:
        """Return what a reader of the scores has to know."""
        settings = self.settings
        notes = [self.entry.note] if self.entry.note else []
        if settings.agent == "think3d":
            source = _RENDERED_CLOUDS if settings.depth == "rendered" else settings.depth
            notes.append(f"A variant of Think3D: its point clouds come from {source}.")
        if self.needs_depth:
            notes.append(_RENDERED_GEOMETRY)
        elif self.entry.sends_depth and (self.card is None or self.card.geometry == NONE):
            notes.append("This model fuses no geometry: it saw the frames alone.")
        if settings.ids:
            notes.append("An assisted run: object ids were drawn on the frames.")
        if settings.strategy.startswith("spatial-prompt"):
            notes.append("SpatialPrompt is in SceneBench's own words, not the published ones.")
        return notes


def open_agent(settings: AgentSettings, model: str = "") -> Agent:
    name = settings.agent
    if name in AGENTS:
        entry = AGENTS[name]
        function = load_plugin(f"{__package__}.{entry.function}")
        takes = _parameters(name, function)
    elif is_plugin(name):
        function = load_plugin(name)
        takes = _parameters(name, function)
        entry = AgentSpec(name, frames=16 if "footage" in takes else None, steps=12)
    else:
        likely = difflib.get_close_matches(name.lower(), AGENTS, n=1) or AGENTS
        raise SceneBenchError(
            f"--agent {name} is not an agent. Use {', '.join(likely)}, or my_file.py:my_agent."
        )
    settings = _with_defaults(settings, entry)
    if entry.check:
        load_plugin(f"{__package__}.{entry.check}")(settings)
    names = (path.stem for kind in ("agent", "answer") for path in SHIPPED.glob(f"{kind}_*.txt"))
    # Another agent's prompt decides none of this one's replies.
    others = {f"agent_{other}" for other in AGENTS if AGENTS[other].steps}
    unused = others if name in AGENTS and not entry.steps else set()
    prompts = {name: load_prompt(name, settings.prompts) for name in sorted(set(names) - unused)}
    card = read_card(model)
    if card and card.geometry == RENDERED and takes - {"episode"} and not entry.sends_depth:
        raise SceneBenchError(
            f"{model}: was trained on rendered depth, which --agent {name} does not send. "
            "Use --agent geothinker."
        )
    return Agent(function, takes, settings, prompts, entry, card)


def _with_defaults(settings: AgentSettings, entry: AgentSpec) -> AgentSettings:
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


def _parameters(name: str, function: Callable[..., object]) -> frozenset[str]:
    """Return which of episode, footage and camera the function takes."""
    signature = inspect.signature(function)
    takes = frozenset(signature.parameters).intersection(_PARAMETERS)
    try:
        signature.bind(**dict.fromkeys(takes))
    except TypeError:
        raise SceneBenchError(
            f"{name}: takes ({', '.join(signature.parameters)}). An agent is a function of "
            "episode, and of footage and camera if it wants them. Use those names."
        ) from None
    return takes
