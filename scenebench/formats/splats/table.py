"""The splat formats. A new one is a module of its name in this package, and a line here."""

import importlib
from pathlib import Path
from typing import Protocol

from scenebench.formats.splats.decoding import Stream

# Each format's name, and the extension that only its files have. The first to recognise wins.
FORMATS = {
    "compressed-ply": ".ply",
    "ply": ".ply",
    "spz": ".spz",
    "gltf": None,
    "checkpoint": None,
    "zip": None,
    "sog-zip": ".sog",
    "splat": ".splat",
    "ksplat": ".ksplat",
    "sog-lod": None,
    "sog": None,
}
SUFFIXES = tuple(dict.fromkeys(filter(None, FORMATS.values())))
SHARED_SUFFIXES = (".glb", ".gltf", ".zip", ".ckpt", ".pt", ".pth")  # other files have them too


class Reader(Protocol):
    """What a format's module holds."""

    def recognises(self, path: Path, head: bytes) -> bool:
        """Whether the file, whose first bytes are `head`, is in this format."""

    def open_stream(self, path: Path) -> Stream:
        """Check the declared counts against the file's size, and decode nothing yet."""


def format_of(path: Path, head: bytes) -> str | None:
    return next((name for name in FORMATS if reader_of(name).recognises(path, head)), None)


def reader_of(name: str) -> Reader:
    return importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
