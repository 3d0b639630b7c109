"""Writing files whole or not at all, and deciding whether an output folder can be resumed."""

import filecmp
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scenebench.core.errors import OutputExistsError, SceneBenchError, file_error

_LIKELY_FILES = ("[!.]*.jsonl", "*camera*.json", "[!.]*/cameras.json", "[!.]*.yaml")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path beside `path` to write to, and rename it into place if the block succeeds.

    The suffix is kept, because encoders choose their format by it.
    """
    partial = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SceneBenchError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Choose another output folder or free some space."
        ) from error


def write_json(path: Path, value: Any, *, indent: int | None = 2) -> None:
    text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
    with atomic_path(path) as partial:
        # A file name that is not UTF-8 becomes JSON escapes, and reads back as it was.
        partial.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def relative_path(path: Path, folder: Path) -> str:
    """How a file in `folder` names `path`. A link keeps its own name, and so its extension."""
    path = path.absolute()  # "." has no name until then
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


def unreadable(path: Path, error: OSError) -> SceneBenchError:
    if isinstance(error, IsADirectoryError):
        inside = [file for pattern in _LIKELY_FILES for file in sorted(path.glob(pattern))][:3]
        hint = f", such as {' or '.join(map(str, inside))}" if inside else ""
        return SceneBenchError(f"{path}: this is a folder. Give a file{hint}.")
    return SceneBenchError(f"{path}: cannot be read ({error.strerror or error}). Check the path.")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path) -> str:
    """Read UTF-8, with or without a byte-order mark, or the UTF-16 that Windows tools write."""
    data = read_bytes(path)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        cause = f"byte {error.start} is not UTF-8 text"
        raise file_error(path, cause, "Save the file as UTF-8.") from error


def read_json(path: Path) -> Any:
    """Read a file of state that SceneBench wrote. `io.documents` reads those that people edit."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise file_error(path, f"not valid JSON ({error})") from error


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(data)


@contextmanager
def staged_folder(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder to fill, and move its files into `folder` if the block succeeds.

    Without `overwrite`, nothing is moved if any file there would change. Files are moved in the
    order in which they were written.
    """
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            yield Path(name)
            _move_files(Path(name), folder, overwrite)


def _move_files(source: Path, folder: Path, overwrite: bool) -> None:
    files = sorted(filter(Path.is_file, source.rglob("*")), key=lambda f: f.stat().st_mtime_ns)
    moves = {file: folder / file.relative_to(source) for file in files}
    for new, old in moves.items():
        if not overwrite and old.exists() and not filecmp.cmp(new, old, shallow=False):
            raise OutputExistsError(old, "already exists with other contents")
    for new, old in moves.items():
        old.parent.mkdir(parents=True, exist_ok=True)
        new.replace(old)


def earlier_record(
    path: Path, job: Mapping[str, Any], results: Iterable[Path], *, overwrite: bool
) -> dict[str, Any] | None:
    """Return the JSON record at `path` if it describes the same job, or None to start afresh.

    `job` holds the record's fields that decide the results, and `results` are the files
    that the job would replace. Another job's results are refused unless `overwrite` is set.
    """
    if overwrite:
        return None
    if not path.is_file():
        for result in results:
            raise OutputExistsError(result, "already exists, from another job")
        return None
    record = read_json(path)
    differences = _differences(record, json.loads(json.dumps(job)))
    if differences:
        raise OutputExistsError(path.parent, f"holds results with {differences[0]}")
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


def safe_name(words: str) -> str:
    """Return a file name of letters, digits and hyphens: never a path or a Windows device."""
    name = re.sub(r"[\W_]+", "-", words)[:48].strip("-") or "media"
    return f"{name}-1" if re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name, re.I) else name
