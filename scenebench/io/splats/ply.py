"""The standard (INRIA) splat PLY, with nerfstudio's and Mip-Splatting's variants."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from scenebench.core.directions import AXES
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float32
from scenebench.io.splats.decoding import MAX_SH_TERMS, MIN_SCALE, Stream, block_slices, sigmoid
from scenebench.io.splats.ply_file import PlyFile, Rows, columns, is_ply, open_ply_file

logger = logging.getLogger(__name__)

MARKS = {"scale_0", "rot_0", "f_dc_0", "packed_position"}  # any one tells a splat from a mesh
_MEANS = ("x", "y", "z")
_BASE_COLOUR = ("f_dc_0", "f_dc_1", "f_dc_2")
_RGB = ("red", "green", "blue")
_SCALES = ("scale_0", "scale_1", "scale_2")
_QUATS = ("rot_0", "rot_1", "rot_2", "rot_3")
_WHITES = {"u2": 65535, "f2": 1, "f4": 1, "f8": 1}  # by type; 255 for any other
_DISC_THICKNESS = 1e-6
_ROWS_TO_TELL = 32  # fewer may look activated by chance
_ANTIALIASED = re.compile(r"anti_?alias(ed|ing)?\W+(1|true)\b|SplatRenderMode: *mip", re.IGNORECASE)
_Z_UP = re.compile(r"vertical axis: *z\b", re.IGNORECASE)


def has_gaussians(ply: PlyFile) -> bool:
    vertex = ply.elements.get("vertex")
    return vertex is not None and not MARKS.isdisjoint(vertex.types)


def recognises(path: Path, head: bytes) -> bool:
    return is_ply(head) and has_gaussians(open_ply_file(path))


def open_stream(path: Path) -> Stream:
    ply = open_ply_file(path)
    vertex = ply.elements["vertex"]
    opacity = "opacity_linear" if "opacity_linear" in vertex.types else "opacity"
    is_rgb = "red" in vertex.types and vertex.types.keys().isdisjoint(_BASE_COLOUR)
    colour = _RGB if is_rgb else _BASE_COLOUR
    require_properties(ply, "vertex", (*_MEANS, *colour, opacity, *_SCALES[:2], *_QUATS))
    terms, rest = higher_sh_properties(ply, "vertex")
    blocks = _decode(ply, ply.blocks("vertex"), opacity, [*colour, *rest])
    return ply_stream(ply, terms, blocks)


def ply_stream(ply: PlyFile, sh_terms: int, blocks: Iterator[Gaussians]) -> Stream:
    """Return a stream with what trainers note in a PLY's comments."""
    antialiased = any(map(_ANTIALIASED.search, ply.comments))
    usual_up = AXES["+z" if any(map(_Z_UP.search, ply.comments)) else "-y"]
    return Stream(ply.elements["vertex"].count, sh_terms, blocks, antialiased, usual_up)


def require_properties(ply: PlyFile, element: str, names: Iterable[str]) -> None:
    if missing := [name for name in names if name not in ply.elements[element].types]:
        raise SceneBenchError(
            f"{ply.path}: the PLY's {element} element lacks {', '.join(missing)}. "
            "Export the scene as a standard Gaussian splat PLY."
        )


def higher_sh_properties(ply: PlyFile, element: str) -> tuple[int, list[str]]:
    """Return the file's number of SH terms, and the `f_rest` names that we use, term by term."""
    count = sum(name.startswith("f_rest_") for name in ply.elements[element].types)
    if count not in (0, 9, 24, 45, 72):
        raise SceneBenchError(
            f"{ply.path}: {count} f_rest properties fit no degree of spherical harmonics "
            "(0, 9, 24, 45 or 72 do). Export the scene as a standard Gaussian splat PLY."
        )
    per_channel = count // 3
    names = [
        f"f_rest_{channel * per_channel + term}"
        for term in range(min(per_channel, MAX_SH_TERMS - 1))
        for channel in range(3)
    ]
    require_properties(ply, element, names)
    return per_channel + 1, names


