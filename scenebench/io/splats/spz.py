"""Niantic's SPZ: versions 1 to 3 (gzip, or unpacked) and 4 (Zstandard). Axes are left as stored."""

import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np

from scenebench.core.directions import AXES
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Float32, UInt8
from scenebench.core.limits import check_count, check_expansion
from scenebench.io.files import open_binary
from scenebench.io.splats.decoding import (
    CONVERT,
    MAX_SH_TERMS,
    Stream,
    block_slices,
    from_smallest_three,
    scaled,
    truncated,
)

_MAGIC = b"NGSP"
_GZIP_MAGIC = b"\x1f\x8b\x08"
_HEADER = struct.Struct("<4sIIBBBB")


@dataclass(frozen=True)
class Header:
    version: int
    count: int
    sh_terms: int
    fractional_bits: int
    antialiased: bool

    @property
    def widths(self) -> tuple[int, ...]:
        """Bytes a Gaussian in the arrays of centres, alphas, colours, scales, rotations and SH."""
        centres, rotations = 6 if self.version == 1 else 9, 3 if self.version < 3 else 4
        return (centres, 1, 3, 3, rotations, 3 * (self.sh_terms - 1))


def recognises(path: Path, head: bytes) -> bool:
    return head.startswith((_MAGIC, _GZIP_MAGIC))


def open_stream(path: Path) -> Stream:
    with open_binary(path) as file:
        return stream_in(path, file, path.stat().st_size)


def header_in(path: Path, head: bytes, size: int) -> Header:
    """Parse the header from the first bytes of an SPZ of `size` bytes."""
    if head.startswith(_GZIP_MAGIC):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, _HEADER.size)
        except zlib.error as error:
            raise _damaged(path, error) from error
    return _read_header(path, head[: _HEADER.size], size)


def stream_in(path: Path, file: BinaryIO, size: int) -> Stream:
    head = file.read(_HEADER.size)
    if head.startswith(_GZIP_MAGIC):
        file.seek(0)
        header, arrays = _read_gzip(path, file, size)
    else:
        header = _read_header(path, head, size)
        arrays = (_read_zstandard if header.version == 4 else _read_plain)(path, file, size, header)
    blocks = _decode(header, arrays)
    return Stream(header.count, header.sh_terms, blocks, header.antialiased, AXES["+y"])


def _read_header(path: Path, data: bytes, size: int) -> Header:
    if not data.startswith(_MAGIC[: len(data)]):
        raise SceneBenchError(f"{path}: a gzip archive, but not an SPZ file. Unpack it first.")
    if len(data) < _HEADER.size:
        raise truncated(path, _HEADER.size, len(data), "bytes of header")
    _, version, count, degree, fractional_bits, flags, _ = _HEADER.unpack(data)
    if version not in (1, 2, 3, 4):
        raise SceneBenchError(f"{path}: SPZ version {version} is unknown (1 to 4 are). {CONVERT}")
    if degree > 4 or fractional_bits > 24:
        raise SceneBenchError(
            f"{path}: SH degree {degree} with {fractional_bits} fractional bits is impossible "
            "in SPZ. The file is damaged: export it again."
        )
    header = Header(version, count, (degree + 1) ** 2, fractional_bits, bool(flags & 1))
    check_count(path, count)
    check_expansion(path, size, count * sum(header.widths))
    return header


def _read_gzip(path: Path, file: BinaryIO, size: int) -> tuple[Header, list[UInt8]]:
    try:
        with gzip.open(file) as inflated:
            header = _read_header(path, inflated.read(_HEADER.size), size)
            arrays = [_read_array(path, inflated, header.count, width) for width in header.widths]
            inflated.read(1 << 20)  # reaching the end verifies the checksum
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _damaged(path, error) from error
    return header, arrays


