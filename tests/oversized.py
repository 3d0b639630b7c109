"""Input just past each limit, with the command that is given it, for tests and the benchmark."""

import json
import struct
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from scenebench.io.splats.ply import write_ply
from tests.homes import two_rooms
from tests.io.encoders import ply_bytes, ply_columns, random_cloud, spz_bytes, write_sog

CLOUD = random_cloud(40)
CASES = {}


@dataclass(frozen=True)
class Inputs:
    """Files are as large as real ones would be if `realistic`, and else as small as will do."""

    folder: Path
    realistic: bool

    def file(self, name, data, size=None):
        with (self.folder / name).open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.truncate(size)  # a hole, which takes no disk
        return self.folder / name

    def listing(self, name, template, entry, count):
        before, after = template.split("...")
        entry = json.dumps(entry if self.realistic else type(entry)())
        with (self.folder / name).open("w") as file:
            file.write(before + entry)
            for done in range(1, count, 10_000):
                file.write(f",\n{entry}" * min(10_000, count - done))
            file.write(after)
        return self.folder / name

    def home(self):
        write_ply(self.folder / "home.ply", two_rooms().gaussians())
        return self.folder / "home.ply"

    def touring(self, *flags):
        return ["render-trajectories", self.home(), "--out", self.folder / "out", *flags]

    def rendering(self, cameras):
        return ["scenebench", "render", self.home(), "--cameras", cameras, "--out", self.folder]

    def mapped(self, side, resolution):
        Image.new("L", (side, side), 254).save(self.folder / "map.png", compress_level=1)
        text = f"image: map.png\nresolution: {resolution}\norigin: [0, 0, 0]"
        return self.touring("--occupancy", self.file("map.yaml", text))


def case(limit):
    """`limit` is what the refusal has to say."""

    def add(function):
        CASES[function.__name__.replace("_", " ")] = limit, function
        return function

    return add


def inspecting(scene):
    return ["scenebench", "inspect", scene]


def scoring(questions):
    return ["scenebench", "score", "--questions", questions, "--replies", questions]


@case("limit of 80,000,000")
def gaussians_in_a_ply(given):
    data = ply_bytes({"vertex": ply_columns(CLOUD)}).replace(b"vertex 40", b"vertex 80000001")
    return inspecting(given.file("a.ply", data, size=57 * 80_000_001))


@case("limit of 80,000,000")
def gaussians_in_a_dot_splat(given):
    return inspecting(given.file("a.splat", b"", size=32 * 80_000_001))


@case("limit of 80,000,000")
def one_mesh_placed_many_times(given):
    scene, ball = trimesh.Scene(), trimesh.creation.icosphere(6)
    scene.add_geometry(ball, geom_name="ball")
    for index in range(1000):
        scene.graph.update(f"copy {index}", geometry="ball")
    return inspecting(given.file("a.glb", scene.export(file_type="glb")))


@case("limit of 200 times")
def expansion_of_an_spz(given):
    return inspecting(given.file("a.spz", spz_bytes(CLOUD, 3, count=79_000_000)))


def _archive(given):
    with (
        zipfile.ZipFile(given.folder / "a.sog", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("meta.json", "w") as member,
    ):
        for _ in range(1000 if given.realistic else 65):
            member.write(bytes(1 << 20))
    return given.folder / "a.sog"


@case("limit of 200 times")
def expansion_of_an_archive(given):
    return inspecting(_archive(given))


@case("damaged ZIP")
def an_archive_that_understates_its_size(given):
    data = bytearray(_archive(given).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 100)
    return inspecting(given.file("a.sog", data))


@case("limit of 200 times")
def expansion_of_many_small_sogs(given):
    meta = json.loads((write_sog(given.folder, CLOUD) / "meta.json").read_text())
    names = [
        given.file(f"{n}.json", json.dumps(meta | {"count": 3_000_000})).name for n in range(25)
    ]
    leaves = [{"lods": {"0": {"file": n, "offset": 0, "count": 3_000_000}}} for n in range(25)]
    index = {"lodLevels": 1, "filenames": names, "tree": {"children": leaves}}
    return inspecting(given.file("lod-meta.json", json.dumps(index)))


@case("8,192")
def image_side_by_flag(given):
    return given.touring("--size", "8194x480")


@case("8192")
def image_side_in_a_camera_file(given):
    fields = {"width": 8193, "height": 8, "K": np.eye(3).tolist()}
    fields["world_to_camera"] = np.eye(4).tolist()
    return given.rendering(given.file("cameras.json", json.dumps(fields)))


@case("1,000,000")
def frames_by_flag(given):
    return given.touring("--frames", "1000001")


@case("limit of 1,000,000 cameras")
def frames_in_a_camera_file(given):
    pose = [*np.random.default_rng(0).normal(size=(3, 4)).tolist(), [0.0, 0.0, 0.0, 1.0]]
    path = given.listing("cameras.json", '{"world_to_camera": [...]}', pose, 1_000_001)
    return given.rendering(path)


@case("15,000 m²")
def floor_area_by_flag(given):
    return given.touring("--plan-only", "--up", "+z", "--scale", "30")


@case("15,000 m²")
def floor_area_of_a_map(given):
    return given.mapped(8000 if given.realistic else 200, resolution=1)


@case("limit of 64,000,000 cells")
def cells_of_a_map(given):
    command = given.mapped(1, resolution=0.05)
    data = bytearray((given.folder / "map.png").read_bytes())
    struct.pack_into(">II", data, 16, 8001, 8000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    given.file("map.png", data)
    return command


@case("limit of 500,000 nodes")
def nodes_in_a_scene(given):
    box = {"center": [1.234, 2.345, 0.456], "size": [0.5, 0.5, 0.9], "rotation": np.eye(3).tolist()}
    node = {"id": "1", "level": "object", "label": "chair", "description": 'Reads "[".', "box": box}
    return inspecting(given.listing("scene.json", '{"nodes": [...]}', node, 500_001))


@case("limit of 500,000 nodes")
def labels_in_a_dataset(given):
    entry = {"ins_id": "1", "label": "chair", "bounding_box": [dict.fromkeys("xyz", 1.23456)] * 8}
    return inspecting(given.listing("labels.json", "[...]", entry, 500_001).parent)


@case("limit of 64")
def depth_of_a_hierarchy(given):
    count = 100_000 if given.realistic else 66
    nodes = [{"id": n + 1, "level": "group", "parent": n or None} for n in range(count)]
    return inspecting(given.file("scene.json", json.dumps({"nodes": nodes})))


@case("limit of 200")
def nesting_of_json(given):
    depth = 10_000_000 if given.realistic else 201
    return inspecting(given.file("scene.json", "[" * depth + "]" * depth))


@case("limit of 200")
def nesting_of_a_json_line(given):
    depth = 30_000_000 if given.realistic else 201
    return scoring(given.file("a.jsonl", '{"a":' + "[" * depth + "]" * depth + "}\n"))


@case("limit of 200")
def nesting_of_yaml(given):
    return ["scenebench", "run", given.file("a.yaml", "- " * 500_000)]


@case("limit of 100,000 values")
def aliases_in_yaml(given):
    lines = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))]
    return given.touring("--preset", given.file("a.yaml", "\n".join(lines)))


@case("limit of 512 MiB")
def size_of_json(given):
    return inspecting(given.file("scene.json", "{", size=(512 << 20) + 1))


@case("limit of 64 MiB")
def size_of_a_json_line(given):
    return scoring(given.file("a.jsonl", '{"a": "', size=1 << 30))
