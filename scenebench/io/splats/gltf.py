"""glTF and GLB with KHR_gaussian_splatting, in its drafts too. Axes are those of the scene."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from scenebench.core.directions import AXES
from scenebench.core.errors import file_error
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Float32, Float64, normalized, rotations_from_quats
from scenebench.core.limits import SPLAT_PARTS, check_count, check_expansion
from scenebench.io.records import Record, Text, parse
from scenebench.io.splats import spz
from scenebench.io.splats.decoding import CONVERT, MAX_SH_TERMS, Stream, block_slices
from scenebench.io.splats.gltf_file import (
    GLB_MAGIC,
    Accessor,
    AccessorRecord,
    GltfFile,
    MeshRecord,
    PrimitiveRecord,
    json_bytes,
    open_gltf,
)

_EXTENSION = "KHR_gaussian_splatting"
_SPZ = f"{_EXTENSION}_compression_spz_2"
_SH_NAMES = [f"SH_DEGREE_{degree}_COEF_{n}" for degree in range(4) for n in range(2 * degree + 1)]


@dataclass(frozen=True, eq=False)
class _Primitive:
    count: int
    sh_terms: int
    blocks: Callable[[], Iterator[Gaussians]]  # several nodes may place it
    is_linear: bool = False
    antialiased: bool = False


def recognises(path: Path, head: bytes) -> bool:
    is_gltf = head.startswith(GLB_MAGIC) or path.suffix.lower() == ".gltf"
    return is_gltf and b'"' + _EXTENSION.encode() in json_bytes(path)[0]


def open_stream(path: Path) -> Stream:
    file = open_gltf(path)
    by_mesh: dict[int, list[_Primitive]] = {}
    parts: list[tuple[_Primitive, Float64]] = []
    for mesh, mesh_to_scene in file.placed_meshes():
        if mesh not in by_mesh:
            primitives = file.entry(MeshRecord, "meshes", mesh).primitives
            entries = [entry for entry in primitives if _EXTENSION in entry.extensions]
            SPLAT_PARTS.check(path, len(parts) + len(entries))
            by_mesh[mesh] = [_primitive(file, entry) for entry in entries]
        parts += [(primitive, mesh_to_scene) for primitive in by_mesh[mesh]]
        SPLAT_PARTS.check(path, len(parts))
    check_count(path, count := sum(primitive.count for primitive, _ in parts))
    terms = min(MAX_SH_TERMS, max(primitive.sh_terms for primitive, _ in parts))
    check_expansion(path, file.stored_bytes, count * 4 * (11 + 3 * terms))
    antialiased = all(primitive.antialiased for primitive, _ in parts)
    return Stream(count, terms, _decode(parts), antialiased, AXES["+y"])


def _decode(parts: list[tuple[_Primitive, Float64]]) -> Iterator[Gaussians]:
    for primitive, mesh_to_scene in parts:
        for block in primitive.blocks():
            if primitive.is_linear:
                block = replace(block, sh=_in_srgb(block.sh))
            yield block if (mesh_to_scene == np.eye(4)).all() else placed(block, mesh_to_scene)


class _Splatting(Record):
    color_space: Text = Field("", alias="colorSpace")
    extensions: dict[str, dict[str, Any]] = Field(default_factory=dict)


def _primitive(file: GltfFile, entry: PrimitiveRecord) -> _Primitive:
    splatting = parse(_Splatting, entry.extensions[_EXTENSION], file.path, _EXTENSION)
    if _SPZ in splatting.extensions:
        primitive = _from_spz(file, splatting.extensions[_SPZ].get("bufferView"))
    else:
        primitive = _from_accessors(file, entry)
    return replace(primitive, is_linear=splatting.color_space == "lin_rec709_display")


def _from_spz(file: GltfFile, view: object) -> _Primitive:
    data = file.view(view)
    header = spz.header_in(file.path, data[:4096].tobytes(), len(data))

    def blocks() -> Iterator[Gaussians]:
        return spz.stream_in(file.path, BytesIO(data.tobytes()), len(data)).blocks

    return _Primitive(header.count, header.sh_terms, blocks, antialiased=header.antialiased)


def _from_accessors(file: GltfFile, entry: PrimitiveRecord) -> _Primitive:
    # The drafts wrote _SCALE for KHR_gaussian_splatting:SCALE.
    indices = {
        name.removeprefix(f"{_EXTENSION}:").lstrip("_"): index
        for name, index in entry.attributes.items()
    }
    terms = max((n + 1 for n, name in enumerate(_SH_NAMES) if name in indices), default=1)
    terms = next(whole for whole in (1, 4, 9, 16) if whole >= terms)
    wanted: dict[str, tuple[int, ...]] = {"POSITION": (3,), "ROTATION": (4,), "SCALE": (3,)}
    wanted |= dict.fromkeys(_SH_NAMES[0 if _SH_NAMES[0] in indices else 1 : terms], (3,))
    if "OPACITY" in indices:
        wanted["OPACITY"] = (1,)
    if not {"OPACITY", _SH_NAMES[0]} <= indices.keys():  # the drafts had both in COLOR_0
        wanted["COLOR_0"] = (3, 4) if "OPACITY" in indices else (4,)
    if missing := [name for name in wanted if name not in indices]:
        raise file_error(file.path, f"the splat lacks {', '.join(missing)}", CONVERT)
    check_count(file.path, file.entry(AccessorRecord, "accessors", indices["POSITION"]).count)
    values = {name: file.accessor(indices[name], *wanted[name]) for name in wanted}
    count = len(values["POSITION"].stored)
    if any(len(accessor.stored) != count for accessor in values.values()):
        raise file_error(
            file.path, "the attributes differ in their number of rows", "Export the file again."
        )
    order = None if entry.indices is None else file.accessor(entry.indices, 1).stored[:, 0]
    if order is not None and (order.dtype.kind != "u" or order.max() >= count):
        raise file_error(file.path, '"indices" names a missing row', "Export the file again.")
    # Some drafts stored logarithms. A linear scale is never negative, and a logarithm mostly is.
    are_logarithms = bool((values["SCALE"][:: 1 + count // 1000] < 0).mean() > 0.1)
    drawn = count if order is None else len(order)

    def blocks() -> Iterator[Gaussians]:
        for rows in block_slices(0, drawn):
            yield _block(values, rows if order is None else order[rows], are_logarithms)

    return _Primitive(drawn, terms, blocks)


def _block(values: dict[str, Accessor], rows: Any, are_logarithms: bool) -> Gaussians:
    block = {name: accessor[rows] for name, accessor in values.items()}
    if _SH_NAMES[0] not in block:
        block[_SH_NAMES[0]] = (block["COLOR_0"][:, :3] - 0.5) / SH_C0
    return Gaussians(
        means=block["POSITION"],
        quats=np.roll(block["ROTATION"], 1, axis=1),
        scales=np.exp(block["SCALE"]) if are_logarithms else block["SCALE"],
        opacities=block["OPACITY" if "OPACITY" in block else "COLOR_0"][:, -1],
        sh=np.stack([block[name] for name in _SH_NAMES if name in block], axis=1),
    )


def _in_srgb(sh: Float32) -> Float32:
    """Convert linear SH to sRGB: exactly for the base colour, to first order for the rest."""
    linear = 0.5 + SH_C0 * sh[:, :1]
    is_dark = linear <= 0.0031308
    curved = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4)
    base = np.where(is_dark, 12.92 * linear, curved - 0.055)
    slope = np.where(is_dark, 12.92, curved / (2.4 * linear))
    return np.concatenate([(base - 0.5) / SH_C0, slope * sh[:, 1:]], axis=1)


def placed(block: Gaussians, local_to_parent: Float64) -> Gaussians:
    """Map centres, shapes and view-dependent colour by a [4, 4] matrix. Bad rows stay bad."""
    from scipy.spatial.transform import Rotation

    linear = local_to_parent[:3, :3]
    left, stretches, right = np.linalg.svd(linear)
    turn = left @ right  # may mirror
    quats = normalized(block.quats).astype(np.float32)
    usable = np.asarray(np.isfinite(np.hstack([quats, block.scales])).all(axis=1))
    usable &= quats.any(axis=1) & (block.scales >= 0).all(axis=1)
    quats[~usable] = (1, 0, 0, 0)
    axes = rotations_from_quats(quats).astype(np.float64)
    if stretches[0] - stretches[2] <= 1e-6 * stretches[0]:
        axes, scales = turn @ axes, block.scales * stretches[0]
    else:
        sized = axes * np.where(usable[:, None], block.scales, 1)[:, None]
        axes, scales, _ = np.linalg.svd(linear @ sized)
    # An ellipsoid is its own mirror image through its centre.
    axes *= np.sign(np.linalg.det(axes))[:, None, None]
    quats = np.roll(Rotation.from_matrix(axes).as_quat(), 1, axis=1).astype(np.float32)
    quats[~usable] = np.nan
    return Gaussians(
        means=(block.means @ linear.T + local_to_parent[:3, 3]).astype(np.float32),
        quats=quats,
        scales=scales.astype(np.float32),
        opacities=block.opacities,
        sh=_sh_turn(turn, block.sh.shape[1]).astype(np.float32) @ block.sh,
    )


def _sh_turn(turn: Float64, terms: int) -> Float64:
    """Return the matrix, [terms, terms], that rotates SH coefficients. The fit is exact."""
    directions = normalized(np.random.default_rng(0).normal(size=(64, 3)))
    after, before = _sh_basis(directions)[:, :terms], _sh_basis(directions @ turn)[:, :terms]
    return np.linalg.lstsq(after, before)[0].astype(np.float64)


def _sh_basis(directions: Float64) -> Float64:
    """Return the SH basis, [N, 16], in the trainers' order and signs, up to a common factor."""
    x, y, z = directions.T
    polynomials = (
        *(np.ones_like(x), -y, z, -x),
        *(x * y, -y * z, 3 * z * z - 1, -x * z, x * x - y * y),
        *(y * (y * y - 3 * x * x), x * y * z, y * (1 - 5 * z * z), z * (5 * z * z - 3)),
        *(x * (1 - 5 * z * z), z * (x * x - y * y), x * (3 * y * y - x * x)),
    )
    squares = (8, 24, 24, 24, 120, 120, 10, 120, 30, 35, 840, 21, 14, 21, 210, 35)
    return np.stack(polynomials, axis=1) * np.sqrt(squares)
