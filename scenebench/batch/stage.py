"""What a batch is made of. All of it is pickled on its way to the workers."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from scenebench.batch.worker_models import WorkerModels
from scenebench.renderers.options import Backend


@dataclass(frozen=True, slots=True)
class Unit:
    """One worker's task at a time: as a rule, one scene."""

    name: str
    source: Path | None = None
    out: Path | None = None  # a folder that no other unit writes to
    payload: Any = None


@dataclass(frozen=True)
class Result:
    facts: Mapping[str, Any] = field(default_factory=dict)  # for the record, such as input hashes
    unfinished: str | None = None  # why the unit has to be run again


@dataclass(frozen=True)
class Stage:
    name: str
    work: Callable[[Unit, WorkerModels], Result]  # resumes by itself, so it may be called again
    settings: Mapping[str, Any] = field(default_factory=dict)  # may not change on a rerun
    scope: Mapping[str, Any] = field(default_factory=dict)  # may, and every unit is then revisited
    backend: Backend = "cpu"  # what it renders with
    runs_model: bool = False  # on the worker's own GPU
    pays_tokens: bool = False

    @cached_property
    def digest(self) -> str:
        return digest_of([self.settings, self.scope])


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(as_json(value), sort_keys=True).encode()).hexdigest()[:16]


def as_json(value: object) -> Any:
    """With lists for tuples and texts for paths."""
    return json.loads(json.dumps(value, default=str))
