"""The two programs. Only the module of the command that is run gets imported."""

import difflib
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import get_type_hints

from scenebench.cli.console import say, show_messages
from scenebench.cli.parsing import parse_arguments
from scenebench.core.errors import SceneBenchError

COMMANDS = {
    "audit": ("questions", "Recompute every key of a question set, and measure its shortcuts."),
    "build": ("jobs", "Turn a splat, or a folder of scenes, into an audited set and an export."),
    "demo": ("jobs", "Run every stage on a generated apartment, offline."),
    "describe": ("scenes", "Have a model write descriptions and attributes for a labelled scene."),
    "doctor": ("jobs", "Check the back ends, ffmpeg, the extras and a model's endpoint."),
    "eval": ("evaluation", "Have an agent and a model answer questions."),
    "export": ("questions", "Write questions for lmms-eval, LLaMA-Factory and other tools."),
    "inspect": ("scenes", "Say what a scene holds, and which way up and how large it seems."),
    "label": ("scenes", "Find the objects and rooms in a bare splat."),
    "mcp": ("assistants", "Let an assistant explore a scene or answer questions, over MCP."),
    "questions": ("questions", "Write questions that the videos of tours can answer."),
    "render": ("tours", "Render pictures and depth maps from given cameras."),
    "report": ("evaluation", "Compare runs in tables and plots."),
    "review": ("questions", "Verify, rate and answer questions, and replay agents, in a browser."),
    "run": ("jobs", "Carry out a whole experiment, here or on a cluster."),
    "score": ("evaluation", "Score a run's replies, or replies from elsewhere."),
    "status": ("jobs", "Show how far an experiment or a batch of scenes has come."),
    "suite": ("questions", "Write the questions of Q-Spatial, NoReGeo or VSI-Bench."),
    "synth": ("scenes", "Generate a labelled apartment."),
    "train": ("evaluation", "Fine-tune GeoThinker, or fit linear probes on a vision encoder."),
}
"""Each command's module in this package, which has a `run_NAME(args)`, and its purpose."""


def render_trajectories(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    return (
        _version() if "--version" in arguments else _run("tours", "render_trajectories", arguments)
    )


def scenebench(arguments: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help", "help"):
        print("usage: scenebench COMMAND [--help] ...\n")
        print("\n".join(f"  {name:<10} {purpose}" for name, (_, purpose) in COMMANDS.items()))
        print("\nrender-trajectories SCENE makes tour videos.")
        return 0
    if command == "--version":
        return _version()
    if command == "render-trajectories":
        return render_trajectories(rest)
    if command not in COMMANDS:
        likely = difflib.get_close_matches(command, COMMANDS, n=1) or COMMANDS
        say(f"error: {command!r} is not a command. Use {', '.join(likely)}.")
        return 2
    return _run(COMMANDS[command][0], command, rest)


def _version() -> int:
    from importlib.metadata import version

    print(version("scenebench"))
    return 0


def _run(module: str, command: str, arguments: Sequence[str]) -> int:
    show_messages()
    # By default, collections take a fifth of the time that importing SciPy or torch does.
    gc.set_threshold(50_000)
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's code page cannot spell every label
    try:
        run = getattr(importlib.import_module(f"scenebench.cli.{module}"), f"run_{command}")
        # A command with presets or verbs parses its own arguments.
        kind = get_type_hints(run).get("args")
        return (
            run(parse_arguments(kind, f"scenebench {command}", arguments) if kind else arguments)
            or 0
        )
    except SceneBenchError as error:
        say(f"error: {error}")
        return 2
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        say("Stopped. The same command carries on from here.")
        return 130
