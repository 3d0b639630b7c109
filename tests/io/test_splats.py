import json
import logging
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import look_along
from scenebench.io.splats.ply import write_ply
from scenebench.io.splats.reading import read_splat
from scenebench.renderers.backends import open_renderer
from tests.io.encoders import (
    FORMATS,
    Cloud,
    compressed_ply_bytes,
    ply_bytes,
    ply_columns,
    random_cloud,
    spz_bytes,
    write_sog,
)


def read(tmp_path, data, name="scene.ply"):
    (tmp_path / name).write_bytes(data)
    return read_splat(tmp_path / name)


def assert_matches(gaussians, cloud, tolerance=1e-5):
    assert_allclose(gaussians.means, cloud.means, atol=max(tolerance / 10, 1e-6))
    assert_allclose(np.log(gaussians.scales), cloud.log_scales, atol=2 * tolerance)
    assert_allclose(gaussians.opacities, cloud.alphas, atol=tolerance / 4)
    assert_allclose(gaussians.sh, cloud.sh[:, : gaussians.sh.shape[1]], atol=tolerance)
    assert_allclose(abs((gaussians.quats * cloud.quats).sum(axis=1)), 1, atol=tolerance / 2)


def picture(gaussians, eye=(0, -3, 0.5), forward=(0, 1, -0.1)):
    cameras = Cameras.from_fov(look_along(eye, forward), 160, 120, 60)
    (frame,) = open_renderer(gaussians, backend="cpu").render(cameras)
    assert frame.rgb.std() > 10
    return frame.rgb / 255


def psnr(a, b):
    return -10 * np.log10(np.mean((a - b) ** 2) + 1e-12)


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("name", FORMATS)
def test_each_format_decodes_what_was_encoded(tmp_path, name, degree):
    cloud = random_cloud(degree=degree)
    splat = read_splat(FORMATS[name](tmp_path, cloud))
    assert splat.format == name.split(" ")[0]
    assert splat.gaussians.sh_degree == (0 if name == "splat" else degree)
    assert (splat.dropped, splat.gaussians.antialiased) == (0, False)
    assert splat.usual_up == ((0, 1, 0) if "spz" in name else (0, -1, 0))
    assert_matches(splat.gaussians, cloud, 1e-5 if splat.format == "ply" else 0.02)


@pytest.mark.parametrize("name", FORMATS)
def test_rows_stay_in_order_across_blocks(tmp_path, name):
    cloud = random_cloud(17_000)
    assert_matches(read_splat(FORMATS[name](tmp_path, cloud)).gaussians, cloud, 0.02)


@pytest.mark.parametrize("name", FORMATS)
def test_twins_render_alike(tmp_path, name):
    cloud = random_cloud(degree=0 if name == "splat" else 3)
    original = read(tmp_path, ply_bytes({"vertex": ply_columns(cloud)}), "original.ply")
    twin = read_splat(FORMATS[name](tmp_path, cloud))
    assert psnr(picture(original.gaussians), picture(twin.gaussians)) > 36


