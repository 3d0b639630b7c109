"""The command that serves assistants: mcp."""

from dataclasses import dataclass, field
from pathlib import Path

import tyro

from scenebench.agents.settings import AgentSettings
from scenebench.cli.parsing import Flags
from scenebench.core.errors import SceneBenchError, install_command
from scenebench.evaluation.settings import RunSettings
from scenebench.io.settings import SceneOptions
from scenebench.renderers.options import Backend


@dataclass(frozen=True)
class McpArguments:
    """Let an assistant look, move and measure in a scene, as an MCP server on stdio.

    Given questions, it serves them one by one and records a run. Restarting resumes.
    """

    scene: tyro.conf.Positional[Path | None] = None
    """A splat, a scene or a tour; or a question file, as for --questions."""
    questions: Path | None = None
    """A question file. Each question is explored in its own tour's scene."""
    out: Path = Path("runs/mcp")
    """With questions: the run's folder."""
    assistant: str = "assistant"
    """With questions: its name in reports."""
    limit: int | None = None
    """Serve only this many questions, spread evenly over scenes, types and formats."""
    steps: int = 20
    """The most tool calls before a question's answer."""
    frames: int = 16
    """How many frames of its video come with a question."""
    view_width: int = 640
    """Of rendered views, in pixels. The map grows with it."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""
    overwrite: bool = False
    """Discard the run that is in OUT, and start again."""
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)


def run_mcp(args: McpArguments) -> None:
    from scenebench.agents.world import scene_and_world
    from scenebench.core.outputs import sole_writer
    from scenebench.evaluation.sessions import QuestionSession, SceneSession

    try:
        from scenebench.evaluation.mcp_server import serve
    except ImportError as error:
        raise SceneBenchError(f"mcp needs the MCP SDK. Run: {install_command('mcp')}") from error
    settings = AgentSettings(
        frames=args.frames, steps=args.steps, view_width=args.view_width, backend=args.backend
    )
    is_set = args.scene and args.scene.suffix.lower() in (".jsonl", ".csv")
    if questions := args.questions or (is_set and args.scene):
        with sole_writer(args.out):
            session = QuestionSession(
                *(questions, args.out, args.assistant, settings, RunSettings(args.limit)),
                overwrite=args.overwrite,
            )
            with session.run.started():
                serve(session)
    elif args.scene:
        serve(
            SceneSession(
                scene_and_world(args.scene, args.options, args.backend)[1], args.view_width
            )
        )
    else:
        raise SceneBenchError("Give a SCENE to explore, or --questions to answer.")
