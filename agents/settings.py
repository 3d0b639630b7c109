"""Who answers, and how. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from scenebench.core.plugins import name_of
from scenebench.core.settings import check_choice, check_range, coerce_fields
from scenebench.renderers.options import Backend

Strategy = Literal["standard", "cot", "spatial-prompt", "spatial-prompt-steps", "two-stage", "json"]


@dataclass(frozen=True)
class AgentSettings:
    """The agent, and what it is allowed."""

    agent: str = "video"
    """Such as blind, video, cov or geothinker, or your own FILE.py:FUNCTION. The baselines random
    and prior need no model. --agent help names them all."""
    strategy: Strategy = "standard"
    """How the answer is asked for, whatever the agent."""
    frames: int | Literal["all"] | None = None
    """How many frames of the video are shown. Default: 32, or 16 for agents that explore."""
    steps: int | None = None
    """The most actions before the answer. Default: 12 for cov, 3 for think3d, 20 for surveyor."""
    ids: bool = False
    """Show the video that has object ids drawn on it. The run is labelled as assisted."""
    view_width: int = 640
    """Of rendered views, in pixels. Panoramas and maps grow with it."""
    depth: str = "rendered"
    """Where think3d's depth comes from: rendered, or your own FILE.py:FUNCTION."""
    prompts: Path | None = None
    """A folder of edited prompts."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""
    text_actions: bool = False
    """Have the model write its actions as text, even where its service has tool calls."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        for name in ("agent", "depth"):
            object.__setattr__(self, name, name_of(getattr(self, name)))
        check_range("frames", None if self.frames == "all" else self.frames, 1, 10**6)
        check_range("steps", self.steps, 0, 500)
        check_range("view_width", self.view_width, 64, 2048)
        check_choice("strategy", self.strategy, get_args(Strategy))