def test_content_decides_the_format_whatever_the_name(tmp_path):
    cloud = random_cloud()
    assert read(tmp_path, spz_bytes(cloud, 3), "a.ply").format == "spz"
    assert read(tmp_path, compressed_ply_bytes(cloud), "b.splat").format == "compressed-ply"
    assert read(tmp_path, ply_bytes({"vertex": ply_columns(cloud)}), "квартира 7").format == "ply"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_variants(tmp_path, encoding, newline):
    cloud = random_cloud(50, degree=3)
    columns = {name: column.astype("f8") for name, column in sorted(ply_columns(cloud).items())}
    elements = {
        "camera": {"focal": np.full(2, 10, "u1")},  # the body starts with a line feed
        "edge": {"ends": np.ones((3, 2), "i4"), "weight": np.ones(3, "f4")},
        "vertex": {"red": np.ones(50, "u1"), **columns, "confidence": np.ones(50, "f4")},
        "face": {"vertex_indices": np.zeros((4, 3), "i4")},
    }
    comments = ["end_header", "größe " * 2000]
    assert_matches(
        read(tmp_path, ply_bytes(elements, encoding, comments, newline)).gaussians, cloud
    )


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_unusable_rows_are_dropped_and_meaningful_extremes_kept(tmp_path, encoding, caplog):
    cloud = random_cloud(12, degree=1)
    columns = ply_columns(cloud)
    faults = [("x", np.inf), ("f_rest_3", np.nan), ("scale_1", np.inf), ("opacity", np.nan)]
    extremes = [("opacity", np.inf), ("opacity", -np.inf), ("scale_2", -np.inf)]
    for row, (name, value) in enumerate(faults + extremes, start=1):
        columns[name][row] = value
    for index in range(4):
        columns[f"rot_{index}"][0] = 0
    splat = read(tmp_path, ply_bytes({"vertex": columns}, encoding))
    assert splat.dropped == 5
    assert_array_equal(splat.gaussians.means, cloud.means[splat.kept].astype("f4"))
    assert splat.gaussians.opacities[:2].tolist() == [1, 0]
    assert 0 < splat.gaussians.scales[2, 2] < 1e-9
    assert "dropped 5 of 12" in caplog.text


def test_discs_and_linear_opacity(tmp_path):
    columns = ply_columns(random_cloud(40))
    del columns["scale_2"]
    columns["opacity_linear"] = np.linspace(0, 1.5, 40, dtype="f4")
    gaussians = read(tmp_path, ply_bytes({"vertex": columns})).gaussians
    assert (gaussians.scales[:, 2] < 1e-5).all()
    assert_allclose(gaussians.opacities, np.linspace(0, 1.5, 40).clip(0, 1), atol=1e-6)


def test_large_gaussians_are_not_taken_for_activated_ones(tmp_path):
    cloud = random_cloud()
    cloud.log_scales += np.log(1000)
    assert_matches(read(tmp_path, ply_bytes({"vertex": ply_columns(cloud)})).gaussians, cloud)


def test_compressed_ply_without_colour_bounds(tmp_path):
    cloud = random_cloud()
    splat = read(tmp_path, compressed_ply_bytes(cloud, colour_bounds=False))
    assert_matches(splat.gaussians, cloud, 0.02)


@pytest.mark.parametrize("name", ["ply", "compressed-ply", "spz 4"])
def test_degree_four_is_cut_to_three(tmp_path, name, caplog):
    caplog.set_level(logging.INFO)
    cloud = random_cloud(degree=4)
    gaussians = read_splat(FORMATS[name](tmp_path, cloud)).gaussians
    assert gaussians.sh_degree == 3
    assert_matches(gaussians, cloud, 0.02)
    assert "degree 4" in caplog.text


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("postshot.anti_aliasing=1", True),
        ("postshot.anti_aliasing=0", False),
        ("SplatRenderMode: mip", True),
        ("SplatRenderMode: default", False),
    ],
)
def test_ply_comments_ask_for_antialiasing(tmp_path, comment, expected):
    data = ply_bytes({"vertex": ply_columns(random_cloud(3))}, comments=[comment])
    assert read(tmp_path, data).gaussians.antialiased is expected


def test_spz_and_sog_ask_for_antialiasing(tmp_path):
    assert read(tmp_path, spz_bytes(random_cloud(), 3, flags=1)).gaussians.antialiased
    meta = write_sog(tmp_path / "sog", random_cloud()) / "meta.json"
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"model": "antialiased"}))
    assert read_splat(meta).gaussians.antialiased


