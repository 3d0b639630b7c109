"""A JSON Lines file that only grows: who did what, and when. Several processes may share it."""

import logging
import os
import secrets
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from filelock import lock_descriptor
from pydantic_core import from_json

from scenebench.core.errors import SceneBenchError
from scenebench.io.documents import json_line
from scenebench.io.files import open_binary
from scenebench.io.records import Text, VersionedRecord, parse
from scenebench.io.spelling import match_keys

_log = logging.getLogger(__name__)


class JournalEntry(VersionedRecord):
    entry: Text  # its name; for a line written by hand, "line N"
    by: Text | None = None
    at: Text | None = None
    undo: Text | None = None  # the name of an entry that it takes back
    place: Text = ""  # the file and line, for messages


E = TypeVar("E", bound=JournalEntry)


class Journal(Generic[E]):
    """An append-only log of entries of one kind, which several processes may share."""

    def __init__(self, path: Path, kind: type[E]) -> None:
        self.path, self._kind = path, kind
        self.entries: dict[str, E] = {}  # in the file's order
        self._inode, self._offset, self._lines = -1, 0, 0

    def read(self) -> list[E]:
        """Return the entries that are new since the last call."""
        try:
            stat = self.path.stat()
        except (OSError, ValueError):
            return []
        if stat.st_ino != self._inode or stat.st_size < self._offset:  # replaced, as by a merge
            self._inode, self._offset, self._lines = stat.st_ino, 0, 0
        if stat.st_size == self._offset:
            return []
        fresh: dict[str, E] = {}
        offset, number = self._offset, self._lines
        with open_binary(self.path) as file:
            file.seek(offset)
            for line in file:
                entry = self._entry(line, number + 1)
                if entry and entry.entry not in self.entries:
                    fresh.setdefault(entry.entry, entry)
                if line.endswith(b"\n"):  # otherwise its writer may still be at work
                    offset, number = offset + len(line), number + 1
        self._offset, self._lines = offset, number
        self.entries |= fresh
        return list(fresh.values())

    def append(self, by: str, fields: Mapping[str, Any]) -> str:
        """Append an entry, and return its name once it is on the disk."""
        name = f"x{secrets.token_hex(6)}"  # which no spreadsheet takes for a number
        at = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"format": self._kind.FORMAT, "entry": name, "by": by, "at": at, **fields}
        lock = self.path
        if sys.platform == "win32":  # where a lock keeps readers out too
            lock = lock.with_name(f".{lock.name}.lock")
        with _appending(self.path) as file, locked(lock):
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + json_line(row).encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
            if not size:
                sync(self.path.parent)
        return name

    def _entry(self, line: bytes, number: int) -> E | None:
        text = line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0")
        if not text:
            return None
        try:
            fields = from_json(text)
        except ValueError as error:
            if not (text.startswith(b"{") and "EOF while parsing" in str(error)):
                raise SceneBenchError(
                    f"{self.path}: line {number} is not one JSON object in UTF-8. "
                    "Correct or delete the line."
                ) from None
            if line.endswith(b"\n"):
                _log.warning(
                    "%s: line %d was cut short, and is ignored. You may delete it.",
                    *(self.path, number),
                )
            return None
        place = f"{self.path}: line {number}"
        fields = match_keys(parse(dict[str, Any], fields, place), ["entry"])
        name = fields.get("entry") or f"line {number}"
        return parse(self._kind, fields | {"entry": name, "place": place}, place)


def person_key(name: str | None) -> str:
    """Return one spelling of a name, whatever its letter case, spaces and way of typing accents."""
    return unicodedata.normalize("NFC", " ".join((name or "").split())).casefold()


def own_entries(entries: Iterable[E], person: str) -> list[E]:
    """Return a person's entries that have not been undone, the latest first."""
    entries, key = list(entries), person_key(person)
    undone = {entry.undo for entry in entries}
    standing = (
        entry for entry in reversed(entries) if not entry.undo and entry.entry not in undone
    )
    return [entry for entry in standing if person_key(entry.by) == key]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock on a file, while other processes wait."""
    with _appending(path) as file:
        with suppress(OSError):  # some cluster file systems have no locks, but append safely
            lock_descriptor(file.fileno(), poll_interval=0.002)
        yield


@contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    """Open a file to append to. Failing to write it is one line."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            yield file
    except OSError as error:
        raise SceneBenchError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Make its folder writable, or free some space."
        ) from error


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's names, are on the disk."""
    if sys.platform == "win32" and path.is_dir():
        return  # it cannot be opened, and NTFS journals names itself
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
