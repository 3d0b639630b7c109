"""glTF and GLB with KHR_gaussian_splatting, in its drafts too. Axes are those of the scene."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.formats.fields import Record
from scenebench.formats.limits import SPLAT_PARTS, check_count, check_expansion
from scenebench.formats.splats import spz
from scenebench.formats.splats.decoding import CONVERT, MAX_SH_TERMS, Stream, block_slices
from scenebench.formats.splats.gltf_file import (
    GLB_MAGIC,
    Accessor,
    GltfFile,
    extensions_of,
    json_bytes,
    open_gltf,
)
from scenebench.formats.splats.placing import placed
from scenebench.geometry.arrays import Float32, Float64
from scenebench.geometry.directions import AXES
from scenebench.scene.gaussians import SH_C0, Gaussians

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
    by_mesh: dict[str, list[_Primitive]] = {}
    parts: list[tuple[_Primitive, Float64]] = []
    for mesh, mesh_to_scene in file.placed_meshes():
        if mesh.where not in by_mesh:
            entries = [e for e in mesh.records("primitives") if _EXTENSION in extensions_of(e)]
            SPLAT_PARTS.check(path, len(parts) + len(entries))
            by_mesh[mesh.where] = [_primitive(file, entry) for entry in entries]
        parts += [(primitive, mesh_to_scene) for primitive in by_mesh[mesh.where]]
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


def _primitive(file: GltfFile, entry: Record) -> _Primitive:
    splatting = extensions_of(entry).record(_EXTENSION)
    if _SPZ in (inner := extensions_of(splatting)):
        primitive = _from_spz(file, inner.record(_SPZ))
    else:
        primitive = _from_accessors(file, entry)
    return replace(primitive, is_linear=splatting.get("colorSpace") == "lin_rec709_display")


def _from_spz(file: GltfFile, entry: Record) -> _Primitive:
    data = file.view(entry["bufferView"])
    header = spz.header_in(entry.path, data[:4096].tobytes(), len(data))

    def blocks() -> Iterator[Gaussians]:
        return spz.stream_in(entry.path, BytesIO(data.tobytes()), len(data)).blocks

    return _Primitive(header.count, header.sh_terms, blocks, antialiased=header.antialiased)


def _from_accessors(file: GltfFile, entry: Record) -> _Primitive:
    attributes = entry.record("attributes")
    # The drafts wrote _SCALE for KHR_gaussian_splatting:SCALE.
    indices = {
        name.removeprefix(f"{_EXTENSION}:").lstrip("_"): index
        for name, index in attributes.fields.items()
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
        raise attributes.error(f"the splat lacks {', '.join(missing)}", CONVERT)
    check_count(entry.path, file.entry("accessors", indices["POSITION"]).whole("count"))
    values = {name: file.accessor(indices[name], *wanted[name]) for name in wanted}
    count = len(values["POSITION"].stored)
    if any(len(accessor.stored) != count for accessor in values.values()):
        raise attributes.error("they differ in their number of rows", "Export the file again.")
    order = file.accessor(entry["indices"], 1).stored[:, 0] if "indices" in entry else None
    if order is not None and (order.dtype.kind != "u" or order.max() >= count):
        raise entry.error('"indices" names a missing row', "Export the file again.")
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
    """Exact for the base colour, and to first order for what changes with the view."""
    linear = 0.5 + SH_C0 * sh[:, :1]
    is_dark = linear <= 0.0031308
    curved = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4)
    base = np.where(is_dark, 12.92 * linear, curved - 0.055)
    slope = np.where(is_dark, 12.92, curved / (2.4 * linear))
    return np.concatenate([(base - 0.5) / SH_C0, slope * sh[:, 1:]], axis=1)
