"""On files that GaussianSplats3D and splat-transform wrote: see make_samples.py."""

import base64
import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from scenebench.core.errors import SceneBenchError
from scenebench.io.splats.reading import read_splat
from scenebench.renderers.reference import colours
from tests.io.encoders import C0, spz_bytes
from tests.io.make_samples import CLOUD, SAMPLES

KHR = "KHR_gaussian_splatting"
HALF_TURN = np.diag([-1.0, -1, 1])  # splat-transform turns a PLY to glTF's +Y up
GLB = (SAMPLES / "a.glb").read_bytes()
JSON_END = 20 + int.from_bytes(GLB[12:16], "little")


def covariances(quats, scales):
    axes = Rotation.from_quat(np.roll(quats, -1, axis=1)).as_matrix() * scales[:, None]
    return axes @ axes.mT


def assert_is_cloud(gaussians, linear, shift=0.0, tolerance=1e-5, terms=16):
    """The generated Gaussians under an affine map, as they would look from any side."""
    means = CLOUD.means @ linear.T + shift
    found = gaussians[np.linalg.norm(means[:, None] - gaussians.means, axis=2).argmin(axis=1)]
    assert (len(gaussians), gaussians.sh.shape[1]) == (len(CLOUD), terms)
    assert_allclose(found.means, means, atol=tolerance)
    assert_allclose(found.opacities, CLOUD.alphas, atol=tolerance)
    shapes = linear @ covariances(CLOUD.quats, np.exp(CLOUD.log_scales)) @ linear.T
    assert_allclose(covariances(found.quats, found.scales), shapes, atol=tolerance / 5)
    left, _, right = np.linalg.svd(linear)
    views = np.random.default_rng(1).normal(size=(len(CLOUD), 3))
    expected = colours(CLOUD.sh[:, :terms], views)
    assert_allclose(colours(found.sh, views @ (left @ right).T), expected, atol=2 * tolerance)


@pytest.mark.parametrize("level", [0, 1, 2])
def test_ksplat_at_each_compression_level(level):
    splat = read_splat(SAMPLES / f"level-{level}.ksplat")
    assert (splat.format, splat.usual_up) == ("ksplat", (0, -1, 0))
    assert_is_cloud(splat.gaussians, np.eye(3), tolerance=0.004, terms=9)


@pytest.mark.parametrize(
    ("cause", "offset", "value"),
    [
        ("version 7.0", 0, 7),
        ("declares 25 Gaussians", 12, 25),
        ("limit of 80,000,000", 12, 80_000_001),
        ("limit of 10,000 sections", 4, 10_001),
        ("truncated", 4, 100),
        ("buckets do not add up", 4096 + 8, 2),
        ("degree 9", 4096 + 40, 9),
    ],
)
def test_faulty_ksplat(tmp_path, cause, offset, value):
    data = bytearray((SAMPLES / "level-1.ksplat").read_bytes())
    struct.pack_into("<I", data, offset, value)
    (tmp_path / "a.ksplat").write_bytes(data)
    with pytest.raises(SceneBenchError, match=cause):
        read_splat(tmp_path / "a.ksplat")


class Gltf:
    """The sample as a .gltf with its buffer beside it, to be edited."""

    def __init__(self, folder):
        self.folder, self.data = folder, GLB[JSON_END + 8 :]
        self.root = json.loads(GLB[20:JSON_END])
        self.root["buffers"][0]["uri"] = "the%20data.bin"
        self.primitive = self.root["meshes"][0]["primitives"][0]

    def view(self, data, **fields):
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.root["bufferViews"].append(view | fields)
        self.data += data
        return len(self.root["bufferViews"]) - 1

    def accessor(self, values, **fields):
        """With padding between the rows."""
        padded = np.c_[values, values]
        kind = {"f4": 5126, "u1": 5121, "i2": 5122}[values.dtype.str[1:]]
        view = self.view(padded.tobytes(), byteStride=padded[0].nbytes)
        shape = {"count": len(values), "type": f"VEC{values.shape[1]}".replace("VEC1", "SCALAR")}
        self.root["accessors"].append({"bufferView": view, "componentType": kind} | shape | fields)
        return len(self.root["accessors"]) - 1

    def write(self):
        (self.folder / "the data.bin").write_bytes(self.data)
        (self.folder / "a.gltf").write_text(json.dumps(self.root))
        return self.folder / "a.gltf"

    def read(self):
        return read_splat(self.write()).gaussians


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path)


