"""Reading a splat file or folder in any format. The format is told from the content."""

import importlib
import re
from pathlib import Path
from typing import Protocol

from scenebench.core.errors import SceneBenchError
from scenebench.io.files import ZIP_MAGIC, read_head
from scenebench.io.splats.decoding import Splat, Stream, collect
from scenebench.io.splats.ply import has_gaussians
from scenebench.io.splats.ply_file import is_ply, open_ply_file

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

# The INRIA trainer and gsplat save every so many steps.
_SAVED_PLYS = (
    "point_cloud/iteration_*/point_cloud.ply",
    "iteration_*/point_cloud.ply",
    "ply/point_cloud_*.ply",
)
_CHECKPOINTS = ("ckpts/ckpt_*.pt", "ckpt_*.pt", "nerfstudio_models/step-*.ckpt", "step-*.ckpt")

_MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".stl")
_CHECKPOINT = "a checkpoint, but not a whole one of gsplat or of nerfstudio's splatfacto"
_UNSUPPORTED = {
    ".lcc": "an LCC scene, which is not supported",
    ".usdz": "a USDZ scene, which is not supported",
    **dict.fromkeys((".ckpt", ".pt", ".pth"), _CHECKPOINT),
}


class Reader(Protocol):
    """What a format's module holds."""

    def recognises(self, path: Path, head: bytes) -> bool:
        """Return whether the file, whose first bytes are `head`, is in this format."""

    def open_stream(self, path: Path) -> Stream:
        """Check the declared counts against the file's size, and decode nothing yet."""


def format_of(path: Path, head: bytes) -> str | None:
    return next((name for name in FORMATS if reader_of(name).recognises(path, head)), None)


def reader_of(name: str) -> Reader:
    return importlib.import_module(f"{__package__}.{name.replace('-', '_')}")


def is_splat_file(path: Path) -> bool:
    """Return whether a file is a splat: by extension, and by content if others share that."""
    if path.suffix.lower() not in SHARED_SUFFIXES:
        return path.suffix.lower() in SUFFIXES
    try:
        return format_of(path, read_head(path)) is not None
    except SceneBenchError:
        return False


def splat_in(folder: Path) -> Path:
    for index in (folder / "lod-meta.json", folder / "meta.json"):
        if index.is_file():
            return index
    if last := _last_step(folder, _SAVED_PLYS):
        return last
    everything = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    named = [path for path in everything if path.suffix.lower() in SUFFIXES]
    # A trainer's input points often lie beside its result, and an archive beside its content.
    files = [path for path in named if not _is_plain_ply(path)]
    if not files and (last := _last_step(folder, _CHECKPOINTS)):
        return last
    files = files or [path for path in everything if path not in named and is_splat_file(path)]
    files = files or named or sorted(folder.glob("*/meta.json"))
    if len(files) == 1:
        return files[0]
    if not files:
        raise SceneBenchError(
            f"{folder}: no scene in this folder. Give a splat file, or a folder with a "
            "scene.json, SOG files, a trainer's output or an InteriorGS or ScanNet++ scene."
        )
    names = ", ".join(path.relative_to(folder).as_posix() for path in files[:4])
    raise SceneBenchError(f"{folder}: {len(files)} splats here ({names}). Give one of the files.")


def _last_step(folder: Path, patterns: tuple[str, ...]) -> Path | None:
    for pattern in patterns:
        if saved := list(folder.glob(pattern)):
            return max(saved, key=lambda path: [int(n) for n in re.findall(r"\d+", str(path))])
    return None


def _is_plain_ply(path: Path) -> bool:
    try:
        return is_ply(read_head(path)) and not has_gaussians(open_ply_file(path))
    except SceneBenchError:  # its reader will name the cause
        return False


class NotASplatError(SceneBenchError):
    """The file is a mesh or a point cloud."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: a mesh or point cloud, not a Gaussian splat scene. Give the PLY that the "
            "trainer wrote; a mesh or point cloud can be the scene only if it has colours."
        )
        self.path = path


def read_splat(path: Path | str) -> Splat:
    """Read a splat file, a folder of SOG files, a trainer's output or a folder with one splat."""
    file = splat_in(Path(path)) if Path(path).is_dir() else Path(path)
    head = read_head(file)
    suffix = file.suffix.lower()
    if name := format_of(file, head):
        try:
            return collect(file, name, reader_of(name).open_stream(file))
        except MemoryError as error:
            raise SceneBenchError(
                f"{file}: there is not enough memory to read it. Crop or thin the scene."
            ) from error
    if is_ply(head) or suffix in _MESH_SUFFIXES:
        raise NotASplatError(file)
    if suffix in _UNSUPPORTED:
        raise SceneBenchError(
            f"{file}: this looks like {_UNSUPPORTED[suffix]}. "
            "Export it as PLY from the tool that made it."
        )
    if head.startswith(ZIP_MAGIC):
        raise SceneBenchError(
            f"{file}: a ZIP archive with no splat in it. If it holds a mesh, a checkpoint or "
            "another archive, unpack it and give that."
        )
    raise SceneBenchError(
        f"{file}: not a splat in a known format (it starts with {head[:12]!r}). "
        f"Give one of {', '.join((*SUFFIXES, *SHARED_SUFFIXES))}."
    )
