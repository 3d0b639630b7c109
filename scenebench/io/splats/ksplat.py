"""GaussianSplats3D's KSPLAT: sections of rows, whose centres may be offsets within buckets."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float32, Int64
from scenebench.core.limits import SPLAT_PARTS, check_count
from scenebench.io.files import open_binary
from scenebench.io.splats.decoding import CONVERT, Stream, block_slices, scaled, truncated

_HEADER_BYTES, _SECTION_HEADER_BYTES = 4096, 1024
_HEADER = struct.Struct("<BB2xI4xI4xH14xff")
_SECTION_HEADER = struct.Struct("<4xIIIfH2xI4xIIH")
# For each compression level, the types of centres, of scales and rotations, and of harmonics.
_TYPES = (("<f4", "<f4", "<f4"), ("<u2", "<f2", "<f2"), ("<u2", "<f2", "u1"))
_USUAL_SH_BOUND = 1.5
_USUAL_HALF_RANGE = 32767


@dataclass(frozen=True)
class _Section:
    start: int
    count: int
    degree: int
    row_type: np.dtype[np.void]
    buckets: int
    full_buckets: int
    partial_buckets: int
    bucket_rows: int  # of a full one
    bucket_side: float
    half_range: int  # the stored offset of a bucket's centre

    @property
    def rows_start(self) -> int:
        return self.start + 4 * self.partial_buckets + 12 * self.buckets

    @property
    def end(self) -> int:
        return self.rows_start + self.count * self.row_type.itemsize


def recognises(path: Path, head: bytes) -> bool:
    return path.suffix.lower() == ".ksplat"  # the format has no signature


def open_stream(path: Path) -> Stream:
    with open_binary(path) as file:
        _require(path, _HEADER_BYTES)
        major, minor, section_count, count, level, low, high = _HEADER.unpack(
            file.read(_HEADER.size)
        )
        if (major, minor) != (0, 1) or level >= len(_TYPES):
            raise SceneBenchError(
                f"{path}: KSPLAT version {major}.{minor} at compression level {level} is unknown "
                f"(0.1 is read, at levels 0 to 2). {CONVERT}"
            )
        check_count(path, count)
        SPLAT_PARTS.check(path, section_count)
        _require(path, end := _HEADER_BYTES + section_count * _SECTION_HEADER_BYTES)
        sections = []
        for index in range(section_count):
            file.seek(_HEADER_BYTES + index * _SECTION_HEADER_BYTES)
            sections.append(_section(path, file.read(_SECTION_HEADER.size), end, level))
            end = sections[-1].end
    if (held := sum(section.count for section in sections)) != count:
        raise _damaged(path, f"it declares {count:,} Gaussians, and its sections {held:,}")
    _require(path, end)
    terms = (max(section.degree for section in sections) + 1) ** 2
    sh_bounds = (low or -_USUAL_SH_BOUND, high or _USUAL_SH_BOUND)
    return Stream(count, terms, _decode(path, sections, sh_bounds))


def _section(path: Path, header: bytes, start: int, level: int) -> _Section:
    count, rows, buckets, side, bucket_bytes, half_range, full, partial, degree = (
        _SECTION_HEADER.unpack(header)
    )
    if degree > 3:
        raise _damaged(path, f"a section has spherical harmonics of degree {degree}")
    if level and count and (bucket_bytes != 12 or full + partial > buckets):
        raise _damaged(path, "a section's buckets do not add up")
    mean, real, harmonic = _TYPES[level]
    row_type = np.dtype(
        [
            ("mean", mean, (3,)),
            ("scale", real, (3,)),
            ("quat", real, (4,)),
            ("rgba", "u1", (4,)),
            ("sh", harmonic, (3 * degree * (degree + 2),)),
        ]
    )
    half_range = half_range or _USUAL_HALF_RANGE
    return _Section(start, count, degree, row_type, buckets, full, partial, rows, side, half_range)


def _require(path: Path, size: int) -> None:
    if (found := path.stat().st_size) < size:
        raise truncated(path, size, found, "bytes or more")


def _damaged(path: Path, cause: str) -> SceneBenchError:
    return SceneBenchError(f"{path}: damaged KSPLAT: {cause}. Download or export it again.")


def _read_buckets(path: Path, file: BinaryIO, section: _Section) -> tuple[Int64, Float32]:
    """Return the row at which each bucket ends, [B], and the buckets' centres, [B, 3]."""
    file.seek(section.start)
    partial = np.fromfile(file, "<u4", section.partial_buckets)
    centres = np.fromfile(file, "<f4", 3 * section.buckets).reshape(-1, 3)
    lengths = np.r_[np.full(section.full_buckets, section.bucket_rows), partial]
    if lengths.sum() != section.count:
        raise _damaged(path, "a section's buckets do not add up")
    return lengths.cumsum(), centres


def _decode(
    path: Path, sections: list[_Section], sh_bounds: tuple[float, float]
) -> Iterator[Gaussians]:
    with open_binary(path) as file:
        for section in (section for section in sections if section.count):
            is_bucketed = section.row_type["mean"].base.kind == "u"
            buckets = _read_buckets(path, file, section) if is_bucketed else None
            file.seek(section.rows_start)
            for block in block_slices(0, section.count):
                rows = np.fromfile(file, section.row_type, block.stop - block.start)
                means = rows["mean"].astype(np.float32)
                if buckets:
                    ends, centres = buckets
                    owners = ends.searchsorted(np.arange(block.start, block.stop), "right")
                    step = section.bucket_side / (2 * section.half_range)
                    means = centres[owners] + step * (means - section.half_range)
                higher = rows["sh"].astype(np.float32)
                if rows["sh"].dtype.kind == "u":
                    higher = sh_bounds[0] + higher * ((sh_bounds[1] - sh_bounds[0]) / 255)
                base = scaled(rows["rgba"][:, None, :3], 255 * SH_C0, 127.5)
                yield Gaussians(
                    means=means,
                    quats=rows["quat"].astype(np.float32),
                    scales=rows["scale"].astype(np.float32),
                    opacities=scaled(rows["rgba"][:, 3], 255),
                    sh=np.concatenate([base, *_bands(higher, section.degree)], axis=1),
                )


def _bands(higher: Float32, degree: int) -> Iterator[Float32]:
    """Yield [N, 2 * band + 1, 3] for each band. The file holds reds, then greens, then blues."""
    for band in range(1, degree + 1):
        values = higher[:, 3 * (band**2 - 1) : 3 * ((band + 1) ** 2 - 1)]
        yield values.reshape(len(higher), 3, -1).transpose(0, 2, 1)
