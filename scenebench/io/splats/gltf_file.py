"""The glTF container, as JSON or GLB: its buffers, its accessors and where its meshes are."""

import base64
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import read_bytes
from scenebench.core.geometry import Float32, Float64, UInt8, rotations_from_quats
from scenebench.core.limits import MAX_DOCUMENT_BYTES, NODES
from scenebench.io.files import check_size, file_beside, open_binary, read_head
from scenebench.io.records import Count, Record, Text, Vector3, parse, shaped
from scenebench.io.splats.decoding import CONVERT, truncated

GLB_MAGIC = b"glTF"
_GLB_HEADER = struct.Struct("<12xI4x")  # and the JSON chunk's own, of which we need the length
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


T = TypeVar("T")


class _Extensible(Record):
    model_config = ConfigDict(alias_generator=to_camel)
    extensions: dict[str, Any] = Field(default_factory=dict)


class _Buffer(_Extensible):
    uri: Text | None = None


class _BufferView(_Extensible):
    buffer: Count
    byte_length: Count
    byte_offset: Count = 0
    byte_stride: Count | None = None


class AccessorRecord(_Extensible):
    component_type: Count
    type: Text
    count: Count
    buffer_view: Count | None = None
    byte_offset: Count = 0
    normalized: bool = False
    sparse: Any = None


class PrimitiveRecord(_Extensible):
    attributes: dict[str, Count] = Field(default_factory=dict)
    indices: Count | None = None


class MeshRecord(_Extensible):
    primitives: list[PrimitiveRecord]


class _Node(_Extensible):
    mesh: Count | None = None
    children: tuple[Count, ...] = ()
    matrix: Annotated[Float64, shaped((16,))] | None = None
    rotation: Annotated[Float64, shaped((4,))] | None = None
    scale: Vector3 | None = None
    translation: Vector3 | None = None


class _Scene(_Extensible):
    nodes: list[Count]


@dataclass(frozen=True, eq=False)
class Accessor:
    stored: NDArray[Any]  # [count, width], a view of the file
    normalized: bool

    def __getitem__(self, rows: Any) -> Float32:
        values = np.array(self.stored[rows], np.float32)
        if self.normalized and self.stored.dtype.kind != "f":
            return np.maximum(values / np.iinfo(self.stored.dtype).max, -1)
        return values


