"""scenebench doctor"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from scenebench.cli.console import printable
from scenebench.cli.model_flags import ModelFlags
from scenebench.cli.parsing import parse
from scenebench.models.settings import ModelSettings


@dataclass(frozen=True)
class Arguments:
    """Check the back ends, ffmpeg and the extras, and with --model send that model one picture.

    The exit status is 1 if something is broken. What is merely absent is not.
    """

    json: bool = False
    """Print JSON."""
    model: ModelFlags = field(default_factory=ModelSettings)


def main(arguments: Sequence[str]) -> int:
    args = parse(Arguments, "scenebench doctor", arguments)

    from scenebench.pipeline.doctor import doctor

    findings = []
    for finding in doctor(args.model if args.model.model or args.model.base_url else None):
        findings.append(finding)
        if not args.json:
            print(printable(f"{finding.state:<7} {finding.name:<14} {finding.detail}"), flush=True)
    if args.json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2))
    return int(any(finding.state == "broken" for finding in findings))
