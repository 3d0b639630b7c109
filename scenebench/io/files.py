"""Finding and opening the files and ZIP archives that readers are given."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import unreadable
from scenebench.core.limits import check_expansion

_LARGE_READ_BYTES = 16 << 20

_STOCK_NAME = re.compile(
    r"(scene|splats?|gaussians?|3dgs(_compressed)?|point[_-]?cloud|model|mesh|export|exports|"
    r"outputs?|results?|ply|ckpts|(lod-)?meta|labell?ed|described)|"
    r"(iteration|point_cloud|ckpt|step|splat|export)[_-]\d+(_rank\d+)?",
    re.IGNORECASE,
)

ZIP_MAGIC = b"PK\x03\x04"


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
        """Read no more than the file holds: Python allocates all that a bad header asks."""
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
    """Return the first bytes of a file that is not a placeholder: enough to tell its format."""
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


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    with reading_archive(path), zipfile.ZipFile(path) as archive:
        check_expansion(path, path.stat().st_size, sum(i.file_size for i in archive.infolist()))
        yield archive


@contextmanager
def reading_archive(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise SceneBenchError(
            f"{path}: truncated or damaged ZIP archive ({error}). Download or export it again."
        ) from error


def visible_names(archive: zipfile.ZipFile) -> list[str]:
    """Return the files' names, without the hidden twins that macOS adds."""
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


def scene_name(path: Path) -> str:
    """Name a scene by its file or folder, or else by the nearest folder that is not a stock name.

    Trainers give every splat the same name, and splits and intervals tell scenes apart by theirs.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its own name)
    own = path.name if path.is_dir() else path.stem.removesuffix(".compressed")
    names = [own, *(parent.name for parent in path.parents if parent.name)]
    return next((name for name in names if not _STOCK_NAME.fullmatch(name)), own)
