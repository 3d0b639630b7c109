"""The PLY container: its header, and the rows of an element in blocks."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float32
from scenebench.core.limits import MAX_HEADER_BYTES
from scenebench.io.files import open_binary
from scenebench.io.spelling import shown
from scenebench.io.splats.decoding import block_slices, truncated

Rows = NDArray[np.void]  # a structured array with a field for each property

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "int8": "i1",
    "uint8": "u1",
    "int16": "i2",
    "uint16": "u2",
    "int32": "i4",
    "uint32": "u4",
    "half": "f2",
    "float": "f4",
    "double": "f8",
    "int64": "i8",
    "uint64": "u8",
    "float16": "f2",
    "float32": "f4",
    "float64": "f8",
}
_MAX_HEADER_LINES = 10_000


@dataclass(frozen=True)
class Element:
    count: int
    types: dict[str, str]  # property name to NumPy type, in the file's order
    length_types: dict[str, str]  # for each list property, the type of its length


@dataclass(frozen=True)
class PlyFile:
    path: Path
    encoding: str
    comments: tuple[str, ...]
    elements: dict[str, Element]  # in the file's order
    body_start: int

    def blocks(self, name: str) -> Iterator[Rows]:
        """Yield the rows of an element. That the file is long enough is checked at once."""
        element = self.elements[name]
        if element.length_types or not element.types:
            raise SceneBenchError(
                f"{self.path}: the PLY element {name!r} has list properties or none at all. "
                "Export it with plain properties."
            )
        with open_binary(self.path) as file:
            file.seek(self.body_start)
            for earlier in itertools.takewhile(lambda other: other != name, self.elements):
                self._skip(file, self.elements[earlier])
            start = file.tell()
        if self.encoding == "ascii":
            self._require(start + 2 * len(element.types) * element.count - 1, "bytes or more")
            return self._text_blocks(element, start)
        self._require(start + self._row_type(element).itemsize * element.count)
        return self._binary_blocks(element, start)

    def check_complete(self) -> None:
        """Require every element's rows or, in a binary file, the bytes that they take at least."""
        elements = self.elements.values()
        if self.encoding == "ascii":
            with open_binary(self.path) as file:
                file.seek(self.body_start)
                found = sum(1 for line in file if line.strip())
            if found < (expected := sum(element.count for element in elements)):
                raise truncated(self.path, expected, found, "rows")
            return
        size = self.body_start
        for element in elements:
            kinds = (element.types | element.length_types).values()
            size += element.count * sum(np.dtype(kind).itemsize for kind in kinds)
        self._require(size, "bytes or more")

    def _row_type(self, element: Element) -> np.dtype[np.void]:
        order = _BYTE_ORDERS[self.encoding]
        return np.dtype([(name, order + kind) for name, kind in element.types.items()])

    def _require(self, size: int, unit: str = "bytes") -> None:
        if (found := self.path.stat().st_size) < size:
            raise truncated(self.path, size, found, unit)

    def _binary_blocks(self, element: Element, start: int) -> Iterator[Rows]:
        row_type = self._row_type(element)
        with open_binary(self.path) as file:
            file.seek(start)
            for rows in block_slices(0, element.count):
                yield np.fromfile(file, row_type, rows.stop - rows.start)

    def _text_blocks(self, element: Element, start: int) -> Iterator[Rows]:
        with open_binary(self.path) as file:
            file.seek(start)
            for rows in block_slices(0, element.count):
                lines = list(itertools.islice(filter(bytes.strip, file), rows.stop - rows.start))
                if rows.start + len(lines) < rows.stop:
                    raise truncated(self.path, element.count, rows.start + len(lines), "rows")
                try:
                    block = np.loadtxt(lines, self._row_type(element), comments=None, ndmin=1)
                except ValueError as error:
                    raise SceneBenchError(
                        f"{self.path}: a row between {rows.start + 1:,} and {rows.stop:,} is not "
                        f"{len(element.types)} numbers, as the header declares. The file is "
                        "truncated or damaged: export it again."
                    ) from error
                yield block

    def _skip(self, file: BinaryIO, element: Element) -> None:
        if not element.types:
            return
        self._require(file.tell() + element.count, "bytes or more")
        if self.encoding == "ascii":
            for _ in itertools.islice(filter(bytes.strip, file), element.count):
                pass
        elif not element.length_types:
            self._require(end := file.tell() + element.count * self._row_type(element).itemsize)
            file.seek(end)
        else:
            self._skip_lists(file, element)

    def _skip_lists(self, file: BinaryIO, element: Element) -> None:
        size = self.path.stat().st_size
        for _ in range(element.count):
            for name, kind in element.types.items():
                items = 1
                if length_type := element.length_types.get(name):
                    length = file.read(int(length_type[1]))
                    items = int.from_bytes(length, "big" if "big" in self.encoding else "little")
                if (end := file.tell() + items * int(kind[1])) > size:
                    raise truncated(self.path, end, size, "bytes or more")
                file.seek(end)


def is_ply(head: bytes) -> bool:
    return head.removeprefix(b"\xef\xbb\xbf").split(b"\n")[0].strip() == b"ply"


def open_ply_file(path: Path) -> PlyFile:
    encoding = None
    comments: list[str] = []
    elements: dict[str, Element] = {}
    with open_binary(path) as file:
        file.readline(MAX_HEADER_BYTES)
        for _ in range(_MAX_HEADER_LINES):
            if not (data := file.readline(max(0, MAX_HEADER_BYTES - file.tell()))):
                break
            line = data.decode(errors="replace").strip()
            last = next(reversed(elements.values()), None)
            match line.split(maxsplit=5):
                case ["end_header"] if encoding:
                    return PlyFile(path, encoding, tuple(comments), elements, file.tell())
                case [] | ["comment" | "obj_info", *_]:
                    comments.append(line)
                case ["format", name, "1.0" | "1"] if name in _BYTE_ORDERS:
                    encoding = name
                case ["element", name, count] if (
                    count.isdecimal() and len(count) < 30 and name not in elements
                ):
                    elements[name] = Element(int(count), {}, {})
                case ["property", kind, name] if last and kind in _TYPES and name not in last.types:
                    last.types[name] = _TYPES[kind]
                case ["property", "list", length, kind, name] if (
                    last and length in _TYPES and kind in _TYPES
                ):
                    last.types[name], last.length_types[name] = _TYPES[kind], _TYPES[length]
                case _ if data.endswith(b"\n"):
                    raise SceneBenchError(
                        f"{path}: the PLY header line {shown(line)} is unknown, repeated or out "
                        "of place. Export the file again as a PLY of version 1.0."
                    )
    raise SceneBenchError(
        f"{path}: truncated or damaged: the PLY header has no end_header line. "
        "Download or export it again."
    )


def columns(rows: Rows, names: Sequence[str]) -> Float32:
    """Return the named properties of the rows, [N, len(names)]."""
    table = np.empty((len(rows), len(names)), np.float32)
    for index, name in enumerate(names):
        table[:, index] = rows[name]
    return table
