"""Reading files with clear errors, and writing them whole or not at all."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError, file_error

_LIKELY_FILES = ("[!.]*.jsonl", "*camera*.json", "[!.]*/cameras.json", "[!.]*.yaml")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path beside `path` to write to, and rename it into place if the block succeeds.

    The suffix is kept, because encoders choose their format by it.
    """
    partial = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into one line."""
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


def safe_name(words: str) -> str:
    """Return a file name of letters, digits and hyphens: never a path or a Windows device."""
    name = re.sub(r"[\W_]+", "-", words)[:48].strip("-") or "media"
    return f"{name}-1" if re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name, re.I) else name