def test_the_finest_whole_level_of_detail_is_read(tmp_path):
    fine, first, second = random_cloud(90, seed=1), random_cloud(30, 1, 2), random_cloud(20, 0, 3)
    for name, cloud in (("0_0", fine), ("1_0", first), ("1_1", second)):
        write_sog(tmp_path / name, cloud)

    def run(file, offset, count):
        return {"file": file, "offset": offset, "count": count}

    leaves = [
        {"lods": {"0": run(1, 0, 50), "1": run(2, 5, 25)}},
        {"children": [{"lods": {"0": run(1, 50, 40)}}, {"lods": {"1": run(0, 0, 20)}}]},
    ]
    names = ["1_1/meta.json", "0_0/meta.json", "1_0/meta.json"]
    index = {"lodLevels": 2, "environment": None, "filenames": names, "tree": {"children": leaves}}
    (tmp_path / "lod-meta.json").write_text(json.dumps(index))
    assert_matches(read_splat(tmp_path).gaussians, fine, 0.02)

    (tmp_path / "0_0/quats.webp").unlink()
    second.sh = np.pad(second.sh, ((0, 0), (0, 3), (0, 0)))
    parts = zip(vars(first).values(), vars(second).values(), strict=True)
    coarse = Cloud(*(np.concatenate([a[5:], b]) for a, b in parts))
    assert_matches(read_splat(tmp_path).gaussians, coarse, 0.02)

    shutil.rmtree(tmp_path / "1_1")
    with pytest.raises(SceneBenchError, match=r"no level of detail.*1_1"):
        read_splat(tmp_path)


def test_folders(tmp_path):
    def save(name, count):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(ply_bytes({"vertex": ply_columns(random_cloud(count))}))

    with pytest.raises(SceneBenchError, match="no scene in this folder"):
        read_splat(tmp_path)
    write_sog(tmp_path / "unzipped", random_cloud(5))
    assert len(read_splat(tmp_path).gaussians) == 5
    (tmp_path / "input.ply").write_bytes(
        ply_bytes({"vertex": {a: np.ones(4, "f4") for a in "xyz"}})
    )
    (tmp_path / "._a.ply").write_bytes(b"a resource fork")
    save("a.PLY", 1)
    assert len(read_splat(tmp_path).gaussians) == 1
    save("b.ply", 2)
    with pytest.raises(SceneBenchError, match=r"2 splats here \(a.PLY, b.ply\)"):
        read_splat(tmp_path)
    save("point_cloud/iteration_7000/point_cloud.ply", 7)
    save("point_cloud/iteration_30000/point_cloud.ply", 30)
    assert len(read_splat(tmp_path).gaussians) == 30


def test_written_ply_is_the_standard_one(tmp_path):
    gsply = pytest.importorskip("gsply")
    cloud = random_cloud(degree=3)
    source = ply_bytes({"vertex": ply_columns(cloud)}, comments=["postshot.anti_aliasing=1"])
    gaussians = read(tmp_path, source).gaussians
    write_ply(tmp_path / "out.ply", gaussians)
    theirs = gsply.plyread(tmp_path / "out.ply")
    assert_allclose(theirs.shN, cloud.sh[:, 1:], atol=1e-6)
    assert_allclose(theirs.scales, cloud.log_scales, atol=1e-5)
    assert_allclose(1 / (1 + np.exp(-theirs.opacities)), cloud.alphas, atol=1e-6)
    again = read_splat(tmp_path / "out.ply").gaussians
    assert_matches(again, cloud)
    assert again.antialiased


