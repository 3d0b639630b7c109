"""Storeys, mirrors, open ground and views, on places built to known measurements."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Similarity, look_along
from scenebench.core.scene import StoredScene
from scenebench.io.scenes import placed
from scenebench.io.settings import SceneOptions
from scenebench.renderers.backends import open_renderer
from scenebench.spatial.occupancy import free_space_of
from scenebench.spatial.placement import place
from scenebench.tours.stills import STRUCTURE, UNLABELLED, gaussian_ids
from scenebench.trajectories.layout import lay_out
from tests.homes import Home, blobs, joined, two_rooms
from tests.mirrors import mirror_case
from tests.spatial.simple_splats import bare_room, degrees_between, moved
from tests.trajectories.test_planning import plan

UPSTAIRS_M = 2.8


def bare(gaussians, **stored):
    return placed(StoredScene("a", Path("a.ply"), "ply", gaussians, **stored), SceneOptions())


def cameras_at(eyes):
    turns = np.arange(len(eyes))
    ahead = np.column_stack([np.cos(turns), np.sin(turns), np.full(len(eyes), -0.3)])
    return Cameras.from_fov(look_along(np.array(eyes, float), ahead), 32, 24, 70)


def house(stairs):
    home = Home(ceiling=5.4).shell(7, 4)
    for x0, y0, x1, y1 in [(0, 1.1, 7, 4), (5.5, 0, 7, 1.1)] if stairs else [(0, 0, 7, 4)]:
        home.add((x0, y0, 2.6), (x1, y1, UPSTAIRS_M))
    for step in range(15 if stairs else 0):
        home.add(
            (1.3 + 0.28 * step, 0, 0.175 * step), (1.58 + 0.28 * step, 1.1, 0.175 * (step + 1))
        )
    for floor in (0, UPSTAIRS_M):
        home.add((2, 3.2, floor), (4, 4, floor + 0.8))
    return home


@pytest.mark.parametrize("stairs", [True, False])
def test_both_storeys_are_toured_by_the_stairs_or_with_a_cut(stairs):
    home = house(stairs)
    scene = bare(home.gaussians(), up=(0, 0, 1))
    floors = [scene.placement.height_in_file(floor) for floor in scene.placement.storeys]
    assert floors == pytest.approx([0, UPSTAIRS_M], abs=0.03)
    tour = plan(scene, ["mid"]).tours["mid"]
    eyes = scene.file_to_world.inverse().apply(tour.trajectory.sampled(600)[0])
    assert home.distance(eyes).min() >= 0.2
    assert min(np.mean(abs(eyes[:, 2] - floor - 1.4) < 0.1) for floor in floors) > 0.15
    jumps = np.flatnonzero(np.linalg.norm(np.diff(eyes, axis=0), axis=1) > 0.5) + 1
    assert jumps.tolist() == tour.trajectory.cut_frames(600).tolist()
    assert len(jumps) == (0 if stairs else 1)


def test_a_roof_with_a_backdrop_around_it_is_no_storey():
    home = two_rooms()
    home.add((-9, -3, 0), (-9, 6, 7))
    home.add((15, -3, 0), (15, 6, 7))
    home.add((-3, 9, 0), (9, 9, 7))
    assert bare(home.gaussians(0.15), up=(0, 0, 1)).placement.storeys == (0,)


def test_the_room_in_a_wardrobe_mirror_is_no_space():
    case = mirror_case(0, "wardrobe", rooms=2, seen_only=False)
    scene = placed(case.scene, SceneOptions())
    layout = lay_out(free_space_of(scene))
    assert len(layout.space.storeys[0].mirrors) == 1
    points = scene.file_to_world.apply(scene.gaussians.means[::20])
    reflected = case.reflected[::20]
    rooms = layout.space.points_over(np.argwhere(layout.rooms[0]), 1.0)
    assert not case.behind_glass(scene.file_to_world.inverse().apply(rooms)).any()
    assert layout.is_reflection(points)[reflected].mean() > 0.8
    assert not layout.is_reflection(points)[~reflected].any()
    assert layout.room_at(scene.file_to_world.apply(case.doorways)).all()


def ground_z(xy):
    return 0.03 * xy[..., 0] + 0.25 * np.sin(xy[..., 0] / 3)


def park():
    """A sharp strip 16 m by 5 m on rolling ground, in coarse margins, among coarse trees."""
    random = np.random.default_rng(0)
    sharp = random.uniform((-8, -2.5), (8, 2.5), (40_000, 2))
    coarse = random.uniform((-14, -9), (14, 9), (3000, 2))
    turns = random.uniform(0, 2 * np.pi, 40).repeat(250)
    trees = np.column_stack([11 * np.cos(turns), 6 * np.sin(turns), np.full(len(turns), 3)])
    trees += random.normal(0, (0.5, 0.5, 1), trees.shape)
    return joined(
        blobs(np.column_stack([sharp, ground_z(sharp)]), (0.035, 0.035, 0.004)),
        blobs(np.column_stack([coarse, ground_z(coarse)]), (0.3, 0.3, 0.03)),
        blobs(trees, 0.12),
    )


def test_open_ground_is_walked_at_eye_level_where_it_is_sharp():
    scene = bare(park())
    assert scene.placement.outdoors and scene.placement.metres_per_unit == 1
    trajectory = plan(scene, ["mid"]).tours["mid"].trajectory
    eyes = scene.file_to_world.inverse().apply(trajectory.eyes)
    assert (abs(eyes[:, :2]) < (7.5, 2)).all() and np.ptp(eyes[:, 0]) > 5
    assert eyes[:, 2] - ground_z(eyes) == pytest.approx(1.4, abs=0.1)


def test_training_cameras_give_open_ground_its_up_and_scale():
    turn, xy = Rotation.from_euler("xy", [100, 30], degrees=True), np.linspace((-7, 0), (7, 0), 30)
    cameras = cameras_at(np.column_stack([xy, ground_z(xy) + 1.5]))
    cameras = cameras.transformed(Similarity(turn.as_matrix(), scale=0.2))
    placement = place(moved(park(), turn, 0.2, (0, 0, 0)), cameras=cameras)
    assert placement.outdoors and placement.metres_per_unit == pytest.approx(5, rel=0.1)
    assert degrees_between(placement.up, turn.apply((0, 0, 1))) < 0.1


def test_training_cameras_settle_which_way_up_a_bare_room_is():
    cameras = cameras_at([(2, 2, 1.5)] * 8)
    placement = place(bare_room(), usual_up=(0, 0, -1), cameras=cameras)
    assert placement.up[2] > 0.99 and "--up" not in " ".join(placement.warnings)


def test_a_tour_stays_near_the_training_cameras():
    cameras = cameras_at([(1, 1.5, 1.5), (2, 1.5, 1.5)])
    scene = Home().shell(12, 3).scene(training_cameras=cameras)
    assert plan(scene, ["mid"]).tours["mid"].trajectory.eyes[:, 0].max() < 5


@pytest.mark.parametrize("side", [0, 1])
def test_the_camera_faces_the_one_wall_that_has_something_on_it(side):
    home = Home().shell(4, 4)
    gaussians = home.gaussians()
    is_mural = abs(gaussians.means[:, 1] - 4 * side) < 0.01
    greys = np.random.default_rng(0).uniform(-1.5, 1.5, len(gaussians)) * is_mural
    painted = replace(gaussians, sh=np.repeat(greys[:, None, None], 3, axis=2).astype("f4"))
    yaw = plan(home.scene(painted), ["mid"]).tours["mid"].trajectory.yaw
    assert (2 * side - 1) * np.sin(yaw).mean() > 0.2


def test_an_id_image_tells_walls_from_unlabelled_things():
    scene = two_rooms().scene()
    eyes, targets = np.array([(1, 1, 1.5)] * 3), np.array([(1, 2.2, 0.5), (0, 1, 1.5), (2, 1, 0)])
    cameras = Cameras.from_fov(look_along(eyes, targets - eyes), 9, 9, 20)
    frames = open_renderer(scene.gaussians, instances=gaussian_ids(scene)).render(cameras, ids=True)
    assert [frame.ids[4, 4] for frame in frames] == [UNLABELLED, STRUCTURE, STRUCTURE]