def _decode(
    ply: PlyFile, blocks: Iterator[Rows], opacity: str, colours: list[str]
) -> Iterator[Gaussians]:
    types = ply.elements["vertex"].types
    scale_names = [name for name in _SCALES if name in types]
    # Rows are often sorted, so values are judged on a sample from the whole file.
    step = 1 + ply.elements["vertex"].count // 10_000
    sample = []
    for rows in blocks:
        sample.append(rows[::step].copy())
        stored_scales, stored_opacities = columns(rows, scale_names), columns(rows, [opacity])[:, 0]
        scales = np.full((len(rows), 3), _DISC_THICKNESS, np.float32)
        scales[:, : len(scale_names)] = np.exp(stored_scales)
        opacities = sigmoid(stored_opacities) if opacity == "opacity" else stored_opacities
        if "filter_3D" in types:
            sized = scales[:, : len(scale_names)]  # a disc stays flat
            sized[:], dimming = _smoothed(sized, columns(rows, ["filter_3D"]))
            opacities = opacities * dimming
        sh = columns(rows, colours).reshape(len(rows), -1, 3)
        if colours[0] == "red":
            sh[:, 0] = (sh[:, 0] / _WHITES.get(types["red"], 255) - 0.5) / SH_C0
        yield Gaussians(columns(rows, _MEANS), columns(rows, _QUATS), scales, opacities, sh)
    _check_values(ply.path, np.concatenate(sample), opacity == "opacity")


def _smoothed(scales: Float32, filters: Float32) -> tuple[Float32, Float32]:
    """Apply Mip-Splatting's 3D filter. Returns wider scales, and the factor on opacity."""
    wider = np.hypot(scales, filters)
    return wider, np.where(wider > 0, scales / wider, 1).prod(axis=1)


def _check_values(path: Path, sample: Rows, has_logits: bool) -> None:
    """Refuse values that were saved after activation, which would be read as a blur."""
    if sample["x"].itemsize == 8 and np.median(abs(columns(sample, _MEANS)).max(axis=1)) > 1e5:
        logger.warning(
            "%s: centres lie far from the origin and lose detail in single precision. "
            "Move the scene to the origin before exporting it.",
            path,
        )
    names = sample.dtype.names or ()
    is_float_rgb = "f_dc_0" not in names and sample["red"].dtype.kind == "f"
    if is_float_rgb and np.median(columns(sample, _RGB)) > 2:
        raise SceneBenchError(
            f"{path}: red, green and blue are floats far above 1. Export them as uchar, or as "
            "floats from 0 to 1."
        )
    if len(sample) < _ROWS_TO_TELL:
        return
    # As logarithms, these would say that no Gaussian is below one unit and most are just above.
    scales = columns(sample, _SCALES[:2])
    if not (scales < 0).any() and ((scales > 0) & (scales < 0.25)).mean() > 0.5:
        raise SceneBenchError(
            f"{path}: every scale is positive and small, so they look already activated (linear), "
            "but a splat PLY holds their logarithms. Export log(scale) and logit(opacity)."
        )
    # As logits, these would put every opacity between 0.5 and 0.73.
    opacities = sample["opacity"] if has_logits else np.zeros(1)
    if not (abs(opacities - 0.5) > 0.5).any() and np.ptp(opacities) > 0:
        raise SceneBenchError(
            f"{path}: every opacity is between 0 and 1, so they look already activated, but a "
            "splat PLY holds their logits. Export logit(opacity), or rename the property to "
            "opacity_linear."
        )


def write_ply(path: Path | str, gaussians: Gaussians) -> None:
    """Write the layout of the INRIA trainer, which every splat tool reads."""
    rest = [f"f_rest_{index}" for index in range(3 * (gaussians.sh.shape[1] - 1))]
    names = (*_MEANS, "nx", "ny", "nz", *_BASE_COLOUR, *rest, "opacity", *_SCALES, *_QUATS)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(["comment SplatRenderMode: mip"] if gaussians.antialiased else []),
        f"element vertex {len(gaussians)}",
        *(f"property float {name}" for name in names),
        "end_header\n",
    ]
    with atomic_path(Path(path)) as partial, partial.open("wb") as file:
        file.write("\n".join(header).encode())
        for rows in block_slices(0, len(gaussians)):
            block = gaussians[rows]
            # Other tools drop rows with infinite values, so the extremes are kept finite.
            opacities = np.clip(block.opacities.astype(np.float64), 1e-8, 1 - 1e-8)[:, None]
            table = (
                block.means,
                np.zeros_like(block.means),
                block.sh[:, 0],
                block.sh[:, 1:].transpose(0, 2, 1).reshape(len(block), -1),
                np.log(opacities / (1 - opacities)),
                np.log(np.maximum(block.scales, MIN_SCALE, dtype=np.float64)),
                block.quats,
            )
            file.write(np.concatenate(table, axis=1, dtype="<f4").tobytes())