@pytest.mark.parametrize("name", ["ply", "compressed-ply", "splat", "spz 4"])
def test_peak_memory_stays_near_the_result(tmp_path, name):
    path = FORMATS[name](tmp_path, random_cloud(300_000))
    tracemalloc.start()
    read_splat(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.8 * 300_000 * 14 * 4


def test_reading_a_splat_imports_nothing_heavy(tmp_path):
    program = (
        "import sys, pathlib; from scenebench.io import cameras, scenes;"
        "scenes.read_scene(pathlib.Path(sys.argv[1]));"
        "print(*{'scipy', 'trimesh', 'cv2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, write_sog(tmp_path, random_cloud())]
    assert subprocess.check_output(command, text=True).strip() == ""


# Row 0 as published with the samples: centre, log scale, quaternion, f_dc and opacity.
FLAT = (
    "-12.8844 -19.9369 -0.8127 -0.1962 -0.1962 -1.0590 "
    ".7130 .0915 .0804 -.6905 1.6394 1.8041 2.0033 .9961"
)
KNOWN = {
    "flat": (746_973, FLAT),
    "flat/3_0": (533_784, FLAT),
    "biker/biker.compressed.ply": (
        152_746,
        "-.1045 -2.3879 -.3608 -6.0689 -4.2065 -7.0507 "
        ".4610 -.0629 .8849 .0228 .5479 .5223 .5682 .0706",
    ),
    "biker/biker.spz": (
        152_746,
        "-.1045 2.3879 .3608 -6.0625 -4.1875 -7.0625 "
        "-.4608 .0623 .8850 .0221 .5359 .5098 .5621 .0706",
    ),
    "playcanvas-logo": (
        307_128,
        "-1.1953 -2.5508 -.4684 -11.2455 -5.2074 -9.3298 "
        ".2745 -.2135 .7236 -.5962 .9152 .0409 -.2966 .7638",
    ),
    "godot-demo/demo.sog": (
        271_123,
        "-1.2034 .8947 1.6883 -6.6379 -1.5627 -1.6390 "
        ".8699 -.3355 .1802 -.3133 .5491 .6186 .3684 .0118",
    ),
    "train/test-splat.3-points-from-train.spz": (
        3,
        "2.0078 -.0811 -1.3286 -3.8750 -5.6875 -4.7500 "
        ".9770 -.1882 .0996 .0138 1.1111 .7712 .0654 .7020",
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_real_files_have_their_known_values(samples, name):
    count, row = KNOWN[name]
    g = read_splat(samples / "splats" / name).gaussians
    found = np.r_[g.means[0], np.log(g.scales[0]), g.quats[0], g.sh[0, 0], g.opacities[0]]
    assert len(g) == count
    assert_allclose(found, np.array(row.split(), float), atol=2e-4)


def test_the_larger_flat_has_only_level_one(samples):
    assert len(read_splat(samples / "splats/flat-3m").gaussians) == 2_994_006


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("train/train-1000.ply", "plyread"),
        ("biker/biker.compressed.ply", "plyread"),
        ("biker/biker.spz", "read_spz"),
        ("train/test-splat.3-points-from-train.spz", "read_spz"),
        ("playcanvas-logo", "sogread"),
    ],
)
def test_real_files_agree_with_gsply(samples, name, reader):
    theirs = getattr(pytest.importorskip("gsply"), reader)(samples / "splats" / name)
    ours = read_splat(samples / "splats" / name).gaussians
    higher = [] if theirs.shN is None else [theirs.shN.reshape(len(ours), -1, 3)]
    sh = np.concatenate([theirs.sh0[:, None], *higher], axis=1)
    quats = theirs.quats / np.linalg.norm(theirs.quats, axis=1, keepdims=True)
    alphas = 1 / (1 + np.exp(-theirs.opacities))
    assert ours.sh.shape == sh.shape
    assert_matches(ours, Cloud(theirs.means, quats, theirs.scales, alphas, sh), 1e-3)


def test_real_twins_render_alike(samples):
    ply, spz = (
        read_splat(samples / f"splats/biker/biker.{end}") for end in ("compressed.ply", "spz")
    )
    # The files differ by a half turn about x, which turns this view upside down.
    turned = picture(spz.gaussians, (3, 1.2, 0), (-1, 0, 0))[::-1, ::-1]
    assert psnr(picture(ply.gaussians, (3, -1.2, 0), (-1, 0, 0)), turned) > 45
