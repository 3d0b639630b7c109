"""Writers for the splat formats, made from their specifications and from nothing in scenebench."""

import gzip
import json
import struct
import zipfile
from dataclasses import dataclass

import numpy as np
import zstandard
from PIL import Image

C0 = 0.28209479177387814
PLY_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "u4": "uint", "i4": "int"}


@dataclass
class Cloud:
    means: np.ndarray
    quats: np.ndarray  # unit, w x y z
    log_scales: np.ndarray
    alphas: np.ndarray
    sh: np.ndarray  # [N, K, 3]

    def __len__(self):
        return len(self.means)


def random_cloud(count=600, degree=0, seed=0):
    rng = np.random.default_rng(seed)
    quats = rng.normal(size=(count, 4))
    sh = rng.uniform(-0.3, 0.3, (count, (degree + 1) ** 2, 3))
    sh[:, 0] *= 5
    return Cloud(
        rng.uniform(-1, 1, (count, 3)),
        quats / np.linalg.norm(quats, axis=1, keepdims=True),
        rng.uniform(-4, -2, (count, 3)),
        rng.uniform(0.05, 0.95, count),
        sh,
    )


def ply_columns(cloud):
    terms = cloud.sh.shape[1] - 1
    columns = dict(zip("xyz", cloud.means.T, strict=True))
    columns |= {f"f_dc_{c}": cloud.sh[:, 0, c] for c in range(3)}
    columns |= {
        f"f_rest_{c * terms + k}": cloud.sh[:, k + 1, c] for c in range(3) for k in range(terms)
    }
    columns["opacity"] = np.log(cloud.alphas / (1 - cloud.alphas))
    columns |= {f"scale_{i}": cloud.log_scales[:, i] for i in range(3)}
    columns |= {f"rot_{i}": 3 * cloud.quats[:, i] for i in range(4)}
    return {name: column.astype("f4") for name, column in columns.items()}


def ply_bytes(elements, encoding="binary_little_endian", comments=(), newline="\n"):
    """`elements` maps names to columns. A column of two dimensions is a list property."""
    order = ">" if encoding == "binary_big_endian" else "<"
    header, body = ["ply", f"format {encoding} 1.0", *(f"comment {c}" for c in comments)], b""
    for element, columns in elements.items():
        count = len(next(iter(columns.values())))
        header.append(f"element {element} {count}")
        flat = []
        for name, column in columns.items():
            kind = PLY_TYPES[column.dtype.str[1:]]
            if column.ndim == 2:
                header.append(f"property list uchar {kind} {name}")
                flat += [np.full(count, column.shape[1], "u1"), *column.T]
            else:
                header.append(f"property {kind} {name}")
                flat.append(column)
        rows = np.rec.fromarrays(flat, formats=[order + c.dtype.str[1:] for c in flat])
        if encoding == "ascii":
            body += "".join(" ".join(map(str, row)) + newline for row in rows.tolist()).encode()
        else:
            body += rows.tobytes()
    return newline.join([*header, "end_header", ""]).encode() + body


def to_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype("u1")


def smallest_three(quats):
    """The largest component's index, and the others with the sign that makes it positive."""
    largest = abs(quats).argmax(axis=1)
    signed = quats * np.sign(quats[np.arange(len(quats)), largest])[:, None]
    return largest.astype("u4"), signed[np.arange(4) != largest[:, None]].reshape(-1, 3)


def pack(fractions, widths):
    word = np.zeros(len(fractions), "u4")
    for column, width in zip(np.clip(fractions, 0, 1).T, widths, strict=True):
        word = word << width | np.rint(column * (2**width - 1)).astype("u4")
    return word


def compressed_ply_bytes(cloud, colour_bounds=True):
    starts, chunk = np.arange(0, len(cloud), 256), {}

    def bounded(values, names):
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        for end, bounds in (("min", low), ("max", high)):
            chunk.update(
                {f"{end}_{name}": bounds[:, i].astype("f4") for i, name in enumerate(names)}
            )
        owner = np.arange(len(cloud)) // 256
        return (values - low[owner]) / np.maximum(high - low, 1e-12)[owner]

    position = pack(bounded(cloud.means, "xyz"), (11, 10, 11))
    scale = pack(bounded(cloud.log_scales, ["scale_x", "scale_y", "scale_z"]), (11, 10, 11))
    rgb = 0.5 + C0 * cloud.sh[:, 0]
    largest, others = smallest_three(cloud.quats)
    vertex = {
        "packed_position": position,
        "packed_rotation": largest << 30 | pack(others / 2**0.5 + 0.5, (10, 10, 10)),
        "packed_scale": scale,
        "packed_color": pack(
            np.c_[bounded(rgb, "rgb") if colour_bounds else rgb, cloud.alphas], [8] * 4
        ),
    }
    sh = {n: to_bytes((c + 4) * 32 - 0.5) for n, c in ply_columns(cloud).items() if "rest" in n}
    return ply_bytes({"chunk": chunk, "vertex": vertex} | ({"sh": sh} if sh else {}))


def dot_splat_bytes(cloud):
    floats = np.c_[cloud.means, np.exp(cloud.log_scales)].astype("<f4", order="C").view("u1")
    rgba = 255 * np.c_[0.5 + C0 * cloud.sh[:, 0], cloud.alphas]
    return np.c_[floats, to_bytes(rgba), to_bytes(128 * cloud.quats + 128)].tobytes()


