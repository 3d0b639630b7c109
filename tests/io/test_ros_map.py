import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.io.maps import read_ros_map

FIELDS = {
    "image": "floor.pgm",
    "resolution": 0.5,
    "origin": "[-2, -1, 0.]",
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


def read(folder, rows=((254, 0, 205), (205, 205, 205)), text="", **changes):
    header = f"P5\n# a comment\n{len(rows[0])} {len(rows)}\n255\n".encode()
    (folder / "floor.pgm").write_bytes(header + np.array(rows, "u1").tobytes())
    lines = [f"{key}: {value}\n" for key, value in (FIELDS | changes).items()]
    (folder / "map.yaml").write_text("".join(lines) + text)
    return read_ros_map(folder / "map.yaml")


def centres(floor_map, mask):
    return floor_map.cell_to_map.apply(np.pad(np.argwhere(mask), ((0, 0), (0, 1))))[:, :2]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"free_thresh": 0.25},
        {"resolution": "5e-1", "negate": "false", "mode": "Trinary", "image": ".\\floor.pgm"},
        {"negate": 1, "rows": ((0, 255, 100), (100, 100, 100))},
        {"mode": "raw", "rows": ((0, 100, 255), (255, 50, 255))},
    ],
)
def test_the_first_row_is_the_top(tmp_path, changes):
    floor_map = read(tmp_path, **changes)
    assert_allclose(centres(floor_map, floor_map.free), [[-1.75, -0.25]])
    assert_allclose(centres(floor_map, floor_map.occupied), [[-1.25, -0.25]])


def test_yaw_turns_the_map_about_its_origin(tmp_path):
    floor_map = read(tmp_path, origin=[-2, -1, np.pi / 2])
    assert_allclose(centres(floor_map, floor_map.free), [[-2.75, -0.75]])


def test_transparent_and_sixteen_bit_images(tmp_path):
    Image.fromarray(np.array([[[255] * 4, [255, 255, 255, 0]]], "u1")).save(tmp_path / "a.png")
    assert read(tmp_path, image="a.png", mode="scale").free.tolist() == [[True], [False]]
    Image.fromarray(np.array([[65535, 300]], "u2")).save(tmp_path / "a.png")
    assert read(tmp_path, image="a.png").occupied.tolist() == [[False], [True]]


@pytest.mark.parametrize(
    ("cause", "changes"),
    [
        ("absent.png", {"image": "absent.png"}),
        ("not an image", {"image": "map.yaml"}),
        ("\"resolution\" is '5 cm'", {"resolution": "5 cm"}),
        ("under the limit of 0.001", {"resolution": "0.00005"}),
        ("above zero", {"resolution": 0}),
        ('"origin" is missing', {"origin": "null"}),
        ("from 0 to 1", {"occupied_thresh": 65}),
        ("trinary, scale, raw", {"mode": "binary"}),
        ("no free cell", {"rows": ((0, 0),)}),
        ("not valid YAML at line", {"origin": "[1, 2"}),
        ("'resolution' is given twice", {"text": "resolution: 1"}),
    ],
)
def test_the_message_names_the_cause(tmp_path, cause, changes):
    with pytest.raises(SceneBenchError, match=cause):
        read(tmp_path, **changes)


@pytest.mark.parametrize("side", [9000, 90_000])
def test_a_huge_map_is_refused_by_its_header(tmp_path, side):
    (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(SceneBenchError, match="over the limit"):
        read(tmp_path, image="huge.pgm")
    with pytest.raises(SceneBenchError, match="Give the YAML"):
        read_ros_map(tmp_path / "huge.pgm")


def test_a_chunk_that_overstates_its_size_costs_nothing(tmp_path):
    Image.new("L", (3, 2), 254).save(tmp_path / "a.png")
    data = (tmp_path / "a.png").read_bytes()
    (tmp_path / "a.png").write_bytes(data[:33] + b"\xf8" + data[34:])
    tracemalloc.start()
    with suppress(SceneBenchError):
        read(tmp_path, image="a.png")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_real_maps(samples):
    willow = read_ros_map(samples / "maps/willow-2010-02-18-0.10.yaml")
    assert (willow.free.shape, willow.cell_to_map.scale) == ((566, 608), 0.1)
    assert (~willow.free & ~willow.occupied).mean() > 0.5
    building = read_ros_map(samples / "maps/building_31.yaml")
    assert building.free.shape == (693, 648)
    assert_allclose(building.cell_to_map.translation, [-25.975, -10.975, 0])
