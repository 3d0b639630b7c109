"""A batch's state, as files in OUT/.batch.

`STAGE.json` says what was asked, and `STAGE/NAME.json` what became of one unit. Each file has one
writer at a time and is renamed into place, so there is nothing to lock, also on NFS.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from scenebench.batch.stage import Stage, Unit, digest_of
from scenebench.errors import SceneBenchError
from scenebench.storage import read_json, write_json

FOLDER = ".batch"
HEARTBEAT_S = 30.0

State = Literal["running", "done", "failed", "lost", "held"]
"""`lost` with its worker; `held` back by the token budget."""


@dataclass(frozen=True)
class Entry:
    name: str
    state: State
    round: str = ""  # tells this attempt from earlier runs'
    host: str = ""
    started: float = 0.0  # Unix time
    seconds: float = 0.0
    tokens: int = 0  # over all attempts but those that were killed
    digest: str = ""  # of the stage's settings
    stamp: str = ""  # of the unit's files, as they were when it was done
    error: str | None = None
    traceback: str | None = None
    warnings: list[str] = field(default_factory=list)
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Ledger:
    """Of one stage."""

    out: Path
    stage: str

    @property
    def folder(self) -> Path:
        return self.out / FOLDER / self.stage

    @property
    def plan(self) -> Path:
        return self.out / FOLDER / f"{self.stage}.json"

    @property
    def logs(self) -> Path:
        return self.out / FOLDER / "logs"

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def write(self, entry: Entry) -> None:
        write_json(self.path(entry.name), asdict(entry))

    def read(self, name: str) -> Entry | None:
        return _entry_at(self.path(name))

    def reopen(self, name: str) -> None:
        """For a caller who knows better than the entry that a unit has more to do."""
        if (entry := self.read(name)) and entry.state == "done":
            self.write(replace(entry, stamp=""))

    def read_plan(self) -> dict[str, Any]:
        return dict(read_json(self.plan)) if self.plan.is_file() else {}

    def entries(self) -> Iterator[Entry]:
        return filter(None, map(_entry_at, self.folder.glob("[!.]*.json")))

    def finished(self, stage: Stage, unit: Unit) -> Entry | None:
        """The unit's entry, if it is done with these settings and its files are as they were."""
        entry = self.read(unit.name)
        if entry and (entry.state, entry.digest) == ("done", stage.digest):
            return entry if entry.stamp == stamp(unit) else None
        return None


class TokenCount:
    """Of every stage in a folder. Only the entries that have changed are read again."""

    def __init__(self, out: Path) -> None:
        self._folder = out / FOLDER
        self._seen: dict[Path, tuple[int, int]] = {}  # time of change, and tokens

    def total(self) -> int:
        for path in self._folder.glob("*/[!.]*.json"):
            with suppress(OSError):
                changed = path.stat().st_mtime_ns
                if self._seen.get(path, (0, 0))[0] != changed and (entry := _entry_at(path)):
                    self._seen[path] = changed, entry.tokens
        return sum(tokens for _, tokens in self._seen.values())


def stamp(unit: Unit) -> str:
    """Changes when a file is added to, taken from or replaced in the unit's source or folder.

    It reads no file, so that skipping a thousand finished scenes takes a moment. Where it has
    changed, the stage's own function compares the contents.
    """
    return digest_of([_listing(unit.source), _listing(unit.out)])


def _listing(path: Path | None) -> list[tuple[str, int, int]]:
    if path is None:
        return []
    try:
        names = sorted(file.name for file in path.iterdir()) if path.is_dir() else [""]
        stats = {name: (path / name).stat() for name in names if not name.startswith(".")}
    except OSError:
        return []
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]


def _entry_at(path: Path) -> Entry | None:
    try:
        return Entry(**read_json(path))
    except (SceneBenchError, TypeError):
        return None  # absent, or left empty by a machine that lost power