@dataclass(frozen=True, eq=False)
class GltfFile:
    path: Path
    root: dict[str, Any]
    binary_start: int | None  # of a GLB's own buffer
    _buffers: dict[int, UInt8] = field(default_factory=dict)

    @property
    def stored_bytes(self) -> int:
        """The size of the file and of the buffers opened so far."""
        return self.path.stat().st_size + sum(map(len, self._buffers.values()))

    def entry(self, kind: type[T], table: str, index: object) -> T:
        """Return one entry of a top-level list, such as "accessors"."""
        entries = self.table(table)
        if not isinstance(index, int) or not 0 <= index < len(entries):
            raise file_error(
                self.path, f'an index is not that of one of the {len(entries):,} "{table}"'
            )
        return parse(kind, entries[index], self.path, table, index)

    def view(self, index: object) -> UInt8:
        view = self.entry(_BufferView, "bufferViews", index)
        if any("meshopt" in name for name in view.extensions):
            raise file_error(self.path, "meshopt compression is not supported", CONVERT)
        if view.buffer not in self._buffers:
            self._buffers[view.buffer] = self._open_buffer(view.buffer)
        data = self._buffers[view.buffer]
        if len(data) < (end := view.byte_offset + view.byte_length):
            raise truncated(self.path, end, len(data), "bytes in a buffer")
        return data[view.byte_offset : end]

    def accessor(self, index: int, *widths: int) -> Accessor:
        entry, place = (
            self.entry(AccessorRecord, "accessors", index),
            f"{self.path}: accessors[{index}]",
        )
        if entry.sparse is not None or entry.buffer_view is None:
            raise file_error(place, "sparse or compressed values are not supported", CONVERT)
        kind, width, count = (
            _COMPONENTS.get(entry.component_type),
            _WIDTHS.get(entry.type),
            entry.count,
        )
        if kind is None or width is None or width not in widths:
            raise file_error(place, f"expected numbers in rows of {' or '.join(map(str, widths))}")
        data, size = self.view(entry.buffer_view)[entry.byte_offset :], np.dtype(kind).itemsize
        stride = (
            self.entry(_BufferView, "bufferViews", entry.buffer_view).byte_stride or width * size
        )
        if count == 0 or not width * size <= stride <= 252:
            raise file_error(place, f"{count:,} rows {stride:,} bytes apart are impossible")
        if len(data) < (needed := (count - 1) * stride + width * size):
            raise truncated(self.path, needed, len(data), f"bytes for accessors[{index}]")
        stored: NDArray[Any] = np.ndarray((count, width), kind, data, strides=(stride, size))
        return Accessor(stored, entry.normalized)

    def placed_meshes(self) -> Iterator[tuple[int, Float64]]:
        """Yield the index and mesh-to-scene matrix of each mesh of the default scene, in order."""
        if "scenes" not in self.root:
            yield from ((index, np.eye(4)) for index in range(len(self.table("meshes"))))
            return
        scene = self.entry(_Scene, "scenes", self.root.get("scene") or 0)
        waiting, seen = [(index, np.eye(4)) for index in reversed(scene.nodes)], set()
        while waiting:
            index, parent_to_scene = waiting.pop()
            node, place = self.entry(_Node, "nodes", index), f"{self.path}: nodes[{index}]"
            if index in seen:
                raise file_error(place, "it has two parents, or is its own ancestor")
            seen.add(index)
            with np.errstate(all="ignore"):
                node_to_scene = parent_to_scene @ _node_to_parent(node)
            if not abs(node_to_scene).max() < 1e30:
                raise file_error(place, "its transform is not finite")
            if node.mesh is not None:
                yield node.mesh, node_to_scene
            waiting += [(child, node_to_scene) for child in reversed(node.children)]

    def table(self, name: str) -> list[Any]:
        entries = self.root.get(name)
        return entries if isinstance(entries, list) else []

    def _open_buffer(self, index: int) -> UInt8:
        uri = self.entry(_Buffer, "buffers", index).uri
        if uri is None and self.binary_start is not None:
            return _mapped(self.path)[self.binary_start :]
        if uri is None:
            raise file_error(
                f"{self.path}: buffers[{index}]", '"uri" is missing', "Export it again."
            )
        if not uri.startswith("data:"):
            return _mapped(file_beside(self.path, unquote(uri)))
        try:
            return np.frombuffer(base64.b64decode(uri.partition(",")[2]), np.uint8)
        except ValueError as error:
            cause = "its base64 is truncated or damaged"
            raise file_error(f"{self.path}: buffers[{index}]", cause, "Export it again.") from error


def json_bytes(path: Path) -> tuple[bytes, int | None]:
    """Return the JSON text, as much as is there, and where a GLB's own buffer starts."""
    head = read_head(path)
    if not head.startswith(GLB_MAGIC):
        check_size(path, MAX_DOCUMENT_BYTES)
        return read_bytes(path), None
    (length,) = _GLB_HEADER.unpack_from(head.ljust(_GLB_HEADER.size, b"\0"))
    with open_binary(path) as file:
        file.seek(_GLB_HEADER.size)
        if min(length, path.stat().st_size) > MAX_DOCUMENT_BYTES:
            raise SceneBenchError(
                f"{path}: its JSON is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB. "
                "The file is damaged: export it again."
            )
        return file.read(length), _GLB_HEADER.size + length + 8


def open_gltf(path: Path) -> GltfFile:
    text, binary_start = json_bytes(path)
    try:
        document = json.loads(text.rstrip(b"\0"))
    except (ValueError, RecursionError) as error:
        raise SceneBenchError(
            f"{path}: truncated or damaged glTF: its JSON is not valid. Export it again."
        ) from error
    file = GltfFile(path, parse(dict[str, Any], document, path), binary_start)
    NODES.check(path, len(file.table("nodes")))
    return file


def _mapped(path: Path) -> UInt8:
    read_head(path)
    return np.asarray(np.memmap(path, np.uint8, "r"))


def _node_to_parent(node: _Node) -> Float64:
    matrix = np.eye(4)
    if node.matrix is not None:
        matrix[:3] = node.matrix.reshape(4, 4).T[:3]
        return matrix
    if node.rotation is not None:
        wxyz = np.roll(node.rotation, 1)
        matrix[:3, :3] = rotations_from_quats(wxyz[None] / np.linalg.norm(wxyz))[0]
    if node.scale is not None:
        matrix[:3, :3] *= node.scale
    if node.translation is not None:
        matrix[:3, 3] = node.translation
    return matrix
