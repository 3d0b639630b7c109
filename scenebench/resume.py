"""Deciding whether an output folder holds this very job, so that rerunning resumes it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from scenebench.errors import SceneBenchError
from scenebench.storage import read_json

_REMEDY = "Choose another --out, or add --overwrite."


def earlier_record(
    path: Path, job: Mapping[str, Any], results: Iterable[Path], *, overwrite: bool
) -> dict[str, Any] | None:
    """The JSON record at `path` if it describes the same job, or None to start afresh.

    `job` holds the record's fields that decide the results, and `results` are the files
    that the job would replace. Another job's results are refused unless `overwrite` is set.
    """
    if overwrite:
        return None
    if not path.is_file():
        for result in results:
            raise SceneBenchError(f"{result}: already exists, from another job. {_REMEDY}")
        return None
    record = read_json(path)
    differences = _differences(record, json.loads(json.dumps(job)))
    if differences:
        raise SceneBenchError(f"{path.parent}: holds results with {differences[0]}. {_REMEDY}")
    return dict(record)


def _differences(before: Any, now: Mapping[str, Any]) -> list[str]:
    found = []
    for name, value in now.items():
        old = before.get(name) if isinstance(before, dict) else None
        if isinstance(value, dict):
            found += _differences(old, value)
        elif old != value and name.endswith("_digest"):
            found.append(f"a different {name.removesuffix('_digest').replace('_', ' ')}")
        elif old != value:
            found.append(f"{name} {_shown(old)}, not {_shown(value)}")
    return found


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
