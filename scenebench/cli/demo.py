"""scenebench demo"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scenebench.cli.console import progress_display
from scenebench.cli.parsing import parse


@dataclass(frozen=True)
class Arguments:
    """Run every stage on a generated apartment, offline: tour, questions, runs, report, export."""

    out: Path = Path("demo")
    """The folder to write."""
    seed: int = 0
    """Picks the apartment."""
    overwrite: bool = False
    """Replace different results in OUT."""


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, "scenebench demo", arguments)

    from scenebench.pipeline.demo import demo
    from scenebench.report.text_forms import print_tables

    with progress_display() as progress:
        done = demo(args.out, seed=args.seed, overwrite=args.overwrite, progress=progress)
    print_tables(done.overview.tables)
    audit = done.audit.summary()
    real_model = [
        *("scenebench", "eval", str(done.questions), "--agent", "video"),
        *("--model", "openai/Qwen/Qwen3-VL-8B-Instruct", "--base-url", "http://localhost:8000/v1"),
        *("--out", str(args.out / "runs" / "qwen")),
    ]
    print(f"The audit confirmed {audit['right']} of {audit['questions']} keys.")
    print(f"Open {done.report}. Its two runs are guesses, not models.")
    print(f"To try a real model, here one that vLLM serves:\n\n  {shlex.join(real_model)}")
    return 0 if done.audit.passed else 1
