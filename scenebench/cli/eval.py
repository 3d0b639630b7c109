"""scenebench eval"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.agents.settings import AgentSettings
from scenebench.cli.console import progress_display
from scenebench.cli.model_flags import ModelFlags
from scenebench.cli.parsing import parse
from scenebench.models.settings import ModelSettings
from scenebench.runs.settings import RunSettings


@dataclass(frozen=True)
class Arguments:
    """Have an agent and a model answer questions, and write OUT/replies.jsonl.

    Rerunning resumes. The exit status is 1 if questions failed or are left for the next run.
    """

    questions: tyro.conf.Positional[Path]
    """A question file: JSON Lines, a JSON array or CSV."""
    out: Path
    """The run's folder."""
    agent: Annotated[AgentSettings, tyro.conf.arg(name="")] = field(default_factory=AgentSettings)
    model: ModelFlags = field(default_factory=ModelSettings)
    run: Annotated[RunSettings, tyro.conf.arg(name="")] = field(default_factory=RunSettings)
    overwrite: bool = False
    """Discard the run that is in OUT, and start again."""
    json: bool = False
    """Print the counts, failures and tokens as JSON."""


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, "scenebench eval", arguments)

    from scenebench.runs.evaluate import evaluate

    with progress_display() as progress:
        summary = evaluate(
            *(args.questions, args.out, args.agent, args.model, args.run),
            overwrite=args.overwrite,
            progress=progress,
        )
    if args.json:
        print(json.dumps(asdict(summary), indent=2))
    return int(not summary.is_complete)
