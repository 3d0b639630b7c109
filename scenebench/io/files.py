"""Finding and opening the files that readers are given."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import unreadable

_LARGE_READ_BYTES = 16 << 20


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


class _File(io.BufferedReader):
    def read(self, size: int | None = -1) -> bytes:
        """Decoders ask for as much as a damaged header declares, and Python sets it all aside."""
        if size and size > _LARGE_READ_BYTES:
            size = min(size, os.fstat(self.fileno()).st_size)
        return super().read(size)


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    try:
        with _File(io.FileIO(str(path))) as file:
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


def named_file(holder: Path, key: str, name: str | None) -> Path:
    """Return the existing file that the field `key` of the file `holder` names."""
    if name is None:
        raise file_error(holder, f'"{key}" is missing', "Add it.")
    path = holder.parent / name.replace("\\", "/")
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises for an overlong name)
        raise file_error(
            holder, f'"{key}" names {name!r}, which does not exist', "Correct the path."
        )
    return path


def file_beside(index: Path, name: str) -> Path:
    """Return the file that a downloaded index names. It must not lie outside the index's folder."""
    inner = PurePosixPath(name.replace("\\", "/"))
    if inner.is_absolute() or ".." in inner.parts or not name.isprintable() or ":" in name:
        cause = f"the file name {name!r} leads outside its folder"
        raise file_error(index, cause, "Use a name inside the folder.")
    return index.parent / inner
