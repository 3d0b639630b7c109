"""Which file a folder stands for."""

import re
from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.formats.files import read_head
from scenebench.formats.splats.ply import has_gaussians
from scenebench.formats.splats.ply_file import is_ply, open_ply_file
from scenebench.formats.splats.table import SHARED_SUFFIXES, SUFFIXES, format_of

# The INRIA trainer and gsplat save every so many steps.
_SAVED_PLYS = (
    "point_cloud/iteration_*/point_cloud.ply",
    "iteration_*/point_cloud.ply",
    "ply/point_cloud_*.ply",
)
_CHECKPOINTS = ("ckpts/ckpt_*.pt", "ckpt_*.pt", "nerfstudio_models/step-*.ckpt", "step-*.ckpt")


def is_splat_file(path: Path) -> bool:
    """By its extension, and by its content where other things have that extension too."""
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
