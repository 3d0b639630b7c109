"""The files of one SOG, in a folder or a ZIP archive."""

import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, PngImagePlugin, WebPImagePlugin

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record
from scenebench.formats.files import name_inside, read_document, read_head, refuse_placeholder
from scenebench.formats.limits import MAX_HEADER_BYTES
from scenebench.formats.splats.archives import open_archive, read_member
from scenebench.geometry.arrays import UInt8
from scenebench.storage import read_bytes

_SPARE_PIXELS = 1 << 22  # padding beyond this would be memory spent on nothing


@dataclass(frozen=True, eq=False)
class SogFiles:
    meta: Record
    archive: Path | None = None  # if given, `meta.path` is this followed by the name inside it

    def path_of(self, field: str, index: int = 0) -> Path:
        entry = self.meta.record(field)
        if len(names := entry.items("files")) <= index:
            raise entry.error(f'"files" needs {index + 1} names')
        return self.meta.path.parent / name_inside(entry, names[index])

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
        """An image's RGBA pixels, [width * height, 4], row by row."""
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
    return SogFiles(Record(read_document(meta_path), meta_path))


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
    return SogFiles(Record(meta, path / names[0].lstrip("/")), path)


def _read_member(archive_path: Path, path: Path) -> bytes:
    name = path.relative_to(archive_path).as_posix()
    with open_archive(archive_path) as archive:
        if name not in archive.namelist():
            raise SceneBenchError(f"{archive_path}: {name} is missing. Export the SOG again.")
        return read_member(archive, name)
