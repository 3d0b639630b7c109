"""A mesh file's placed triangles and their paint, each with the names of its nodes."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from logging.handlers import MemoryHandler
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_bytes
from scenebench.core.geometry import Float32, Float64, UInt8
from scenebench.core.limits import check_count
from scenebench.io.documents import without_cycle_collection
from scenebench.io.mesh_scenes.repairs import with_transmission_as_opacity, with_triangles
from scenebench.io.meshes import parsing

logger = logging.getLogger(__name__)

_GAMMA = 2.2
_GLASS = 0.6  # a material less opaque than this is left out
_UNREAD = re.compile("(unable|failed) to load (image|materials)")
_METAL = re.compile("alumin|brass|chrom|inox|metal|silver|steel", re.IGNORECASE)
_REPAIRS = {
    "obj": with_triangles,
    "glb": with_transmission_as_opacity,
    "gltf": with_transmission_as_opacity,
}


@dataclass(frozen=True, eq=False)
class MeshPaint:
    color: Float32  # [4], sRGB and opacity; it tints a texture or the vertices' colours
    texture: UInt8 | None = None  # [H, W, 4], with the lowest row first
    gloss: float = 0.0  # 0 for cloth to 1 for polished metal

    @property
    def is_opaque(self) -> bool:
        """Whether nothing shows through any of it."""
        return not self.is_glass and (self.texture is None or self.texture[..., 3].min() > 127)

    @property
    def is_glass(self) -> bool:
        return bool(self.color[3] < _GLASS)

    def at(self, coordinates: Float32) -> Float32:
        """Return colours with opacity, [..., 4], at some of a part's `coordinates`, [..., 3]."""
        if self.texture is None:
            return np.insert(coordinates, 3, 1, axis=-1) * self.color
        height, width, _ = self.texture.shape
        row = np.floor(coordinates[..., 1] * np.float64(height)).astype(np.int64) % height
        column = np.floor(coordinates[..., 0] * np.float64(width)).astype(np.int64) % width
        texels = self.texture.reshape(-1, 4).take(row * width + column, axis=0)
        return np.asarray(texels * (self.color / 255))


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one node and one material, in the file's coordinates."""

    nodes: tuple[tuple[str, str], ...]  # a key and a name for each node from the root down to it
    triangles: Float64  # [T, 3, 3]
    coordinates: Float32  # [T, 3, 3]: each corner's u, v and 0; without a texture, its colour
    paint: MeshPaint


class MeshFile:
    """The names are known at once. Triangles are placed only when `parts` is called."""

    def __init__(
        self, path: Path, data: bytes | None = None, beside: Any = None, *, is_named: bool = True
    ) -> None:
        """For a mesh in an archive, give its `data`, and the files `beside` it by their names."""
        self._path, kind = path, path.suffix.lower().removeprefix(".")
        data = read_bytes(path) if data is None else data
        names: list[str] = []
        if kind == "obj" and is_named:
            data, names = _numbered_objects(data)
        with parsing(path), without_cycle_collection(), _unread_textures() as self._unread:
            if kind in _REPAIRS:
                data = _REPAIRS[kind](data)
            self._scene = trimesh.load_scene(
                *(io.BytesIO(data), kind, beside or trimesh.resolvers.FilePathResolver(str(path))),
                process=False,
                split_objects=bool(names),
            )
            graph = self._scene.graph
            self.lineages: dict[str, tuple[tuple[str, str], ...]] = {}
            for node in graph.nodes_geometry:
                if len(getattr(self._scene.geometry[graph[node][1]], "faces", ())):
                    self.lineages[node] = _lineage(graph, node, names)

    def parts(self) -> list[Part]:
        scene, path = self._scene, self._path
        meshes = {node: scene.geometry[scene.graph[node][1]] for node in self.lineages}
        check_count(path, sum(len(mesh.faces) for mesh in meshes.values()), "vertices or faces")
        if self._unread:
            logger.warning(
                "%s: %d of its textures or materials are missing or damaged (%s), so they are "
                "shown plain. Put them beside it, or export it again as GLB.",
                *(path, len(self._unread), self._unread[0]),
            )
        texels = cache(lambda key: np.asarray(images[key].convert("RGBA"))[::-1].copy())
        images: dict[int, Any] = {}
        parts = []
        for node, mesh in meshes.items():
            faces = np.asarray(mesh.faces)
            if faces.min() < 0 or faces.max() >= len(mesh.vertices):
                raise SceneBenchError(f"{path}: a face names a missing vertex. Export it again.")
            with parsing(path):
                color, image, coordinates = _surface(mesh.visual, faces)
                images[id(image)] = image
                texture = None if image is None else texels(id(image))
                paint = MeshPaint(color, texture, _gloss(mesh.visual))
                triangles = trimesh.transform_points(mesh.vertices, scene.graph[node][0])[faces]
            if (kept := np.isfinite(triangles).all(axis=(1, 2))).any():
                parts.append(Part(self.lineages[node], triangles[kept], coordinates[kept], paint))
        return parts


