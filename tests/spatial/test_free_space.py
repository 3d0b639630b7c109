import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Similarity, rotation_about_z
from scenebench.core.scene import FloorMap
from scenebench.io.maps import read_ros_map
from scenebench.spatial.free_space import free_space_on
from scenebench.spatial.grid import CELL_M, Grid, distance_to_voxels_m
from scenebench.spatial.occupancy import cover_of, free_space_of, indoors
from scenebench.spatial.rooms import split_at_doors
from scenebench.spatial.voxels import grid_around, voxelize
from scenebench.tours.plan import plan_tours
from tests.homes import Home, blobs, two_rooms
from tests.trajectories.test_planning import SETTINGS


@pytest.mark.parametrize("sigma", [0.01, 0.06, 0.2])
def test_a_flat_gaussian_adds_the_area_that_it_hides(sigma):
    gaussian = blobs([(0, 0, 1.5)], (sigma, 2 * sigma, 0.001), opacity=0.6)
    placement = Home().scene(gaussian).placement
    voxels = voxelize(gaussian, placement, grid_around(gaussian, placement))
    area = voxels.opacity.sum() * CELL_M**2
    assert area == pytest.approx(0.6 * 2 * np.pi * sigma * 2 * sigma, rel=0.02)


def test_distances_are_scipys_less_half_a_voxel():
    blocked = np.random.default_rng(0).random((30, 40, 35)) < 0.0005
    expected = np.minimum(ndimage.distance_transform_edt(~blocked) * CELL_M - CELL_M / 2, 0.8)
    np.testing.assert_allclose(distance_to_voxels_m(blocked, 20), expected[:20], atol=1e-5)


def test_clearance_is_never_more_than_the_truth_and_not_much_less():
    home = two_rooms()
    points = np.random.default_rng(0).uniform((2, 0, 0.3), (6.5, 3, 2.3), (3000, 3))
    error = free_space_of(home.scene()).clearance_at(points) - home.distance(points).clip(0, 0.8)
    assert error[home.distance(points) > 0.1].max() < 0.01
    assert np.median(error) > -0.04


def test_free_space_is_the_same_whichever_thread_finishes_first():
    first, second = (free_space_of(two_rooms().scene()) for _ in range(2))
    np.testing.assert_array_equal(first.clearance_m, second.clearance_m)
    np.testing.assert_array_equal(first.side_clearance_m, second.side_clearance_m)


def test_rooms_part_at_doors_but_not_at_bends():
    floor = np.zeros((200, 140), bool)
    floor[5:85, 5:65] = floor[87:140, 5:65] = True
    floor[85:87, 20:38] = True  # a door
    floor[87:195, 67:90] = floor[172:195, 67:135] = True  # an L-shaped corridor
    floor[100:116, 65:67] = True
    rooms = split_at_doors(floor)
    np.testing.assert_array_equal(rooms > 0, floor)
    assert len({rooms[40, 30], rooms[110, 30], rooms[150, 78]}) == rooms.max() == 3
    assert (rooms[5:84, 5:65] == rooms[40, 30]).all()


def test_a_space_past_the_limit_is_refused():
    with pytest.raises(SceneBenchError, match="900 m by 900 m"):
        Grid.covering(np.zeros(2), np.full(2, 900.0))


def distance_from_blocked(floor_map, eyes):
    """To the nearest blocked cell's square, straight from the map."""
    blocked = np.argwhere(~np.pad(floor_map.free, 1)) - 1
    cells = floor_map.cell_to_map.inverse().apply(eyes)[:, :2]
    nearest = blocked[KDTree(blocked).query(cells, k=6)[1]]
    gaps = np.maximum(abs(nearest - cells[:, None]) - 0.5, 0)
    return np.linalg.norm(gaps, axis=-1).min(axis=1) * floor_map.cell_to_map.scale


def tour_on(floor_map):
    scene = Home().shell(2, 2).scene()
    return plan_tours(scene, ["mid"], SETTINGS, floor_map).tours["mid"]


@pytest.mark.parametrize("cell_m", [0.02, 0.05, 0.1])
def test_a_turned_map_with_thin_walls_and_a_free_outdoors_is_toured_indoors(cell_m):
    def cell(metres):
        return round(metres / cell_m)

    occupied = np.zeros((cell(12), cell(9)), bool)
    occupied[[cell(3), cell(6), cell(9)], cell(3) : cell(6) + 1] = True
    occupied[cell(3) : cell(9), [cell(3), cell(6)]] = True
    occupied[cell(6), cell(4) : cell(5)] = occupied[cell(4) : cell(5), cell(3)] = False
    cell_to_map = Similarity(rotation_about_z(0.5), np.array([-4.0, 1.0, 0.0]), cell_m)
    floor_map = FloorMap(~occupied, occupied, cell_to_map)
    eyes = tour_on(floor_map).trajectory.eyes
    assert distance_from_blocked(floor_map, eyes).min() >= 0.2
    x, y, _ = cell_to_map.inverse().apply(eyes).T * cell_m
    assert 3 < x.min() < 6 < x.max() < 9
    assert 3 < y.min() < y.max() < 6


def test_unknown_cells_are_not_free():
    free = np.zeros((100, 100), bool)
    free[20:60, 20:60] = True
    floor_map = FloorMap(free, np.zeros_like(free), Similarity(scale=0.05))
    space = free_space_on(floor_map, Home().shell(2, 2).scene().placement)
    inside, outside = space.clearance_at(np.array([(2.0, 2.0, 1.4), (3.1, 2.0, 1.4)]))
    assert inside > 0.7
    assert outside <= 0


@pytest.mark.parametrize(
    ("name", "least_m"), [("willow-2010-02-18-0.10.yaml", 500), ("building_31.yaml", 200)]
)
def test_real_maps_are_toured_without_collision(samples, name, least_m):
    floor_map = read_ros_map(samples / "maps" / name)
    trajectory = tour_on(floor_map).trajectory
    assert distance_from_blocked(floor_map, trajectory.eyes).min() >= 0.2
    assert trajectory.length_m > least_m


def test_unseen_floor_under_stairs_is_indoors_but_a_light_well_is_not():
    opacity = np.zeros((52, 80, 80), np.float32)  # in voxels of 5 cm
    opacity[[0, 50]] = 1
    opacity[:, 10:30, 10:30] = opacity[:, 50:70, 50:70] = 0  # with neither floor nor ceiling
    for step in range(5):
        opacity[24 + 3 * step, 10 + 4 * step : 14 + 4 * step, 10:30] = 1
    known = indoors(cover_of(opacity, ceiling_m=2.5), ceiling_m=2.5)
    assert known[10:30, 10:30].all() and not known[60, 60]
