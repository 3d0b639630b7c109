"""How far a batch has come, read from its files alone."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scenebench.batch.ledger import FOLDER, HEARTBEAT_S, Ledger
from scenebench.errors import SceneBenchError
from scenebench.storage import read_json

_SILENT_S = 6 * HEARTBEAT_S  # NFS may show a file's time a minute late


@dataclass
class StageStatus:
    stage: str
    total: int
    done: int = 0
    running: dict[str, str] = field(default_factory=dict)  # name: machine
    silent: dict[str, str] = field(default_factory=dict)  # begun by a worker that seems dead
    failed: dict[str, str] = field(default_factory=dict)  # name: reason
    waiting: int = 0
    tokens: int = 0
    worker_seconds: float = 0.0
    seconds_left: float | None = None  # at the pace so far, with the workers now running


def status(out: Path) -> list[StageStatus]:
    """Each stage that has begun in `out`, in the order in which they began."""
    plans = {path.stem: read_json(path) for path in (out / FOLDER).glob("[!.]*.json")}
    if not plans:
        raise SceneBenchError(
            f"{out}: no batch has run here. Give the --out folder of scenebench run, or of a "
            "command that was given many scenes."
        )
    stages = sorted(plans, key=lambda stage: plans[stage]["started"])
    return [_of(Ledger(out, s), list(plans[s]["units"]), plans[s]["digest"]) for s in stages]


def _of(ledger: Ledger, names: list[str], digest: str) -> StageStatus:
    found = StageStatus(ledger.stage, len(names))
    for name in names:
        entry = ledger.read(name)
        found.tokens += entry.tokens if entry else 0
        if entry is None or entry.state == "held" or entry.digest not in (digest, ""):
            found.waiting += 1
        elif entry.state == "done":
            found.done += 1
            found.worker_seconds += entry.seconds
        elif entry.state == "running":
            (found.running if _is_fresh(ledger.path(name)) else found.silent)[name] = entry.host
        else:
            found.failed[name] = entry.error or ""
    if found.done and found.running:
        left = found.waiting + len(found.silent) + len(found.running) / 2
        found.seconds_left = left * found.worker_seconds / found.done / len(found.running)
    return found


def _is_fresh(path: Path) -> bool:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime < _SILENT_S
    return False
