"""Finding and opening the files that readers are pointed at."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record
from scenebench.formats.limits import MAX_DOCUMENT_BYTES
from scenebench.storage import read_json, read_text

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'  # matched first and kept, whatever it holds
_COMMENTS = re.compile(_STRING + r"|(?://|#|```).*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMAS = re.compile(_STRING + r"|(?<![\[{,]),(?=\s*[\]}])")


def refuse_placeholder(path: Path, head: bytes) -> None:
    """Name what a failed download leaves in place of a file, from its first bytes."""
    if not head:
        raise SceneBenchError(f"{path}: the file is empty. Download or export it again.")
    if head.startswith(b"version https://git-lfs"):
        raise SceneBenchError(
            f"{path}: this is a Git LFS pointer, not the data. Run `git lfs pull` in its "
            "repository, or download the file itself."
        )
    if head[:64].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise SceneBenchError(
            f"{path}: this is a web page, not the data. Download the file itself."
        )


def unreadable(path: Path, error: OSError) -> SceneBenchError:
    return SceneBenchError(f"{path}: cannot be read ({error.strerror or error}). Check the path.")


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise unreadable(path, error) from error


def read_head(path: Path) -> bytes:
    """The first bytes of a file that is not a placeholder: enough to tell its format."""
    with open_binary(path) as file:
        head = file.read(4096)
    refuse_placeholder(path, head)
    return head


def check_size(path: Path, limit: int) -> None:
    read_head(path)
    if (size := path.stat().st_size) > limit:
        raise SceneBenchError(
            f"{path}: {size:,} bytes, over the limit of {limit >> 20} MiB for such a file. "
            "Check that it is the right file."
        )


def read_document(path: Path) -> Any:
    """The JSON value in a file. Comments, trailing commas and a Markdown fence are allowed."""
    check_size(path, MAX_DOCUMENT_BYTES)
    try:
        return read_json(path)
    except ValueError as error:
        raise SceneBenchError(f"{path}: a number has too many digits. Correct it.") from error
    except SceneBenchError:
        with suppress(ValueError, RecursionError):
            text = _COMMENTS.sub(r"\1", read_text(path))
            return json.loads(_TRAILING_COMMAS.sub(r"\1", text))
        raise


def named_file(record: Record, key: str) -> Path:
    """The file that a field names, absolute or relative to the file that holds the field."""
    name = record.text(key).replace("\\", "/")
    path = record.path.parent / name
    try:
        found = path.exists()
    except (OSError, ValueError):
        found = False
    if not found:
        raise record.error(f'"{key}" names {name!r}, which does not exist', "Correct the path.")
    return path


def name_inside(record: Record, name: object) -> str:
    """A relative name from a downloaded index, which must not lead out of the index's folder."""
    inner = PurePosixPath(str(name).replace("\\", "/"))
    if (
        inner.is_absolute()
        or ".." in inner.parts
        or not str(inner).isprintable()
        or ":" in str(inner)
    ):
        raise record.error(
            f"the file name {name!r} leads outside its folder", "Use a name inside the folder."
        )
    return str(inner)
