"""Placement on scenes built to known measurements."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenebench.core.directions import AXES, parse_direction
from scenebench.spatial.placement import place
from scenebench.synth.apartment import generate_apartment
from tests.spatial.simple_splats import (
    as_points,
    ball,
    bare_room,
    block,
    degrees_between,
    furnished_room,
    galley_kitchen,
    hall,
    joined,
    moved,
    on_ground,
    sheet,
    splat,
    table,
)

UNTURNED = Rotation.identity()
TURN = Rotation.from_euler("xyz", [130, -50, 20], degrees=True)
Z = AXES["+z"]


def flags_in(placement):
    return {flag for flag in ("--up", "--scale") if flag in " ".join(placement.warnings)}


def floaters(count, spread, size, opacity):
    means = np.random.default_rng(0).normal((2.5, 2, 1.3), spread, (count, 3))
    return splat(means, size, opacity=opacity)


ROOMS = {
    "plain": (furnished_room, 2.6),
    "few large Gaussians on walls": (lambda: furnished_room(step=2.5, furniture_step=0.02), 2.6),
    "round Gaussians": (lambda: as_points(furnished_room(step=0.1)), 2.6),
    "low": (lambda: furnished_room((5, 4, 2.1)), 2.1),
    "no ceiling": (lambda: furnished_room(ceiling=False), None),
    "worktops hide the floor": (galley_kitchen, 2.5),
    "hall": (hall, 7.0),
    "far strays": (lambda: joined(furnished_room(), floaters(1500, 500, 20, 1.0)), 2.6),
    "floaters": (lambda: joined(furnished_room(), floaters(500, 1, 0.05, 0.3)), 2.6),
    "huge blurs": (lambda: joined(furnished_room(), floaters(20, 4, 3, 1.0)), 2.6),
    "sky": (lambda: joined(furnished_room(), ball(0, 15, 1000)), 2.6),
    "garden": (lambda: joined(furnished_room(), sheet((-4, -4, 0), (9, 8, 0), 0.3)), 2.6),
}


@pytest.mark.parametrize("name", ROOMS)
def test_a_turned_room_is_stood_on_its_floor(name):
    build, ceiling_m = ROOMS[name]
    found = place(moved(build(), TURN, shift=50), usual_up=AXES["-y"])
    assert found.has_floor
    assert degrees_between(found.up, TURN.apply(Z)) < 0.3
    assert found.metres_per_unit == 1
    assert found.file_to_world.apply(TURN.apply([2, 1, 0]) + 50)[2] == pytest.approx(0, abs=0.02)
    assert found.ceiling_m == pytest.approx(ceiling_m, abs=0.03)
    assert (found.up_source, found.scale_source) == ("assumed", "assumed")
    assert (found.floor_slope, found.warnings) == ((0, 0), ())


@pytest.mark.parametrize(("seed", "scale"), [(0, 0.1), (1, 10), (2, 2), (3, 3)])
def test_any_pose_and_unit_give_the_same_world_up_to_a_quarter_turn(seed, scale):
    room = furnished_room((5, 4, 2.7))
    elsewhere = moved(room, Rotation.random(random_state=seed), scale, 1e4)
    expected = place(room).file_to_world.apply(room.means)
    actual = place(elsewhere).file_to_world.apply(elsewhere.means)
    quarter_turns = Rotation.from_rotvec(np.outer(range(4), Z) * np.pi / 2)
    assert min(np.abs(turn.apply(actual) - expected).max() for turn in quarter_turns) < 0.04


def test_the_same_splat_is_placed_the_same_twice():
    room = moved(furnished_room(), TURN)
    first, second = (place(room).file_to_world.apply(room.means) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("yaw_deg", "undone_deg"), [(20, -20), (70, 20), (-100, 10)])
def test_walls_are_squared_by_the_smallest_turn(yaw_deg, undone_deg):
    found = place(moved(furnished_room(), Rotation.from_euler("z", yaw_deg, degrees=True)), up=Z)
    turned = Rotation.from_matrix(found.file_to_world.rotation).as_rotvec(degrees=True)
    np.testing.assert_allclose(turned, [0, 0, undone_deg], atol=0.3)


def test_what_is_given_is_honoured_and_the_floor_keeps_its_lean():
    room = furnished_room()
    leaning = moved(room, Rotation.from_euler("xz", [2, 25], degrees=True), scale=0.5)
    found = place(leaning, up=Z, up_source="dataset", metres_per_unit=2.0)
    assert (tuple(found.up), found.metres_per_unit, found.warnings) == (Z, 2.0, ())
    assert (found.up_source, found.scale_source) == ("dataset", "user")
    floor = found.file_to_world.apply(leaning.means[room.means[:, 2] == 0])
    np.testing.assert_allclose(floor[:, 2], floor[:, :2] @ found.floor_slope, atol=0.005)
    assert found.ceiling_m == pytest.approx(2.6, abs=0.02)


def test_a_given_up_that_is_far_off_is_kept_and_the_doubt_gives_a_better_one():
    tilt = Rotation.from_euler("x", 15, degrees=True)
    found = place(moved(furnished_room(), tilt), up=Z)
    assert tuple(found.up) == Z
    (warning,) = found.warnings
    assert degrees_between(parse_direction(warning.split("--up ")[1][:-1]), tilt.apply(Z)) < 0.3


def test_a_given_scale_that_makes_no_room_is_kept_and_doubted():
    found = place(furnished_room(), metres_per_unit=0.1)
    assert (found.metres_per_unit, flags_in(found)) == (0.1, {"--scale"})


@pytest.mark.parametrize("usual", ["+y", "-y"])
def test_in_a_bare_box_the_format_decides_and_a_doubt_is_due(usual):
    room = moved(bare_room(), Rotation.from_euler("x", 90, degrees=True))
    found = place(room, usual_up=AXES[usual])
    assert degrees_between(found.up, AXES[usual]) < 0.3
    assert (found.has_floor, flags_in(found)) == (True, {"--up"})


def test_furniture_outweighs_the_format():
    found = place(furnished_room(), usual_up=AXES["-z"])
    assert degrees_between(found.up, Z) < 0.3


def test_a_bare_tall_room_stays_in_metres_with_a_doubt():
    found = place(bare_room((12, 9, 6), step=0.3), up=Z)
    assert (found.metres_per_unit, flags_in(found)) == (1, {"--scale"})


@pytest.mark.parametrize("build", [hall, lambda: furnished_room(ceiling=False)])
def test_without_an_ordinary_ceiling_the_scale_is_a_doubted_guess(build):
    found = place(moved(build(), TURN, scale=0.1))
    assert found.metres_per_unit == pytest.approx(10, rel=0.15)
    assert flags_in(found) == {"--scale"}


def test_of_two_storeys_the_lower_is_taken():
    found = place(joined(furnished_room(), moved(furnished_room(), UNTURNED, shift=(0, 0, 2.9))))
    assert found.file_to_world.apply([1, 1, 0])[2] == pytest.approx(0, abs=0.02)
    assert found.ceiling_m == pytest.approx(2.6, abs=0.03)


def test_a_room_is_found_around_one_object_that_has_nearly_all_the_gaussians():
    found = place(joined(bare_room(step=0.8), block((2, 2, 0), (2.9, 2.5, 0.6), 0.01)), up=Z)
    assert found.ceiling_m == pytest.approx(2.6, abs=0.03)


def test_a_generated_apartment_at_another_scale():
    home = generate_apartment(seed=5, rooms=2).scene.gaussians
    found = place(moved(home, TURN, 10), usual_up=AXES["-y"])
    assert degrees_between(found.up, TURN.apply(Z)) < 0.3
    assert found.metres_per_unit == pytest.approx(0.1, rel=0.15)
    assert found.file_to_world.apply([0, 0, 0])[2] == pytest.approx(0, abs=0.03)


NOT_INTERIORS = {
    "none": lambda: splat(np.empty((0, 3)), 0.1),
    "one": lambda: splat([[1, 2, 3]], 0.1),
    "three": lambda: splat([[0, 0, 0], [1, 0, 0], [0, 2, 1]], (0.5, 0.5, 0.01)),
    "all in one place": lambda: splat([[1, 2, 3]] * 50, 0.1),
    "no size": lambda: splat(np.eye(3), 0),
    "invisible": lambda: splat(np.eye(3), 0.1, opacity=0),
    "extreme values": lambda: splat([[3e38, 0, 0], [-3e38, 1, 0], [0, 0, 1e-38]], 3e38),
    "line": lambda: splat(np.arange(300).reshape(100, 3), 0.1),
    "sheet": lambda: sheet((0, 0, 0), (3, 3, 0), 0.1),
    "cloud": lambda: floaters(5000, 1, 0.05, 0.9),
    "hollow ball as high as a room": lambda: ball(0, 1.3),
    "small cube": lambda: bare_room((0.5, 0.5, 0.5), 0.02),
    "table": lambda: table(0, 0, 0.02),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NOT_INTERIORS)
def test_what_is_no_interior_keeps_its_unit_and_the_usual_up(name):
    found = place(NOT_INTERIORS[name](), usual_up=AXES["-y"])
    assert (found.has_floor, found.ceiling_m, found.metres_per_unit) == (False, None, 1)
    np.testing.assert_allclose(found.up, AXES["-y"], atol=1e-12)
    assert np.isfinite(found.file_to_world.translation).all()


@pytest.mark.parametrize(
    "build", [lambda: ball((0, 0, 0.5), 0.5), lambda: block((-0.6, -0.4, 0), (0.6, 0.4, 0.6), 0.03)]
)
def test_an_object_on_the_ground_is_stood_upright_but_not_rescaled(build):
    found = place(moved(on_ground(build()), TURN), usual_up=AXES["-y"])
    assert (found.has_floor, found.metres_per_unit, flags_in(found)) == (False, 1, {"--up"})
    assert degrees_between(found.up, TURN.apply(Z)) < 1
    assert found.file_to_world.apply([0, 0, 0])[2] == pytest.approx(0, abs=0.02)
