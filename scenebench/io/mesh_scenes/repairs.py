"""A mesh file rewritten where trimesh would misread it: concave faces, relative indices, glass."""

import json
import re
import struct
from collections.abc import Iterator

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.io.splats.gltf_file import GLB_MAGIC

_POLYGON = re.compile(rb"\nf((?:[ \t]++\d[\d/]*+){4,}+)")
_VERTEX = re.compile(rb"\nv((?:[ \t]++\S++){3})")
_MOST_CORNERS = 1000  # cutting a face takes time by the square of its corners
_TRANSMISSION = "KHR_materials_transmission"
_JSON_START = 20  # in a GLB


def with_triangles(obj: bytes) -> bytes:
    """Cut an OBJ's faces into triangles. trimesh would fill concave ones in, and is slow at it."""
    obj = _with_absolute_indices(b"\n" + obj)
    pieces = _POLYGON.split(obj)
    if not (faces := pieces[1::2]):
        return obj
    points = np.fromstring(b"".join(_VERTEX.findall(obj)), sep=" ").reshape(-1, 3)
    counts = np.array([len(face.split()) for face in faces])
    words = np.array((text := b"".join(faces)).split(), object)
    indices = np.fromstring(re.sub(rb"/\S*", b"", text), np.int64, sep=" ") - 1
    ends = counts.cumsum()

    for count in np.unique(counts).tolist():
        rows = np.flatnonzero(counts == count)
        places = ends[rows, None] + np.arange(-count, 0)
        lines = b"\nf %s %s %s" * (count - 2)
        fanned = [corner for last in range(2, count) for corner in (0, last - 1, last)]
        for row, face in zip(rows.tolist(), words[places[:, fanned]].tolist(), strict=True):
            pieces[2 * row + 1] = lines % tuple(face)
        if count > _MOST_CORNERS:
            continue
        corners = points[indices[places]]
        spokes = corners - corners[:, :1]
        fan = np.cross(spokes[:, 1:-1], spokes[:, 2:])
        folds = (np.einsum("fta,fa->ft", fan, fan.sum(axis=1)) < 0).any(axis=1)
        for row, face, outline in zip(rows[folds], places[folds], spokes[folds], strict=True):
            pieces[2 * row + 1] = lines % tuple(words[face[np.ravel(list(_ears(outline)))]])
    return b"".join(pieces)


def _with_absolute_indices(obj: bytes) -> bytes:
    """A negative index counts back from its own line, but trimesh counts from the file's end."""
    if not re.search(rb"\nf[ \t]++-", obj):
        return obj
    lines, so_far = obj.split(b"\n"), {b"v": 0, b"vt": 0, b"vn": 0}

    def absolute(corner: bytes) -> bytes:
        indices = zip(corner.split(b"/"), so_far.values(), strict=False)
        return b"/".join(b"%d" % (n + 1 + int(i)) if i[:1] == b"-" else i for i, n in indices)

    for number, line in enumerate(lines):
        kind, *corners = line.split() or [b""]
        if kind in so_far:
            so_far[kind] += 1
        elif kind == b"f":
            lines[number] = b" ".join([kind, *map(absolute, corners)])
    return b"\n".join(lines)


def _ears(corners: Float64) -> Iterator[list[int]]:
    """Yield triangles that cover a concave polygon, [N, 3], by cutting off one corner at a time."""
    if len(corners) == 4:  # its first diagonal lies outside it, so the other is inside
        yield from ([1, 2, 3], [3, 0, 1])
        return
    normal = np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)
    axis = int(abs(normal).argmax())
    flat = (corners[:, axis - 2] + 1j * np.sign(normal[axis]) * corners[:, axis - 1]).tolist()
    left, misses = list(range(len(corners))), 0
    while len(left) > 3 and misses < len(left):
        if _is_ear(*map(flat.__getitem__, left)):
            yield left[:3]
            del left[1]
            misses = 0
        else:
            left, misses = [*left[1:], left[0]], misses + 1
    yield from ([left[0], *left[i : i + 2]] for i in range(1, len(left) - 1))


def _is_ear(a: complex, b: complex, c: complex, *others: complex) -> bool:
    """Return whether a triangle turns left, and holds none of the other corners."""
    ab, bc, ca = (b - a).conjugate(), (c - b).conjugate(), (a - c).conjugate()
    return (ab * (c - b)).imag > 0 and not any(
        (ca * (p - c)).imag >= 0
        and (ab * (p - a)).imag >= 0
        and (bc * (p - b)).imag >= 0
        and p not in (a, b, c)  # a face with a hole comes back to corners that it has passed
        for p in others
    )


def with_transmission_as_opacity(gltf: bytes) -> bytes:
    """Make a glTF's materials as clear as the light that they let through."""
    is_binary = gltf.startswith(GLB_MAGIC)
    end = _JSON_START + struct.unpack_from("<12xI", gltf)[0] if is_binary else len(gltf)
    if _TRANSMISSION.encode() not in (text := gltf[_JSON_START * is_binary : end]):
        return gltf
    root = json.loads(text.rstrip(b"\0"))
    for material in root.get("materials", ()):
        light = material.get("extensions", {}).get(_TRANSMISSION, {})
        # With a texture, only some of it is clear, as the pane in a door is.
        if light.get("transmissionFactor") and "transmissionTexture" not in light:
            surface = material.setdefault("pbrMetallicRoughness", {})
            *rgb, alpha = surface.get("baseColorFactor", (1, 1, 1, 1))
            surface["baseColorFactor"] = [*rgb, alpha * (1.0 - light["transmissionFactor"])]
            material["alphaMode"] = "BLEND"
    text = json.dumps(root).encode()
    text += b" " * (-len(text) % 4)
    if not is_binary:
        return text
    total = _JSON_START + len(text) + len(gltf) - end
    return gltf[:8] + struct.pack("<II", total, len(text)) + b"JSON" + text + gltf[end:]
