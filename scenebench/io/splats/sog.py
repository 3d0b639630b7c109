"""PlayCanvas's SOG, versions 1 and 2: a Gaussian is one pixel of each of several images."""

import json
import math
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from PIL import Image, PngImagePlugin, WebPImagePlugin
from pydantic import model_validator

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import read_bytes
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Float32, Float64, UInt8
from scenebench.core.limits import MAX_HEADER_BYTES, check_count, check_expansion
from scenebench.io.documents import read_document
from scenebench.io.files import (
    file_beside,
    open_archive,
    read_head,
    read_member,
    refuse_placeholder,
)
from scenebench.io.records import Count, Reals, Record, Text, parse, read_record, shaped
from scenebench.io.splats.decoding import (
    CONVERT,
    Integers,
    Stream,
    block_slices,
    from_smallest_three,
    scaled,
    sigmoid,
)

_SPARE_PIXELS = 1 << 22  # padding beyond this would be memory spent on nothing

BYTES_PER_GAUSSIAN = 20  # a pixel in each of five images
_PALETTE_COLUMNS = 64
_FRACTIONS = np.arange(256) / 255


_Bounds = Annotated[Float64, shaped((-1,), ())]


class SogField(Record):
    files: list[Text]
    mins: _Bounds | None = None
    maxs: _Bounds | None = None
    codebook: Reals | None = None
    shape: tuple[Count, ...] = ()  # in version 1


class SogMeta(Record):
    version: Count = 1
    count: Count | None = None
    antialias: bool = False
    model: Any = None
    means: SogField
    quats: SogField
    scales: SogField
    sh0: SogField
    shN: SogField | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_supported(cls, written: Any) -> Any:
        if isinstance(written, dict) and str(version := written.get("version", 1)) not in (
            "1",
            "2",
        ):
            raise ValueError(f"SOG version {version} is not supported (1 and 2 are). {CONVERT}")
        return written