def _read_plain(path: Path, file: BinaryIO, size: int, header: Header) -> list[UInt8]:
    """Read an SPZ without its gzip, which a browser takes off with `Content-Encoding`."""
    if size < (needed := _HEADER.size + header.count * sum(header.widths)):
        raise truncated(path, needed, size)
    return [_read_array(path, file, header.count, width) for width in header.widths]


def _read_zstandard(path: Path, file: BinaryIO, size: int, header: Header) -> list[UInt8]:
    import zstandard

    def read_at(offset: int, length: int) -> bytes:
        if size < offset + length:
            raise truncated(path, offset + length, size, "bytes or more")
        file.seek(offset)
        return file.read(length)

    stream_count, table_offset = struct.unpack("<BI", read_at(15, 5))
    table = list(struct.iter_unpack("<QQ", read_at(table_offset, 16 * stream_count)))
    widths = [width for width in header.widths if width]
    if [size for _, size in table[: len(widths)]] != [header.count * width for width in widths]:
        raise _damaged(path, f"the stream sizes do not fit {header.count:,} Gaussians")
    arrays = []
    offset = table_offset + 16 * stream_count
    for width, (packed_size, _) in zip(widths, table, strict=False):
        packed = BytesIO(read_at(offset, packed_size))
        offset += packed_size
        try:
            with zstandard.ZstdDecompressor().stream_reader(packed) as inflated:
                arrays.append(_read_array(path, inflated, header.count, width))
        except zstandard.ZstdError as error:
            raise _damaged(path, error) from error
    if header.sh_terms == 1:
        arrays.append(np.empty((header.count, 0), np.uint8))
    return arrays


def _read_array(path: Path, inflated: BinaryIO | BufferedIOBase, count: int, width: int) -> UInt8:
    array = np.empty((count, width), np.uint8)
    for rows in block_slices(0, count):
        data = inflated.read(array[rows].size)
        if len(data) < array[rows].size:
            raise truncated(path, array.size, rows.start * width + len(data), "bytes in an array")
        array[rows] = np.frombuffer(data, np.uint8).reshape(array[rows].shape)
    return array


def _damaged(path: Path, cause: object) -> SceneBenchError:
    return SceneBenchError(
        f"{path}: truncated or damaged SPZ ({cause}). Download or export it again."
    )


def _decode(header: Header, arrays: list[UInt8]) -> Iterator[Gaussians]:
    for rows in block_slices(0, header.count):
        centres, alphas, colours, scales, rotations, higher = (array[rows] for array in arrays)
        base = scaled(colours, 255 * 0.15, 127.5)
        higher = higher[:, : 3 * (MAX_SH_TERMS - 1)]
        yield Gaussians(
            means=_means(header, centres),
            quats=np.roll(_quats_xyzw(rotations), 1, axis=1),
            scales=np.exp(scaled(scales, 16, 160)),
            opacities=scaled(alphas[:, 0], 255),
            sh=np.hstack([base, scaled(higher, 128, 128)]).reshape(len(base), -1, 3),
        )


def _means(header: Header, centres: UInt8) -> Float32:
    if header.version == 1:
        return centres.view("<f2").astype(np.float32)
    low, middle, high = centres[:, 0::3], centres[:, 1::3], centres[:, 2::3].view(np.int8)
    fixed = (high.astype(np.int32) * 256 + middle) * 256 + low
    return scaled(fixed, 1 << header.fractional_bits)


def _quats_xyzw(rotations: UInt8) -> Float32:
    if rotations.shape[1] == 3:
        return from_smallest_three(
            scaled(rotations, 127.5, 127.5), np.full(len(rotations), 3, np.uint8)
        )
    words = rotations.view("<u4")
    fields = words >> np.array([20, 10, 0], np.uint32)
    magnitudes = scaled(fields & 511, 511 * math.sqrt(2))
    values = np.where(fields & 512, -magnitudes, magnitudes)
    return from_smallest_three(values, rotations[:, 3] >> 6)
