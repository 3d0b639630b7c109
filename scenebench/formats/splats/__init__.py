"""Gaussian splat files, recognised by their content."""

from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.formats.files import read_head
from scenebench.formats.splats.archives import ZIP_MAGIC
from scenebench.formats.splats.decoding import Splat, collect
from scenebench.formats.splats.folders import is_splat_file, splat_in
from scenebench.formats.splats.ply import write_ply
from scenebench.formats.splats.ply_file import is_ply
from scenebench.formats.splats.table import SHARED_SUFFIXES, SUFFIXES, format_of, reader_of

__all__ = ["NotASplatError", "Splat", "is_splat_file", "read_splat", "splat_in", "write_ply"]


class NotASplatError(SceneBenchError):
    """The file is a mesh or a point cloud."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: a mesh or point cloud, not a Gaussian splat scene. Give the PLY that the "
            "trainer wrote; a mesh or point cloud can be the scene only if it has colours."
        )
        self.path = path


_MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".stl")
_CHECKPOINT = "a checkpoint, but not a whole one of gsplat or of nerfstudio's splatfacto"
_UNSUPPORTED = {
    ".lcc": "an LCC scene, which is not supported",
    ".usdz": "a USDZ scene, which is not supported",
    **dict.fromkeys((".ckpt", ".pt", ".pth"), _CHECKPOINT),
}


def read_splat(path: Path) -> Splat:
    """Read a splat file, a folder of SOG files, a trainer's output or a folder with one splat."""
    file = splat_in(path) if path.is_dir() else path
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