def _numbered_objects(data: bytes) -> tuple[bytes, list[str]]:
    """Replace an OBJ's names by numbers, to which trimesh will add those of the materials."""
    names: list[str] = []

    def numbered(line: re.Match[bytes]) -> bytes:
        names.append(line[1].decode(errors="replace").strip())
        return b"o %d" % (len(names) - 1)

    mark = b"o" if re.search(rb"^o[ \t]", data, re.MULTILINE) else b"g"
    return re.sub(rb"^%s[ \t]+([^\r\n]*)" % mark, numbered, data, flags=re.MULTILINE), names


def _lineage(graph: Any, node: str, obj_names: list[str]) -> tuple[tuple[str, str], ...]:
    if obj_names:
        number = re.match(r"\d+", node)
        return ((number[0], obj_names[int(number[0])]),) if number else ((node, ""),)
    chain = [node]
    while (parent := graph.transforms.parents.get(chain[-1])) not in (
        None,
        graph.base_frame,
        *chain,
    ):
        chain.append(parent)
    # trimesh makes a node for each material of a mesh, with a random ending to its name.
    if len(chain) > 1 and re.fullmatch(rf"{re.escape(chain[1])}_[0-9a-f]{{6}}", node):
        del chain[0]
    return tuple((name, name) for name in reversed(chain))


@contextmanager
def _unread_textures() -> Iterator[list[str]]:
    """Yield a list that gets the cause of each failure, which trimesh only logs for debugging."""
    log, handler, causes = logging.getLogger("trimesh"), MemoryHandler(1 << 30), list[str]()
    level, propagates = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        yield causes
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagates
    for record in (record for record in handler.buffer if _UNREAD.match(record.getMessage())):
        cause = record.exc_info[1] if record.exc_info else record.getMessage()
        causes.append(re.sub(r" <[^>]*>", "", str(cause)))


def _gloss(visual: Any) -> float:
    material = getattr(visual, "material", None)
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        return 0.0 if material.roughnessFactor is None else 1 - float(material.roughnessFactor)
    if material is None:
        return 0.0
    if _METAL.search(material.name or ""):  # which an MTL file can say in no other way
        return 1.0
    tightness = float(np.clip(material.glossiness / 200, 0, 1)) ** 0.5
    return tightness * int(material.specular[:3].max()) / 255


def _surface(visual: Any, faces: Any) -> tuple[Float32, Any, Float32]:
    """Return a mesh's tint, its texture if it has one, and its corners' coordinates."""
    tint, image, corners = np.ones(4), None, np.ones((*faces.shape, 3))
    if visual.kind == "vertex":
        corners = visual.vertex_colors[faces, :3] / 255
    elif visual.kind != "texture":
        corners *= visual.face_colors[:, None, :3] / 255
    else:
        material = visual.material
        if isinstance(material, trimesh.visual.material.PBRMaterial):
            image, factor = material.baseColorTexture, material.baseColorFactor
            tint = tint if factor is None else factor / 255
            # glTF states the factor in linear light, and ignores opacity unless told not to.
            tint = np.append(
                tint[:3] ** (1 / _GAMMA), tint[3] if material.alphaMode == "BLEND" else 1
            )
        else:
            image, opacity = material.image, np.ravel(material.kwargs.get("d", 1))
            # Where a mesh has no texture, trimesh may put in one of two pixels by two.
            image = None if image is None or image.size == (2, 2) else image
            tint = np.append(tint[:3] if image else material.diffuse[:3] / 255, float(opacity[0]))
        if image is not None and visual.uv is not None:
            corners = np.pad(np.nan_to_num(visual.uv), ((0, 0), (0, 1)))[faces]
        elif (colors := visual.vertex_attributes.get("color")) is not None:
            image, corners = None, trimesh.visual.color.to_rgba(colors)[faces, :3] / 255
        else:
            image = None
    return tint.astype(np.float32), image, corners.astype(np.float32)
