from dataclasses import replace

import numpy as np
import pytest

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.renderers.backends import open_renderer
from scenebench.tours.plan import plan_tours
from scenebench.trajectories.curve import upright_poses
from tests.homes import Home, joined
from tests.trajectories.test_planning import SETTINGS, assert_safe_and_smooth

CUBES = {
    "low in a corner": ((0.15, 0.15, 0.7), 0.03),
    "where the ceiling alone would show with it": ((5.85, 3.85, 2.45), 0.04),
    "at the far end of a nook": ((5.85, 0.8, 0.9), 0.04),
    "sealed in a cupboard": ((0.3, 3.7, 0.5), 0.1),
}


@pytest.fixture(scope="module")
def home():
    home = Home().shell(6, 4)
    home.wall((4.2, 0.9), (6, 0.9))
    home.add((0, 3.4, 0), (0.6, 4, 1))
    return home


@pytest.fixture(scope="module")
def scene(home):
    parts, nodes = [home.gaussians()], []
    for name, (centre, side) in CUBES.items():
        cube = Home()
        cube.add(np.subtract(centre, side / 2), np.add(centre, side / 2))
        parts.append(cube.gaussians(spacing=0.01))
        nodes.append(Node(name, "object", "cube", box=Box(np.array(centre), np.full(3, side))))
    instances = np.repeat(np.arange(-1, len(nodes)), [len(part) for part in parts]).astype("i4")
    return home.scene(joined(*parts), nodes=tuple(nodes), instances=instances)


def mid_tour_and_largest_sizes(scene, planned_scene):
    renderer = open_renderer(scene.gaussians, backend="cpu", instances=scene.stored.instances)
    tour = plan_tours(planned_scene, ["mid"], SETTINGS).tours["mid"]
    cameras = Cameras.from_fov(upright_poses(*tour.trajectory.sampled(120)), 320, 240, 80)
    counts = [
        np.bincount(frame.ids.ravel() + 1, minlength=5)[1:]
        for frame in renderer.render(cameras, ids=True)
    ]
    return tour, 4 * np.max(counts, axis=0)


def test_a_tour_is_led_to_objects_that_it_would_miss(home, scene):
    unlabelled = replace(scene, stored=replace(scene.stored, nodes=(), instances=None))
    plain, before = mid_tour_and_largest_sizes(scene, unlabelled)
    seeking, after = mid_tour_and_largest_sizes(scene, scene)
    assert (before < 200).all()
    assert (after >= 200).tolist() == [True, False, True, False]
    assert np.degrees(seeking.trajectory.pitch.max()) < 20.01
    assert_safe_and_smooth(seeking, home)
    assert seeking.trajectory.length_m < plain.trajectory.length_m + 10
