"""Planned tours against the closed-form distances of homes made of slabs."""

from dataclasses import replace

import numpy as np
import pytest

from scenebench.core.geometry import Box, Similarity
from scenebench.core.scene import FloorMap, Node
from scenebench.tours.plan import plan_tours
from scenebench.trajectories.settings import PlanSettings
from tests.homes import Home, blobs, joined, random_home, two_rooms

HEIGHTS = ("floor", "mid", "flying")
SETTINGS = PlanSettings(fov_deg=80, aspect=4 / 3, seed=0, as_in_paper=False)


def plan(scene, heights=HEIGHTS, settings=SETTINGS):
    return plan_tours(scene, heights, settings)


def assert_safe_and_smooth(tour, home):
    trajectory = tour.trajectory
    eyes, yaw, pitch = trajectory.sampled(round(24 * trajectory.duration_s) + 1)
    assert home.distance(eyes).min() >= 0.2
    assert tour.min_clearance_m >= 0.2
    np.testing.assert_allclose(eyes[0], eyes[-1], atol=1e-6)
    assert np.cos(yaw[0] - yaw[-1]) == pytest.approx(1)
    assert np.degrees(np.hypot(np.diff(yaw), np.diff(pitch))).max() * 24 <= 60
    assert np.linalg.norm(np.diff(eyes, axis=0), axis=1).max() * 24 <= 1.45
    assert np.linalg.norm(np.diff(eyes[::3], 2, axis=0), axis=1).max() * 8**2 <= 2.5


@pytest.mark.parametrize("seed", range(5))
def test_random_homes_are_toured_whole_without_collision(seed):
    home = random_home(seed)
    tours = plan(home.scene()).tours
    assert set(tours) == set(HEIGHTS)
    for tour in tours.values():
        assert_safe_and_smooth(tour, home)
        assert all(home.rooms_entered(tour.trajectory.eyes))
    assert tours["mid"].coverage > 0.85
    floor, mid, flying = (np.median(tours[name].trajectory.eyes[:, 2]) for name in HEIGHTS)
    assert floor < 0.6 < 1.2 < mid < 1.6 < flying


def test_the_papers_planning_is_as_safe_and_looks_along_the_path():
    home = two_rooms()
    [tour] = plan(home.scene(), ["mid"], replace(SETTINGS, as_in_paper=True)).tours.values()
    assert_safe_and_smooth(tour, home)
    assert len(tour.waypoints) == 2 * 25 - 2  # two cells of the grid lie on the sideboard
    steps, yaw = np.diff(tour.trajectory.eyes[:, :2], axis=0), tour.trajectory.yaw[1:]
    ahead_m = steps[:, 0] * np.cos(yaw) + steps[:, 1] * np.sin(yaw)
    assert ahead_m.sum() > 0.6 * tour.trajectory.length_m


def test_a_room_of_two_square_metres_is_looked_around():
    home = Home().shell(1.45, 1.4)
    for tour in plan(home.scene()).tours.values():
        assert_safe_and_smooth(tour, home)
        assert tour.coverage > 0.8


def test_a_flying_camera_ducks_under_a_lintel_and_rises_again():
    home = two_rooms(lintel=1.85)
    [tour] = plan(home.scene(), ["flying"]).tours.values()
    assert_safe_and_smooth(tour, home)
    x, _, z = tour.trajectory.eyes.T
    assert all(home.rooms_entered(tour.trajectory.eyes))
    assert z[abs(x - 4) < 0.05].max() < 1.65
    assert z[x < 2.5].min() > 1.9


def test_the_camera_keeps_to_the_middle_of_a_corridor():
    [tour] = plan(Home().shell(9, 1.1).scene(), ["mid"]).tours.values()
    assert np.percentile(abs(tour.trajectory.eyes[:, 1] - 0.55), 90) < 0.1


def test_a_dead_end_is_turned_in_slowly():
    [tour] = plan(Home().shell(9, 1.1).scene(), ["mid"]).tours.values()
    x = tour.trajectory.eyes[:, 0]
    speed = abs(np.diff(x)) * len(x) / tour.trajectory.duration_s
    assert speed[x[1:] > x.max() - 0.05].max() < 0.3
    assert speed[abs(x[1:] - 4.5) < 0.5].max() > 0.45


def test_a_closed_room_is_reported_and_not_entered():
    home = two_rooms(door=None)
    planned = plan(home.scene(), ["mid"])
    assert home.rooms_entered(planned.tours["mid"].trajectory.eyes) == [True, False]
    [pocket] = planned.layout.unreachable
    assert pocket.area_m2 == pytest.approx(2.5 * 3, rel=0.2)
    np.testing.assert_allclose(pocket.centre[:2], (5.25, 1.5), atol=0.1)


def test_no_camera_goes_over_what_a_person_would_have_to_climb():
    home = two_rooms()
    home.add((3.9, 0.9, 0), (4.1, 2.0, 0.66))
    planned = plan(home.scene())
    for tour in planned.tours.values():
        assert home.rooms_entered(tour.trajectory.eyes) == [True, False]
    assert len(planned.layout.unreachable) == 1


def test_a_few_large_gaussians_make_a_wall():
    home = two_rooms(door=None)
    wall, *_ = [slab for slab in home.slabs if slab[0][0] == slab[1][0] == 4]
    home.slabs = [slab for slab in home.slabs if slab is not wall]
    sparse = blobs([(4, y, z) for y in (0.5, 1.5, 2.5) for z in (0.4, 1.3, 2.2)], (0.003, 0.6, 0.6))
    tour = plan(home.scene(joined(home.gaussians(), sparse)), ["mid"]).tours["mid"]
    assert tour.trajectory.eyes[:, 0].max() < 3.8


