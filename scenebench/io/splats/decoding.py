"""What the splat readers share. Each decodes blocks of rows, so memory stays near the result's."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.core.directions import AXES, Direction
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Bool, Float32
from scenebench.core.limits import check_count

logger = logging.getLogger(__name__)

Integers = NDArray[np.integer[Any]]

BLOCK_ROWS = 16384  # fits the cache, and is a whole number of compressed-PLY chunks
MAX_SH_TERMS = 16
MIN_SCALE = 1e-12
CONVERT = "Convert it to PLY, for example with splat-transform or SuperSplat."


@dataclass(frozen=True, eq=False)
class Stream:
    """An opened file. Its blocks are activated but not yet checked or normalised."""

    count: int
    sh_terms: int  # in the file; blocks hold at most MAX_SH_TERMS
    blocks: Iterator[Gaussians]
    antialiased: bool = False
    usual_up: Direction = AXES["-y"]


@dataclass(frozen=True, eq=False)
class Splat:
    """The usable Gaussians of a file, in the file's order, axes and units."""

    path: Path  # the file that was read, where a folder was given
    format: str
    gaussians: Gaussians
    kept: Bool  # [rows in the file]: `labels[kept]` lines per-row labels up with `gaussians`
    usual_up: Direction  # the format's habit: a hint, not a statement

    @property
    def dropped(self) -> int:
        return len(self.kept) - len(self.gaussians)


def collect(path: Path, format: str, stream: Stream) -> Splat:
    """Gather a stream's usable rows."""
    count = stream.count
    check_count(path, count)
    if stream.sh_terms > MAX_SH_TERMS:
        logger.info("%s: spherical harmonics of degree 4 are cut to degree 3.", path)
    shapes = ((3,), (4,), (3,), (), (min(stream.sh_terms, MAX_SH_TERMS), 3))
    means, quats, scales, opacities, sh = (np.zeros((count, *s), np.float32) for s in shapes)
    kept = np.ones(count, bool)
    read = written = 0
    with np.errstate(all="ignore"):
        for block in stream.blocks:
            lengths = np.sqrt(np.einsum("ij,ij->i", block.quats, block.quats))
            usable = kept[read : read + len(block)] = _usable(block, lengths)
            read += len(block)
            if not usable.all():
                block, lengths = block[usable], lengths[usable]
            rows = slice(written, written := written + len(block))
            means[rows] = block.means
            np.divide(block.quats, lengths[:, None], out=quats[rows])
            np.maximum(block.scales, MIN_SCALE, out=scales[rows])
            np.clip(block.opacities, 0, 1, out=opacities[rows])
            sh[rows, : block.sh.shape[1]] = block.sh
    if written == 0:
        raise SceneBenchError(
            f"{path}: all {count:,} Gaussians have NaN, infinite or impossible values. "
            "The file is damaged or its training diverged: export it again."
        )
    if written < count:
        logger.warning(
            "%s: dropped %s of %s Gaussians for NaN, infinite or impossible values.",
            *(path, f"{count - written:,}", f"{count:,}"),
        )
    gaussians = Gaussians(means, quats, scales, opacities, sh, stream.antialiased)
    return Splat(path, format, gaussians[:written], kept, stream.usual_up)


def _usable(block: Gaussians, quat_lengths: Float32) -> Bool:
    usable = (quat_lengths > 0) & (quat_lengths < np.inf) & ~np.isnan(block.opacities)
    scales = block.scales
    for fine in (
        np.isfinite(block.means),
        np.isfinite(block.sh),
        (scales >= 0) & (scales < np.inf),
    ):
        if not fine.all():  # by far the cheaper test, and it nearly always passes
            usable &= fine.reshape(len(block), -1).all(axis=1)
    return usable


def block_slices(start: int, stop: int) -> Iterator[slice]:
    for first in range(start, stop, BLOCK_ROWS):
        yield slice(first, min(first + BLOCK_ROWS, stop))


def truncated(path: Path, expected: int, found: int, unit: str = "bytes") -> SceneBenchError:
    return SceneBenchError(
        f"{path}: truncated: expected {expected:,} {unit} but found {found:,}. "
        "Download or export it again."
    )


def scaled(values: Integers, unit: float, centre: float = 0.0) -> Float32:
    """Return `(values - centre) / unit` in single precision."""
    return (np.subtract(values, centre, dtype=np.float32) / unit).astype(np.float32, copy=False)


def sigmoid(logits: Float32) -> Float32:
    return 1 / (1 + np.exp(-logits))


def from_smallest_three(kept: Float32, omitted: Integers) -> Float32:
    """Return unit quaternions, [N, 4], from three components, [N, 3], and the fourth's index."""
    a, b, c = kept.T
    largest = np.sqrt(np.maximum(0, 1 - a * a - b * b - c * c))
    components = (
        np.where(omitted == 0, largest, a),
        np.where(omitted == 0, a, np.where(omitted == 1, largest, b)),
        np.where(omitted <= 1, b, np.where(omitted == 2, largest, c)),
        np.where(omitted == 3, largest, c),
    )
    return np.stack(components, axis=1)
