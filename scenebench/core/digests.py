"""Digests that tell whether an input has changed. Stored results hold them, so keep them stable."""

import hashlib
import json
import os
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

_END_BYTES = 1 << 19


def fingerprint(*parts: Any) -> str:
    """Digest arrays by their bytes, and strings and None by their repr."""
    digest = hashlib.sha256()
    for part in parts:
        is_array = getattr(part, "ndim", 0) > 0 and hasattr(part, "ravel")
        digest.update(part.ravel().data if is_array else repr(part).encode())
    return digest.hexdigest()[:16]


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def file_digest(path: Path) -> str | None:
    """Digest a file's size and both ends, which hold the frame index of a video."""
    try:
        with path.open("rb") as file:
            size, head = os.fstat(file.fileno()).st_size, file.read(_END_BYTES)
            file.seek(max(len(head), size - _END_BYTES))
            return bytes_digest(b"%d %b%b" % (size, head, file.read()))
    except OSError:
        return None


def json_digest(value: object) -> str:
    """Digest a value as JSON with sorted keys."""
    return bytes_digest(json.dumps(as_json(value), sort_keys=True).encode())


def as_json(value: object) -> Any:
    """Return the value as JSON would give it back: lists for tuples, and strings for paths."""
    return json.loads(json.dumps(value, default=str))


def package_versions(*packages: str) -> dict[str, str]:
    """Return the versions of Python, and of those of the packages that are installed."""
    found = {"python": platform.python_version()}
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
