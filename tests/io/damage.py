"""Seeded damage to sample files, inside their compression too, for tests and for the fuzzer."""

import gzip
import io
import json
import re
import shutil
import zipfile
import zlib
from contextlib import suppress
from functools import partial
from unittest.mock import patch

import numpy as np
import trimesh
from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.io.cameras import read_cameras
from scenebench.io.maps import read_ros_map
from scenebench.io.questions import read_questions, write_questions, write_questions_csv
from scenebench.io.scenes import read_scene
from tests.io import dataset_folders, encoders
from tests.io.dataset_folders import THINGS, write_json

CLOUD = encoders.random_cloud(40, degree=1)
NUMBERS = (0, 1, 2, 3, 4, 5, 24, 127, 255, 256, 65535, 3_000_000, 79_000_000, 2**31, 2**32 - 1)
VALUES = (
    *(*NUMBERS, -1, 0.5, 1e-300, 1e29, 1e308, 10**400, float("nan"), float("-inf"), True, None),
    *("", "1", "²", "\0", "\ud800", "../x", ".", "x" * 5000, [], [[]], [None], {}, {"0": {}}),
)
WORDS = (
    *(b"list uchar int", b"list uint double", b"list float half", b"uchar", b"uint", b"double"),
    *(b"half", b"int64", b"ascii", b"binary_big_endian", b"vertex", b"chunk", b"sh", b"face"),
    *(b"opacity_linear", b"nan", b"inf", b"-1", b"1e999", b"", b"\xc2\xb2", b'"', b"[", b"*a"),
    *(str(number).encode() for number in NUMBERS),
)