@dataclass(frozen=True, eq=False)
class SogFiles:
    path: Path  # of meta.json; in an archive, the archive followed by the name inside it
    meta: SogMeta
    archive: Path | None = None

    def path_of(self, field: str, index: int = 0) -> Path:
        if len(names := getattr(self.meta, field).files) <= index:
            raise file_error(f"{self.path}: {field}", f'"files" needs {index + 1} names')
        return file_beside(self.path, names[index])

    def bounds(self, field: str, channels: int) -> tuple[Float64, Float64]:
        """Return a field's least and greatest values, [channels] each."""
        low, high = getattr(self.meta, field).mins, getattr(self.meta, field).maxs
        if any(end is None or end.size not in (1, channels) for end in (low, high)):
            raise file_error(f"{self.path}: {field}", f'"mins" and "maxs" need {channels} numbers')
        return np.broadcast_to(low, channels), np.broadcast_to(high, channels)

    def stored(self) -> list[Path]:
        """The files whose size vouches for the count: the centres' images, or the archive."""
        paths = [self.archive] if self.archive else [self.path_of("means", i) for i in (0, 1)]
        for path in paths:
            read_head(path)
        return paths

    def width(self, field: str) -> int:
        with self._image(self.path_of(field)) as image:
            return image.width

    def pixels(self, field: str, index: int, at_least: int) -> UInt8:
        """Return an image's RGBA pixels, [width * height, 4], row by row."""
        with self._image(path := self.path_of(field, index)) as image:
            if not at_least <= image.width * image.height <= 2 * at_least + _SPARE_PIXELS:
                raise SceneBenchError(
                    f"{path}: an image of {image.width}x{image.height} pixels does not fit the "
                    f"{at_least:,} entries that meta.json declares. Export the SOG again."
                )
            rgba = image if image.mode == "RGBA" else image.convert("RGBA")
            return np.asarray(rgba).reshape(-1, 4)

    @contextmanager
    def _image(self, path: Path) -> Iterator[Image.Image]:
        data = _read_member(self.archive, path) if self.archive else read_bytes(path)
        refuse_placeholder(path, data)
        try:
            # Naming the plug-in spares Pillow from importing all of its others.
            is_webp = data[8:12] == b"WEBP"
            decoder = WebPImagePlugin.WebPImageFile if is_webp else PngImagePlugin.PngImageFile
            with warnings.catch_warnings(action="ignore"), decoder(BytesIO(data)) as image:
                yield image
        except (OSError, EOFError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise SceneBenchError(
                f"{path}: truncated or damaged image. Download or export the SOG again."
            ) from error


def is_index_with(key: str, path: Path, head: bytes) -> bool:
    is_object = head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    return is_object and key in read_document(path)


def in_folder(meta_path: Path) -> SogFiles:
    return SogFiles(meta_path, read_record(SogMeta, meta_path))


def meta_names(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if PurePosixPath(name).name == "meta.json"]


def in_archive(path: Path) -> SogFiles:
    with open_archive(path) as archive:
        names = meta_names(archive)
        if len(names) != 1 or archive.getinfo(names[0]).file_size > MAX_HEADER_BYTES:
            raise SceneBenchError(
                f"{path}: a ZIP archive, but not a single SOG with its meta.json. "
                "Unpack it and give the folder or the splat file."
            )
        meta = json.loads(read_member(archive, names[0]))
    meta_path = path / names[0].lstrip("/")
    return SogFiles(meta_path, parse(SogMeta, meta, meta_path), path)


def _read_member(archive_path: Path, path: Path) -> bytes:
    name = path.relative_to(archive_path).as_posix()
    with open_archive(archive_path) as archive:
        if name not in archive.namelist():
            raise SceneBenchError(f"{archive_path}: {name} is missing. Export the SOG again.")
        return read_member(archive, name)


@dataclass(frozen=True, eq=False)
class Sog:
    """One SOG whose meta.json has been checked. Its images are decoded by `blocks`."""

    files: SogFiles
    version: int
    count: int
    sh_terms: int
    antialiased: bool

    def stream(self) -> Stream:
        return Stream(self.count, self.sh_terms, self.blocks([(0, self.count)]), self.antialiased)

    def blocks(self, ranges: Sequence[tuple[int, int]]) -> Iterator[Gaussians]:
        """Yield the rows from each start to its stop."""
        images = (("means", 0), ("means", 1), ("quats", 0), ("scales", 0), ("sh0", 0))
        low, high, quats, scales, base = (self.files.pixels(*i, self.count) for i in images)
        first, last = self.files.bounds("means", 3)
        packed = first[:, None] + (last - first)[:, None] * (np.arange(65536) / 65535)
        mean_table = (np.sign(packed) * np.expm1(np.abs(packed))).astype(np.float32)
        scale_table, base_table = np.exp(self._table("scales", 3)), self._table("sh0", 4)
        opacity_table = sigmoid(base_table[3]) if self.version == 1 else _FRACTIONS.astype("f4")
        entries, palette = self._higher_sh()
        for start, stop in ranges:
            for rows in block_slices(start, stop):
                sh = _look_up(base_table, base[rows])[:, None]
                if self.sh_terms > 1:
                    sh = np.concatenate([sh, palette[entries[rows]]], axis=1)
                rotations = from_smallest_three(
                    scaled(quats[rows, :3], 255 / math.sqrt(2), 127.5),
                    quats[rows, 3] & 3,
                )
                rotations[quats[rows, 3] < 252] = np.nan
                yield Gaussians(
                    means=_look_up(mean_table, high[rows].astype(np.uint16) << 8 | low[rows]),
                    quats=rotations,
                    scales=_look_up(scale_table, scales[rows]),
                    opacities=opacity_table[base[rows, 3]],
                    sh=sh,
                )

    def _table(self, field: str, channels: int) -> Float32:
        """Return what each byte stands for, [channels, 256]. NaN where a codebook has no entry."""
        table = np.full((channels, 256), np.nan, np.float32)
        if self.version == 1:
            low, high = (end[:, None] for end in self.files.bounds(field, channels))
            table[:] = low + (high - low) * _FRACTIONS
        elif (codebook := getattr(self.files.meta, field).codebook) is not None:
            table[:, : len(codebook)] = codebook[:256]
        else:
            raise file_error(f"{self.files.path}: {field}", '"codebook" is missing', "Add it.")
        return table

    def _higher_sh(self) -> tuple[Integers, Float32]:
        """Return each Gaussian's palette entry, [N], and the palette, [E, terms - 1, 3]."""
        if self.sh_terms == 1:
            return np.empty(0, np.uint16), np.empty(0, np.float32)
        entries = self.files.pixels("shN", 1, self.count).view("<u2")[: self.count, 0]
        terms = self.sh_terms - 1
        pixels = self.files.pixels("shN", 0, (int(entries.max()) + 1) * terms)
        return entries, _look_up(self._table("shN", 3), pixels).reshape(-1, terms, 3)


def _look_up(table: Float32, pixels: Integers) -> Float32:
    """Return the values, [N, 3], of the first three channels."""
    return np.stack([table[channel].take(pixels[:, channel]) for channel in range(3)], axis=1)


def check_sog(files: SogFiles) -> Sog:
    meta = files.meta
    count = (meta.count if meta.version == 2 else next(iter(meta.means.shape), 0)) or 0
    check_count(files.path, count)
    stored_bytes = sum(file.stat().st_size for file in files.stored())
    check_expansion(files.path, stored_bytes, BYTES_PER_GAUSSIAN * count)
    terms = 1
    if meta.shN:
        width = files.width("shN")
        terms += width // _PALETTE_COLUMNS
        if width % _PALETTE_COLUMNS or terms not in (4, 9, 16):
            raise file_error(
                files.path, f"an SH palette {width} pixels wide fits no degree", CONVERT
            )
    antialiased = meta.antialias or meta.model == "antialiased"
    return Sog(files, meta.version, count, terms, antialiased)


def recognises(path: Path, head: bytes) -> bool:
    return is_index_with("means", path, head)


def open_stream(path: Path) -> Stream:
    """Open an unbundled SOG by its meta.json."""
    return check_sog(in_folder(path)).stream()