def spz_bytes(cloud, version, flags=0, count=None):
    fixed = np.rint(cloud.means * 4096).astype("<i4").view("u1").reshape(-1, 4)[:, :3]
    xyzw = np.roll(cloud.quats, -1, axis=1)
    if version < 3:
        rotations = to_bytes((xyzw[:, :3] * np.sign(xyzw[:, 3:]) + 1) * 127.5)
    else:
        rotations, others = smallest_three(xyzw)
        for value in others.T:
            rotations = rotations << 10 | (
                512 * (value < 0) + np.rint(abs(value) * 511 * 2**0.5)
            ).astype("u4")
    arrays = [
        cloud.means.astype("<f2") if version == 1 else fixed,
        to_bytes(255 * cloud.alphas),
        to_bytes((0.15 * cloud.sh[:, 0] + 0.5) * 255),
        to_bytes((cloud.log_scales + 10) * 16),
        rotations,
        to_bytes(128 * cloud.sh[:, 1:] + 128),
    ]
    raw = [array.tobytes() for array in arrays if array.size]
    degree = round(cloud.sh.shape[1] ** 0.5) - 1
    header = b"NGSP" + struct.pack("<IIBBB", version, count or len(cloud), degree, 12, flags)
    if version < 4:
        return gzip.compress(header + b"\0" + b"".join(raw), mtime=0)
    packed = [zstandard.compress(data) for data in raw]
    table = b"".join(struct.pack("<QQ", len(a), len(b)) for a, b in zip(packed, raw, strict=True))
    extension = b"an extension"
    header += struct.pack("<BI12x", len(raw), 32 + len(extension))
    return header + extension + table + b"".join(packed)


def write_sog(folder, cloud, version=2):
    """Each Gaussian has a palette entry of its own, in reverse order."""
    folder.mkdir(parents=True, exist_ok=True)
    count, terms = len(cloud), cloud.sh.shape[1] - 1

    def image(name, channels, width=20):
        pixels = np.full((-(-len(channels) // width) * width, 4), 255, "u1")
        pixels[: len(channels), : channels.shape[1]] = to_bytes(channels)
        picture = Image.fromarray(pixels.reshape(-1, width, 4))
        picture.save(folder / f"{name}.webp", lossless=True, exact=True, method=0)
        return f"{name}.webp"

    def quantised(values, axis):
        axis = axis if version == 1 else None
        low, high = values.min(axis=axis), values.max(axis=axis)
        table = {"mins": low.tolist(), "maxs": high.tolist()}
        if version == 2:
            table = {"codebook": np.linspace(low, high, 256).tolist()}
        return table, 255 * (values - low) / (high - low)

    logs = np.sign(cloud.means) * np.log1p(abs(cloud.means))
    low, high = logs.min(axis=0), logs.max(axis=0)
    upper, lower = np.divmod(np.rint(65535 * (logs - low) / (high - low)), 256)
    means = {
        "mins": low.tolist(),
        "maxs": high.tolist(),
        "files": [image("l", lower), image("u", upper)],
    }
    largest, others = smallest_three(cloud.quats)
    quats = image("quats", np.c_[(others / 2**0.5 + 0.5) * 255, 252 + largest])
    meta = {"means": means, "quats": {"files": [quats]}}
    table, values = quantised(cloud.log_scales, 0)
    meta["scales"] = table | {"files": [image("scales", values)]}
    if version == 1:
        means["shape"] = [count, 3]
        table, values = quantised(
            np.c_[cloud.sh[:, 0], np.log(cloud.alphas / (1 - cloud.alphas))], 0
        )
    else:
        meta |= {"version": 2, "count": count}
        table, values = quantised(cloud.sh[:, 0], 0)
        values = np.c_[values, 255 * cloud.alphas]
    meta["sh0"] = table | {"files": [image("sh0", values)]}
    if terms:
        table, values = quantised(cloud.sh[::-1, 1:].reshape(-1, 3), None)
        entries = np.arange(count)[::-1]
        labels = image("labels", np.c_[entries % 256, entries // 256])
        meta["shN"] = table | {"files": [image("centroids", values, 64 * terms), labels]}
    (folder / "meta.json").write_text(json.dumps(meta))
    return folder


def write_zipped_sog(folder, cloud):
    with zipfile.ZipFile(folder / "scene.sog", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(write_sog(folder / "parts", cloud).iterdir()):
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return folder / "scene.sog"


def _file(name, encode, **options):
    def write(folder, cloud):
        (folder / name).write_bytes(encode(cloud, **options))
        return folder / name

    return write


# Each writes a cloud into a folder and returns what to read.
FORMATS = {
    "ply": _file("scene.ply", lambda cloud: ply_bytes({"vertex": ply_columns(cloud)})),
    "ply ascii": _file("scene.ply", lambda c: ply_bytes({"vertex": ply_columns(c)}, "ascii")),
    "compressed-ply": _file("scene.ply", compressed_ply_bytes),
    "splat": _file("scene.splat", dot_splat_bytes),
    **{f"spz {n}": _file("scene.spz", spz_bytes, version=n) for n in (1, 2, 3, 4)},
    "spz unpacked": _file("scene.spz", lambda cloud: gzip.decompress(spz_bytes(cloud, 3))),
    "sog 1": lambda folder, cloud: write_sog(folder / "sog", cloud, version=1),
    "sog 2": lambda folder, cloud: write_sog(folder / "sog", cloud),
    "sog-zip": write_zipped_sog,
}
