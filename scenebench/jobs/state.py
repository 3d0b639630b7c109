"""Stages, their units of work, and their state as files in OUT/.batch.

`STAGE.json` says what was asked, and `STAGE/NAME.json` what became of one unit. Each file has one
writer at a time and is renamed into place, so there is nothing to lock, also on NFS.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from scenebench.core.digests import json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json, write_json
from scenebench.core.outputs import BATCH_FOLDER
from scenebench.core.results import Progress, silent
from scenebench.io.provenance import scene_json_at, scene_of_tour, tour_manifest
from scenebench.models.providers import ModelPool
from scenebench.renderers.options import Backend

HEARTBEAT_S = 30.0

UnitState = Literal["running", "done", "failed", "lost", "held"]
"""`lost` with its worker; `held` back by the token budget."""

_SILENT_S = 6 * HEARTBEAT_S  # NFS may show a file's time a minute late


@dataclass(frozen=True, slots=True)
class WorkUnit:
    """One worker's task at a time: as a rule, one scene."""

    name: str
    source: Path | None = None
    out: Path | None = None  # a folder that no other unit writes to
    payload: Any = None
    progress: Progress = silent  # within the unit, if it runs in the caller's process


@dataclass(frozen=True)
class UnitResult:
    facts: Mapping[str, Any] = field(default_factory=dict)  # for the record, such as input hashes
    unfinished: str | None = None  # why the unit has to be run again


@dataclass(frozen=True)
class Stage:
    name: str
    work: Callable[
        [WorkUnit, ModelPool], UnitResult
    ]  # resumes by itself, so it may be called again
    settings: Mapping[str, Any] = field(default_factory=dict)  # may not change on a rerun
    scope: Mapping[str, Any] = field(default_factory=dict)  # may, and every unit is then revisited
    backend: Backend = "cpu"  # what it renders with
    runs_model: bool = False  # on the worker's own GPU
    pays_tokens: bool = False

    @cached_property
    def digest(self) -> str:
        return json_digest([self.settings, self.scope])


@dataclass(frozen=True)
class UnitRecord:
    name: str
    state: UnitState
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
class StageState:
    """The files that record one stage's progress."""

    out: Path
    stage: str

    @property
    def folder(self) -> Path:
        return self.out / BATCH_FOLDER / self.stage

    @property
    def plan(self) -> Path:
        return self.out / BATCH_FOLDER / f"{self.stage}.json"

    @property
    def logs(self) -> Path:
        return self.out / BATCH_FOLDER / "logs"

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def write(self, record: UnitRecord) -> None:
        write_json(self.path(record.name), asdict(record))

    def read(self, name: str) -> UnitRecord | None:
        return _record_at(self.path(name))

    def reopen(self, name: str) -> None:
        """Mark a finished unit as having more to do."""
        if (record := self.read(name)) and record.state == "done":
            self.write(replace(record, stamp=""))

    def read_plan(self) -> dict[str, Any]:
        return dict(read_json(self.plan)) if self.plan.is_file() else {}

    def records(self) -> Iterator[UnitRecord]:
        return filter(None, map(_record_at, self.folder.glob("[!.]*.json")))

    def finished(self, stage: Stage, unit: WorkUnit) -> UnitRecord | None:
        """Return the unit's record, if it is done with these settings and its files unchanged."""
        record = self.read(unit.name)
        if record and (record.state, record.digest) == ("done", stage.digest):
            return record if record.stamp == stamp(unit) else None
        return None


class RecordedTokens:
    """The tokens recorded by every stage in a folder. Only changed records are read again."""

    def __init__(self, out: Path) -> None:
        self._folder = out / BATCH_FOLDER
        self._seen: dict[Path, tuple[int, int]] = {}  # time of change, and tokens

    def total(self) -> int:
        for path in self._folder.glob("*/[!.]*.json"):
            with suppress(OSError):
                changed = path.stat().st_mtime_ns
                if self._seen.get(path, (0, 0))[0] != changed and (record := _record_at(path)):
                    self._seen[path] = changed, record.tokens
        return sum(tokens for _, tokens in self._seen.values())


def stamp(unit: WorkUnit) -> str:
    """Digest the names, sizes and times of the files in the unit's source and folder.

    It reads no splat, so that skipping a thousand finished scenes takes a moment. Where it has
    changed, the stage's own function compares the contents.
    """
    return json_digest([_listing(unit.source), _listing(unit.out), *_linked(unit.source)])


def _linked(source: Path | None) -> Iterator[list[tuple[str, int, int]]]:
    """Yield the listings of what a source names elsewhere: a tour's scene, and a scene's splat."""
    with suppress(SceneBenchError, OSError):  # the stage itself reports what cannot be read
        if source and (tour := tour_manifest(source)):
            source = scene_of_tour(source, tour)
            yield _listing(source)
            yield from (
                _listing(Path(tour[key])) for key in ("splat", "vocabulary") if tour.get(key)
            )
        if source and source.is_dir() and (source / "scans").is_dir():
            yield _listing(source / "scans")
        fields = scene_json_at(source)
        for key in ("splat", "instances", "floor_map"):
            if source and key in fields:
                folder = source if source.is_dir() else source.parent
                if (file := folder / fields[key]).parent != source:
                    yield _listing(file)


def _listing(path: Path | None) -> list[tuple[str, int, int]]:
    if path is None:
        return []
    try:
        names = sorted(file.name for file in path.iterdir()) if path.is_dir() else [""]
        stats = {name: (path / name).stat() for name in names if not name.startswith(".")}
    except OSError:
        return []
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]


def _record_at(path: Path) -> UnitRecord | None:
    try:
        return UnitRecord(**read_json(path))
    except (SceneBenchError, TypeError):
        return None  # absent, or left empty by a machine that lost power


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


def status(out: Path | str) -> list[StageStatus]:
    """Return each stage that has begun in `out`, in the order in which they began."""
    out = Path(out)
    plans = {path.stem: read_json(path) for path in (out / BATCH_FOLDER).glob("[!.]*.json")}
    if not plans:
        raise SceneBenchError(
            f"{out}: no batch has run here. Give the --out folder of scenebench run, or of a "
            "command that was given many scenes."
        )
    stages = sorted(plans, key=lambda stage: plans[stage]["started"])
    return [_of(StageState(out, s), list(plans[s]["units"]), plans[s]["digest"]) for s in stages]


def _of(state: StageState, names: list[str], digest: str) -> StageStatus:
    found = StageStatus(state.stage, len(names))
    for name in names:
        record = state.read(name)
        found.tokens += record.tokens if record else 0
        if record is None or record.state == "held" or record.digest not in (digest, ""):
            found.waiting += 1
        elif record.state == "done":
            found.done += 1
            found.worker_seconds += record.seconds
        elif record.state == "running":
            (found.running if _is_fresh(state.path(name)) else found.silent)[name] = record.host
        else:
            found.failed[name] = record.error or ""
    if found.done and found.running:
        left = found.waiting + len(found.silent) + len(found.running) / 2
        found.seconds_left = left * found.worker_seconds / found.done / len(found.running)
    return found


def _is_fresh(path: Path) -> bool:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime < _SILENT_S
    return False
