"""ZIP archives, unpacked no further than they declare."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from scenebench.core.errors import SceneBenchError
from scenebench.core.limits import check_expansion

ZIP_MAGIC = b"PK\x03\x04"


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_expansion(path, path.stat().st_size, sum(i.file_size for i in archive.infolist()))
            yield archive
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise SceneBenchError(
            f"{path}: truncated or damaged ZIP archive ({error}). Download or export it again."
        ) from error


def visible_names(archive: zipfile.ZipFile) -> list[str]:
    """The files' names, without the hidden twins that macOS adds."""
    names = (name for name in archive.namelist() if not name.endswith("/"))
    return [name for name in names if not PurePosixPath(name).name.startswith(".")]


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Read it with a size: a plain `read()` checks the declared one only after unpacking all."""
    member = archive.getinfo(name)
    # The other methods have no bound on what one read unpacks.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        fault = "neither stored nor deflated"
    elif member.flag_bits & 1:
        fault = "encrypted"
    else:
        return archive.open(member)
    raise SceneBenchError(f"{archive.filename}: {name!r} is {fault}. Unpack the archive first.")


def read_member(archive: zipfile.ZipFile, name: str, most: int | None = None) -> bytes:
    with open_member(archive, name) as file:
        return file.read(most or archive.getinfo(name).file_size)
