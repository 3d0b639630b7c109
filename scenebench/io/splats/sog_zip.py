"""A SOG in one file: a ZIP archive of its meta.json and its images."""

from pathlib import Path

from scenebench.io.files import ZIP_MAGIC, open_archive
from scenebench.io.splats.decoding import Stream
from scenebench.io.splats.sog import check_sog, in_archive, meta_names


def recognises(path: Path, head: bytes) -> bool:
    if not head.startswith(ZIP_MAGIC):
        return False
    with open_archive(path) as archive:
        return bool(meta_names(archive))


def open_stream(path: Path) -> Stream:
    return check_sog(in_archive(path)).stream()
