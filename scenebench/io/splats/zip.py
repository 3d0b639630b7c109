"""A ZIP archive that holds one splat, which is unpacked to a temporary folder while it is read."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import Gaussians
from scenebench.core.limits import MAX_HEADER_BYTES, check_count
from scenebench.io.files import (
    ZIP_MAGIC,
    open_archive,
    open_member,
    read_head,
    read_member,
    visible_names,
)
from scenebench.io.splats.decoding import Stream
from scenebench.io.splats.ply import MARKS
from scenebench.io.splats.reading import SUFFIXES, format_of, reader_of

_STEP = re.compile(r"(?:iteration|point_cloud)_(\d{1,12})(?=/point_cloud\.ply$|\.ply$)")
_HEAD_BYTES = 1 << 16
# For a splat of several files, the kinds of those that lie in its folder or below.
_COMPANIONS = {".json": (".json", ".webp", ".png"), ".gltf": (".bin",)}


def recognises(path: Path, head: bytes) -> bool:
    if not head.startswith(ZIP_MAGIC):
        return False
    with open_archive(path) as archive:
        return bool(_splats_in(archive))


def open_stream(path: Path) -> Stream:
    with open_archive(path) as archive:
        if len(names := _splats_in(archive)) > 1:
            raise SceneBenchError(
                f"{path}: holds {len(names):,} splats ({', '.join(map(repr, names[:4]))}). "
                "Unpack it and give one of them."
            )
        _check_declared_count(path, archive, names[0])
    folder = TemporaryDirectory(prefix="scenebench-", ignore_cleanup_errors=True)
    try:
        with _naming(path, Path(folder.name)):
            file = _unpack(path, names[0], Path(folder.name))
            if (kind := format_of(file, read_head(file))) in (None, "zip"):
                raise SceneBenchError(f"{file}: not a splat in a known format. Unpack the archive.")
            stream = reader_of(str(kind)).open_stream(file)
            check_count(file, stream.count)
    except BaseException:
        folder.cleanup()
        raise

    def blocks() -> Iterator[Gaussians]:
        with folder, _naming(path, Path(folder.name)):
            yield from stream.blocks

    return replace(stream, blocks=blocks())


def _splats_in(archive: zipfile.ZipFile) -> list[str]:
    """Return the members that are splats. Of a trainer's saved steps, only the last."""
    names = visible_names(archive)
    if sets := [name for name in names if PurePosixPath(name).name == "lod-meta.json"]:
        return sets
    latest: dict[str, tuple[int, str]] = {}
    for name in (name for name in names if _is_splat(archive, name)):
        step = int(found[1]) if (found := _STEP.search(name)) else 0
        run = _STEP.sub("*", name)
        latest[run] = max(latest.get(run, (0, "")), (step, name))
    return sorted(name for _, name in latest.values())


def _is_splat(archive: zipfile.ZipFile, name: str) -> bool:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".ply":  # a trainer's input points often lie beside its result
        head = read_member(archive, name, _HEAD_BYTES)
        return any(mark.encode() in head for mark in MARKS)
    if suffix in (".glb", ".gltf"):
        return b"KHR_gaussian_splatting" in read_member(archive, name, MAX_HEADER_BYTES)
    return suffix in SUFFIXES


def _check_declared_count(path: Path, archive: zipfile.ZipFile, name: str) -> None:
    """Check an uncompressed format's count first, to spare unpacking gigabytes in vain."""
    head = read_member(archive, name, _HEAD_BYTES)
    if found := re.search(rb"^element vertex (\d{1,29})\s", head, re.MULTILINE):
        check_count(path, int(found[1]))
    elif name.lower().endswith(".splat"):
        check_count(path, archive.getinfo(name).file_size // 32)


def _unpack(path: Path, name: str, folder: Path) -> Path:
    main = PurePosixPath(name)
    kinds = _COMPANIONS.get(main.suffix.lower(), ())
    with open_archive(path) as archive:
        names = [
            other
            for other in visible_names(archive)
            if other == name
            or (other.lower().endswith(kinds) and PurePosixPath(other).is_relative_to(main.parent))
        ]
        size = sum(archive.getinfo(other).file_size for other in names)
        if size > shutil.disk_usage(folder).free:
            raise SceneBenchError(
                f"{path}: its {size:,} bytes do not fit in the temporary folder. Unpack it "
                "yourself, or set TMPDIR."
            )
        for other in names:
            target = _inside(path, folder, other)
            target.parent.mkdir(parents=True, exist_ok=True)
            with open_member(archive, other) as packed, target.open("wb") as file:
                shutil.copyfileobj(packed, file, 1 << 20)
    return _inside(path, folder, name)


def _inside(path: Path, folder: Path, name: str) -> Path:
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or ":" in parts[0] or not name.isprintable():
        raise SceneBenchError(
            f"{path}: the name {name!r} leads outside the archive. Pack the splat again."
        )
    return folder.joinpath(*parts)


@contextmanager
def _naming(path: Path, folder: Path) -> Iterator[None]:
    """Make errors name `scene.zip/scene.ply`, since the temporary folder will be gone."""
    try:
        yield
    except SceneBenchError as error:
        raise SceneBenchError(str(error).replace(str(folder), str(path))) from error
