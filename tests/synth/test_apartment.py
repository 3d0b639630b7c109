"""The splat and the mesh of a generated apartment."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import trimesh

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Similarity, look_along, rotations_from_quats
from scenebench.core.scene import NO_INSTANCE, Placement, Scene
from scenebench.renderers.backends import open_renderer
from scenebench.spatial.occupancy import free_space_of
from scenebench.synth.apartment import generate_apartment
from scenebench.tours.maps import PAPER, _floor_plan
from scenebench.trajectories.layout import lay_out

DIGEST = "from tests.synth.test_apartment import *; print(digest(generate_apartment(1, 2)))"


@pytest.fixture(scope="module")
def apartment():
    return generate_apartment(seed=1, rooms=2)


def digest(apartment):
    scene, splat = apartment.scene, apartment.scene.gaussians
    arrays = (splat.means, splat.quats, splat.scales, splat.sh, scene.instances)
    words = repr([(node.id, node.parent, node.description) for node in scene.nodes])
    return hashlib.sha256(b"".join(a.tobytes() for a in arrays) + words.encode()).hexdigest()


def objects_with_rows(scene):
    for index, node in enumerate(scene.nodes):
        if node.level == "object":
            yield node, np.flatnonzero(scene.instances == index)


@pytest.mark.parametrize("rooms", [0, -1, 13])
def test_an_impossible_number_of_rooms_is_refused(rooms):
    with pytest.raises(SceneBenchError, match="1 to 12"):
        generate_apartment(0, rooms)


def test_a_seed_gives_the_same_bytes_in_another_process_with_other_threads(apartment, request):
    settings = {"OMP_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "3", "PYTHONHASHSEED": "7"}
    command, root = [sys.executable, "-c", DIGEST], request.config.rootpath
    printed = subprocess.check_output(command, env=os.environ | settings, cwd=root, text=True)
    assert printed.strip() == digest(apartment)


def test_gaussians_are_finite_single_precision_and_in_gamut(apartment):
    splat = apartment.scene.gaussians
    for values in (splat.means, splat.quats, splat.scales, splat.opacities, splat.sh):
        assert values.dtype == np.float32
        assert np.isfinite(values).all()
    np.testing.assert_allclose(np.linalg.norm(splat.quats, axis=1), 1, atol=1e-5)
    assert np.abs(SH_C0 * splat.sh).max() <= 0.5001


def test_boxes_fit_the_mesh_exactly_and_hold_their_gaussians(apartment):
    scene, mesh = apartment.scene, apartment.mesh()
    for node, rows in objects_with_rows(scene):
        vertices = mesh.vertices[mesh.faces[mesh.instances == scene.nodes.index(node)]]
        local = (vertices.reshape(-1, 3) - node.box.center) @ node.box.rotation
        np.testing.assert_allclose(local.max(axis=0), node.box.size / 2, atol=1e-3)
        np.testing.assert_allclose(local.min(axis=0), -node.box.size / 2, atol=1e-3)
        assert len(rows) > 50
        assert node.box.distance_to(scene.gaussians.means[rows]).max() < 1e-4


def test_gaussians_lie_flat_on_the_triangles_of_their_own_object(apartment):
    scene, mesh = apartment.scene, apartment.mesh()
    flatness = []
    for row in np.random.default_rng(0).choice(apartment.real_rows.stop, 200):
        triangles = mesh.vertices[mesh.faces[mesh.instances == scene.instances[row]]]
        points = np.tile(scene.gaussians.means[row], (len(triangles), 1))
        gaps = np.linalg.norm(trimesh.triangles.closest_point(triangles, points) - points, axis=1)
        assert gaps.min() < 0.003
        normal = trimesh.triangles.normals(triangles[[gaps.argmin()]])[0][0]
        flatness.append(abs(rotations_from_quats(scene.gaussians.quats[[row]])[0, :, 2] @ normal))
    assert np.quantile(flatness, 0.03) > 0.98


def test_rooms_are_closed_and_opaque_in_every_direction(apartment):
    forwards = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0.01, 0, 1), (0.01, 0, -1)]
    eyes = [
        apartment.doors[0].center + side * apartment.doors[0].rotation[:, 1] for side in (-0.7, 0.7)
    ]
    poses = look_along(np.repeat(eyes, 6, axis=0), forwards * 2)
    renderer = open_renderer(apartment.scene.gaussians)
    frames = renderer.render(Cameras.from_fov(poses, 320, 320, 92), depth=True)
    alpha = np.array([frame.alpha for frame in frames])
    assert alpha.min() > 0.6
    assert np.mean(alpha > 0.95) > 0.995


def test_faces_look_at_a_camera_on_their_normal_and_text_has_its_stated_height(apartment):
    scene, measured = apartment.scene, 0
    for node, rows in objects_with_rows(scene):
        if not (face := node.extra.get("face")) or abs(face["normal"][2]) > 0.9:
            continue
        eye = np.add(face["center"], np.multiply(face["normal"], face["size"][0]))
        height = round(200 * face["size"][1] / face["size"][0])
        pose, fov = look_along([eye], [np.negative(face["normal"])]), np.degrees(2 * np.arctan(0.5))
        [frame] = open_renderer(scene.gaussians[rows]).render(
            Cameras.from_fov(pose, 200, height, fov)
        )
        grey = frame.rgb[height // 12 : -height // 12, 12:-12].mean(axis=2)
        assert np.ptp(grey) > 50, node.description
        if "depicts" not in node.attributes and " " not in node.attributes["text"]:
            inked_rows = np.sum(np.ptp(grey, axis=1) > np.ptp(grey) / 2)
            assert inked_rows / 200 * face["size"][0] == pytest.approx(
                face["letter_height"], rel=0.25
            )
            measured += 1
    assert measured


def test_stated_colours_cover_much_of_their_objects(apartment):
    hues = {"red": 0, "orange": 25, "yellow": 47, "green": 125, "blue": 215, "purple": 270}
    scene, checked = apartment.scene, 0
    for node, rows in objects_with_rows(scene):
        if node.attributes.get("color") in hues and node.attributes.get("pattern") == "plain":
            splat = scene.gaussians[rows]
            areas = splat.scales[:, 0] * splat.scales[:, 1]
            red, green, blue = splat.sh[:, 0].T
            hue = np.degrees(np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue))
            matches = np.abs((hue - hues[node.attributes["color"]] + 180) % 360 - 180) < 35
            assert np.average(matches, weights=areas) > 0.4, node.description
            checked += 1
    assert checked > 5


def test_only_objects_and_the_bare_rooms_own_gaussians(apartment):
    scene = apartment.scene
    owners = set(np.unique(scene.instances)) - {NO_INSTANCE}
    assert owners == {index for index, node in enumerate(scene.nodes) if node.level == "object"}
    assert scene.gaussians.means[scene.instances == NO_INSTANCE, 2].min() == 0


def test_a_mirror_shows_what_a_camera_behind_it_would_see_and_no_tour_goes_there(apartment):
    scene = apartment.scene
    box = next(node.box for node in scene.nodes if node.label == "mirror")
    real, outwards = scene.gaussians[apartment.real_rows], box.rotation[:, 1]
    glass = box.center + outwards * box.size[1] / 2
    before = open_renderer(real[(real.means - glass) @ outwards < -0.04])
    for offset in ((0.2, -1.5, -0.3), (-0.6, -0.9, -0.1)):
        towards = -box.rotation @ offset
        turned = towards - 2 * (towards @ outwards) * outwards
        cameras = (
            Cameras.from_fov(look_along([glass - v], [v]), 48, 48, 11) for v in (towards, turned)
        )
        [seen], [expected] = (
            r.render(c)
            for r, c in zip((open_renderer(scene.gaussians), before), cameras, strict=True)
        )
        assert (
            np.abs(seen.rgb - expected.rgb[:, ::-1].astype(float)).mean() < 8 < expected.rgb.std()
        )
    placed = Scene(
        scene, Placement(Similarity(), "dataset", "dataset", ceiling_m=apartment.levels[0][1])
    )
    layout = lay_out(free_space_of(placed))
    assert not layout.unreachable
    assert not layout.room_at(
        scene.gaussians.means[apartment.real_rows.stop :: 50] + 0.5 * outwards
    ).any()
    plan = _floor_plan(layout, "mid", 0)
    rows, columns = np.nonzero((np.asarray(plan.image) != PAPER).any(axis=2))
    drawn = plan.top_left + np.c_[columns + 0.5, -0.5 - rows] * plan.pixel_m
    assert abs(((drawn - glass[:2]) @ outwards[:2]).max()) < 0.25