def damaged(data, random):
    """Mostly in the file's own terms, since a checksum or a parser stops most stray bytes."""
    if random.random() < 0.8:
        with suppress(ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            return _in_its_terms(data, random)
    return _in_bytes(data, random)


def _in_its_terms(data, random):
    if data.startswith(b"\x1f\x8b"):
        return gzip.compress(_in_bytes(gzip.decompress(data), random), mtime=0)
    if data.startswith(b"PK"):
        return _in_archive(data, random)
    if data.startswith((b"{", b"[")):
        return json.dumps(_in_json(json.loads(data), random)).encode()
    if data.startswith((b"RIFF", b"\x89PNG")) and random.random() < 0.5:
        return _another_image(random)
    if re.match(rb"[ -~\n]{12}|\xef\xbb\xbf|\x93NUMPY", data):
        return _in_text(data, random)
    return _in_bytes(data, random)


def _in_bytes(data, random):
    start = int(random.random() ** random.choice((1, 4)) * len(data))  # headers matter most
    if data.startswith(b"PK") and random.random() < 0.5:
        start = max(0, len(data) - random.randrange(500))  # an archive's comes last
    width = random.choice((1, 1, 2, 4, 4, 8))
    number = (random.choice(NUMBERS) % 256**width).to_bytes(width, "little")
    new = random.choice((number, number, random.randbytes(width), b"\xff" * width, b""))
    return data[:start] + new + (data[start + width :] if random.random() < 0.95 else b"")


def _in_text(data, random):
    head, end, body = data.partition(b"end_header") if random.random() < 0.8 else (data, b"", b"")
    lines = head.split(b"\n")
    index = int(random.random() ** 2 * len(lines))
    if random.random() < 0.3:
        lines[index : index + 1] = random.choices(lines, k=random.randrange(3))
    else:
        words = re.split(rb"([\s,;:()]+)", lines[index])
        words[2 * random.randrange(1 + len(words) // 2)] = random.choice(WORDS)
        lines[index] = b"".join(words)
    return b"\n".join(lines) + end + body


def _in_json(value, random):
    if not isinstance(value, dict | list) or not value or random.random() < 0.1:
        return random.choice(VALUES)
    value = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = _in_json(value[key], random)
    return value


def _in_archive(data, random):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        chosen = random.choice([*old.namelist(), "meta.json"])
        for name in old.namelist():
            member = damaged(old.read(name), random) if name == chosen else old.read(name)
            new.writestr(zipfile.ZipInfo(name), member)
    return packed.getvalue()


def _another_image(random):
    size = random.choice((1, 20, 192, 512, 961)), random.choice((1, 2, 3, 50))
    mode, kind = random.choice(
        [("RGBA", "WEBP"), ("RGB", "WEBP"), ("RGB", "JPEG"), ("F", "TIFF"), ("CMYK", "TIFF")]
        + [(mode, "PNG") for mode in ("1", "L", "LA", "P", "I;16")]
    )
    Image.new(mode, size, random.choice((0, 1, 255))).save(saved := io.BytesIO(), kind)
    return saved.getvalue()


def _read_scene(path):
    with patch("scenebench.io.meshes._BUDGET", 500):  # a million takes a second
        gaussians = read_scene(path).gaussians
    assert all(np.isfinite(array).all() for array in vars(gaussians).values())
    assert np.allclose(np.linalg.norm(gaussians.quats, axis=1), 1, atol=1e-4)


def _splat(name, folder):
    path = encoders.FORMATS[name](folder, CLOUD)
    shutil.rmtree(folder / "parts", ignore_errors=True)
    return partial(_read_scene, path)


def _ply_after_a_list(folder):
    elements = {"face": {"ids": np.ones((3, 3), "i4")}, "vertex": encoders.ply_columns(CLOUD)}
    (folder / "a.ply").write_bytes(encoders.ply_bytes(elements, "binary_big_endian"))
    return partial(_read_scene, folder / "a.ply")


def _sog_lod(folder):
    encoders.write_sog(folder / "0", CLOUD)
    leaves = [{"lods": {"0": {"file": 0, "offset": start, "count": 20}}} for start in (0, 20)]
    index = {"lodLevels": 1, "filenames": ["0/meta.json"], "tree": {"children": leaves}}
    write_json(folder / "lod-meta.json", index)
    return partial(_read_scene, folder)


def _mesh(suffix, folder):
    vertices, faces, colours, _ = dataset_folders.box_mesh(THINGS[:2])
    trimesh.Trimesh(vertices, faces, vertex_colors=colours).export(folder / f"a.{suffix}")
    return partial(_read_scene, folder / f"a.{suffix}")


def _ros_map(folder):
    Image.fromarray(np.uint8([[0, 254, 205], [254, 254, 0]])).save(folder / "a.png")
    (folder / "a.yaml").write_text("image: a.png\nresolution: &a 0.05\norigin: [0, 0, 0]\n")
    return partial(read_ros_map, folder / "a.yaml")


def _scene_json(folder):
    encoders.FORMATS["splat"](folder, CLOUD)
    np.save(folder / "ids.npy", np.zeros(len(CLOUD), "i4"))
    box = {"center": [0, 0, 0], "size": [2, 2, 2], "rotation": np.eye(3).tolist()}
    nodes = [
        {"id": "1", "level": "object", "label": "cup", "parent": "r", "box": box},
        {"id": "r", "level": "room", "outline": np.eye(3).tolist(), "attributes": {"a": "b"}},
    ]
    fields = {"splat": "scene.splat", "instances": "ids.npy", "up": [0, 0, 1], "nodes": nodes}
    write_json(folder / "scene.json", fields | {"metres_per_unit": 1})
    return partial(_read_scene, folder)


def _interiorgs(folder):
    cloud = dataset_folders.surface_cloud(THINGS[:2], each=100)
    return partial(_read_scene, dataset_folders.write_interiorgs(folder, THINGS[:2], cloud))


def _cameras(folder):
    frame = {"transform_matrix": np.eye(4).tolist()}
    write_json(folder / "a.json", {"w": 64, "h": 48, "fl_x": 50, "frames": [frame]})
    ours = {"width": 64, "height": 48, "K": np.eye(3).tolist()}
    write_json(folder / "b.json", ours | {"world_to_camera": [np.eye(4).tolist()]})
    return lambda: [read_cameras(folder / name) for name in ("a.json", "b.json")]


def _questions(folder):
    choice = Question("a", "choice", "Which?", "B", ("x", "y"), video=folder / "a.mp4", depth=1)
    number = Question("b", "number", "How far?", 1.5, objects=("1",), evidence={"1": (2,)})
    write_questions(folder / "a.jsonl", [choice])
    write_questions(folder / "b.jsonl", [number])
    write_questions_csv(folder / "c.csv", [choice, number])
    return lambda: [read_questions(path) for path in sorted(folder.iterdir())]


# Each writes its files into an empty folder, and returns the function that reads them.
SAMPLES = {
    **{name: partial(_splat, name) for name in encoders.FORMATS},
    "ply after a list": _ply_after_a_list,
    "sog-lod": _sog_lod,
    **{f"mesh {suffix}": partial(_mesh, suffix) for suffix in ("ply", "glb")},
    "map": _ros_map,
    "scene.json": _scene_json,
    "interiorgs": _interiorgs,
    "cameras": _cameras,
    "questions": _questions,
}


class Trials:
    """One sample, to be damaged again and again. A seed always does the same damage."""

    def __init__(self, name, folder):
        self._read = SAMPLES[name](folder)
        self._read()
        self._files = {file: file.read_bytes() for file in sorted(folder.rglob("*.*"))}

    def is_read(self, random):
        """False if the damage is refused in one line. Any other fault is raised."""
        files = list(self._files)
        file = random.choice(files + 3 * [file for file in files if file.suffix == ".json"])
        data = self._files[file]
        for _ in range(random.choice((1, 1, 2, 3))):
            data = damaged(data, random)
        file.write_bytes(data)
        try:
            self._read()
        except SceneBenchError as error:
            assert "\n" not in str(error)
            assert not isinstance(error.__cause__, MemoryError)
            return False
        finally:
            file.write_bytes(self._files[file])
        return True
