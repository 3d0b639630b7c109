import logging

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import look_along
from scenebench.io.scenes import read_scene
from scenebench.renderers.backends import open_renderer
from tests.io.dataset_folders import mesh_ply_bytes

# A wall at y = 1, from -1 to 1 in x and z, that gets redder to the right and greener upwards.
CORNERS = np.array([[-1.0, 1, -1], [1, 1, -1], [1, 1, 1], [-1, 1, 1]])
FACES = np.array([[0, 1, 2], [0, 2, 3]])


def colours_at(points):
    return np.c_[(points[:, [0, 2]] + 1) * 127.5, np.full(len(points), 200)].astype("u1")


def grid(count):
    x, z = np.meshgrid(*[np.linspace(-1, 1, count)] * 2)
    first = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    faces = first + np.array([0, 1, count + 1, count])[FACES]
    return np.c_[x.ravel(), np.ones(count**2), z.ravel()], faces.reshape(-1, 3)


def fan():
    """Needles that meet in the middle."""
    rim = np.concatenate(
        [np.linspace(a, b, 200) for a, b in zip(CORNERS, np.roll(CORNERS, -1, 0), strict=True)]
    )
    return np.r_[rim, [[0, 1, 0]]], np.c_[np.arange(799), np.arange(1, 800), np.full(799, 800)]


@pytest.fixture(autouse=True)
def few_gaussians(monkeypatch):
    monkeypatch.setattr("scenebench.io.meshes._BUDGET", 20_000)


def assert_shows_the_wall(scene):
    """The view takes in 0.8 of the wall's width, so each pixel's colour has a closed form."""
    cameras = Cameras.from_fov(
        look_along([0, -0.25, 0], [0, 1, 0]), 400, 400, 2 * np.degrees(np.arctan(0.64))
    )
    (frame,) = open_renderer(scene.gaussians, backend="cpu").render(cameras, depth=True)
    ramp = 127.5 + 127.5 * np.linspace(-0.8, 0.8, 400)
    assert frame.alpha.min() > 0.97
    assert_allclose(frame.depth, 1.25, atol=0.01)
    assert_allclose(frame.rgb, np.dstack(np.broadcast_arrays(ramp, ramp[::-1, None], 200)), atol=9)


@pytest.mark.parametrize(
    "shape",
    [(CORNERS, FACES), grid(150), fan(), (grid(150)[0], None)],
    ids=["coarse", "fine", "fan", "points"],
)
def test_a_surface_has_its_colours_and_no_holes(tmp_path, shape, caplog):
    caplog.set_level(logging.INFO)
    vertices, faces = shape
    (tmp_path / "wall.ply").write_bytes(mesh_ply_bytes(vertices, faces, colours_at(vertices)))
    scene = read_scene(tmp_path / "wall.ply")
    assert scene.format == ("point-cloud" if faces is None else "mesh")
    assert "not a splat" in caplog.text
    assert abs(scene.gaussians.means).max() < 1.0001
    assert len(scene.gaussians) < 60_000
    assert_shows_the_wall(scene)


@pytest.mark.parametrize("name", ["wall.glb", "wall.obj"])
def test_textures_and_node_transforms(tmp_path, name):
    texture = Image.fromarray(colours_at(grid(256)[0]).reshape(256, 256, 3)[::-1])
    material = trimesh.visual.material.SimpleMaterial(texture, diffuse=[255] * 4)
    visual = trimesh.visual.TextureVisuals((CORNERS[:, [0, 2]] + 1) / 2, material)
    scene = trimesh.Scene()
    mesh = trimesh.Trimesh(CORNERS - 5, FACES, visual=visual)
    scene.add_geometry(mesh, transform=trimesh.transformations.translation_matrix([5, 5, 5]))
    scene.export(tmp_path / name)
    assert_shows_the_wall(read_scene(tmp_path / name))


def test_faces_without_area_or_place_are_skipped(tmp_path):
    vertices = np.r_[CORNERS, [[np.nan, 0, 0]]]
    faces = np.r_[FACES, [[0, 0, 1], [1, 1, 1], [0, 1, 4]]]
    data = mesh_ply_bytes(vertices, faces, colours_at(np.nan_to_num(vertices)), encoding="ascii")
    (tmp_path / "wall.ply").write_bytes(data)
    assert_shows_the_wall(read_scene(tmp_path / "wall.ply"))


COLOURED = mesh_ply_bytes(CORNERS, FACES, colours_at(CORNERS))


@pytest.mark.parametrize(
    ("cause", "name", "data"),
    [
        ("not a Gaussian splat", "a.ply", mesh_ply_bytes(CORNERS, FACES)),
        ("not a Gaussian splat", "a.ply", mesh_ply_bytes(CORNERS)),
        ("not a Gaussian splat", "a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"),
        ("truncated", "a.ply", COLOURED[:-5]),
        ("truncated", "a.ply", COLOURED.replace(b"face 2", b"face 70000000")),
        (
            "truncated",
            "a.ply",
            mesh_ply_bytes(*grid(9), colours_at(grid(9)[0]), encoding="ascii")[:-200],
        ),
        (
            "not a Gaussian splat",
            "a.ply",
            mesh_ply_bytes(CORNERS, FACES, np.full((4, 3), 192, "u1")),
        ),
        ("truncated", "a.glb", b"glTF\2\0\0\0"),
        (
            "missing vertex",
            "a.ply",
            mesh_ply_bytes(CORNERS, FACES - 1, colours_at(CORNERS)),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_names_the_cause(tmp_path, cause, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SceneBenchError, match=f"{name}.*{cause}"):
        read_scene(tmp_path / name)


def test_real_meshes_without_colours_are_refused(samples):
    for path in (samples / "splats/mesh").iterdir():
        with pytest.raises(SceneBenchError, match="not a Gaussian splat"):
            read_scene(path)
