"""The headerless `.splat` of web viewers: 32 bytes a Gaussian."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.io.files import open_binary
from scenebench.io.splats.decoding import Stream, block_slices, scaled
from scenebench.io.splats.ply_file import is_ply

_ROW = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("quat", "u1", 4)])


def recognises(path: Path, head: bytes) -> bool:
    return path.suffix.lower() == ".splat" and not is_ply(head)


def open_stream(path: Path) -> Stream:
    count, spare = divmod(size := path.stat().st_size, _ROW.itemsize)
    if spare:
        raise SceneBenchError(
            f"{path}: truncated, or not a .splat file: its {size:,} bytes are not a multiple of "
            f"{_ROW.itemsize}. Download or export it again."
        )
    return Stream(count, 1, _decode(path, count))


def _decode(path: Path, count: int) -> Iterator[Gaussians]:
    # With no header to go by, only the values can show that this is some other kind of file.
    implausible = 0
    with open_binary(path) as file:
        for block in block_slices(0, count):
            rows = np.fromfile(file, _ROW, block.stop - block.start)
            implausible += int(((rows["scale"] < 0) | (rows["scale"] > 1e9)).any(axis=1).sum())
            if implausible > count / 2:
                raise SceneBenchError(
                    f"{path}: most scales are negative or enormous, which a .splat file cannot "
                    "hold. It is damaged or in another format: export it again as PLY."
                )
            yield Gaussians(
                means=rows["mean"],
                quats=scaled(rows["quat"], 128, 128),
                scales=rows["scale"],
                opacities=scaled(rows["rgba"][:, 3], 255),
                sh=scaled(rows["rgba"][:, None, :3], 255 * SH_C0, 127.5),
            )
