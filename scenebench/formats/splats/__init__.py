"""Gaussian splat files, recognised by their content. A new format is one entry in `FORMATS`."""

import re
from collections.abc import Callable
from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.formats.files import read_document, read_head
from scenebench.formats.splats.compressed_ply import open_compressed_ply
from scenebench.formats.splats.decoding import CONVERT, Splat, Stream, collect
from scenebench.formats.splats.dot_splat import open_dot_splat
from scenebench.formats.splats.ply import has_gaussians, open_ply, write_ply
from scenebench.formats.splats.ply_file import is_ply, open_ply_file
from scenebench.formats.splats.sog import open_sog, open_zipped_sog
from scenebench.formats.splats.sog_lod import open_sog_lod
from scenebench.formats.splats.spz import is_spz, open_spz

__all__ = ["NotASplatError", "Splat", "read_splat", "write_ply"]


class NotASplatError(SceneBenchError):
    """The file is a mesh or a point cloud."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: a mesh or point cloud, not a Gaussian splat scene. Give the PLY that the "
            "trainer wrote; a mesh or point cloud can be the scene only if it has colours."
        )
        self.path = path


def _is_compressed_ply(path: Path, head: bytes) -> bool:
    return _is_splat_ply(path, head) and "chunk" in open_ply_file(path).elements


def _is_splat_ply(path: Path, head: bytes) -> bool:
    return is_ply(head) and has_gaussians(open_ply_file(path))


def _is_dot_splat(path: Path, head: bytes) -> bool:
    return path.suffix.lower() == ".splat" and not is_ply(head)


def _has_json_key(key: str) -> Callable[[Path, bytes], bool]:
    def test(path: Path, head: bytes) -> bool:
        is_object = head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
        return is_object and key in read_document(path)

    return test


# Name: whether a file with these first bytes is in the format, and its reader. The first wins.
FORMATS: dict[str, tuple[Callable[[Path, bytes], bool], Callable[[Path], Stream]]] = {
    "compressed-ply": (_is_compressed_ply, open_compressed_ply),
    "ply": (_is_splat_ply, open_ply),
    "spz": (lambda _, head: is_spz(head), open_spz),
    "sog-zip": (lambda _, head: head.startswith(b"PK\x03\x04"), open_zipped_sog),
    "splat": (_is_dot_splat, open_dot_splat),
    "sog-lod": (_has_json_key("lodLevels"), open_sog_lod),
    "sog": (_has_json_key("means"), open_sog),
}
SPLAT_SUFFIXES = (".ply", ".spz", ".sog", ".splat")
_MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".stl")
_UNSUPPORTED = {
    ".ksplat": "a KSPLAT file",
    ".lcc": "an LCC scene",
    ".ckpt": "a training checkpoint",
    ".pt": "a training checkpoint",
    ".pth": "a training checkpoint",
    ".usdz": "a USDZ scene",
}


def read_splat(path: Path) -> Splat:
    """Read a splat file, a folder of SOG files, a trainer's output or a folder with one splat."""
    file = splat_in(path) if path.is_dir() else path
    head = read_head(file)
    suffix = file.suffix.lower()
    for name, (recognises, open_stream) in FORMATS.items():
        if suffix not in _UNSUPPORTED and recognises(file, head):
            try:
                return collect(file, name, open_stream(file))
            except MemoryError as error:
                raise SceneBenchError(
                    f"{file}: there is not enough memory to read it. Crop or thin the scene."
                ) from error
    if suffix in (".glb", ".gltf") and b"KHR_gaussian_splatting" in head:
        raise SceneBenchError(f"{file}: Gaussian splats in glTF are not supported. {CONVERT}")
    if is_ply(head) or suffix in _MESH_SUFFIXES:
        raise NotASplatError(file)
    if suffix in _UNSUPPORTED:
        raise SceneBenchError(
            f"{file}: this looks like {_UNSUPPORTED[suffix]}, which is not supported. "
            "Export it as PLY from the tool that made it."
        )
    raise SceneBenchError(
        f"{file}: not a splat in a known format (it starts with {head[:12]!r}). "
        "Give a PLY, compressed PLY, .splat, SPZ or SOG file."
    )


def splat_in(folder: Path) -> Path:
    for index in (folder / "lod-meta.json", folder / "meta.json"):
        if index.is_file():
            return index
    # The INRIA trainer and gsplat save every so many steps.
    for pattern in (
        "point_cloud/iteration_*/point_cloud.ply",
        "iteration_*/point_cloud.ply",
        "ply/point_cloud_*.ply",
    ):
        if saved := list(folder.glob(pattern)):
            return max(saved, key=lambda path: [int(n) for n in re.findall(r"\d+", str(path))])
    files = sorted(
        path
        for path in folder.glob("[!.]*")
        if path.suffix.lower() in SPLAT_SUFFIXES and path.is_file()
    )
    if len(files) > 1:  # a trainer's input points often lie beside its result
        files = [path for path in files if not _is_plain_ply(path)] or files
    files = files or sorted(folder.glob("*/meta.json"))
    if len(files) == 1:
        return files[0]
    if not files:
        raise SceneBenchError(
            f"{folder}: no scene in this folder. Give a splat file, or a folder with a "
            "scene.json, SOG files, a trainer's output or an InteriorGS or ScanNet++ scene."
        )
    names = ", ".join(path.relative_to(folder).as_posix() for path in files[:4])
    raise SceneBenchError(f"{folder}: {len(files)} splats here ({names}). Give one of the files.")


def _is_plain_ply(path: Path) -> bool:
    return is_ply(read_head(path)) and not has_gaussians(open_ply_file(path))
