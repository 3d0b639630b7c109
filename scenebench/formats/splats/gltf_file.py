"""The glTF container, as JSON or GLB: its buffers, its accessors and where its meshes are."""

import base64
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record
from scenebench.formats.files import check_size, name_inside, open_binary, read_head
from scenebench.formats.json_shape import check_shape
from scenebench.formats.limits import MAX_DOCUMENT_BYTES, NODES
from scenebench.formats.splats.decoding import CONVERT, truncated
from scenebench.geometry.arrays import Float32, Float64, UInt8
from scenebench.geometry.transforms import rotations_from_quats
from scenebench.storage import read_bytes

GLB_MAGIC = b"glTF"
_GLB_HEADER = struct.Struct("<12xI4x")  # and the JSON chunk's own, of which we need the length
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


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
    root: Record
    binary_start: int | None  # of a GLB's own buffer
    _buffers: dict[str, UInt8] = field(default_factory=dict)

    @property
    def stored_bytes(self) -> int:
        """The size of the file and of the buffers opened so far."""
        return self.root.path.stat().st_size + sum(map(len, self._buffers.values()))

    def entry(self, table: str, index: object) -> Record:
        entries = self.root.items(table)
        if not isinstance(index, int) or not 0 <= index < len(entries):
            raise self.root.error(f'an index is not that of one of the {len(entries):,} "{table}"')
        return Record(entries[index], self.root.path, f"{table}[{index}]")

    def view(self, index: object) -> UInt8:
        view = self.entry("bufferViews", index)
        if any("meshopt" in name for name in extensions_of(view).fields):
            raise view.error("meshopt compression is not supported", CONVERT)
        data, start = self._buffer(self.entry("buffers", view["buffer"])), _offset(view)
        if len(data) < (end := start + view.whole("byteLength")):
            raise truncated(view.path, end, len(data), "bytes in a buffer")
        return data[start:end]

    def accessor(self, index: object, *widths: int) -> Accessor:
        entry = self.entry("accessors", index)
        if "sparse" in entry or "bufferView" not in entry:
            raise entry.error("sparse or compressed values are not supported", CONVERT)
        kind, width = _COMPONENTS.get(entry.whole("componentType")), _WIDTHS.get(entry.text("type"))
        if kind is None or width is None or width not in widths:
            raise entry.error(f"expected numbers in rows of {' or '.join(map(str, widths))}")
        data, size = self.view(entry["bufferView"])[_offset(entry) :], np.dtype(kind).itemsize
        view, count = self.entry("bufferViews", entry["bufferView"]), entry.whole("count")
        stride = view.whole("byteStride") if "byteStride" in view else width * size
        if count == 0 or not width * size <= stride <= 252:
            raise entry.error(f"{count:,} rows {stride:,} bytes apart are impossible")
        if len(data) < (needed := (count - 1) * stride + width * size):
            raise truncated(entry.path, needed, len(data), f"bytes for {entry.where}")
        stored: NDArray[Any] = np.ndarray((count, width), kind, data, strides=(stride, size))
        return Accessor(stored, entry.flag("normalized"))

    def placed_meshes(self) -> Iterator[tuple[Record, Float64]]:
        """Each mesh of the default scene with its mesh-to-scene matrix, in the nodes' order."""
        if "scenes" not in self.root:
            yield from ((mesh, np.eye(4)) for mesh in self.root.records("meshes"))
            return
        scene = self.entry("scenes", self.root.get("scene") or 0)
        waiting, seen = [(index, np.eye(4)) for index in reversed(scene.items("nodes"))], set()
        while waiting:
            index, parent_to_scene = waiting.pop()
            node = self.entry("nodes", index)
            if index in seen:
                raise node.error("it has two parents, or is its own ancestor")
            seen.add(index)
            with np.errstate(all="ignore"):
                node_to_scene = parent_to_scene @ _node_to_parent(node)
            if not abs(node_to_scene).max() < 1e30:
                raise node.error("its transform is not finite")
            if "mesh" in node:
                yield self.entry("meshes", node["mesh"]), node_to_scene
            if "children" in node:
                waiting += [(child, node_to_scene) for child in reversed(node.items("children"))]

    def _buffer(self, buffer: Record) -> UInt8:
        if buffer.where not in self._buffers:
            self._buffers[buffer.where] = self._open_buffer(buffer)
        return self._buffers[buffer.where]

    def _open_buffer(self, buffer: Record) -> UInt8:
        if "uri" not in buffer and self.binary_start is not None:
            return _mapped(buffer.path)[self.binary_start :]
        if not (uri := buffer.text("uri")).startswith("data:"):
            return _mapped(buffer.path.parent / name_inside(buffer, unquote(uri)))
        try:
            return np.frombuffer(base64.b64decode(uri.partition(",")[2]), np.uint8)
        except ValueError as error:
            raise buffer.error("its base64 is truncated or damaged", "Export it again.") from error


def extensions_of(record: Record) -> Record:
    return record.record("extensions") if "extensions" in record else Record({}, record.path)


def json_bytes(path: Path) -> tuple[bytes, int | None]:
    """The JSON text, as much as is there, and where a GLB's own buffer starts."""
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
    check_shape(path, BytesIO(text), NODES)
    try:
        document = json.loads(text.rstrip(b"\0"))
    except (ValueError, RecursionError) as error:
        raise SceneBenchError(
            f"{path}: truncated or damaged glTF: its JSON is not valid. Export it again."
        ) from error
    return GltfFile(Record(document, path), binary_start)


def _mapped(path: Path) -> UInt8:
    read_head(path)
    return np.asarray(np.memmap(path, np.uint8, "r"))


def _offset(record: Record) -> int:
    return record.whole("byteOffset") if "byteOffset" in record else 0


def _node_to_parent(node: Record) -> Float64:
    matrix = np.eye(4)
    if "matrix" in node:
        matrix[:3] = node.array("matrix", (16,)).reshape(4, 4).T[:3]
        return matrix
    if "rotation" in node:
        wxyz = np.roll(node.array("rotation", (4,)), 1)
        matrix[:3, :3] = rotations_from_quats(wxyz[None] / np.linalg.norm(wxyz))[0]
    if "scale" in node:
        matrix[:3, :3] *= node.array("scale", (3,))
    if "translation" in node:
        matrix[:3, 3] = node.array("translation", (3,))
    return matrix