def test_floaters_and_strays_block_nothing():
    home, random = two_rooms(), np.random.default_rng(0)
    in_door = blobs([(4, y, z) for y in (1.3, 1.6) for z in np.arange(0.3, 1.8, 0.3)], 0.025)
    haze = blobs(random.uniform((0, 0, 0), (6.5, 3, 2.6), (300, 3)), 0.15, opacity=0.02)
    strays = blobs(random.uniform(-300, 300, (200, 3)) * (1, 1, 0.01), 1.0)
    for tour in plan(home.scene(joined(home.gaussians(), in_door, haze, strays))).tours.values():
        assert_safe_and_smooth(tour, home)
        assert all(home.rooms_entered(tour.trajectory.eyes))


@pytest.mark.parametrize(
    ("sill", "roof"), [(0.0, False), (0.9, True)], ids=["ground beyond a hole", "room in a mirror"]
)
def test_what_is_seen_through_a_wall_is_no_way_out(sill, roof):
    home = Home().shell(4, 3, opening=(0.6, 2.4), sill=sill, lintel=2.2)
    home.cover(4, 0, 7, 3, roof=roof)
    for tour in plan(home.scene()).tours.values():
        assert tour.trajectory.eyes[:, 0].max() < 3.9


def test_a_scan_without_a_ceiling_is_toured_within_its_walls():
    home = Home().shell(4, 3, roof=False)
    home.cover(4, 0, 6, 3, roof=False)
    for tour in plan(home.scene(roofed=False)).tours.values():
        assert_safe_and_smooth(tour, home)
        assert tour.trajectory.eyes[:, 0].max() < 3.8


def test_a_hole_in_the_ceiling_costs_no_room():
    home = two_rooms()
    gaussians = home.gaussians()
    missing = (gaussians.means[:, 2] > 2.59) & (gaussians.means[:, 0] > 4.2)
    tour = plan(home.scene(gaussians[~missing]), ["mid"]).tours["mid"]
    assert all(home.rooms_entered(tour.trajectory.eyes))


def test_no_camera_passes_under_a_table_whose_box_is_known():
    home = Home().shell(5, 4)
    home.add((1.5, 1.2, 0.75), (3.5, 2.8, 0.78))
    box = Box(np.array([2.5, 2, 0.39]), np.array([2, 1.6, 0.78]))
    bare = plan(home.scene(), ["floor"]).layout.space
    scene = home.scene(nodes=(Node("1", "object", "table", box=box),))
    planned = plan(scene, ["floor"])
    assert (
        bare.clearance_at(box.center[None])
        > 0.2
        > planned.layout.space.clearance_at(box.center[None])
    )
    assert box.distance_to(planned.tours["floor"].trajectory.eyes).min() > 0.03


def test_a_datasets_map_and_its_splat_are_both_respected():
    home = two_rooms()
    free = np.ones((130, 60), bool)
    free[:50] = False  # the first 2.5 m
    floor_map = FloorMap(
        free, ~free, Similarity(translation=np.array([0.025, 0.025, 0]), scale=0.05)
    )
    for tour in plan(home.scene(floor_map=floor_map)).tours.values():
        assert_safe_and_smooth(tour, home)
        assert 2.7 <= tour.trajectory.eyes[:, 0].min() < 4 < tour.trajectory.eyes[:, 0].max()


def test_heights_follow_a_leaning_floor():
    home, slope = Home().shell(10, 3), 0.03
    level = home.gaussians()
    leaning = replace(level, means=level.means + slope * level.means[:, :1] * np.float32([0, 0, 1]))
    scene = home.scene(leaning)
    scene = replace(scene, placement=replace(scene.placement, floor_slope=(slope, 0.0)))
    tour = plan(scene, ["floor"]).tours["floor"]
    x, _, z = tour.trajectory.eyes.T
    assert np.ptp(x) > 6
    np.testing.assert_allclose(z, 0.4 + slope * x, atol=0.02)


def test_a_height_does_not_depend_on_the_others_but_does_on_the_seed():
    scene = two_rooms().scene()
    alone = plan(scene, ["mid"]).tours["mid"].trajectory
    np.testing.assert_array_equal(
        alone.eyes, plan(scene, ["floor", "mid"]).tours["mid"].trajectory.eyes
    )
    others = (plan(scene, ["mid"], replace(SETTINGS, seed=n)).tours["mid"] for n in (2, 3, 4))
    assert any(not np.array_equal(alone.eyes, other.trajectory.eyes) for other in others)


def test_a_single_object_is_orbited(caplog):
    ball = np.random.default_rng(0).normal(size=(4000, 3))
    ball = 0.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + (3, 4, 0.5)
    scene = Home().scene(blobs(ball, 0.02))
    planned = plan(replace(scene, placement=replace(scene.placement, has_floor=False)))
    assert "orbit" in caplog.text
    for tour in planned.tours.values():
        eyes, yaw, pitch = tour.trajectory.sampled(30)
        forwards = np.c_[np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)]
        distance = np.linalg.norm(eyes - (3, 4, 0.5), axis=1, keepdims=True)
        assert distance.min() > 0.7
        np.testing.assert_allclose(eyes + distance * forwards, [(3, 4, 0.5)] * 30, atol=0.02)