def test_glb_and_both_forms_of_gltf(gltf):
    splat = read_splat(SAMPLES / "a.glb")
    assert (splat.format, splat.usual_up) == ("gltf", (0, 1, 0))
    assert_is_cloud(splat.gaussians, HALF_TURN)
    assert_is_cloud(gltf.read(), HALF_TURN)
    gltf.root["buffers"][0]["uri"] = "data:;base64," + base64.b64encode(gltf.data).decode()
    assert_is_cloud(gltf.read(), HALF_TURN)


@pytest.mark.parametrize("scale", [[2, 2, 2], [-1, 1, 1], [1, 2, 0.5]])
def test_nodes_move_shapes_and_view_dependent_colour(gltf, scale):
    turn, parent = Rotation.from_rotvec([0.3, 1, -2]), np.eye(4)
    parent[:3] = np.c_[Rotation.from_rotvec([1, 0, 0]).as_matrix(), [1, 2, 3]]
    child = {"rotation": turn.as_quat().tolist(), "scale": scale, "translation": [1, 0, 0]}
    gltf.root["nodes"] = [
        {"matrix": parent.T.ravel().tolist(), "children": [1]},
        child | {"mesh": 0},
    ]
    linear = parent[:3, :3] @ (turn.as_matrix() * scale) @ HALF_TURN
    assert_is_cloud(gltf.read(), linear, shift=[2, 2, 3])


def test_a_draft_with_quantised_values_logarithms_and_indices(gltf):
    rgba = np.rint(255 * np.c_[0.5 + C0 * CLOUD.sh[:, 0], CLOUD.alphas]).astype("u1")
    xyzw = (32767 * np.roll(CLOUD.quats, -1, axis=1)).astype("i2")
    gltf.primitive["attributes"] = {
        "POSITION": gltf.accessor(CLOUD.means.astype("f4")),
        "COLOR_0": gltf.accessor(rgba, normalized=True),
        "_ROTATION": gltf.accessor(xyzw, normalized=True),
        "_SCALE": gltf.accessor(CLOUD.log_scales.astype("f4")),
    }
    assert_is_cloud(gltf.read(), np.eye(3), tolerance=0.002, terms=1)
    gltf.primitive["indices"] = gltf.accessor(np.uint8([[5], [2]]))
    assert_allclose(gltf.read().means, CLOUD.means[[5, 2]], atol=1e-6)


def test_spz_inside_gltf(gltf):
    packed = {f"{KHR}_compression_spz_2": {"bufferView": gltf.view(spz_bytes(CLOUD, 2))}}
    gltf.primitive["extensions"][KHR]["extensions"] = packed
    assert_is_cloud(gltf.read(), np.eye(3), tolerance=0.01)


def test_linear_colour_becomes_srgb(gltf):
    grey = np.full((len(CLOUD), 3), (0.21404 - 0.5) / C0, "f4")
    gltf.primitive["attributes"][f"{KHR}:SH_DEGREE_0_COEF_0"] = gltf.accessor(grey)
    gltf.primitive["extensions"][KHR]["colorSpace"] = "lin_rec709_display"
    assert_allclose(gltf.read().sh[:, 0], 0, atol=1e-4)


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("lacks SCALE", lambda g: g.primitive["attributes"].pop(f"{KHR}:SCALE")),
        ("truncated", lambda g: g.root["accessors"][0].update(count=25)),
        ("number of rows", lambda g: g.root["accessors"][0].update(count=23)),
        ("limit of 80,000,000", lambda g: g.root["accessors"][0].update(count=80_000_001)),
        ("own ancestor", lambda g: g.root["nodes"][0].update(children=[0])),
        ("outside its folder", lambda g: g.root["buffers"][0].update(uri="../a.bin")),
        ("meshopt", lambda g: g.root["bufferViews"][0].update(extensions={"EXT_meshopt": {}})),
    ],
)
def test_faulty_gltf(gltf, cause, change):
    change(gltf)
    with pytest.raises(SceneBenchError, match=f"a.gltf.*{cause}"):
        gltf.read()
