"""The compressed PLY of PlayCanvas and SuperSplat: bit fields between per-chunk bounds."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float32
from scenebench.core.limits import check_count
from scenebench.io.splats.decoding import BLOCK_ROWS, Stream, from_smallest_three
from scenebench.io.splats.ply import (
    has_gaussians,
    higher_sh_properties,
    ply_stream,
    require_properties,
)
from scenebench.io.splats.ply_file import Rows, columns, is_ply, open_ply_file

_CHUNK_ROWS = 256
_WORDS = ("packed_position", "packed_rotation", "packed_scale", "packed_color")
_MEANS, _SCALES, _COLOURS = ("x", "y", "z"), ("scale_x", "scale_y", "scale_z"), ("r", "g", "b")


def recognises(path: Path, head: bytes) -> bool:
    return is_ply(head) and has_gaussians(ply := open_ply_file(path)) and "chunk" in ply.elements


def open_stream(path: Path) -> Stream:
    ply = open_ply_file(path)
    require_properties(ply, "vertex", _WORDS)
    vertex = ply.elements["vertex"]
    check_count(path, vertex.count)
    if any(vertex.types[word] not in ("u4", "i4") for word in _WORDS):
        raise SceneBenchError(f"{path}: packed properties must be uint. Export the file again.")
    has_colour_bounds = "min_r" in ply.elements["chunk"].types
    bounded = (*_MEANS, *_SCALES, *(_COLOURS if has_colour_bounds else ()))
    require_properties(ply, "chunk", [f"{end}_{n}" for end in ("min", "max") for n in bounded])
    for name, needed in (("chunk", math.ceil(vertex.count / _CHUNK_ROWS)), ("sh", vertex.count)):
        if name in ply.elements and ply.elements[name].count < needed:
            raise SceneBenchError(
                f"{path}: {vertex.count:,} Gaussians need {needed:,} {name} rows, but the header "
                f"declares {ply.elements[name].count:,}. The file is damaged: export it again."
            )
    terms, rest = higher_sh_properties(ply, "sh") if "sh" in ply.elements else (1, [])
    words = ply.blocks("vertex")
    higher = (columns(rows, rest) for rows in ply.blocks("sh")) if rest else None
    chunks = np.concatenate(list(ply.blocks("chunk")))
    return ply_stream(ply, terms, _decode(words, chunks, higher, has_colour_bounds))


def _decode(
    blocks: Iterator[Rows], chunks: Rows, higher: Iterator[Float32] | None, has_colour_bounds: bool
) -> Iterator[Gaussians]:
    for index, rows in enumerate(blocks):
        position, rotation, scale, colour = (rows[word].astype(np.uint32) for word in _WORDS)
        bounds = chunks[index * BLOCK_ROWS // _CHUNK_ROWS :][: BLOCK_ROWS // _CHUNK_ROWS]
        rgba = _fractions(colour, (8, 8, 8, 8))
        rgb = _between(bounds, _COLOURS, rgba[:, :3]) if has_colour_bounds else rgba[:, :3]
        sh = (rgb - 0.5) / SH_C0
        if higher is not None:
            sh = np.hstack([sh, (next(higher)[: len(rows)] + 0.5) / 32 - 4])
        yield Gaussians(
            means=_between(bounds, _MEANS, _fractions(position, (11, 10, 11))),
            quats=from_smallest_three(
                (_fractions(rotation, (10, 10, 10)) - 0.5) * math.sqrt(2),
                rotation >> 30,
            ),
            scales=np.exp(_between(bounds, _SCALES, _fractions(scale, (11, 10, 11)))),
            opacities=rgba[:, 3],
            sh=sh.reshape(len(rows), -1, 3),
        )


def _fractions(words: NDArray[np.uint32], widths: Sequence[int]) -> Float32:
    """Unpack bit fields, the most significant first, each scaled to 0..1."""
    fields = np.empty((len(words), len(widths)), np.float32)
    for index, width in enumerate(widths):
        top = (1 << width) - 1
        fields[:, index] = ((words >> sum(widths[index + 1 :])) & top) / top
    return fields


def _between(chunks: Rows, names: Sequence[str], fractions: Float32) -> Float32:
    low, high = (
        columns(chunks, [f"{end}_{name}" for name in names]).repeat(_CHUNK_ROWS, axis=0)
        for end in ("min", "max")
    )
    return low[: len(fractions)] * (1 - fractions) + high[: len(fractions)] * fractions
